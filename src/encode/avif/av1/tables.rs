//! The transforms, modes, scans and prices that both backends work from.

use std::f64::consts::PI;
use std::sync::LazyLock;

use bytemuck::Zeroable;

use super::normative::{SLOPES, SMOOTH_WEIGHTS};
use crate::backend::params::{
    AV1_ANGLE_GROUP, AV1_BIT, AV1_CELL, AV1_DCT, AV1_FROM_LUMA, AV1_MEAN, AV1_SMOOTH, AV1_UNIT,
    Av1Mode, Av1Tables,
};
use crate::backend::{av1_positions, av1_sides};

const UNIT: usize = AV1_UNIT as usize;

/// What a first level of 1 costs in a cell, and how much less with each further size.
const FIRST_LEVEL_BITS: f32 = 0.6;
const SIZE_SAVING: f32 = 1.0;
/// For each doubling of a level's distance from the first.
const DISTANCE_BITS: f32 = 1.5;

const MEAN_COST: i32 = AV1_BIT;
const SMOOTH_COST: i32 = 2 * AV1_BIT;
/// For an angle in a cell, for an upright or level one in a larger block, and for any other.
const CELL_ANGLE_COST: i32 = 3 * AV1_BIT;
const STRAIGHT_COST: i32 = 4 * AV1_BIT;
const ANGLE_COST: i32 = 8 * AV1_BIT;

const ADST_DOWN: u8 = 1;
const ADST_ACROSS: u8 = 2;

/// For each group of angles: the degrees of its middle one, its symbol, its `Intra_Mode_Context`, and
/// its `Mode_To_Txfm`.
const ANGLE_GROUPS: [(i32, u8, u8, u8); 8] = [
    (45, 3, 3, AV1_DCT as u8),
    (67, 8, 3, ADST_DOWN),
    (90, 1, 1, ADST_DOWN),
    (113, 5, 4, ADST_DOWN),
    (135, 4, 4, ADST_DOWN | ADST_ACROSS),
    (157, 6, 4, ADST_ACROSS),
    (180, 2, 2, ADST_ACROSS),
    (203, 7, 4, ADST_ACROSS),
];

fn angle(number: u32) -> Av1Mode {
    /// So far left that every sample comes from the left column.
    const ONLY_LEFT: i16 = -4096;
    let (middle, symbol, context, chroma_transform) =
        ANGLE_GROUPS[(number / AV1_ANGLE_GROUP) as usize];
    let degrees = middle + 3 * ((number % AV1_ANGLE_GROUP) as i32 - 3);
    let slope = |degrees: i32| SLOPES[degrees as usize / 2];
    let (across, down) = match degrees {
        ..=90 => (slope(degrees), 0),
        91..180 => (-slope(180 - degrees), -slope(degrees - 90)),
        180.. => (ONLY_LEFT, slope(270 - degrees)),
    };
    let (sin, cos) = f64::from(2 * degrees).to_radians().sin_cos();
    let costs = [CELL_ANGLE_COST, if degrees % 90 == 0 { STRAIGHT_COST } else { ANGLE_COST }];
    let direction = [cos as f32, sin as f32];
    Av1Mode { across, down, symbol, context, chroma_transform, unused: 0, direction, costs }
}

fn mode(number: u32) -> Av1Mode {
    let plain = Av1Mode::zeroed();
    match number {
        AV1_MEAN => Av1Mode { costs: [MEAN_COST; 2], ..plain },
        AV1_SMOOTH => {
            let chroma_transform = ADST_DOWN | ADST_ACROSS;
            Av1Mode { symbol: 9, chroma_transform, costs: [SMOOTH_COST; 2], ..plain }
        }
        AV1_FROM_LUMA => Av1Mode { symbol: 13, ..plain },
        _ => angle(number),
    }
}

/// What the DCT, the ADST and the identity take of a sample for a coefficient.
fn factors(side: usize, coefficient: usize, sample: usize) -> [f32; 3] {
    let [n, u, x] = [side, coefficient, sample].map(|it| it as f64);
    let gain = (2.0 / n).sqrt();
    let dct =
        if coefficient == 0 { n.sqrt().recip() } else { gain * (PI * (x + 0.5) * u / n).cos() };
    let adst = match side {
        4 => 2.0 / 3.0 * (PI * (x + 1.0) * (2.0 * u + 1.0) / 9.0).sin(),
        _ => gain * (PI * (x + 0.5) * (u + 0.5) / n).sin(),
    };
    [dct as f32, adst as f32, f32::from(coefficient == sample)]
}

fn fill_bases(tables: &mut Av1Tables, side: usize) {
    let first = 3 * av1_positions(side).start;
    for (coefficient, sample) in (0..side * side).map(|at| (at / side, at % side)) {
        let factors = factors(side, coefficient, sample);
        if side < UNIT {
            for (factor, first) in factors.into_iter().zip((first..).step_by(side * side)) {
                tables.bases[first + coefficient * side + sample] = factor;
                tables.transposed_bases[first + sample * side + coefficient] = factor;
            }
        } else if sample < side / 2 {
            let evens_first = coefficient % 2 * (side / 2) + coefficient / 2;
            tables.bases[first + coefficient * (side / 2) + sample] = factors[0];
            tables.transposed_bases[first + sample * side + evens_first] = factors[0];
        }
    }
}

/// A zigzag, as in JPEG.
fn fill_scan(tables: &mut Av1Tables, side: usize) {
    let scan = &mut tables.scans[av1_positions(side)];
    scan.iter_mut().zip(0..).for_each(|(out, position)| *out = position);
    scan.sort_by_key(|&position| {
        let (column, row) = (usize::from(position) / side, usize::from(position) % side);
        (column + row, if (column + row) % 2 == 1 { row } else { column })
    });
    for (&position, rank) in scan.iter().zip(0..) {
        tables.ranks[av1_positions(side)][usize::from(position)] = rank;
    }
}

fn fill_level_bits(tables: &mut Av1Tables, side: usize) {
    let first = FIRST_LEVEL_BITS - SIZE_SAVING * (side as u32 / AV1_CELL).ilog2() as f32;
    for (at, bits) in tables.level_bits[av1_positions(side)].iter_mut().enumerate() {
        let distance = (at / side + at % side) as f32;
        *bits = (first + DISTANCE_BITS * (1.0 + distance).log2()).max(0.0);
    }
}

pub(super) static TABLES: LazyLock<Box<Av1Tables>> = LazyLock::new(|| {
    let mut tables: Box<Av1Tables> = bytemuck::zeroed_box();
    for side in av1_sides() {
        fill_bases(&mut tables, side);
        fill_scan(&mut tables, side);
        fill_level_bits(&mut tables, side);
    }
    tables.modes = std::array::from_fn(|number| mode(number as u32));
    tables.smooth_weights[AV1_CELL as usize..].copy_from_slice(&SMOOTH_WEIGHTS);
    tables
});
