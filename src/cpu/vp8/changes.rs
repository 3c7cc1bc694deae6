//! Finds the squares that change from frame to frame. The twin of `kernels/vp8_changes.cu`.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::backend::params::{VP8_SQUARE, Vp8Change, Vp8Tolerance};
use crate::backend::squares_in;
use crate::cpu::frames::HostFrames;
use crate::cpu::pixel::{OPAQUE, channel, squared_distance};
use crate::pixels::{Picture, Rect, Shape};
use crate::runtime::{Result, Runtime};

const SIDE: usize = VP8_SQUARE as usize;

pub(crate) struct Squares {
    screen: Picture,
    is_fresh: bool,
}

impl Squares {
    pub(super) fn new(size: Shape) -> Self {
        Self { screen: Picture::blank(size), is_fresh: true }
    }
}

/// For each frame, a byte for each square.
pub(crate) type Changed = Arc<[Vec<u8>]>;

/// The colour of a transparent pixel does not count.
#[inline(always)]
fn as_seen(pixel: u32) -> u32 {
    if pixel >> 24 == 0 { 0 } else { pixel }
}

/// How the pixels of a column differ from the screen's, within one row of squares.
#[derive(Clone, Default)]
struct Columns {
    /// The greatest difference in a channel. Any difference in alpha counts as 256 or more.
    differences: Vec<u32>,
    errors: Vec<u32>,
    /// Not 0 if a pixel that differs is not opaque.
    translucent: Vec<u32>,
}

simd! {
    fn compare(row: &[u32], screen: &[u32], columns: &mut Columns) {
        let Columns { differences, errors, translucent } = columns;
        let columns = differences.iter_mut().zip(errors).zip(translucent);
        for ((&pixel, &old), ((difference, error), translucent)) in row.iter().zip(screen).zip(columns) {
            let pixel = as_seen(pixel);
            let apart = |c: u32| channel(pixel, c).abs_diff(channel(old, c));
            *difference = (*difference).max(apart(0)).max(apart(1)).max(apart(2)).max(apart(3) << 8);
            *error += squared_distance(pixel, old);
            *translucent |= u32::from(pixel != old && pixel < OPAQUE);
        }
    }
}

/// Follows one row of squares through the frames. Gives each frame's change, and its bytes if it has any.
fn follow(
    screen: &mut [u32],
    rows: Range<usize>,
    frames: &HostFrames,
    tolerance: Vp8Tolerance,
    is_fresh: bool,
) -> Vec<(Vp8Change, Vec<u8>)> {
    let width = frames.shape.width as usize;
    let compare_frame = |frame: usize| {
        let mut change = Vp8Change::zeroed();
        let repeats = |y: usize| Arc::ptr_eq(frames.shared(frame, y), frames.shared(frame - 1, y));
        if frame > 0 && rows.clone().all(repeats) {
            return (change, Vec::new());
        }
        let zeros = || vec![0; width];
        let mut columns = Columns { differences: zeros(), errors: zeros(), translucent: zeros() };
        for (y, old) in rows.clone().zip(screen.chunks(width)) {
            compare(frames.pixels(frame, y), old, &mut columns);
        }
        let mut changed = vec![0; width.div_ceil(SIDE)];
        for (changed, left) in changed.iter_mut().zip((0..).step_by(SIDE)) {
            let span = left..width.min(left + SIDE);
            let differs =
                columns.differences[span.clone()].iter().any(|&it| it > tolerance.difference)
                    || columns.errors[span.clone()].iter().sum::<u32>() > tolerance.error;
            if !(differs || is_fresh && frame == 0) {
                continue;
            }
            *changed = 1;
            change.include(Rect::at(
                left as u32,
                rows.start as u32,
                span.len() as u32,
                rows.len() as u32,
            ));
            change.needs_replacing |=
                columns.translucent[span.clone()].iter().fold(0, |a, b| a | b);
            for (y, old) in rows.clone().zip(screen.chunks_mut(width)) {
                let pixels = &frames.pixels::<u32>(frame, y)[span.clone()];
                old[span.clone()].iter_mut().zip(pixels).for_each(|(old, &it)| *old = as_seen(it));
            }
        }
        (change, changed)
    };
    (0..frames.shape.count).map(compare_frame).collect()
}

pub(super) fn find(
    squares: &mut Squares,
    frames: &HostFrames,
    tolerance: Vp8Tolerance,
    runtime: &Runtime<'_>,
) -> Result<(Changed, Vec<Vp8Change>)> {
    let is_fresh = std::mem::take(&mut squares.is_fresh);
    let width = frames.shape.width as usize;
    let follow_band = |(band, screen): (usize, &mut [u32])| {
        runtime.stop.check()?;
        let rows = band * SIDE..band * SIDE + screen.len() / width;
        Ok(follow(screen, rows, frames, tolerance, is_fresh))
    };
    let bands = squares.screen.pixels.par_chunks_mut(SIDE * width).enumerate().map(follow_band);
    let bands: Vec<_> = bands.collect::<Result<_>>()?;

    let grid = squares_in(frames.shape);
    let gather = |frame: usize| {
        let mut whole = Vp8Change::zeroed();
        let mut changed = vec![0; grid.pixels()];
        for (band, out) in bands.iter().zip(changed.chunks_mut(grid.width as usize)) {
            let (change, bytes) = &band[frame];
            if !change.rect().is_empty() {
                whole.include(change.rect());
                whole.needs_replacing |= change.needs_replacing;
                out.copy_from_slice(bytes);
            }
        }
        (changed, whole)
    };
    let (changed, changes): (Vec<_>, _) = (0..frames.shape.count).map(gather).unzip();
    Ok((changed.into(), changes))
}
