//! Puts a page together from its strips or tiles, several rows of them at a time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use image::{DynamicImage, ImageBuffer};
use rayon::prelude::*;

use super::broken;
use super::compression::decompress;
use super::layout::Layout;
use super::paint::Colours;
use crate::decode::still::Decoded;
use crate::model::{Depth, Error, Result, Shape, Watch};

/// Rows to a task, within one tall strip.
const TASK_ROWS: usize = 64;

/// A piece that cannot be decoded is left blank from the fault on.
pub(super) fn picture(layout: &Layout<'_>, stop: &Watch<'_>) -> Result<Decoded> {
    let Shape { width, height, .. } = layout.size;
    let paint = &layout.paint;
    let has_fourth = paint.alpha.is_some() || matches!(paint.colours, Colours::Inks(_));
    let page = Page { layout, stop, has_pixels: AtomicBool::new(false) };
    macro_rules! decode {
        ($variant:ident, $channels:expr) => {{
            let (samples, damage) = page.samples($channels)?;
            (ImageBuffer::from_raw(width, height, samples).map(DynamicImage::$variant), damage)
        }};
    }
    let (image, damage) = match (layout.samples.depth(), paint.is_grey(), has_fourth) {
        (Depth::Sixteen, ..) => decode!(ImageRgba16, [0, 1, 2, 3]),
        (_, true, false) => decode!(ImageLuma8, [0]),
        (_, true, true) => decode!(ImageLumaA8, [0, 3]),
        (_, false, false) => decode!(ImageRgb8, [0, 1, 2]),
        (_, false, true) => decode!(ImageRgba8, [0, 1, 2, 3]),
    };
    if let Some(damage) = damage.as_ref().filter(|_| !page.has_pixels.into_inner()) {
        return Err(broken(damage));
    }
    Ok(Decoded { image: image.ok_or_else(|| Error::internal("a short TIFF"))?, damage })
}

/// A level as the picture holds it.
trait Level: bytemuck::Pod + Send {
    fn of(level: u16) -> Self;
}

impl Level for u8 {
    fn of(level: u16) -> Self {
        level as u8
    }
}

impl Level for u16 {
    fn of(level: u16) -> Self {
        level
    }
}

struct Page<'a> {
    layout: &'a Layout<'a>,
    stop: &'a Watch<'a>,
    has_pixels: AtomicBool,
}

impl Page<'_> {
    /// These `channels` of every pixel's RGBA, and the first damage.
    fn samples<T: Level, const N: usize>(
        &self,
        channels: [usize; N],
    ) -> Result<(Vec<T>, Option<String>)> {
        let Layout { size, piece, .. } = *self.layout;
        let mut samples: Vec<T> = bytemuck::zeroed_vec(N * size.pixels());
        let bands = samples
            .as_chunks_mut::<N>()
            .0
            .par_chunks_mut(size.width as usize * piece.height as usize);
        let damage = bands.enumerate().map(|(row, band)| self.band(row, band, channels));
        let damage = damage.try_reduce(|| None, |earlier, later| Ok(earlier.or(later)))?;
        Ok((samples, damage))
    }

    /// Fills the pixels of one row of pieces.
    fn band<T: Level, const N: usize>(
        &self,
        row: usize,
        band: &mut [[T; N]],
        channels: [usize; N],
    ) -> Result<Option<String>> {
        let layout = self.layout;
        let width = layout.size.width as usize;
        let piece_width = layout.piece.width as usize;
        let mut damage = None;
        for column in 0..layout.across() {
            let planes = (0..layout.samples.planes()).map(|plane| {
                let (bytes, fault) =
                    self.piece(layout.stored(plane, row, column), band.len() / width);
                let top = row * layout.piece.height as usize;
                damage = damage
                    .take()
                    .or(fault.map(|fault| format!("the strip or tile at row {top}: {fault}")));
                bytes
            });
            let planes: Vec<Vec<u8>> = planes.collect();
            let columns = column * piece_width..width.min((column + 1) * piece_width);
            band.par_chunks_mut(TASK_ROWS * width).enumerate().try_for_each(|(task, lines)| {
                let lines = lines.chunks_mut(width).map(|line| &mut line[columns.clone()]);
                self.paint(&planes, (task * TASK_ROWS..).zip(lines), channels);
                self.stop.check()
            })?;
        }
        Ok(damage)
    }

    /// Paints some numbered lines of a piece.
    fn paint<'l, T: Level, const N: usize>(
        &self,
        planes: &[Vec<u8>],
        lines: impl Iterator<Item = (usize, &'l mut [[T; N]])>,
        channels: [usize; N],
    ) {
        let Layout { samples, paint, .. } = self.layout;
        let row_bytes = self.layout.row_bytes();
        let mut levels = Vec::new();
        let mut pixels = Vec::new();
        for (y, line) in lines {
            let rows = planes.iter().map(|plane| &plane[y * row_bytes..][..row_bytes]);
            if samples.are_bytes() && paint.changes_nothing() {
                let bytes: &mut [u8] = bytemuck::cast_slice_mut(line.as_flattened_mut());
                rows.for_each(|row| bytes.copy_from_slice(&row[..bytes.len()]));
                continue;
            }
            levels.resize(line.len() * samples.count, 0);
            pixels.resize(line.len(), [0; 4]);
            rows.enumerate().for_each(|(plane, row)| samples.unpack(row, plane, &mut levels));
            paint.row(&levels, &mut pixels);
            for (out, pixel) in line.iter_mut().zip(&pixels) {
                *out = channels.map(|c| T::of(pixel[c]));
            }
        }
    }

    /// The first `rows` of a piece, with every sample in full, and what was wrong with it.
    fn piece(&self, stored: Option<&[u8]>, rows: usize) -> (Vec<u8>, Option<String>) {
        let layout = self.layout;
        let width = layout.piece.width as usize;
        let [across, down] = layout.subsampling;
        let is_subsampled = across * down > 1;
        let length = match is_subsampled {
            true => width.div_ceil(across) * rows.div_ceil(down) * (across * down + 2),
            false => rows * layout.row_bytes(),
        };
        let mut bytes = vec![0; length];
        let (fault, has_pixels) = stored
            .map_or((None, false), |stored| decompress(layout, stored, &mut bytes, self.stop));
        self.has_pixels.fetch_or(has_pixels, Relaxed);
        if is_subsampled {
            return (spread_chroma(&bytes, width, rows, layout.subsampling), fault);
        }
        bytes.chunks_mut(layout.row_bytes()).for_each(|row| layout.samples.undo_predictor(row));
        (bytes, fault)
    }
}

/// Each block is the Y of its pixels, and then the Cb and Cr that they share.
fn spread_chroma(blocks: &[u8], width: usize, rows: usize, [across, down]: [usize; 2]) -> Vec<u8> {
    let lumas = across * down;
    let pixel = |x: usize, y: usize| {
        let block = &blocks[(y / down * width.div_ceil(across) + x / across) * (lumas + 2)..];
        [block[y % down * across + x % across], block[lumas], block[lumas + 1]]
    };
    (0..rows).flat_map(|y| (0..width).flat_map(move |x| pixel(x, y))).collect()
}
