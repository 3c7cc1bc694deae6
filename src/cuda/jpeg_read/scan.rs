//! Launches `kernels/jpeg_scan.cu`.

use super::Grid;
use super::huffman;
use super::unstuff::{Progress, Unstuffer};
use crate::backend::params::{GROUP_PIECES, HuffmanTable, Interval, JpegScanParams};
use crate::backend::{FromJpeg, HuffmanCodes};
use crate::cpu::libjpeg::{Block, Component};
use crate::cuda::driver::kernels::jpeg_scan::{GUESS_GROUPS, JOIN_GROUPS, WRITE_COEFFICIENTS};
use crate::cuda::driver::{Buffer, Inbox, Launch, Queue};
use crate::cuda::ensure;
use crate::runtime::Result;

/// The scan goes in uploads of this size, so that unstuffing one overlaps sending the last.
const UPLOAD_BYTES: usize = 1 << 20;
/// A thread reads this far past the end of its piece, at most.
const PADDING_BYTES: usize = 16;
/// The worst data has every piece read in each of a group's rounds. On a card with a watchdog, which
/// may be slow, a scan of this length still leaves that well within its two seconds.
const MAX_WATCHED_BYTES: usize = 8 << 20;
/// A tally counts no more blocks than this.
const MAX_BLOCKS: usize = 1 << 28;

type Tables = [[HuffmanTable; 2]; 3];

/// The coefficients of `scan`, which runs on to the end of the file. They are worthless if a kernel
/// sets `refused`. `None` if the host can already tell that the scan is not for the kernels.
pub(super) fn decode(
    queue: &Queue<'_>,
    grid: &Grid<'_>,
    restart_interval: u32,
    scan: &[u8],
    refused: &Inbox<u32>,
) -> Result<Option<FromJpeg<Buffer<Block>>>> {
    let max_bytes = match queue.context().abilities.watchdog {
        true => MAX_WATCHED_BYTES,
        false => i32::MAX as usize,
    };
    // A block takes two bits at least.
    let sizes_fit = (grid.blocks().div_ceil(4)..max_bytes).contains(&scan.len());
    if !sizes_fit || never_falls_into_step(grid.components) {
        return Ok(None);
    }
    let is_countable = grid.blocks() < MAX_BLOCKS && grid.slots.len() <= 16;
    ensure(is_countable, "a JPEG's blocks fit in a tally, and an MCU's components in a word")?;
    let interval_mcus = if restart_interval == 0 { grid.mcus() } else { restart_interval };
    let interval_count = grid.mcus().div_ceil(interval_mcus);
    let data = queue.buffer(scan.len() + PADDING_BYTES)?;
    let Some(FromJpeg { value: bounds, fills_file }) =
        upload(queue, scan, interval_count as usize, &data)?
    else {
        return Ok(None);
    };

    let piece_bytes = piece_bytes(grid, bounds[interval_count as usize]);
    let intervals = intervals(&bounds, piece_bytes);
    let piece_count = intervals[interval_count as usize].first_piece;
    let group_count = piece_count.div_ceil(GROUP_PIECES);
    let Some(lookups) = upload_lookups(queue, grid, &intervals)? else { return Ok(None) };
    let starts = queue.buffer(piece_count as usize)?;
    let groups = queue.buffer(group_count as usize)?;
    let coefficients = queue.zeroed::<Block>(grid.blocks())?;
    let params = JpegScanParams {
        data: data.address().cast(),
        tables: lookups.address().cast(),
        intervals: lookups.address().add(size_of::<Tables>()).cast(),
        starts: starts.address(),
        groups: groups.address(),
        coefficients: coefficients.address().cast(),
        refused: refused.address(),
        interval_count,
        piece_count,
        piece_bytes,
        blocks: grid.blocks() as u32,
        interval_blocks: interval_mcus * grid.slots.len() as u32,
        mcu_blocks: grid.slots.len() as u32,
        components: grid.slots.iter().rfold(0, |later, component| later << 2 | component),
        patience: patience(piece_count, piece_bytes),
    };
    // SAFETY: every buffer was sized from the counts, and the intervals lie in the data, in order
    // and with none empty. The kernels bound what the data itself tells them.
    unsafe {
        queue.launch(&GUESS_GROUPS, Launch::of([group_count, 1, 1]), params)?;
        queue.launch(&JOIN_GROUPS, Launch::of([1, 1, 1]), params)?;
        queue.launch(&WRITE_COEFFICIENTS, Launch::flat(piece_count as usize), params)?;
    }
    Ok(Some(FromJpeg { value: coefficients, fills_file }))
}

/// If all components have the same codes, nothing in the data shows which one a block belongs to.
fn never_falls_into_step(components: &[Component]) -> bool {
    let same_codes = |pair: &[Component]| pair[0].dc == pair[1].dc && pair[0].ac == pair[1].ac;
    components.len() > 1 && components.windows(2).all(same_codes)
}

/// Short pieces keep more threads busy, but a guess needs some MCUs to fall into step.
fn piece_bytes(grid: &Grid<'_>, scan_bytes: usize) -> u32 {
    let mean_mcu_bytes = scan_bytes / grid.mcus() as usize;
    let wanted = mean_mcu_bytes.clamp(32, 256) as u32;
    // A flat block has two symbols, and both are 0: no change in DC, and the end of the block.
    let zero_bits = |codes: &HuffmanCodes| {
        codes.iter().find(|code| code.symbol == 0).map_or(1, |code| code.length)
    };
    let blocks = grid.slots.iter().map(|&component| &grid.components[component as usize]);
    let flat_mcu_bits: u32 = blocks.map(|block| zero_bits(&block.dc) + zero_bits(&block.ac)).sum();
    let period_bytes = flat_mcu_bits >> flat_mcu_bits.trailing_zeros().min(3);
    wanted.next_multiple_of(period_bytes)
}

/// The rounds that one thread after another may take, before the host would have been quicker. A
/// thread is several times as slow as the host, and a long kernel holds up other jobs.
fn patience(piece_count: u32, piece_bytes: u32) -> u32 {
    const MAX_BYTES: u32 = 256 << 10;
    (piece_count / 8).min(MAX_BYTES / piece_bytes)
}

/// Fills `data`, and gives where its intervals begin and end. `None` unless there are just `count`.
fn upload(
    queue: &Queue<'_>,
    scan: &[u8],
    count: usize,
    data: &Buffer<u8>,
) -> Result<Option<FromJpeg<Vec<usize>>>> {
    // Some encoders put a restart marker after the last interval too.
    let mut unstuffer = Unstuffer::new(scan, count);
    let mut sent = 0;
    loop {
        queue.runtime.stop.check()?;
        let mut host = queue.pinned(UPLOAD_BYTES.min(scan.len() + PADDING_BYTES))?;
        let room = host.len() - PADDING_BYTES;
        match unstuffer.fill(&mut host[..room]) {
            Progress::Flawed => return Ok(None),
            Progress::Full => {
                host.truncate(room);
                queue.send(host, data, sent)?;
                sent += room;
            }
            Progress::Ended(bytes) => {
                host.truncate(bytes + PADDING_BYTES);
                host[bytes..].fill(0);
                queue.send(host, data, sent)?;
                sent += bytes;
                break;
            }
        }
    }
    let fills_file = unstuffer.has_only_end_marker_left();
    let mut bounds = unstuffer.starts;
    if bounds.last() != Some(&sent) {
        bounds.push(sent);
    }
    let is_flawless = bounds.len() == count + 1 && bounds.is_sorted_by(|a, b| a < b);
    Ok(is_flawless.then_some(FromJpeg { value: bounds, fills_file }))
}

/// One for each bound.
fn intervals(bounds: &[usize], piece_bytes: u32) -> Vec<Interval> {
    let mut last = Interval { first_byte: 0, first_piece: 0 };
    let next = |&bound: &usize| {
        let pieces = (bound as u32 - last.first_byte).div_ceil(piece_bytes);
        last = Interval { first_byte: bound as u32, first_piece: last.first_piece + pieces };
        last
    };
    bounds.iter().map(next).collect()
}

/// The tables and then the intervals, in one copy. `None` if the codes fit no table.
fn upload_lookups(
    queue: &Queue<'_>,
    grid: &Grid<'_>,
    intervals: &[Interval],
) -> Result<Option<Buffer<u8>>> {
    let mut host = queue.pinned(size_of::<Tables>() + size_of_val(intervals))?;
    let (tables, rest) = host.split_at_mut(size_of::<Tables>());
    rest.copy_from_slice(bytemuck::cast_slice(intervals));
    let mut each = grid.components.iter().zip(bytemuck::from_bytes_mut::<Tables>(tables));
    if !each.all(|(component, tables)| huffman::fill(component, tables)) {
        return Ok(None);
    }
    let lookups = queue.buffer(host.len())?;
    queue.send(host, &lookups, 0).map(|()| Some(lookups))
}
