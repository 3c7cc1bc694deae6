//! The twin of `kernels/dither.cuh`.

use super::frames::HostFrames;
use super::pixel::{channel, difference, squared_distance};
use crate::backend::Alpha;
use crate::pixels::Rows;

#[inline]
pub(super) fn contrast_at(frame: &HostFrames, x: usize, y: usize, pixel: u32, alpha: Alpha) -> u32 {
    let row = frame.row(0, y);
    let above = frame.row(0, y.saturating_sub(1));
    let below = frame.row(0, (y + 1).min(frame.shape.height as usize - 1));
    let neighbours =
        [row[x.saturating_sub(1)], row[(x + 1).min(row.len() - 1)], above[x], below[x]];
    neighbours.into_iter().map(|other| difference(pixel, alpha.apply(other))).fold(0, u32::max)
}

pub(super) fn dither(
    palette: &[u32],
    pixel: u32,
    index: u32,
    (x, y): (usize, usize),
    mut nearest: impl FnMut(u32) -> u32,
) -> u32 {
    let near = palette[index as usize];
    let from_near = |colour: u32, c: u32| channel(colour, c) as i32 - channel(near, c) as i32;
    let beyond = |c: u32| (channel(near, c) as i32 + 3 * from_near(pixel, c)).clamp(0, 255) as u8;
    let other = nearest(u32::from_le_bytes([0, 1, 2, 3].map(beyond))) & 255;
    let far = palette[other as usize];
    let along: i32 = (0..4).map(|c| from_near(pixel, c) * from_near(far, c)).sum();
    let threshold =
        (0..2).fold(0, |t, bit| t << 2 | ((x ^ y) >> bit & 1) << 1 | y >> bit & 1) as u32;
    if along * 32 > (squared_distance(near, far) * (2 * threshold + 1)) as i32 {
        other
    } else {
        index
    }
}
