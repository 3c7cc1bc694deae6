//! A device's primary context, and the modules loaded into it.
//!
//! The context is current on a thread only inside [`Context::call`], which runs nothing but driver
//! calls. So no callback, reader, writer or other task on that thread ever finds it pushed.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use cust::module::Module;
use cust::sys::{self, CUresult};
use parking_lot::Mutex;

use super::capture;
use super::device::{self, Abilities};
use super::kernels::{self, Entry, Kernel};
use super::loader::Code;
use super::status::{self, NOT_READY, Status, attempt, report};
use crate::runtime::{Device as Properties, Error, ErrorKind, Result, Runtime};

pub(crate) struct Context {
    pub(super) raw: sys::CUcontext,
    device: sys::CUdevice,
    pub ordinal: u32,
    pub properties: Properties,
    pub abilities: Abilities,
    /// Each is locked while it loads. Jobs that have their functions go on meanwhile.
    modules: Mutex<HashMap<&'static str, Arc<Mutex<Option<Module>>>>>,
    /// By module and name.
    functions: Mutex<HashMap<(&'static str, &'static str), sys::CUfunction>>,
    lost: OnceLock<Error>,
}

// SAFETY: the driver's handles may be used from any thread that has the context current.
unsafe impl Send for Context {}
// SAFETY: as above, and the modules and functions are behind locks.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(ordinal: u32) -> Result<Self> {
        let (device, properties) = device::find(ordinal)?;
        let abilities = Abilities::of(device)?;
        let device = device.as_raw();
        let mut raw = std::ptr::null_mut();
        // SAFETY: `raw` is writable. cust's own constructor would also rebind the thread.
        status::call("open the device", || unsafe {
            sys::cuDevicePrimaryCtxRetain(&mut raw, device)
        })?;
        Ok(Self {
            raw,
            device,
            ordinal,
            properties,
            abilities,
            modules: Mutex::default(),
            functions: Mutex::default(),
            lost: OnceLock::new(),
        })
    }

    fn attempt<S: Status>(&self, calls: impl FnOnce() -> S) -> Result<S::Value, Code> {
        // SAFETY: the context is retained for as long as `self` lives.
        attempt(|| unsafe { sys::cuCtxPushCurrent_v2(self.raw) })?;
        let result = capture::relaxed(|| attempt(calls));
        // SAFETY: this pops what was just pushed on this thread.
        let pop = || unsafe { sys::cuCtxPopCurrent_v2(&mut std::ptr::null_mut()) };
        report(status::call("leave the context", pop));
        result
    }

    /// Also remembers a sticky error.
    fn failure(&self, what: &str, code: Code) -> Error {
        let error = status::failure(what, code);
        if error.kind() == ErrorKind::DeviceLost {
            self.lost.get_or_init(|| error.clone());
        }
        error
    }

    /// Makes driver calls in this context, in order to do `what`.
    pub(super) fn call<S: Status>(
        &self,
        what: &str,
        calls: impl FnOnce() -> S,
    ) -> Result<S::Value> {
        self.attempt(calls).map_err(|code| self.failure(what, code))
    }

    /// As [`Self::call`], for a destructor.
    pub(super) fn release<S: Status<Value = ()>>(&self, what: &str, calls: impl FnOnce() -> S) {
        report(self.call(what, calls));
    }

    /// Whether the work that a stream or an event is asked about has finished.
    pub(super) fn has_finished(&self, query: impl FnOnce() -> CUresult) -> Result<bool> {
        match self.attempt(query) {
            Ok(()) => Ok(true),
            Err(NOT_READY) => Ok(false),
            Err(code) => Err(self.failure("finish the queued work", code)),
        }
    }

    pub fn health(&self) -> Result<()> {
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    /// Loads the kernel's module on first use.
    pub(super) fn function<P>(
        self: &Arc<Self>,
        kernel: &Kernel<P>,
        runtime: &Runtime<'_>,
    ) -> Result<sys::CUfunction> {
        let entry = kernel.entry;
        let found = || self.functions.lock().get(&(entry.module, entry.name)).copied();
        if let Some(function) = found() {
            return Ok(function);
        }
        // Loading compiles, and then waits for every kernel on the device.
        let context = self.clone();
        runtime.workers.abandonable_wait(move || context.load(entry))?;
        found().ok_or_else(|| Error::internal("a kernel vanished"))
    }

    /// Loads every kernel now, so that no job has to.
    pub fn load_all(&self) -> Result<()> {
        kernels::ALL.iter().try_for_each(|&&entry| self.load(entry))
    }

    fn load(&self, Entry { module, ptx, name }: Entry) -> Result<()> {
        let slot = self.modules.lock().entry(module).or_default().clone();
        let mut slot = slot.lock();
        let loaded = match &mut *slot {
            Some(loaded) => loaded,
            none => none.insert(self.call("load the kernels", || Module::from_ptx(ptx, &[]))?),
        };
        let function = self.call("find a kernel", || loaded.get_function(name))?.to_raw();
        self.functions.lock().insert((module, name), function);
        Ok(())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let modules = std::mem::take(self.modules.get_mut());
        self.release("unload the kernels", || drop(modules));
        // SAFETY: this balances the retain in `new`.
        report(status::call("release the context", || unsafe {
            sys::cuDevicePrimaryCtxRelease_v2(self.device)
        }));
    }
}
