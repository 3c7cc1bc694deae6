//! The guide: a picture whose red is a cost, green marks protection and blue an object to remove.

use rayon::prelude::*;

use crate::backend::Backend;
use crate::cpu::pixel::{OPAQUE, channel};
use crate::options::{Marks, Mask, Protection, Seamcarve};
use crate::pixels::{Picture, Rect, Shape};
use crate::runtime::{Error, Result, Runtime, WarningKind};

pub(super) const PROTECT: u32 = 0xff << 8;
pub(super) const REMOVE: u32 = 0xff << 16;

/// Calls `mark` with each run of pixels under `mask`, as a rectangle. `input` is the picture's size.
pub(super) fn for_each_run(
    mask: &Mask,
    input: Shape,
    runtime: &Runtime<'_>,
    mut mark: impl FnMut(Rect),
) -> Result<()> {
    let (shape, levels) = match &mask.0 {
        Marks::Area(area) => return area.within(input).map(mark),
        Marks::Levels(shape, levels) => (shape, levels),
    };
    if shape.size() != input.size() {
        return Err(Error::options(format!(
            "the mask is {shape} but the picture is {input}; they must be the same size"
        )));
    }
    let is_marked = |level: &u8| *level >= 128;
    if !levels.iter().any(is_marked) {
        let message = "a mask has no white pixel, so it marks nothing";
        runtime.report.warn(WarningKind::EmptyMask, message);
    }
    for (y, row) in (0..).zip(levels.chunks(shape.width as usize)) {
        let mut x = 0;
        for run in row.chunk_by(|a, b| is_marked(a) == is_marked(b)) {
            if is_marked(&run[0]) {
                mark(Rect::at(x, y, run.len() as u32, 1));
            }
            x += run.len() as u32;
        }
    }
    Ok(())
}

fn blank(shape: Shape, runtime: &Runtime<'_>) -> Result<Picture> {
    /// Fresh memory is slow to touch, so threads share it out, this many pixels at least to each.
    const TASK_PIXELS: usize = 1 << 17;
    let pixels = rayon::iter::repeat_n(OPAQUE, shape.pixels()).with_min_len(TASK_PIXELS);
    runtime.workers.parallel(|| Ok(Picture::new(shape, pixels.collect())))
}

/// The guide that the options' masks make, if there are any.
pub(super) fn from_masks(
    options: &Seamcarve,
    input: Shape,
    runtime: &Runtime<'_>,
) -> Result<Option<Picture>> {
    let protected = options.protect.iter().filter_map(Protection::mask).map(|mask| (mask, PROTECT));
    let removed = options.remove.iter().map(|mask| (mask, REMOVE));
    let mut masks = protected.chain(removed).peekable();
    if masks.peek().is_none() {
        return Ok(None);
    }
    let mut guide = blank(input, runtime)?;
    for (mask, mark) in masks {
        for_each_run(mask, input, runtime, |run| {
            for y in run.rows() {
                guide.line_mut(y)[run.columns()].iter_mut().for_each(|pixel| *pixel |= mark);
            }
        })?;
    }
    Ok(Some(guide))
}

/// Adds an animation's motion to the masks.
pub(super) fn complete<B: Backend>(
    backend: &B,
    guide: Option<Picture>,
    motion: Option<B::Frames>,
) -> Result<Option<B::Frames>> {
    let Some(mut guide) = guide else { return Ok(motion) };
    if let Some(motion) = motion {
        for (pixel, moved) in guide.pixels.iter_mut().zip(backend.download_picture(&motion)?.pixels)
        {
            *pixel = *pixel & !255 | channel(*pixel, 0).max(channel(moved, 0));
        }
    }
    backend.stage("upload", || backend.upload_picture(&guide)).map(Some)
}
