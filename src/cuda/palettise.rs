//! Launches `kernels/palettise.cu`.

use super::driver::kernels::palettise::{FIND_CHANGES, FIND_COLOURS, MAP_TO_PALETTE};
use super::driver::{Launch, Pinned, Queue};
use super::{Canvas, GpuFrames, ensure};
use crate::backend::params::{
    Address, ChangeBounds, ChangesParams, ColourSet, ColoursParams, MapFrame, MapParams, Region,
    Tolerance,
};
use crate::backend::{Colours, Mapping, WithPrevious};
use crate::model::{Rect, Result, Shape};

fn previous(batch: &WithPrevious<'_, GpuFrames>) -> Result<Address<u32>> {
    let Some(previous) = batch.previous else { return Ok(Address::NULL) };
    let shape = batch.frames.shape;
    ensure(previous.shape == shape.times(1), "the frame before a batch has its size")?;
    Ok(previous.address())
}

fn check_regions(mut rects: impl ExactSizeIterator<Item = Rect>, shape: Shape) -> Result<()> {
    let inside = |rect: Rect| rect.right <= shape.width && rect.bottom <= shape.height;
    ensure(rects.len() == shape.count && rects.all(inside), "each frame has a region inside it")
}

pub(super) fn find_changes(
    queue: &Queue<'_>,
    batch: &WithPrevious<'_, GpuFrames>,
) -> Result<Vec<ChangeBounds>> {
    let shape @ Shape { width, height, count } = batch.frames.shape;
    let bounds = queue.zeroed(count)?;
    let params = ChangesParams {
        frames: batch.frames.address(),
        previous: previous(batch)?,
        bounds: bounds.address(),
        width,
        height,
    };
    // SAFETY: there are bounds for each frame, and the previous frame has the same size.
    unsafe { queue.launch(&FIND_CHANGES, Launch::tiles(shape.sized(1, height)), params)? };
    let upright =
        |r: Rect| if r.right == 0 { Rect::EMPTY } else { Rect { left: !r.left, top: !r.top, ..r } };
    let found = queue.download(&bounds)?;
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
    queue: &Queue<'_>,
    batch: &WithPrevious<'_, GpuFrames>,
    regions: &[Region],
    sample_slots: u32,
    whole: bool,
) -> Result<Vec<Colours>> {
    let shape @ Shape { width, height, count } = batch.frames.shape;
    check_regions(regions.iter().map(|region| region.rect), shape)?;
    ensure(sample_slots.is_power_of_two(), "the samples are a power of two")?;
    // The sets and the samples share a buffer, so that one copy brings both back.
    let set_bytes = count * size_of::<ColourSet>();
    let found = queue.zeroed::<u8>(set_bytes + count * sample_slots as usize * size_of::<u64>())?;
    let table = queue.upload(regions)?;
    let params = ColoursParams {
        frames: batch.frames.address(),
        previous: previous(batch)?,
        regions: table.address(),
        sets: found.address().cast(),
        samples: found.address().add(set_bytes).cast(),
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
    unsafe { queue.launch(&FIND_COLOURS, launch, params)? };

    let found = queue.download(&found)?;
    let sets: &[ColourSet] = bytemuck::cast_slice(&found[..set_bytes]);
    let samples = bytemuck::cast_slice(&found[set_bytes..]).chunks(sample_slots as usize);
    Ok(sets
        .iter()
        .zip(samples)
        .map(|(set, samples)| Colours::new(set.colours as usize, &set.slots, set.pixels, samples))
        .collect())
}

pub(super) fn map_to_palette(
    queue: &Queue<'_>,
    screen: &mut Canvas,
    batch: &WithPrevious<'_, GpuFrames>,
    mappings: &[Mapping],
    tolerance: Tolerance,
) -> Result<Pinned<u16>> {
    let shape = batch.frames.shape;
    check_regions(mappings.iter().map(|mapping| mapping.region.rect), shape)?;
    let (palettes, numbers) = Mapping::distinct_palettes(mappings);
    ensure(
        palettes.iter().all(|palette| palette.len() <= 256),
        "a palette has 256 colours at most",
    )?;
    let padded = |palette: &[u32]| -> [u32; 256] {
        std::array::from_fn(|i| *palette.get(i).unwrap_or(&palette[0]))
    };
    let palettes = queue.upload(&palettes.into_iter().map(padded).collect::<Vec<_>>())?;
    let count: usize = mappings.iter().map(|mapping| mapping.region.rect.area()).sum();
    let cells = queue.buffer(count)?;
    let mut next = cells.address();
    let describe = |(mapping, palette): (&Mapping, usize)| {
        let cells = next;
        next = next.add(mapping.region.rect.area());
        MapFrame {
            palette: palettes.address().add(palette).cast(),
            cells,
            region: mapping.region,
            colours: mapping.palette.len() as u32,
            can_keep: mapping.can_keep.into(),
            dither: mapping.dither.into(),
            slack: mapping.slack,
        }
    };
    let plans = queue.upload(&mappings.iter().zip(numbers).map(describe).collect::<Vec<_>>())?;
    let params = MapParams {
        frames: batch.frames.address(),
        previous: previous(batch)?,
        plans: plans.address(),
        shown: screen.address(shape)?,
        width: shape.width,
        height: shape.height,
        count: shape.count as u32,
        fresh: screen.take_fresh().into(),
        tolerance,
    };
    // SAFETY: each frame has a plan, whose cells cover its rectangle.
    unsafe { queue.launch(&MAP_TO_PALETTE, Launch::tiles(shape.times(1)), params)? };
    queue.download(&cells)
}
