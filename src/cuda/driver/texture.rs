//! CUDA arrays and texture objects.

use std::sync::Arc;

use cust::sys::{self, CUaddress_mode, CUarray_format, CUfilter_mode, CUresourcetype};

use super::context::Context;
use super::copy::Rows2d;
use crate::runtime::{Limit, Result};

/// What a texel is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Texels {
    /// One `u32`, read as it is.
    Packed,
    /// Four bytes, read as floats from 0 to 1.
    Unorm,
    /// Four floats.
    Float,
}

impl Texels {
    pub fn bytes(self) -> usize {
        if self == Self::Float { 16 } else { 4 }
    }

    fn format(self) -> (CUarray_format, u32) {
        match self {
            Self::Packed => (CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32, 1),
            Self::Unorm => (CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8, 4),
            Self::Float => (CUarray_format::CU_AD_FORMAT_FLOAT, 4),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sampling {
    /// Zero outside the picture, not the nearest edge texel.
    pub border: bool,
    /// Linear filtering, not the nearest texel.
    pub linear: bool,
}

/// A 2D array of [`Texels::Unorm`].
pub(crate) struct Array {
    pub(super) raw: sys::CUarray,
    context: Arc<Context>,
}

// SAFETY: an array's handle may be used from any thread.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}

impl Array {
    pub fn new(context: &Arc<Context>, width: u32, height: u32) -> Result<Self> {
        let (widest, tallest) = context.abilities.array_size;
        Limit::new(widest.into(), "columns").check(width.into(), "the texture would have")?;
        Limit::new(tallest.into(), "rows").check(height.into(), "the texture would have")?;
        let (format, channels) = Texels::Unorm.format();
        let shape = sys::CUDA_ARRAY_DESCRIPTOR {
            Width: width as usize,
            Height: height as usize,
            Format: format,
            NumChannels: channels,
        };
        let mut raw = std::ptr::null_mut();
        // SAFETY: both pointers are valid for the call.
        context.call("create an array", || unsafe { sys::cuArrayCreate_v2(&mut raw, &shape) })?;
        Ok(Self { raw, context: context.clone() })
    }

    pub fn handle(&self) -> usize {
        self.raw as usize
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and the driver waits for work that uses it.
        self.context.release("destroy an array", || unsafe { sys::cuArrayDestroy(self.raw) });
    }
}

/// A texture object with unnormalised coordinates. It must not outlive what it reads.
pub(crate) struct Texture {
    pub handle: u64,
    context: Arc<Context>,
}

impl Texture {
    /// The bytes from one row to the next of a texture of this size over linear memory, or `None`
    /// if the device has none so large.
    pub fn pitch(context: &Context, width: u32, height: u32, texels: Texels) -> Option<usize> {
        let abilities = &context.abilities;
        let (widest, tallest) = abilities.texture_size;
        let pitch = (width as usize * texels.bytes()).next_multiple_of(abilities.pitch_alignment);
        (width <= widest && height <= tallest && pitch <= abilities.texture_pitch).then_some(pitch)
    }

    pub fn of_array(array: &Array, sampling: Sampling) -> Result<Self> {
        // SAFETY: all zeroes is a valid description, of an array.
        let mut resource: sys::CUDA_RESOURCE_DESC = unsafe { std::mem::zeroed() };
        resource.res.array.hArray = array.raw;
        Self::new(&array.context, &resource, sampling)
    }

    pub(super) fn of_rows(
        context: &Arc<Context>,
        rows: Rows2d,
        texels: Texels,
        sampling: Sampling,
    ) -> Result<Self> {
        // SAFETY: all zeroes is a valid description.
        let mut resource: sys::CUDA_RESOURCE_DESC = unsafe { std::mem::zeroed() };
        let (format, channels) = texels.format();
        resource.resType = CUresourcetype::CU_RESOURCE_TYPE_PITCH2D;
        resource.res.pitch2D = sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_4 {
            devPtr: rows.address,
            format,
            numChannels: channels,
            width: rows.width,
            height: rows.height,
            pitchInBytes: rows.pitch,
        };
        Self::new(context, &resource, sampling)
    }

    fn new(
        context: &Arc<Context>,
        resource: &sys::CUDA_RESOURCE_DESC,
        sampling: Sampling,
    ) -> Result<Self> {
        // SAFETY: all zeroes is a valid description, with point filtering.
        let mut description: sys::CUDA_TEXTURE_DESC = unsafe { std::mem::zeroed() };
        description.addressMode = match sampling.border {
            true => [CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER; 3],
            false => [CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP; 3],
        };
        if sampling.linear {
            description.filterMode = CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
        }
        let mut handle = 0;
        // SAFETY: the pointers are valid for the call, and the view is optional.
        context.call("create a texture", || unsafe {
            sys::cuTexObjectCreate(&mut handle, resource, &description, std::ptr::null())
        })?;
        Ok(Self { handle, context: context.clone() })
    }
}

impl Drop for Texture {
    fn drop(&mut self) {
        // SAFETY: the handle is ours. A queue keeps its textures until its stream has drained.
        self.context
            .release("destroy a texture", || unsafe { sys::cuTexObjectDestroy(self.handle) });
    }
}
