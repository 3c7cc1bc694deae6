//! The twin of `kernels/analyse.cu`.

use rayon::prelude::*;

use super::frames::{HostFrames, Row};
use super::pixel::{OPAQUE, compose, difference, premultiply};
use crate::backend::Summary;
use crate::backend::params::{SALIENCY_ALIKE, SALIENCY_RARE, SALIENCY_ROWS};
use crate::model::{Depth, Picture, Result, Rows, Shape, Watch};

#[derive(Clone, Copy)]
struct PixelHistory {
    sums: [u32; 4],
    lowest: [u8; 4],
    highest: [u8; 4],
}

pub(crate) struct History {
    size: Shape,
    pixels: Vec<PixelHistory>,
    frames: u32,
}

impl History {
    pub(super) fn new(size: Shape) -> Self {
        let start = PixelHistory { sums: [0; 4], lowest: [255; 4], highest: [0; 4] };
        Self { size, pixels: vec![start; size.pixels()], frames: 0 }
    }

    pub(super) fn add(&mut self, frames: &HostFrames, watch: &Watch<'_>) -> Result<()> {
        self.frames += frames.shape.count as u32;
        self.pixels.par_chunks_mut(frames.shape.width as usize).enumerate().try_for_each(
            |(y, row)| {
                let mut frame = 0;
                while frame < frames.shape.count {
                    let repeats = (frame + 1..frames.shape.count)
                        .take_while(|&f| frames.repeats(f, y))
                        .count();
                    add_row(row, frames.row(frame, y), 1 + repeats as u32);
                    frame += 1 + repeats;
                }
                watch.check()
            },
        )
    }

    pub(super) fn summary(&self, watch: &Watch<'_>) -> Result<Summary<HostFrames>> {
        let width = self.size.width as usize;
        let picture = |of: &(dyn Fn(&PixelHistory) -> u32 + Sync)| {
            HostFrames::build(self.size, Depth::Eight, watch, |_, y, _| {
                self.pixels[y * width..][..width].iter().map(of).collect::<Row>()
            })
        };
        let mean = picture(&|h| {
            let mean = |c: u32| (h.sums[c as usize] + self.frames / 2) / self.frames;
            match mean(3) {
                0 => 0,
                alpha => compose(|c| ((mean(c) * 255 + alpha / 2) / alpha).min(255), alpha),
            }
        })?;
        let range = |h: &PixelHistory| {
            difference(u32::from_le_bytes(h.lowest), u32::from_le_bytes(h.highest))
        };
        Ok(Summary { mean, motion: picture(&|h| (range(h) / 2).min(255) | OPAQUE)? })
    }
}

simd! {
    fn add_row(history: &mut [PixelHistory], row: &[u32], times: u32) {
        for (h, &pixel) in history.iter_mut().zip(row) {
            let levels = if pixel >= OPAQUE { pixel } else { premultiply(pixel) }.to_le_bytes();
            for (c, level) in levels.into_iter().enumerate() {
                h.sums[c] += u32::from(level) * times;
                (h.lowest[c], h.highest[c]) = (h.lowest[c].min(level), h.highest[c].max(level));
            }
        }
    }
}

simd! {
    fn likeness(pixel: u32, others: &[u32]) -> u32 {
        others.iter().map(|&other| SALIENCY_ALIKE.saturating_sub(difference(pixel, other)).pow(2)).sum()
    }
}

pub(super) fn saliency(thumbnail: &Picture) -> Vec<u32> {
    let (width, height) = (thumbnail.shape.width as usize, thumbnail.shape.height as usize);
    let pixels: Vec<u32> = thumbnail.pixels.iter().map(|&pixel| premultiply(pixel)).collect();
    let score = |(at, &pixel): (usize, &u32)| {
        let x = at % width;
        let y = at / width;
        let reach = SALIENCY_ROWS as usize;
        let mut compared = 0;
        let mut alike = 0;
        for row in
            pixels.chunks(width).take(height.min(y + reach + 1)).skip(y.saturating_sub(reach))
        {
            for others in
                [&row[..x.saturating_sub(width / 8)], &row[width.min(x + width / 8 + 1)..]]
            {
                compared += others.len() as u64;
                alike += u64::from(likeness(pixel, others));
            }
        }
        let whole = compared * u64::from(SALIENCY_ALIKE).pow(2);
        (255 * whole / (whole + alike * u64::from(SALIENCY_RARE) + 1)) as u32
    };
    pixels.par_iter().enumerate().map(score).collect()
}
