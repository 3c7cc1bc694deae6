//! What each choice costs in bits, by the format's default probabilities. To price with a picture's
//! own would take a second pass, which saves less than 1%.

use std::sync::LazyLock;

use crate::backend::params::{
    VP8_BLOCK_MODE_BRANCHES, VP8_BLOCK_MODES, VP8_BRANCHES, VP8_CHROMA, VP8_CHROMA_BRANCHES,
    VP8_EXTRA_BRANCHES, VP8_LUMA_BRANCHES, VP8_LUMA_DC, VP8_TOKEN_BRANCHES, Vp8Position, Vp8Tables,
};
use crate::backend::vp8_tables::{
    BLOCK_MODE_PROBABILITIES, CHROMA_PROBABILITIES, EXTRA_PROBABILITIES, LUMA_PROBABILITIES,
    TOKEN_PROBABILITIES,
};
use crate::cpu::vp8::{PREDICTORS, ZIGZAG, syntax};

/// What an error in a DC value weighs, where one in the lowest other frequency weighs 1.
const LUMA_DC_WEIGHT: f32 = 1.6;
const CHROMA_DC_WEIGHT: f32 = 1.9;
/// Each higher frequency weighs this share of the one before.
const LUMA_FALL: f32 = 0.9;
const CHROMA_FALL: f32 = 0.7;
/// About what it takes to tell a level of 2 from the larger ones.
const TWO_BITS: f32 = 0.8;

/// For every branch. Signs, segments and skip flags have even odds.
pub(super) static DEFAULT_PROBABILITIES: LazyLock<[u8; VP8_BRANCHES as usize]> =
    LazyLock::new(|| {
        let trees: [(u32, &[u8]); 5] = [
            (VP8_TOKEN_BRANCHES, &TOKEN_PROBABILITIES),
            (VP8_EXTRA_BRANCHES, &EXTRA_PROBABILITIES),
            (VP8_LUMA_BRANCHES, &LUMA_PROBABILITIES),
            (VP8_CHROMA_BRANCHES, &CHROMA_PROBABILITIES),
            (VP8_BLOCK_MODE_BRANCHES, &BLOCK_MODE_PROBABILITIES),
        ];
        let mut all = [128; VP8_BRANCHES as usize];
        for (first, probabilities) in trees {
            all[first as usize..][..probabilities.len()].copy_from_slice(probabilities);
        }
        all
    });

/// Of a bool that is 0, and of one that is 1, for each probability.
pub(super) static BOOL_BITS: LazyLock<[[f32; 2]; 256]> = LazyLock::new(|| {
    std::array::from_fn(|zeros| [zeros, 256 - zeros].map(|chance| 8.0 - (chance as f32).log2()))
});

fn bits(branch: u32, value: bool) -> f32 {
    BOOL_BITS[usize::from(DEFAULT_PROBABILITIES[branch as usize])][usize::from(value)]
}

/// Adds up the bits of what is put into it.
struct Bits(f32);

impl syntax::Put for Bits {
    fn put(&mut self, branch: u32, value: bool) {
        self.0 += bits(branch, value);
    }
}

fn bits_of(code: impl FnOnce(&mut Bits)) -> f32 {
    let mut sum = Bits(0.0);
    code(&mut sum);
    sum.0
}

fn error_weight(kind: u32, position: usize) -> f32 {
    let frequency = ZIGZAG[position] % 4 + ZIGZAG[position] / 4;
    match (kind, frequency) {
        // Its transform doubles each value.
        (VP8_LUMA_DC, _) => LUMA_DC_WEIGHT / 4.0,
        (VP8_CHROMA, 0) => CHROMA_DC_WEIGHT,
        (VP8_CHROMA, _) => CHROMA_FALL.powi(frequency as i32 - 1),
        (_, 0) => LUMA_DC_WEIGHT,
        (_, _) => LUMA_FALL.powi(frequency as i32 - 1),
    }
}

fn position_prices(kind: u32, position: usize) -> Vp8Position {
    let token_bits = [0, 1, 2].map(|context| {
        let tree = syntax::token_tree(kind, position, context);
        // A block cannot end after a level of 0.
        let may_end = context > 0 || position == syntax::first_position(kind);
        let going_on = if may_end { bits(tree, true) } else { 0.0 };
        let signed = going_on + bits(tree + 1, true) + 1.0;
        [
            going_on + bits(tree + 1, false),
            signed + bits(tree + 2, false),
            signed + bits(tree + 2, true) + TWO_BITS,
        ]
    });
    let end_bits = [0, 1, 2].map(|context| match (position, context) {
        (_, 0) => f32::INFINITY,
        (15, _) => 0.0,
        _ => bits(syntax::token_tree(kind, position + 1, context), false),
    });
    Vp8Position {
        token_bits: bytemuck::cast(token_bits),
        end_bits,
        weight: error_weight(kind, position),
    }
}

pub(super) static TABLES: LazyLock<Vp8Tables> = LazyLock::new(|| {
    use std::array::from_fn;
    let empty_bits = from_fn(|at| {
        let kind = at as u32 / 3;
        let context = at as u32 % 3;
        bits(syntax::token_tree(kind, syntax::first_position(kind), context), false)
    });
    let block_mode_bits = from_fn(|at| {
        let context = at as u32 / VP8_BLOCK_MODES;
        let mode = at as u32 % VP8_BLOCK_MODES;
        bits_of(|out| syntax::block_mode(mode, context, out))
    });
    Vp8Tables {
        positions: from_fn(|at| position_prices(at as u32 / 16, at % 16)),
        empty_bits,
        luma_mode_bits: from_fn(|mode| bits_of(|out| syntax::luma_mode(mode as u32, out))),
        chroma_mode_bits: from_fn(|mode| bits_of(|out| syntax::chroma_mode(mode as u32, out))),
        block_mode_bits,
        predictors: bytemuck::cast(PREDICTORS),
    }
});
