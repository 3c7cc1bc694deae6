//! The twin of `kernels/arrange.cu`.

use rayon::prelude::*;

use super::frames::{HostFrames, Sequence, new_row};
use super::pixel::{self, OPAQUE, Pixel};
use crate::pixels::{Color, Depth, Orientation, Picture, Rect, Row};
use crate::runtime::{Result, Runtime};

pub(super) fn flatten<P: Pixel>(input: Sequence<'_>, background: Color) -> Result<HostFrames> {
    let below = P::from_bits(background.pixel(P::DEPTH));
    input.map_pixels(|above: P| pixel::over(above, below))
}

pub(super) fn underlay<P: Pixel>(
    input: Sequence<'_>,
    below: &HostFrames,
    except: Rect,
) -> Result<HostFrames> {
    let frames = input.frames;
    let below_repeats =
        |frame: usize, y: usize| Sequence::alone(below, input.runtime).repeats(frame, y);
    input.build(frames.shape, P::DEPTH, |frame, y, before| match before {
        Some(row) if input.repeats(frame, y) && below_repeats(frame, y) => row.clone(),
        _ => new_row(frames.shape.width as usize, |out: &mut [P]| {
            let above: &[P] = frames.pixels(frame, y);
            for ((out, &above), &below) in out.iter_mut().zip(above).zip(below.pixels(frame, y)) {
                *out = pixel::over(above, below);
            }
            if except.rows().contains(&y) {
                out[except.columns()].copy_from_slice(&above[except.columns()]);
            }
        }),
    })
}

pub(super) fn drop_alpha<P: Pixel>(input: Sequence<'_>) -> Result<HostFrames> {
    input.map_pixels(|pixel: P| P::of(|c| pixel.level(c), P::HIGHEST))
}

pub(super) fn with_outline(
    sharp: &HostFrames,
    soft: &HostFrames,
    runtime: &Runtime<'_>,
) -> Result<HostFrames> {
    let repeats = |frames: &HostFrames, frame: usize, y: usize| {
        Sequence::alone(frames, runtime).repeats(frame, y)
    };
    HostFrames::build(sharp.shape, Depth::Eight, runtime, |frame, y, before| match before {
        Some(row) if repeats(sharp, frame, y) && repeats(soft, frame, y) => row.clone(),
        _ => {
            let pairs = sharp.shared(frame, y).iter().zip(soft.shared(frame, y).iter());
            let merged = |(&sharp, &soft): (&u32, &u32)| {
                if sharp >> 31 == 1 { sharp & !OPAQUE | soft & OPAQUE } else { soft }
            };
            pairs.map(merged).collect()
        }
    })
}

simd! {
    fn narrow_levels(deep: &[u16], out: &mut [u8]) {
        out.iter_mut().zip(deep).for_each(|(out, &level)| *out = Depth::narrow(level));
    }
}

pub(super) fn narrow(frames: &HostFrames, runtime: &Runtime<'_>) -> Result<HostFrames> {
    HostFrames::build(frames.shape, Depth::Eight, runtime, |frame, y, _| {
        let deep = bytemuck::cast_slice(frames.shared(frame, y));
        new_row(frames.shape.width as usize, |out: &mut [u32]| {
            narrow_levels(deep, bytemuck::cast_slice_mut(out))
        })
    })
}

pub(super) fn transpose<P: Pixel>(input: Sequence<'_>) -> Result<HostFrames> {
    /// Columns to a task: one cache line of each row.
    const STRIP: usize = 16;
    let frames = input.frames;
    let shape = frames.shape;
    let height = shape.height as usize;
    let changed_rows = |frame: usize| (0..height).filter(|&y| !input.repeats(frame, y)).collect();
    let changed_rows: Vec<Vec<usize>> = (0..shape.count).map(changed_rows).collect();
    let mut columns: Vec<Vec<Row>> = vec![Vec::new(); shape.width as usize];
    columns.par_chunks_mut(STRIP).enumerate().try_for_each(|(strip, columns)| {
        let left = strip * STRIP;
        let words = left * P::DEPTH.words()..(left + columns.len()) * P::DEPTH.words();
        let is_unchanged = |frame: usize, y: usize| {
            let now = &frames.shared(frame, y)[words.clone()];
            input.earlier(frame, y).is_some_and(|row| row[words.clone()] == *now)
        };
        columns.iter_mut().for_each(|column| column.reserve_exact(shape.count));
        let mut turned: Vec<P> = Vec::new();
        for (frame, changed_rows) in changed_rows.iter().enumerate() {
            if changed_rows.iter().all(|&y| is_unchanged(frame, y)) {
                for (x, column) in (left..).zip(columns.iter_mut()) {
                    let before = input.before.map(|before| before.output.shared(0, x));
                    column.extend(column.last().or(before).cloned());
                }
                continue;
            }
            turned.resize(columns.len() * height, P::zeroed());
            for y in 0..height {
                let part = &frames.pixels(frame, y)[left..][..columns.len()];
                for (x, &pixel) in part.iter().enumerate() {
                    turned[x * height + y] = pixel;
                }
            }
            for (column, row) in columns.iter_mut().zip(turned.chunks(height)) {
                column.push(bytemuck::cast_slice(row).into());
            }
        }
        input.runtime.stop.check()
    })?;
    Ok(HostFrames::new(shape.transposed(), P::DEPTH, columns))
}

pub(super) fn flip<P: Pixel>(input: Sequence<'_>, how: Orientation) -> Result<HostFrames> {
    let frames = input.frames;
    let shape = frames.shape;
    input.build_lightly(shape, P::DEPTH, 1, |frame, y, before| {
        let from = if how.flips_y { shape.height as usize - 1 - y } else { y };
        match before {
            _ if !how.flips_x => frames.shared(frame, from).clone(),
            Some(row) if input.repeats(frame, from) => row.clone(),
            _ => new_row(shape.width as usize, |row: &mut [P]| {
                row.copy_from_slice(frames.pixels(frame, from));
                row.reverse();
            }),
        }
    })
}

/// Drops the pixels of the first `seams` seams or, given a `mean`, doubles them.
pub(crate) fn apply_to_row<P: Copy>(
    row: &[P],
    map: &[u16],
    seams: u32,
    mean: Option<fn(P, P) -> P>,
) -> Vec<P> {
    let taken = |x: usize| u32::from(map[x]).wrapping_sub(1) < seams;
    let mut out = vec![row[0]; row.len() + mean.map_or(0, |_| seams as usize)];
    let mut length = 0;
    for (x, &pixel) in row.iter().enumerate() {
        out[length] = pixel;
        length += usize::from(mean.is_some() || !taken(x));
        if let Some(mean) = mean.filter(|_| taken(x)) {
            out[length] = mean(pixel, row[(x + 1).min(row.len() - 1)]);
            length += 1;
        }
    }
    out.truncate(length);
    out
}

pub(super) fn apply_seams<P: Pixel>(
    input: Sequence<'_>,
    maps: &[Picture<u16>],
    seams: u32,
    insert: bool,
) -> Result<HostFrames> {
    let frames = input.frames;
    let from = frames.shape;
    let width = if insert { from.width + seams } else { from.width - seams };
    let shape = from.sized(width, from.height).times(from.count.max(maps.len()));
    input.build(shape, P::DEPTH, |frame, y, before| match before {
        Some(row) if maps.len() == 1 && input.repeats(frame, y) => row.clone(),
        _ => {
            let row = frames.pixels::<P>(frame % from.count, y);
            let map = maps[frame % maps.len()].line(y);
            let row = apply_to_row(row, map, seams, insert.then_some(pixel::mean));
            bytemuck::cast_slice(&row).into()
        }
    })
}
