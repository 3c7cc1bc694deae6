//! The twin of `kernels/jpeg_quantise.cu`.

use std::array::from_fn;

use rayon::prelude::*;

use super::frames::HostFrames;
use super::pixel::{are_opaque, channel, over};
use crate::backend::ZIGZAG;
use crate::backend::params::{JpegBlock, JpegQuantiser, JpegWriteFormat, MAX_AC_VALUE, STEP_PARTS};
use crate::pixels::Rows;
use crate::runtime::{Result, Runtime};

/// A task takes this many.
const TASK_MCUS: usize = 256;

/// What each sample of a row or column adds to each frequency, in 2^13ths. The rounding is libjpeg's.
const BASIS: [[i32; 8]; 8] = [
    [8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260],
    [8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436],
    [8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633],
    [8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363],
    [8192, -2260, -10703, 6436, 8192, -9633, -4433, 11363],
    [8192, -6437, -4433, 11362, -8192, -2261, 10704, -9633],
    [8192, -9633, 4433, 2259, -8192, 11362, -10704, 6436],
    [8192, -11363, 10703, -9633, 8192, -6437, 4433, -2260],
];

/// For Y, Cb and Cr, in 2^16ths: the shares of red, green and blue, and what centres and rounds them.
const SHARES: [[i32; 4]; 3] = [
    [19595, 38470, 7471, 32768 - (128 << 16)],
    [-11059, -21709, 32768, 32767],
    [32768, -27439, -5329, 32767],
];

type Square = [[i32; 8]; 8];

/// See `JpegBlocks`.
pub(crate) struct Quantised {
    pub(super) blocks: Vec<JpegBlock>,
    pub(super) sets: Vec<u64>,
    pub(super) mcu_blocks: usize,
    pub(super) mcus_across: usize,
}

pub(super) fn quantise_blocks(
    frame: &HostFrames,
    format: &JpegWriteFormat,
    runtime: &Runtime<'_>,
) -> Result<Option<Quantised>> {
    let count = format.blocks(frame.shape) as usize;
    let mcu_blocks = format.mcu_blocks as usize;
    let mut blocks = bytemuck::zeroed_vec(count);
    let mut sets = vec![0; count];
    let task_blocks = TASK_MCUS * mcu_blocks;
    let tasks = blocks.par_chunks_mut(task_blocks).zip(sets.par_chunks_mut(task_blocks));
    let loses_colour = tasks.enumerate().any(|(task, (blocks, sets))| {
        runtime.stop.check().is_ok() && quantise_mcus(frame, format, task * TASK_MCUS, blocks, sets)
    });
    runtime.stop.check()?;
    let mcus_across = format.mcus(frame.shape).0 as usize;
    Ok((!loses_colour).then_some(Quantised { blocks, sets, mcu_blocks, mcus_across }))
}

simd! {
    /// Fills `blocks` and `sets` from MCU `first` on. Says whether it met colour in a grey picture.
    fn quantise_mcus(frame: &HostFrames, format: &JpegWriteFormat, first: usize, blocks: &mut [JpegBlock], sets: &mut [u64]) -> bool {
        let (across, _) = format.mcus(frame.shape);
        let count = format.mcu_blocks as usize;
        let mut mcu = Mcu { frame, format, x: 0, y: 0, pixels: [[0; 16]; 16] };
        for (number, (blocks, sets)) in (first as u32..).zip(blocks.chunks_mut(count).zip(sets.chunks_mut(count))) {
            mcu.load(number % across, number / across);
            if count == 1 && mcu.has_colour() {
                return true;
            }
            for slot in 0..count {
                let component = if count == 6 { slot.saturating_sub(3) } else { slot };
                let quantiser = &format.quantisers[component.min(1)];
                match mcu.samples(slot, component) {
                    Some(samples) => sets[slot] = quantise(&transform(&samples), quantiser, &mut blocks[slot]),
                    None => blocks[slot].values[0] = blocks[slot - 1].values[0],
                }
            }
        }
        false
    }
}

/// The opaque pixels of one MCU. Past the frame's edges, they repeat its last.
struct Mcu<'a> {
    frame: &'a HostFrames,
    format: &'a JpegWriteFormat,
    x: usize,
    y: usize,
    pixels: [[u32; 16]; 16],
}

impl Mcu<'_> {
    #[inline(always)]
    fn load(&mut self, column: u32, row: u32) {
        match self.format.mcu_blocks {
            6 => self.load_square::<16>(column as usize, row as usize),
            _ => self.load_square::<8>(column as usize, row as usize),
        }
    }

    #[inline(always)]
    fn load_square<const SIDE: usize>(&mut self, column: usize, row: usize) {
        self.x = column * SIDE;
        self.y = row * SIDE;
        let last_row = self.frame.shape.height as usize - 1;
        for (y, line) in (self.y..).zip(&mut self.pixels[..SIDE]) {
            let source = &self.frame.row(0, y.min(last_row))[self.x..];
            let mut pixels: [u32; SIDE] = match source.first_chunk() {
                Some(whole) => *whole,
                None => from_fn(|x| source[x.min(source.len() - 1)]),
            };
            if !are_opaque(&pixels) {
                pixels = pixels.map(|pixel| over(pixel, self.format.background));
            }
            line[..SIDE].copy_from_slice(&pixels);
        }
    }

    #[inline(always)]
    fn has_colour(&self) -> bool {
        let pixels = self.pixels[..8].iter().flat_map(|line| &line[..8]);
        pixels.fold(0, |any, pixel| any | (pixel ^ pixel >> 8)) & 0xffff != 0
    }

    /// A block's samples. `None` if it lies wholly outside the frame, and only fills its MCU.
    #[inline(always)]
    fn samples(&self, slot: usize, component: usize) -> Option<Square> {
        let [red, green, blue, offset] = SHARES[component];
        let sample = |pixel: u32| {
            let level = |c: u32| channel(pixel, c) as i32;
            (red * level(0) + green * level(1) + blue * level(2) + offset) >> 16
        };
        let columns = self.frame.shape.width as usize - self.x;
        let rows = self.frame.shape.height as usize - self.y;
        let mut samples = [[0; 8]; 8];
        if self.format.mcu_blocks == 6 && component > 0 {
            for (y, samples) in samples.iter_mut().enumerate() {
                let top = 2 * y.min((rows - 1) / 2);
                let mut sums = [0; 16];
                for (x, sum) in sums.iter_mut().enumerate() {
                    *sum = sample(self.pixels[top][x]) + sample(self.pixels[top + 1][x]);
                }
                for (x, mean) in samples.iter_mut().enumerate() {
                    // Halves round down and up by turns.
                    *mean = (sums[2 * x] + sums[2 * x + 1] + 1 + x as i32 % 2) >> 2;
                }
            }
            return Some(samples);
        }
        let (left, top) = if component == 0 { (slot % 2 * 8, slot / 2 * 8) } else { (0, 0) };
        for (samples, line) in samples.iter_mut().zip(&self.pixels[top..]) {
            let pairs = samples.iter_mut().zip(&line[left..left + 8]);
            pairs.for_each(|(to, &from)| *to = sample(from));
        }
        (left < columns && top < rows).then_some(samples)
    }
}

/// Rows first and then columns. The result is 8 times too large.
#[inline(always)]
fn transform(samples: &Square) -> Square {
    /// Each row of the result weighs the rows of `rows`, and drops `bits` by rounding.
    #[inline(always)]
    fn mix(weight: impl Fn(usize, usize) -> i32, rows: &Square, bits: u32) -> Square {
        let mut mixed = [[1 << (bits - 1); 8]; 8];
        for (to, sums) in mixed.iter_mut().enumerate() {
            for (from, row) in rows.iter().enumerate() {
                let weight = weight(to, from);
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
            }
            sums.iter_mut().for_each(|sum| *sum >>= bits);
        }
        mixed
    }
    let across = mix(|y, x| samples[y][x], &BASIS, 11);
    mix(|frequency, y| BASIS[y][frequency], &across, 15)
}

#[inline(always)]
fn activity_of(sum: u32) -> i32 {
    let padded = sum / 8 + 16;
    let doublings = padded.ilog2() - 4;
    (16 * doublings + (padded >> doublings)) as i32 - 80
}

/// Fills a block of zeros, and gives a bit for each AC value that is not 0.
#[inline(always)]
fn quantise(frequencies: &Square, quantiser: &JpegQuantiser, block: &mut JpegBlock) -> u64 {
    let by_rows = frequencies.as_flattened();
    let mut frequencies = [0; 64];
    frequencies.iter_mut().zip(ZIGZAG).for_each(|(to, at)| *to = by_rows[usize::from(at) % 64]);
    let activity = activity_of(by_rows[1..].iter().map(|value| value.unsigned_abs()).sum());
    let mut parts = [0; 64];
    let mut zones = [0; 64];
    let mut outside = 0u64;
    for at in 0..64 {
        let slope = i32::from(quantiser.slopes[at]);
        let usual = i32::from(quantiser.zones[at]) + ((slope * activity) >> 6);
        zones[at] = usual.max(STEP_PARTS as i32 / 2) as u32;
        parts[at] = (frequencies[at].unsigned_abs() * quantiser.scales[at]) >> 11;
        outside |= u64::from(parts[at] >= zones[at]) << at;
    }

    let signed = |at: usize, steps: u32| steps as i16 * frequencies[at].signum() as i16;
    block.values[0] = signed(0, (parts[0] + STEP_PARTS / 2) / STEP_PARTS);
    let mut set = 0;
    let mut next = 1;
    for at in set_bits(outside & !1) {
        let zero_bits = usize::BITS - (at - next).leading_zeros();
        if parts[at] >= zones[at] + quantiser.zone_after_zeros * zero_bits {
            let steps = (parts[at] + quantiser.rounding) / STEP_PARTS;
            block.values[at] = signed(at, steps.clamp(1, MAX_AC_VALUE));
            set |= 1 << at;
            next = at + 1;
        }
    }
    set
}

/// The places of the bits that are set, from the lowest.
#[inline(always)]
pub(super) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
