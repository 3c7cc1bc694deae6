//! Fits the probabilities and the loop filter to a picture, and codes the frame header of RFC 6386,
//! section 19.2.

use super::prices::{BOOL_BITS, DEFAULT_PROBABILITIES};
use super::quality::Quality;
use crate::backend::params::{
    VP8_FILTER_TRIALS, VP8_SEGMENT_BRANCHES, VP8_SKIP_BRANCH, Vp8Coding, Vp8Layout, Vp8Statistics,
};
use crate::backend::vp8_tables::KEEP_PROBABILITIES;
use crate::backend::{BoolWriter, Vp8Header};

/// The probability that codes these zeros and ones in the fewest bits.
fn fitted([zeros, ones]: [u32; 2]) -> u8 {
    let all = u64::from(zeros) + u64::from(ones);
    (256 * u64::from(zeros) + all / 2).checked_div(all).map_or(255, |it| it.clamp(1, 255) as u8)
}

/// For each segment, the level that left the least error.
fn filter_levels(statistics: &Vp8Statistics, quality: &Quality) -> [i32; 4] {
    const TRIALS: usize = VP8_FILTER_TRIALS as usize;
    std::array::from_fn(|segment| {
        let errors = statistics.filter_errors.as_chunks::<TRIALS>().0[segment];
        let levels = quality.for_backend.filter_levels.as_chunks::<TRIALS>().0[segment];
        errors.into_iter().zip(levels).min().map_or(0, |(_, level)| level.into())
    })
}

fn put_flag(writer: &mut BoolWriter, flag: bool) {
    writer.put_number(flag.into(), 1);
}

/// A number that is left out if it is 0.
fn put_signed(writer: &mut BoolWriter, number: i32, bits: u32) {
    put_flag(writer, number != 0);
    if number != 0 {
        writer.put_number(number.unsigned_abs(), bits);
        put_flag(writer, number < 0);
    }
}

/// Replaces each default whose replacement saves more than it takes.
fn put_token_probabilities(writer: &mut BoolWriter, counts: &[[u32; 2]], probabilities: &mut [u8]) {
    let bool_bits = &*BOOL_BITS;
    for ((probability, &[zeros, ones]), keep) in
        probabilities.iter_mut().zip(counts).zip(KEEP_PROBABILITIES)
    {
        let bits_with = |probability: u8| {
            let [zero, one] = bool_bits[usize::from(probability)];
            zeros as f32 * zero + ones as f32 * one
        };
        let better = fitted([zeros, ones]);
        let [to_keep, to_replace] = bool_bits[usize::from(keep)];
        let replaces = bits_with(better) + to_replace + 8.0 < bits_with(*probability) + to_keep;
        writer.put(replaces, keep);
        if replaces {
            writer.put_number(better.into(), 8);
            *probability = better;
        }
    }
}

pub(super) fn header(
    layout: &Vp8Layout,
    statistics: &Vp8Statistics,
    quality: &Quality,
) -> Vp8Header {
    let counts = statistics.branches.as_chunks::<2>().0;
    let mut probabilities = *DEFAULT_PROBABILITIES;
    for branch in VP8_SEGMENT_BRANCHES as usize..=VP8_SKIP_BRANCH as usize {
        probabilities[branch] = fitted(counts[branch]);
    }
    let segment_sizes = counts[VP8_SEGMENT_BRANCHES as usize + 1..][..2].as_flattened();
    let used = || (0..4).filter(|&segment| segment_sizes[segment] > 0);
    let first = used().next().unwrap_or(0);
    let levels = filter_levels(statistics, quality);
    let settings = |segment: usize| (quality.indices[segment], levels[segment]);
    let has_segments = used().any(|segment| settings(segment) != settings(first));

    let mut writer = BoolWriter::new();
    // The usual colours, and samples that must be clamped.
    writer.put_number(0, 2);
    put_flag(&mut writer, has_segments);
    if has_segments {
        // A map of the segments, and their settings as absolute values.
        writer.put_number(0b111, 3);
        for (values, bits) in [(quality.indices, 7), (levels, 6)] {
            for (value, &size) in values.into_iter().zip(segment_sizes) {
                put_signed(&mut writer, if size > 0 { value } else { 0 }, bits);
            }
        }
        for &probability in &probabilities[VP8_SEGMENT_BRANCHES as usize..][..3] {
            put_flag(&mut writer, probability != 255);
            if probability != 255 {
                writer.put_number(probability.into(), 8);
            }
        }
    }
    // The normal filter. A level of 0 here would turn it off in every segment.
    put_flag(&mut writer, false);
    writer.put_number(used().map(|segment| levels[segment]).max().unwrap_or(0) as u32, 6);
    // No sharpness, no levels by mode, and one partition of tokens.
    writer.put_number(0, 3 + 1 + 2);
    writer.put_number(quality.indices[first] as u32, 7);
    quality.offsets.into_iter().for_each(|offset| put_signed(&mut writer, offset, 4));
    // No later frame inherits the probabilities.
    put_flag(&mut writer, false);
    put_token_probabilities(&mut writer, counts, &mut probabilities);
    put_flag(&mut writer, layout.has_flags != 0);
    if layout.has_flags != 0 {
        writer.put_number(probabilities[VP8_SKIP_BRANCH as usize].into(), 8);
    }
    Vp8Header { coding: Vp8Coding { probabilities, has_segments: has_segments.into() }, writer }
}
