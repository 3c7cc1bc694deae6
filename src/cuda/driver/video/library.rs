//! Finds the library of the video decoders at run time. It comes with the driver.

use std::sync::LazyLock;

use super::abi::{Caps, Creation, Handle, Mapping, Picture, Resizing, Status};
use crate::cuda::driver::loader::functions;

pub(crate) const LIBRARY: &str = if cfg!(windows) { "nvcuvid.dll" } else { "libnvcuvid.so.1" };

functions! {
    LIBRARY;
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
