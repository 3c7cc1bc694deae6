//! Automatic protection: a cost for what stands out, and a bar round each face.

use super::faces;
use super::guide::{PROTECT, mark_rect};
use crate::backend::{Backend, Frames};
use crate::model::{Filter, Picture, Resampling, Result, whole};

/// Saliency is scored on a thumbnail of this many pixels, and faces are sought in one of this many.
const SALIENCY_PIXELS: f64 = 16_000.0;
const FACE_PIXELS: f64 = 250_000.0;
/// Scores spread this many thumbnail pixels, which takes in the gaps and outline of a subject.
const SPREAD: usize = 2;
/// Scores below the first cost nothing, and those over the second cost the most.
const SCORES: (f32, f32) = (0.2, 0.8);
/// With no way round the costs, seams would heed only them, and tear edges. So they sink to
/// `FAINTEST` of themselves as the share paid in the emptier columns and rows passes these bounds.
const CROWDED: (f32, f32) = (0.15, 0.25);
const FAINTEST: f32 = 0.02;

fn thumbnail<B: Backend>(backend: &B, frames: &B::Frames, pixels: f64) -> Result<B::Frames> {
    let shape = frames.shape();
    // A panorama's long side is capped as well, since saliency's cost grows with its square.
    let scale = (pixels / shape.pixels() as f64)
        .sqrt()
        .min(4.0 * pixels.sqrt() / f64::from(shape.width.max(shape.height)))
        .min(1.0);
    let how = Resampling::stretch(
        shape,
        whole(f64::from(shape.width) * scale),
        whole(f64::from(shape.height) * scale),
        Filter::Area,
    );
    how.map_or(Ok(frames.clone()), |how| backend.resample(frames, &how))
}

pub(super) fn protect<B: Backend>(
    backend: &B,
    subject: &B::Frames,
    mut guide: Picture,
) -> Result<Picture> {
    backend.stage("saliency", || {
        let small = thumbnail(backend, subject, SALIENCY_PIXELS)?;
        let costs = costs(&Picture::new(small.shape(), backend.saliency(&small)?));
        let scale = |at: usize, from: u32, to: u32| at * to as usize / from as usize;
        let columns: Vec<usize> = (0..guide.shape.width as usize)
            .map(|x| scale(x, guide.shape.width, costs.shape.width))
            .collect();
        for y in 0..guide.shape.height as usize {
            let line = costs.line(scale(y, guide.shape.height, costs.shape.height));
            guide.line_mut(y).iter_mut().zip(&columns).for_each(|(pixel, &x)| *pixel |= line[x]);
        }
        Ok(())
    })?;
    backend.stage("faces", || {
        let small = backend.download_picture(&thumbnail(backend, subject, FACE_PIXELS)?)?;
        for head in faces::heads(small, guide.shape, backend.watch())? {
            mark_rect(&mut guide, head, PROTECT);
        }
        Ok(guide)
    })
}

/// Turns scores into costs. Photographers keep subjects off the edges, so scores fade there.
fn costs(scores: &Picture) -> Picture {
    let (width, height) = (scores.shape.width as usize, scores.shape.height as usize);
    let fade =
        |at: usize, size: usize| (0.4 + 8.0 * at.min(size - 1 - at) as f32 / size as f32).min(1.0);
    let near = |at: usize, size: usize| at.saturating_sub(SPREAD)..size.min(at + SPREAD + 1);
    let share = |at: usize| {
        let (x, y) = (at % width, at / width);
        let peak = near(y, height)
            .flat_map(|v| &scores.line(v)[near(x, width)])
            .max()
            .map_or(0.0, |&peak| peak as f32 / 255.0);
        let share = ramp(peak * fade(x, width) * fade(y, height), SCORES);
        share * share * share
    };
    let shares: Vec<f32> = (0..width * height).map(share).collect();
    let columns =
        (0..width).map(|x| shares[x..].iter().step_by(width).sum::<f32>() / height as f32);
    let rows = shares.chunks(width).map(|row| row.iter().sum::<f32>() / width as f32);
    let room = 1.0 - ramp(lower_quartile(columns).min(lower_quartile(rows)), CROWDED);
    let most = 255.0 * (room * room).max(FAINTEST);
    Picture::new(scores.shape, shares.iter().map(|share| (most * share) as u32).collect())
}

fn lower_quartile(values: impl Iterator<Item = f32>) -> f32 {
    let mut values: Vec<f32> = values.collect();
    values.sort_by(f32::total_cmp);
    values[values.len() / 4]
}

/// How far `value` is from one bound to the other, from 0 to 1.
fn ramp(value: f32, (low, high): (f32, f32)) -> f32 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Shape;

    #[test]
    fn costs_sink_only_if_there_is_no_way_round() {
        let highest = |salient: fn(usize, usize) -> bool| {
            let scores = (0..10_000).map(|at| 255 * u32::from(salient(at % 100, at / 100)));
            costs(&Picture::new(Shape::still(100, 100), scores.collect())).pixels.into_iter().max()
        };
        assert_eq!(highest(|x, _| (20..80).contains(&x)), Some(255));
        assert_eq!(highest(|x, y| (x / 10 + y / 10) % 2 == 0), Some(5));
    }
}
