//! Frames as shared rows. A row that does not change from frame to frame is stored once, and every
//! stage skips it by comparing pointers, so a screen recording costs only what moves in it.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::pixel::Pixel;
use crate::backend::Frames;
use crate::pixels::{Depth, Pixmap, Raster, Row, Rows, Shape};
use crate::runtime::{Result, Runtime};

/// A row of `width` pixels, which `fill` writes.
#[inline(always)]
pub(super) fn new_row<P: Pixel>(width: usize, fill: impl FnOnce(&mut [P])) -> Row {
    let mut row: Row = std::iter::repeat_n(0, width * P::DEPTH.words()).collect();
    fill(bytemuck::cast_slice_mut(Arc::make_mut(&mut row)));
    row
}

/// Rows to a rayon task, at least.
pub(super) const TASK_ROWS: usize = 8;

/// Light work is shared out in tasks of this many products of a pixel and a weight, or copies of a pixel.
/// Less would be over before another thread had woken.
const TASK_STEPS: usize = 1 << 19;

/// A decoded picture is freed in bands of about this many pixels.
const BAND_PIXELS: u32 = 1 << 20;

/// The frame before a batch, as it went into an operation and as it came out.
pub(crate) struct Before {
    pub(super) input: HostFrames,
    pub(super) output: HostFrames,
}

impl Before {
    /// For the batch after this one. It holds none of the other frames.
    pub(super) fn next(input: &HostFrames, output: &HostFrames) -> Self {
        let last = |frames: &HostFrames| {
            HostFrames::join(&[frames.slice(frames.shape.count - 1..frames.shape.count)])
        };
        Self { input: last(input), output: last(output) }
    }
}

/// An operation's input.
#[derive(Clone, Copy)]
pub(super) struct Sequence<'a> {
    pub frames: &'a HostFrames,
    pub before: Option<&'a Before>,
    pub runtime: &'a Runtime<'a>,
}

impl<'a> Sequence<'a> {
    pub fn alone(frames: &'a HostFrames, runtime: &'a Runtime<'a>) -> Self {
        Self { frames, before: None, runtime }
    }

    /// Row `y` of the frame before `frame`, if that is known.
    #[inline]
    pub fn earlier(self, frame: usize, y: usize) -> Option<&'a Row> {
        match frame {
            0 => self.before.map(|before| before.input.shared(0, y)),
            _ => Some(self.frames.shared(frame - 1, y)),
        }
    }

    /// Whether row `y` is known to be what it was in the frame before.
    #[inline]
    pub fn repeats(self, frame: usize, y: usize) -> bool {
        self.earlier(frame, y).is_some_and(|row| Arc::ptr_eq(row, self.frames.shared(frame, y)))
    }

    /// Makes the operation's output, as [`HostFrames::build`] does.
    pub fn build(
        self,
        shape: Shape,
        depth: Depth,
        make: impl Fn(usize, usize, Option<&Row>) -> Row + Sync,
    ) -> Result<HostFrames> {
        self.build_lightly(shape, depth, TASK_STEPS, make)
    }

    /// The same, for an operation that takes so many small steps for a pixel.
    pub fn build_lightly(
        self,
        shape: Shape,
        depth: Depth,
        steps: usize,
        make: impl Fn(usize, usize, Option<&Row>) -> Row + Sync,
    ) -> Result<HostFrames> {
        let row_steps = (shape.width as usize * shape.count).saturating_mul(steps);
        let task_rows = (TASK_STEPS / row_steps.max(1)).max(TASK_ROWS);
        HostFrames::build_in_tasks(shape, depth, self.runtime, task_rows, |frame, y, made| {
            make(frame, y, made.or_else(|| self.before.map(|before| before.output.shared(0, y))))
        })
    }

    /// Has `change` make each row of the output from that of the input. One that repeats is changed once.
    pub fn map_rows<P: Pixel, Q: Pixel>(
        self,
        change: impl Fn(&[P], &mut [Q]) + Sync,
    ) -> Result<HostFrames> {
        let frames = self.frames;
        self.build(frames.shape, Q::DEPTH, |frame, y, before| match before {
            Some(row) if self.repeats(frame, y) => row.clone(),
            _ => new_row(frames.shape.width as usize, |out| change(frames.pixels(frame, y), out)),
        })
    }

    /// Puts every pixel through `change`.
    pub fn map_pixels<P: Pixel, Q: Pixel>(
        self,
        change: impl Fn(P) -> Q + Sync,
    ) -> Result<HostFrames> {
        self.map_rows(|row: &[P], out| {
            out.iter_mut().zip(row).for_each(|(out, &pixel)| *out = change(pixel));
        })
    }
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
        runtime: &Runtime<'_>,
        make: impl Fn(usize, usize, Option<&Row>) -> Row + Sync,
    ) -> Result<Self> {
        Self::build_in_tasks(shape, depth, runtime, TASK_ROWS, make)
    }

    fn build_in_tasks(
        shape: Shape,
        depth: Depth,
        runtime: &Runtime<'_>,
        task_rows: usize,
        make: impl Fn(usize, usize, Option<&Row>) -> Row + Sync,
    ) -> Result<Self> {
        let course = |y: usize| {
            runtime.stop.check()?;
            let mut rows: Vec<Row> = Vec::with_capacity(shape.count);
            (0..shape.count).for_each(|frame| rows.push(make(frame, y, rows.last())));
            Ok(rows)
        };
        let rows = (0..shape.height as usize).into_par_iter().with_min_len(task_rows).map(course);
        Ok(Self::new(shape, depth, rows.collect::<Result<_>>()?))
    }

    pub(super) fn of(rasters: &[Raster<'_>], runtime: &Runtime<'_>) -> Result<Self> {
        let first = rasters[0];
        let shape = first.size.times(rasters.len());
        Self::build(shape, first.depth, runtime, |frame, y, before| match before {
            Some(row) if rasters[frame].row(y) == rasters[frame - 1].row(y) => row.clone(),
            _ => new_row(first.row_words(), |words| rasters[frame].read_row(y, words)),
        })
    }

    pub(super) fn of_pixmap(pixmap: Pixmap, runtime: &Runtime<'_>) -> Result<Self> {
        let Raster { size, depth, .. } = pixmap.raster();
        let take = |band: Raster<'_>| Self::of(&[band], runtime);
        let bands = pixmap.use_up(BAND_PIXELS.div_ceil(size.width), take)?;
        let rows = bands.into_iter().flat_map(|band| Arc::unwrap_or_clone(band.rows));
        Ok(Self::new(size, depth, rows.collect()))
    }

    pub(super) fn of_rows(size: Shape, frames: &[Vec<Row>]) -> Self {
        let course = |y: usize| frames.iter().map(|rows| rows[y].clone()).collect();
        let rows = (0..size.height as usize).map(course).collect();
        Self::new(size.times(frames.len()), Depth::Eight, rows)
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
        Self::new(shape, parts[0].depth, (0..shape.height as usize).map(course).collect())
    }

    #[inline]
    pub(super) fn pixels<P: Pixel>(&self, frame: usize, y: usize) -> &[P] {
        bytemuck::cast_slice(self.shared(frame, y))
    }

    #[inline]
    pub(super) fn shared(&self, frame: usize, y: usize) -> &Row {
        &self.rows[y][self.first + frame]
    }
}

impl Frames for HostFrames {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn depth(&self) -> Depth {
        self.depth
    }

    fn slice(&self, frames: Range<usize>) -> Self {
        let shape = self.shape.times(frames.len());
        Self { shape, depth: self.depth, rows: self.rows.clone(), first: self.first + frames.start }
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
