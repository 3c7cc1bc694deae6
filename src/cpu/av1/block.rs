//! Prices a prediction of one plane of a block, and codes it. The twin of `kernels/av1/block.cuh`.

use super::border::Border;
use super::predict::{add_luma, predict};
use super::trial::{self, steps_of};
use super::{inverse, size_of_side};
use crate::backend::params::{ACTIVITIES, AV1_FROM_LUMA, Av1Cell, Av1Steps};
use crate::backend::{Av1Settings, av1_positions};
use crate::cpu::intra::samples::Square;

/// One way to code a plane.
#[derive(Clone, Copy)]
pub(super) struct Trial {
    pub mode: u32,
    pub transform: u32,
}

/// One plane of the block that is being planned or coded.
pub(super) struct Subject<'a, const N: usize> {
    pub settings: &'a Av1Settings<'a>,
    pub cell: &'a Av1Cell,
    pub plane: usize,
    pub samples: &'a Square<i16, N>,
    pub border: &'a Border,
    /// For chroma: luma's detail, and this plane's share of that.
    pub from_luma: Option<(&'a Square<i16, N>, i8)>,
}

impl<const N: usize> Subject<'_, N> {
    #[inline(always)]
    pub fn predict(&self, mode: u32) -> Square<i16, N> {
        let mut prediction = predict(self.border, mode, self.settings.tables);
        if let (AV1_FROM_LUMA, Some((detail, share))) = (mode, self.from_luma) {
            add_luma(&mut prediction, detail, share, (1 << self.settings.layout.bits) - 1);
        }
        prediction
    }

    #[inline(always)]
    pub fn steps(&self, transform: u32) -> &Av1Steps {
        steps_of(self.settings.quality, self.cell.segment.into(), self.plane, transform)
    }

    #[inline(always)]
    pub fn weight(&self) -> f32 {
        let weights = &self.settings.quality.weights;
        weights
            [ACTIVITIES as usize * usize::from(self.cell.segment) + usize::from(self.cell.activity)]
    }

    /// For luma.
    #[inline(always)]
    pub fn mode_cost(&self, mode: u32) -> i32 {
        self.settings.tables.modes[mode as usize].costs[size_of_side(N).min(1)]
    }
}

/// What a trial has come to.
pub(super) struct Made<const N: usize> {
    pub trial: Trial,
    prediction: Square<i16, N>,
    pub levels: Square<i16, N>,
    /// Of the levels, with their errors.
    pub cost: i32,
}

simd! {
    pub(super) fn make<const N: usize>(subject: &Subject<'_, N>, trial: Trial) -> Made<N> {
        let tables = subject.settings.tables;
        let prediction = subject.predict(trial.mode);
        let coefficients = trial::transform(subject.samples, &prediction, trial.transform, tables);
        let (levels, cost) = trial::quantise(
            &coefficients,
            subject.steps(trial.transform),
            subject.weight(),
            tables,
        );
        Made { trial, prediction, levels, cost }
    }
}

/// What a decoder makes of a trial.
pub(super) struct Decoded<const N: usize> {
    /// As `Av1Cell::ends`.
    pub end: u16,
    pub samples: Square<i16, N>,
}

simd! {
    pub(super) fn decode<const N: usize>(subject: &Subject<'_, N>, made: &Made<N>) -> Decoded<N> {
        let Av1Settings { layout, tables, .. } = subject.settings;
        let ranked = made.levels.as_flattened().iter().zip(&tables.ranks[av1_positions(N)]);
        let ends = ranked.map(|(&level, &rank)| if level == 0 { 0 } else { rank.wrapping_add(1) });
        let end = ends.fold(0, u16::max);
        let mut samples = made.prediction;
        if end > 0 {
            let transform = made.trial.transform;
            let steps = &subject.steps(transform).steps[av1_positions(N)];
            let residual = inverse::residual(&made.levels, steps, transform, layout.bits);
            let highest = (1 << layout.bits) - 1;
            for (sample, added) in
                samples.as_flattened_mut().iter_mut().zip(residual.as_flattened())
            {
                *sample = (i32::from(*sample) + added).max(0).min(highest) as i16;
            }
        }
        Decoded { end, samples }
    }
}
