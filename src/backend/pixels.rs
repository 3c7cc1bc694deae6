//! Operations on whole pixels. Each takes frames of either depth and keeps it, unless it says not.

use super::params::{
    Boxes, Padding, Placing, PlainBorder, PlaneFormat, Recoloring, SEEN_ALPHA, SEEN_ZERO,
    Sharpening, YuvFormat,
};
use super::{Frames, Transfer};
use crate::pixels::{
    Color, Conversion, Curves, Depth, FixedPass, Orientation, Pass, PixelFormat, Rect, Resampling,
    Resize, Shape,
};
use crate::runtime::Result;

pub(crate) trait Pixels: Transfer {
    /// What the backend remembers of an animation's last frame, to redo only what changes.
    type RowCache: Default;

    /// Runs `work`, which makes the same calls for each batch that it is given `cache` for.
    fn with_cache<T>(&self, cache: &mut Self::RowCache, work: impl FnOnce() -> T) -> T;

    fn resample(&self, frames: &Self::Frames, how: &Resampling) -> Result<Self::Frames>;
    fn fixed_pass(&self, frames: &Self::Frames, pass: &FixedPass) -> Result<Self::Frames>;
    /// Makes pixels opaque, in the colours that they have.
    fn drop_alpha(&self, frames: &Self::Frames) -> Result<Self::Frames>;
    fn flatten(&self, frames: &Self::Frames, background: Color) -> Result<Self::Frames>;
    /// Lays each frame over one of `below`, which has their shape and depth. `except` stays as it is.
    fn underlay(
        &self,
        frames: &Self::Frames,
        below: &Self::Frames,
        except: Rect,
    ) -> Result<Self::Frames>;
    /// Puts colours through up to `MAX_COLOR_MATRICES` matrices in turn.
    fn recolor(&self, frames: &Self::Frames, matrices: &[Recoloring]) -> Result<Self::Frames>;
    fn blur(&self, frames: &Self::Frames, boxes: Boxes) -> Result<Self::Frames>;
    fn sharpen(
        &self,
        frames: &Self::Frames,
        how: &Sharpening,
        curves: &Curves,
    ) -> Result<Self::Frames>;
    /// Rounds the frames' corners, and sets them in larger ones that are transparent.
    fn pad(&self, frames: &Self::Frames, padding: Padding) -> Result<Self::Frames>;
    /// The rectangle round all that is not `border`, in any of the frames. It may be empty.
    fn find_content(&self, frames: &Self::Frames, border: PlainBorder) -> Result<Rect>;
    /// Gives linear light, with 16 bits a channel. `curves` are for the frames' depth.
    fn linearize(&self, frames: &Self::Frames, curves: &Curves) -> Result<Self::Frames>;
    /// Undoes that, and so gives frames of the curves' depth.
    fn delinearize(&self, frames: &Self::Frames, curves: &Curves) -> Result<Self::Frames>;
    /// Makes frames sRGB. `how` is for their depth.
    fn convert_color(&self, frames: &Self::Frames, how: &Conversion) -> Result<Self::Frames>;
    fn transpose(&self, frames: &Self::Frames) -> Result<Self::Frames>;
    /// Makes an orientation's flips, but not its transposition.
    fn flip(&self, frames: &Self::Frames, how: Orientation) -> Result<Self::Frames>;
    /// Lays `above`, which is one picture with 8 bits a channel, on every frame.
    fn overlay(
        &self,
        frames: &Self::Frames,
        above: &Self::Frames,
        placing: Placing,
    ) -> Result<Self::Frames>;
    /// The frames with 8 bits a channel. Those that have 8 already cost nothing.
    fn narrow(&self, frames: &Self::Frames) -> Result<Self::Frames>;
    /// Uploads video frames, of `format.bytes()` each, and makes them RGBA of `format.depth()`.
    fn convert_yuv(&self, format: &YuvFormat, frames: &[&[u8]]) -> Result<Self::Frames>;
    /// A PNG's picture of 8 bits a channel, if the backend undoes its filters more quickly than the host.
    /// `stream` gives its compressed rows, if their chunks are sound and hold at most so many bytes.
    fn unfilter_png(
        &self,
        size: Shape,
        format: PixelFormat,
        stream: &dyn Fn(usize) -> Option<Vec<u8>>,
    ) -> Result<Option<Self::Frames>>;

    /// The pixels of `sharp` with the alpha of `soft`, or those of `soft` where `sharp` is mostly
    /// transparent and so has no sure colour. Both have one shape, and 8 bits a channel.
    fn with_outline(&self, sharp: &Self::Frames, soft: &Self::Frames) -> Result<Self::Frames>;
    fn survey_pixels(&self, frames: &Self::Frames) -> Result<Survey>;

    fn resize(&self, frames: &Self::Frames, how: &Resize) -> Result<Self::Frames> {
        let source = match &how.linear_light {
            Some(curves) => self.linearize(frames, curves)?,
            None => frames.clone(),
        };
        let through = |passes: &[Pass]| {
            let made = passes.iter().try_fold(source.clone(), |frames, pass| match pass {
                Pass::Resample(how) => self.resample(&frames, how),
                Pass::Fixed(pass) => self.fixed_pass(&frames, pass),
                Pass::Transpose => self.transpose(&frames),
            })?;
            match &how.linear_light {
                Some(curves) => self.delinearize(&made, curves),
                None => Ok(made),
            }
        };
        let sharp = through(&how.passes)?;
        let Some(outline) = &how.outline else { return Ok(sharp) };
        let is_needed = match outline.is_needed.get() {
            Some(&known) => known,
            None => self.survey_pixels(&frames.slice(0..1))?.has(SEEN_ALPHA),
        };
        match outline.is_needed.get_or_init(|| is_needed) {
            true => self.with_outline(&sharp, &through(&outline.passes)?),
            false => Ok(sharp),
        }
    }
}

/// What there is among the pixels of some frames.
pub(crate) struct Survey {
    /// The `SEEN_` flags.
    pub seen: u32,
    /// Sorted. `None` if there are over 256, or the frames have 16 bits a channel.
    pub colours: Option<Vec<u32>>,
}

impl Survey {
    /// `others` are the colours but 0, if they are known.
    pub fn new(seen: u32, others: Option<Vec<u32>>) -> Self {
        let zero = (seen & SEEN_ZERO != 0).then_some(0);
        let colours = others.map(|others| Vec::from_iter(zero.into_iter().chain(others)));
        Self { seen, colours: colours.filter(|colours| colours.len() <= 256) }
    }

    pub fn has(&self, flag: u32) -> bool {
        self.seen & flag != 0
    }
}

impl Placing {
    /// The part of an overlay of the size `above` that lies in the frames.
    pub fn shown(self, above: Shape, frames: Shape) -> Rect {
        let edge = |at: u32, corner: i32, side: u32| {
            (i64::from(at) - i64::from(corner)).clamp(0, side.into()) as u32
        };
        Rect {
            left: edge(0, self.left, above.width),
            top: edge(0, self.top, above.height),
            right: edge(frames.width, self.left, above.width),
            bottom: edge(frames.height, self.top, above.height),
        }
    }

    /// The placing of that part, as a picture of its own.
    pub fn of_part(self, part: Rect) -> Self {
        Self { left: self.left + part.left as i32, top: self.top + part.top as i32, ..self }
    }
}

impl Padding {
    pub fn output(self, input: Shape) -> Shape {
        input.sized(self.width, self.height)
    }
}

impl YuvFormat {
    pub fn size(&self) -> Shape {
        Shape::still(self.width, self.height)
    }

    /// Without its alpha.
    pub fn planes(&self) -> PlaneFormat {
        PlaneFormat {
            width: self.width,
            height: self.height,
            bits: self.bits,
            x: self.x,
            y: self.y,
        }
    }

    /// Of the frames that it gives.
    pub fn depth(&self) -> Depth {
        self.planes().depth()
    }

    /// Samples in one plane of chroma.
    pub fn chroma_samples(&self) -> usize {
        self.x.size as usize * self.y.size as usize
    }

    /// Bytes in a frame.
    pub fn bytes(&self) -> usize {
        let full_planes = 1 + self.has_alpha as usize;
        let samples = full_planes * self.size().pixels() + 2 * self.chroma_samples();
        samples * self.bits.div_ceil(8) as usize
    }
}
