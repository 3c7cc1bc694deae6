//! The twin of `kernels/deflate_links.cu` and `kernels/deflate.cu`. It seeks matches only at the
//! places where a token may start.

use std::ops::Range;

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::backend::params;
use crate::backend::params::{
    CHAIN_AHEAD, CHAIN_DEPTH, DISTANCE_TOKEN, DeflateCodes, FIRST_DISTANCE_SYMBOL, HASH_BITS,
    HASH_FACTOR, LAZY_BITS, LENGTH_TOKEN, LITERAL_BITS, MATCH_BITS, PngBand, RunPlace, RunSummary,
    USUAL_MATCH_BITS,
};
use crate::runtime::{Result, Runtime};

const MIN_MATCH: usize = params::MIN_MATCH as usize;
const MAX_MATCH: usize = params::MAX_MATCH as usize;
const MAX_DISTANCE: usize = params::MAX_DISTANCE as usize;
/// A task takes this many runs. It links the window before them again, which costs about one more.
const TASK_RUNS: usize = 32;

/// Each run's tokens and summary. `bytes` are the band's, with their padding.
pub(super) fn find_tokens(
    bytes: &[u8],
    band: &PngBand,
    hashed_bytes: u32,
    runtime: &Runtime<'_>,
) -> Result<Vec<(Vec<u16>, RunSummary)>> {
    let runs: Vec<Range<usize>> = band.runs().collect();
    let of_task = |runs: &[Range<usize>]| {
        runtime.stop.check()?;
        let first = runs[0].start.saturating_sub(MAX_DISTANCE);
        let bytes = &bytes[first..];
        let links = link_places(bytes, runs[runs.len() - 1].end - first, hashed_bytes);
        let window = Window { bytes, links: &links, row_bytes: band.row_bytes as usize };
        Ok(Vec::from_iter(
            runs.iter().map(|run| parse(&window, run.start - first..run.end - first)),
        ))
    };
    let tasks: Vec<_> = runs.par_chunks(TASK_RUNS).map(of_task).collect::<Result<_>>()?;
    Ok(tasks.into_iter().flatten().collect())
}

#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytemuck::pod_read_unaligned(&bytes[at..at + 8]))
}

#[inline(always)]
fn common_length(bytes: &[u8], at: usize, other: usize, limit: usize) -> usize {
    let mut length = 0;
    while length < limit {
        let differing = word_at(bytes, at + length) ^ word_at(bytes, other + length);
        if differing != 0 {
            return limit.min(length + differing.trailing_zeros() as usize / 8);
        }
        length += 8;
    }
    limit
}

simd! {
    /// For the first `count` places.
    fn link_places(bytes: &[u8], count: usize, hashed_bytes: u32) -> Vec<u16> {
        let mask = u32::MAX >> (32 - 8 * hashed_bytes);
        let mut after_last = [0u32; 1 << HASH_BITS];
        let mut links = vec![0; count];
        let mut stretch_end = 0;
        for (at, link) in links.iter_mut().enumerate() {
            let mut key = word_at(bytes, at) as u32 & mask;
            if key == ((key & 255) * 0x0101_0101) & mask {
                if at >= stretch_end {
                    stretch_end = at + 1 + common_length(bytes, at, at + 1, count + MAX_MATCH - at);
                }
                let stretch = (stretch_end - at).min(MAX_MATCH);
                let following = word_at(bytes, at + stretch) as u32 & 0xffff;
                key = key & 255 | following << 8 | (stretch as u32) << 24;
            }
            let hash = key.wrapping_mul(HASH_FACTOR) >> (32 - HASH_BITS);
            let after = std::mem::replace(&mut after_last[hash as usize], at as u32 + 1) as usize;
            let distance = at + 1 - after;
            *link = if (after > 0) & (distance <= MAX_DISTANCE) { distance as u16 } else { 0 };
        }
        links
    }
}

#[inline(always)]
fn length_bits(value: u32) -> u32 {
    if value == 255 { 0 } else { (value | 4).ilog2() - 2 }
}

#[inline(always)]
fn distance_bits(value: u32) -> u32 {
    (value | 2).ilog2() - 1
}

/// Its number, and how many of the token's lowest bits follow it.
#[inline(always)]
fn symbol_of(token: u32) -> (usize, u32) {
    if token < LENGTH_TOKEN {
        return (token as usize, 0);
    }
    if let Some(value) = token.checked_sub(DISTANCE_TOKEN) {
        let bits = distance_bits(value);
        return ((FIRST_DISTANCE_SYMBOL + 2 * bits + (value >> bits)) as usize, bits);
    }
    let value = token - LENGTH_TOKEN;
    let bits = length_bits(value);
    (if value == 255 { 285 } else { (257 + 4 * bits + (value >> bits)) as usize }, bits)
}

#[derive(Clone, Copy)]
struct Match {
    length: usize,
    distance: usize,
    /// In bits. With 0 there is no match.
    saving: i32,
}

const NO_MATCH: Match = Match { length: MIN_MATCH - 1, distance: 0, saving: 0 };

/// A task's bytes, from the first that its matches can reach.
struct Window<'a> {
    bytes: &'a [u8],
    links: &'a [u16],
    row_bytes: usize,
}

impl Window<'_> {
    #[inline(always)]
    fn consider(&self, at: usize, distance: usize, limit: usize, best: &mut Match) {
        // A longer match has the best one's last two bytes, and the next.
        let tail = at + best.length - 2;
        if (word_at(self.bytes, tail) ^ word_at(self.bytes, tail - distance)) & 0xff_ffff != 0 {
            return;
        }
        let length = common_length(self.bytes, at, at - distance, limit);
        if length <= best.length {
            return;
        }
        let is_usual = distance == 1 || distance == self.row_bytes;
        let symbols = if is_usual { USUAL_MATCH_BITS } else { MATCH_BITS };
        let extra = length_bits((length - MIN_MATCH) as u32) + distance_bits(distance as u32 - 1);
        let saving = length as i32 * LITERAL_BITS - symbols - extra as i32;
        if saving > best.saving {
            *best = Match { length, distance, saving };
        }
    }

    #[inline(always)]
    fn best_match(&self, at: usize, end: usize) -> Match {
        let limit = (end - at).min(MAX_MATCH);
        let reach = at.min(MAX_DISTANCE);
        let mut best = NO_MATCH;
        for distance in [1, self.row_bytes] {
            if distance <= reach && best.length < limit {
                self.consider(at, distance, limit, &mut best);
            }
        }
        for from in [at, at + CHAIN_AHEAD as usize] {
            let mut distance = 0;
            for _ in 0..CHAIN_DEPTH {
                if best.length >= limit {
                    break;
                }
                let link = usize::from(self.links[from - distance]);
                distance += link;
                if link == 0 || distance > reach {
                    break;
                }
                self.consider(at, distance, limit, &mut best);
            }
        }
        best
    }
}

simd! {
    fn parse(window: &Window<'_>, run: Range<usize>) -> (Vec<u16>, RunSummary) {
        let mut summary = RunSummary::zeroed();
        let mut tokens = Vec::with_capacity(run.len());
        let mut put = |token: u32| {
            tokens.push(token as u16);
            summary.counts[symbol_of(token).0] += 1;
        };
        let mut at = run.start;
        let mut own = window.best_match(at, run.end);
        while at < run.end {
            let next = if own.length < MAX_MATCH { window.best_match(at + 1, run.end) } else { NO_MATCH };
            if own.saving == 0 || next.saving > own.saving + LAZY_BITS {
                put(window.bytes[at].into());
                at += 1;
                own = next;
            } else {
                put(LENGTH_TOKEN + (own.length - MIN_MATCH) as u32);
                put(DISTANCE_TOKEN + own.distance as u32 - 1);
                at += own.length;
                own = window.best_match(at, run.end);
            }
        }
        tokens.shrink_to_fit();
        summary.tokens = tokens.len() as u32;
        for (&byte, weight) in window.bytes[run].iter().rev().zip(1u32..u32::MAX) {
            summary.sum = summary.sum.wrapping_add(byte.into());
            summary.weighted_sum = summary.weighted_sum.wrapping_add(weight.wrapping_mul(byte.into()).into());
        }
        (tokens, summary)
    }
}

pub(super) fn code_tokens(
    tokens: &[Vec<u16>],
    codes: &[DeflateCodes],
    places: &[RunPlace],
    out: &mut [u8],
    runtime: &Runtime<'_>,
) -> Result<()> {
    let code = |(tokens, place): (&Vec<u16>, &RunPlace)| {
        runtime.stop.check()?;
        Ok(code_run(tokens, &codes[place.codes as usize], (place.first_bit % 8) as u32))
    };
    let runs = tokens.par_iter().zip(places).with_min_len(TASK_RUNS / 4);
    for (bytes, place) in runs.map(code).collect::<Result<Vec<_>>>()?.iter().zip(places) {
        let out = &mut out[(place.first_bit / 8) as usize..];
        out.iter_mut().zip(bytes).for_each(|(byte, bits)| *byte |= bits);
    }
    Ok(())
}

simd! {
    /// The codes start after `count` bits of the first byte.
    fn code_run(tokens: &[u16], codes: &DeflateCodes, mut count: u32) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(tokens.len() + 8);
        let mut pending = 0;
        for token in tokens.iter().map(|&token| u32::from(token)) {
            let (number, extra_bits) = symbol_of(token);
            let code = codes.by_symbol[number];
            let length = code & 255;
            let extra = token & ((1 << extra_bits) - 1);
            pending |= u64::from(code >> 8 | extra << length) << count;
            count += length + extra_bits;
            if count >= 32 {
                bytes.extend((pending as u32).to_le_bytes());
                pending >>= 32;
                count -= 32;
            }
        }
        bytes.extend((pending as u32).to_le_bytes());
        bytes
    }
}
