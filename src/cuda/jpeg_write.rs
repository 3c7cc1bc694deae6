//! Launches `kernels/jpeg_write.cu`.

use super::driver::kernels::jpeg_write::CODE_RUNS;
use super::driver::{Inbox, Launch, Queue};
use super::{GpuFrames, ensure};
use crate::backend::Bits;
use crate::backend::params::{JpegRun, JpegWriteFormat, JpegWriteParams, RUN_BLOCKS, RUN_THREADS};
use crate::pixels::Depth;
use crate::runtime::Result;

/// A run's place in pinned memory has room for the worst case, which limits the runs in one launch.
const LAUNCH_RUNS: u32 = ((4 << 20) / size_of::<JpegRun>()) as u32;

pub(super) fn encode(
    queue: &Queue<'_>,
    frame: &GpuFrames,
    format: &JpegWriteFormat,
    take: &mut dyn FnMut(Bits<'_>),
) -> Result<bool> {
    let is_sound = frame.depth == Depth::Eight && matches!(format.mcu_blocks, 1 | 3 | 6);
    ensure(is_sound, "a JPEG has 8 bits a channel, and 1, 3 or 6 blocks to an MCU")?;
    let (mcus_across, mcus_down) = format.mcus(frame.shape);
    let blocks = mcus_across * mcus_down * format.mcu_blocks;
    let launch = |first_block: u32| {
        let count = (blocks - first_block).div_ceil(RUN_BLOCKS).min(LAUNCH_RUNS);
        let runs = Inbox::from(queue.pinned(count as usize)?);
        let params = JpegWriteParams {
            frame: frame.address(),
            runs: runs.address(),
            format: *format,
            width: frame.shape.width,
            height: frame.shape.height,
            mcus_across,
            blocks,
            first_block,
            unused: 0,
        };
        let launch = Launch { threads: RUN_THREADS, ..Launch::of([count, 1, 1]) };
        // SAFETY: the kernel clamps to the frame, and each of its blocks has a run.
        unsafe { queue.launch(&CODE_RUNS, launch, params) }.map(|()| runs)
    };

    let mut launches = (0..blocks).step_by((LAUNCH_RUNS * RUN_BLOCKS) as usize).map(launch);
    let mut has_colour = false;
    let mut coming = launches.next().transpose()?;
    while let Some(inbox) = coming {
        let runs = queue.collect(inbox)?;
        // The next runs are coded while these are joined.
        coming = launches.next().transpose()?;
        for run in runs.iter() {
            has_colour |= run.has_colour != 0;
            take(Bits { words: &run.words, count: run.bits as usize });
        }
    }
    Ok(has_colour && format.mcu_blocks == 1)
}
