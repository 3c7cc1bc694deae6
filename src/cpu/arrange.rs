//! The twin of `kernels/arrange.cu`.

use rayon::prelude::*;

use super::frames::{Frames, Row};
use super::pixel;
use crate::model::{Picture, Result, Rows, Watch};

pub(super) fn flatten(frames: &Frames, background: u32, watch: &Watch<'_>) -> Result<Frames> {
    Frames::build(frames.shape, watch, |frame, y, before| match before {
        Some(row) if frames.repeats(frame, y) => row.clone(),
        _ => frames.row(frame, y).iter().map(|&p| pixel::over(p, background)).collect(),
    })
}

pub(super) fn transpose(frames: &Frames, watch: &Watch<'_>) -> Result<Frames> {
    /// Columns to a task: one cache line of each row.
    const STRIP: usize = 16;
    let shape = frames.shape;
    let mut columns: Vec<Vec<Row>> = vec![Vec::new(); shape.width as usize];
    columns.par_chunks_mut(STRIP).enumerate().try_for_each(|(strip, columns)| {
        let (left, height) = (strip * STRIP, shape.height as usize);
        let mut turned = vec![0; columns.len() * height];
        for frame in 0..shape.count {
            for y in 0..height {
                for (x, &pixel) in frames.row(frame, y)[left..][..columns.len()].iter().enumerate()
                {
                    turned[x * height + y] = pixel;
                }
            }
            columns
                .iter_mut()
                .zip(turned.chunks(height))
                .for_each(|(column, row)| column.push(row.into()));
        }
        watch.check()
    })?;
    Ok(Frames::new(shape.transposed(), columns))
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

pub(super) fn apply_seams(
    frames: &Frames,
    maps: &[Picture<u16>],
    seams: u32,
    insert: bool,
    watch: &Watch<'_>,
) -> Result<Frames> {
    let from = frames.shape;
    let width = if insert { from.width + seams } else { from.width - seams };
    let shape = from.sized(width, from.height).times(from.count.max(maps.len()));
    Frames::build(shape, watch, |frame, y, before| match before {
        Some(row) if maps.len() == 1 && frames.repeats(frame, y) => row.clone(),
        _ => {
            let (row, map) = (frames.row(frame % from.count, y), maps[frame % maps.len()].line(y));
            apply_to_row(row, map, seams, insert.then_some(pixel::mean)).into()
        }
    })
}
