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
use crate::pixels::{Depth, Rect, Shape};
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

/// The units of a tile whose column and row in it add up to `diagonal`.
fn units_on(layout: &Av1Layout, tile: Rect, diagonal: u32) -> impl Iterator<Item = u32> {
    let [columns, rows] = [tile.width(), tile.height()].map(|side| side.div_ceil(AV1_UNIT));
    let first = tile.top / AV1_UNIT * layout.columns + tile.left / AV1_UNIT;
    let crossed = (diagonal + 1).saturating_sub(columns)..rows.min(diagonal + 1);
    crossed.map(move |y| first + y * layout.columns + diagonal - y)
}

/// For `Av1ModesParams::tasks`. All tiles start at once.
fn wavefront(layout: &Av1Layout) -> Vec<u32> {
    /// Chroma comes this many diagonals after its luma, so that it seldom has to wait.
    const CHROMA_LAG: u32 = 2;
    let mut tasks = Vec::with_capacity(2 * layout.units());
    let tiles = layout.tiles();
    for diagonal in 0..layout.tile_columns + layout.tile_rows + CHROMA_LAG {
        for &tile in &tiles {
            tasks.extend(units_on(layout, tile, diagonal).map(|unit| 2 * unit));
            if layout.planes > 1 && diagonal >= CHROMA_LAG {
                tasks
                    .extend(units_on(layout, tile, diagonal - CHROMA_LAG).map(|unit| 2 * unit + 1));
            }
        }
    }
    tasks
}

/// With more thread blocks a picture would be done a little sooner, but they would mostly wait, and
/// take room from other jobs.
fn busy_tasks(layout: &Av1Layout) -> u32 {
    let longest_diagonal = layout.tile_columns.min(layout.tile_rows);
    let in_tile = if layout.planes > 1 { 3 * longest_diagonal / 2 } else { longest_diagonal };
    in_tile * layout.tiles().len() as u32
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
    let tasks = queue.upload(&wavefront(&layout))?;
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
        tasks: tasks.address(),
        tasks_taken: counts.address().add(units + 1),
    };
    let each_unit = Launch::of([units as u32, 1, 1]);
    let each_task = Launch::of([busy_tasks(&layout), 1, 1]);
    // SAFETY: the layout has been checked, and each buffer has room for all of its units.
    unsafe {
        queue.launch(convert, each_unit, samples)?;
        queue.launch(
            &PLAN_UNITS,
            Launch { threads: AV1_PLAN_THREADS, ..each_unit },
            Av1PlanParams { work },
        )?;
        queue.launch(&CHOOSE_UNITS, Launch { threads: AV1_MODE_THREADS, ..each_task }, modes)?;
        queue.launch(
            &COUNT_SYMBOLS,
            Launch { threads: AV1_SYMBOL_THREADS, ..each_unit },
            Av1CountParams { work, counts: counts.address() },
        )?;
    }
    let counts = queue.download(&counts)?;
    Ok((Blocks { work, symbols: counts[..units].to_vec(), _kept: kept }, counts[units] != 0))
}
