//! Lists of the pictures that others refer to. A still needs none, but must read past them.
//! Sections 7.3.2.2, 7.3.6.1 and 7.3.7.

use super::Parsed;
use super::bits::Bits;

#[derive(Default)]
pub(super) struct References {
    pub order_bits: u32,
    /// Each has distances to other pictures: those before, and then those after, nearest first.
    short_term_sets: Vec<Vec<i32>>,
    long_term_count: Option<u32>,
    has_temporal_vectors: bool,
}

impl References {
    /// The most pictures in one list.
    const MAX_PICTURES: u32 = 16;

    pub fn read(&mut self, bits: &mut Bits<'_>) -> Parsed<()> {
        for _ in 0..bits.unsigned(64)? {
            let set = self.short_term_set(bits, false)?;
            self.short_term_sets.push(set);
        }
        if bits.flag()? {
            let count = bits.unsigned(32)?;
            bits.skip(count * (self.order_bits + 1))?;
            self.long_term_count = Some(count);
        }
        self.has_temporal_vectors = bits.flag()?;
        Ok(())
    }

    fn short_term_set(&self, bits: &mut Bits<'_>, is_in_slice: bool) -> Parsed<Vec<i32>> {
        let distance = |bits: &mut Bits<'_>| bits.unsigned(0x7fff).map(|less| less as i32 + 1);
        let mut set = Vec::new();
        if let Some(last) = self.short_term_sets.len().checked_sub(1)
            && bits.flag()?
        {
            let back = if is_in_slice { bits.unsigned(last as u32)? as usize } else { 0 };
            let sign = if bits.flag()? { -1 } else { 1 };
            let shift = sign * distance(bits)?;
            for &earlier in self.short_term_sets[last - back].iter().chain(&[0]) {
                if (bits.flag()? || bits.flag()?) && earlier + shift != 0 {
                    set.push(earlier + shift);
                }
            }
            set.sort_by_key(|&distance| (distance > 0, distance.abs()));
            return Ok(set);
        }
        let counts = [bits.unsigned(Self::MAX_PICTURES)?, bits.unsigned(Self::MAX_PICTURES)?];
        for (sign, count) in [-1, 1].into_iter().zip(counts) {
            let mut sum = 0;
            for _ in 0..count {
                sum += sign * distance(bits)?;
                bits.skip(1)?;
                set.push(sum);
            }
        }
        Ok(set)
    }

    /// Passes over the part of a slice's header that an IDR picture lacks.
    pub fn skip_in_slice(&self, bits: &mut Bits<'_>) -> Parsed<()> {
        bits.skip(self.order_bits)?;
        match bits.flag()? {
            true => bits.index(self.short_term_sets.len() as u32).map(drop)?,
            false => self.short_term_set(bits, true).map(drop)?,
        }
        if let Some(listed) = self.long_term_count {
            let of_list = if listed > 0 { bits.unsigned(listed)? } else { 0 };
            for picture in 0..of_list + bits.unsigned(Self::MAX_PICTURES)? {
                match picture < of_list {
                    true => bits.index(listed).map(drop)?,
                    false => bits.skip(self.order_bits + 1)?,
                }
                if bits.flag()? {
                    bits.skip_codes(1)?;
                }
            }
        }
        bits.skip(self.has_temporal_vectors.into())
    }
}
