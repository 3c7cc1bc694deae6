//! Which devices there are, and what each can do.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cust::device::Device;
use cust::sys::CUdevice_attribute::{self as Attribute, *};
use cust::sys::{self, CUpointer_attribute};

use super::loader;
use super::status::{NOT_INITIALIZED, attempt, call, failure, forked, unavailable};
use crate::runtime::{Device as Properties, Error, ErrorKind, Result};

/// What the launches must know of a device.
pub(crate) struct Abilities {
    /// Whether it can keep all blocks of a grid resident, so that they may wait for each other.
    pub cooperative_launch: bool,
    /// Whether it ends the process's use of CUDA if a kernel runs for more than a few seconds, as
    /// one that drives a display does.
    pub watchdog: bool,
    /// The largest width and height of an array.
    pub array_size: (u32, u32),
    /// The same for a texture over linear memory, and the most bytes between its rows.
    pub texture_size: (u32, u32),
    pub texture_pitch: usize,
    /// What such a texture's address and pitch must be multiples of.
    pub texture_alignment: usize,
    pub pitch_alignment: usize,
}

fn attribute(device: Device, attribute: Attribute) -> Result<u32> {
    let mut value = 0;
    // SAFETY: `value` is writable. cust's own list of attributes is too short.
    call("describe a device", || unsafe {
        sys::cuDeviceGetAttribute(&mut value, attribute, device.as_raw())
    })?;
    Ok(value as u32)
}

impl Abilities {
    pub(super) fn of(device: Device) -> Result<Self> {
        let get = |which: Attribute| attribute(device, which);
        Ok(Self {
            cooperative_launch: get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
            watchdog: get(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
            array_size: (
                get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH)?,
                get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT)?,
            ),
            texture_size: (
                get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH)?,
                get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)?,
            ),
            texture_pitch: get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH)? as usize,
            texture_alignment: get(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)? as usize,
            pitch_alignment: get(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)? as usize,
        })
    }
}

/// Starts the driver, and gives its number of devices, which is at least one.
pub(crate) fn start() -> Result<u32> {
    /// The process that first started it, or 0.
    static STARTED_BY: AtomicU32 = AtomicU32::new(0);
    loader::driver().map_err(|cause| unavailable(&cause))?;
    let process = std::process::id();
    // A child has the driver's locks as they were, but none of the threads that would free them.
    if STARTED_BY.compare_exchange(0, process, Relaxed, Relaxed).is_err_and(|by| by != process) {
        return Err(forked());
    }
    let start = || cust::init(cust::CudaFlags::empty()).and_then(|()| Device::num_devices());
    let count = attempt(start).map_err(|code| match code {
        // This is how the driver refuses the child of a parent in which other code has started it.
        NOT_INITIALIZED => forked(),
        code => failure("start", code),
    });
    match count {
        Ok(0) => Err(unavailable("the NVIDIA driver found no GPU")),
        Err(error) if error.kind() != ErrorKind::NoDevice => Err(unavailable(&error.to_string())),
        count => count,
    }
}

fn describe(ordinal: u32) -> Result<(Device, Properties)> {
    let device = call("open a device", || Device::get_device(ordinal))?;
    let properties = Properties {
        name: call("describe a device", || device.name())?,
        memory: call("describe a device", || device.total_memory())? as u64,
        capability: (
            attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ),
        multiprocessors: attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
    };
    Ok((device, properties))
}

/// Starts the driver and describes every device.
pub(crate) fn list() -> Result<Vec<Properties>> {
    (0..start()?).map(|ordinal| Ok(describe(ordinal)?.1)).collect()
}

/// Starts the driver and finds a device, if it can run the kernels.
pub(super) fn find(ordinal: u32) -> Result<(Device, Properties)> {
    let refuse = |message: String| Err(Error::new(ErrorKind::NoDevice, message));
    let last = start()? - 1;
    if ordinal > last {
        return refuse(format!("there is no device {ordinal}: the last is {last}"));
    }
    let (device, properties) = describe(ordinal)?;
    let Properties { name, capability: (major, minor), .. } = &properties;
    if (*major, *minor) < (7, 5) {
        return refuse(format!(
            "{name} has compute capability {major}.{minor}, and 7.5 is needed; use the CPU backend"
        ));
    }
    Ok((device, properties))
}

/// The number of the device that an address was allocated on.
pub(crate) fn device_of(address: u64) -> Result<u32> {
    let mut ordinal = 0;
    let wanted = CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
    // SAFETY: that attribute is an `int`, and the driver only looks the address up.
    call("find the device of the frames' memory", || unsafe {
        sys::cuPointerGetAttribute((&raw mut ordinal).cast(), wanted, address)
    })?;
    Ok(ordinal)
}
