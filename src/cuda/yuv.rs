//! Launches `kernels/yuv.cu`.

use rayon::prelude::*;

use super::GpuFrames;
use super::driver::kernels::yuv::CONVERT_YUV;
use super::driver::{Launch, Queue};
use super::frames::{PIECE_BYTES, TASK_BYTES};
use crate::backend::params::{YuvFormat, YuvParams};
use crate::model::{Depth, Result};

/// So many pieces are filled at once, since waking the threads takes as long as filling one.
const ROUND_PIECES: usize = 8;

pub(super) fn convert_yuv(
    queue: &Queue<'_>,
    format: &YuvFormat,
    frames: &[&[u8]],
) -> Result<GpuFrames> {
    let planes = queue.buffer(frames.len() * format.bytes())?;
    let pieces: Vec<&[u8]> = frames.iter().flat_map(|frame| frame.chunks(PIECE_BYTES)).collect();
    let mut sent = 0;
    for round in pieces.chunks(ROUND_PIECES) {
        let mut hosts: Vec<_> =
            round.iter().map(|piece| queue.pinned(piece.len())).collect::<Result<_>>()?;
        let copies: Vec<(&mut [u8], &[u8])> = (hosts.iter_mut().zip(round))
            .flat_map(|(host, piece)| host.chunks_mut(TASK_BYTES).zip(piece.chunks(TASK_BYTES)))
            .collect();
        queue.watch.parallel(|| {
            copies.into_par_iter().for_each(|(to, from)| to.copy_from_slice(from));
            Ok(())
        })?;
        for (host, piece) in hosts.into_iter().zip(round) {
            queue.send(host, &planes, sent)?;
            sent += piece.len();
        }
    }
    let converted = GpuFrames::new(queue, format.size().times(frames.len()), Depth::Eight)?;
    let params =
        YuvParams { planes: planes.address(), frames: converted.address(), format: *format };
    // SAFETY: both buffers were sized from the format, and the kernel clamps to its planes.
    unsafe { queue.launch(&CONVERT_YUV, Launch::tiles(converted.shape), params)? };
    Ok(converted)
}
