//! One small palette for a whole animation. It takes a pass over all frames.

use super::palettes::Palettes;
use super::quantise::{self, Points};
use super::{BATCH_SAMPLES, last};
use crate::backend::params::Region;
use crate::backend::{Backend, Colours, WithPrevious};
use crate::model::{Rect, Result};
use crate::stream::Output;

/// Of a frame in a long animation.
const FEWEST_SAMPLES: usize = 16;

/// Reads `output`, and rewinds it.
pub(super) fn fit<B: Backend>(output: &mut Output<'_, B>, size: usize) -> Result<Palettes> {
    let backend = output.backend.clone();
    let shape = output.header().shape();
    let slots = (BATCH_SAMPLES / shape.count).min(2 * shape.pixels()).max(FEWEST_SAMPLES);
    let mut frames: Vec<Colours> = Vec::new();
    // All colours so far, while they fit.
    let mut exact = Some(Vec::new());
    let mut previous = None;
    while let Some(batch) = output.next(None)? {
        let compared = WithPrevious { frames: &batch.frames, previous: previous.as_ref() };
        let bounds = backend.stage("find changes", || backend.find_changes(&compared))?;
        let regions: Vec<Region> = bounds
            .iter()
            .map(|bounds| Region { rect: bounds.changed.or_one_pixel(), cleared: Rect::EMPTY })
            .collect();
        let find =
            || backend.find_colours(&compared, &regions, slots.next_power_of_two() as u32, false);
        for mut colours in backend.stage("find colours", find)? {
            exact = exact.zip(colours.exact.take()).and_then(|(all, own)| union(all, own, size));
            backend.watch().reserve(size_of_val(&colours.samples[..]) as u64)?;
            backend.watch().push(&mut frames, colours)?;
        }
        previous = Some(last(&batch.frames));
    }
    output.rewind()?;
    if let Some(colours) = exact {
        return Ok(Palettes::only(colours, None));
    }
    let watch = backend.watch();
    let fit = || {
        let points = Points::of(&frames.iter().collect::<Vec<_>>());
        // The transparent entry takes a place, unless that would leave only one colour.
        let colours = quantise::palette(&points, (size - 1).max(2), points.pixels(), 0, 1);
        Ok(Palettes::only(colours, Some(&points)))
    };
    watch.stage("palettes", || watch.parallel(fit))
}

/// `None` if there are more than `most`.
fn union(mut all: Vec<u32>, more: Vec<u32>, most: usize) -> Option<Vec<u32>> {
    all.extend(more);
    all.sort_unstable();
    all.dedup();
    (all.len() <= most).then_some(all)
}
