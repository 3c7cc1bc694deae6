//! WebP. With a quality, the backend codes each picture as VP8. With none, the host codes it without loss.

mod alpha;
mod container;
mod lossless;
mod mask;
mod vp8;

use std::io::Write;

use container::Animation;
pub(super) use lossless::rounding_error;
pub use vp8::expected_vp8_planes;
use vp8::{Compressed, Quality};

use super::delta::{self, Placement};
use super::metadata::OutputMetadata;
use super::still::HostEncoder;
use crate::backend::params::Vp8Change;
use crate::backend::{Backend, Frames, Patch, Patches};
use crate::cpu::pixel::are_opaque;
use crate::encode::Encoding;
use crate::pixels::{Clock, Picture, Rect, Rows, Shape};
use crate::runtime::Result;
use crate::stream::{Batch, Header, Output};

/// Gives a WebP of a lossy input its default quality. A lossless one would be several times as large
/// as that input, and would only keep the first codec's flaws.
pub(super) fn with_default_quality(encoding: &Encoding, input: &Header) -> Encoding {
    let is_open = encoding.quality.is_none() && !encoding.lossless;
    if is_open && input.is_lossy { encoding.quality(encoding.lossy_quality()) } else { *encoding }
}

pub(super) fn lossless_still(
    encoder: &HostEncoder,
    rows: &dyn Rows,
    frame: usize,
) -> Result<Vec<u8>> {
    let picture = &rows.picture(frame);
    let chunk = lossless::compress(picture, encoder.encoding.rounding)?;
    Ok(container::still(picture.shape, &chunk, !are_opaque(&picture.pixels), &encoder.metadata))
}

pub(super) fn lossy_still<B: Backend>(
    backend: &B,
    frame: &B::Frames,
    encoding: &Encoding,
    metadata: &OutputMetadata,
) -> Result<Vec<u8>> {
    let Compressed { chunks, has_alpha } = vp8::still(backend, frame, encoding.lossy_quality())?;
    Ok(container::still(frame.shape(), &chunks, has_alpha, metadata))
}

pub(super) fn lossless_animation<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let mut file = Animation::start(output, encoding)?;
    let rounding = encoding.rounding;
    let compress = move |picture: &Picture| lossless::compress(picture, rounding);
    let add = |placement: Placement, chunk: Vec<u8>| file.add(&placement, &chunk);
    delta::for_each(output, compress, add)?;
    file.finish(out)
}

/// What a frame has to code, if anything. Where it can be blended, its unchanged squares are holes,
/// so they stay exactly as they were shown.
fn patch_of(frame: usize, change: &Vp8Change, is_first: bool) -> Option<Patch> {
    let has_holes = !is_first && change.needs_replacing == 0;
    (!change.rect().is_empty()).then(|| vp8::patch(frame, change.rect(), has_holes))
}

/// No frame depends on how another was coded, so those of a batch are coded side by side.
pub(super) fn lossy_animation<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let backend = &*output.backend.clone();
    let quality = Quality::new(encoding.lossy_quality());
    let mut file = Animation::start(output, encoding)?;
    let mut squares = backend.new_squares(output.header().size)?;
    let mut clock = Clock::new(1000.0);
    let transparent_pixel = lossless::compress(&Picture::blank(Shape::still(1, 1)), 0)?;
    let mut first = 0;
    while let Some(Batch { frames, delays }) = output.next(None)? {
        let find = || backend.find_changed_squares(&mut squares, &frames, quality.tolerance());
        let (changed, changes) = backend.stage("changes", find)?;
        let patches = changes.iter().enumerate();
        let list: Vec<Patch> =
            patches.filter_map(|(at, it)| patch_of(at, it, first + at == 0)).collect();
        let patches = Patches { frames: &frames, changed: Some(&changed), list: &list };
        let pictures =
            if list.is_empty() { Vec::new() } else { vp8::compress(backend, &patches, &quality)? };

        let mut pictures = list.iter().zip(&pictures).peekable();
        for (at, &delay) in delays.iter().enumerate() {
            let (rect, blend, chunks) = match pictures.next_if(|(patch, _)| patch.frame == at) {
                Some((Patch { layout, .. }, it)) => {
                    (layout.rect, layout.has_holes != 0, &it.chunks)
                }
                None => (Rect::at(0, 0, 1, 1), true, &transparent_pixel),
            };
            let milliseconds = clock.ticks(delay);
            file.add(&Placement { milliseconds, rect, blend }, chunks)?;
        }
        first += delays.len();
    }
    file.finish(out)
}
