//! The probabilities with which each context of a tile starts.

use super::normative::{levels, modes};
use crate::backend::params::{AV1_SIZES, Av1Distribution};

const EVEN_TRANSFORMS: [u16; 4] = [6554, 13_107, 19_661, 26_214];

fn distribution(cumulative: &[u16]) -> Av1Distribution {
    let later = std::array::from_fn(|value| cumulative.get(value).map_or(0, |sum| (1 << 15) - sum));
    Av1Distribution { later, values: cumulative.len() as u16 + 1, uses: 0 }
}

struct List(Vec<Av1Distribution>);

impl List {
    fn add<const N: usize>(&mut self, rows: &[[u16; N]]) {
        self.0.extend(rows.iter().map(|row| distribution(row)));
    }

    /// Adds one group's part of a set.
    fn add_part<const N: usize>(&mut self, set: &[[u16; N]], group: usize) {
        let count = set.len() / (2 * AV1_SIZES as usize);
        self.add(&set[count * group..][..count]);
    }
}

/// In the order of the constants in `kernels/av1/params.cuh`, for a picture with that index of steps.
pub(super) fn distributions(index: i32) -> Vec<Av1Distribution> {
    let set = [20, 60, 120].partition_point(|&limit| index > limit);
    let mut list = List(Vec::new());
    list.add(&modes::SMALLEST_PARTITION);
    list.add(&modes::PARTITION);
    list.add(&modes::SKIP);
    list.add(&modes::SEGMENT);
    list.add(&modes::LUMA_MODE);
    list.add(&modes::CHROMA_MODE);
    list.add(&modes::ANGLE);
    list.add(&modes::SHARE_SIGNS);
    list.add(&modes::SHARE);
    list.add(&[EVEN_TRANSFORMS; 2 * modes::TRANSFORM.len()]);
    list.add(&modes::TRANSFORM);
    list.add(&levels::SIGN);
    for group in 0..2 * AV1_SIZES as usize {
        let size = group / 2;
        let is_chroma = group % 2;
        let empty = &levels::EMPTY[set][4 * size..];
        // Luma uses only the first.
        list.add(&empty[is_chroma..][..3]);
        match size {
            0 => list.add(&[levels::END_OF_16[set][is_chroma]]),
            1 => list.add(&[levels::END_OF_64[set][is_chroma]]),
            2 => list.add(&[levels::END_OF_256[set][is_chroma]]),
            _ => list.add(&[levels::END_OF_1024[set][is_chroma]]),
        }
        list.add_part(&levels::END_BIT[set], group);
        list.add_part(&levels::LAST[set], group);
        list.add_part(&levels::BASE[set], group);
        list.add_part(&levels::RANGE[set], group);
    }
    list.0
}
