//! Decodes HEIC's tiles and lossy WebP on the card's video decoders, and launches `kernels/surface.cu`.
//!
//! They get only what is ordinary, and their result is used only if it is flawless. Anything else goes
//! to the host's decoders, so its pixels and its warning are the same on both backends.

#[cfg(feature = "cli")]
pub mod describe;
mod hevc;
mod vp8;

use super::driver::kernels::surface::{GATHER_SURFACE, GATHER_SURFACE_16};
use super::driver::video::Codec;
use super::driver::{Launch, Queue, Resources};
use super::paint::GpuPlanes;
use super::{at_depth, ensure};
use crate::backend::hevc::{ChromaFormat, CodedPicture};
use crate::backend::params::{Surface, SurfaceParams};
use crate::backend::{KeyFrame, Mosaic};
use crate::pixels::{Rect, Shape};
use crate::runtime::{ErrorKind, Result};

pub(super) fn decode_hevc<'a>(
    queue: &Queue<'_>,
    mosaic: &Mosaic,
    tile: &dyn Fn(usize) -> Option<CodedPicture<'a>>,
) -> Result<Option<GpuPlanes>> {
    or_else_on_host(hevc::decode(queue, mosaic, tile))
}

pub(super) fn decode_vp8(queue: &Queue<'_>, frame: KeyFrame<'_>) -> Result<Option<GpuPlanes>> {
    or_else_on_host(vp8::decode(queue, frame))
}

/// A video decoder's failure is not the job's. If the GPU itself is at fault, the next call says so.
fn or_else_on_host<T>(outcome: Result<Option<T>>) -> Result<Option<T>> {
    use ErrorKind::{Device, NoDevice, OutOfMemory};
    match outcome {
        Err(error) if matches!(error.kind(), Device | NoDevice | OutOfMemory) => {
            tracing::info!("the host decodes a picture instead: {error}");
            Ok(None)
        }
        outcome => outcome,
    }
}

/// Makes the decoders for phones' HEICs and for WebPs of the usual sizes.
pub(super) fn warm(resources: &Resources) -> Result<()> {
    let usual = Shape::still(512, 512);
    let phones =
        cfg!(feature = "heic").then_some(Codec::Hevc { chroma: ChromaFormat::Yuv420, bits: 8 });
    for codec in phones.into_iter().chain([Codec::Vp8]) {
        or_else_on_host(resources.warm_decoders(codec, usual).map(Some))?;
    }
    Ok(())
}

/// Fills `place` in the planes from a surface, beginning at a corner of that.
fn gather(
    queue: &Queue<'_>,
    surface: Surface,
    [left, top]: [u32; 2],
    planes: &GpuPlanes,
    place: Rect,
) -> Result<()> {
    if place.is_empty() {
        return Ok(());
    }
    let format = planes.format;
    let is_inside = left + place.width() <= surface.width && top + place.height() <= surface.height;
    let is_even =
        (surface.width | surface.height | place.left | place.top | left | top).is_multiple_of(2);
    let is_sound = is_inside && (is_even || format.chroma() == ChromaFormat::Yuv444);
    ensure(is_sound, "a tile lies in its surface, and begins at a sample of chroma")?;
    let params = SurfaceParams {
        surface,
        planes: planes.bytes.address(),
        format,
        place,
        left,
        top,
        unused: 0,
    };
    let kernel = at_depth(format.depth(), [&GATHER_SURFACE, &GATHER_SURFACE_16]);
    let launch = Launch::tiles(Shape::still(place.width(), place.height()).times(3));
    // SAFETY: the part that is read was checked above, and a mosaic's places lie in its planes.
    unsafe { queue.launch(kernel, launch, params) }
}
