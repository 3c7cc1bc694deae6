//! Launches `kernels/changes.cu`.

use super::driver::kernels::changes::{FIND_CHANGES, FIND_COLOURFUL, FIND_COLOURS, SAMPLE_COLOURS};
use super::driver::{Buffer, Inbox, Launch, Queue};
use super::{GpuFrames, ensure};
use crate::backend::params::{
    Address, Changes, ChangesParams, ColourfulParams, ColoursParams, Region, SAMPLE_SLOTS,
    SURVEY_ROWS, SampleParams, THREADS,
};
use crate::backend::{Colours, Drawing};
use crate::pixels::{Rect, Shape};
use crate::runtime::Result;

impl Drawing<GpuFrames> {
    /// For a launch on frames of `size`.
    pub(super) fn region(&self, size: Shape) -> Result<Region> {
        let has_size = |frame: &GpuFrames| frame.shape == size;
        let is_sound = has_size(&self.frame)
            && self.before.as_ref().is_none_or(has_size)
            && self.rect.right <= size.width
            && self.rect.bottom <= size.height;
        ensure(is_sound, "a region lies inside single frames of one size")?;
        Ok(Region {
            frame: self.frame.address(),
            before: self.before.as_ref().map_or(Address::NULL, GpuFrames::address),
            rect: self.rect,
            cleared: self.cleared,
            alpha: self.alpha as u32,
            unused: 0,
        })
    }
}

/// Some drawings' regions on the device, and a grid that covers the largest.
struct Regions {
    table: Buffer<Region>,
    width: u32,
    launch: Launch,
}

impl Regions {
    fn upload(queue: &Queue<'_>, drawings: &[Drawing<GpuFrames>]) -> Result<Self> {
        let size = drawings[0].frame.shape.times(1);
        let regions: Vec<Region> =
            drawings.iter().map(|drawing| drawing.region(size)).collect::<Result<_>>()?;
        let max = |side: fn(Rect) -> u32| {
            regions.iter().map(|region| side(region.rect)).fold(1, u32::max)
        };
        let across = max(Rect::width).div_ceil(THREADS);
        let down = max(Rect::height).div_ceil(SURVEY_ROWS);
        let launch = Launch::of([across, down, regions.len() as u32]);
        Ok(Self { table: queue.upload(&regions)?, width: size.width, launch })
    }
}

pub(super) fn find_changes(
    queue: &Queue<'_>,
    drawings: &[Drawing<GpuFrames>],
) -> Result<Vec<Changes>> {
    let Regions { table, width, mut launch } = Regions::upload(queue, drawings)?;
    launch.grid[0] = 1;
    let changes = queue.zeroed(drawings.len())?;
    let params =
        ChangesParams { regions: table.address(), changes: changes.address(), width, unused: 0 };
    // SAFETY: each region lies inside its frames, and has its changes.
    unsafe { queue.launch(&FIND_CHANGES, launch, params)? };
    let upright =
        |r: Rect| if r.right == 0 { Rect::EMPTY } else { Rect { left: !r.left, top: !r.top, ..r } };
    let all_upright = |found: &Changes| Changes {
        changed: upright(found.changed),
        vanished: upright(found.vanished),
        opaque: upright(found.opaque),
        pixels: found.pixels,
    };
    Ok(queue.download(&changes)?.iter().map(all_upright).collect())
}

pub(super) fn find_colours(
    queue: &Queue<'_>,
    drawings: &[Drawing<GpuFrames>],
    whole: bool,
) -> Result<Vec<Colours>> {
    let Regions { table, width, launch } = Regions::upload(queue, drawings)?;
    let sets = queue.zeroed(drawings.len())?;
    let params = ColoursParams {
        regions: table.address(),
        sets: sets.address(),
        width,
        whole: whole.into(),
    };
    // SAFETY: each region lies inside its frames, and has a set.
    unsafe { queue.launch(&FIND_COLOURS, launch, params)? };
    let sets = queue.download(&sets)?;
    Ok(sets.iter().map(|set| Colours::new(set.colours as usize, &set.slots, set.pixels)).collect())
}

pub(super) fn are_colourful(
    queue: &Queue<'_>,
    drawings: &[Drawing<GpuFrames>],
) -> Result<Vec<bool>> {
    ensure(drawings.iter().all(|it| !it.rect.is_empty()), "a picture has pixels")?;
    let Regions { table, width, .. } = Regions::upload(queue, drawings)?;
    let found = Inbox::from(queue.pinned::<u32>(drawings.len())?);
    let params = ColourfulParams {
        regions: table.address(),
        are_colourful: found.address(),
        width,
        unused: 0,
    };
    // SAFETY: each region has pixels, lies inside its frames, and has its word.
    unsafe { queue.launch(&FIND_COLOURFUL, Launch::of([drawings.len() as u32, 1, 1]), params)? };
    Ok(queue.collect(found)?.iter().map(|&word| word != 0).collect())
}

pub(crate) struct Sample {
    /// `SAMPLE_SLOTS` of them.
    pub(super) slots: Buffer<u64>,
    /// The drawings so far.
    earlier: u32,
}

impl Sample {
    pub(super) fn new(queue: &Queue<'_>) -> Result<Self> {
        Ok(Self { slots: queue.zeroed(SAMPLE_SLOTS as usize)?, earlier: 0 })
    }

    pub(super) fn add(&mut self, queue: &Queue<'_>, drawings: &[Drawing<GpuFrames>]) -> Result<()> {
        let Regions { table, width, launch } = Regions::upload(queue, drawings)?;
        let params = SampleParams {
            regions: table.address(),
            slots: self.slots.address(),
            width,
            earlier: self.earlier,
        };
        self.earlier = self.earlier.wrapping_add(drawings.len() as u32);
        // SAFETY: each region lies inside its frames, and the sample has all its slots.
        unsafe { queue.launch(&SAMPLE_COLOURS, launch, params) }
    }
}
