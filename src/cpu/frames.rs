//! Frames as shared rows. A row that does not change from frame to frame is stored once, and every
//! stage skips it by comparing pointers, so a screen recording costs only what moves in it.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::backend::Batch;
use crate::model::{Result, Rows, Shape, Watch};

pub(crate) type Row = Arc<[u32]>;

/// Rows to a rayon task, at least.
pub(super) const TASK_ROWS: usize = 8;

pub(super) fn blank(shape: Shape) -> Vec<Row> {
    vec![vec![0; shape.width as usize].into(); shape.height as usize]
}

#[derive(Clone)]
pub(crate) struct Frames {
    pub(super) shape: Shape,
    /// `rows[y][first + frame]`.
    rows: Arc<Vec<Vec<Row>>>,
    first: usize,
}

impl Frames {
    /// From each row's course through the frames.
    pub(super) fn new(shape: Shape, rows: Vec<Vec<Row>>) -> Self {
        Self { shape, rows: Arc::new(rows), first: 0 }
    }

    /// Makes rows in parallel. `make` gets a frame, a row number and that row of the frame before.
    pub(super) fn build(
        shape: Shape,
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
        Ok(Self::new(shape, rows.collect::<Result<_>>()?))
    }

    pub(super) fn from_rgba(shape: Shape, rgba: &[u8], watch: &Watch<'_>) -> Result<Self> {
        let row_bytes = 4 * shape.width as usize;
        Self::build(shape, watch, |frame, y, before| {
            let bytes = &rgba[(frame * shape.height as usize + y) * row_bytes..][..row_bytes];
            match before {
                Some(row) if bytemuck::cast_slice::<u32, u8>(row) == bytes => row.clone(),
                _ => bytes.as_chunks().0.iter().map(|pixel| u32::from_le_bytes(*pixel)).collect(),
            }
        })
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

impl Batch for Frames {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn slice(&self, frames: Range<usize>) -> Self {
        Self {
            shape: self.shape.times(frames.len()),
            rows: self.rows.clone(),
            first: self.first + frames.start,
        }
    }
}

impl Rows for Frames {
    fn shape(&self) -> Shape {
        self.shape
    }

    #[inline]
    fn row(&self, frame: usize, y: usize) -> &[u32] {
        self.shared(frame, y)
    }
}
