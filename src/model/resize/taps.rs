//! Filter weights along one axis.

use std::f64::consts::PI;

use crate::model::{Edge, Filter};

/// `source` pixels from `start` are scaled to `scaled`, and centred in an output of `size`.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: u32,
    pub source: u32,
    pub scaled: u32,
    pub size: u32,
}

impl Span {
    pub fn ratio(self) -> f64 {
        f64::from(self.source) / f64::from(self.scaled)
    }

    /// Where the centre of output pixel `i` lies in the source; `None` if it is padding.
    fn centre(self, i: u32) -> Option<f64> {
        let at = i64::from(i) - (i64::from(self.size) - i64::from(self.scaled)) / 2;
        (0..i64::from(self.scaled))
            .contains(&at)
            .then(|| (at as f64 + 0.5) * f64::from(self.source) / f64::from(self.scaled))
    }

    /// The same in 256ths from the centre of pixel 0, which is as fine as texture units filter.
    pub fn texel(self, i: u32) -> Option<i32> {
        self.centre(i).map(|centre| ((centre - 0.5) * 256.0).round() as i32)
    }

    /// Output pixel `i`'s first source pixel and weights, which may reach past the edges.
    fn kernel(self, i: u32, filter: Filter) -> Option<(i64, Vec<f64>)> {
        let centre = self.centre(i)?;
        let over = |reach: f64, weight: &dyn Fn(f64) -> f64| {
            let pixels =
                (centre - reach + 1e-9).floor() as i64..(centre + reach - 1e-9).ceil() as i64;
            (pixels.start, pixels.map(|x| weight(x as f64 + 0.5 - centre)).collect())
        };
        Some(match filter {
            _ if self.source == self.scaled => (centre as i64, vec![1.0]),
            Filter::Nearest => (centre as i64, vec![1.0]),
            Filter::Linear | Filter::Auto => {
                let texel = self.texel(i)?;
                let share = f64::from(texel & 255) / 256.0;
                ((texel >> 8).into(), vec![1.0 - share, share])
            }
            Filter::Area => {
                let half = self.ratio() / 2.0;
                over(half, &|d| (d + 0.5).min(half) - (d - 0.5).max(-half))
            }
            Filter::Lanczos => {
                let stretch = self.ratio().max(1.0);
                over(3.0 * stretch, &|d| lanczos(d / stretch))
            }
        })
    }
}

fn lanczos(x: f64) -> f64 {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    if x.abs() < 3.0 { sinc(x) * sinc(x / 3.0) } else { 0.0 }
}

/// See `AxisParams`. Taps never reach outside the source.
pub(crate) struct Axis {
    pub first: Vec<u32>,
    pub weights: Vec<f32>,
    pub taps: usize,
}

impl Axis {
    pub fn new(span: Span, filter: Filter, edge: Edge) -> Self {
        let kernels: Vec<_> =
            (0..span.size).map(|i| span.kernel(i, filter).unwrap_or_default()).collect();
        let source = i64::from(span.source);
        let taps = kernels
            .iter()
            .map(|(_, weights)| weights.len())
            .max()
            .unwrap_or(1)
            .min(source as usize);
        let mut axis = Self { first: Vec::new(), weights: vec![0.0; taps * kernels.len()], taps };
        for ((from, weights), out) in kernels.iter().zip(axis.weights.chunks_exact_mut(taps)) {
            let first = (*from).clamp(0, source - taps as i64);
            let total = weights.iter().sum::<f64>();
            for (x, weight) in (*from..).zip(weights) {
                if edge == Edge::Clamp || (0..source).contains(&x) {
                    out[(x.clamp(0, source - 1) - first) as usize] += (weight / total) as f32;
                }
            }
            axis.first.push(span.start + first as u32);
        }
        axis
    }

    /// The first source pixel and the weights of output pixel `i`.
    #[inline(always)]
    pub fn at(&self, i: usize) -> (usize, &[f32]) {
        (self.first[i] as usize, &self.weights[i * self.taps..][..self.taps])
    }
}
