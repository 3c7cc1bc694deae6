//! Pictures of the work: its energy, and its seams.

use super::guide::{PROTECT, REMOVE};
use super::map;
use crate::backend::Backend;
use crate::backend::params::WEIGHT_UNIT;
use crate::cpu::energy_picture;
use crate::cpu::pixel::{OPAQUE, channel, over};
use crate::ops::step::Step;
use crate::options::Energy;
use crate::runtime::Result;

pub(super) fn energy<B: Backend>(
    backend: &B,
    picture: &B::Frames,
    guide: Option<&B::Frames>,
    column_costs: &[u16],
    energy: Energy,
) -> Result<B::Frames> {
    let mut costs = energy_picture(&backend.download_picture(picture)?, energy, backend.runtime())?;
    let guide = guide.map(|guide| backend.download_picture(guide)).transpose()?;
    let guide = guide.map(|guide| guide.pixels).unwrap_or_default();
    for (cost, &guide) in costs.pixels.iter_mut().zip(&guide) {
        *cost += channel(guide, 0) / 2 * WEIGHT_UNIT;
    }
    for (cost, &of_column) in costs.pixels.iter_mut().zip(column_costs.iter().cycle()) {
        *cost += u32::from(of_column);
    }
    // Most of a photo costs little, so a square root shows more of it.
    let max = costs.pixels.iter().fold(1, |max, &cost| cost.max(max)) as f32;
    costs.pixels.iter_mut().for_each(|cost| {
        *cost = OPAQUE | (0x01_0101 * (255.0 * (*cost as f32 / max).sqrt()) as u32)
    });
    for (pixel, guide) in costs.pixels.iter_mut().zip(guide) {
        let tint = if guide & REMOVE != 0 {
            0x8000_00ff
        } else {
            0x8000_ff00 * u32::from(guide & PROTECT != 0)
        };
        *pixel = over(tint, *pixel);
    }
    backend.upload_picture(&costs)
}

pub(super) fn seams<B: Backend>(
    backend: &B,
    picture: B::Frames,
    steps: &[Step<B>],
) -> Result<B::Frames> {
    let (scaling, carving) =
        steps.split_at(usize::from(matches!(steps.first(), Some(Step::Resize(_)))));
    let mut picture = backend.download_picture(&Step::apply_all(scaling, backend, picture)?)?;
    let numbers = map::number(backend, carving)?.map(|map| map.pixels).unwrap_or_default();
    let last = numbers.iter().fold(1, |last, &number| number.max(last));
    for (pixel, number) in picture.pixels.iter_mut().zip(numbers).filter(|(_, number)| *number > 0)
    {
        *pixel = OPAQUE | 255 | (u32::from(number) * 220 / u32::from(last)) << 8;
    }
    backend.upload_picture(&picture)
}
