//! Finds the driver at run time, so that the program starts on machines without one.

use std::cell::Cell;
use std::sync::LazyLock;

use cust::sys::CUresult;
use libloading::Library;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

// SAFETY: the driver's initialisers have no preconditions, and it is never unloaded.
static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(LIBRARY) }.ok());

thread_local! {
    /// What the driver last returned on this thread. cust's enum lacks the newer codes.
    static LAST_CODE: Cell<u32> = const { Cell::new(0) };
}

pub(super) fn require() -> Result<(), String> {
    DRIVER
        .as_ref()
        .map(drop)
        .ok_or_else(|| format!("no NVIDIA driver was found ({LIBRARY} did not load)"))
}

pub(super) fn last_code() -> u32 {
    LAST_CODE.get()
}

/// # Safety
/// `F` must be the type of the driver's function `name`.
pub(super) unsafe fn symbol<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: the caller vouches for the type.
    unsafe { DRIVER.as_ref()?.get::<F>(name.as_bytes()).ok().map(|symbol| *symbol) }
}

/// Records a code, and gives it as one that cust's enum has.
pub(super) fn conclude(code: u32) -> CUresult {
    LAST_CODE.set(code);
    let known = matches!(code, 0..=8 | 34 | 100..=102 | 200..=202 | 205..=224 | 300..=304 | 400 | 401 | 500
        | 600 | 700..=705 | 708..=720 | 800..=804 | 900..=910);
    if !known {
        return CUresult::CUDA_ERROR_UNKNOWN;
    }
    // SAFETY: each of those codes is a variant of the enum, which is four bytes wide.
    unsafe { std::mem::transmute::<u32, CUresult>(code) }
}

/// Defines driver functions that look up the real one when first called.
macro_rules! forward {
    ($($name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $kind),*) -> CUresult {
            type Real = unsafe extern "C" fn($($kind),*) -> u32;
            const _: unsafe extern "C" fn($($kind),*) -> CUresult = cust::sys::$name;
            static REAL: std::sync::LazyLock<Option<Real>> = std::sync::LazyLock::new(|| {
                // SAFETY: the constant above holds the signature to cust's bindings.
                unsafe { super::loader::symbol(stringify!($name)) }
            });
            let missing = CUresult::CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND as u32;
            // SAFETY: the caller keeps the driver function's contract.
            let call = || REAL.map_or(missing, |real| unsafe { real($($argument),*) });
            #[cfg(test)]
            let call = || super::faults::intercept(stringify!($name), call);
            super::loader::conclude(call())
        }
    )*};
}
pub(super) use forward;
