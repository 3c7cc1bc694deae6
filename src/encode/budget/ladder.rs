//! The ways to make a file smaller, in the order that they are tried.
//!
//! There are three dials: quality, colours and frames. Each is turned down as far as still looks
//! fair before the next is touched. Only then are they all turned further, in the same order, since
//! half the frames look better than all of them in a handful of colours.

use crate::encode::Encoding;
use crate::encode::webp::rounding_error;
use crate::options::Subsampling;

pub(super) const QUALITY: usize = 0;
pub(super) const COLOURS: usize = 1;
const FRAMES: usize = 2;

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

/// How many notches each dial has been turned.
pub(super) type Rung = [usize; 3];

/// Each dial's settings, from the best down.
pub(super) struct Ladder {
    qualities: Vec<Encoding>,
    colours: Vec<Option<u16>>,
    frames: Vec<usize>,
}

/// From `max` down to `min`, a notch at a time.
fn notches(max: usize, min: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(max), move |&count| {
        (count > min).then(|| (count - count.div_ceil(NOTCH)).max(min))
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

impl Ladder {
    pub fn new(asked: Encoding, frames: usize) -> Self {
        let [.., last] = &ROUNDS;
        let row = asked.any_row();
        let max_colours =
            if row.facts.has_setting("colors") { asked.colors.unwrap_or(256) } else { 0 };
        let fewer_colours = notches(max_colours.into(), last.colours.into()).skip(1);
        Self {
            qualities: [vec![asked], (row.smaller)(asked)].concat(),
            colours: [asked.colors]
                .into_iter()
                .chain(fewer_colours.map(|count| Some(count as u16)))
                .collect(),
            frames: notches(frames, if row.may_drop_frames { MIN_FRAMES } else { frames })
                .collect(),
        }
    }

    /// The encoding at a rung, and its number of frames.
    pub fn at(&self, rung: Rung) -> (Encoding, usize) {
        let colors = self.colours[rung[COLOURS]];
        (Encoding { colors, ..self.qualities[rung[QUALITY]] }, self.frames[rung[FRAMES]])
    }

    /// All but the first, which is as was asked.
    pub fn rungs(&self) -> Vec<Rung> {
        let mut rung = Rung::default();
        let mut rungs = Vec::new();
        for round in &ROUNDS {
            let is_fair = |encoding: &Encoding| match encoding.format.facts().has_setting("lossy") {
                true => encoding.lossy <= round.lossy,
                false => encoding.quality.is_none_or(|quality| quality >= round.quality),
            };
            let reach = [
                self.qualities.partition_point(is_fair),
                self.colours
                    .partition_point(|colours| colours.is_none_or(|count| count >= round.colours)),
                self.frames.partition_point(|&frames| frames >= self.frames[0] / round.thinning),
            ];
            for dial in [QUALITY, COLOURS, FRAMES] {
                while rung[dial] + 1 < reach[dial] {
                    rung[dial] += 1;
                    rungs.push(rung);
                }
            }
        }
        rungs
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
        let frames = format!("{frames} of {} frames", self.frames[0]);
        let turned =
            [quality, colours, frames].into_iter().zip(rung).filter(|(_, notches)| *notches > 0);
        turned.map(|(words, _)| words).collect::<Vec<_>>().join(", ")
    }
}
