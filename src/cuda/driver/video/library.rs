//! Finds the library of the video decoders at run time. It comes with the driver.

use std::sync::LazyLock;

use cust::sys::CUresult;

use super::abi::{Caps, Creation, Handle, Mapping, Picture, Resizing, Status};
use crate::cuda::driver::loader::{Code, pass_on};

pub(crate) const LIBRARY: &str = if cfg!(windows) { "nvcuvid.dll" } else { "libnvcuvid.so.1" };

macro_rules! functions {
    ($($field:ident = $symbol:ident($($argument:ident: $kind:ty),*);)*) => {
        pub(crate) struct Library {
            $($field: unsafe extern "C" fn($($kind),*) -> Code,)*
            /// The functions are good for as long as this is loaded.
            _loaded: libloading::Library,
        }

        impl Library {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: its initialisers have no preconditions, and these are its functions' types.
                unsafe {
                    let loaded = libloading::Library::new(LIBRARY)?;
                    Ok(Self { $($field: *loaded.get(stringify!($symbol).as_bytes())?,)* _loaded: loaded })
                }
            }

            $(
                /// # Safety
                /// As for the library's own function. It is to be called inside `Context::call`.
                pub(super) unsafe fn $field(&self, $($argument: $kind),*) -> CUresult {
                    // SAFETY: the caller keeps the function's contract.
                    match pass_on(Some(unsafe { (self.$field)($($argument),*) })) {
                        0 => CUresult::CUDA_SUCCESS,
                        _ => CUresult::CUDA_ERROR_UNKNOWN,
                    }
                }
            )*
        }
    };
}

functions! {
    caps = cuvidGetDecoderCaps(caps: &mut Caps);
    create = cuvidCreateDecoder(decoder: &mut Handle, how: &mut Creation);
    destroy = cuvidDestroyDecoder(decoder: Handle);
    resize = cuvidReconfigureDecoder(decoder: Handle, how: &mut Resizing);
    decode = cuvidDecodePicture(decoder: Handle, picture: &mut Picture);
    status = cuvidGetDecodeStatus(decoder: Handle, surface: u32, status: &mut Status);
    map = cuvidMapVideoFrame64(decoder: Handle, surface: u32, address: &mut u64, pitch: &mut u32, how: &mut Mapping);
    unmap = cuvidUnmapVideoFrame64(decoder: Handle, address: u64);
}

pub(crate) fn library() -> Option<&'static Library> {
    static FOUND: LazyLock<Option<Library>> = LazyLock::new(|| {
        Library::load()
            .inspect_err(|why| tracing::info!("HEIC and WebP are decoded on the host: {why}"))
            .ok()
    });
    FOUND.as_ref()
}
