//! Turns a block's coefficients into its residual, and adds that to its prediction. Sections 8.6.2,
//! 8.6.4, 8.6.6 and 8.6.8.
//!
//! Most coefficients are 0. So each one in the list adds its own wave to its column, and only the
//! columns that have any go through the second pass.

use super::block::Block;
use super::canvas::Plane;
use super::predict::HORIZONTAL;

const MAX_SIDE: usize = 32;

#[derive(Clone, Copy)]
pub struct Coefficient {
    pub x: u8,
    pub y: u8,
    pub value: i16,
}

#[derive(Clone, Copy)]
pub enum Route {
    Transformed,
    /// The coefficients are the residual, or with `adds_up` its differences along the prediction.
    Skipped {
        rotates: bool,
        adds_up: bool,
    },
}

/// Room that every block uses in turn.
pub struct Residuals {
    pub coefficients: Vec<Coefficient>,
    columns: [i32; MAX_SIDE * MAX_SIDE],
    /// The last of luma, which chroma may follow, and the last of chroma.
    samples: [[i32; MAX_SIDE * MAX_SIDE]; 2],
}

impl Residuals {
    pub fn new() -> Self {
        let zeros = [0; MAX_SIDE * MAX_SIDE];
        Self { coefficients: Vec::new(), columns: zeros, samples: [zeros; 2] }
    }
}

/// Section 8.6.4.2 has a table of 32 waves. These are its values, by angle in 64ths of a half turn.
const COSINES: [i32; 33] = [
    64, 90, 90, 90, 89, 88, 87, 85, 83, 82, 80, 78, 75, 73, 70, 67, 64, 61, 57, 54, 50, 46, 43, 38,
    36, 31, 25, 22, 18, 13, 9, 4, 0,
];
/// For luma blocks of 4x4.
const SINE_WAVES: [[i32; 4]; 4] =
    [[29, 55, 74, 84], [74, 74, 0, -74], [84, -29, -74, 55], [55, -84, 74, -29]];

const fn cosine_waves<const N: usize>() -> [[i32; N]; N] {
    let mut waves = [[0; N]; N];
    let mut at = 0;
    while at < N * N {
        let angle = at / N * (MAX_SIDE / N) * (2 * (at % N) + 1) % 128;
        let angle = if angle > 64 { 128 - angle } else { angle };
        waves[at / N][at % N] = if angle > 32 { -COSINES[64 - angle] } else { COSINES[angle] };
        at += 1;
    }
    waves
}

simd! {
    /// With no `route`, the block has no coefficients. `luma_share` is in eighths.
    pub fn add(
        room: &mut Residuals,
        route: Option<Route>,
        luma_share: i32,
        block: Block,
        bits: u32,
        plane: &mut Plane,
    ) {
        let step = Step { route, luma_share, block, bits };
        match (block.log2_side, block.plane) {
            (2, 0) => step.run(room, &SINE_WAVES, plane),
            (2, _) => step.run(room, &const { cosine_waves::<4>() }, plane),
            (3, _) => step.run(room, &const { cosine_waves::<8>() }, plane),
            (4, _) => step.run(room, &const { cosine_waves::<16>() }, plane),
            _ => step.run(room, &const { cosine_waves::<32>() }, plane),
        }
    }
}

struct Step {
    route: Option<Route>,
    luma_share: i32,
    block: Block,
    bits: u32,
}

#[inline(always)]
fn square<const N: usize>(room: &mut [i32]) -> &mut [[i32; N]] {
    &mut room.as_chunks_mut().0[..N]
}

#[inline(always)]
fn add_wave<const N: usize>(sums: &mut [i32; N], wave: &[i32; N], value: i32) {
    for (sum, sample) in sums.iter_mut().zip(wave) {
        *sum += sample * value;
    }
}

impl Step {
    #[inline(always)]
    fn run<const N: usize>(&self, room: &mut Residuals, waves: &[[i32; N]; N], plane: &mut Plane) {
        let Residuals { coefficients, columns, samples: [luma, chroma] } = room;
        let (own, other) = if self.block.plane == 0 { (luma, chroma) } else { (chroma, luma) };
        let residual = square::<N>(own);
        match self.route {
            Some(Route::Transformed) => {
                self.transform(coefficients, waves, square(columns), residual)
            }
            Some(Route::Skipped { rotates, adds_up }) => {
                self.place(coefficients, rotates, residual);
                if adds_up {
                    add_up(residual, self.block.mode == HORIZONTAL);
                }
            }
            None => residual.fill([0; N]),
        }
        if self.luma_share != 0 {
            for (own, luma) in residual.as_flattened_mut().iter_mut().zip(other) {
                *own = own.wrapping_add(self.luma_share.wrapping_mul(*luma) >> 3);
            }
        }
        let highest = (1 << self.bits) - 1;
        let corner = self.block.y * plane.width + self.block.x;
        for (y, residual) in residual.iter().enumerate() {
            let row = &mut plane.samples[corner + y * plane.width..][..N];
            for (sample, residual) in row.iter_mut().zip(residual) {
                *sample = residual.wrapping_add((*sample).into()).max(0).min(highest) as u16;
            }
        }
    }

    /// From the transform's units to a sample's.
    #[inline(always)]
    fn rounded(&self, sum: i32) -> i32 {
        let shift = 20 - self.bits;
        (sum + (1 << (shift - 1))) >> shift
    }

    #[inline(always)]
    fn transform<const N: usize>(
        &self,
        coefficients: &[Coefficient],
        waves: &[[i32; N]; N],
        columns: &mut [[i32; N]],
        residual: &mut [[i32; N]],
    ) {
        let count = coefficients.iter().fold(0, |last, it| it.x.max(last)) as usize % N + 1;
        let columns = &mut columns[..count];
        columns.fill([64; N]);
        for &Coefficient { x, y, value } in coefficients {
            add_wave(&mut columns[usize::from(x)], &waves[usize::from(y) % N], value.into());
        }
        for sum in columns.as_flattened_mut() {
            *sum = (*sum >> 7).clamp(i16::MIN.into(), i16::MAX.into());
        }
        for (y, row) in residual.iter_mut().enumerate() {
            let mut sums = [0; N];
            for (column, wave) in columns.iter().zip(waves) {
                // Unless it is hidden, the compiler vectorises over the columns, with gathers.
                add_wave(&mut sums, wave, std::hint::black_box(column)[y]);
            }
            for (sample, sum) in row.iter_mut().zip(sums) {
                *sample = self.rounded(sum);
            }
        }
    }

    #[inline(always)]
    fn place<const N: usize>(
        &self,
        coefficients: &[Coefficient],
        rotates: bool,
        residual: &mut [[i32; N]],
    ) {
        residual.fill([0; N]);
        for &Coefficient { x, y, value } in coefficients {
            let [x, y] = [x, y].map(usize::from).map(|at| if rotates { N - 1 - at } else { at });
            residual[y][x] = match self.block.is_lossless {
                true => value.into(),
                false => self.rounded(i32::from(value) << (5 + self.block.log2_side)),
            };
        }
    }
}

fn add_up<const N: usize>(residual: &mut [[i32; N]], is_across: bool) {
    for y in usize::from(!is_across)..N {
        for x in usize::from(is_across)..N {
            residual[y][x] += if is_across { residual[y][x - 1] } else { residual[y - 1][x] };
        }
    }
}
