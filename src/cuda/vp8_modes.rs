//! Launches `kernels/vp8_samples.cu`, `kernels/vp8_modes.cu` and `kernels/vp8_count.cu`, in that order.

use std::ops::Range;

use super::driver::kernels::vp8_count::COUNT_MACROBLOCKS;
use super::driver::kernels::vp8_modes::CHOOSE_MODES;
use super::driver::kernels::vp8_samples::CONVERT_MACROBLOCKS;
use super::driver::{Buffer, Launch, Queue};
use super::{GpuFrames, ensure};
use crate::backend::params::{
    Address, VP8_MODE_THREADS, VP8_SPAN, Vp8Bools, Vp8Layout, Vp8Levels, Vp8Macroblock, Vp8Params,
    Vp8Patch, Vp8Quality, Vp8Row, Vp8Statistics, Vp8Tables, Vp8Work,
};
use crate::backend::{Frames, Patch, Patches, squares_in};
use crate::pixels::Depth;
use crate::runtime::Result;

/// What is left on the device once the modes are chosen.
pub(crate) struct Macroblocks {
    pub(super) work: Vp8Work,
    /// A warp for each macroblock.
    pub(super) launch: Launch,
    /// For each patch: its layout, and the bools that `Vp8Totals` counts.
    pub(super) patches: Vec<(Vp8Layout, [u64; 2])>,
    alpha: Buffer<u8>,
    alpha_spans: Vec<Range<usize>>,
    _kept: Kept,
}

/// The buffers of `work` that `kernels/vp8_code.cu` reads.
struct Kept {
    patches: Buffer<Vp8Patch>,
    rows: Buffer<Vp8Row>,
    macroblocks: Buffer<Vp8Macroblock>,
    levels: Buffer<Vp8Levels>,
    macroblock_bools: Buffer<Vp8Bools>,
    row_bools: Buffer<Vp8Bools>,
}

/// The part that each patch has of something that lies back to back.
fn spans(list: &[Patch], length: impl Fn(&Vp8Layout) -> usize) -> Vec<Range<usize>> {
    let next = |end: &mut usize, patch: &Patch| {
        let start = *end;
        *end += length(&patch.layout);
        Some(start..*end)
    };
    list.iter().scan(0, next).collect()
}

fn total(spans: &[Range<usize>]) -> usize {
    spans.last().map_or(0, |span| span.end)
}

fn check(patches: &Patches<'_, GpuFrames, Buffer<u8>>) -> Result<()> {
    let shape = patches.frames.shape;
    ensure(patches.frames.depth == Depth::Eight, "a WebP has 8 bits a channel")?;
    let squares = squares_in(shape).pixels() * shape.count;
    let has_changes = patches.changed.is_some_and(|changed| changed.length() == squares);
    let is_sound = |Patch { frame, layout }: &Patch| {
        let rect = layout.rect;
        *frame < shape.count
            && !rect.is_empty()
            && rect.intersection(shape.rect()) == rect
            && (layout.columns, layout.rows)
                == (rect.width().div_ceil(16), rect.height().div_ceil(16))
            && (layout.has_holes == 0 || has_changes)
    };
    ensure(patches.list.iter().all(is_sound), "a patch lies in a frame, whose changes are known")
}

/// In the order of `Vp8Work::rows`, which lets every patch start at once.
fn rows_of(list: &[Patch]) -> Vec<Vp8Row> {
    let rows_of_one =
        |(patch, it): (u32, &Patch)| (0..it.layout.rows).map(move |y| Vp8Row { patch, y });
    let mut rows: Vec<Vp8Row> = (0..).zip(list).flat_map(rows_of_one).collect();
    rows.sort_by_key(|row| row.y);
    rows
}

pub(super) fn choose(
    queue: &Queue<'_>,
    patches: &Patches<'_, GpuFrames, Buffer<u8>>,
    quality: &Vp8Quality,
    tables: &Vp8Tables,
) -> Result<(Macroblocks, Vec<Vp8Statistics>)> {
    check(patches)?;
    let Patches { frames, changed, list } = *patches;
    let alpha_spans = spans(list, |layout| layout.rect.area());
    let macroblock_spans = spans(list, Vp8Layout::macroblocks);
    let row_spans = spans(list, |layout| layout.rows as usize);
    let alpha = queue.buffer(total(&alpha_spans))?;
    let squares = squares_in(frames.shape).pixels();
    let describe = |(at, &Patch { frame, layout }): (usize, &Patch)| Vp8Patch {
        layout,
        frame: frames.slice(frame..frame + 1).address(),
        changed: changed.map_or(Address::NULL, |changed| changed.address().add(frame * squares)),
        alpha: alpha.address().add(alpha_spans[at].start),
        first_macroblock: macroblock_spans[at].start as u32,
        first_row: row_spans[at].start as u32,
    };
    let count = total(&macroblock_spans);
    let row_count = total(&row_spans);
    let kept = Kept {
        patches: queue.upload(&list.iter().enumerate().map(describe).collect::<Vec<_>>())?,
        rows: queue.upload(&rows_of(list))?,
        macroblocks: queue.buffer(count)?,
        levels: queue.buffer(count)?,
        macroblock_bools: queue.buffer(count)?,
        row_bools: queue.buffer(row_count)?,
    };
    let samples = queue.buffer(count)?;
    let decoded = queue.buffer(count)?;
    let edges = queue.buffer(count)?;
    let rows_taken = queue.buffer(1)?;
    let totals = queue.zeroed(list.len())?;
    let tables = queue.upload(&[*tables])?;
    let work = Vp8Work {
        patches: kept.patches.address(),
        rows: kept.rows.address(),
        macroblocks: kept.macroblocks.address(),
        samples: samples.address(),
        decoded: decoded.address(),
        levels: kept.levels.address(),
        edges: edges.address(),
        macroblock_bools: kept.macroblock_bools.address(),
        row_bools: kept.row_bools.address(),
        rows_taken: rows_taken.address(),
        totals: totals.address(),
    };
    let params = Vp8Params {
        work,
        tables: tables.address(),
        quality: *quality,
        frame_width: frames.shape.width,
        row_count: row_count as u32,
    };

    let layouts = || list.iter().map(|patch| patch.layout);
    let most_columns = layouts().map(|layout| layout.columns).max().unwrap_or(0);
    let launch = Launch::of([params.row_count, most_columns.div_ceil(VP8_SPAN), 1]);
    // A row is a macroblock behind the one above, so no more than these can be at work.
    let busy_rows = layouts().map(|layout| layout.rows.min(layout.columns)).sum();
    let wavefront = Launch { threads: VP8_MODE_THREADS, ..Launch::of([busy_rows, 1, 1]) };
    // SAFETY: the patches have been checked, and each buffer has room for all of them.
    unsafe {
        queue.launch(&CONVERT_MACROBLOCKS, launch, params)?;
        queue.launch(&CHOOSE_MODES, wavefront, params)?;
        queue.launch(&COUNT_MACROBLOCKS, launch, params)?;
    }
    let totals = queue.download(&totals)?;
    let patches = layouts().zip(totals.iter().map(|totals| totals.bools)).collect();
    let macroblocks = Macroblocks { work, launch, patches, alpha, alpha_spans, _kept: kept };
    Ok((macroblocks, totals.iter().map(|totals| totals.statistics).collect()))
}

pub(super) fn alpha_planes(
    queue: &Queue<'_>,
    macroblocks: &Macroblocks,
    patches: &[usize],
) -> Result<Vec<Vec<u8>>> {
    let all = queue.download(&macroblocks.alpha)?;
    Ok(patches.iter().map(|&patch| all[macroblocks.alpha_spans[patch].clone()].to_vec()).collect())
}
