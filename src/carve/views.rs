//! Pictures of the work: energy, seams, and a film of the carving.

use std::time::Duration;

use super::guide::{PROTECT, REMOVE};
use super::map;
use crate::backend::params::WEIGHT_UNIT;
use crate::backend::{Backend, Frames};
use crate::cpu::energy_picture;
use crate::cpu::pixel::{OPAQUE, channel, over};
use crate::job::Step;
use crate::model::{Delay, Energy, Limits, Picture, Result, Shape, Timeline};

pub(super) fn energy<B: Backend>(
    backend: &B,
    picture: &B::Frames,
    guide: Option<&B::Frames>,
    energy: Energy,
) -> Result<B::Frames> {
    let mut costs = energy_picture(&backend.download_picture(picture)?, energy, backend.watch())?;
    let guide = guide
        .map(|guide| backend.download_picture(guide))
        .transpose()?
        .map(|guide| guide.pixels)
        .unwrap_or_default();
    costs
        .pixels
        .iter_mut()
        .zip(&guide)
        .for_each(|(cost, &guide)| *cost += channel(guide, 0) / 2 * WEIGHT_UNIT);
    // Most of a photo costs little, so a square root shows more of it.
    let most = costs.pixels.iter().fold(1, |most, &cost| cost.max(most)) as f32;
    costs.pixels.iter_mut().for_each(|cost| {
        *cost = OPAQUE | (0x01_0101 * (255.0 * (*cost as f32 / most).sqrt()) as u32)
    });
    for (pixel, guide) in costs.pixels.iter_mut().zip(guide) {
        let tint = if guide & REMOVE != 0 {
            0x8000_00ff
        } else {
            0x8000_ff00 * u32::from(guide & PROTECT != 0)
        };
        *pixel = over(tint, *pixel);
    }
    backend.upload_picture(&costs)
}

pub(super) fn seams<B: Backend>(
    backend: &B,
    picture: B::Frames,
    steps: &[Step<B>],
) -> Result<B::Frames> {
    let (scaling, carving) =
        steps.split_at(usize::from(matches!(steps.first(), Some(Step::Resample(_)))));
    let mut picture = backend.download_picture(&Step::apply_all(scaling, backend, picture)?)?;
    let numbers = map::number(backend, carving)?.map(|map| map.pixels).unwrap_or_default();
    let last = numbers.iter().fold(1, |last, &number| number.max(last));
    for (pixel, number) in picture.pixels.iter_mut().zip(numbers).filter(|(_, number)| *number > 0)
    {
        *pixel = OPAQUE | 255 | (u32::from(number) * 220 / u32::from(last)) << 8;
    }
    backend.upload_picture(&picture)
}

/// A film has about this many frames, and holds its first and last a while.
const FILM_FRAMES: u32 = 48;
const FILM_DELAYS: [Duration; 2] = [Duration::from_millis(60), Duration::from_millis(800)];

/// The picture at stages of its carving, each in the corner of a canvas that holds them all.
pub(crate) struct Film<B: Backend> {
    pub(super) shape: Shape,
    steps: Vec<Step<B>>,
    /// For each frame, the steps that are done and the seams of the next that are.
    moments: Vec<(usize, u32)>,
    /// The picture after `done` steps, and whether it lies transposed.
    picture: B::Frames,
    done: usize,
    turned: bool,
}

impl<B: Backend> Film<B> {
    pub(super) fn new(picture: B::Frames, steps: Vec<Step<B>>, limits: &Limits) -> Result<Self> {
        let seams = |step: &Step<B>| if let Step::Seams { count, .. } = step { *count } else { 0 };
        let stride = steps.iter().map(seams).sum::<u32>().div_ceil(FILM_FRAMES).max(1) as usize;
        let (mut now, mut canvas, mut turned, mut moments) =
            (picture.shape(), picture.shape(), false, vec![(0, 0)]);
        for (done, step) in steps.iter().enumerate() {
            match step {
                Step::Seams { count, insert, .. } => {
                    let side = if turned { &mut now.height } else { &mut now.width };
                    *side = if *insert { *side + count } else { *side - count };
                    moments.extend((0..*count).step_by(stride).skip(1).map(|seams| (done, seams)));
                }
                Step::Resample(how) => now = how.output(now),
                _ => {
                    turned = !turned;
                    continue;
                }
            }
            moments.push((done + 1, 0));
            canvas = canvas.sized(canvas.width.max(now.width), canvas.height.max(now.height));
        }
        let shape = canvas.times(moments.len());
        limits.check_output("the film", shape)?;
        Ok(Self { shape, steps, moments, picture, done: 0, turned: false })
    }

    pub(super) fn timeline(&self) -> Timeline {
        let delay = |frame: usize| {
            Delay::new(FILM_DELAYS[usize::from(frame == 0 || frame + 1 == self.shape.count)])
        };
        Timeline { delays: (0..self.shape.count).map(delay).collect(), plays: 0 }
    }

    /// Frames must be asked for in order.
    pub fn frame(&mut self, backend: &B, frame: usize) -> Result<B::Frames> {
        let (done, seams) = self.moments[frame];
        for step in &self.steps[std::mem::replace(&mut self.done, done)..done] {
            self.picture = step.apply(backend, &self.picture)?;
            self.turned ^= matches!(step, Step::Transpose);
        }
        let mut frames = match self.steps.get(done) {
            Some(Step::Seams { map, insert, .. }) => {
                backend.apply_seams(&self.picture, map, seams, *insert)?
            }
            _ => self.picture.clone(),
        };
        if self.turned {
            frames = backend.transpose(&frames)?;
        }
        let (picture, mut canvas) =
            (backend.download_picture(&frames)?, Picture::blank(self.shape));
        canvas.paste(&picture, 0, 0, 0);
        backend.upload_picture(&canvas)
    }
}
