//! The twin of `kernels/color.cu`.

use super::frames::{HostFrames, Sequence};
use super::pixel::Pixel;
use crate::backend::params::CURVE_STEPS;
use crate::model::{Conversion, Gain, Result, Watch};

type Light = [f32; 3];

#[inline(always)]
fn from_curves<P: Pixel>(how: &Conversion, pixel: P) -> Light {
    [0, 1, 2].map(|c| how.table[(c * (P::HIGHEST + 1) + pixel.level(c)) as usize])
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
fn squeeze(light: Light, knee: f32) -> Light {
    let peak = light[0].max(light[1]).max(light[2]);
    if peak <= knee {
        return light;
    }
    let room = 1.0 - knee;
    let excess = peak - knee;
    let scale = (knee + room * excess / (room + excess)) / peak;
    light.map(|part| part * scale)
}

#[inline(always)]
fn look_up(curve: &[f32], at: f32) -> f32 {
    let place = at.clamp(0.0, 1.0) * CURVE_STEPS as f32;
    let step = (place as u32).min(CURVE_STEPS - 1);
    let [low, high] = [step, step + 1].map(|step| curve[step as usize]);
    low + (high - low) * (place - step as f32)
}

#[inline(always)]
fn with_gain(Gain { weights, factors }: &Gain, light: Light) -> Light {
    let luminance = weights[0] * light[0] + weights[1] * light[1] + weights[2] * light[2];
    let factor = look_up(factors, luminance.sqrt());
    light.map(|part| part * factor)
}

/// What converts one pixel.
pub(crate) fn converter<P: Pixel>(how: &Conversion) -> impl Fn(P) -> P + Sync {
    let matrix = how.matrix.to_f32().v;
    let levels = [0, 1, 2].map(|c| &how.levels[(c * how.levels_stride()) as usize..]);
    move |pixel: P| {
        let own =
            if how.grid_inputs == 0 { from_curves(how, pixel) } else { from_grid(how, pixel) };
        let own = how.gain.as_ref().map_or(own, |gain| with_gain(gain, own));
        let light = matrix.map(|row| row[0] * own[0] + row[1] * own[1] + row[2] * own[2]);
        let light = squeeze(light, how.knee);
        let level = |c: u32| {
            (look_up(levels[c as usize], light[c as usize]) * P::HIGHEST as f32 + 0.5) as u32
        };
        P::of(level, if how.grid_inputs == 4 { P::HIGHEST } else { pixel.level(3) })
    }
}

pub(super) fn convert_color<P: Pixel>(
    input: Sequence<'_>,
    how: &Conversion,
    watch: &Watch<'_>,
) -> Result<HostFrames> {
    input.map_pixels(watch, converter::<P>(how))
}
