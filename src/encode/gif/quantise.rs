//! Fits a palette to weighted colours: split the cluster with the most error until there are
//! enough, then refine by k-means.
//!
//! Quantisers in crates take whole images and bin them at 5 bits a channel, which merges the close
//! shades of screen recordings and grey pictures. This one takes the backends' samples as they are.

use rayon::prelude::*;

use crate::backend::Colours;
use crate::cpu::nearest::Nearest;
use crate::cpu::pixel::{channel, compose};

/// Samples to fit a palette to. More cost time and change little.
const MOST_SAMPLES: usize = 24_000;
const ROUNDS: usize = 3;
/// The squared error that one bit of a palette is worth, and one bit for each pixel before LZW.
const BIT_PRICE: f64 = 40.0;
const PIXEL_PRICE: f64 = 4.0;

/// Distinct colours, each with the number of pixels that it stands for.
pub(super) struct Points(Vec<(u32, f32)>);

impl Points {
    pub fn of(frames: &[&Colours]) -> Self {
        let stride = frames
            .iter()
            .map(|frame| frame.samples.len())
            .sum::<usize>()
            .div_ceil(MOST_SAMPLES)
            .max(1);
        let mut points = Vec::new();
        for frame in frames {
            let samples = frame.samples.iter().step_by(stride);
            let weight = frame.pixels as f32 / samples.len().max(1) as f32;
            points.extend(samples.map(|&colour| (colour, weight)));
        }
        points.sort_by_key(|point| point.0);
        Self(
            points
                .chunk_by(|a, b| a.0 == b.0)
                .map(|same| (same[0].0, same.iter().map(|point| point.1).sum()))
                .collect(),
        )
    }

    /// Each point's squared distance << 8 | its nearest colour.
    fn assign(&self, palette: &[u32]) -> Vec<u32> {
        let nearest = Nearest::new(palette);
        self.0.par_iter().with_min_len(1024).map(|point| nearest.find(point.0)).collect()
    }

    pub fn pixels(&self) -> f64 {
        self.0.iter().map(|point| f64::from(point.1)).sum()
    }

    /// The mean squared error of mapping to `palette`.
    pub fn error(&self, palette: &[u32]) -> f32 {
        let errors = self
            .0
            .iter()
            .zip(self.assign(palette))
            .map(|(point, best)| point.1 * (best >> 8) as f32);
        errors.sum::<f32>() / (self.pixels() as f32).max(1.0)
    }

    /// The points that are over `error` from every colour of `palette`, which may be empty.
    pub fn unlike(&self, palette: &[u32], error: u32) -> Self {
        if palette.is_empty() {
            return Self(self.0.clone());
        }
        Self(
            self.0
                .iter()
                .zip(self.assign(palette))
                .filter(|(_, best)| best >> 8 > error)
                .map(|(point, _)| *point)
                .collect(),
        )
    }
}

/// A cluster's total weight, and for each channel its weighted sum and sum of squares.
#[derive(Clone, Copy, Default)]
struct Moments {
    weight: f64,
    sums: [f64; 3],
    squares: [f64; 3],
}

impl Moments {
    fn of(points: &[(u32, f32)]) -> Self {
        points.iter().fold(Self::default(), |moments, point| moments.with(*point))
    }

    fn with(mut self, (colour, weight): (u32, f32)) -> Self {
        self.weight += f64::from(weight);
        for c in 0..3 {
            let level = f64::from(channel(colour, c as u32));
            self.sums[c] += level * f64::from(weight);
            self.squares[c] += level * level * f64::from(weight);
        }
        self
    }

    fn spread(&self, c: usize) -> f64 {
        self.squares[c] - self.sums[c] * self.sums[c] / self.weight
    }

    fn colour(&self) -> u32 {
        compose(|c| (self.sums[c as usize] / self.weight).round() as u32, 255)
    }
}

/// The squared error that a colour must save to earn its three bytes in so many palettes.
pub(super) fn colour_price(copies: usize) -> f64 {
    24.0 * BIT_PRICE * copies as f64
}

/// Up to `most` colours, to join `others` in drawing `pixels` pixels from `copies` palettes. Each
/// must save more error than its cost in bits is worth.
pub(super) fn palette(
    points: &Points,
    most: usize,
    pixels: f64,
    others: usize,
    copies: usize,
) -> Vec<u32> {
    let mut sorted = points.0.clone();
    if sorted.is_empty() {
        return Vec::new();
    }
    fn cluster(points: &mut [(u32, f32)]) -> (f64, Moments, &mut [(u32, f32)]) {
        let moments = Moments::of(points);
        (
            if points.len() > 1 { (0..3).map(|c| moments.spread(c)).sum() } else { 0.0 },
            moments,
            points,
        )
    }
    let mut clusters = vec![cluster(&mut sorted)];
    while clusters.len() < most {
        let worst = (0..clusters.len())
            .max_by(|&a, &b| clusters[a].0.total_cmp(&clusters[b].0))
            .unwrap_or(0);
        // A split saves about half of a cluster's error, and the nth colour adds about 1/n bits to each pixel.
        if clusters[worst].0 / 2.0
            <= colour_price(copies) + PIXEL_PRICE * pixels / (others + clusters.len()) as f64
        {
            break;
        }
        let (_, moments, members) = clusters.swap_remove(worst);
        let c =
            (0..3).max_by(|&a, &b| moments.spread(a).total_cmp(&moments.spread(b))).unwrap_or(0);
        let (mean, mut low) = (moments.sums[c] / moments.weight, 0);
        for i in 0..members.len() {
            let below = f64::from(channel(members[i].0, c as u32)) < mean;
            members.swap(i, low);
            low += usize::from(below);
        }
        let (low, high) = members.split_at_mut(low.clamp(1, members.len() - 1));
        clusters.extend([cluster(low), cluster(high)]);
    }

    let mut palette: Vec<u32> = clusters.iter().map(|cluster| cluster.1.colour()).collect();
    for _ in 0..ROUNDS {
        let mut moments = vec![Moments::default(); palette.len()];
        for (point, best) in points.0.iter().zip(points.assign(&palette)) {
            moments[(best & 255) as usize] = moments[(best & 255) as usize].with(*point);
        }
        palette =
            moments.iter().filter(|moments| moments.weight > 0.0).map(Moments::colour).collect();
    }
    palette
}
