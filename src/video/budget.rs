//! Makes a video file fit a byte budget, by giving up some of its sound's bit rate and then its
//! picture's quality.
//!
//! Each trial encodes the file that was first made. The job itself is not run again, since it may be
//! slow, and its input may have been a pipe.

use super::coding::Coding;
use super::encoder::PictureFile;
use super::mux::{Extras, mux};
use super::scratch::Scratch;
use crate::encode::{cannot_fit, warn_of_reduction};
use crate::runtime::{Result, Runtime};

/// Sound may keep this share of the budget, and more if the picture leaves it.
const SOUND_SHARE: f64 = 0.25;
/// Speech is still clear at this many bits a second.
const MIN_BIT_RATE: u64 = 16_000;
/// Encoders miss their marks, so a trial aims at this share of its room.
const AIM: f64 = 0.95;
/// A file that fills this share of the budget is good enough.
const FULL_ENOUGH: f64 = 0.88;
/// An encoder of sound comes near to its bit rate in fewer tries than this.
const MAX_SOUND_TRIALS: usize = 3;

/// A rate factor, and the bytes of the picture that it gave.
#[derive(Clone, Copy)]
struct Trial {
    factor: u32,
    bytes: u64,
}

/// `picture` was made by `coding`, and the file of it and `extras` has `bytes`, which are too many.
pub(super) fn fit(
    picture: PictureFile,
    coding: Coding,
    extras: &mut Option<Extras>,
    bytes: u64,
    max_bytes: u64,
    runtime: &Runtime<'_>,
) -> Result<Scratch> {
    let first = Trial { factor: coding.factor, bytes: picture.file.bytes()? };
    let mut search = Search {
        picture,
        coding,
        extras,
        max_bytes,
        other_bytes: bytes.saturating_sub(first.bytes),
        given_up: Vec::new(),
    };
    let file = match search.reduce_sound(first.bytes, runtime)? {
        Some(file) => file,
        None => search.reduce_picture(first, runtime)?,
    };
    warn_of_reduction(&search.given_up.join(", "), file.bytes()?, max_bytes, runtime);
    Ok(file)
}

struct Search<'s> {
    picture: PictureFile,
    coding: Coding,
    extras: &'s mut Option<Extras>,
    max_bytes: u64,
    /// What the file has besides its picture.
    other_bytes: u64,
    given_up: Vec<String>,
}

impl Search<'_> {
    /// Gives the file if that is enough to make it fit.
    fn reduce_sound(
        &mut self,
        picture_bytes: u64,
        runtime: &Runtime<'_>,
    ) -> Result<Option<Scratch>> {
        let room =
            (SOUND_SHARE * self.max_bytes as f64).max(self.max_bytes as f64 - picture_bytes as f64);
        let tracks = self.extras.as_ref().map_or(0, Extras::sound_count);
        let mut bit_rate =
            (8.0 * self.other_bytes as f64 / self.picture.length / tracks.max(1) as f64) as u64;
        let mut fitting = None;
        for _ in 0..MAX_SOUND_TRIALS {
            let is_too_large =
                tracks > 0 && self.other_bytes as f64 > room && bit_rate > MIN_BIT_RATE;
            let Some(extras) = self.extras.as_mut().filter(|_| is_too_large) else { break };
            let scale = AIM * AIM * room / self.other_bytes as f64;
            bit_rate = MIN_BIT_RATE.max((bit_rate as f64 * scale) as u64);
            extras.encode_sound(Some(bit_rate), runtime)?;
            self.given_up = vec![format!("sound at {} kbit/s", bit_rate / 1000)];
            let Some(file) = mux(&self.picture, &self.coding, self.extras, runtime)? else { break };
            self.other_bytes = file.bytes()?.saturating_sub(picture_bytes);
            fitting = (file.bytes()? <= self.max_bytes).then_some(file);
        }
        Ok(fitting)
    }

    /// Closes in on the lowest rate factor that fits, from a `first` that does not.
    fn reduce_picture(&mut self, first: Trial, runtime: &Runtime<'_>) -> Result<Scratch> {
        let codec = self.coding.codec;
        let mut too_large = first;
        let mut earlier = None;
        let mut best: Option<(Trial, Scratch)> = None;
        loop {
            let fitting = best.as_ref().map(|(trial, _)| *trial);
            let untried =
                too_large.factor + 1..fitting.map_or(codec.factor(1) + 1, |trial| trial.factor);
            if untried.is_empty() {
                break;
            }
            let factor =
                self.estimate(too_large, fitting.or(earlier)).clamp(untried.start, untried.end - 1);
            let coding = Coding { factor, ..self.coding };
            let picture = self.picture.encode_again(&coding, runtime)?;
            let trial = Trial { factor, bytes: picture.file.bytes()? };
            let file = mux(&picture, &coding, self.extras, runtime)?.unwrap_or(picture.file);
            let bytes = file.bytes()?;
            self.other_bytes = bytes.saturating_sub(trial.bytes);
            if bytes > self.max_bytes {
                earlier = Some(std::mem::replace(&mut too_large, trial));
                continue;
            }
            best = Some((trial, file));
            if bytes as f64 >= FULL_ENOUGH * self.max_bytes as f64 {
                break;
            }
        }
        let Some((trial, file)) = best else {
            let smallest = too_large.bytes + self.other_bytes;
            return Err(cannot_fit(
                smallest,
                self.max_bytes,
                "a smaller `width`, or a shorter `duration`",
            ));
        };
        self.given_up.insert(0, format!("quality {}", codec.quality(trial.factor)));
        Ok(file)
    }

    /// The factor that should just fit. The logarithm of a file's size is nearly linear in it.
    fn estimate(&self, known: Trial, other: Option<Trial>) -> u32 {
        let halvings = |from: f64, to: f64| (from / to.max(1.0)).log2();
        let measured = other.map(|other| {
            (f64::from(other.factor) - f64::from(known.factor))
                / halvings(known.bytes as f64, other.bytes as f64)
        });
        let step = measured.filter(|&step| step > 0.0).unwrap_or(self.coding.codec.halving_step());
        let room = AIM * self.max_bytes.saturating_sub(self.other_bytes) as f64;
        (f64::from(known.factor) + step * halvings(known.bytes as f64, room)).round() as u32
    }
}
