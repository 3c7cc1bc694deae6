//! The ways to make a file smaller, in the order that they are tried.
//!
//! There are three dials: quality, colours and frames. Each is turned down as far as still looks
//! fair before the next is touched. Only then are they all turned further, in the same order, since
//! half the frames look better than all of them in a handful of colours.
//!
//! A fourth dial, the picture's size, is turned only if that is allowed and all the others fail.

use std::iter::once;

use crate::encode::webp::rounding_error;
use crate::encode::{Encoding, Format};
use crate::options::Subsampling;
use crate::pixels::Shape;

pub(super) const QUALITY: usize = 0;
pub(super) const COLOURS: usize = 1;
const FRAMES: usize = 2;
const SIZE: usize = 3;

/// How far a round turns each dial.
struct Round {
    lossy: u8,
    quality: u8,
    colours: u16,
    /// The number of frames is divided by this.
    thinning: usize,
}

const ROUNDS: [Round; 4] = [
    Round { lossy: 100, quality: 40, colours: 64, thinning: 2 },
    Round { lossy: 160, quality: 20, colours: 32, thinning: 6 },
    Round { lossy: 200, quality: 10, colours: 16, thinning: usize::MAX },
    Round { lossy: 255, quality: 1, colours: 4, thinning: usize::MAX },
];
/// At this notch a photo's rounded WebP is not much larger than one of quality 100. Any further, and
/// skies would show bands.
const MAX_ROUNDING: u8 = 18;
/// An animation stays one.
const MIN_FRAMES: usize = 2;
/// One notch takes away `1 / NOTCH` of the colours or the frames.
const NOTCH: usize = 16;
/// The same for the longer side. Bytes go with its square.
const SIZE_NOTCH: usize = 64;

/// How many notches each dial has been turned.
pub(super) type Rung = [usize; 4];

/// Each dial's settings, from the best down.
pub(super) struct Ladder {
    qualities: Vec<Encoding>,
    colours: Vec<Option<u16>>,
    frames: Vec<usize>,
    sizes: Vec<Shape>,
}

/// From `max` down to `min`, a notch at a time.
fn notches(max: usize, min: usize, notch: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(max), move |&count| {
        (count > min).then(|| (count - count.div_ceil(notch)).max(min))
    })
}

fn qualities_from(asked: Encoding, highest: u8) -> impl Iterator<Item = Encoding> {
    (1..=highest).rev().map(move |quality| asked.lossless(false).quality(quality))
}

pub(in crate::encode) fn lossier_gifs(asked: Encoding) -> Vec<Encoding> {
    (asked.lossy..u8::MAX).map(|lossy| asked.lossy(lossy + 1)).collect()
}

pub(in crate::encode) fn lower_webp_qualities(asked: Encoding) -> Vec<Encoding> {
    if let Some(quality) = asked.quality {
        return qualities_from(asked, quality - 1).collect();
    }
    // Rounding bridges the way from lossless to the best quality, which has a third of the bytes.
    let rounded = (1..=MAX_ROUNDING).map(|rounding| Encoding { rounding, ..asked });
    rounded.chain(qualities_from(asked, 100)).collect()
}

pub(in crate::encode) fn lower_qualities_and_chroma(asked: Encoding) -> Vec<Encoding> {
    let (quality, subsampling) = asked.quality_and_subsampling();
    let lower = qualities_from(asked, quality - 1);
    if subsampling == Subsampling::Quarter || asked.subsampling.is_some() {
        return lower.collect();
    }
    // Halving the colour is a notch of its own, or one would take a quarter off the file.
    let full = lower.take_while(|lower| lower.quality_and_subsampling().1 == Subsampling::Full);
    full.chain(qualities_from(asked.subsampling(Subsampling::Quarter), quality.min(93))).collect()
}

fn is_lossless_png(encoding: &Encoding) -> bool {
    encoding.lossless && matches!(encoding.format, Format::Png | Format::Apng)
}

fn fewer_colours(asked: &Encoding) -> impl Iterator<Item = u16> {
    let [.., last] = &ROUNDS;
    let has_dial = asked.format.facts().has_setting("colors") && !is_lossless_png(asked);
    // For a PNG that has no palette yet, a full one is the first notch.
    let had = asked.colors.or((asked.format == Format::Gif).then_some(256));
    let counts = notches(had.unwrap_or(256).into(), last.colours.into(), NOTCH);
    counts.skip(had.is_some().into()).filter(move |_| has_dial).map(|count| count as u16)
}

/// From the full size down to one pixel, in the same proportions.
fn sizes(full: Shape) -> impl Iterator<Item = Shape> {
    let longer = full.width.max(full.height) as usize;
    notches(longer, 1, SIZE_NOTCH).map(move |to| {
        let scaled = |side: u32| ((side as usize * to + longer / 2) / longer).max(1) as u32;
        full.sized(scaled(full.width), scaled(full.height))
    })
}

impl Ladder {
    pub fn new(asked: Encoding, frames: Shape) -> Self {
        let may_drop_frames = asked.any_row().may_drop_frames && !is_lossless_png(&asked);
        let min_frames = if may_drop_frames { MIN_FRAMES } else { frames.count };
        Self {
            qualities: [vec![asked], (asked.any_row().smaller)(asked)].concat(),
            colours: once(asked.colors).chain(fewer_colours(&asked).map(Some)).collect(),
            frames: notches(frames.count, min_frames, NOTCH).collect(),
            sizes: if asked.shrink_to_fit { sizes(frames).collect() } else { vec![frames] },
        }
    }

    /// The encoding at a rung, and the size and number of its frames.
    pub fn at(&self, rung: Rung) -> (Encoding, Shape) {
        let colors = self.colours[rung[COLOURS]];
        let frames = self.sizes[rung[SIZE]].times(self.frames[rung[FRAMES]]);
        (Encoding { colors, ..self.qualities[rung[QUALITY]] }, frames)
    }

    /// The rung at which a round ends.
    fn end_of(&self, round: &Round) -> Rung {
        let is_fair = |encoding: &Encoding| match encoding.format.facts().has_setting("lossy") {
            true => encoding.lossy <= round.lossy,
            false => encoding.quality.is_none_or(|quality| quality >= round.quality),
        };
        let has_enough = |colours: &Option<u16>| colours.is_none_or(|count| count >= round.colours);
        let reached = [
            self.qualities.partition_point(is_fair),
            self.colours.partition_point(has_enough),
            self.frames.partition_point(|&frames| frames >= self.frames[0] / round.thinning),
            0,
        ];
        reached.map(|settings| settings.saturating_sub(1))
    }

    /// Those of the full size, but for the first, which is as was asked.
    pub fn rungs(&self) -> Vec<Rung> {
        let mut rung = Rung::default();
        let mut rungs = Vec::new();
        for end in ROUNDS.iter().map(|round| self.end_of(round)) {
            for dial in [QUALITY, COLOURS, FRAMES] {
                while rung[dial] < end[dial] {
                    rung[dial] += 1;
                    rungs.push(rung);
                }
            }
        }
        rungs
    }

    /// The smaller sizes with the other dials at their fair limits, and then with them at their ends.
    pub fn shrunk_rungs(&self) -> [Vec<Rung>; 2] {
        let [first, .., last] = &ROUNDS;
        [first, last].map(|round| {
            let [quality, colours, frames, _] = self.end_of(round);
            (1..self.sizes.len()).map(|size| [quality, colours, frames, size]).collect()
        })
    }

    pub fn is_rounded(&self, rung: Rung) -> bool {
        self.qualities[rung[QUALITY]].rounding > 0
    }

    /// What a rung has given up, in words.
    pub fn describe(&self, rung: Rung) -> String {
        let (encoding, frames) = self.at(rung);
        let facts = encoding.format.facts();
        let quality = match encoding.quality {
            _ if facts.has_setting("lossy") => format!("lossy {}", encoding.lossy),
            None => format!("levels rounded by up to {}", rounding_error(encoding.rounding)),
            Some(quality) if facts.has_setting("subsampling") => {
                format!("quality {quality}, subsampling {}", encoding.quality_and_subsampling().1)
            }
            Some(quality) => format!("quality {quality}"),
        };
        let colours = format!("{} colours", encoding.colors.unwrap_or(256));
        let size = format!("a size of {}", frames.times(1));
        let frames = format!("{} of {} frames", frames.count, self.frames[0]);
        let turned = [quality, colours, frames, size]
            .into_iter()
            .zip(rung)
            .filter(|(_, notches)| *notches > 0);
        turned.map(|(words, _)| words).collect::<Vec<_>>().join(", ")
    }
}
