//! Finds the driver at run time, so that the program starts on machines without one.
//!
//! cust expects the linker to supply the driver's functions, so `symbols.rs` defines a forwarder for
//! each. They are hidden from shared libraries. Code that is linked into the program itself does
//! reach them, and gets exactly what the driver gave.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use cust::sys::CUresult;
use libloading::Library;

pub(super) const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// A `CUresult`. cust's enum lacks the newer ones, so it cannot hold them.
pub(super) type Code = u32;

thread_local! {
    /// Inside [`watch_codes`], the first failure so far, or 0.
    static WATCHED: Cell<Option<Code>> = const { Cell::new(None) };
}

/// Only success is remembered, since a driver may yet be installed or mounted.
pub(super) fn driver() -> Result<&'static Library, String> {
    static DRIVER: OnceLock<Library> = OnceLock::new();
    if let Some(driver) = DRIVER.get() {
        return Ok(driver);
    }
    // SAFETY: the driver's initialisers have no preconditions, and it is never unloaded.
    let driver = unsafe { Library::new(LIBRARY) }
        .map_err(|_| format!("no NVIDIA driver was found ({LIBRARY} did not load)"))?;
    Ok(DRIVER.get_or_init(|| driver))
}

/// Runs this crate's own calls into cust, and also gives the code of the first that failed, or 0.
/// cust is told only that it failed.
pub(super) fn watch_codes<T>(calls: impl FnOnce() -> T) -> (T, Code) {
    let outer = WATCHED.replace(Some(0));
    let result = calls();
    (result, WATCHED.replace(outer).unwrap_or(0))
}

/// What a forwarder returns for the driver's code, or for a function that was not found.
pub(super) fn pass_on(code: Option<Code>) -> Code {
    let code = code.unwrap_or(CUresult::CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND as Code);
    match WATCHED.get() {
        Some(earlier) if code != 0 => {
            WATCHED.set(Some(if earlier == 0 { code } else { earlier }));
            CUresult::CUDA_ERROR_UNKNOWN as Code
        }
        _ => code,
    }
}

/// The address of the driver's function `name`, or null. `found` keeps it for the next time.
pub(super) fn find(name: &str, found: &AtomicPtr<c_void>) -> *mut c_void {
    if found.load(Acquire).is_null()
        && let Ok(driver) = driver()
        // SAFETY: only the symbol's address is taken.
        && let Ok(symbol) = unsafe { driver.get::<*mut c_void>(name.as_bytes()) }
    {
        found.store(*symbol, Release);
    }
    found.load(Acquire)
}

/// Defines driver functions that look up the real one when first called. Their arguments are
/// `MaybeUninit`, since a caller in C may pass values that cust's enums lack.
macro_rules! forward {
    ($($name:ident($($argument:ident: $kind:ty),*);)*) => {
        use std::mem::MaybeUninit;
        use std::sync::atomic::AtomicPtr;

        use super::loader::{Code, find, pass_on};

        #[cfg(target_os = "linux")]
        std::arch::global_asm!($(concat!(".hidden ", stringify!($name))),*);

        $(#[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: MaybeUninit<$kind>),*) -> Code {
            type Real = Option<unsafe extern "C" fn($(MaybeUninit<$kind>),*) -> Code>;
            const _: unsafe extern "C" fn($($kind),*) -> CUresult = cust::sys::$name;
            static FOUND: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
            // SAFETY: the constant above holds the signature to cust's bindings, and the caller
            // keeps the driver function's contract.
            pass_on(unsafe {
                std::mem::transmute::<*mut c_void, Real>(find(stringify!($name), &FOUND))
                    .map(|real| real($($argument),*))
            })
        })*
    };
}
pub(super) use forward;

/// Defines `Library`, with a method for each of these functions of a file that comes with the driver.
/// It is for those that cust lacks.
macro_rules! functions {
    ($file:expr; $($field:ident = $symbol:ident($($argument:ident: $kind:ty),*);)*) => {
        pub(crate) struct Library {
            $($field: unsafe extern "C" fn($($kind),*) -> $crate::cuda::driver::loader::Code,)*
            /// The functions are good for as long as this is loaded.
            _loaded: libloading::Library,
        }

        impl Library {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: its initialisers have no preconditions, and these are its functions' types.
                unsafe {
                    let loaded = libloading::Library::new($file)?;
                    Ok(Self { $($field: *loaded.get(stringify!($symbol).as_bytes())?,)* _loaded: loaded })
                }
            }

            $(
                /// # Safety
                /// As for the library's own function. It is to be called inside `Context::call`.
                #[allow(clippy::too_many_arguments, reason = "they are the driver's")]
                pub(super) unsafe fn $field(&self, $($argument: $kind),*) -> cust::sys::CUresult {
                    // SAFETY: the caller keeps the function's contract.
                    let code = unsafe { (self.$field)($($argument),*) };
                    match $crate::cuda::driver::loader::pass_on(Some(code)) {
                        0 => cust::sys::CUresult::CUDA_SUCCESS,
                        _ => cust::sys::CUresult::CUDA_ERROR_UNKNOWN,
                    }
                }
            )*
        }
    };
}
pub(super) use functions;
