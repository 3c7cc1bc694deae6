//! The guide: a picture whose red is a cost, green marks protection and blue an object to remove.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Seamcarve, auto};
use crate::Frame;
use crate::backend::Stages;
use crate::cpu::pixel::{OPAQUE, channel};
use crate::error::{Error, Result, WarningKind};
use crate::frame::{Picture, Shape};
use crate::params::Rect;
use crate::units::Area;
use crate::watch::Watch;

pub(super) const PROTECT: u32 = 0xff << 8;
pub(super) const REMOVE: u32 = 0xff << 16;

/// An area to protect or remove: a rectangle, or a picture of the input's size. Clones are cheap.
///
/// A [`Frame`] converts into one, so any file that the engine reads can be a mask:
///
/// ```
/// use frameseam::{Composite, Engine, Mask};
///
/// let file = std::fs::read("samples/rocket.jpg")?;
/// let frames = Engine::new().composite(&file, &Composite::new()).frames()?.value;
/// let bright_parts = Mask::from(&frames[0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Mask(Marks);

#[derive(Clone)]
enum Marks {
    Area(Area),
    Levels(Shape, Arc<[u8]>),
}

impl Mask {
    /// One byte a pixel, row by row. 128 and over mark the area.
    pub fn from_levels(width: u32, height: u32, levels: &[u8]) -> Result<Self> {
        let shape = Shape::still(width, height);
        if levels.len() != shape.pixels() {
            return Err(Error::options(format!(
                "a {shape} mask needs {} bytes, not {}",
                shape.pixels(),
                levels.len()
            )));
        }
        Ok(Self(Marks::Levels(shape, levels.into())))
    }

    /// Sets `mark` in the guide's pixels, and says whether there were any.
    fn draw(&self, guide: &mut Picture, mark: u32) -> Result<bool> {
        match &self.0 {
            Marks::Area(area) => {
                mark_rect(guide, area.within(guide.shape)?, mark);
                Ok(true)
            }
            Marks::Levels(shape, _) if *shape != guide.shape => Err(Error::options(format!(
                "the mask is {shape} but the picture is {}; they must be the same size",
                guide.shape
            ))),
            Marks::Levels(_, levels) => {
                guide
                    .pixels
                    .iter_mut()
                    .zip(levels.iter())
                    .for_each(|(pixel, &level)| *pixel |= mark * u32::from(level >> 7));
                Ok(levels.iter().any(|&level| level >= 128))
            }
        }
    }
}

impl From<Area> for Mask {
    fn from(area: Area) -> Self {
        Self(Marks::Area(area))
    }
}

/// White marks the area. Transparent pixels count as black.
impl From<&Frame> for Mask {
    fn from(frame: &Frame) -> Self {
        let level = |&[r, g, b, a]: &[u8; 4]| {
            ((u32::from(r) + u32::from(g) + u32::from(b)) * u32::from(a) / (3 * 255)) as u8
        };
        Self(Marks::Levels(
            Shape::still(frame.width, frame.height),
            frame.pixels.as_chunks().0.iter().map(level).collect(),
        ))
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Marks::Area(area) => write!(f, "Mask({area:?})"),
            Marks::Levels(shape, _) => write!(f, "Mask({shape})"),
        }
    }
}

pub(super) fn mark_rect(guide: &mut Picture, rect: Rect, mark: u32) {
    for y in rect.rows() {
        guide.line_mut(y)[rect.columns()].iter_mut().for_each(|pixel| *pixel |= mark);
    }
}

fn blank(shape: Shape) -> Picture {
    Picture::new(
        shape,
        rayon::iter::repeat_n(OPAQUE, shape.pixels()).with_min_len(1 << 17).collect(),
    )
}

pub(super) fn from_masks(
    options: &Seamcarve,
    input: Shape,
    watch: &Watch<'_>,
) -> Result<Option<Picture>> {
    let mut guide = None;
    for (masks, mark) in [(&options.protect, PROTECT), (&options.remove, REMOVE)] {
        for mask in masks {
            if !mask.draw(guide.get_or_insert_with(|| blank(input)), mark)? {
                watch.warn(
                    WarningKind::EmptyMask,
                    "a mask has no white pixel, so it marks nothing".into(),
                );
            }
        }
    }
    Ok(guide)
}

/// Adds an animation's motion, and what stands out in `subject`, to the masks.
pub(super) fn complete<B: Stages>(
    backend: &B,
    mut guide: Option<Picture>,
    motion: Option<B::Frames>,
    subject: Option<&B::Frames>,
) -> Result<Option<B::Frames>> {
    if let Some(subject) = subject {
        let shape = crate::backend::Batch::shape(subject);
        auto::protect(backend, subject, guide.get_or_insert_with(|| blank(shape)))?;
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
