//! A device's primary context, and the modules loaded into it.
//!
//! The context is current on a thread only inside [`Context::call`], which runs nothing but driver
//! calls. So no callback, reader, writer or other task on that thread ever finds it pushed.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::thread;

use cust::sys::{self, CUresult};
use parking_lot::Mutex;

use super::capture;
use super::device::{self, Abilities};
use super::kernels::{self, Entry, Kernel};
use super::loader::Code;
use super::module::Module;
use super::status::{self, NOT_READY, Status, attempt, report};
use crate::runtime::{Device as Properties, Error, ErrorKind, Kernels, Result, Runtime};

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

    /// Loads kernels now, so that no job has to. Each core compiles a module, the longest first.
    /// This thread begins with `meanwhile`.
    pub fn load_ahead(&self, which: Kernels, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut modules = Vec::from_iter(kernels::ALL.chunk_by(|a, b| a.module == b.module));
        modules.retain(|entries| which == Kernels::All || !entries[0].module.starts_with("carve_"));
        modules.sort_by_key(|entries| Reverse(entries[0].ptx.len()));
        let cores = thread::available_parallelism().map_or(1, usize::from).min(modules.len());
        let waiting = Mutex::new(modules.into_iter());
        let take = || waiting.lock().next();
        let failure = OnceLock::new();
        let load = || {
            while let Some(entries) = take().filter(|_| failure.get().is_none()) {
                if let Err(error) = entries.iter().try_for_each(|&&entry| self.load(entry)) {
                    failure.get_or_init(|| error);
                }
            }
        };
        let other_work = thread::scope(|scope| {
            for _ in 1..cores {
                // The others do the share of a thread that cannot start.
                _ = thread::Builder::new().spawn_scoped(scope, load);
            }
            meanwhile().map(|()| load())
        });
        failure.into_inner().map_or(other_work, Err)
    }

    fn load(&self, Entry { module, ptx, name }: Entry) -> Result<()> {
        let slot = self.modules.lock().entry(module).or_default().clone();
        let mut slot = slot.lock();
        let loaded = match &mut *slot {
            Some(loaded) => loaded,
            none => none.insert(Module::load(self, ptx)?),
        };
        let function = loaded.function(self, name)?;
        self.functions.lock().insert((module, name), function);
        Ok(())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let slots = std::mem::take(self.modules.get_mut()).into_values();
        slots.filter_map(|slot| slot.lock().take()).for_each(|module| module.unload(self));
        // SAFETY: this balances the retain in `new`.
        report(status::call("release the context", || unsafe {
            sys::cuDevicePrimaryCtxRelease_v2(self.device)
        }));
    }
}
