//! Lossy pictures, as the key frames of VP8 (RFC 6386). The backend does all that touches pixels, and
//! the host writes each frame's header from the backend's statistics.

mod header;
mod prices;
mod quality;

use std::sync::Arc;

pub(super) use quality::Quality;

use super::alpha;
use crate::backend::params::{VP8_MIN_MODE_BITS, Vp8Layout};
use crate::backend::{Backend, Frames, Patch, Patches, Transfer, Vp8Writing};
use crate::cpu::Cpu;
use crate::decode::webp::chunk;
use crate::pixels::{Picture, Rect};
use crate::runtime::{Error, Result};

/// The first partition holds the header and every macroblock's modes. Its length has 19 bits.
const MAX_FIRST_PARTITION: usize = (1 << 19) - 1;
/// The modes' share of that. The rest is for the header, and for the coder's rounding.
const MODE_SHARE: f32 = 0.95;
/// On average, a macroblock's segment and its skip flag take no more than this.
const FLAG_BITS: f32 = 3.0;
/// With fewer bits for each macroblock, they are better spent on modes than on flags.
const MIN_BITS_FOR_FLAGS: f32 = 12.0;

/// A picture, as the chunks that hold it.
pub(super) struct Compressed {
    pub chunks: Vec<u8>,
    pub has_alpha: bool,
}

pub(super) fn patch(frame: usize, rect: Rect, has_holes: bool) -> Patch {
    let columns = rect.width().div_ceil(16);
    let rows = rect.height().div_ceil(16);
    let bits_for_each = MODE_SHARE * 8.0 * MAX_FIRST_PARTITION as f32 / (columns * rows) as f32;
    let has_flags = bits_for_each >= MIN_BITS_FOR_FLAGS;
    let min_bits = VP8_MIN_MODE_BITS + if has_flags { FLAG_BITS } else { 0.0 };
    let layout = Vp8Layout {
        rect,
        columns,
        rows,
        has_holes: has_holes.into(),
        has_flags: has_flags.into(),
        spare_bits: (bits_for_each - min_bits) * columns as f32,
        unused: 0,
    };
    Patch { frame, layout }
}

/// By section 9.1.
fn key_frame(rect: Rect, [modes, tokens]: [Vec<u8>; 2]) -> Result<Vec<u8>> {
    const IS_SHOWN: u32 = 1 << 4;
    const START_CODE: [u8; 3] = [0x9d, 0x01, 0x2a];
    if modes.len() > MAX_FIRST_PARTITION {
        return Err(Error::internal("a WebP's modes are over their budget"));
    }
    let tag = (modes.len() as u32) << 5 | IS_SHOWN;
    let size = rect.height() << 16 | rect.width();
    Ok([&tag.to_le_bytes()[..3], &START_CODE, &size.to_le_bytes(), &modes, &tokens].concat())
}

pub(super) fn compress<B: Backend>(
    backend: &B,
    patches: &Patches<'_, B::Frames, B::Changed>,
    quality: &Quality,
) -> Result<Vec<Compressed>> {
    let choose = || backend.choose_modes(patches, &quality.for_backend, &prices::TABLES);
    let (macroblocks, statistics) = backend.stage("modes", choose)?;
    let partitions = backend.stage("encode", || {
        let pictures = patches.list.iter().zip(&statistics);
        let headers = pictures.map(|(patch, it)| header::header(&patch.layout, it, quality));
        backend.code_partitions(&macroblocks, headers.collect())
    })?;

    let with_alpha: Vec<usize> =
        (0..statistics.len()).filter(|&at| statistics[at].has_alpha != 0).collect();
    let mut alpha_chunks = vec![Vec::new(); statistics.len()];
    if !with_alpha.is_empty() {
        let chunks = backend.stage("alpha", || {
            let planes = backend.alpha_planes(&macroblocks, &with_alpha)?;
            drop(macroblocks);
            let rects = with_alpha.iter().map(|&at| patches.list[at].layout.rect);
            alpha::chunks(rects.zip(planes).collect(), backend.runtime())
        })?;
        with_alpha.into_iter().zip(chunks).for_each(|(at, chunk)| alpha_chunks[at] = chunk);
    }

    let finish = |((patch, partitions), mut chunks): ((&Patch, _), Vec<u8>)| {
        let has_alpha = !chunks.is_empty();
        chunks.extend(chunk(b"VP8 ", &key_frame(patch.layout.rect, partitions)?));
        Ok(Compressed { chunks, has_alpha })
    };
    patches.list.iter().zip(partitions).zip(alpha_chunks).map(finish).collect()
}

/// The first of `frames`.
pub(super) fn still<B: Backend>(
    backend: &B,
    frames: &B::Frames,
    quality: u8,
) -> Result<Compressed> {
    let list = &[patch(0, frames.shape().rect(), false)];
    let patches = Patches { frames, changed: None, list };
    Ok(compress(backend, &patches, &Quality::new(quality))?.remove(0))
}

/// For tests: the planes of Y, U and V that the encoder expects a decoder to have before its loop
/// filter, in whole macroblocks.
///
/// # Errors
/// If no thread can be started.
pub fn expected_vp8_planes(picture: &image::RgbaImage, quality: u8) -> Result<[Vec<u8>; 3]> {
    let size = crate::pixels::Shape::still(picture.width(), picture.height());
    let backend = Cpu::new(Arc::default());
    let frames =
        backend.upload_picture(&Picture::new(size, bytemuck::pod_collect_to_vec(picture)))?;
    let patches = Patches { frames: &frames, changed: None, list: &[patch(0, size.rect(), false)] };
    let chosen =
        backend.choose_modes(&patches, &Quality::new(quality).for_backend, &prices::TABLES)?;
    Ok(chosen.0.decoded_planes())
}
