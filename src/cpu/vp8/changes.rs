//! Finds the squares that change from frame to frame. The twin of `kernels/vp8_changes.cu`.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::backend::params::{
    VP8_GROUP_SQUARES, VP8_SHIFT_DIVISOR, VP8_SQUARE, Vp8Change, Vp8Tolerance,
};
use crate::backend::squares_in;
use crate::cpu::frames::{HostFrames, Sequence};
use crate::cpu::pixel::{OPAQUE, channel, squared_distance};
use crate::pixels::{Picture, Rect, Shape};
use crate::runtime::{Result, Runtime};

const SIDE: usize = VP8_SQUARE as usize;
const GROUP: usize = SIDE * VP8_GROUP_SQUARES as usize;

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

#[inline(always)]
fn brightness(pixel: u32) -> i32 {
    (channel(pixel, 0) + channel(pixel, 1) + channel(pixel, 2)) as i32
}

/// How the pixels of each column differ from the screen's, within one row of squares.
struct Columns {
    /// The greatest difference in a channel. Any difference in alpha counts as 256 or more.
    differences: Vec<u32>,
    errors: Vec<u32>,
    /// The sums of the differences in red, green and blue, with their signs.
    shifts: Vec<i32>,
    /// Not 0 if a pixel that differs is not opaque.
    translucent: Vec<u32>,
}

simd! {
    fn compare(row: &[u32], screen: &[u32], columns: &mut Columns) {
        let Columns { differences, errors, shifts, translucent } = columns;
        let columns = differences.iter_mut().zip(errors).zip(shifts).zip(translucent);
        for ((&pixel, &old), (((difference, error), shift), translucent)) in row.iter().zip(screen).zip(columns) {
            let pixel = as_seen(pixel);
            let apart = |c: u32| channel(pixel, c).abs_diff(channel(old, c));
            *difference = (*difference).max(apart(0)).max(apart(1)).max(apart(2)).max(apart(3) << 8);
            *error += squared_distance(pixel, old);
            *shift += brightness(pixel) - brightness(old);
            *translucent |= u32::from(pixel != old && pixel < OPAQUE);
        }
    }
}

struct Square {
    rect: Rect,
    has_changed: bool,
    /// Whether it changes if another square of its group does.
    follows: bool,
    needs_replacing: u32,
}

/// The rows of the screen that one row of groups has.
struct Band<'a> {
    screen: &'a mut [u32],
    rows: Range<usize>,
    input: Sequence<'a>,
    tolerance: Vp8Tolerance,
}

impl Band<'_> {
    fn screen_row(&mut self, y: usize) -> &mut [u32] {
        let width = self.input.frames.shape.width as usize;
        &mut self.screen[(y - self.rows.start) * width..][..width]
    }

    /// Compares the row of squares that starts at `top`.
    fn squares(&mut self, frame: usize, top: usize) -> impl Iterator<Item = Square> + use<> {
        let Self { input: Sequence { frames, .. }, tolerance, .. } = *self;
        let width = frames.shape.width as usize;
        let rows = top..self.rows.end.min(top + SIDE);
        let zeros = || vec![0; width];
        let mut columns = Columns {
            differences: zeros(),
            errors: zeros(),
            shifts: vec![0; width],
            translucent: zeros(),
        };
        for y in rows.clone() {
            compare(frames.pixels(frame, y), self.screen_row(y), &mut columns);
        }
        (0..width).step_by(SIDE).map(move |left| {
            let span = left..width.min(left + SIDE);
            let shift: i32 = columns.shifts[span.clone()].iter().sum();
            let error = columns.errors[span.clone()].iter().sum::<u32>()
                + shift.pow(2) as u32 / VP8_SHIFT_DIVISOR;
            let stands_out =
                columns.differences[span.clone()].iter().any(|&it| it > tolerance.difference);
            Square {
                rect: Rect::at(left as u32, top as u32, span.len() as u32, rows.len() as u32),
                has_changed: stands_out || error > tolerance.error,
                follows: error > tolerance.following_error,
                needs_replacing: columns.translucent[span].iter().fold(0, |any, it| any | it),
            }
        })
    }

    /// Gives a frame's change, and a byte for each square if there is any.
    fn take(&mut self, frame: usize, is_fresh: bool) -> (Vp8Change, Vec<u8>) {
        let frames = self.input.frames;
        let mut change = Vp8Change::zeroed();
        if self.rows.clone().all(|y| self.input.repeats(frame, y)) {
            return (change, Vec::new());
        }
        let tops = self.rows.clone().step_by(SIDE);
        let squares: Vec<Square> = tops.flat_map(|top| self.squares(frame, top)).collect();
        let group_of = |square: &Square| square.rect.left as usize / GROUP;
        let mut changed_groups = vec![false; (frames.shape.width as usize).div_ceil(GROUP)];
        squares.iter().for_each(|square| changed_groups[group_of(square)] |= square.has_changed);

        let mut changed = vec![0; squares.len()];
        for (changed, square) in changed.iter_mut().zip(&squares) {
            if !(is_fresh
                || square.has_changed
                || square.follows && changed_groups[group_of(square)])
            {
                continue;
            }
            *changed = 1;
            change.include(square.rect);
            change.needs_replacing |= square.needs_replacing;
            for y in square.rect.rows() {
                let pixels = &frames.pixels::<u32>(frame, y)[square.rect.columns()];
                let old = &mut self.screen_row(y)[square.rect.columns()];
                old.iter_mut().zip(pixels).for_each(|(old, &pixel)| *old = as_seen(pixel));
            }
        }
        (change, changed)
    }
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
        let rows = band * GROUP..band * GROUP + screen.len() / width;
        let mut band = Band { screen, rows, input: Sequence::alone(frames, runtime), tolerance };
        Ok(Vec::from_iter(
            (0..frames.shape.count).map(|frame| band.take(frame, is_fresh && frame == 0)),
        ))
    };
    let bands = squares.screen.pixels.par_chunks_mut(GROUP * width).enumerate().map(follow_band);
    let bands: Vec<_> = bands.collect::<Result<_>>()?;

    let grid = squares_in(frames.shape);
    let gather = |frame: usize| {
        let mut whole = Vp8Change::zeroed();
        let mut changed = vec![0; grid.pixels()];
        for (band, out) in
            bands.iter().zip(changed.chunks_mut((VP8_GROUP_SQUARES * grid.width) as usize))
        {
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
