//! The filters `bilinear` and `bicubic`, in fixed point, with the very results of other libraries.
//!
//! Each axis has a pass of its own, which rounds to whole levels. So the pixels depend on the order
//! of the passes, and on every rounding here. `kernels/images.cu` works out the same weights.

use std::ops::Range;

use super::{FilterLike, Layout, Span};
use crate::pixels::{Rect, Shape};

/// A weight of 1 is two to this power.
pub(crate) const WEIGHT_BITS: u32 = 22;
/// PyTorch keeps each weight in an `i16`.
const TORCH_WEIGHTS: f64 = 32_768.0;
/// Pillow 12 filters down first only if a picture is this many times as tall as it is wide.
const THIN: u64 = 100;
/// The first pass makes at most this many more pixels than the input and the output have together.
const MAX_SWELLING: usize = 1 << 24;

/// One axis of a resize.
#[derive(Clone, Copy)]
pub(crate) struct FixedAxis {
    pub span: Span,
    pub is_cubic: bool,
    /// Whether the weights are rounded as PyTorch's are.
    pub is_coarse: bool,
}

impl FixedAxis {
    /// The source pixels that one step of the filter covers.
    fn stretch(self) -> f64 {
        self.span.ratio().max(1.0)
    }

    fn reach(self) -> f64 {
        if self.is_cubic { 2.0 * self.stretch() } else { self.stretch() }
    }

    /// No scaled pixel reads more than this many.
    pub fn max_taps(self) -> u32 {
        ((2.0 * self.reach()).ceil() as u32).saturating_add(1).min(self.span.source)
    }

    fn centre(self, scaled: u32) -> f64 {
        (f64::from(scaled) + 0.5) * self.span.ratio()
    }

    /// The pixels that a scaled one reads, counted from the start of the span.
    fn reads(self, scaled: u32) -> Range<u32> {
        let centre = self.centre(scaled);
        let end = (centre + self.reach() + 0.5) as u32;
        (centre - self.reach() + 0.5) as u32..end.min(self.span.source)
    }

    /// The frame's pixels that the output reads.
    pub fn window(self) -> Range<u32> {
        let shown = self.span.shown_pixels();
        let start = self.span.start;
        start + self.reads(shown.start).start..start + self.reads(shown.end - 1).end
    }

    fn curve(self, distance: f64) -> f64 {
        let x = distance.abs();
        match self.is_cubic {
            false => (1.0 - x).max(0.0),
            // Keys's cubic, with a = -0.5.
            true if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            true if x < 2.0 => (((x - 5.0) * x + 8.0) * x - 4.0) * -0.5,
            true => 0.0,
        }
    }

    /// The weight of each pixel that a scaled one reads. They add up to 1.
    fn shares(self, scaled: u32) -> impl Iterator<Item = f64> {
        let centre = self.centre(scaled);
        let step = 1.0 / self.stretch();
        let weigh = move |pixel: u32| self.curve((f64::from(pixel) - centre + 0.5) * step);
        let total: f64 = self.reads(scaled).map(weigh).sum();
        self.reads(scaled).map(move |pixel| weigh(pixel) / total)
    }

    /// How many bits below the point the weights keep.
    fn precision(self) -> u32 {
        if !self.is_coarse {
            return WEIGHT_BITS;
        }
        // The first pixel of an enlargement has a weight of 1 or a little more.
        let telling = if self.span.scaled > self.span.source { 1 } else { self.span.scaled };
        let greatest = (0..telling).flat_map(|scaled| self.shares(scaled)).fold(0.0, f64::max);
        let fits = |bits: &u32| 0.5 + greatest * f64::from(1 << bits) < TORCH_WEIGHTS;
        (0..=WEIGHT_BITS).rfind(fits).unwrap_or(0)
    }

    /// For an axis with no padding, in a frame that begins with the source's pixel `origin`.
    fn pass(self, is_across: bool, origin: u32, lines: Range<u32>) -> FixedPass {
        let shown = self.span.shown_pixels();
        let window = self.window();
        let taps = shown.clone().map(|scaled| self.reads(scaled).len()).fold(1, usize::max);
        let bits = self.precision();
        let round = |share: f64| (share * f64::from(1 << bits) + 0.5f64.copysign(share)) as i32;
        let mut first = Vec::with_capacity(shown.len());
        let mut weights = vec![0; taps * shown.len()];
        for (scaled, weights) in shown.zip(weights.chunks_exact_mut(taps)) {
            let start = self.span.start + self.reads(scaled).start;
            let skipped = (start + taps as u32).saturating_sub(window.end);
            for (weight, share) in weights[skipped as usize..].iter_mut().zip(self.shares(scaled)) {
                *weight = round(share) << (WEIGHT_BITS - bits);
            }
            first.push(start - skipped - origin);
        }
        FixedPass { is_across, lines, first, weights, taps }
    }
}

/// Both axes, and their order.
#[derive(Clone, Copy)]
pub(crate) struct FixedResize {
    pub x: FixedAxis,
    pub y: FixedAxis,
    pub is_across_first: bool,
}

impl FixedResize {
    pub(super) fn new(layout: Layout, is_cubic: bool, like: FilterLike) -> Self {
        let axis = |span: Span| FixedAxis { span, is_cubic, is_coarse: like == FilterLike::Torch };
        let Layout { x, y, .. } = layout;
        let loss = |span: Span| i64::from(span.source) - i64::from(span.scaled);
        let is_down_first = match like {
            FilterLike::Pillow12 => loss(y) > 0 && u64::from(y.source) > THIN * u64::from(x.source),
            FilterLike::Pillow13 => loss(y) > 0 && loss(y) > 2 * loss(x),
            FilterLike::Torch => false,
        };
        let resize = Self { x: axis(x), y: axis(y), is_across_first: !is_down_first };
        let ends = resize.window().area() + Shape::still(x.size, y.size).pixels();
        match resize.between().pixels() > ends + MAX_SWELLING {
            true => Self { is_across_first: is_down_first, ..resize },
            false => resize,
        }
    }

    /// The part of the frame that is read.
    pub fn window(self) -> Rect {
        let (x, y) = (self.x.window(), self.y.window());
        Rect { left: x.start, top: y.start, right: x.end, bottom: y.end }
    }

    /// The size of what the first pass makes.
    pub fn between(self) -> Shape {
        match self.is_across_first {
            true => Shape::still(self.x.span.size, self.window().height()),
            false => Shape::still(self.window().width(), self.y.span.size),
        }
    }

    /// For a resize with no padding.
    pub(super) fn passes(self) -> [FixedPass; 2] {
        let [first, second] =
            if self.is_across_first { [self.x, self.y] } else { [self.y, self.x] };
        [
            first.pass(self.is_across_first, 0, second.window()),
            second.pass(!self.is_across_first, second.window().start, 0..first.span.size),
        ]
    }
}

/// Filters some rows across, or some columns down. Taps never reach outside the frame.
#[derive(Clone)]
pub(crate) struct FixedPass {
    pub is_across: bool,
    /// Those rows or columns.
    pub lines: Range<u32>,
    /// Pixel `i` of a line is the sum over `t` of `weights[i * taps + t]` times pixel `first[i] + t`.
    pub first: Vec<u32>,
    pub weights: Vec<i32>,
    pub taps: usize,
}

impl FixedPass {
    pub fn output(&self, input: Shape) -> Shape {
        let length = self.first.len() as u32;
        let lines = self.lines.len() as u32;
        if self.is_across { input.sized(length, lines) } else { input.sized(lines, length) }
    }

    pub(super) fn rings(&self) -> bool {
        self.weights.iter().any(|&weight| weight < 0)
    }

    /// With only the positive weights, at the same sum.
    pub(super) fn without_ringing(&self) -> Self {
        let mut pass = self.clone();
        for weights in pass.weights.chunks_mut(self.taps) {
            let kept: i64 = weights.iter().map(|&weight| i64::from(weight.max(0))).sum();
            for weight in weights {
                *weight = ((i64::from(*weight).max(0) << WEIGHT_BITS) / kept.max(1)) as i32;
            }
        }
        pass
    }
}
