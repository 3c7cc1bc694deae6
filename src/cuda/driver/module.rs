//! The kernels of one file, compiled for one device.
//!
//! They are loaded as one of CUDA 12's libraries. The driver compiles several of those at once, and
//! plain modules only one after another.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use cust::sys::{self, CUfunction, CUmodule};

use super::loader::{self, functions};
use super::{Context, status};
use crate::runtime::{self, Error};

type Handle = *mut c_void;

functions! {
    loader::LIBRARY;
    open = cuLibraryLoadData(
        library: &mut Handle,
        code: *const c_char,
        compiler_options: Handle,
        compiler_values: Handle,
        compiler_count: u32,
        library_options: Handle,
        library_values: Handle,
        library_count: u32
    );
    module = cuLibraryGetModule(module: &mut CUmodule, library: Handle);
    close = cuLibraryUnload(library: Handle);
}

pub(super) struct Module {
    driver: &'static Library,
    library: Handle,
    /// The library owns it.
    module: CUmodule,
}

// SAFETY: the driver's handles may be used from any thread that has the context current.
unsafe impl Send for Module {}

fn c_string(text: &str) -> runtime::Result<CString> {
    CString::new(text).map_err(|error| Error::internal(error.to_string()))
}

impl Module {
    pub fn load(context: &Context, ptx: &str) -> runtime::Result<Self> {
        static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| Library::load().ok());
        let driver = DRIVER.as_ref().ok_or_else(|| status::unavailable("the driver is too old"))?;
        let ptx = c_string(ptx)?;
        let mut loaded = Self { driver, library: null_mut(), module: null_mut() };
        let none = null_mut();
        // SAFETY: the text ends in a zero, and the driver copies it. Both lists of options are empty.
        context.call("load the kernels", || unsafe {
            driver.open(&mut loaded.library, ptx.as_ptr(), none, none, 0, none, none, 0)
        })?;
        // SAFETY: the library has just been loaded.
        let compile = || unsafe { driver.module(&mut loaded.module, loaded.library) };
        match context.call("load the kernels", compile) {
            Ok(()) => Ok(loaded),
            Err(error) => {
                loaded.unload(context);
                Err(error)
            }
        }
    }

    /// It is good until the module is unloaded.
    pub fn function(&self, context: &Context, name: &str) -> runtime::Result<CUfunction> {
        let name = c_string(name)?;
        let mut function = null_mut();
        // SAFETY: the module is loaded, and the name ends in a zero.
        context.call("find a kernel", || unsafe {
            sys::cuModuleGetFunction(&mut function, self.module, name.as_ptr())
        })?;
        Ok(function)
    }

    pub fn unload(self, context: &Context) {
        // SAFETY: the library is loaded, and this consumes its only handle.
        context.release("unload the kernels", || unsafe { self.driver.close(self.library) });
    }
}
