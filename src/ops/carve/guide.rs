//! The guide: a picture whose red is a cost, green marks protection and blue an object to remove.

use rayon::prelude::*;

use super::auto;
use crate::backend::{Backend, Frames};
use crate::cpu::pixel::{OPAQUE, channel};
use crate::model::{
    Error, Marks, Mask, Picture, Protection, Rect, Result, Seamcarve, Shape, WarningKind, Watch,
};

pub(super) const PROTECT: u32 = 0xff << 8;
pub(super) const REMOVE: u32 = 0xff << 16;

/// Sets `mark` in the guide's pixels under `mask`, and says whether there were any.
fn draw(mask: &Mask, guide: &mut Picture, mark: u32) -> Result<bool> {
    match &mask.0 {
        Marks::Area(area) => {
            mark_rect(guide, area.within(guide.shape)?, mark);
            Ok(true)
        }
        Marks::Levels(shape, _) if *shape != guide.shape => Err(Error::options(format!(
            "the mask is {shape} but the picture is {}; they must be the same size",
            guide.shape
        ))),
        Marks::Levels(_, levels) => {
            for (pixel, &level) in guide.pixels.iter_mut().zip(levels.iter()) {
                *pixel |= mark * u32::from(level >> 7);
            }
            Ok(levels.iter().any(|&level| level >= 128))
        }
    }
}

pub(super) fn mark_rect(guide: &mut Picture, rect: Rect, mark: u32) {
    for y in rect.rows() {
        guide.line_mut(y)[rect.columns()].iter_mut().for_each(|pixel| *pixel |= mark);
    }
}

fn blank(shape: Shape, watch: &Watch<'_>) -> Result<Picture> {
    /// Fresh memory is slow to touch, so threads share it out, this many pixels at least to each.
    const TASK_PIXELS: usize = 1 << 17;
    let pixels = rayon::iter::repeat_n(OPAQUE, shape.pixels()).with_min_len(TASK_PIXELS);
    watch.parallel(|| Ok(Picture::new(shape, pixels.collect())))
}

/// The guide that the options' masks make, if there are any.
pub(super) fn from_masks(
    options: &Seamcarve,
    input: Shape,
    watch: &Watch<'_>,
) -> Result<Option<Picture>> {
    let protected = options.protect.iter().filter_map(Protection::mask).map(|mask| (mask, PROTECT));
    let removed = options.remove.iter().map(|mask| (mask, REMOVE));
    let mut masks = protected.chain(removed).peekable();
    if masks.peek().is_none() {
        return Ok(None);
    }
    let mut guide = blank(input, watch)?;
    for (mask, mark) in masks {
        if !draw(mask, &mut guide, mark)? {
            let message = "a mask has no white pixel, so it marks nothing";
            watch.warn(WarningKind::EmptyMask, message.into());
        }
    }
    Ok(Some(guide))
}

/// Adds an animation's motion, and what stands out in `subject`, to the masks.
pub(super) fn complete<B: Backend>(
    backend: &B,
    mut guide: Option<Picture>,
    motion: Option<B::Frames>,
    subject: Option<&B::Frames>,
) -> Result<Option<B::Frames>> {
    if let Some(subject) = subject {
        let shape = subject.shape();
        let masks = guide.map_or_else(|| blank(shape, backend.watch()), Ok)?;
        guide = Some(auto::protect(backend, subject, masks)?);
    }
    let Some(mut guide) = guide else { return Ok(motion) };
    if let Some(motion) = motion {
        for (pixel, moved) in guide.pixels.iter_mut().zip(backend.download_picture(&motion)?.pixels)
        {
            *pixel = *pixel & !255 | channel(*pixel, 0).max(channel(moved, 0));
        }
    }
    backend.stage("upload", || backend.upload_picture(&guide)).map(Some)
}
