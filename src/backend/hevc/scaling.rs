//! Scaling lists, which weigh each frequency's quantiser. Sections 7.3.4 and 7.4.5.

use super::Parsed;
use super::bits::{Bits, OUT_OF_RANGE};

/// Table 7-6, for intra blocks.
const DEFAULT: [u8; 64] = [
    16, 16, 16, 16, 16, 16, 16, 16, 16, 16, 17, 16, 17, 16, 17, 18, 17, 18, 18, 17, 18, 21, 19, 20,
    21, 20, 19, 21, 24, 22, 22, 24, 24, 22, 22, 24, 25, 25, 27, 30, 27, 25, 25, 29, 31, 35, 35, 31,
    29, 36, 41, 44, 41, 36, 47, 54, 54, 47, 65, 70, 65, 88, 88, 115,
];
const FLAT: u8 = 16;

/// For the intra blocks of each size from 4 to 32, and for each plane.
#[derive(Clone)]
pub(crate) struct ScalingLists {
    /// In diagonal order. Blocks of 4x4 use the first 16.
    pub weights: [[[u8; 64]; 3]; 4],
    /// In blocks of 16 and 32, the first coefficient has a weight of its own.
    pub dc: [[u8; 3]; 4],
}

impl ScalingLists {
    pub(super) const DEFAULT: Self = Self {
        weights: [[[FLAT; 64]; 3], [DEFAULT; 3], [DEFAULT; 3], [DEFAULT; 3]],
        dc: [[FLAT; 3]; 4],
    };

    pub(super) fn parse(bits: &mut Bits<'_>) -> Parsed<Self> {
        let mut lists = Self::DEFAULT;
        for size in 0..4 {
            // The lists for inter blocks come second, and are dropped.
            let planes = if size == 3 { 1 } else { 3 };
            for list in 0..2 * planes {
                let (weights, dc) = match bits.flag()? {
                    true => explicit(bits, size)?,
                    false => match bits.unsigned(list as u32)? as usize {
                        _ if list >= planes => continue,
                        0 => continue,
                        back => (lists.weights[size][list - back], lists.dc[size][list - back]),
                    },
                };
                if list < planes {
                    lists.weights[size][list] = weights;
                    lists.dc[size][list] = dc;
                }
            }
        }
        for plane in 1..3 {
            lists.weights[3][plane] = lists.weights[2][plane];
            lists.dc[3][plane] = lists.dc[2][plane];
        }
        Ok(lists)
    }
}

fn explicit(bits: &mut Bits<'_>, size: usize) -> Parsed<([u8; 64], u8)> {
    let dc = if size >= 2 { (bits.signed(-7..=247)? + 8) as u8 } else { 8 };
    let mut weights = [FLAT; 64];
    let mut last = dc;
    for weight in &mut weights[..if size == 0 { 16 } else { 64 }] {
        last = last.wrapping_add_signed(bits.signed(-128..=127)? as i8);
        *weight = last;
    }
    if weights.contains(&0) { Err(OUT_OF_RANGE) } else { Ok((weights, dc)) }
}
