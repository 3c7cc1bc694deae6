//! The geometry of a resize, worked out once for both backends.

mod taps;

use std::sync::Arc;

pub(crate) use taps::{Axis, Span};

use crate::model::{Edge, Filter, Fit, Rect, Shape, whole};

/// Past this reduction the area filter aliases visibly. Below it, its output has fewer colours
/// than Lanczos's, and so makes smaller files.
const AREA_REACH: f64 = 2.5;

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
            x: Span { start: crop.left, source: crop.width(), scaled: picture.0, size: size.0 },
            y: Span { start: crop.top, source: crop.height(), scaled: picture.1, size: size.1 },
        }
    }

    pub fn output(&self, input: Shape) -> Shape {
        input.sized(self.x.size, self.y.size)
    }

    /// `None` if the frames would come out as they went in.
    pub fn resampling(&self, input: Shape, filter: Filter, edge: Edge) -> Option<Arc<Resampling>> {
        let unscaled = [self.x, self.y].iter().all(|span| span.source == span.scaled);
        if unscaled && self.crop == input.rect() && self.output(input) == input {
            return None;
        }
        let choose = |span: Span| match filter {
            _ if unscaled => Filter::Nearest,
            Filter::Auto if span.ratio() <= 1.0 => Filter::Linear,
            Filter::Auto if span.ratio() <= AREA_REACH => Filter::Area,
            Filter::Auto => Filter::Lanczos,
            chosen => chosen,
        };
        let filters = [choose(self.x), choose(self.y)];
        Some(Arc::new(Resampling {
            x: Axis::new(self.x, filters[0], edge),
            y: Axis::new(self.y, filters[1], edge),
            linear: (filters == [Filter::Linear; 2]).then_some((*self, edge)),
            blends: filters != [Filter::Nearest; 2],
        }))
    }
}

/// A separable filter, tap by tap.
pub(crate) struct Resampling {
    pub x: Axis,
    pub y: Axis,
    /// Set if texture hardware can do the same.
    pub linear: Option<(Layout, Edge)>,
    /// Whether it makes new colours.
    pub blends: bool,
}

impl Resampling {
    /// A plain stretch to another size.
    pub fn stretch(input: Shape, width: u32, height: u32, filter: Filter) -> Option<Arc<Self>> {
        Layout::new(input.rect(), Some(width), Some(height), Fit::Fill).resampling(
            input,
            filter,
            Edge::Clamp,
        )
    }

    pub fn output(&self, input: Shape) -> Shape {
        input.sized(self.x.first.len() as u32, self.y.first.len() as u32)
    }
}
