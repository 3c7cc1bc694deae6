//! Launches `kernels/lzw_write.cu`.

use super::driver::kernels::lzw_write::{CODE_LZW_RUNS, PACK_LZW_RUNS, SURVEY_ROWS};
use super::driver::{Buffer, Launch, Queue};
use super::ensure;
use super::palettise::Palettes;
use crate::backend::params::{
    CellArea, CellRow, CodeRunsParams, LZW_CODES, LzwRun, PackRunsParams, SurveyParams,
    SurveyedArea,
};
use crate::backend::{Cells, Coding};
use crate::pixels::Shape;
use crate::runtime::Result;

type GpuCells = Cells<Buffer<u16>>;

/// The most runs in one launch. Each takes a millisecond or so, and a T4 codes 40 at once.
const LAUNCH_RUNS: usize = 2048;

impl GpuCells {
    pub(super) fn area(&self) -> CellArea {
        let Self { pitch, width, height, .. } = *self;
        CellArea { cells: self.store.address().add(self.first), pitch, width, height, unused: 0 }
    }
}

pub(super) fn survey_rows(queue: &Queue<'_>, areas: &[GpuCells]) -> Result<Vec<CellRow>> {
    let rows = queue.buffer(areas.iter().map(|cells| cells.height as usize).sum())?;
    let mut next = rows.address();
    let describe = |cells: &GpuCells| {
        let rows = next;
        next = next.add(cells.height as usize);
        SurveyedArea { area: cells.area(), rows }
    };
    let table = queue.upload(&areas.iter().map(describe).collect::<Vec<_>>())?;
    let height = areas.iter().map(|cells| cells.height).fold(1, u32::max);
    let launch = Launch::tiles(Shape { width: 1, height, count: areas.len() });
    // SAFETY: each area lies in its store, and has a row for each of its own.
    unsafe { queue.launch(&SURVEY_ROWS, launch, SurveyParams { areas: table.address() })? };
    Ok(queue.download(&rows)?.to_vec())
}

/// Frames whose codes are being found.
pub(crate) struct Compressing {
    frames: Vec<Coding<Buffer<u16>>>,
    runs: Buffer<LzwRun>,
    counts: Buffer<u32>,
    _codes: Buffer<u16>,
}

pub(super) fn start_compressing(
    queue: &Queue<'_>,
    frames: Vec<Coding<Buffer<u16>>>,
    tolerance: u32,
) -> Result<Compressing> {
    let is_sound = |frame: &Coding<_>| {
        (2..=8).contains(&frame.min_code_size) && frame.runs.iter().all(|run| run.count() > 0)
    };
    ensure(frames.iter().all(is_sound), "a symbol has 2 to 8 bits, and no run is empty")?;
    let palettes = Palettes::upload(queue, frames.iter().map(|frame| &frame.palette[..]))?;
    // A table takes over half of LZW_CODES to fill.
    let room = |run: &GpuCells| run.count() + run.count().div_ceil(LZW_CODES as usize / 2);
    let codes = queue.buffer(frames.iter().flat_map(|frame| &frame.runs).map(room).sum())?;
    let mut next = codes.address();
    let mut runs = Vec::new();
    for (number, frame) in frames.iter().enumerate() {
        for (i, run) in frame.runs.iter().enumerate() {
            runs.push(LzwRun {
                area: run.area(),
                palette: palettes.of_frame(number),
                codes: next,
                min_code_size: frame.min_code_size,
                first_colour: frame.first_colour,
                last_code: frame.last_code(i),
                colours: frame.palette.len() as u32,
            });
            next = next.add(room(run));
        }
    }
    let counts = queue.buffer(runs.len())?;
    let runs = queue.upload(&runs)?;
    for first in (0..runs.length()).step_by(LAUNCH_RUNS) {
        let params = CodeRunsParams {
            runs: runs.address().add(first),
            counts: counts.address().add(first),
            tolerance,
            unused: 0,
        };
        let blocks = LAUNCH_RUNS.min(runs.length() - first) as u32;
        let launch = Launch { threads: 32, ..Launch::of([blocks, 1, 1]) };
        // SAFETY: each block has a run and a count, and room for the most codes that it can have.
        unsafe { queue.launch(&CODE_LZW_RUNS, launch, params)? };
    }
    Ok(Compressing { frames, runs, counts, _codes: codes })
}

/// The bits of a run of `count` codes: the sum of their `code_width`s.
fn bits_of(count: u32, frame: &Coding<Buffer<u16>>) -> u64 {
    let from_clear = |codes: u32| {
        let widenings = (frame.min_code_size + 1..LZW_CODES.ilog2()).map(|width| 1 << width);
        let wider = widenings.map(|limit| (frame.clear_code() + 1 + codes).saturating_sub(limit));
        codes * frame.code_width(0) + wider.sum::<u32>()
    };
    let period = frame.period();
    (count / period * from_clear(period) + from_clear(count % period)).into()
}

pub(super) fn finish_compressing(
    queue: &Queue<'_>,
    Compressing { frames, runs, counts, _codes }: Compressing,
) -> Result<Vec<Vec<u8>>> {
    // Each frame begins on a byte, with room for its minimum code size and a clear code.
    let mut first_bits = Vec::new();
    let mut ends = vec![0];
    let found = queue.download(&counts)?;
    for frame in &frames {
        let mut bit = 8 * (ends[ends.len() - 1] as u64 + 1) + u64::from(frame.code_width(0));
        for _ in &frame.runs {
            let bits = bits_of(found[first_bits.len()], frame);
            first_bits.push(bit);
            bit += bits;
        }
        ends.push(bit.div_ceil(8) as usize);
    }
    drop(found);

    let first_bits = queue.upload(&first_bits)?;
    let words = queue.zeroed::<u32>(ends[frames.len()].div_ceil(4))?;
    let params = PackRunsParams {
        runs: runs.address(),
        counts: counts.address(),
        first_bits: first_bits.address(),
        words: words.address(),
    };
    // SAFETY: each block has a run, and the words hold all of their bits.
    unsafe { queue.launch(&PACK_LZW_RUNS, Launch::of([runs.length() as u32, 1, 1]), params)? };
    let words = queue.download(&words)?;
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    let of_frame = |(frame, ends): (&Coding<_>, &[usize])| {
        let mut data = bytes[ends[0]..ends[1]].to_vec();
        let [low, high, ..] = frame.clear_code().to_le_bytes();
        data[0] = frame.min_code_size as u8;
        data[1] |= low;
        data[2] |= high;
        data
    };
    Ok(frames.iter().zip(ends.windows(2)).map(of_frame).collect())
}
