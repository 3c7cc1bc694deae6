//! Puts a page together from its strips or tiles, several rows of them at a time.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::broken;
use super::compression::{self, decompress};
use super::layout::Layout;
use super::paint::{Colours, Paint};
use crate::decode::still::Decoded;
use crate::pixels::{Depth, PixelFormat, Pixmap, Samples};
use crate::runtime::{Need, Result, Runtime};

/// Rows to a task, within one tall strip.
const TASK_ROWS: usize = 64;
/// Up to this many rows of pieces, threads share each one, and all may be held at once.
const FEW_BANDS: usize = 3;

/// The channels of the picture. One that stays as `inks` has four.
pub(super) fn format(paint: &Paint, inks: bool) -> PixelFormat {
    PixelFormat::with(paint.is_grey(), paint.alpha.is_some() || inks)
}

/// What all `threads` hold besides the picture.
pub(super) fn scratch(layout: &Layout<'_>, threads: usize) -> Need {
    let planes = layout.samples.planes() as u64;
    let is_cut_off = |row: usize| {
        let rows = layout.piece.height.min(layout.size.height - row as u32 * layout.piece.height);
        let is_short = |piece: &[u8]| piece.len() < rows as usize * layout.row_bytes();
        layout.stored(0, row, 0).is_none_or(is_short)
    };
    let is_read_in_place = layout.is_plain()
        && layout.across() * layout.samples.planes() == 1
        && !(0..layout.down()).any(is_cut_off);
    let pieces = match is_read_in_place {
        true => Need::default(),
        false => Need::host(planes * layout.piece_bytes()) + compression::scratch(layout),
    };
    // A row's levels and pixels, at two bytes each.
    let row = 2 * (layout.samples.count as u64 + 4) * u64::from(layout.piece.width);
    pieces * threads.max(FEW_BANDS).min(layout.down()) as u64 + Need::host(row) * threads as u64
}

/// It has `depth`, which is no more than the page's. A piece that cannot be decoded is left blank
/// from the fault on.
pub(super) fn picture(
    layout: &Layout<'_>,
    depth: Depth,
    detached: &Runtime<'_>,
) -> Result<Decoded> {
    let format = format(&layout.paint, matches!(layout.paint.colours, Colours::Inks(_)));
    let page = Page { layout, detached, has_pixels: AtomicBool::new(false) };
    let (samples, damage) = match (layout.samples.depth(), depth) {
        (Depth::Eight, _) => page.in_format(format, |level| level as u8)?,
        (Depth::Sixteen, Depth::Eight) => page.in_format(format, Depth::narrow)?,
        (Depth::Sixteen, Depth::Sixteen) => page.in_format(format, |level| level)?,
    };
    if let Some(damage) = damage.as_ref().filter(|_| !page.has_pixels.into_inner()) {
        return Err(broken(damage));
    }
    Ok(Decoded { pixmap: Pixmap::new(layout.size, format, samples), damage })
}

struct Page<'a> {
    layout: &'a Layout<'a>,
    detached: &'a Runtime<'a>,
    has_pixels: AtomicBool,
}

impl Page<'_> {
    /// Every pixel's samples, and the first damage. `level` makes a sample of a painted level.
    fn in_format<T: bytemuck::Pod + Send>(
        &self,
        format: PixelFormat,
        level: impl Fn(u16) -> T + Sync,
    ) -> Result<(Samples, Option<String>)>
    where
        Vec<T>: Into<Samples>,
    {
        let (samples, damage) = match format {
            PixelFormat::Gray => self.samples(&|[grey, ..]| [grey].map(&level)),
            PixelFormat::GrayAlpha => self.samples(&|[grey, .., alpha]| [grey, alpha].map(&level)),
            PixelFormat::Rgb => self.samples(&|[rgb @ .., _]| rgb.map(&level)),
            PixelFormat::Rgba => self.samples(&|rgba| rgba.map(&level)),
        }?;
        Ok((samples.into(), damage))
    }

    /// `channels` takes a pixel's samples from its RGBA.
    fn samples<T: bytemuck::Pod + Send, const N: usize>(
        &self,
        channels: &(impl Fn([u16; 4]) -> [T; N] + Sync),
    ) -> Result<(Vec<T>, Option<String>)> {
        let Layout { size, piece, .. } = *self.layout;
        let mut samples: Vec<T> = bytemuck::zeroed_vec(N * size.pixels());
        let band_pixels = size.width as usize * piece.height as usize;
        let bands = samples.as_chunks_mut::<N>().0.par_chunks_mut(band_pixels);
        let damage = bands.enumerate().map(|(row, band)| self.band(row, band, channels));
        let damage = damage.try_reduce(|| None, |earlier, later| Ok(earlier.or(later)))?;
        Ok((samples, damage))
    }

    /// Fills the pixels of one row of pieces.
    fn band<T: bytemuck::Pod + Send, const N: usize>(
        &self,
        row: usize,
        band: &mut [[T; N]],
        channels: &(impl Fn([u16; 4]) -> [T; N] + Sync),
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
            let planes: Vec<Cow<'_, [u8]>> = planes.collect();
            let columns = column * piece_width..width.min((column + 1) * piece_width);
            // A thread that waited for others to help would meanwhile take up further bands.
            let task_rows = if layout.down() > FEW_BANDS { band.len() / width } else { TASK_ROWS };
            band.par_chunks_mut(task_rows * width).enumerate().try_for_each(|(task, lines)| {
                let lines = lines.chunks_mut(width).map(|line| &mut line[columns.clone()]);
                self.paint(&planes, (task * task_rows..).zip(lines), channels);
                self.detached.stop.check()
            })?;
        }
        Ok(damage)
    }

    /// Paints some numbered lines of a piece.
    fn paint<'l, T: bytemuck::Pod, const N: usize>(
        &self,
        planes: &[Cow<'_, [u8]>],
        lines: impl Iterator<Item = (usize, &'l mut [[T; N]])>,
        channels: &impl Fn([u16; 4]) -> [T; N],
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
                *out = channels(*pixel);
            }
        }
    }

    /// The first `rows` of a piece, with every sample in full, and what was wrong with it.
    fn piece<'s>(&self, stored: Option<&'s [u8]>, rows: usize) -> (Cow<'s, [u8]>, Option<String>) {
        let layout = self.layout;
        let width = layout.piece.width as usize;
        let [across, down] = layout.subsampling;
        let is_subsampled = across * down > 1;
        let length = match is_subsampled {
            true => width.div_ceil(across) * rows.div_ceil(down) * (across * down + 2),
            false => rows * layout.row_bytes(),
        };
        if let Some(rows) =
            stored.and_then(|stored| stored.get(..length)).filter(|_| layout.is_plain())
        {
            self.has_pixels.store(true, Relaxed);
            return (rows.into(), None);
        }
        let mut bytes = vec![0; length];
        let (fault, has_pixels) = stored
            .map_or((None, false), |stored| decompress(layout, stored, &mut bytes, self.detached));
        self.has_pixels.fetch_or(has_pixels, Relaxed);
        if is_subsampled {
            return (spread_chroma(&bytes, width, rows, layout.subsampling).into(), fault);
        }
        bytes.chunks_mut(layout.row_bytes()).for_each(|row| layout.samples.undo_predictor(row));
        (bytes.into(), fault)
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
