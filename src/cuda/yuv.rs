//! Launches `kernels/yuv.cu`.

use rayon::prelude::*;

use super::GpuFrames;
use super::driver::kernels::yuv::CONVERT_YUV;
use super::driver::{Launch, Queue};
use super::frames::{PIECE_BYTES, TASK_BYTES};
use crate::backend::params::{YuvFormat, YuvParams};
use crate::model::{Depth, Result};

pub(super) fn convert_yuv(
    queue: &Queue<'_>,
    format: &YuvFormat,
    frames: &[&[u8]],
) -> Result<GpuFrames> {
    let planes = queue.buffer(frames.len() * format.bytes())?;
    let mut sent = 0;
    for piece in frames.iter().flat_map(|frame| frame.chunks(PIECE_BYTES)) {
        let mut host = queue.pinned(piece.len())?;
        let work = host.par_chunks_mut(TASK_BYTES).zip(piece.par_chunks(TASK_BYTES));
        queue.watch.parallel(|| {
            work.for_each(|(to, from)| to.copy_from_slice(from));
            Ok(())
        })?;
        queue.send(host, &planes, sent)?;
        sent += piece.len();
    }
    let converted = GpuFrames::new(queue, format.size().times(frames.len()), Depth::Eight)?;
    let params =
        YuvParams { planes: planes.address(), frames: converted.address(), format: *format };
    // SAFETY: both buffers were sized from the format, and the kernel clamps to its planes.
    unsafe { queue.launch(&CONVERT_YUV, Launch::tiles(converted.shape), params)? };
    Ok(converted)
}
