//! How a run of slices shares out a change of length, as a chain of springs would.

use std::ops::Range;

/// What resists a stretch of each slice, and a difference between each and the next.
pub(super) struct Springs {
    pub stiffness: Vec<f64>,
    pub smoothness: Vec<f64>,
}

impl Springs {
    /// The part of a change that each of `slices` takes, such that the energy is least: the sum of
    /// stiffness times share², and smoothness times difference². Also gives that energy, for a change
    /// of one slice. Any other change costs its square times this.
    pub fn share_out(&self, slices: Range<usize>) -> (Vec<f64>, f64) {
        // The forces on all slices are equal, which is a tridiagonal system.
        let mut shares = Vec::with_capacity(slices.len());
        let mut couplings = Vec::with_capacity(slices.len());
        let (mut link_before, mut coupling, mut share) = (0.0, 0.0, 0.0);
        for at in slices.clone() {
            let link = if at + 1 < slices.end { self.smoothness[at] } else { 0.0 };
            let pivot = 1.0 / (self.stiffness[at] + link + link_before * (1.0 - coupling));
            share = (1.0 + link_before * share) * pivot;
            coupling = link * pivot;
            shares.push(share);
            couplings.push(coupling);
            link_before = link;
        }
        for at in (1..shares.len()).rev() {
            shares[at - 1] += couplings[at - 1] * shares[at];
        }
        let energy = 1.0 / shares.iter().sum::<f64>();
        shares.iter_mut().for_each(|share| *share *= energy);
        (shares, energy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_other_shares_have_less_energy() {
        let springs = Springs {
            stiffness: vec![9.0, 0.1, 2.0, 0.5, 4.0],
            smoothness: vec![7.0, 0.3, 5.0, 1.0],
        };
        let energy_of = |shares: &[f64]| {
            let own: f64 = (0..3).map(|at| springs.stiffness[1 + at] * shares[at].powi(2)).sum();
            own + (0..2)
                .map(|at| springs.smoothness[1 + at] * (shares[at] - shares[at + 1]).powi(2))
                .sum::<f64>()
        };
        let (shares, energy) = springs.share_out(1..4);
        assert!((shares.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        assert!((energy - energy_of(&shares)).abs() < 1e-12);
        for (from, to) in [(0, 1), (1, 0), (1, 2), (2, 1)] {
            let mut moved = shares.clone();
            moved[from] -= 1e-3;
            moved[to] += 1e-3;
            assert!(energy_of(&moved) > energy);
        }
    }
}
