//! The ways to make a file smaller, in the order that they are tried.
//!
//! There are three dials: quality, colours and frames. Each is turned down as far as still looks
//! fair before the next is touched. Only then are they all turned further, in the same order, since
//! half the frames look better than all of them in a handful of colours.

use crate::options::{Encoding, Format, Subsampling};

pub(super) const QUALITY: usize = 0;
pub(super) const COLOURS: usize = 1;
const FRAMES: usize = 2;

/// How far a round turns each dial.
struct Round {
    lossy: u8,
    quality: u8,
    colours: u16,
    /// One frame in so many is left.
    thinning: usize,
}

const ROUNDS: [Round; 4] = [
    Round { lossy: 100, quality: 40, colours: 64, thinning: 2 },
    Round { lossy: 160, quality: 20, colours: 32, thinning: 6 },
    Round { lossy: 200, quality: 10, colours: 16, thinning: usize::MAX },
    Round { lossy: 255, quality: 1, colours: 4, thinning: usize::MAX },
];
/// With more, a WebP that is nearly lossless looks no better than a lossy one.
const MOST_ROUNDED_BITS: u8 = 4;
/// An animation stays one.
const FEWEST_FRAMES: usize = 2;
/// A notch takes one in so many of the colours or the frames.
const NOTCH: usize = 16;

/// How many notches each dial has been turned.
pub(super) type Rung = [usize; 3];

/// Each dial's settings, from the best down.
pub(super) struct Ladder {
    qualities: Vec<Encoding>,
    colours: Vec<Option<u16>>,
    frames: Vec<usize>,
}

/// From `most` down to `least`, a notch at a time.
fn notches(most: usize, least: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(most), move |&count| {
        (count > least).then(|| (count - count.div_ceil(NOTCH)).max(least))
    })
}

fn lower_qualities(asked: Encoding) -> Vec<Encoding> {
    let from = |asked: Encoding, highest: u8| {
        (1..=highest).rev().map(move |quality| asked.lossless(false).quality(quality))
    };
    match asked.format {
        Format::Gif => (asked.lossy..u8::MAX).map(|lossy| asked.lossy(lossy + 1)).collect(),
        Format::WebP => match asked.quality {
            Some(quality) => from(asked, quality - 1).collect(),
            // From lossless, even the best quality may halve the file.
            None => {
                let rounded =
                    (1..=MOST_ROUNDED_BITS).map(|rounded_bits| Encoding { rounded_bits, ..asked });
                rounded.chain(from(asked, 100)).collect()
            }
        },
        Format::Jpeg => match asked.for_jpeg() {
            // Halving the colour is a notch of its own, or one would take a quarter off the file.
            (quality, Subsampling::Full) if asked.subsampling.is_none() => {
                let is_full = |lower: &Encoding| lower.for_jpeg().1 == Subsampling::Full;
                let full = from(asked, quality - 1).take_while(is_full);
                full.chain(from(asked.subsampling(Subsampling::Quarter), quality.min(93))).collect()
            }
            (quality, _) => from(asked, quality - 1).collect(),
        },
        _ => Vec::new(),
    }
}

impl Ladder {
    pub fn new(asked: Encoding, frames: usize) -> Self {
        let [.., last] = &ROUNDS;
        let most_colours =
            if asked.format == Format::Gif { asked.colors.unwrap_or(256) } else { 0 };
        let fewer_colours = notches(most_colours.into(), last.colours.into()).skip(1);
        let can_thin = matches!(asked.format, Format::Gif | Format::WebP);
        Self {
            qualities: [vec![asked], lower_qualities(asked)].concat(),
            colours: [asked.colors]
                .into_iter()
                .chain(fewer_colours.map(|count| Some(count as u16)))
                .collect(),
            frames: notches(frames, if can_thin { FEWEST_FRAMES } else { frames }).collect(),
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
            let is_fair = |encoding: &Encoding| match encoding.format {
                Format::Gif => encoding.lossy <= round.lossy,
                _ => encoding.quality.is_none_or(|quality| quality >= round.quality),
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

    /// What a rung has given up, in words.
    pub fn describe(&self, rung: Rung) -> String {
        let (encoding, frames) = self.at(rung);
        let quality = match (encoding.format, encoding.quality) {
            (Format::Gif, _) => format!("lossy {}", encoding.lossy),
            (_, None) => format!("levels rounded by up to {}", (1 << encoding.rounded_bits) / 2),
            (Format::Jpeg, Some(quality)) => {
                format!("quality {quality}, subsampling {}", encoding.for_jpeg().1)
            }
            (_, Some(quality)) => format!("quality {quality}"),
        };
        let colours = format!("{} colours", encoding.colors.unwrap_or(256));
        let frames = format!("{frames} of {} frames", self.frames[0]);
        let turned =
            [quality, colours, frames].into_iter().zip(rung).filter(|(_, notches)| *notches > 0);
        turned.map(|(words, _)| words).collect::<Vec<_>>().join(", ")
    }
}
