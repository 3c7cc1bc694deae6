//! Driver codes as errors.

use std::ffi::{CStr, c_char};

use cust::error::CudaResult;
use cust::sys::CUresult;

use super::loader::{self, Code};
use crate::runtime::{Error, ErrorKind, Result};

pub(super) const NOT_READY: Code = 600;
pub(super) const NOT_INITIALIZED: Code = 3;
const OUT_OF_MEMORY: Code = 2;
/// No driver, no device, or a driver that cannot or may not compile the kernels.
const UNAVAILABLE: [Code; 9] = [34, 100, 209, 221, 222, 223, 302, 803, 804];
/// After these, cuda.h says that the process must be relaunched.
const STICKY: [Code; 12] = [226, 700, 702, 714, 715, 716, 717, 718, 719, 721, 810, 911];
/// These end the context too: the driver's shutdown, uncorrectable memory and NVLink errors, a
/// context that the host has destroyed, and a failed assertion.
const CONTEXT_ENDED: [Code; 5] = [4, 214, 220, 709, 710];

pub(super) fn unavailable(cause: &str) -> Error {
    let advice = "install NVIDIA's driver, version 525 or later (in a container, also pass the GPU in), \
                  or use the CPU backend";
    Error::new(ErrorKind::NoDevice, format!("{cause}; {advice}"))
}

pub(super) fn forked() -> Error {
    let message = "CUDA cannot start, as in a process that is forked from one that has used it; \
                   spawn this process instead, or use the CPU backend";
    Error::new(ErrorKind::NoDevice, message)
}

/// The driver's own words for a code.
fn describe(code: Code) -> Option<String> {
    type Describe = unsafe extern "C" fn(Code, *mut *const c_char) -> Code;
    let mut text = std::ptr::null();
    // SAFETY: that is the function's type, and on success it points `text` at a C string.
    unsafe {
        let describe = loader::driver().ok()?.get::<Describe>(b"cuGetErrorString").ok()?;
        (describe(code, &mut text) == 0).then(|| CStr::from_ptr(text).to_string_lossy().into())
    }
}

/// The error for a call that tried to do `what`.
pub(super) fn failure(what: &str, code: Code) -> Error {
    let cause = describe(code).unwrap_or_else(|| "unknown error".into());
    let message = format!("CUDA could not {what}: {cause} (code {code})");
    match code {
        OUT_OF_MEMORY => Error::gpu_full(message),
        _ if UNAVAILABLE.contains(&code) => unavailable(&message),
        _ if STICKY.contains(&code) || CONTEXT_ENDED.contains(&code) => Error::new(
            ErrorKind::DeviceLost,
            format!("{message}; the process must be restarted to use the GPU again"),
        ),
        _ => Error::new(ErrorKind::Device, message),
    }
}

/// Makes calls into cust, and gives their value or the driver's true code.
pub(super) fn attempt<S: Status>(calls: impl FnOnce() -> S) -> Result<S::Value, Code> {
    let (status, code) = loader::watch_codes(calls);
    status.value().filter(|_| code == 0).ok_or(code)
}

/// Makes calls that need no context, in order to do `what`.
pub(super) fn call<S: Status>(what: &str, calls: impl FnOnce() -> S) -> Result<S::Value> {
    attempt(calls).map_err(|code| failure(what, code))
}

/// Logs the failure of a call made in a destructor, which has nobody to return it to.
pub(super) fn report(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!("{error}");
    }
}

/// What a call gives: a raw result, one of cust's, or nothing from one of its destructors.
pub(super) trait Status {
    type Value;

    fn value(self) -> Option<Self::Value>;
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

impl Status for () {
    type Value = ();

    fn value(self) -> Option<()> {
        Some(())
    }
}
