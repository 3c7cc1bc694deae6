//! Filter weights along one axis.

use std::f64::consts::PI;
use std::ops::Range;

use crate::pixels::{Edge, Filter};

/// `source` pixels from `start` are scaled to `scaled`, and placed in an output of `size`.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: u32,
    pub source: u32,
    pub scaled: u32,
    pub size: u32,
    /// Where the first of the scaled pixels lands. It is negative if they are cropped.
    pub offset: i64,
    /// The frame that is read has one pixel for each run of this many.
    shrink: u32,
}

impl Span {
    /// The first of the source's pixels that it keeps, if it neither scales nor pads.
    pub(super) fn first_kept(&self) -> Option<u32> {
        let skipped = u32::try_from(-self.offset).ok()?;
        (self.source == self.scaled && self.size <= self.scaled).then_some(self.start + skipped)
    }

    pub(super) fn new(start: u32, source: u32, scaled: u32, size: u32) -> Self {
        Self::at(start..start + source, scaled, size, 0).placed(0.5)
    }

    /// `offset` leaves it either filling the output or wholly inside it.
    pub fn at(source: Range<u32>, scaled: u32, size: u32, offset: i64) -> Self {
        Self { start: source.start, source: source.len() as u32, scaled, size, offset, shrink: 1 }
    }

    /// The scaled pixels that the output has room for.
    pub(super) fn shown_pixels(self) -> Range<u32> {
        let first = (-self.offset).max(0) as u32;
        first..first + self.size.min(self.scaled)
    }

    /// With this share of the cropping or the padding before it, and the rest after.
    pub(super) fn placed(self, share: f64) -> Self {
        let spare = f64::from(self.size) - f64::from(self.scaled);
        // Half a pixel goes after it, but what is whole but for rounding stays whole.
        Self { offset: (spare * share * (1.0 + 1e-12)) as i64, ..self }
    }

    /// With the crop's middle as near as it can be to this share of the source. Padding is placed by it.
    pub(super) fn centred_on(self, share: f64) -> Self {
        if self.size >= self.scaled {
            return self.placed(share);
        }
        let start = (share * f64::from(self.scaled) - f64::from(self.size) / 2.0).floor() as i64;
        Self { offset: -start.clamp(0, (self.scaled - self.size).into()), ..self }
    }

    /// For a frame that is `factor` times smaller, and whose first run has `lead` pixels too few.
    pub(super) fn shrunk(self, factor: u32, lead: u32) -> Self {
        Self { start: self.start + lead, shrink: factor, ..self }
    }

    /// This span with no padding, and the one that pads its output.
    pub(super) fn with_padding_apart(self) -> [Self; 2] {
        let size = self.size.min(self.scaled);
        let padding = Self::new(0, size, size, self.size);
        [
            Self { size, offset: self.offset.min(0), ..self },
            Self { offset: self.offset.max(0), ..padding },
        ]
    }

    /// The frame's pixels that hold the source.
    fn pixels(self) -> Range<u32> {
        self.start / self.shrink..(self.start + self.source).div_ceil(self.shrink)
    }

    /// The share of the source that the output has room for, up to all of it.
    pub fn shown(self) -> f64 {
        (f64::from(self.size) / f64::from(self.scaled)).min(1.0)
    }

    pub fn ratio(self) -> f64 {
        f64::from(self.source) / f64::from(self.scaled)
    }

    /// Where the centre of output pixel `i` lies in the source; `None` if it is padding.
    fn centre(self, i: u32) -> Option<f64> {
        let at = i64::from(i) - self.offset;
        (0..i64::from(self.scaled))
            .contains(&at)
            .then(|| (at as f64 + 0.5) * f64::from(self.source) / f64::from(self.scaled))
    }

    /// The same in 256ths from the centre of pixel 0, which is as fine as texture units filter.
    pub fn texel(self, i: u32) -> Option<i32> {
        self.centre(i).map(|centre| ((centre - 0.5) * 256.0).round() as i32)
    }
}

/// A filter, laid over the pixels that are read. Those of `fixed.rs` never come here.
struct Stencil {
    span: Span,
    filter: Filter,
    /// Pixels that are read, to each that is made.
    ratio: f64,
    /// Lanczos: the angle that its window turns through over each number of pixels.
    turns: Vec<Angle>,
}

struct Angle {
    radians: f64,
    sin: f64,
    cos: f64,
}

impl Angle {
    fn new(radians: f64) -> Self {
        let (sin, cos) = radians.sin_cos();
        Self { radians, sin, cos }
    }
}

impl Stencil {
    fn new(span: Span, filter: Filter) -> Self {
        let filter = if span.source == span.scaled { Filter::Nearest } else { filter };
        let ratio = span.ratio() / f64::from(span.shrink);
        let mut stencil = Self { span, filter, ratio, turns: Vec::new() };
        if filter == Filter::Lanczos {
            let reach = stencil.reach();
            let turn = |pixels: usize| Angle::new(PI * pixels as f64 / reach);
            stencil.turns = (0..=(2.0 * reach).ceil() as usize).map(turn).collect();
        }
        stencil
    }

    /// How far from an output pixel's centre the area or Lanczos filter has weight.
    fn reach(&self) -> f64 {
        if self.filter == Filter::Area { self.ratio / 2.0 } else { 3.0 * self.ratio.max(1.0) }
    }

    /// Where the centre of output pixel `i` lies among the pixels that are read.
    fn centre(&self, i: u32) -> Option<f64> {
        let Span { start, shrink, .. } = self.span;
        Some((self.span.centre(i)? + f64::from(start % shrink)) / f64::from(shrink))
    }

    /// The pixels that output pixel `i` reads, which may reach past the edges. Padding reads none.
    fn pixels(&self, i: u32) -> Range<i64> {
        let (Some(centre), reach) = (self.centre(i), self.reach()) else { return 0..0 };
        match self.filter {
            Filter::Nearest => centre as i64..centre as i64 + 1,
            Filter::Linear | Filter::Auto | Filter::Bilinear | Filter::Bicubic => {
                let first = self.span.texel(i).map_or(0, |texel| i64::from(texel >> 8));
                first..first + 2
            }
            Filter::Area | Filter::Lanczos => {
                (centre - reach + 1e-9).floor() as i64..(centre + reach - 1e-9).ceil() as i64
            }
        }
    }

    /// Puts the weights of those pixels, at any scale, in `weights`.
    fn weigh(&self, i: u32, pixels: Range<i64>, weights: &mut Vec<f64>) {
        weights.clear();
        let (Some(centre), reach) = (self.centre(i), self.reach()) else { return };
        let distance = |x: i64| x as f64 + 0.5 - centre;
        match self.filter {
            Filter::Nearest => weights.push(1.0),
            Filter::Linear | Filter::Auto | Filter::Bilinear | Filter::Bicubic => {
                let share = self.span.texel(i).map_or(0.0, |texel| f64::from(texel & 255) / 256.0);
                weights.extend([1.0 - share, share]);
            }
            Filter::Area => {
                let covered = |d: f64| (d + 0.5).min(reach) - (d - 0.5).max(-reach);
                weights.extend(pixels.map(distance).map(covered));
            }
            // A sine for each tap would take longer than a GPU needs for a whole thumbnail.
            Filter::Lanczos => {
                let first = Angle::new(PI * distance(pixels.start) / reach);
                let sine = |turn: &Angle| first.sin * turn.cos + first.cos * turn.sin;
                let weight = |turn: &Angle| lanczos(first.radians + turn.radians, sine(turn));
                weights.extend(self.turns[..pixels.count()].iter().map(weight));
                if self.span.shrink > 1 {
                    undo_blur(weights, self.span.shrink);
                }
            }
        }
    }
}

/// Sharpens weights by as much as taking the mean of each `shrink` pixels has blurred their source.
pub(super) fn undo_blur(weights: &mut [f64], shrink: u32) {
    // Half of that mean's variance, in the pixels that are read.
    let amount = (1.0 - 1.0 / f64::from(shrink * shrink)) / 24.0;
    let mut before = 0.0;
    for at in 0..weights.len() {
        let own = weights[at];
        let after = weights.get(at + 1).unwrap_or(&0.0);
        weights[at] += amount * (2.0 * own - before - after);
        before = own;
    }
}

/// The weight where the window, which runs from -pi to pi, is at `angle`. It needs that angle's sine.
pub(super) fn lanczos(angle: f64, sine: f64) -> f64 {
    let sine_of_triple = sine * (3.0 - 4.0 * sine * sine);
    let weight = sine_of_triple * sine / (3.0 * angle * angle);
    let weight = if angle.abs() < 1e-6 { 1.0 } else { weight };
    if angle.abs() < PI { weight } else { 0.0 }
}

/// See `AxisParams`. Taps never reach outside the source.
pub(crate) struct Axis {
    pub first: Vec<u32>,
    pub weights: Vec<f32>,
    pub taps: usize,
}

impl Axis {
    pub fn new(span: Span, filter: Filter, edge: Edge) -> Self {
        let stencil = Stencil::new(span, filter);
        let reads: Vec<Range<i64>> = (0..span.size).map(|i| stencil.pixels(i)).collect();
        let weigh =
            |i: u32, pixels: Range<i64>, weights: &mut Vec<f64>| stencil.weigh(i, pixels, weights);
        Self::of_reads(span.pixels(), edge, reads, weigh)
    }

    /// Output pixel `i` reads `reads[i]`, counted from the start of `source`. `weigh` replaces a
    /// vector's items with their weights, at any scale.
    pub(super) fn of_reads(
        source: Range<u32>,
        edge: Edge,
        reads: Vec<Range<i64>>,
        weigh: impl Fn(u32, Range<i64>, &mut Vec<f64>),
    ) -> Self {
        let start = source.start;
        let source = source.len() as i64;
        let widest = reads.iter().map(|pixels| pixels.end - pixels.start).max();
        let taps = widest.unwrap_or(1).min(source) as usize;
        let mut axis = Self { first: Vec::new(), weights: vec![0.0; taps * reads.len()], taps };
        let mut weights = Vec::new();
        for ((i, pixels), out) in (0..).zip(reads).zip(axis.weights.chunks_exact_mut(taps)) {
            weigh(i, pixels.clone(), &mut weights);
            let first = pixels.start.clamp(0, source - taps as i64);
            let scale = 1.0 / weights.iter().sum::<f64>();
            let weights = weights.iter().map(|weight| (weight * scale) as f32);
            if pixels.start >= 0 && pixels.end <= source {
                let out = &mut out[(pixels.start - first) as usize..];
                out.iter_mut().zip(weights).for_each(|(out, weight)| *out = weight);
            } else {
                let is_kept = |(x, _): &(i64, f32)| edge == Edge::Clamp || (0..source).contains(x);
                for (x, weight) in pixels.zip(weights).filter(is_kept) {
                    out[(x.clamp(0, source - 1) - first) as usize] += weight;
                }
            }
            axis.first.push(start + first as u32);
        }
        axis
    }

    /// Output pixel `i` is the mean of `reads[i]`, in a line of `length`.
    pub(super) fn of_means(length: u32, reads: Vec<Range<i64>>) -> Self {
        let weigh = |_, pixels: Range<i64>, weights: &mut Vec<f64>| {
            weights.clear();
            weights.extend(pixels.map(|_| 1.0));
        };
        Self::of_reads(0..length, Edge::Clamp, reads, weigh)
    }

    /// Each output pixel is the one at its place, in a line of `length`.
    pub(super) fn of_copies(length: u32, places: impl IntoIterator<Item = u32>) -> Self {
        Self::of_means(length, places.into_iter().map(i64::from).map(|at| at..at + 1).collect())
    }

    /// Whether some weight is below 0.
    pub(super) fn rings(&self) -> bool {
        self.weights.iter().any(|&weight| weight < 0.0)
    }

    /// With only the positive weights around each output pixel's greatest, at the same sum.
    pub(super) fn without_ringing(&self) -> Self {
        let lobe = |weights: &[f32]| {
            let peak =
                (0..self.taps).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
            let is_in = |&&weight: &&f32| weight > 0.0;
            let before = weights[..peak].iter().rev().take_while(is_in).count();
            peak - before..peak + weights[peak..].iter().take_while(is_in).count()
        };
        let lobes: Vec<Range<usize>> = self.weights.chunks(self.taps).map(lobe).collect();
        let taps = lobes.iter().map(Range::len).fold(1, usize::max);
        let mut axis = Self { first: Vec::new(), weights: vec![0.0; taps * lobes.len()], taps };
        for ((i, lobe), out) in lobes.into_iter().enumerate().zip(axis.weights.chunks_mut(taps)) {
            let (first, weights) = self.at(i);
            let kept = &weights[lobe.clone()];
            let scale = weights.iter().sum::<f32>().max(0.0) / kept.iter().sum::<f32>();
            let skipped = lobe.start.min(self.taps - taps);
            let out = &mut out[lobe.start - skipped..];
            out.iter_mut().zip(kept).for_each(|(out, weight)| *out = weight * scale);
            axis.first.push((first + skipped) as u32);
        }
        axis
    }

    /// How many source pixels lie from the first that is read to the last.
    pub(super) fn span(&self) -> usize {
        let firsts = || self.first.iter().map(|&first| first as usize);
        firsts().max().unwrap_or(0) - firsts().min().unwrap_or(0) + self.taps
    }

    /// The first source pixel and the weights of output pixel `i`.
    #[inline(always)]
    pub fn at(&self, i: usize) -> (usize, &[f32]) {
        (self.first[i] as usize, &self.weights[i * self.taps..][..self.taps])
    }
}
