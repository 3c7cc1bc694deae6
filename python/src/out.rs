//! A caller's tensor, on the host or on a GPU, into which images are written.

// DLPack passes bare addresses.
#![allow(unsafe_code)]

use dlpark::ffi::{DLDataType, DLDeviceType};
use dlpark::python::{ImportedDlpack, from_dlpack};
use frameseam::{DeviceClips, ImageAxes, Images, Job, Outcome, Transform};
use pyo3::prelude::*;

use crate::device::data_type;
use crate::report::{Failure, Result};

pub struct Out {
    pointer: u64,
    is_on_host: bool,
    data_type: DLDataType,
    shape: Vec<i64>,
    strides: Vec<i64>,
    _tensor: ImportedDlpack,
}

fn refusal(problem: impl std::fmt::Display) -> Failure {
    Failure::options(problem).about("`out`")
}

impl Out {
    /// One on a GPU is ready on the default stream. The capsule is not of a read-only tensor.
    pub fn of_capsule(capsule: &Bound<'_, PyAny>) -> Result<Self> {
        let owner = from_dlpack(capsule.as_borrowed(), None, None).map_err(refusal)?;
        let tensor = owner.validate().map_err(refusal)?;
        Ok(Self {
            pointer: tensor.data_ptr() as u64 + tensor.byte_offset(),
            is_on_host: [DLDeviceType::CPU, DLDeviceType::CUDAHOST]
                .contains(&tensor.device().device_type),
            data_type: tensor.dtype(),
            shape: tensor.shape().to_vec(),
            strides: tensor.strides_or_compact().map_err(refusal)?.to_vec(),
            _tensor: owner,
        })
    }

    pub fn fill(
        &mut self,
        engine: &frameseam::Engine,
        jobs: Vec<Job<'_>>,
        form: Images,
    ) -> Result<Vec<frameseam::Result<Outcome<Transform>>>> {
        let form = self.as_it_lies(form, jobs.len())?;
        let bytes = jobs.len() * form.bytes();
        if bytes == 0 {
            return Ok(Vec::new());
        }
        if self.is_on_host {
            // SAFETY: the tensor lies back to back in that many bytes, and its producer vouches for them
            // while it is held. As with any call that releases the GIL, other threads must leave it alone.
            let tensor = unsafe { std::slice::from_raw_parts_mut(self.pointer as *mut u8, bytes) };
            return Ok(engine.images(jobs, &form, tensor)?);
        }
        // SAFETY: as above, and the default stream is always live.
        let mut tensor = unsafe { DeviceClips::from_raw_mut(self.pointer, bytes, 0)? };
        Ok(engine.write_device_images(jobs, &form, &mut tensor)?)
    }

    /// The form in which `count` images lie in the tensor's memory, if it is one for `form`.
    fn as_it_lies(&self, form: Images, count: usize) -> Result<Images> {
        let wanted =
            Vec::from_iter([count].into_iter().chain(form.shape()).map(|length| length as i64));
        if self.shape != wanted {
            return Err(refusal(format!(
                "its shape is {:?}, but that of the images is {wanted:?}",
                self.shape
            )));
        }
        let dtype = form.element_type();
        let DLDataType { code, bits, lanes } = self.data_type;
        if data_type(dtype).is_none_or(|it| (it.code, it.bits, it.lanes) != (code, bits, lanes)) {
            return Err(refusal(format!(
                "its elements are not of {dtype}; give their type as `dtype`"
            )));
        }
        // PyTorch's `channels_last` has the axes of one order, and the memory of the other.
        match form.axis_order() {
            _ if self.is_back_to_back([3, 2, 1, 0]) => Ok(form),
            ImageAxes::Chw if self.is_back_to_back([1, 3, 2, 0]) => Ok(form.axes(ImageAxes::Hwc)),
            _ => Err(refusal("it must be contiguous")),
        }
    }

    /// `axes` begin with the one that changes fastest.
    fn is_back_to_back(&self, axes: [usize; 4]) -> bool {
        let mut stride = 1;
        axes.into_iter().all(|axis| {
            let fits = self.shape[axis] <= 1 || self.strides[axis] == stride;
            stride *= self.shape[axis];
            fits
        }) || self.shape.contains(&0)
    }
}
