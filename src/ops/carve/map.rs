//! Seam maps from a carve's steps, and back.

use std::sync::Arc;

use crate::backend::params::NONE;
use crate::backend::{Backend, CheckedMap, MapFault};
use crate::cpu::apply_to_row;
use crate::ops::step::Step;
use crate::pixels::{Picture, SeamMap, Shape};
use crate::runtime::{Error, Result};

/// Numbers the seams of `steps` on the picture that they began with, up to any scaling.
pub(super) fn number<B: Backend>(backend: &B, steps: &[Step<B>]) -> Result<Option<Picture<u16>>> {
    // Each pixel holds where it was at the start; inserted ones were nowhere.
    let mut state = None;
    let mut turned = false;
    let mut earlier = 0;
    for step in steps {
        match step {
            Step::Transpose => turned = !turned,
            Step::Seams { map, count, insert } => {
                let map = backend.download_map(map)?;
                let (numbers, places) = state.get_or_insert_with(|| {
                    let shape = if turned { map.shape.transposed() } else { map.shape };
                    (
                        Picture::<u16>::blank(shape),
                        Picture::new(shape, (0..shape.pixels() as u32).collect()),
                    )
                });
                let before = if turned { places.transposed() } else { places.clone() };
                for (&place, &number) in before.pixels.iter().zip(&map.pixels) {
                    if (1..=*count).contains(&number.into()) && place != NONE {
                        numbers.pixels[place as usize] = number.saturating_add(earlier);
                    }
                }
                earlier = earlier.saturating_add(*count as u16);
                let nowhere: fn(u32, u32) -> u32 = |_, _| NONE;
                let row = |y: usize| {
                    apply_to_row(before.line(y), map.line(y), *count, insert.then_some(nowhere))
                };
                let rows: Vec<Vec<u32>> = (0..map.shape.height as usize).map(row).collect();
                let shape = map.shape.sized(rows[0].len() as u32, map.shape.height);
                let after = Picture::new(shape, rows.concat());
                *places = if turned { after.transposed() } else { after };
            }
            _ => break,
        }
    }
    Ok(state.map(|(numbers, _)| numbers))
}

impl SeamMap {
    pub(super) fn of<B: Backend>(backend: &B, steps: &[Step<B>]) -> Result<Self> {
        // Whether each round of seams ran across, and whether it inserted.
        let mut rounds = Vec::new();
        let mut turned = false;
        for step in steps {
            turned ^= matches!(step, Step::Transpose);
            if let Step::Seams { insert, .. } = step {
                rounds.push((turned, *insert));
            }
        }
        let one_pass =
            rounds.len() == 1 || rounds.iter().all(|&round| round == (rounds[0].0, false));
        match number(backend, if one_pass { steps } else { &[] })? {
            Some(numbers) => Ok(Self(Arc::new(numbers))),
            None => Err(Error::options(
                "a seam map needs seams along one axis of the unscaled picture, which shrink it or enlarge it by up to half",
            )),
        }
    }

    /// The map for `seams` seams down a picture of `shape`, which is transposed if `turned`.
    pub(super) fn for_change(&self, shape: Shape, turned: bool, seams: u32) -> Result<CheckedMap> {
        let map = if turned { self.0.transposed() } else { Picture::clone(&self.0) };
        if map.shape.size() != shape.size() {
            let picture = if turned { shape.transposed() } else { shape };
            return Err(Error::options(format!(
                "the seam map is {} but the picture is {picture}",
                self.0.shape
            )));
        }
        let (side, line) = if turned { ("height", "column") } else { ("width", "row") };
        CheckedMap::new(map, seams).map_err(|fault| match fault {
            MapFault::Lacks => Error::options(format!(
                "the seam map does not hold {seams} seams that change the {side}"
            )),
            MapFault::Repeats { row, number } => Error::options(format!(
                "the seam map has seam {number} more than once in {line} {row}, so it cannot change the {side}"
            )),
        })
    }
}
