//! Launches `kernels/yuv.cu`.

use rayon::prelude::*;

use super::driver::kernels::yuv::{CONVERT_YUV, CONVERT_YUV_16};
use super::driver::{Buffer, Launch, Queue};
use super::frames::{PIECE_BYTES, TASK_BYTES};
use super::{GpuFrames, at_depth, ensure};
use crate::backend::params::{YuvFormat, YuvParams};
use crate::runtime::Result;

/// The most pieces that are filled at once. One alone would keep few threads busy.
const ROUND_PIECES: usize = 8;

pub(super) fn convert_yuv(
    queue: &Queue<'_>,
    format: &YuvFormat,
    frames: &[&[u8]],
) -> Result<GpuFrames> {
    ensure(
        frames.iter().all(|frame| frame.len() == format.bytes()),
        "frames have their format's size",
    )?;
    let planes = upload_planes(queue, frames)?;
    let converted = GpuFrames::new(queue, format.size().times(frames.len()), format.depth())?;
    let params =
        YuvParams { planes: planes.address(), frames: converted.address(), format: *format };
    let kernel = at_depth(format.depth(), [&CONVERT_YUV, &CONVERT_YUV_16]);
    // SAFETY: both buffers were sized from the format, and the kernel clamps to its planes.
    unsafe { queue.launch(kernel, Launch::tiles(converted.shape), params)? };
    Ok(converted)
}

/// Sends the frames' bytes, one after another.
pub(super) fn upload_planes(queue: &Queue<'_>, frames: &[&[u8]]) -> Result<Buffer<u8>> {
    let planes = queue.buffer(frames.iter().map(|frame| frame.len()).sum())?;
    let mut pieces = frames.iter().flat_map(|frame| frame.chunks(PIECE_BYTES)).peekable();
    let mut sent = 0;
    while let Some(first) = pieces.next() {
        let mut round = vec![(queue.pinned(first.len())?, first)];
        while round.len() < ROUND_PIECES
            && let Some(&piece) = pieces.peek()
            && let Some(host) = queue.spare_pinned(piece.len())?
        {
            round.push((host, piece));
            pieces.next();
        }
        let copies: Vec<(&mut [u8], &[u8])> = round
            .iter_mut()
            .flat_map(|(host, piece)| host.chunks_mut(TASK_BYTES).zip(piece.chunks(TASK_BYTES)))
            .collect();
        queue.runtime.workers.parallel(|| {
            copies.into_par_iter().for_each(|(to, from)| to.copy_from_slice(from));
            Ok(())
        })?;
        for (host, piece) in round {
            queue.send(host, &planes, sent)?;
            sent += piece.len();
        }
    }
    Ok(planes)
}
