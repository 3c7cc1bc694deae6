//! Tensors on a GPU, to and from DLPack. Neither direction copies.

// DLPack passes bare addresses.
#![allow(unsafe_code)]

use std::sync::Arc;

use dlpark::ffi::{
    DLDataType, DLDataTypeCode, DLDevice, DLManagedTensor, DLManagedTensorVersioned,
};
use dlpark::metadata::Dynamic;
use dlpark::python::{ImportedDlpack, from_dlpack};
use dlpark::{Managed, ManagedTensorBase};
use frameseam::{DeviceClips, DeviceFrames, Dtype, ErrorKind};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

use crate::fork::Local;
use crate::report::{Failure, Result};
use crate::source::Axes;

enum Memory {
    Frames(DeviceFrames),
    Clips(Box<DeviceClips>),
}

/// A job's result. It is complete, so a consumer's stream has nothing to wait for. Its memory is
/// reused only after the work that is queued, on any stream, when its last user lets go.
#[pyclass(frozen, module = "_frameseam.native")]
pub struct DeviceArray {
    memory: Arc<Local<Memory>>,
    dtype: Dtype,
    #[pyo3(get)]
    shape: Vec<usize>,
    #[pyo3(get)]
    device: u32,
}

impl DeviceArray {
    pub fn of_frames(frames: DeviceFrames) -> frameseam::Result<Self> {
        Ok(Self {
            dtype: Dtype::Uint8,
            shape: vec![frames.count(), frames.height() as usize, frames.width() as usize, 4],
            device: frames.device()?,
            memory: Arc::new(Local::new(Memory::Frames(frames))),
        })
    }

    pub fn of_clips(clips: DeviceClips, shape: Vec<usize>, dtype: Dtype) -> Self {
        Self {
            dtype,
            shape,
            device: clips.device(),
            memory: Arc::new(Local::new(Memory::Clips(clips.into()))),
        }
    }

    fn memory(&self) -> Result<&Memory> {
        let message = "the tensor is on the GPU of the process that this one was forked from";
        self.memory.get().ok_or_else(|| Failure::new(ErrorKind::NoDevice, message))
    }

    pub fn frames(&self) -> Result<&DeviceFrames> {
        match self.memory()? {
            Memory::Frames(frames) => Ok(frames),
            Memory::Clips(_) => Err(Failure::input("a batch of clips or images is not one source")),
        }
    }

    fn export<M: ManagedTensorBase>(&self) -> PyResult<Managed<M>> {
        let pointer = match self.memory()? {
            Memory::Frames(frames) => {
                frames.record_all_streams();
                frames.pointer()
            }
            Memory::Clips(clips) => clips.pointer(),
        };
        let unknown = || PyBufferError::new_err(format!("DLPack has no {}", self.dtype));
        let data_type = data_type(self.dtype).ok_or_else(unknown)?;
        let tensor = Dynamic::compact(&self.shape[..]).initialize_as::<M>(self.memory.clone());
        let mut tensor = tensor.map_err(|error| PyBufferError::new_err(error.to_string()))?;
        tensor.set_data(pointer as *mut _);
        tensor.set_device(DLDevice::cuda(self.device as i32));
        tensor.set_dtype(data_type);
        // SAFETY: the memory has that shape and type, and the tensor's context keeps it alive.
        Ok(unsafe { tensor.finish() })
    }
}

pub fn data_type(dtype: Dtype) -> Option<DLDataType> {
    let (code, bits) = match dtype {
        Dtype::Uint8 => (DLDataTypeCode::UINT, 8),
        Dtype::Float16 => (DLDataTypeCode::FLOAT, 16),
        Dtype::Bfloat16 => (DLDataTypeCode::BFLOAT, 16),
        Dtype::Float32 => (DLDataTypeCode::FLOAT, 32),
        _ => return None,
    };
    Some(DLDataType::scalar(code, bits))
}

#[pymethods]
impl DeviceArray {
    #[getter]
    fn dtype(&self) -> String {
        self.dtype.to_string()
    }

    /// A DLPack capsule: of version 1 if `versioned`, and otherwise of the kind before.
    fn capsule<'py>(&self, py: Python<'py>, versioned: bool) -> PyResult<Bound<'py, PyAny>> {
        match versioned {
            true => self.export::<DLManagedTensorVersioned>()?.into_pyobject(py),
            false => self.export::<DLManagedTensor>()?.into_pyobject(py),
        }
    }
}

/// Another library's tensor, which stays alive for as long as this does.
pub struct ForeignFrames {
    pub frames: DeviceFrames,
    _tensor: ImportedDlpack,
}

impl ForeignFrames {
    pub fn of_capsule(capsule: &Bound<'_, PyAny>) -> Result<Self> {
        let owner = from_dlpack(capsule.as_borrowed(), None, None).map_err(Failure::input)?;
        let tensor = owner.validate().map_err(Failure::input)?;
        if !tensor.dtype().is::<u8>() {
            return Err(Failure::input("a tensor on a GPU must be of uint8, from 0 to 255"));
        }
        let strides = tensor.strides_or_compact().map_err(Failure::input)?;
        let (shape, strides) = match (tensor.shape(), &strides[..]) {
            (&[h, w], &[y, x]) => ([1, h, w, 1], [0, y, x, 0]),
            (&[h, w, c], &[y, x, z]) => ([1, h, w, c], [0, y, x, z]),
            (&[n, h, w, c], &[t, y, x, z]) => ([n, h, w, c], [t, y, x, z]),
            (shape, _) => {
                let axes = shape.len();
                return Err(Failure::input(format!(
                    "the tensor has {axes} axes, but needs 2 to 4"
                )));
            }
        };
        let Axes { count, width, height, format } = Axes::of(shape.map(|length| length as usize))?;
        let pointer = tensor.data_ptr() as u64 + tensor.byte_offset();
        // SAFETY: its producer vouches for the memory until `owner` is dropped, and the default
        // stream is always live.
        let frames = unsafe {
            DeviceFrames::from_raw_strided(pointer, strides, format, width, height, count, 0)
        };
        Ok(Self { frames, _tensor: owner })
    }
}
