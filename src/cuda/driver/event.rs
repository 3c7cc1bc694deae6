//! Events: points in a stream's work.

use std::ffi::c_void;
use std::mem::transmute;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;

use cust::sys::{self, CUevent_flags};

use super::context::Context;
use super::loader::{self, Code};
use crate::runtime::Result;

pub(super) struct Event {
    raw: sys::CUevent,
    context: Arc<Context>,
}

// SAFETY: an event's handle may be used from any thread.
unsafe impl Send for Event {}

impl Event {
    fn new(context: &Arc<Context>) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        let flags = CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: `raw` is writable.
        context.call("create an event", || unsafe { sys::cuEventCreate(&mut raw, flags) })?;
        Ok(Self { raw, context: context.clone() })
    }

    /// The end of the work now queued on `stream`.
    ///
    /// # Safety
    /// `stream` must be a live stream of the context, or null for the default one.
    pub unsafe fn after(context: &Arc<Context>, stream: sys::CUstream) -> Result<Self> {
        let event = Self::new(context)?;
        // SAFETY: the event is live, and the caller vouches for the stream.
        context.call("record an event", || unsafe { sys::cuEventRecord(event.raw, stream) })?;
        Ok(event)
    }

    /// The end of the work now queued on all of the context's streams. A driver before CUDA 12.5
    /// cannot mark that, so there this waits for the work and gives `None`.
    pub fn after_all(context: &Arc<Context>) -> Result<Option<Self>> {
        type Record = unsafe extern "C" fn(sys::CUcontext, sys::CUevent) -> Code;
        static FOUND: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        let found = loader::find("cuCtxRecordEvent", &FOUND);
        // SAFETY: that is the function's type. cust's bindings are too old to have it.
        let Some(record) = (unsafe { transmute::<*mut c_void, Option<Record>>(found) }) else {
            // SAFETY: it takes nothing but the current context.
            context.call("wait for the device", || unsafe { sys::cuCtxSynchronize() })?;
            return Ok(None);
        };
        let event = Self::new(context)?;
        // SAFETY: the event is live, and belongs to that context.
        let record = || _ = loader::pass_on(Some(unsafe { record(context.raw, event.raw) }));
        context.call("record an event", record)?;
        Ok(Some(event))
    }

    /// Makes later work on `stream` wait for the event.
    ///
    /// # Safety
    /// As for [`Self::after`].
    pub unsafe fn hold_back(&self, stream: sys::CUstream) -> Result<()> {
        // SAFETY: the event is live, and the caller vouches for the stream.
        self.context
            .call("order two streams", || unsafe { sys::cuStreamWaitEvent(stream, self.raw, 0) })
    }

    pub fn has_passed(&self) -> Result<bool> {
        // SAFETY: the event is live.
        self.context.has_finished(|| unsafe { sys::cuEventQuery(self.raw) })
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.context.call("wait for an event", || unsafe { sys::cuEventSynchronize(self.raw) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours; the driver defers the release of one that is pending.
        self.context.release("destroy an event", || unsafe { sys::cuEventDestroy_v2(self.raw) });
    }
}
