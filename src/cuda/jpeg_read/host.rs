//! Sends the coefficients of a JPEG whose scans the host reads.

use super::Grid;
use crate::backend::{FromJpeg, ZIGZAG};
use crate::cpu::libjpeg::{Block, Decoder};
use crate::cpu::progressive::Progressive;
use crate::cuda::driver::{Buffer, Queue};
use crate::cuda::ensure;
use crate::cuda::frames::PIECE_BYTES;
use crate::runtime::Result;

/// The most blocks that are pinned at once. They take 128 MiB.
const MAX_PINNED_BLOCKS: usize = 1 << 20;

/// `None` if the file has a flaw, or its coefficients cannot all be pinned.
pub(super) fn read_progressive(
    queue: &Queue<'_>,
    grid: &Grid,
    file: &Progressive,
) -> Result<Option<FromJpeg<Buffer<Block>>>> {
    ensure(file.row_blocks() == grid.row_blocks(), "a JPEG has one grid")?;
    if grid.blocks() > MAX_PINNED_BLOCKS {
        return Ok(None);
    }
    let Some(mut host) = queue.spare_pinned::<Block>(grid.blocks())? else { return Ok(None) };
    let runtime = &*queue.runtime;
    let places = host.chunks_mut(file.band_rows() * file.row_blocks());
    if !runtime.stage("host scans", || file.read(places, <[Block]>::copy_from_slice, runtime))? {
        return Ok(None);
    }
    let coefficients = queue.buffer(grid.blocks())?;
    queue.send(host, &coefficients, 0)?;
    Ok(Some(FromJpeg { value: coefficients, fills_file: file.fills_file }))
}

/// Sends libjpeg's coefficients, in the order of an interleaved scan.
pub(super) fn upload(
    queue: &Queue<'_>,
    grid: &Grid,
    decoder: &mut Decoder<'_>,
) -> Result<Buffer<Block>> {
    let coefficients = queue.buffer(grid.blocks())?;
    let rows = decoder.block_rows(grid.components())?;
    let row_blocks = grid.row_blocks();
    let rows_at_once = (PIECE_BYTES / size_of::<Block>()).div_ceil(row_blocks);
    for top in (0..grid.mcus_down).step_by(rows_at_once) {
        queue.runtime.stop.check()?;
        let mut host =
            queue.pinned(rows_at_once.min((grid.mcus_down - top) as usize) * row_blocks)?;
        for (mcu_row, blocks) in (top..).zip(host.chunks_mut(row_blocks)) {
            interleave(grid, &rows, mcu_row as usize, blocks);
        }
        queue.send(host, &coefficients, top as usize * row_blocks)?;
    }
    Ok(coefficients)
}

/// Fills in one row of MCUs, but for the blocks that lie outside the picture.
fn interleave(grid: &Grid, rows: &[Vec<&mut [Block]>], mcu_row: usize, blocks: &mut [Block]) {
    for (number, component) in grid.components().iter().enumerate() {
        let [across, down] = [component.across, component.down].map(|count| count as usize);
        let slots = (grid.first_slot(number)..).step_by(across).take(down);
        for (row, slot) in rows[number][mcu_row * down..].iter().zip(slots) {
            for (mcu, part) in blocks.chunks_mut(grid.slots.len()).zip(row.chunks(across)) {
                for (to, from) in mcu[slot..].iter_mut().zip(part) {
                    *to = ZIGZAG.map(|place| from[usize::from(place)]);
                }
            }
        }
    }
}
