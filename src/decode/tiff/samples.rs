//! The numbers in a TIFF's rows, as levels of 8 bits or 16.

use super::compression::Compression;
use super::{broken, unsupported};
use crate::decode::metadata::directory::{ByteOrder, Directory};
use crate::decode::metadata::tag;
use crate::pixels::Depth;
use crate::runtime::Result;

/// Beyond this it is an instrument's bands, and no picture.
const MAX_SAMPLES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Unsigned,
    Signed,
    Float,
    /// Floats in Lab's own units.
    FloatLab,
}

#[derive(Clone, Copy, PartialEq)]
enum Predictor {
    None,
    /// Each sample is its difference from the one to its left.
    Differences,
    /// A row has every sample's highest byte first, and so on, and then differences of bytes.
    Bytes,
}

pub(super) struct Samples {
    /// To a pixel.
    pub count: usize,
    pub bits: usize,
    kind: Kind,
    order: ByteOrder,
    is_planar: bool,
    predictor: Predictor,
}

impl Samples {
    pub fn read(page: &Directory<'_>, compression: &Compression<'_>) -> Result<Self> {
        let likely = if matches!(compression, Compression::OldJpeg(_)) { 3 } else { 1 };
        let count = page.number(tag::SAMPLES_PER_PIXEL).unwrap_or(likely) as usize;
        if !(1..=MAX_SAMPLES).contains(&count) {
            return Err(unsupported(format!("{count} samples to a pixel")));
        }
        let bits = page.number(tag::BITS_PER_SAMPLE).unwrap_or(1);
        if page.numbers(tag::BITS_PER_SAMPLE).take(count).any(|other| other != bits) {
            return Err(unsupported("channels of different depths"));
        }
        let is_lab = page.number(tag::PHOTOMETRIC) == Some(8);
        let kind = match (page.number(tag::SAMPLE_FORMAT).unwrap_or(1), bits) {
            (1 | 4, 1..=32 | 64) => Kind::Unsigned,
            // Lab has its own rule for signs, whatever this tag says.
            (2, 1..=32 | 64) if is_lab => Kind::Unsigned,
            (2, 1..=32 | 64) => Kind::Signed,
            (3, 16 | 32 | 64) if is_lab => Kind::FloatLab,
            (3, 16 | 32 | 64) => Kind::Float,
            (3, _) => return Err(unsupported(format!("floats of {bits} bits"))),
            (5 | 6, _) => return Err(unsupported("complex samples")),
            (other, _) => {
                return Err(unsupported(format!("samples of type {other} and {bits} bits")));
            }
        };
        let predictor = match page.number(tag::PREDICTOR).filter(|_| compression.takes_predictor())
        {
            None | Some(0 | 1) => Predictor::None,
            Some(2) if matches!(bits, 8 | 16 | 32 | 64) => Predictor::Differences,
            Some(3) if matches!(kind, Kind::Float | Kind::FloatLab) => Predictor::Bytes,
            Some(other) => return Err(unsupported(format!("predictor {other} on {bits} bits"))),
        };
        let is_planar = page.number(tag::PLANAR) == Some(2);
        let samples =
            Self { count, bits: bits as usize, kind, order: page.file.order, is_planar, predictor };
        match compression {
            Compression::Fax(_) if bits != 1 || samples.in_a_plane() != 1 => {
                Err(broken("its fax is not black and white"))
            }
            Compression::Jpeg(_) | Compression::OldJpeg(_) | Compression::WebP if bits != 8 => {
                Err(unsupported(format!("JPEG or WebP of {bits} bits")))
            }
            _ => Ok(samples),
        }
    }

    pub fn depth(&self) -> Depth {
        if self.bits > 8 { Depth::Sixteen } else { Depth::Eight }
    }

    /// The highest level that [`Self::unpack`] gives.
    pub fn highest(&self) -> u16 {
        if self.bits > 8 { 0xffff } else { 0xff }
    }

    pub fn planes(&self) -> usize {
        if self.is_planar { self.count } else { 1 }
    }

    pub fn in_a_plane(&self) -> usize {
        self.count / self.planes()
    }

    pub fn row_bytes(&self, width: usize) -> usize {
        (width * self.in_a_plane() * self.bits).div_ceil(8)
    }

    /// Whether a row's bytes are its levels, pixel by pixel.
    pub fn are_bytes(&self) -> bool {
        self.bits == 8 && self.kind == Kind::Unsigned && self.planes() == 1
    }

    pub fn is_three_plain_bytes(&self) -> bool {
        self.are_bytes() && self.count == 3 && self.predictor == Predictor::None
    }

    pub fn undo_predictor(&self, row: &mut [u8]) {
        let step = self.in_a_plane();
        match (self.predictor, self.bits) {
            (Predictor::None, _) => {}
            (Predictor::Differences, 8) => add_up::<1>(row, step, self.order),
            (Predictor::Differences, 16) => add_up::<2>(row, step, self.order),
            (Predictor::Differences, 32) => add_up::<4>(row, step, self.order),
            (Predictor::Differences, _) => add_up::<8>(row, step, self.order),
            (Predictor::Bytes, bits) => {
                add_up::<1>(row, step, self.order);
                let sorted = row.to_vec();
                let count = row.len() / (bits / 8);
                for (at, sample) in row.chunks_mut(bits / 8).enumerate() {
                    let bytes = sorted[at..].iter().step_by(count);
                    self.order
                        .put(bytes.fold(0, |high, &byte| high << 8 | u64::from(byte)), sample);
                }
            }
        }
    }

    /// Reads one plane's row into its places among `levels`, which has every sample of each pixel.
    pub fn unpack(&self, row: &[u8], plane: usize, levels: &mut [u16]) {
        let places = levels[plane..].iter_mut().step_by(self.planes());
        let Self { bits, order, .. } = *self;
        match (self.kind, bits) {
            (Kind::Unsigned, 8) => places.zip(row).for_each(|(level, &byte)| *level = byte.into()),
            (Kind::Unsigned, 16) => {
                let samples = row.as_chunks::<2>().0;
                places
                    .zip(samples)
                    .for_each(|(level, sample)| *level = order.number(sample) as u16);
            }
            (Kind::Unsigned, 1 | 2 | 4) => {
                let mask = (1 << bits) - 1;
                let scale = 0xff / mask;
                for (at, level) in (0..).step_by(bits).zip(places) {
                    *level = (u16::from(row[at / 8]) >> (8 - bits - at % 8) & mask) * scale;
                }
            }
            (Kind::Float, 32) => {
                for (level, sample) in places.zip(row.as_chunks::<4>().0) {
                    *level = self.scaled(f32::from_bits(order.number(sample) as u32).into());
                }
            }
            _ if bits % 8 == 0 => {
                let numbers = row.chunks(bits / 8).map(|sample| order.number(sample));
                let channels = (plane..plane + self.in_a_plane()).cycle();
                for ((level, number), channel) in places.zip(numbers).zip(channels) {
                    *level = self.level(number, channel);
                }
            }
            _ => {
                for (at, level) in (0usize..).step_by(bits).zip(places) {
                    let end = (at + bits).div_ceil(8);
                    let number = ByteOrder::Big.number(&row[at / 8..end]) >> (8 * end - at - bits);
                    *level = self.level(number & ((1 << bits) - 1), plane);
                }
            }
        }
    }

    /// Whole numbers span their range, and floats go from 0 to 1.
    fn level(&self, number: u64, channel: usize) -> u16 {
        let range = (u64::MAX >> (64 - self.bits)) as f64;
        let float = || match self.bits {
            16 => half::f16::from_bits(number as u16).to_f64(),
            32 => f32::from_bits(number as u32).into(),
            _ => f64::from_bits(number),
        };
        let share = match (self.kind, channel) {
            (Kind::Unsigned, _) => number as f64 / range,
            (Kind::Signed, _) => (number ^ 1 << (self.bits - 1)) as f64 / range,
            // As whole numbers hold them: lightness up to 100, and a and b in two's complement.
            (Kind::FloatLab, 0) => float() / 100.0,
            (Kind::FloatLab, 1 | 2) => (float().clamp(-128.0, 127.0) / 256.0).rem_euclid(1.0),
            (Kind::Float | Kind::FloatLab, _) => float(),
        };
        self.scaled(share)
    }

    #[inline]
    fn scaled(&self, share: f64) -> u16 {
        ((share * f64::from(self.highest()) + 0.5) as u16).min(self.highest())
    }
}

/// Adds to each number of `N` bytes the one that is `step` before it.
fn add_up<const N: usize>(row: &mut [u8], step: usize, order: ByteOrder) {
    let numbers = row.as_chunks_mut::<N>().0;
    for at in step..numbers.len() {
        let sum = order.number(&numbers[at]).wrapping_add(order.number(&numbers[at - step]));
        order.put(sum, &mut numbers[at]);
    }
}
