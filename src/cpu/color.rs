//! The twin of `kernels/color.cu`. Each step is done to `N` pixels at once, so that it becomes SIMD.

use super::frames::{HostFrames, Sequence};
use super::pixel::{Pixel, truncated};
use crate::backend::params::CURVE_STEPS;
use crate::pixels::{Conversion, Gain};
use crate::runtime::Result;

/// The pixels that are converted at once.
const LANES: usize = 32;

type Light = [f32; 3];
/// The red, the green and the blue of `N` pixels.
type Lights<const N: usize> = [[f32; N]; 3];

#[inline(always)]
fn from_curves<P: Pixel>(how: &Conversion, pixel: P) -> Light {
    let light = |c: u32| how.table[(c * (P::HIGHEST + 1) + pixel.level(c)) as usize];
    [light(0), light(1), light(2)]
}

#[inline(always)]
fn from_grid<P: Pixel>(how: &Conversion, pixel: P) -> Light {
    let mut steps = [0; 5];
    let mut point = 0;
    let mut stride = 1;
    for axis in 0..how.grid_inputs {
        let place = pixel.level(axis) * (how.grid_points - 1);
        let cell = (place / P::HIGHEST).min(how.grid_points - 2);
        steps[axis as usize] = (place - cell * P::HIGHEST) << 16 | stride;
        point += cell * stride;
        stride *= how.grid_points;
    }
    for at in [0, 1, 2, 0, 1, 0] {
        [steps[at], steps[at + 1]] = [steps[at].max(steps[at + 1]), steps[at].min(steps[at + 1])];
    }

    let mut roots = [0.0; 3];
    let mut left = P::HIGHEST;
    for step in steps {
        let weight = (left - (step >> 16)) as f32 / P::HIGHEST as f32;
        for (root, corner) in roots.iter_mut().zip(&how.table[3 * point as usize..][..3]) {
            *root += weight * corner;
        }
        left = step >> 16;
        point += step & 0xffff;
    }
    roots.map(|root| root * root)
}

#[inline(always)]
fn squeeze<const N: usize>(lights: &mut Lights<N>, knee: f32) {
    let room = 1.0 - knee;
    let larger = |a: f32, b: f32| if a > b { a } else { b };
    for at in 0..N {
        let peak = larger(lights[0][at], larger(lights[1][at], lights[2][at]));
        let excess = peak - knee;
        let scale = (knee + room * excess / (room + excess)) / peak;
        for channel in &mut *lights {
            channel[at] *= if peak > knee { scale } else { 1.0 };
        }
    }
}

#[inline(always)]
fn look_up<const N: usize>(curve: &[f32], at: &[f32; N]) -> [f32; N] {
    let curve = &curve[..=CURVE_STEPS as usize];
    let mut steps = [0; N];
    let mut shares = [0.0; N];
    for lane in 0..N {
        let place = at[lane].clamp(0.0, 1.0) * CURVE_STEPS as f32;
        steps[lane] = truncated(place).min(CURVE_STEPS - 1);
        shares[lane] = place - steps[lane] as f32;
    }
    let mut values = [0.0; N];
    for lane in 0..N {
        // The remainder changes nothing, but shows the compiler that no check is needed.
        let step = (steps[lane] % CURVE_STEPS) as usize;
        values[lane] = curve[step] + (curve[step + 1] - curve[step]) * shares[lane];
    }
    values
}

#[inline(always)]
fn weighed<const N: usize>(weights: [f32; 3], [red, green, blue]: &Lights<N>) -> [f32; N] {
    let mut sums = [0.0; N];
    for at in 0..N {
        sums[at] = weights[0] * red[at] + weights[1] * green[at] + weights[2] * blue[at];
    }
    sums
}

#[inline(always)]
fn apply_gain<const N: usize>(gain: &Gain, lights: &mut Lights<N>) {
    let mut roots = weighed(gain.weights, lights);
    roots.iter_mut().for_each(|luminance| *luminance = luminance.sqrt());
    let factors = look_up(&gain.factors, &roots);
    for channel in lights {
        channel.iter_mut().zip(&factors).for_each(|(light, factor)| *light *= factor);
    }
}

#[inline(always)]
fn convert<P: Pixel, const N: usize>(
    how: &Conversion,
    matrix: &[[f32; 3]; 3],
    pixels: &[P; N],
    out: &mut [P; N],
) {
    let mut own = [[0.0; N]; 3];
    for (at, &pixel) in pixels.iter().enumerate() {
        let light =
            if how.grid_inputs == 0 { from_curves(how, pixel) } else { from_grid(how, pixel) };
        [own[0][at], own[1][at], own[2][at]] = light;
    }
    if let Some(gain) = &how.gain {
        apply_gain(gain, &mut own);
    }
    let mut lights = [weighed(matrix[0], &own), weighed(matrix[1], &own), weighed(matrix[2], &own)];
    squeeze(&mut lights, how.knee);
    for (c, channel) in lights.iter_mut().enumerate() {
        *channel = look_up(&how.levels[c * how.levels_stride() as usize..], channel);
    }
    for at in 0..N {
        let level = |c: u32| truncated(lights[c as usize][at] * P::HIGHEST as f32 + 0.5);
        out[at] = P::of(level, if how.grid_inputs == 4 { P::HIGHEST } else { pixels[at].level(3) });
    }
}

/// What converts one pixel.
pub(crate) fn converter<P: Pixel>(how: &Conversion) -> impl Fn(P) -> P + Sync {
    let matrix = how.matrix.to_f32().v;
    move |pixel: P| {
        let mut out = [pixel];
        convert(how, &matrix, &[pixel], &mut out);
        out[0]
    }
}

simd! {
    fn convert_row<P: Pixel>(how: &Conversion, row: &[P], out: &mut [P]) {
        let matrix = how.matrix.to_f32().v;
        let (runs, rest) = row.as_chunks::<LANES>();
        let (out_runs, out_rest) = out.as_chunks_mut();
        for (pixels, out) in runs.iter().zip(out_runs) {
            convert(how, &matrix, pixels, out);
        }
        for (pixel, out) in rest.iter().zip(out_rest) {
            convert(how, &matrix, &[*pixel], std::array::from_mut(out));
        }
    }
}

pub(super) fn convert_color<P: Pixel>(input: Sequence<'_>, how: &Conversion) -> Result<HostFrames> {
    input.map_rows(|row: &[P], out| convert_row(how, row, out))
}
