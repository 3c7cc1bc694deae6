//! Launches `kernels/av1_samples.cu`, `kernels/av1_plan.cu` and `kernels/av1_modes.cu`, and has each
//! unit's symbols counted.

use super::driver::kernels::av1_modes::CHOOSE_UNITS;
use super::driver::kernels::av1_plan::PLAN_UNITS;
use super::driver::kernels::av1_samples::{CONVERT_DEEP_UNITS, CONVERT_UNITS};
use super::driver::kernels::av1_symbols::COUNT_SYMBOLS;
use super::driver::{Buffer, Launch, Queue};
use super::{GpuFrames, ensure};
use crate::backend::Av1Settings;
use crate::backend::params::{
    AV1_MODE_THREADS, AV1_PLAN_THREADS, AV1_SYMBOL_THREADS, AV1_UNIT, AV1_UNIT_CELLS, Av1Cell,
    Av1CountParams, Av1Layout, Av1ModesParams, Av1PlanParams, Av1Quality, Av1SamplesParams,
    Av1Tables, Av1Work,
};
use crate::pixels::{Depth, Shape};
use crate::runtime::Result;

/// What is left on the device once the modes are chosen.
pub(crate) struct Blocks {
    pub(super) work: Av1Work,
    /// Of each unit.
    pub(super) symbols: Vec<u32>,
    _kept: Kept,
}

/// The buffers of `work`.
struct Kept {
    tables: Buffer<Av1Tables>,
    quality: Buffer<Av1Quality>,
    cells: Buffer<Av1Cell>,
    values: Buffer<i16>,
}

fn check(layout: &Av1Layout, frame: Shape) -> Result<()> {
    let is_sound = |side: u32, coded: u32, units: u32, tile_units: u32| {
        (coded, units) == (side.next_multiple_of(8), side.div_ceil(AV1_UNIT))
            && tile_units > 0
            && tile_units.is_multiple_of(2)
    };
    let is_sound = is_sound(frame.width, layout.width, layout.columns, layout.tile_columns)
        && is_sound(frame.height, layout.height, layout.rows, layout.tile_rows)
        && matches!((layout.planes, layout.chroma_shift, layout.bits), (1 | 3, 0 | 1, 8 | 10));
    ensure(is_sound && frame.count > 0, "an AV1 picture is laid out for its frame")
}

/// For `Av1ModesParams::order`. A row is a unit behind the one above, and all tiles start at once.
fn wavefront(layout: &Av1Layout) -> Vec<u32> {
    let mut order = Vec::with_capacity(layout.units());
    let tiles = layout.tiles();
    let columns = layout.tile_columns.min(layout.columns);
    for step in 0..columns + layout.tile_rows.min(layout.rows) {
        for tile in &tiles {
            let rows = step.saturating_sub(columns)..=step;
            let units = rows.map(|y| (tile.left / AV1_UNIT + step - y, tile.top / AV1_UNIT + y));
            let inside =
                units.filter(|(x, y)| AV1_UNIT * x < tile.right && AV1_UNIT * y < tile.bottom);
            order.extend(inside.map(|(x, y)| y * layout.columns + x));
        }
    }
    order
}

/// About the most units that can be at work. One often starts before the one to its left has ended.
fn busy_units(layout: &Av1Layout) -> u32 {
    let in_tile = 3 * layout.tile_columns.min(layout.tile_rows) / 2;
    (in_tile * layout.tiles().len() as u32).min(layout.units() as u32)
}

pub(super) fn choose(
    queue: &Queue<'_>,
    frames: &GpuFrames,
    settings: Av1Settings<'_>,
) -> Result<(Blocks, bool)> {
    let layout = settings.layout;
    check(&layout, frames.shape)?;
    let units = layout.units();
    let kept = Kept {
        tables: queue.upload(std::slice::from_ref(settings.tables))?,
        quality: queue.upload(std::slice::from_ref(settings.quality))?,
        cells: queue.buffer(units * AV1_UNIT_CELLS as usize)?,
        values: queue.buffer(units * layout.unit_values())?,
    };
    let work = Av1Work {
        layout,
        tables: kept.tables.address(),
        quality: kept.quality.address(),
        cells: kept.cells.address(),
        values: kept.values.address(),
    };
    let decoded = queue.zeroed(kept.values.length())?;
    let order = queue.upload(&wavefront(&layout))?;
    // Each unit's symbols, then whether there is alpha, and then the tasks that are taken.
    let counts = queue.zeroed(units + 2)?;

    let convert = match frames.depth {
        Depth::Eight => &CONVERT_UNITS,
        Depth::Sixteen => &CONVERT_DEEP_UNITS,
    };
    let samples = Av1SamplesParams {
        work,
        frame: frames.address(),
        has_alpha: counts.address().add(units),
        mixes: settings.mixes,
        frame_width: frames.shape.width,
        frame_height: frames.shape.height,
    };
    let modes = Av1ModesParams {
        work,
        decoded: decoded.address(),
        order: order.address(),
        tasks_taken: counts.address().add(units + 1),
    };
    let each_unit = Launch::of([units as u32, 1, 1]);
    let busy_tasks = Launch::of([busy_units(&layout) * layout.planes.min(2), 1, 1]);
    // SAFETY: the layout has been checked, and each buffer has room for all of its units.
    unsafe {
        queue.launch(convert, each_unit, samples)?;
        queue.launch(
            &PLAN_UNITS,
            Launch { threads: AV1_PLAN_THREADS, ..each_unit },
            Av1PlanParams { work },
        )?;
        queue.launch(&CHOOSE_UNITS, Launch { threads: AV1_MODE_THREADS, ..busy_tasks }, modes)?;
        queue.launch(
            &COUNT_SYMBOLS,
            Launch { threads: AV1_SYMBOL_THREADS, ..each_unit },
            Av1CountParams { work, counts: counts.address() },
        )?;
    }
    let counts = queue.download(&counts)?;
    Ok((Blocks { work, symbols: counts[..units].to_vec(), _kept: kept }, counts[units] != 0))
}
