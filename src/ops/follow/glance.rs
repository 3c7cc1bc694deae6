//! Small pictures of frames, and what changes between them: a cut, the camera's place, or a subject's.
//!
//! Differences are sums over the four channels.

use bytemuck::cast_slice;

use crate::backend::Backend;
use crate::cpu::pixel::{add_differences, difference, premultiply};
use crate::ops::importance::{Grid, cells_of, thumbnail};
use crate::pixels::{Picture, Rect, Shape};
use crate::runtime::{KIB, Result};

/// A glance has this many pixels to the side of a cell of importance.
const CELL_PIXELS: u32 = 2;
/// What one takes, on its way from the backend.
pub(super) const BYTES: u64 = 192 * KIB;

/// A smaller difference is noise.
const FAINT: u32 = 24;
/// A difference under this multiple of the median is noise too.
const NOISE_MEDIANS: u32 = 6;
/// Fewer changed pixels than this are no change.
const FEW: f32 = 4.0;

/// The picture is judged in this many blocks a side. One has changed if `1 / ONE_IN` of its pixels have.
const BLOCKS: usize = 8;
const ONE_IN: usize = 10;
/// Only a moving camera changes `CAMERA_SHARE` of the blocks, and a cut changes `CUT_SHARE`.
const CAMERA_SHARE: f32 = 0.35;
const CUT_SHARE: f32 = 0.5;

/// The camera's shift is sought within `1 / REACH_PART` of each side, on pixels `SEARCH_STRIDE` apart.
/// A pixel counts for at most `MAX_MISMATCH`, so that the background decides.
const REACH_PART: u32 = 6;
const SEARCH_STRIDE: usize = 5;
const MAX_MISMATCH: u32 = 60;

/// At a cut, the mean difference is at least `CUT_DIFFERENCE`, and `CUT_SPIKE` times its recent value.
/// No shift of the camera brings it down to `UNEXPLAINED` of that.
const CUT_DIFFERENCE: f32 = 30.0;
const CUT_SPIKE: f32 = 2.0;
const UNEXPLAINED: f32 = 0.6;
/// How much of a frame's difference is remembered at the next.
const MEMORY: f32 = 0.7;

/// Across and down: where a pixel was, less where it is.
type Shift = [i32; 2];

/// Premultiplied.
#[derive(Clone)]
pub(super) struct Glance(pub Picture);

/// What has happened since an earlier frame of the same shot.
pub(super) struct Change {
    /// For each pixel, from 0 to 1, how surely it has moved against the background.
    pub moved: Grid,
    pub camera_moved: bool,
}

impl Change {
    pub fn is_nothing(&self) -> bool {
        !self.camera_moved && self.moved.pixels.iter().sum::<f32>() < FEW
    }
}

impl Glance {
    /// Of a part of each frame.
    pub fn at<B: Backend>(backend: &B, frames: &B::Frames, part: Rect) -> Result<Vec<Self>> {
        let cells = cells_of(Shape::still(part.width(), part.height()));
        let size = cells.sized(cells.width * CELL_PIXELS, cells.height * CELL_PIXELS);
        let small = thumbnail(backend, frames, part, size)?;
        let rows = backend.finish_download(backend.start_download(&small)?)?;
        let of_frame = |frame: usize| {
            let mut picture = rows.picture(frame);
            picture.pixels.iter_mut().for_each(|pixel| *pixel = premultiply(*pixel));
            Self(picture)
        };
        Ok((0..rows.shape().count).map(of_frame).collect())
    }

    pub fn since(&self, earlier: &Self) -> Change {
        let mut differences = self.differences(earlier);
        let mut shift = [0, 0];
        if changed_share(&differences) >= CAMERA_SHARE {
            shift = self.shift_from(earlier);
            differences = self.surprises(earlier, shift);
        }
        let mut sorted = differences.pixels.clone();
        let middle = sorted.len() / 2;
        let noise = FAINT.max(NOISE_MEDIANS * *sorted.select_nth_unstable(middle).1) as f32;
        let sureness = |&difference: &u32| (difference as f32 / noise - 1.0).clamp(0.0, 1.0);
        let moved = Grid::of(self.0.shape, &differences.pixels, sureness);
        Change { moved, camera_moved: shift != [0, 0] }
    }

    fn differences(&self, earlier: &Self) -> Picture {
        let pairs = self.0.pixels.iter().zip(&earlier.0.pixels);
        Picture::new(self.0.shape, pairs.map(|(&now, &before)| difference(now, before)).collect())
    }

    /// The pixels that have a place in the earlier picture too, and `margin` more round it.
    fn overlap(&self, [across, down]: Shift, margin: i32) -> Rect {
        let Shape { width, height, .. } = self.0.shape;
        let start = |shift: i32| (margin - shift).max(0) as u32;
        let end = |shift: i32, side: u32| side - (margin + shift).max(0) as u32;
        Rect {
            left: start(across),
            top: start(down),
            right: end(across, width),
            bottom: end(down, height),
        }
    }

    /// The mean difference after a shift.
    fn mismatch(&self, earlier: &Self, shift: Shift) -> f32 {
        let part = self.overlap(shift, 0);
        let (mut sum, mut count) = (0, 0);
        for y in part.rows().step_by(SEARCH_STRIDE) {
            let now = &self.0.line(y)[part.columns()];
            let before = &earlier.0.line((y as i32 + shift[1]) as usize)
                [(part.left as i32 + shift[0]) as usize..];
            for (&now, &before) in now.iter().zip(before).step_by(SEARCH_STRIDE) {
                sum += difference(now, before);
                count += 1;
            }
        }
        sum as f32 / count as f32
    }

    /// The shift that explains most of the picture. Of equally good ones, the smallest.
    fn shift_from(&self, earlier: &Self) -> Shift {
        let Shape { width, height, .. } = self.0.shape;
        let [across, down] = [width, height].map(|side| (side / REACH_PART) as i32);
        let priced = (-down..=down).flat_map(|y| {
            let each = (-across..=across).zip(self.mismatches(earlier, across as usize, y));
            each.map(move |(x, mismatch)| (mismatch + 0.01 * (x.abs() + y.abs()) as f32, [x, y]))
        });
        priced.min_by(|a, b| a.0.total_cmp(&b.0)).map_or([0, 0], |(_, shift)| shift)
    }

    /// The mean capped difference after each shift across within `reach`, and one shift `down`. They
    /// are found together, since a pixel then meets a run of earlier ones, which suits SIMD.
    fn mismatches(&self, earlier: &Self, reach: usize, down: i32) -> Vec<f32> {
        let width = self.0.shape.width as usize;
        let rows = self.overlap([0, down], 0).rows().step_by(SEARCH_STRIDE);
        let (mut sums, mut counts) = (vec![0; 2 * reach + 1], vec![0; 2 * reach + 1]);
        for x in (0..width).step_by(SEARCH_STRIDE) {
            let places = x.saturating_sub(reach)..width.min(x + reach + 1);
            let shifts = places.start + reach - x..places.end + reach - x;
            for y in rows.clone() {
                let before = &earlier.0.line((y as i32 + down) as usize)[places.clone()];
                add_differences(self.0.line(y)[x], before, MAX_MISMATCH, &mut sums[shifts.clone()]);
            }
            counts[shifts].iter_mut().for_each(|count| *count += rows.len());
        }
        sums.iter().zip(counts).map(|(&sum, count)| sum as f32 / count as f32).collect()
    }

    /// How far each pixel lies outside the range of the nine round its earlier place. A shift by
    /// part of a pixel then leaves nothing.
    fn surprises(&self, earlier: &Self, shift: Shift) -> Picture {
        let mut surprises = Picture::blank(self.0.shape);
        let part = self.overlap(shift, 1);
        for y in part.rows() {
            let now: &[u8] = cast_slice(&self.0.line(y)[part.columns()]);
            // Byte by byte, which the compiler turns into SIMD.
            let mut lowest = vec![u8::MAX; now.len()];
            let mut highest = vec![0; now.len()];
            for [dx, dy] in [-1, 0, 1].into_iter().flat_map(|dy| [[-1, dy], [0, dy], [1, dy]]) {
                let row = earlier.0.line((y as i32 + shift[1] + dy) as usize);
                let levels: &[u8] = cast_slice(&row[(part.left as i32 + shift[0] + dx) as usize..]);
                for ((low, high), &level) in lowest.iter_mut().zip(&mut highest).zip(levels) {
                    (*low, *high) = (level.min(*low), level.max(*high));
                }
            }
            let ranges = lowest.into_iter().zip(highest).zip(now);
            let outside: Vec<u8> = ranges
                .map(|((low, high), &now)| low.saturating_sub(now) | now.saturating_sub(high))
                .collect();
            for (sum, levels) in
                surprises.line_mut(y)[part.columns()].iter_mut().zip(outside.chunks_exact(4))
            {
                *sum = levels.iter().copied().map(u32::from).sum();
            }
        }
        surprises
    }
}

/// The share of the picture's blocks in which something has changed.
fn changed_share(differences: &Picture) -> f32 {
    let (width, height) = (differences.shape.width as usize, differences.shape.height as usize);
    let mut changed = [0; BLOCKS * BLOCKS];
    let blocks_across: Vec<usize> = (0..width).map(|x| x * BLOCKS / width).collect();
    for y in 0..height {
        let changed = &mut changed[y * BLOCKS / height * BLOCKS..];
        for (&block, &difference) in blocks_across.iter().zip(differences.line(y)) {
            changed[block] += usize::from(difference > FAINT);
        }
    }
    let min = width * height / changed.len() / ONE_IN;
    changed.iter().filter(|&&pixels| pixels > min).count() as f32 / changed.len() as f32
}

/// Watches frames go by.
#[derive(Default)]
pub(super) struct Cuts {
    last: Option<Glance>,
    /// How much frames have lately differed.
    unrest: f32,
}

impl Cuts {
    /// Takes the next frame, and says whether a cut comes before it.
    pub fn precedes(&mut self, glance: &Glance) -> bool {
        let Some(last) = self.last.replace(glance.clone()) else { return false };
        let mean = glance.mismatch(&last, [0, 0]);
        let is_cut = mean > CUT_DIFFERENCE.max(CUT_SPIKE * self.unrest)
            && changed_share(&glance.differences(&last)) >= CUT_SHARE
            && glance.mismatch(&last, glance.shift_from(&last)) > UNEXPLAINED * mean;
        self.unrest = mean.max(MEMORY * self.unrest);
        is_cut
    }
}
