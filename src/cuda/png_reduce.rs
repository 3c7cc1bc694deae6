//! Launches `kernels/png_reduce.cu`.

use super::driver::kernels::png_reduce::{DIFFUSE_ERRORS, REDUCE_FRAMES};
use super::driver::{Kernel, Launch, Queue};
use super::{GpuFrames, ensure};
use crate::backend::params::{Address, PALETTE_COLOURS, ReduceParams, Reduction, STRIP_ROWS};
use crate::pixels::Depth;
use crate::runtime::Result;

pub(super) fn diffuse_errors(
    queue: &Queue<'_>,
    frame: &GpuFrames,
    to: &Reduction,
) -> Result<GpuFrames> {
    let strips = frame.shape.height.div_ceil(STRIP_ROWS);
    let launch = Launch { threads: 32, ..Launch::of([strips, 1, 1]) };
    reduce(queue, &DIFFUSE_ERRORS, launch, frame, None, to)
}

pub(super) fn reduce_frames(
    queue: &Queue<'_>,
    frames: &GpuFrames,
    last: Option<&GpuFrames>,
    to: &Reduction,
) -> Result<GpuFrames> {
    reduce(queue, &REDUCE_FRAMES, Launch::tiles(frames.shape.times(1)), frames, last, to)
}

fn reduce(
    queue: &Queue<'_>,
    kernel: &Kernel<ReduceParams>,
    launch: Launch,
    frames: &GpuFrames,
    last: Option<&GpuFrames>,
    to: &Reduction,
) -> Result<GpuFrames> {
    let shape = frames.shape;
    let is_sound = frames.depth == Depth::Eight
        && last.is_none_or(|last| last.shape == shape.times(1))
        && to.count <= PALETTE_COLOURS;
    ensure(is_sound, "frames of one size and 8 bits a channel are reduced to at most 256 colours")?;
    let out = GpuFrames::new(queue, shape, Depth::Eight)?;
    let params = ReduceParams {
        frames: frames.address(),
        last: last.map_or(Address::NULL, GpuFrames::address),
        out: out.address(),
        reduction: *to,
        width: shape.width,
        height: shape.height,
        count: shape.count as u32,
        unused: 0,
    };
    // SAFETY: all frames have one size, and both kernels keep within it.
    unsafe { queue.launch(kernel, launch, params) }.map(|()| out)
}
