//! The twin of `kernels/composite.cu`. A task carries a row through every patch.

use std::sync::Arc;

use rayon::prelude::*;

use super::frames::{HostFrames, TASK_ROWS};
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_RESTORE};
use crate::backend::{Draw, expand_palette};
use crate::pixels::{Depth, Row, Shape};
use crate::runtime::{Result, Runtime};

fn interlaced_row(y: usize, height: usize) -> usize {
    match y % 8 {
        0 => y / 8,
        4 => height.div_ceil(8) + y / 8,
        2 | 6 => height.div_ceil(4) + y / 4,
        _ => height.div_ceil(2) + y / 2,
    }
}

/// Gives what `canvas` shows with the patch on it, and leaves it as the disposal says.
fn draw(draw: &Draw<'_>, palette: &[u32; 256], indices: &[u8], y: usize, canvas: &mut Row) -> Row {
    let rect = draw.rect;
    let left = rect.left as usize;
    let right = canvas.len().min(rect.right as usize);
    let mut shown = canvas.clone();
    if !rect.rows().contains(&y) || left >= right {
        return shown;
    }
    let row = y - rect.top as usize;
    let row = if draw.interlaced { interlaced_row(row, rect.height() as usize) } else { row };
    let indices =
        indices[..draw.decoded as usize].get(row * rect.width() as usize..).unwrap_or_default();
    let indices = &indices[..indices.len().min(right - left)];
    if indices.iter().any(|&index| Some(index) != draw.transparent) {
        for (pixel, &index) in Arc::make_mut(&mut shown)[left..right].iter_mut().zip(indices) {
            let colour = palette[usize::from(index)];
            *pixel = std::hint::select_unpredictable(colour == 0, *pixel, colour);
        }
    }
    match draw.disposal {
        DISPOSE_RESTORE => {}
        DISPOSE_CLEAR => Arc::make_mut(canvas)[left..right].fill(0),
        _ => *canvas = shown.clone(),
    }
    shown
}

pub(super) fn composite(
    canvas: &mut [Row],
    shape: Shape,
    draws: &[Draw<'_>],
    indices: &[Vec<u8>],
    runtime: &Runtime<'_>,
) -> Result<HostFrames> {
    // The transparent index becomes 0, which no colour is.
    let palette_of = |draw: &Draw<'_>| {
        let mut palette = expand_palette(draw.palette);
        draw.transparent.inspect(|&index| palette[usize::from(index)] = 0);
        palette
    };
    let palettes: Vec<[u32; 256]> = draws.iter().map(palette_of).collect();
    let rows = canvas.par_iter_mut().enumerate().with_min_len(TASK_ROWS).map(|(y, canvas)| {
        runtime.stop.check()?;
        let frames = draws.iter().zip(&palettes).filter_map(|(each, palette)| {
            let row = draw(each, palette, &indices[each.stream], y, canvas);
            each.shown.then_some(row)
        });
        let mut course = Vec::with_capacity(shape.count);
        course.extend(frames);
        Ok(course)
    });
    Ok(HostFrames::new(shape, Depth::Eight, rows.collect::<Result<_>>()?))
}
