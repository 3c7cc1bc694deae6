//! Launches `kernels/jpeg_quantise.cu` and `kernels/jpeg_write.cu`.

use super::driver::kernels::jpeg_quantise::QUANTISE_BLOCKS;
use super::driver::kernels::jpeg_write::{CODE_RUNS, COUNT_SCAN};
use super::driver::{Buffer, Inbox, Launch, Queue};
use super::{Cuda, GpuFrames, ensure, on_the_queue};
use crate::backend::params::{
    Address, COUNTERS, JPEG_SYMBOLS, JpegBlock, JpegBlocks, JpegCountParams, JpegQuantiseParams,
    JpegRun, JpegWriteFormat, JpegWriteParams, JpegWriteScan, RUN_BLOCKS,
};
use crate::backend::{Bits, BySymbol, JpegWriting};
use crate::pixels::{Depth, Shape};
use crate::runtime::Result;

/// A run's place in pinned memory has room for the worst case, which limits the runs in one launch.
const LAUNCH_RUNS: u32 = ((4 << 20) / size_of::<JpegRun>()) as u32;

impl JpegWriting for Cuda<'_> {
    type Quantised = Quantised;

    on_the_queue! {
        fn quantise_jpeg(frame: &GpuFrames, format: &JpegWriteFormat) -> Option<Quantised> => quantise;
        fn count_jpeg_symbols(blocks: &Quantised, scan: &JpegWriteScan) -> BySymbol<u64> => count_symbols;
        fn code_jpeg_scan(blocks: &Quantised, scan: &JpegWriteScan, codes: &BySymbol<u32>, take: &mut dyn FnMut(Bits<'_>)) -> ()
            => code_scan;
    }
}

pub(crate) struct Quantised {
    blocks: Buffer<JpegBlock>,
    sets: Buffer<u64>,
    format: JpegWriteFormat,
    size: Shape,
}

impl Quantised {
    fn for_kernel(&self) -> JpegBlocks {
        JpegBlocks {
            blocks: self.blocks.address(),
            sets: self.sets.address(),
            mcu_blocks: self.format.mcu_blocks,
            mcus_across: self.format.mcus(self.size).0,
        }
    }

    fn for_scan(&self, scan: &JpegWriteScan) -> Result<JpegBlocks> {
        let own = self.format.scan(self.size, scan.component, scan.first..=scan.last);
        let is_sound = bytemuck::bytes_of(scan) == bytemuck::bytes_of(&own)
            && scan.last < 64
            && scan.component < self.format.mcu_blocks.min(3);
        ensure(is_sound, "a scan is one of its picture's").map(|()| self.for_kernel())
    }
}

fn in_runs(count: u32) -> Launch {
    Launch { threads: RUN_BLOCKS, ..Launch::of([count, 1, 1]) }
}

fn quantise(
    queue: &Queue<'_>,
    frame: &GpuFrames,
    format: &JpegWriteFormat,
) -> Result<Option<Quantised>> {
    let is_sound = frame.depth == Depth::Eight && matches!(format.mcu_blocks, 1 | 3 | 6);
    ensure(is_sound, "a JPEG has 8 bits a channel, and 1, 3 or 6 blocks to an MCU")?;
    let size = frame.shape;
    let count = format.blocks(size);
    let quantised = Quantised {
        blocks: queue.buffer(count as usize)?,
        sets: queue.buffer(count as usize)?,
        format: *format,
        size,
    };
    let has_colour = (format.mcu_blocks == 1).then(|| queue.zeroed::<u32>(1)).transpose()?;
    let params = JpegQuantiseParams {
        frame: frame.address(),
        has_colour: has_colour.as_ref().map_or(Address::NULL, Buffer::address),
        out: quantised.for_kernel(),
        format: *format,
        width: size.width,
        height: size.height,
        count,
        unused: 0,
    };
    // SAFETY: the kernel clamps to the frame, and there are `count` blocks and sets.
    unsafe { queue.launch(&QUANTISE_BLOCKS, in_runs(count.div_ceil(RUN_BLOCKS)), params)? };
    match has_colour {
        Some(has_colour) if queue.download(&has_colour)?[0] != 0 => Ok(None),
        _ => Ok(Some(quantised)),
    }
}

fn count_symbols(
    queue: &Queue<'_>,
    blocks: &Quantised,
    scan: &JpegWriteScan,
) -> Result<BySymbol<u64>> {
    let counters = scan.blocks.div_ceil(RUN_BLOCKS).min(COUNTERS);
    let counts = Inbox::from(queue.pinned((counters * JPEG_SYMBOLS) as usize)?);
    let params =
        JpegCountParams { from: blocks.for_scan(scan)?, scan: *scan, counts: counts.address() };
    // SAFETY: the scan's blocks exist, and each block of the grid has its counts.
    unsafe { queue.launch(&COUNT_SCAN, in_runs(counters), params)? };
    let mut totals = [0; _];
    for counts in queue.collect(counts)?.chunks(JPEG_SYMBOLS as usize) {
        totals.iter_mut().zip(counts).for_each(|(total, &count)| *total += u64::from(count));
    }
    Ok(totals)
}

fn code_scan(
    queue: &Queue<'_>,
    blocks: &Quantised,
    scan: &JpegWriteScan,
    codes: &BySymbol<u32>,
    take: &mut dyn FnMut(Bits<'_>),
) -> Result<()> {
    ensure(codes.iter().all(|code| code & 255 <= 16), "a code has at most 16 bits")?;
    let from = blocks.for_scan(scan)?;
    let launch = |first_block: u32| {
        let count = (scan.blocks - first_block).div_ceil(RUN_BLOCKS).min(LAUNCH_RUNS);
        let runs = Inbox::from(queue.pinned(count as usize)?);
        let params = JpegWriteParams {
            from,
            scan: *scan,
            runs: runs.address(),
            codes: *codes,
            first_block,
            unused: 0,
        };
        // SAFETY: the scan's blocks exist, and each block of the grid has a run that its codes fit.
        unsafe { queue.launch(&CODE_RUNS, in_runs(count), params) }.map(|()| runs)
    };

    let mut launches = (0..scan.blocks).step_by((LAUNCH_RUNS * RUN_BLOCKS) as usize).map(launch);
    let mut coming = launches.next().transpose()?;
    while let Some(inbox) = coming {
        let runs = queue.collect(inbox)?;
        // The next runs are coded while these are joined.
        coming = launches.next().transpose()?;
        runs.iter().for_each(|run| take(Bits { words: &run.words, count: run.bits as usize }));
    }
    Ok(())
}
