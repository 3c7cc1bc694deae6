//! Frames as shared rows. A row that does not change from frame to frame is stored once, and every
//! stage skips it by comparing pointers, so a screen recording costs only what moves in it.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::pixel::Pixel;
use crate::backend::Frames;
use crate::model::{Depth, Raster, Result, Rows, Shape, Watch};

/// A row's words.
pub(crate) type Row = Arc<[u32]>;

/// A row of `width` pixels, which `fill` writes.
#[inline(always)]
pub(super) fn new_row<P: Pixel>(width: usize, fill: impl FnOnce(&mut [P])) -> Row {
    let mut row: Row = std::iter::repeat_n(0, width * P::DEPTH.words()).collect();
    fill(bytemuck::cast_slice_mut(Arc::make_mut(&mut row)));
    row
}

/// Rows to a rayon task, at least.
pub(super) const TASK_ROWS: usize = 8;

pub(super) fn blank(shape: Shape) -> Vec<Row> {
    vec![vec![0; shape.width as usize].into(); shape.height as usize]
}

#[derive(Clone)]
pub(crate) struct HostFrames {
    pub(super) shape: Shape,
    pub(super) depth: Depth,
    /// `rows[y][first + frame]`.
    rows: Arc<Vec<Vec<Row>>>,
    first: usize,
}

impl HostFrames {
    /// From each row's course through the frames.
    pub(super) fn new(shape: Shape, depth: Depth, rows: Vec<Vec<Row>>) -> Self {
        Self { shape, depth, rows: Arc::new(rows), first: 0 }
    }

    /// Makes rows in parallel. `make` gets a frame, a row number and that row of the frame before.
    pub(super) fn build(
        shape: Shape,
        depth: Depth,
        watch: &Watch<'_>,
        make: impl Fn(usize, usize, Option<&Row>) -> Row + Sync,
    ) -> Result<Self> {
        let course = |y: usize| {
            watch.check()?;
            let mut rows: Vec<Row> = Vec::with_capacity(shape.count);
            (0..shape.count).for_each(|frame| rows.push(make(frame, y, rows.last())));
            Ok(rows)
        };
        let rows = (0..shape.height as usize).into_par_iter().with_min_len(TASK_ROWS).map(course);
        Ok(Self::new(shape, depth, rows.collect::<Result<_>>()?))
    }

    pub(super) fn of(rasters: &[Raster<'_>], watch: &Watch<'_>) -> Result<Self> {
        let first = rasters[0];
        let shape = first.size.times(rasters.len());
        Self::build(shape, first.depth, watch, |frame, y, before| match before {
            Some(row) if rasters[frame].row(y) == rasters[frame - 1].row(y) => row.clone(),
            _ => new_row(first.row_words(), |words| rasters[frame].read_row(y, words)),
        })
    }

    /// Puts every pixel through `change`. A row that repeats is changed once.
    pub(super) fn map_pixels<P: Pixel>(
        &self,
        watch: &Watch<'_>,
        change: impl Fn(P) -> P + Sync,
    ) -> Result<Self> {
        Self::build(self.shape, P::DEPTH, watch, |frame, y, before| match before {
            Some(row) if self.repeats(frame, y) => row.clone(),
            _ => new_row(self.shape.width as usize, |row: &mut [P]| {
                for (out, &pixel) in row.iter_mut().zip(self.pixels(frame, y)) {
                    *out = change(pixel);
                }
            }),
        })
    }

    pub(super) fn join(parts: &[Self]) -> Self {
        let shape = parts[0].shape.times(parts.iter().map(|part| part.shape.count).sum());
        let course = |y: usize| {
            parts
                .iter()
                .flat_map(|part| &part.rows[y][part.first..][..part.shape.count])
                .cloned()
                .collect()
        };
        Self::new(shape, Depth::Eight, (0..shape.height as usize).map(course).collect())
    }

    #[inline]
    pub(super) fn pixels<P: Pixel>(&self, frame: usize, y: usize) -> &[P] {
        bytemuck::cast_slice(self.shared(frame, y))
    }

    #[inline]
    pub(super) fn shared(&self, frame: usize, y: usize) -> &Row {
        &self.rows[y][self.first + frame]
    }

    /// Whether row `y` is known to be what it was in the frame before.
    pub(super) fn repeats(&self, frame: usize, y: usize) -> bool {
        frame > 0 && Arc::ptr_eq(self.shared(frame, y), self.shared(frame - 1, y))
    }
}

impl Frames for HostFrames {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn slice(&self, frames: Range<usize>) -> Self {
        Self {
            shape: self.shape.times(frames.len()),
            depth: self.depth,
            rows: self.rows.clone(),
            first: self.first + frames.start,
        }
    }
}

impl Rows for HostFrames {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn depth(&self) -> Depth {
        self.depth
    }

    #[inline]
    fn row(&self, frame: usize, y: usize) -> &[u32] {
        self.shared(frame, y)
    }
}
