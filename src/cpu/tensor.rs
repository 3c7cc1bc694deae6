//! The twin of `pack_clip` in `kernels/tensor.cu`. That of `gather` is `Raster::read_row`.

use crate::options::{Clips, Elements, Spacing};
use crate::pixels::Rows;
use crate::runtime::{Result, Runtime};

/// Writes `frames` into `clip`, as its frames from `first` on.
pub(crate) fn pack_clip(
    frames: &dyn Rows,
    first: usize,
    form: &Clips,
    elements: &Elements,
    clip: &mut [u8],
    runtime: &Runtime<'_>,
) -> Result<()> {
    let spacing = form.spacing();
    let shape = frames.shape();
    let pack_row = match form.element_bytes() {
        1 => pack_row::<1>,
        2 => pack_row::<2>,
        _ => pack_row::<4>,
    };
    for frame in 0..shape.count {
        runtime.stop.check()?;
        for y in 0..shape.height as usize {
            let start = (first + frame) * spacing.frame + y * shape.width as usize * spacing.pixel;
            let place = &mut clip[start * form.element_bytes()..];
            pack_row(frames.row(frame, y), spacing, elements, place);
        }
    }
    Ok(())
}

/// An element has `BYTES` bytes.
fn pack_row<const BYTES: usize>(
    row: &[u32],
    spacing: Spacing,
    elements: &Elements,
    place: &mut [u8],
) {
    let place = place.as_chunks_mut::<BYTES>().0;
    let element = |pixel: u32, channel: usize| {
        let bytes = elements[channel][usize::from(pixel.to_le_bytes()[channel])].to_le_bytes();
        std::array::from_fn(|at| bytes[at])
    };
    if spacing.channel == 1 {
        for (&pixel, place) in row.iter().zip(place.as_chunks_mut::<3>().0) {
            *place = std::array::from_fn(|channel| element(pixel, channel));
        }
        return;
    }
    for channel in 0..elements.len() {
        for (&pixel, place) in row.iter().zip(&mut place[channel * spacing.channel..]) {
            *place = element(pixel, channel);
        }
    }
}
