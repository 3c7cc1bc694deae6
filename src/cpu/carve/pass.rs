//! Chooses a pass's seams. `docs/seamcarve.md` defines the choice.

use crate::backend::SeamSearch;
use crate::backend::params::{FIRST_TOLERANCE, MAX_TOLERANCE, TOLERANCE_GROWTH, UNREACHABLE};
use crate::pixels::Shape;

/// A seam that a pass might take. The least is the leftmost cheapest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub cost: u32,
    /// The columns from which the upper and the lower half trace it.
    pub starts: [u16; 2],
    /// Its top and bottom columns. Seams that share a pixel share one of these.
    pub ends: [u16; 2],
}

impl Candidate {
    fn clashes(&self, other: &Self) -> bool {
        self.ends[0] == other.ends[0] || self.ends[1] == other.ends[1]
    }
}

/// What holds for every pass of a carve.
pub(super) struct PassRules {
    width: u32,
    seams: u32,
    per_pass: u32,
    max_excess: u32,
}

impl PassRules {
    pub fn of<F>(search: &SeamSearch<'_, F>, shape: Shape) -> Self {
        let per_pass = search.per_pass(shape.height);
        Self { width: shape.width, seams: search.seams, per_pass, max_excess: search.max_excess() }
    }

    pub fn takes_several(&self) -> bool {
        self.per_pass > 1
    }

    /// The most that a seam may cost beside one that costs `cheapest`.
    fn dearest_beside(&self, cheapest: u32, taken: u32) -> u32 {
        let grown = FIRST_TOLERANCE + TOLERANCE_GROWTH * taken / self.width;
        let excess = (cheapest * grown.min(MAX_TOLERANCE) / 256).min(self.max_excess);
        (cheapest + excess).min(UNREACHABLE - 1)
    }

    /// The next pass's seams from the cheapest up. `taken` counts the earlier ones.
    pub fn choose(
        &self,
        candidates: impl Iterator<Item = Candidate> + Clone,
        taken: u32,
    ) -> Vec<Candidate> {
        let best = candidates.clone().min_by_key(|seam| seam.cost);
        let Some(best) = best.filter(|best| best.cost < UNREACHABLE) else { return Vec::new() };
        let mut chosen = vec![best];
        if !self.takes_several() {
            return chosen;
        }
        let dearest = self.dearest_beside(best.cost, taken);
        let mut left: Vec<Candidate> =
            candidates.filter(|seam| seam.cost <= dearest && !seam.clashes(&best)).collect();
        while (chosen.len() as u32) < self.per_pass.min(self.seams - taken)
            && let Some(&next) = left.iter().min()
        {
            left.retain(|seam| !seam.clashes(&next));
            chosen.push(next);
        }
        chosen
    }
}
