//! The twin of `kernels/quantise.cu`.
//!
//! Quantisers in crates take whole images and bin them at 5 bits a channel, which merges the close
//! shades of screen recordings and grey pictures. This one takes a sample as it is.

use std::cmp::Reverse;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::nearest::{Nearest, levels};
use super::pixel::squared_distance;
use crate::backend::params::{Cluster, Misfit, Pricing, REFINING_ROUNDS};
use crate::backend::{Fitting, by_popularity, mean_colours};

/// A colour, and how many samples have it.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub colour: u32,
    pub count: u32,
}

/// Each point's squared distance << 8 | its nearest colour.
fn assign(points: &[Point], palette: &[u32]) -> Vec<u32> {
    let nearest = Nearest::new(palette);
    points.par_iter().with_min_len(1024).map(|point| nearest.find(point.colour)).collect()
}

pub(super) fn measure_misfit(points: &[Point], palette: &[u32]) -> Misfit {
    let nearest = assign(points, palette);
    let error = points.iter().zip(nearest).map(|(point, best)| point.count * (best >> 8)).sum();
    Misfit { samples: points.iter().map(|point| point.count).sum(), error }
}

fn add(cluster: &mut Cluster, point: Point) {
    cluster.count += point.count;
    for (sum, level) in cluster.sums.iter_mut().zip(levels(point.colour)) {
        *sum += point.count * level;
    }
}

/// A cluster that may yet be split.
struct Group<'a> {
    points: &'a mut [Point],
    cluster: Cluster,
    /// Its squared error in each channel.
    spreads: [u32; 4],
}

impl<'a> Group<'a> {
    fn of(points: &'a mut [Point]) -> Self {
        let mut cluster = Cluster::zeroed();
        let mut squares = [0; 4];
        for &point in points.iter() {
            add(&mut cluster, point);
            for (sum, level) in squares.iter_mut().zip(levels(point.colour)) {
                *sum += point.count * level.pow(2);
            }
        }
        let of_mean = |c: usize| u64::from(cluster.sums[c]).pow(2) / u64::from(cluster.count);
        Self { points, cluster, spreads: [0, 1, 2, 3].map(|c| squares[c] - of_mean(c) as u32) }
    }

    fn error(&self) -> u32 {
        self.spreads.iter().sum()
    }

    /// Cuts through the mean of the channel that spreads most, and gives what lies above.
    fn split(&mut self) -> Self {
        let widest = (0..4).min_by_key(|&c| Reverse(self.spreads[c])).unwrap_or(0);
        let level = self.cluster.sums[widest] / self.cluster.count;
        let points = std::mem::take(&mut self.points);
        let mut low = 0;
        for i in 0..points.len() {
            let stays = levels(points[i].colour)[widest] <= level;
            points.swap(i, low);
            low += usize::from(stays);
        }
        let (low, high) = points.split_at_mut(low);
        *self = Self::of(low);
        Self::of(high)
    }
}

fn bearable_error(pricing: &Pricing, samples: u32, count: usize) -> u64 {
    let of_colour = pricing.colour_price * u64::from(samples) / pricing.pixels;
    2 * (of_colour + u64::from(pricing.pixel_price * samples / (pricing.others + count as u32)))
}

/// Each round cuts the clusters that have over half of the worst one's error.
fn split_clusters(points: &mut [Point], samples: u32, pricing: &Pricing) -> Vec<Cluster> {
    let mut groups = vec![Group::of(points)];
    loop {
        let worst = groups.iter().map(Group::error).fold(0, u32::max);
        let bearable = bearable_error(pricing, samples, groups.len()).max((worst / 2).into());
        let is_bad = |&group: &usize| u64::from(groups[group].error()) > bearable;
        let mut bad: Vec<usize> = (0..groups.len()).filter(is_bad).collect();
        bad.sort_by_key(|&group| Reverse(groups[group].error()));
        bad.truncate((pricing.max_colours as usize).saturating_sub(groups.len()));
        if bad.is_empty() {
            return groups.iter().map(|group| group.cluster).collect();
        }
        for group in bad {
            let above = groups[group].split();
            groups.push(above);
        }
    }
}

/// The clusters' colours, less each that is a twin of a more common one which is no twin itself.
fn without_twins(clusters: &[Cluster], twin_distance: u32) -> Vec<u32> {
    let colours = mean_colours(clusters);
    let counts: Vec<u32> =
        clusters.iter().map(|cluster| cluster.count).filter(|&n| n > 0).collect();
    let yields_to = |own: usize, other: usize| {
        squared_distance(colours[own], colours[other]) <= twin_distance
            && (counts[other], own) > (counts[own], other)
    };
    let all = || 0..colours.len();
    let leads: Vec<bool> = all().map(|own| !all().any(|other| yields_to(own, other))).collect();
    let stays =
        |&own: &usize| leads[own] || !all().any(|other| leads[other] && yields_to(own, other));
    all().filter(stays).map(|own| colours[own]).collect()
}

pub(super) fn fit_palette(points: &[Point], fitting: &Fitting<'_>) -> Vec<u32> {
    let samples = points.iter().map(|point| point.count).sum();
    let mut strays = points.to_vec();
    if !fitting.known.is_empty() {
        let mut nearest = assign(points, fitting.known).into_iter();
        strays.retain(|_| nearest.next().is_some_and(|best| best >> 8 > fitting.tolerated));
    }
    if strays.is_empty() {
        return Vec::new();
    }
    let mut clusters = split_clusters(&mut strays, samples, &fitting.pricing);
    for _ in 0..REFINING_ROUNDS {
        let palette = without_twins(&clusters, fitting.pricing.twin_distance);
        clusters = vec![Cluster::zeroed(); palette.len()];
        for (&point, best) in strays.iter().zip(assign(&strays, &palette)) {
            add(&mut clusters[(best & 255) as usize], point);
        }
    }
    by_popularity(&clusters)
}
