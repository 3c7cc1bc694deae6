//! Turns a unit's pixels into samples. The twin of `kernels/av1_samples.cu`, which describes the method.

use super::{CELL, UNIT};
use crate::backend::Av1Settings;
use crate::cpu::frames::HostFrames;
use crate::cpu::intra::samples::{
    Square, faded, greatest, halved_chroma, weight_of, weighted_mean,
};
use crate::cpu::pixel::{Pixel, truncated};

const WINDOW: usize = UNIT + 2;
const HALF: usize = UNIT / 2;

/// A unit's pixels, and one more on each side.
type Window<T> = Square<T, WINDOW>;

/// Outside the frame its edge repeats.
#[inline(always)]
fn load_window<P: Pixel>(frames: &HostFrames, column: usize, row: usize) -> Window<P> {
    let last_row = frames.shape.height as usize - 1;
    let mut window = [[P::zeroed(); WINDOW]; WINDOW];
    for (out, y) in window.iter_mut().zip(UNIT * row..) {
        let pixels: &[P] = frames.pixels(0, y.saturating_sub(1).min(last_row));
        let inside = (UNIT * column).checked_sub(1).and_then(|x| pixels[x..].first_chunk());
        *out = inside.copied().unwrap_or_else(|| {
            let at = |x: usize| (UNIT * column + x).saturating_sub(1).min(pixels.len() - 1);
            std::array::from_fn(|x| pixels[at(x)])
        });
    }
    window
}

#[inline(always)]
fn map<P: Pixel>(pixels: &Window<P>, value: impl Fn(P) -> u32) -> Window<i32> {
    let mut values = [[0; WINDOW]; WINDOW];
    for (out, &pixel) in values.as_flattened_mut().iter_mut().zip(pixels.as_flattened()) {
        *out = value(pixel) as i32;
    }
    values
}

/// Without the pixels round the unit.
#[inline(always)]
fn inner(window: &Window<i32>, value: impl Fn(i32) -> i32) -> Square<i32, UNIT> {
    let mut values = [[0; UNIT]; UNIT];
    for (out, row) in values.iter_mut().zip(&window[1..]) {
        out.iter_mut().zip(&row[1..]).for_each(|(out, &it)| *out = value(it));
    }
    values
}

/// Moves faint samples towards the mean of the smallest block round them in which anything shows.
fn fade<const SIDE: usize>(samples: &mut Square<i32, SIDE>, alpha: &Square<i32, SIDE>, grey: i32) {
    let mut cells = [[[0; 2]; UNIT / CELL]; UNIT / CELL];
    for (y, x) in (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| (y, x))) {
        let [sum, weight] = &mut cells[y / CELL][x / CELL];
        *sum += samples[y][x] * weight_of(alpha[y][x]);
        *weight += weight_of(alpha[y][x]);
    }
    for (down, across) in (0..SIDE / CELL).flat_map(|y| (0..SIDE / CELL).map(move |x| (y, x))) {
        let mean_in = |span: usize| {
            let rows = cells[down / span * span..][..span].iter();
            let block = rows.flat_map(|row| &row[across / span * span..][..span]);
            let [sum, weight] =
                block.fold([0, 0], |all, cell| [all[0] + cell[0], all[1] + cell[1]]);
            (weight > 0).then(|| weighted_mean(sum, weight))
        };
        let mean = [1, 2, 4, 8].into_iter().find_map(mean_in).unwrap_or(grey);
        for at in 0..CELL * CELL {
            let (y, x) = (CELL * down + at / CELL, CELL * across + at % CELL);
            samples[y][x] = faded(samples[y][x], alpha[y][x], mean);
        }
    }
}

#[inline(always)]
fn store<const SIDE: usize>(
    mut samples: Square<i32, SIDE>,
    alpha: Option<Square<i32, SIDE>>,
    grey: i32,
    out: &mut [i16],
) {
    if let Some(alpha) = alpha {
        fade(&mut samples, &alpha, grey);
    }
    for (out, &sample) in out.iter_mut().zip(samples.as_flattened()) {
        *out = sample.min(2 * grey - 1) as i16;
    }
}

simd! {
    /// Fills in the `values` of a row of units. Says whether any of their pixels is not opaque.
    pub(super) fn convert_row<P: Pixel>(
        frames: &HostFrames,
        settings: &Av1Settings<'_>,
        row: usize,
        values: &mut [i16],
    ) -> bool {
        let layout = &settings.layout;
        let grey = 1 << (layout.bits - 1);
        let mut any_has_alpha = false;
        for (column, values) in values.chunks_mut(layout.unit_values()).enumerate() {
            let pixels = load_window::<P>(frames, column, row);
            let least_alpha = pixels.as_flattened().iter().map(|pixel| pixel.level(3)).min();
            let has_alpha = least_alpha != Some(P::HIGHEST);
            any_has_alpha |= has_alpha;
            let alpha = (has_alpha && layout.planes > 1)
                .then(|| map(&pixels, |pixel| pixel.level(3).div_ceil(P::HIGHEST / 255)));
            for plane in 0..layout.planes as usize {
                let [red, green, blue, opacity] = settings.mixes.shares.as_chunks().0[plane];
                let offset = if plane == 0 { 0.0 } else { (64 * grey) as f32 };
                let fine = map(&pixels, |pixel| {
                    let level = |c: u32| pixel.level(c) as i32 as f32;
                    truncated(
                        offset
                            + red * level(0)
                            + green * level(1)
                            + blue * level(2)
                            + opacity * level(3),
                    )
                });
                let out = &mut values[layout.plane_values(plane)];
                if layout.shift(plane) == 0 {
                    let alpha = alpha.as_ref().map(|alpha| inner(alpha, |it| it));
                    store(inner(&fine, |it| (it + 32) >> 6), alpha, grey, out);
                } else {
                    let samples: Square<i32, HALF> = halved_chroma(&fine, alpha.as_ref());
                    store(samples, alpha.as_ref().map(greatest), grey, out);
                }
            }
        }
        any_has_alpha
    }
}
