//! The twin of `kernels/png_reduce.cu`.

use std::sync::Arc;

use rayon::prelude::*;

use super::dither::{contrast_at, dither};
use super::frames::{HostFrames, new_row};
use super::nearest::Nearest;
use super::pixel::{OPAQUE, channel, difference, perceived, squared_distance};
use crate::backend::params::{
    BUSY_SHARE, CONTRAST_STEP, DITHER_ERROR, DITHER_SMOOTH, LEAD_ROWS, MAX_DIFFUSED, Reduction,
    SMOOTH_SHARE, STRIP_ROWS,
};
use crate::backend::{Alpha, Frames};
use crate::pixels::{Depth, Row, Rows};
use crate::runtime::{Result, Runtime};

struct Palette<'a> {
    reduction: &'a Reduction,
    as_perceived: Vec<u32>,
    all: Nearest,
    opaque: Nearest,
}

impl<'a> Palette<'a> {
    fn new(reduction: &'a Reduction) -> Self {
        let colours = &reduction.colours[..reduction.count as usize];
        let as_perceived: Vec<u32> = colours.iter().copied().map(perceived).collect();
        let opaque = Nearest::new(&as_perceived[reduction.first_opaque as usize..]);
        Self { reduction, all: Nearest::new(&as_perceived), opaque, as_perceived }
    }

    fn nearest(&self, wanted: u32, is_opaque: bool) -> u32 {
        match is_opaque {
            true => self.opaque.find(wanted) + self.reduction.first_opaque,
            false => self.all.find(wanted),
        }
    }

    /// The colour for a pixel of an animation. `shown` is what it had in the frame before.
    fn reduce(&self, frame: &HostFrames, x: usize, y: usize, best: u32, shown: Option<u32>) -> u32 {
        let pixel = read(frame.row(0, y), x);
        if pixel == 0 {
            return 0;
        }
        let is_opaque = pixel >= OPAQUE;
        let may_keep = |&shown: &u32| !is_opaque || shown >= OPAQUE;
        if let Some(shown) = shown.filter(may_keep)
            && squared_distance(pixel, perceived(shown)) <= (best >> 8) + self.reduction.slack
        {
            return shown;
        }
        let mut index = best & 255;
        if self.reduction.dither != 0
            && best >> 8 > DITHER_ERROR
            && contrast_at(frame, x, y, pixel, Alpha::Perceived) <= DITHER_SMOOTH
        {
            let nearest = |wanted: u32| self.nearest(wanted, is_opaque);
            index = dither(&self.as_perceived, pixel, index, (x, y), nearest);
        }
        self.reduction.colours[index as usize]
    }
}

#[inline(always)]
fn read(row: &[u32], x: usize) -> u32 {
    Alpha::Perceived.apply(row[x.min(row.len() - 1)])
}

pub(super) fn reduce_frames(
    frames: &HostFrames,
    last: Option<&HostFrames>,
    to: &Reduction,
    runtime: &Runtime<'_>,
) -> Result<HostFrames> {
    /// Recent answers are remembered, since pictures repeat their colours.
    const RECENT_BITS: u32 = 12;
    let palette = Palette::new(to);
    let each: Vec<HostFrames> =
        (0..frames.shape.count).map(|at| frames.slice(at..at + 1)).collect();
    let course = |recent: &mut Vec<(u32, u32)>, y: usize| {
        let mut rows: Vec<Row> = Vec::with_capacity(each.len());
        for (number, frame) in each.iter().enumerate() {
            runtime.stop.check()?;
            let shown = rows.last().or(last.map(|last| last.shared(0, y)));
            // A row comes out as before if it and its neighbours are as before.
            let mut near = y.saturating_sub(1)..(y + 2).min(frames.shape.height as usize);
            let repeats = |y: usize| Arc::ptr_eq(frame.shared(0, y), each[number - 1].shared(0, y));
            if let Some(shown) = shown.filter(|_| number > 0 && near.all(repeats)) {
                rows.push(shown.clone());
                continue;
            }
            let row = frame.row(0, y);
            rows.push(new_row(row.len(), |out: &mut [u32]| {
                for (x, out) in out.iter_mut().enumerate() {
                    let pixel = read(row, x);
                    let slot = &mut recent
                        [(pixel.wrapping_mul(0x9e37_79b9) >> (32 - RECENT_BITS)) as usize];
                    if slot.0 != pixel {
                        *slot = (pixel, palette.nearest(pixel, pixel >= OPAQUE));
                    }
                    *out = palette.reduce(frame, x, y, slot.1, shown.map(|shown| shown[x]));
                }
            }));
        }
        Ok(rows)
    };
    let recent = || vec![(0, palette.nearest(0, false)); 1 << RECENT_BITS];
    let rows = (0..frames.shape.height as usize).into_par_iter().with_min_len(16);
    let rows = rows.map_init(recent, course).collect::<Result<_>>()?;
    Ok(HostFrames::new(frames.shape, Depth::Eight, rows))
}

type Errors = [i32; 4];

/// Gives the colour of pixel `x`, and its own errors. `sums` are its neighbours' errors, in 16ths.
#[inline(always)]
fn diffuse(
    palette: &Palette<'_>,
    row: &[u32],
    below: &[u32],
    x: usize,
    sums: Errors,
) -> (u32, Errors) {
    let pixel = read(row, x);
    if pixel == 0 {
        return (0, [0; 4]);
    }
    let contrast = difference(pixel, read(row, x + 1)) + difference(pixel, read(below, x));
    let share = (SMOOTH_SHARE - (contrast / CONTRAST_STEP).min(SMOOTH_SHARE - BUSY_SHARE)) as i32;
    let is_opaque = pixel >= OPAQUE;
    let level =
        |c: u32| (channel(pixel, c) as i32 + ((sums[c as usize] * share + 128) >> 8)).clamp(0, 255);
    let wanted = u32::from_le_bytes([0, 1, 2, 3].map(|c| level(c) as u8))
        | if is_opaque { OPAQUE } else { 0 };
    let index = (palette.nearest(wanted, is_opaque) & 255) as usize;
    let error = |c: u32| channel(wanted, c) as i32 - channel(palette.as_perceived[index], c) as i32;
    let errors = [0, 1, 2, 3].map(|c| error(c).clamp(-MAX_DIFFUSED, MAX_DIFFUSED));
    (palette.reduction.colours[index], errors)
}

pub(super) fn diffuse_errors(
    frame: &HostFrames,
    to: &Reduction,
    runtime: &Runtime<'_>,
) -> Result<HostFrames> {
    let palette = Palette::new(to);
    let width = frame.shape.width as usize;
    let height = frame.shape.height as usize;
    let of_strip = |top: usize| {
        // Each has a pixel to spare at both ends.
        let mut above: Vec<Errors> = vec![[0; 4]; width + 2];
        let mut own = above.clone();
        let mut rows = Vec::new();
        for y in top.saturating_sub(LEAD_ROWS as usize)..height.min(top + STRIP_ROWS as usize) {
            runtime.stop.check()?;
            let below = frame.row(0, (y + 1).min(height - 1));
            let row = new_row(width, |out: &mut [u32]| {
                for (x, out) in out.iter_mut().enumerate() {
                    let sum = |c: usize| {
                        7 * own[x][c] + above[x][c] + 5 * above[x + 1][c] + 3 * above[x + 2][c]
                    };
                    (*out, own[x + 1]) =
                        diffuse(&palette, frame.row(0, y), below, x, [0, 1, 2, 3].map(sum));
                }
            });
            std::mem::swap(&mut own, &mut above);
            rows.extend((y >= top).then(|| vec![row]));
        }
        Ok(rows)
    };
    let tops = (0..height).into_par_iter().step_by(STRIP_ROWS as usize);
    let strips: Vec<Vec<Vec<Row>>> = tops.map(of_strip).collect::<Result<_>>()?;
    Ok(HostFrames::new(frame.shape, Depth::Eight, strips.into_iter().flatten().collect()))
}
