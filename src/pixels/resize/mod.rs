//! The geometry of a resize, worked out once for both backends.

mod blur;
mod choices;
mod fixed;
mod passes;
mod taps;
mod transform;
mod warp;

pub(crate) use choices::Filtering;
pub use choices::{Edge, Filter, FilterLike, Fit};
pub(crate) use fixed::{FixedAxis, FixedPass, FixedResize, WEIGHT_BITS};
pub(crate) use passes::{Pass, Resampling, Resize};
pub(crate) use taps::{Axis, Span};
pub use transform::Transform;
pub(crate) use warp::Warp;

use crate::pixels::{Orientation, Rect, Shape, whole};

/// Past this reduction the area filter aliases visibly. Below it, its output has fewer colours
/// than Lanczos's, and so makes smaller files.
const AREA_REACH: f64 = 2.5;

/// A decoder shrinks by averaging, which aliases. This much of a reduction is left to the filter.
const FILTERED_RATIO: u32 = 2;
/// The source keeps this many pixels on its longer side. With fewer, its outermost would count for
/// too much, and there is little work left to spare.
const MIN_SHRUNK_SIDE: u32 = 256;

/// How a picture lies on the pixels of a smaller form of it, which its decoder has made.
#[derive(Clone, Copy)]
pub(crate) struct Shrink {
    /// Each of those stands for a square of the picture's pixels with this side.
    pub factor: u32,
    /// How far the first squares reach past the picture's edges.
    pub left: u32,
    pub top: u32,
}

impl Shrink {
    pub const NONE: Self = Self { factor: 1, left: 0, top: 0 };

    /// The same, once the smaller form of a picture of `size` has been given an orientation.
    pub fn oriented(self, size: Shape, how: Orientation) -> Self {
        // A side ends in a square that it only partly fills. A flip puts that first.
        let lead = |lead: u32, side: u32, flips: bool| match flips {
            true => (lead + side).next_multiple_of(self.factor) - (lead + side),
            false => lead,
        };
        let across = lead(self.left, size.width, how.flips_x);
        let down = lead(self.top, size.height, how.flips_y);
        let [left, top] = if how.transposes { [down, across] } else { [across, down] };
        Self { left, top, ..self }
    }
}

/// Where a rectangle of the source lands in the output.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub crop: Rect,
    pub x: Span,
    pub y: Span,
}

impl Layout {
    pub fn new(crop: Rect, width: Option<u32>, height: Option<u32>, fit: Fit) -> Self {
        let (w, h) = (f64::from(crop.width()), f64::from(crop.height()));
        let scaled = |scale: f64| (whole(w * scale), whole(h * scale));
        let (size, picture) = match (width, height) {
            (Some(width), Some(height)) => {
                let (across, down) = (f64::from(width) / w, f64::from(height) / h);
                match fit {
                    Fit::Inside => (scaled(across.min(down)), scaled(across.min(down))),
                    Fit::Contain => ((width, height), scaled(across.min(down))),
                    Fit::Cover => ((width, height), scaled(across.max(down))),
                    Fit::Fill => ((width, height), (width, height)),
                }
            }
            _ => {
                let scale = width
                    .map(|width| f64::from(width) / w)
                    .or(height.map(|height| f64::from(height) / h));
                (scaled(scale.unwrap_or(1.0)), scaled(scale.unwrap_or(1.0)))
            }
        };
        Self {
            crop,
            x: Span::new(crop.left, crop.width(), picture.0, size.0),
            y: Span::new(crop.top, crop.height(), picture.1, size.1),
        }
    }

    /// The nearest layout that scales nothing up. `fit` is the one that this was made by.
    pub fn not_enlarged(self, fit: Fit) -> Self {
        if self.x.ratio() >= 1.0 && self.y.ratio() >= 1.0 {
            return self;
        }
        let ratio = self.x.ratio().min(self.y.ratio());
        let held_back = |span: Span| {
            let scaled = if fit == Fit::Fill { span.scaled.min(span.source) } else { span.source };
            let size = match fit {
                Fit::Contain => span.size,
                Fit::Cover => whole(f64::from(span.size) * ratio).min(scaled),
                Fit::Inside | Fit::Fill => scaled,
            };
            Span::new(span.start, span.source, scaled, size)
        };
        Self { x: held_back(self.x), y: held_back(self.y), ..self }
    }

    /// Whether the output lacks room for some of the picture.
    pub fn crops(&self) -> bool {
        self.x.shown() < 1.0 || self.y.shown() < 1.0
    }

    /// Moved from the centre: 0 is as far left or up as it can be, and 1 the opposite.
    pub fn placed(self, [across, down]: [f64; 2]) -> Self {
        Self { x: self.x.placed(across), y: self.y.placed(down), ..self }
    }

    /// Moved so that a point of the source, given as shares of its sides, is in the middle of any crop.
    pub fn centred_on(self, [across, down]: [f64; 2]) -> Self {
        Self { x: self.x.centred_on(across), y: self.y.centred_on(down), ..self }
    }

    /// Pads frames to `output`, so that they lie at `picture`.
    pub fn padding(picture: Rect, output: Shape) -> Self {
        let span =
            |start: u32, length: u32, size: u32| Span::at(0..length, length, size, start.into());
        Self {
            crop: Rect::at(0, 0, picture.width(), picture.height()),
            x: span(picture.left, picture.width(), output.width),
            y: span(picture.top, picture.height(), output.height),
        }
    }

    /// The whole of `input`, filling `output`.
    pub fn stretch(input: Shape, output: Shape) -> Self {
        Self::new(input.rect(), Some(output.width), Some(output.height), Fit::Fill)
    }

    /// How many times smaller the source could be and give nearly the same output: 1, 2, 4 or 8.
    pub fn shrink_factor(&self, filter: Filter, edge: Edge) -> u32 {
        // The other filters have sharp edges, as has a border, and those would visibly move.
        if !matches!(filter, Filter::Auto | Filter::Lanczos) || edge == Edge::Border {
            return 1;
        }
        let ratio = (self.x.source / self.x.scaled).min(self.y.source / self.y.scaled);
        let longer_side = self.x.source.max(self.y.source);
        let max = (ratio / FILTERED_RATIO).min(longer_side / MIN_SHRUNK_SIDE);
        1 << max.clamp(1, 8).ilog2()
    }

    /// The same layout, for a source that has been shrunk by no more than the spare factor.
    pub fn after(self, Shrink { factor, left, top }: Shrink) -> Self {
        Self { x: self.x.shrunk(factor, left), y: self.y.shrunk(factor, top), ..self }
    }

    pub fn output(&self, input: Shape) -> Shape {
        input.sized(self.x.size, self.y.size)
    }

    pub fn changes_nothing(&self, input: Shape) -> bool {
        self.is_unscaled() && self.crop == input.rect() && self.output(input) == input
    }

    /// The part of the source that it keeps, if it neither scales nor pads.
    pub fn plain_crop(&self) -> Option<Rect> {
        let (left, top) = (self.x.first_kept()?, self.y.first_kept()?);
        Some(Rect::at(left, top, self.x.size, self.y.size))
    }

    fn is_unscaled(&self) -> bool {
        [self.x, self.y].iter().all(|span| span.source == span.scaled)
    }

    /// Whether it has so much padding that this is added in a pass of its own.
    pub fn is_mostly_padding(&self) -> bool {
        [self.x, self.y].iter().any(|span| span.size > span.scaled.saturating_mul(2))
    }

    /// Whether it narrows the picture by enough that frames may be transposed to be resampled.
    pub fn may_turn(&self) -> bool {
        self.x.ratio() > 1.5 * self.y.ratio()
    }

    pub fn pads(&self) -> bool {
        [self.x, self.y].iter().any(|span| span.size > span.scaled)
    }

    /// The part of the output that is no padding.
    pub fn picture(&self) -> Rect {
        let [left, top] = [self.x, self.y].map(|span| span.offset.max(0) as u32);
        let [width, height] = [self.x, self.y].map(|span| span.size.min(span.scaled));
        Rect::at(left, top, width, height)
    }

    pub fn without_padding(&self) -> Self {
        self.with_padding_apart()[0]
    }

    /// The layout without its padding, and the one that then adds that.
    fn with_padding_apart(&self) -> [Self; 2] {
        let ([x, pad_x], [y, pad_y]) = (self.x.with_padding_apart(), self.y.with_padding_apart());
        let scaled = Rect::at(0, 0, x.size, y.size);
        [Self { x, y, ..*self }, Self { crop: scaled, x: pad_x, y: pad_y }]
    }

    /// `None` unless the filter works in fixed point.
    pub fn fixed(&self, Filtering { filter, like }: Filtering) -> Option<FixedResize> {
        filter.is_fixed().then(|| FixedResize::new(*self, filter == Filter::Bicubic, like))
    }

    /// `None` if the frames would come out as they went in.
    pub fn resize(
        &self,
        input: Shape,
        filtering: impl Into<Filtering>,
        edge: Edge,
    ) -> Option<Resize> {
        if self.changes_nothing(input) {
            return None;
        }
        let filtering = filtering.into();
        if let Some(fixed) = self.fixed(filtering).filter(|_| !self.is_unscaled()) {
            return Some(Resize::fixed(*self, input, fixed));
        }
        let choose = |span: Span| match filtering.filter {
            _ if self.is_unscaled() => Filter::Nearest,
            Filter::Auto if span.ratio() <= 1.0 => Filter::Linear,
            Filter::Auto if span.ratio() <= AREA_REACH => Filter::Area,
            Filter::Auto => Filter::Lanczos,
            chosen => chosen,
        };
        Some(Resize::new(*self, input, [choose(self.x), choose(self.y)], edge))
    }
}
