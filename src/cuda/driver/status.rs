//! Driver codes as errors.

use cust::error::CudaResult;
use cust::sys::{self, CUresult};

use super::loader;
use crate::model::{Error, ErrorKind, Result};

/// Codes after which no call in the context can succeed.
const STICKY: [u32; 13] = [4, 214, 220, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718];
const LAUNCH_FAILED: u32 = 719;

pub(super) fn unavailable(cause: &str) -> Error {
    let advice = "install NVIDIA's driver, version 525 or later (in a container, also pass the GPU in), \
                  or use the CPU backend";
    Error::new(ErrorKind::NoDevice, format!("{cause}; {advice}"))
}

/// The error for this thread's last driver call, which tried to do `what`.
pub(super) fn failure(what: &str) -> Error {
    let code = loader::last_code();
    let mut name = std::ptr::null();
    // SAFETY: on success the driver points `name` at a static C string.
    let name = unsafe {
        sys::cuGetErrorString(loader::conclude(code), &mut name);
        if name.is_null() {
            "unknown error".into()
        } else {
            std::ffi::CStr::from_ptr(name).to_string_lossy()
        }
    };
    let message = format!("CUDA could not {what}: {name} (code {code})");
    match code {
        2 => Error::new(ErrorKind::OutOfMemory, message),
        34 | 100 | 209 | 221 | 222 | 302 | 803 | 804 => unavailable(&message),
        _ if code == LAUNCH_FAILED || STICKY.contains(&code) => Error::new(
            ErrorKind::DeviceLost,
            format!("{message}; the process must be restarted to use the GPU again"),
        ),
        _ => Error::new(ErrorKind::Device, message),
    }
}

/// A driver call's result, raw or from cust.
pub(super) trait Status {
    type Value;

    fn value(self) -> Option<Self::Value>;

    fn or_fail(self, what: &str) -> Result<Self::Value>
    where
        Self: Sized,
    {
        self.value().ok_or_else(|| failure(what))
    }
}

impl Status for CUresult {
    type Value = ();

    fn value(self) -> Option<()> {
        (self == CUresult::CUDA_SUCCESS).then_some(())
    }
}

impl<T> Status for CudaResult<T> {
    type Value = T;

    fn value(self) -> Option<T> {
        self.ok()
    }
}
