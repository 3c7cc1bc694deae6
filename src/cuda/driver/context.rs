//! A device's primary context, and the modules loaded into it.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::OnceLock;

use cust::device::{Device, DeviceAttribute};
use cust::module::Module;
use cust::sys;
use parking_lot::Mutex;

use super::status::{Status, unavailable};
use super::{Kernel, loader};
use crate::model::{Device as Properties, Error, ErrorKind, Result};

/// Starts the driver and describes every device.
pub(crate) fn list() -> Result<Vec<Properties>> {
    loader::require().map_err(|cause| unavailable(&cause))?;
    let count =
        cust::init(cust::CudaFlags::empty()).and_then(|()| Device::num_devices()).or_fail("start");
    let count = count.map_err(|error| match error.kind() {
        ErrorKind::NoDevice => error,
        _ => unavailable(&error.to_string()),
    })?;
    if count == 0 {
        return Err(unavailable("the NVIDIA driver found no GPU"));
    }
    let describe = |ordinal: u32| {
        let device = Device::get_device(ordinal)?;
        let number = |attribute: DeviceAttribute| device.get_attribute(attribute).map(|n| n as u32);
        Ok(Properties {
            name: device.name()?,
            memory: device.total_memory()? as u64,
            capability: (
                number(DeviceAttribute::ComputeCapabilityMajor)?,
                number(DeviceAttribute::ComputeCapabilityMinor)?,
            ),
            multiprocessors: number(DeviceAttribute::MultiprocessorCount)?,
        })
    };
    (0..count).map(|ordinal| describe(ordinal).or_fail("describe a device")).collect()
}

struct Loaded {
    module: Module,
    functions: HashMap<&'static str, sys::CUfunction>,
}

pub(crate) struct Context {
    raw: sys::CUcontext,
    device: sys::CUdevice,
    pub ordinal: u32,
    pub properties: Properties,
    modules: Mutex<HashMap<&'static str, Loaded>>,
    lost: OnceLock<Error>,
}

// SAFETY: the driver's handles may be used from any thread that has the context bound.
unsafe impl Send for Context {}
// SAFETY: as above, and the modules are behind a lock.
unsafe impl Sync for Context {}

/// While this lives, the context is the thread's current one. Then the caller's is again.
pub(crate) struct Bound(PhantomData<*const ()>);

impl Drop for Bound {
    fn drop(&mut self) {
        // SAFETY: this pops what `bind` pushed on this thread.
        report(unsafe { sys::cuCtxPopCurrent_v2(&mut std::ptr::null_mut()) }, "unbind the context");
    }
}

/// Logs the failure of a call made in a destructor, which has nobody to return it to.
pub(super) fn report(status: sys::CUresult, what: &str) {
    if let Err(error) = status.or_fail(what) {
        tracing::warn!("{error}");
    }
}

impl Context {
    pub fn new(ordinal: u32) -> Result<Self> {
        let mut all = list()?;
        let refuse = |message: String| Err(Error::new(ErrorKind::NoDevice, message));
        if ordinal as usize >= all.len() {
            return refuse(format!("there is no device {ordinal}: the last is {}", all.len() - 1));
        }
        let properties = all.swap_remove(ordinal as usize);
        if let Properties { name, capability: (major, minor), .. } = &properties
            && (*major, *minor) < (7, 5)
        {
            return refuse(format!(
                "{name} has compute capability {major}.{minor}, and 7.5 is needed; use the CPU backend"
            ));
        }
        let device = Device::get_device(ordinal).or_fail("open the device")?.as_raw();
        let mut raw = std::ptr::null_mut();
        // SAFETY: `raw` is writable. cust's own constructor would also rebind the thread.
        unsafe { sys::cuDevicePrimaryCtxRetain(&mut raw, device) }.or_fail("open the device")?;
        Ok(Self {
            raw,
            device,
            ordinal,
            properties,
            modules: Mutex::default(),
            lost: OnceLock::new(),
        })
    }

    pub(super) fn bind(&self) -> Result<Bound> {
        // SAFETY: the context is retained for as long as `self` lives.
        self.check(unsafe { sys::cuCtxPushCurrent_v2(self.raw) }, "bind the context")?;
        Ok(Bound(PhantomData))
    }

    /// A destructor that gave up at the first failure would leak.
    pub(super) fn bind_to_release(&self) -> Result<Bound> {
        self.bind().or_else(|_| self.bind())
    }

    /// Runs a destructor's call with the context bound.
    pub(super) fn release(&self, what: &str, call: impl FnOnce() -> sys::CUresult) {
        let _bound = self.bind_to_release();
        report(call(), what);
    }

    /// Checks a result, and remembers a sticky error.
    pub(super) fn check<S: Status>(&self, status: S, what: &str) -> Result<S::Value> {
        status.or_fail(what).inspect_err(|error| {
            if error.kind() == ErrorKind::DeviceLost {
                self.lost.get_or_init(|| error.clone());
            }
        })
    }

    pub fn health(&self) -> Result<()> {
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    /// Loads the kernel's module on first use. The context must be bound.
    pub(super) fn function<P>(&self, kernel: &Kernel<P>) -> Result<sys::CUfunction> {
        if !self.modules.lock().contains_key(kernel.module) {
            // Compiling can take a second, so other jobs are not locked out meanwhile.
            let module = self.check(Module::from_ptx(kernel.ptx, &[]), "load the kernels")?;
            self.modules
                .lock()
                .entry(kernel.module)
                .or_insert(Loaded { module, functions: HashMap::new() });
        }
        let mut modules = self.modules.lock();
        let loaded =
            modules.get_mut(kernel.module).ok_or_else(|| Error::internal("a module vanished"))?;
        if let Some(&function) = loaded.functions.get(kernel.name) {
            return Ok(function);
        }
        let function =
            self.check(loaded.module.get_function(kernel.name), "find a kernel")?.to_raw();
        loaded.functions.insert(kernel.name, function);
        Ok(function)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let bound = self.bind_to_release();
        self.modules.get_mut().clear();
        drop(bound);
        // SAFETY: this balances the retain in `new`.
        report(unsafe { sys::cuDevicePrimaryCtxRelease_v2(self.device) }, "release the context");
    }
}
