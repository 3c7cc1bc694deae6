//! The twin of `kernels/margins.cu`.

use rayon::prelude::*;

use super::frames::{HostFrames, Sequence, TASK_ROWS, new_row};
use super::pixel::{Pixel, truncated};
use crate::backend::params::{Padding, PlainBorder};
use crate::pixels::Rect;
use crate::runtime::Result;

pub(super) fn pad<P: Pixel>(input: Sequence<'_>, padding: Padding) -> Result<HostFrames> {
    let frames = input.frames;
    let picture = padding.picture;
    let width = padding.width as usize;
    let blank = new_row::<P>(width, |_| ());
    input.build_lightly(padding.output(frames.shape), P::DEPTH, 1, |frame, y, before| {
        if !picture.rows().contains(&y) {
            return blank.clone();
        }
        let from = y - picture.rows().start;
        match before {
            Some(row) if input.repeats(frame, from) => row.clone(),
            _ => new_row(width, |out: &mut [P]| {
                let out = &mut out[picture.columns()];
                out.copy_from_slice(frames.pixels(frame, from));
                round_row(out, from.min(picture.rows().len() - 1 - from), padding.radius);
            }),
        }
    })
}

/// `depth` is how many rows lie between this one and the nearer of the top and the bottom.
fn round_row<P: Pixel>(row: &mut [P], depth: usize, radius: f32) {
    let past_centre = |place: usize| radius - (place as f32 + 0.5);
    let down = past_centre(depth);
    let last = row.len() - 1;
    for (x, pixel) in row.iter_mut().enumerate() {
        let across = past_centre(x.min(last - x));
        let mut alpha = pixel.level(3);
        if across > 0.0 && down > 0.0 {
            let coverage = (radius - (across * across + down * down).sqrt() + 0.5).clamp(0.0, 1.0);
            alpha = truncated(alpha as f32 * coverage + 0.5);
        }
        *pixel = if alpha == 0 { P::zeroed() } else { P::of(|c| pixel.level(c), alpha) };
    }
}

fn differs<P: Pixel>(pixel: P, other: P, tolerance: u32) -> bool {
    let one_level = P::HIGHEST * P::HIGHEST / 255;
    let premultiplied = |it: P, c: u32| it.level(3) * if c < 3 { it.level(c) } else { P::HIGHEST };
    (0..4)
        .any(|c| premultiplied(pixel, c).abs_diff(premultiplied(other, c)) > tolerance * one_level)
}

pub(super) fn find_content<P: Pixel>(input: Sequence<'_>, border: PlainBorder) -> Result<Rect> {
    let PlainBorder { within, tolerance, .. } = border;
    let color = P::from_bits(border.color);
    let in_row = |y: usize| -> Result<Rect> {
        input.runtime.stop.check()?;
        let mut bounds = Rect::EMPTY;
        for frame in (0..input.frames.shape.count).filter(|&frame| !input.repeats(frame, y)) {
            let row = &input.frames.pixels::<P>(frame, y)[within.columns()];
            bounds.include(y, row.iter().map(|&pixel| differs(pixel, color, tolerance)));
        }
        Ok(Rect::at(within.left + bounds.left, bounds.top, bounds.width(), bounds.height()))
    };
    let rows = within.rows().into_par_iter().with_min_len(TASK_ROWS);
    rows.map(in_row).try_reduce(|| Rect::EMPTY, |a, b| Ok(a.union(b)))
}
