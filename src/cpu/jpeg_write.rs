//! The twin of `kernels/jpeg_write.cu`. Its runs are longer, which changes no bit.

use std::array::from_fn;
use std::ops::Range;

use rayon::prelude::*;

use super::frames::HostFrames;
use super::pixel::{are_opaque, channel, over};
use crate::backend::params::{END_OF_BLOCK, JpegWriteFormat, JpegWriteTables, SIXTEEN_ZEROS};
use crate::backend::{Bits, ZIGZAG};
use crate::pixels::Rows;
use crate::runtime::{Result, Runtime};

const RUN_MCUS: u32 = 256;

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

pub(super) fn encode(
    frame: &HostFrames,
    format: &JpegWriteFormat,
    take: &mut dyn FnMut(Bits<'_>),
    runtime: &Runtime<'_>,
) -> Result<bool> {
    let (across, down) = format.mcus(frame.shape);
    let mcus = across * down;
    let one = |&first: &u32| {
        runtime.stop.check().map(|()| code_run(frame, format, first..mcus.min(first + RUN_MCUS)))
    };
    let firsts: Vec<u32> = (0..mcus).step_by(RUN_MCUS as usize).collect();
    let mut has_colour = false;
    // Small rounds bound the runs that are held.
    for round in firsts.chunks(32 * runtime.workers.count()) {
        for run in
            runtime.workers.parallel(|| round.par_iter().map(one).collect::<Result<Vec<Run>>>())?
        {
            has_colour |= run.has_colour;
            take(Bits { words: &run.words, count: run.bits });
        }
    }
    Ok(has_colour)
}

#[derive(Default)]
struct Run {
    words: Vec<u32>,
    bits: usize,
    /// Its lowest bits are those that fill no word yet.
    last: u64,
    has_colour: bool,
}

simd! {
    fn code_run(frame: &HostFrames, format: &JpegWriteFormat, mcus: Range<u32>) -> Run {
        let (across, _) = format.mcus(frame.shape);
        let mut run = Run::default();
        let mut mcu = Mcu { frame, format, x: 0, y: 0, pixels: [[0; 16]; 16] };
        let mut last_dc = [0; 3];
        // The MCU before the run gives only the DC values that the first is coded against.
        for number in mcus.start.saturating_sub(1)..mcus.end {
            mcu.load(number % across, number / across);
            run.has_colour |= format.mcu_blocks == 1 && mcu.has_colour();
            for slot in 0..format.mcu_blocks as usize {
                let component = if format.mcu_blocks == 6 { slot.saturating_sub(3) } else { slot };
                let tables = &format.tables[component.min(1)];
                let mut block = match mcu.samples(slot, component) {
                    Some(samples) => quantise(&transform(&samples), tables),
                    None => from_fn(|at| if at == 0 { last_dc[component] } else { 0 }),
                };
                let dc = block[0];
                block[0] -= std::mem::replace(&mut last_dc[component], dc);
                if number >= mcus.start {
                    run.code_block(&block, tables);
                }
            }
        }
        run.words.push((run.last << (32 - run.bits % 32)) as u32);
        run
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

/// In the order of a file.
#[inline(always)]
fn quantise(frequencies: &Square, tables: &JpegWriteTables) -> [i16; 64] {
    let mut steps = [0; 64];
    for ((steps, value), divisor) in
        steps.iter_mut().zip(frequencies.as_flattened()).zip(&tables.divisors)
    {
        let rounded = (value.unsigned_abs() + 4 * (divisor & 255)) / 8;
        *steps = ((rounded * (divisor >> 8)) >> 20) as i16 * value.signum() as i16;
    }
    let mut block = [0; 64];
    block.iter_mut().zip(ZIGZAG).for_each(|(to, place)| *to = steps[usize::from(place) % 64]);
    block
}

impl Run {
    /// `block` has a difference in place of its DC value.
    #[inline(always)]
    fn code_block(&mut self, block: &[i16; 64], tables: &JpegWriteTables) {
        self.code_value(&tables.dc, block[0]);
        let is_set = |at: usize| u64::from(block[at] != 0) << at;
        let mut others = (0..64).map(is_set).fold(0, |all, bit| all | bit) >> 1;
        let mut at = 0;
        while others != 0 {
            let zeros = others.trailing_zeros() as usize;
            others >>= zeros + 1;
            at += zeros + 1;
            (0..zeros / 16).for_each(|_| self.code_value(&tables.ac[SIXTEEN_ZEROS.into()..], 0));
            self.code_value(&tables.ac[zeros % 16 * 16..], block[at]);
        }
        if at < 63 {
            self.code_value(&tables.ac[END_OF_BLOCK.into()..], 0);
        }
    }

    /// Adds the code for the number of bits in `value`, and then those bits.
    #[inline(always)]
    fn code_value(&mut self, codes: &[u32], value: i16) {
        let size = 16 - value.unsigned_abs().leading_zeros();
        let extra = (value - i16::from(value < 0)) as u32 & ((1 << size) - 1);
        let code = codes[size as usize];
        let length = (code & 255) + size;
        self.last = self.last << length | u64::from(code >> 8 << size | extra);
        self.bits += length as usize;
        if self.bits / 32 > self.words.len() {
            self.words.push((self.last >> (self.bits % 32)) as u32);
        }
    }
}
