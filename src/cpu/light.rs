//! The twin of `kernels/light.cu` and `kernels/effects/light.cuh`.

use super::frames::{HostFrames, Sequence};
use super::pixel::{DeepPixel, Pixel};
use crate::pixels::Curves;
use crate::runtime::Result;

#[inline(always)]
pub(super) fn light_of<P: Pixel>(curves: &Curves, pixel: P, c: u32) -> u32 {
    curves.of_channel(c)[pixel.level(c) as usize].into()
}

/// The level of channel `c` whose light is nearest.
#[inline(always)]
pub(super) fn level_of(curves: &Curves, light: u32, c: u32) -> u32 {
    let curve = curves.of_channel(c);
    let below = curve.partition_point(|&known| u32::from(known) < light).saturating_sub(1);
    let above = (below + 1).min(curve.len() - 1);
    let excess = |level: usize| light as i32 - i32::from(curve[level]);
    (if excess(below) <= -excess(above) { below } else { above }) as u32
}

/// From a level of alpha to one of 16 bits.
fn widening<P: Pixel>() -> u32 {
    DeepPixel::HIGHEST / P::HIGHEST
}

pub(super) fn linearize<P: Pixel>(input: Sequence<'_>, curves: &Curves) -> Result<HostFrames> {
    input.map_pixels(|pixel: P| {
        DeepPixel::of(|c| light_of(curves, pixel, c), pixel.level(3) * widening::<P>())
    })
}

pub(super) fn delinearize<P: Pixel>(input: Sequence<'_>, curves: &Curves) -> Result<HostFrames> {
    input.map_pixels(|lights: DeepPixel| {
        match (lights.level(3) + widening::<P>() / 2) / widening::<P>() {
            0 => P::zeroed(),
            alpha => P::of(|c| level_of(curves, lights.level(c), c), alpha),
        }
    })
}
