//! Launches `kernels/palettise.cu`.

use super::driver::{Buffer, Lane, Launch, Pinned};
use super::{Frames, state};
use crate::backend::{Colours, Mapping, Sequel};
use crate::model::{Rect, Result, Shape};
use crate::params::{
    ChangeBounds, ChangesParams, ColourSet, ColoursParams, MapFrame, MapParams, NONE, Region,
};

fn addresses(batch: &Sequel<'_, Frames>) -> (u64, u64) {
    (batch.frames.address(), batch.previous.map_or(0, Frames::address))
}

pub(super) fn find_changes(
    lane: &Lane<'_>,
    batch: &Sequel<'_, Frames>,
) -> Result<Vec<ChangeBounds>> {
    let ((frames, previous), shape @ Shape { width, height, count }) =
        (addresses(batch), batch.frames.shape);
    let bounds = lane.zeroed(count * size_of::<ChangeBounds>())?;
    let params = ChangesParams { frames, previous, bounds: bounds.address(), width, height };
    // SAFETY: there are bounds for each frame, and the previous frame has the same size.
    unsafe {
        lane.launch(
            kernel!("palettise", "find_changes"),
            Launch::tiles(shape.sized(1, height)),
            params,
        )?
    };
    let upright =
        |r: Rect| if r.right == 0 { Rect::EMPTY } else { Rect { left: !r.left, top: !r.top, ..r } };
    let found = lane.download::<ChangeBounds>(&bounds, count)?;
    Ok(found
        .iter()
        .map(|b| ChangeBounds {
            changed: upright(b.changed),
            vanished: upright(b.vanished),
            opaque: upright(b.opaque),
        })
        .collect())
}

pub(super) fn find_colours(
    lane: &Lane<'_>,
    batch: &Sequel<'_, Frames>,
    regions: &[Region],
    sample_slots: u32,
    whole: bool,
) -> Result<Vec<Colours>> {
    let ((frames, previous), Shape { width, height, count }) =
        (addresses(batch), batch.frames.shape);
    let set_bytes = count * size_of::<ColourSet>();
    let bytes = set_bytes + count * sample_slots as usize * size_of::<u64>();
    let (found, table) = (lane.zeroed(bytes)?, lane.upload(regions)?);
    let (sets, samples) = (found.address(), found.address() + set_bytes as u64);
    let params = ColoursParams {
        frames,
        previous,
        regions: table.address(),
        sets,
        samples,
        width,
        height,
        sample_slots,
        whole: whole.into(),
    };
    let most =
        |side: fn(Rect) -> u32| regions.iter().map(|region| side(region.rect)).fold(1, u32::max);
    let launch =
        Launch::tiles(Shape { width: most(Rect::width), height: most(Rect::height), count });
    // SAFETY: each frame has a region inside it, a set and its samples.
    unsafe { lane.launch(kernel!("palettise", "find_colours"), launch, params)? };

    let found = lane.download::<u8>(&found, bytes)?;
    let sets: &[ColourSet] = bytemuck::cast_slice(&found[..set_bytes]);
    let samples = bytemuck::cast_slice(&found[set_bytes..]).chunks(sample_slots as usize);
    Ok(sets
        .iter()
        .zip(samples)
        .map(|(set, samples)| Colours::new(set.colours as usize, &set.slots, set.pixels, samples))
        .collect())
}

pub(super) fn map_to_palette(
    lane: &Lane<'_>,
    shown: &mut Option<Buffer>,
    batch: &Sequel<'_, Frames>,
    mappings: &[Mapping],
) -> Result<Pinned<u16>> {
    let ((frames, previous), shape) = (addresses(batch), batch.frames.shape);
    let (palettes, numbers) = Mapping::distinct_palettes(mappings);
    let padded = |palette: &[u32]| -> [u32; 256] {
        std::array::from_fn(|i| *palette.get(i).unwrap_or(&palette[0]))
    };
    let palettes = lane.upload(&palettes.into_iter().map(padded).collect::<Vec<_>>())?;
    let count: usize = mappings.iter().map(|mapping| mapping.region.rect.area()).sum();
    let cells = lane.buffer(2 * count)?;
    let mut next = cells.address();
    let describe = |(mapping, palette): (&Mapping, usize)| {
        let cells = next;
        next += 2 * mapping.region.rect.area() as u64;
        MapFrame {
            palette: palettes.address() + (palette * size_of::<[u32; 256]>()) as u64,
            cells,
            region: mapping.region,
            colours: mapping.palette.len() as u32,
            can_keep: mapping.can_keep.into(),
            dither: mapping.dither.into(),
            slack: mapping.slack.unwrap_or(NONE),
        }
    };
    let plans = lane.upload(&mappings.iter().zip(numbers).map(describe).collect::<Vec<_>>())?;
    let (shown, fresh) = state(lane, shown, shape.times(1).bytes())?;
    let params = MapParams {
        frames,
        previous,
        plans: plans.address(),
        shown,
        width: shape.width,
        height: shape.height,
        count: shape.count as u32,
        fresh,
    };
    // SAFETY: each frame has a plan, whose cells cover its rectangle.
    unsafe {
        lane.launch(kernel!("palettise", "map_to_palette"), Launch::tiles(shape.times(1)), params)?
    };
    lane.download(&cells, count)
}
