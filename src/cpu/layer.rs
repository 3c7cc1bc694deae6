//! The twin of `kernels/layer.cu`. A scene shares the rows that no layer has changed, so a frame costs
//! what it draws.

use std::sync::Arc;

use rayon::prelude::*;

use super::frames::HostFrames;
use super::pixel::over;
use crate::backend::params::Layering;
use crate::pixels::{Rect, Row};
use crate::runtime::{Result, Runtime};

/// Pixels to a rayon task, at least.
const TASK_PIXELS: usize = 1 << 15;

pub(super) fn draw_layer(
    mut scene: Vec<Row>,
    picture: Option<&HostFrames>,
    Layering { cleared, drawn, blends }: Layering,
    runtime: &Runtime<'_>,
) -> Result<Vec<Row>> {
    change(&mut scene, cleared, runtime, |_, _, new| new.fill(0))?;
    if let Some(picture) = picture {
        change(&mut scene, drawn, runtime, |y, old, new| {
            for ((pixel, &above), &below) in new.iter_mut().zip(picture.pixels(0, y)).zip(old) {
                *pixel = over(above, if blends != 0 { below } else { 0 });
            }
        })?;
    }
    Ok(scene)
}

/// `paint` gets the number of a row of `rect` and its pixels, and fills in their new values.
fn change(
    scene: &mut [Row],
    rect: Rect,
    runtime: &Runtime<'_>,
    paint: impl Fn(usize, &[u32], &mut [u32]) + Sync,
) -> Result<()> {
    if rect.is_empty() {
        return Ok(());
    }
    let change_row = |new: &mut Vec<u32>, (y, row): (usize, &mut Row)| {
        paint(y, &row[rect.columns()], new);
        if row[rect.columns()] != new[..] {
            Arc::make_mut(row)[rect.columns()].copy_from_slice(new);
        }
        runtime.stop.check()
    };
    let width = rect.width() as usize;
    let rows = scene[rect.rows()].par_iter_mut().enumerate();
    rows.with_min_len(TASK_PIXELS.div_ceil(width)).try_for_each_init(|| vec![0; width], change_row)
}
