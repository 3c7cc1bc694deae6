//! Pictures with 16 bits a channel. A job is planned on their 8-bit likeness, and its steps are
//! then repeated here on the full samples.

use rayon::prelude::*;

use super::Step;
use crate::backend::Backend;
use crate::cpu::apply_to_row;
use crate::model::{DeepPicture, Picture, Result};

type Pixel = [u16; 4];

const FULL: f64 = u16::MAX as f64;

pub(super) fn to_8_bits(deep: &DeepPicture) -> Picture {
    let narrow = |pixel: &Pixel| {
        u32::from_le_bytes(pixel.map(|level| ((u32::from(level) + 128) / 257) as u8))
    };
    Picture::new(deep.shape, deep.pixels.par_iter().map(narrow).collect())
}

/// The weighted sum of pixels, on premultiplied colour.
fn blend(parts: impl IntoIterator<Item = (Pixel, f64)>) -> Pixel {
    let mut sum = [0.0; 4];
    for (pixel, weight) in parts {
        let share = f64::from(pixel[3]) * weight;
        (0..4).for_each(|c| sum[c] += share * if c < 3 { pixel[c].into() } else { 1.0 });
    }
    std::array::from_fn(|c| {
        if c < 3 { sum[c] / sum[3] } else { sum[3] }.round().clamp(0.0, FULL) as u16
    })
}

pub(super) fn replay<B: Backend>(
    backend: &B,
    mut picture: DeepPicture,
    steps: &[Step<B>],
) -> Result<DeepPicture> {
    let by_rows = |picture: &DeepPicture, make: &(dyn Fn(usize, &[Pixel]) -> Vec<Pixel> + Sync)| {
        let watch = backend.watch();
        let row = |y: usize| watch.check().map(|()| make(y, picture.line(y)));
        let rows: Vec<Vec<Pixel>> =
            (0..picture.shape.height as usize).into_par_iter().map(row).collect::<Result<_>>()?;
        Result::Ok(Picture::new(
            picture.shape.sized(rows[0].len() as u32, picture.shape.height),
            rows.concat(),
        ))
    };
    for step in steps {
        picture = match step {
            Step::Transpose => picture.transposed(),
            Step::Seams { map, count, insert } => {
                let map = backend.download_map(map)?;
                let mean: fn(Pixel, Pixel) -> Pixel = |p, q| blend([(p, 0.5), (q, 0.5)]);
                by_rows(&picture, &|y, row| {
                    apply_to_row(row, map.line(y), *count, insert.then_some(mean))
                })?
            }
            Step::Flatten(colour) => {
                let below = colour.0.to_le_bytes().map(|level| u16::from(level) * 257);
                let over = |&pixel: &Pixel| {
                    blend([(pixel, 1.0), (below, 1.0 - f64::from(pixel[3]) / FULL)])
                };
                by_rows(&picture, &|_, row| row.iter().map(over).collect())?
            }
            Step::Resample(how) => {
                [&how.x, &how.y].into_iter().try_fold(picture, |picture, axis| {
                    let at = |row: &[Pixel], (first, weights): (usize, &[f32])| {
                        blend(
                            row[first..]
                                .iter()
                                .zip(weights)
                                .map(|(&pixel, &weight)| (pixel, weight.into())),
                        )
                    };
                    by_rows(&picture, &|_, row| {
                        (0..axis.first.len()).map(|i| at(row, axis.at(i))).collect()
                    })
                    .map(|p| p.transposed())
                })?
            }
        };
    }
    Ok(picture)
}
