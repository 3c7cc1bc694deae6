//! Launches `kernels/jpeg_scan.cu`.

use std::ops::Range;

use super::Grid;
use super::huffman::Tables;
use super::unstuff::{Progress, Unstuffer};
use crate::backend::params::{
    Address, GROUP_PIECES, Group, Interval, JpegScan, JpegScanParams, PieceStart,
};
use crate::backend::{FromJpeg, HuffmanCodes};
use crate::cpu::libjpeg::{Block, Component};
use crate::cuda::arena::{Arena, Room, spread};
use crate::cuda::driver::kernels::jpeg_scan::{GUESS_GROUPS, JOIN_GROUPS, WRITE_COEFFICIENTS};
use crate::cuda::driver::{Buffer, Launch, Queue};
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
/// No piece is shorter, but for the last of an interval.
const MIN_PIECE_BYTES: usize = 32;
/// Where pictures share a launch, a group has about this many bytes.
const GROUP_BYTES: usize = 16 << 10;

/// A scan with no stuffing, in a buffer or at an address.
pub(super) struct Unstuffed<D> {
    pub data: D,
    /// Where its intervals begin and end.
    pub bounds: Vec<usize>,
}

/// How long the pieces are that threads read.
#[derive(Clone, Copy)]
pub(super) enum Pieces {
    /// They fill a GPU with one picture.
    Short,
    /// They are read again less often, for pictures that fill it together.
    Long,
}

/// Whether the host can see nothing against `scan`, which runs on to the end of the file.
pub(super) fn is_for_kernels(queue: &Queue<'_>, grid: &Grid, scan: &[u8]) -> bool {
    let max_bytes = match queue.context().abilities.watchdog {
        true => MAX_WATCHED_BYTES,
        false => i32::MAX as usize,
    };
    // A block takes two bits at least.
    let sizes_fit = (grid.blocks().div_ceil(4)..max_bytes).contains(&scan.len());
    sizes_fit && !never_falls_into_step(grid.components())
}

/// What [`Data::describe`] takes at most.
pub(super) fn room(grid: &Grid, scan_bytes: usize, kept_blocks: Range<usize>) -> Room {
    let pieces = scan_bytes / MIN_PIECE_BYTES + grid.intervals();
    Tables::room()
        + Room::staged::<Interval>(grid.intervals() + 1)
        + Room::scratch::<PieceStart>(pieces)
        + Room::scratch::<Group>(pieces.div_ceil(GROUP_PIECES as usize))
        + Room::scratch::<Block>(kept_blocks.len())
}

/// A scan on the GPU, and how it is to be read.
pub(super) struct Data<'a> {
    pub address: Address<u8>,
    pub bounds: &'a [usize],
    pub pieces: Pieces,
}

impl Data<'_> {
    /// Only the coefficients of `kept_blocks` are stored. `None` if the codes fit no table.
    pub fn describe(
        &self,
        arena: &mut Arena,
        tables: &mut Tables,
        grid: &Grid,
        kept_blocks: Range<usize>,
        refused: Address<u32>,
    ) -> Result<Option<JpegScan>> {
        let is_countable = grid.blocks() < MAX_BLOCKS && grid.slots.len() <= 16;
        ensure(is_countable, "a JPEG's blocks fit in a tally, and an MCU's components in a word")?;
        let Some(tables) = tables.of(grid.components(), arena)? else { return Ok(None) };
        let piece_bytes = piece_bytes(grid, self.bounds[grid.intervals()], self.pieces);
        let intervals = intervals(self.bounds, piece_bytes);
        let piece_count = intervals[grid.intervals()].first_piece;
        Ok(Some(JpegScan {
            data: self.address.cast(),
            tables,
            intervals: arena.stage(&intervals)?,
            starts: arena.scratch(piece_count as usize)?,
            groups: arena.scratch(piece_count.div_ceil(GROUP_PIECES) as usize)?,
            coefficients: arena.zeroed::<Block>(kept_blocks.len())?.cast(),
            refused,
            interval_count: grid.intervals() as u32,
            piece_count,
            piece_bytes,
            blocks: grid.blocks() as u32,
            interval_blocks: grid.interval_mcus() * grid.slots.len() as u32,
            mcu_blocks: grid.slots.len() as u32,
            components: grid.slots.iter().rfold(0, |later, component| later << 2 | component),
            patience: patience(piece_count, piece_bytes),
            first_kept: kept_blocks.start as u32,
            kept_blocks: kept_blocks.len() as u32,
        }))
    }
}

impl JpegScan {
    /// Where the picture's first block would lie, if it were kept.
    pub(super) fn first_block(&self) -> Address<Block> {
        self.coefficients.cast::<Block>().sub(self.first_kept as usize)
    }
}

/// # Safety
/// `staged` must be a copy of `scans`, and the arena in which they were described must have been sent.
pub(super) unsafe fn launch(
    queue: &Queue<'_>,
    scans: &[JpegScan],
    staged: Address<JpegScan>,
) -> Result<()> {
    let (groups, grid) = spread(scans.iter().map(|scan| scan.piece_count.div_ceil(GROUP_PIECES)))?;
    let params = JpegScanParams { scans: staged, groups };
    // SAFETY: every part was sized from the counts, and the intervals lie in the data, in order
    // and with none empty. The kernels bound what the data itself tells them.
    unsafe {
        queue.launch(&GUESS_GROUPS, Launch::of(grid), params)?;
        queue.launch(&JOIN_GROUPS, Launch::of([scans.len() as u32, 1, 1]), params)?;
        queue.launch(&WRITE_COEFFICIENTS, Launch::of(grid), params)
    }
}

/// If all components have the same codes, nothing in the data shows which one a block belongs to.
fn never_falls_into_step(components: &[Component]) -> bool {
    let same_codes = |pair: &[Component]| pair[0].dc == pair[1].dc && pair[0].ac == pair[1].ac;
    components.len() > 1 && components.windows(2).all(same_codes)
}

fn piece_bytes(grid: &Grid, scan_bytes: usize, pieces: Pieces) -> u32 {
    // A guess needs some MCUs to fall into step.
    let short = (scan_bytes / grid.mcus() as usize).clamp(MIN_PIECE_BYTES, 256);
    let wanted = match pieces {
        Pieces::Short => short,
        // They leave few threads of the last group idle.
        Pieces::Long => {
            let groups = scan_bytes.div_ceil(GROUP_BYTES);
            scan_bytes.div_ceil(groups * GROUP_PIECES as usize).max(short)
        }
    } as u32;
    // A flat block has two symbols, and both are 0: no change in DC, and the end of the block.
    let zero_bits = |codes: &HuffmanCodes| {
        codes.iter().find(|code| code.symbol == 0).map_or(1, |code| code.length)
    };
    let blocks = grid.slots.iter().map(|&component| &grid.components()[component as usize]);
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

/// Sends a scan, which runs on to the end of the file. `None` if it is not for the kernels.
pub(super) fn upload(
    queue: &Queue<'_>,
    grid: &Grid,
    scan: &[u8],
) -> Result<Option<FromJpeg<Unstuffed<Buffer<u8>>>>> {
    if !is_for_kernels(queue, grid, scan) {
        return Ok(None);
    }
    let data = queue.buffer(scan.len() + PADDING_BYTES)?;
    let mut unstuffer = Unstuffer::new(scan, grid.intervals());
    let mut sent = 0;
    loop {
        queue.runtime.stop.check()?;
        let mut host = queue.pinned(UPLOAD_BYTES.min(scan.len() + PADDING_BYTES))?;
        let room = host.len() - PADDING_BYTES;
        match unstuffer.fill(&mut host[..room]) {
            Progress::Flawed => return Ok(None),
            Progress::Full => {
                host.truncate(room);
                queue.send(host, &data, sent)?;
                sent += room;
            }
            Progress::Ended(bytes) => {
                host.truncate(bytes + PADDING_BYTES);
                host[bytes..].fill(0);
                queue.send(host, &data, sent)?;
                sent += bytes;
                break;
            }
        }
    }
    Ok(unstuffer.finish(sent).map(|bounds| bounds.map(|bounds| Unstuffed { data, bounds })))
}

/// What [`stage`] takes at most.
pub(super) fn staged_room(scan: &[u8]) -> Room {
    Room::staged::<u8>(scan.len() + PADDING_BYTES)
}

/// As [`upload`], into an arena, for a scan that [is for the kernels](is_for_kernels).
pub(super) fn stage(
    arena: &mut Arena,
    grid: &Grid,
    scan: &[u8],
) -> Result<Option<FromJpeg<Unstuffed<Address<u8>>>>> {
    let mut unstuffer = Unstuffer::new(scan, grid.intervals());
    let host = arena.unstaged(scan.len() + PADDING_BYTES)?;
    let Progress::Ended(bytes) = unstuffer.fill(&mut host[..scan.len()]) else { return Ok(None) };
    host[bytes..][..PADDING_BYTES].fill(0);
    let keep = |bounds: Vec<usize>| Unstuffed { data: arena.keep(bytes + PADDING_BYTES), bounds };
    Ok(unstuffer.finish(bytes).map(|bounds| bounds.map(keep)))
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
