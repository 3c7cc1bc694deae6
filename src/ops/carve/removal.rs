//! Carves an object away, and chooses the direction of the seams for that.
//!
//! The direction that needs the fewest pixels of seams in all is tried first. That counts the seams
//! that then bring the picture to the size asked for. If it harms what is protected, the other is
//! tried too, and the one that harms less is kept.

use super::carver::Carver;
use super::guide::{PROTECT, REMOVE};
use super::route::check_work;
use crate::backend::{Backend, Frames};
use crate::options::Seamcarve;
use crate::pixels::{Picture, Shape};
use crate::runtime::{Error, ErrorKind, Limits, Result};

/// What a removal has done to what is protected. Less is better, and the first field counts most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Harm {
    protected_pixels_lost: usize,
    distorts_subject: bool,
}

/// A removal in one direction.
struct Trial<'a, B: Backend> {
    carver: Carver<'a, B>,
    harm: Harm,
    /// Whether a search found no way round the protected area.
    is_forced: bool,
}

/// The row with the most pixels to remove, and how many it has.
fn fullest_row(guide: &Picture) -> (u32, u32) {
    let marked =
        |y: u32| guide.line(y as usize).iter().filter(|&pixel| pixel & REMOVE != 0).count() as u32;
    let rows = (0..guide.shape.height).map(|y| (y, marked(y)));
    rows.max_by_key(|&(_, count)| count).unwrap_or_default()
}

fn protected_pixels(guide: &Picture) -> usize {
    guide.pixels.iter().filter(|&pixel| pixel & PROTECT != 0 && pixel & REMOVE == 0).count()
}

/// About how many pixels all seams have, if those of the removal leave `left` of `input`.
fn seam_pixels(goal: &Seamcarve, input: Shape, left: Shape, limits: &Limits) -> u64 {
    if left.pixels() == 0 {
        return u64::MAX;
    }
    let removed = (input.pixels() - left.pixels()) as u64;
    goal.route(input, left, limits).map_or(u64::MAX - 1, |route| removed + route.cut())
}

impl<'a, B: Backend> Carver<'a, B> {
    /// Removes the object that its options mark, if they mark one. It must have taken no step yet.
    /// `goal` has the size that the picture is to have in the end.
    pub fn without_object(self, goal: &Seamcarve, input: Shape) -> Result<Self> {
        let limits = &self.backend.runtime().limits;
        if self.options.remove.is_empty() || self.options.use_map.is_some() {
            return Ok(self);
        }
        let guide = self.download_guide()?;
        let (_, columns) = fullest_row(&guide);
        if columns == 0 {
            return Ok(self);
        }
        let (_, rows) = fullest_row(&guide.transposed());
        let protected = protected_pixels(&guide);
        drop(guide);
        let by_width =
            seam_pixels(goal, input, input.sized(input.width - columns, input.height), limits);
        let by_height =
            seam_pixels(goal, input, input.sized(input.width, input.height - rows), limits);
        let turns = by_height < by_width;

        let first = self.try_removal(turns, protected);
        let best = match first {
            Ok(first) if first.harm == Harm::default() => first,
            Ok(first) => match self.try_removal(!turns, protected) {
                Ok(second) if second.harm < first.harm => second,
                Err(error) if !is_dead_end(&error) => return Err(error),
                _ => first,
            },
            Err(error) if is_dead_end(&error) => self.try_removal(!turns, protected)?,
            Err(error) => return Err(error),
        };
        if best.is_forced {
            self.warn_of_crossing();
        }
        Ok(best.carver)
    }

    fn download_guide(&self) -> Result<Picture> {
        let guide = self.guide.as_ref().ok_or_else(|| Error::internal("a removal has no guide"))?;
        self.backend.download_picture(guide)
    }

    /// Each round makes its seams pass through the object's widest row, so each gains ground.
    /// `protected` counts the picture's protected pixels before the removal.
    fn try_removal(&self, turns: bool, protected: usize) -> Result<Trial<'a, B>> {
        let mut carver = self.for_trial();
        carver.turn(turns)?;
        let mut searched = 0;
        let mut is_forced = false;
        let protected_pixels_lost = loop {
            let guide = carver.download_guide()?;
            let (row, count) = fullest_row(&guide);
            if count == 0 {
                break protected - protected_pixels(&guide);
            }
            let shape = carver.frames.shape();
            if count == shape.width {
                return Err(Error::options(
                    "the area to remove spans the picture, so nothing would be left",
                ));
            }
            searched += u64::from(count) * shape.pixels() as u64;
            check_work(shape, searched, &self.backend.runtime().limits)?;
            self.backend.runtime().report.expect(count.into());
            let (map, forced) = carver.search(count, Some(row))?;
            is_forced |= forced;
            carver.take_seams((map, false), count, false)?;
        };
        carver.turn(false)?;
        let distorts_subject = match self.read_steering()? {
            Some(before) => carver.damage(&before)?.is_some(),
            None => false,
        };
        Ok(Trial { carver, harm: Harm { protected_pixels_lost, distorts_subject }, is_forced })
    }
}

/// Whether a removal has failed because of its direction, so that the other may succeed.
fn is_dead_end(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::BadOptions | ErrorKind::Limit)
}
