//! The parts of an original that only its pixels can tell: what a trim leaves, and where a smart crop lies.

use super::geometry::{Gravity, Size};
use super::options::{Options, Trim};
use crate::ops::trim::BorderColor;
use crate::options::{ColorMode, Composite, Decoding, Flip, Rotation};
use crate::pixels::{Color, Rect, Shape};
use crate::serve::job::Worker;
use crate::serve::refusal::Result;
use crate::{Engine, Format, Info, Job};

/// A trim takes transparency for this colour.
const MAGENTA: Color = Color::rgba(255, 0, 255, 255);

pub(super) fn size_of(rect: Rect) -> Size {
    [rect.width(), rect.height()]
}

/// An original, once it has been turned and flipped. Every rectangle lies in that.
pub(super) struct Upright<'a> {
    engine: Engine,
    file: &'a [u8],
    pub info: Info,
    pub decoding: Decoding,
    pub rotation: Rotation,
    pub flip: Flip,
    pub size: Shape,
}

impl<'a> Upright<'a> {
    pub fn new(worker: &Worker, file: &'a [u8], options: &Options) -> Result<Self> {
        let mut decoding = Decoding::default();
        decoding.no_orient = !options.auto_rotate;
        decoding.prefers_thumbnail = options.enforce_thumbnail;
        decoding.color =
            if options.strip_color_profile { ColorMode::Srgb } else { ColorMode::Keep };
        let engine = worker.engine.clone();
        let info = worker.with_deadline(engine.job(file).decoding(decoding.clone())).info()?;
        // Both flips make half a turn.
        let (flip, more) = match options.flips {
            [false, false] => (Flip::None, 0),
            [true, false] => (Flip::Horizontal, 0),
            [false, true] => (Flip::Vertical, 0),
            [true, true] => (Flip::None, 180),
        };
        let rotation = ((options.rotation + more) % 360).to_string().parse()?;
        let stored = Shape::still(info.width, info.height);
        let size = if options.rotation % 180 == 0 { stored } else { stored.transposed() };
        Ok(Self { engine, file, info, decoding, rotation, flip, size })
    }

    fn job(&self, options: Composite) -> Job<'a> {
        let turned = options.rotate(self.rotation).flip(self.flip);
        self.engine.job(self.file).decoding(self.decoding.clone()).then(turned)
    }

    pub fn trimmed(&self, worker: &mut Worker, trim: Trim) -> Result<Rect> {
        let color = trim.color.map(|[red, green, blue]| Color::rgba(red, green, blue, 255));
        let color = color.map_or(BorderColor::OfTopLeft, BorderColor::Given);
        let job = worker.admit(|| self.job(Composite::new().background(MAGENTA)), Format::Rgba)?;
        let mut content = job.content(trim.threshold as u8, color)?;
        let (width, height) = self.size.size();
        if trim.is_even[0] {
            content.left = content.left.min(width - content.right);
            content.right = width - content.left;
        }
        if trim.is_even[1] {
            content.top = content.top.min(height - content.bottom);
            content.bottom = height - content.top;
        }
        Ok(content)
    }

    /// The part of `within` that has this size, and lies where the gravity says.
    pub fn cropped(
        &self,
        worker: &mut Worker,
        within: Rect,
        size: Size,
        gravity: Gravity,
    ) -> Result<Rect> {
        if gravity == Gravity::Smart && size != size_of(within) {
            let job = worker.admit(|| self.job(Composite::new()), Format::Rgba)?;
            return Ok(job.smart_window(self.size, within, size)?);
        }
        let [left, top] = gravity.corner_inside(size_of(within), size, 1.0);
        Ok(Rect::at(within.left + left, within.top + top, size[0], size[1]))
    }
}
