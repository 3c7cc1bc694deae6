//! The twin of `kernels/analyse.cu`.

use std::sync::Arc;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::frames::HostFrames;
use super::pixel::{OPAQUE, channel, compose, difference, gradient, premultiply};
use crate::backend::Summary;
use crate::backend::params::{CELL_SIDE, Cell, EDGE_GRADIENT};
use crate::pixels::{Depth, Row, Rows, Shape, blank_rows};
use crate::runtime::{Result, Runtime};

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
    /// Each row as it was last, and for how many frames. Those are not yet among `pixels`.
    runs: Vec<(Row, u32)>,
}

impl History {
    pub(super) fn new(size: Shape) -> Self {
        let start = PixelHistory { sums: [0; 4], lowest: [255; 4], highest: [0; 4] };
        let runs = blank_rows(size).into_iter().map(|row| (row, 0)).collect();
        Self { size, pixels: vec![start; size.pixels()], frames: 0, runs }
    }

    pub(super) fn add(&mut self, frames: &HostFrames, runtime: &Runtime<'_>) -> Result<()> {
        self.frames += frames.shape.count as u32;
        let rows = self.pixels.par_chunks_mut(frames.shape.width as usize).zip(&mut self.runs);
        rows.enumerate().try_for_each(|(y, (history, (last, times)))| {
            for row in (0..frames.shape.count).map(|frame| frames.shared(frame, y)) {
                if !Arc::ptr_eq(row, last) {
                    add_row(history, last, std::mem::take(times));
                    *last = row.clone();
                }
                *times += 1;
            }
            runtime.stop.check()
        })
    }

    pub(super) fn summary(mut self, runtime: &Runtime<'_>) -> Result<Summary<HostFrames>> {
        let width = self.size.width as usize;
        let rows = self.pixels.par_chunks_mut(width).zip(std::mem::take(&mut self.runs));
        rows.try_for_each(|(history, (last, times))| {
            add_row(history, &last, times);
            runtime.stop.check()
        })?;
        let picture = |of: &(dyn Fn(&PixelHistory) -> u32 + Sync)| {
            HostFrames::build(self.size, Depth::Eight, runtime, |_, y, _| {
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
        if times == 0 {
            return;
        }
        for (h, &pixel) in history.iter_mut().zip(row) {
            let levels = if pixel >= OPAQUE { pixel } else { premultiply(pixel) }.to_le_bytes();
            for (c, level) in levels.into_iter().enumerate() {
                h.sums[c] += u32::from(level) * times;
                (h.lowest[c], h.highest[c]) = (h.lowest[c].min(level), h.highest[c].max(level));
            }
        }
    }
}

pub(super) fn measure(thumbnail: &HostFrames) -> Vec<Cell> {
    const SIDE: usize = CELL_SIDE as usize;
    let (width, height) = (thumbnail.shape.width as usize, thumbnail.shape.height as usize);
    let mut cells = vec![Cell::zeroed(); width / SIDE * (height / SIDE)];
    cells.par_chunks_mut(width / SIDE).enumerate().for_each(|(row, cells)| {
        // The cells' rows, with one more pixel on every side.
        let padded = |y: usize| -> Vec<u32> {
            let line = thumbnail.row(0, (row * SIDE + y).clamp(1, height) - 1);
            let padded = line[..1].iter().chain(line).chain(line.last());
            padded.map(|&pixel| premultiply(pixel)).collect()
        };
        let rows: Vec<Vec<u32>> = (0..SIDE + 2).map(padded).collect();
        rows.windows(3).for_each(|rows| measure_row([&rows[0], &rows[1], &rows[2]], cells));
    });
    cells
}

simd! {
    fn measure_row(rows: [&[u32]; 3], cells: &mut [Cell]) {
        for (first, cell) in (0..).step_by(CELL_SIDE as usize).zip(cells) {
            for x in first..first + CELL_SIDE as usize {
                let around = rows.map(|row| [row[x], row[x + 1], row[x + 2]]);
                let mut squares = 0;
                for c in 0..4 {
                    let [across, down] = gradient(around, c);
                    cell.levels[c as usize] += channel(around[1][1], c);
                    cell.xx += (across * across) as u32;
                    cell.yy += (down * down) as u32;
                    cell.xy += across * down;
                    squares += across * across + down * down;
                }
                let steepness = (squares as f32).sqrt() as u32;
                cell.gradient += steepness;
                cell.edges += steepness.min(EDGE_GRADIENT);
            }
        }
    }
}
