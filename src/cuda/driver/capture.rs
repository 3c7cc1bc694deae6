//! Keeps our calls from spoiling a CUDA graph that another thread is capturing.
//!
//! While any thread captures in the global mode, as PyTorch does, the driver refuses every other
//! thread's allocations and waits, and ends the capture too. That guards against a graph that misses
//! some work. None of our work belongs in a caller's graph, so our calls are exempted.

use cust::sys::{self, CUstreamCaptureMode};

use super::loader::Code;
use super::status::attempt;

/// Makes `calls` in the relaxed mode, and then gives the thread its own mode back.
pub(super) fn relaxed<T>(calls: impl FnOnce() -> Result<T, Code>) -> Result<T, Code> {
    let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: `mode` is writable, and the driver writes only one of the enum's three values.
    let mut exchange = || attempt(|| unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) });
    exchange()?;
    let result = calls();
    // It takes no resource, so it cannot fail where it has just succeeded.
    _ = exchange();
    result
}
