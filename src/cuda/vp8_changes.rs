//! Launches `kernels/vp8_changes.cu`.

use super::driver::kernels::vp8_changes::FIND_CHANGED_SQUARES;
use super::driver::{Buffer, Launch, Queue};
use super::{Canvas, GpuFrames, ensure};
use crate::backend::params::{Vp8Change, Vp8ChangesParams, Vp8Tolerance};
use crate::backend::squares_in;
use crate::pixels::Depth;
use crate::runtime::Result;

/// Also gives a byte for each square of each frame.
pub(super) fn find(
    queue: &Queue<'_>,
    screen: &mut Canvas,
    frames: &GpuFrames,
    tolerance: Vp8Tolerance,
) -> Result<(Buffer<u8>, Vec<Vp8Change>)> {
    ensure(frames.depth == Depth::Eight, "a WebP has 8 bits a channel")?;
    let shape = frames.shape;
    let squares = squares_in(shape);
    let changed = queue.buffer(squares.pixels() * shape.count)?;
    let changes = queue.zeroed(shape.count)?;
    let params = Vp8ChangesParams {
        frames: frames.address(),
        screen: screen.address(shape)?,
        changed: changed.address(),
        changes: changes.address(),
        tolerance,
        width: shape.width,
        height: shape.height,
        count: shape.count as u32,
        is_fresh: screen.take_fresh().into(),
    };
    // SAFETY: the screen has the frames' size, and the kernel keeps inside that.
    unsafe { queue.launch(&FIND_CHANGED_SQUARES, Launch::tiles(squares), params)? };
    Ok((changed, queue.download(&changes)?.to_vec()))
}
