//! How unlike the rest of a picture each pixel's colour is. It tells a subject that does not move
//! from a background that has as much detail.

use crate::cpu::pixel::difference;
use crate::ops::importance::Grid;
use crate::pixels::Picture;

/// Colours are alike if these bits are.
const KIND: u32 = 0x00e0_e0e0;
const KINDS: usize = 512;
/// Two kinds then differ by a number of such steps.
const STEP: u32 = 32;
const MAX_STEPS: usize = 3 * 7;
/// A colour is as odd as it is far from the `1 / ONE_IN` of the pixels that are most like it.
const ONE_IN: usize = 7;
/// In sums over the channels: from where that is odd at all, to where it is fully so.
const ODD: std::ops::Range<f32> = 120.0..260.0;

fn kind(pixel: u32) -> usize {
    (pixel >> 5 & 7 | pixel >> 10 & 0o70 | pixel >> 15 & 0o700) as usize
}

/// From 0 to 1.
pub(super) fn oddness(picture: &Picture) -> Grid {
    let mut kinds = [(0, 0); KINDS];
    for &pixel in &picture.pixels {
        let (colour, count) = &mut kinds[kind(pixel)];
        *colour = pixel & KIND;
        *count += 1;
    }
    let present: Vec<(u32, usize)> = kinds.into_iter().filter(|(_, count)| *count > 0).collect();
    let mut of_kind = [0.0; KINDS];
    for &(colour, _) in &present {
        let mut at_steps = [0; MAX_STEPS + 1];
        for &(other, count) in &present {
            at_steps[(difference(colour, other) / STEP) as usize] += count;
        }
        let mut nearer = 0;
        let far_enough = at_steps.into_iter().position(|count| {
            nearer += count;
            nearer * ONE_IN >= picture.pixels.len()
        });
        let distance = (far_enough.unwrap_or(0) as u32 * STEP) as f32;
        of_kind[kind(colour)] = ((distance - ODD.start) / (ODD.end - ODD.start)).clamp(0.0, 1.0);
    }
    Grid::of(picture.shape, &picture.pixels, |&pixel| of_kind[kind(pixel)])
}
