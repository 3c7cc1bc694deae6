//! Planes in device memory, and the launch of `kernels/paint.cu`.

use super::driver::kernels::paint::{PAINT, PAINT_16};
use super::driver::{Buffer, Launch, Queue};
use super::yuv::upload_planes;
use super::{GpuFrames, at_depth, ensure};
use crate::backend::Planes;
use crate::backend::params::{Address, PaintParams, Painting, PlaneFormat};
use crate::pixels::{Depth, Shape};
use crate::runtime::Result;

pub(crate) struct GpuPlanes {
    pub(super) format: PlaneFormat,
    pub(super) bytes: Buffer<u8>,
}

impl GpuPlanes {
    pub(super) fn new(queue: &Queue<'_>, format: PlaneFormat) -> Result<Self> {
        Ok(Self { format, bytes: queue.buffer(format.bytes())? })
    }

    pub(super) fn upload(queue: &Queue<'_>, Planes { format, bytes }: Planes) -> Result<Self> {
        ensure(bytes.len() == format.bytes(), "planes have their format's size")?;
        Ok(Self { format, bytes: upload_planes(queue, &[&bytes])? })
    }
}

pub(super) fn paint(
    queue: &Queue<'_>,
    colour: &GpuPlanes,
    alpha: Option<&GpuPlanes>,
    how: &Painting,
    depth: Depth,
) -> Result<GpuFrames> {
    let whole = colour.format.size().rect();
    ensure(whole.union(how.kept) == whole, "what is painted lies in its planes")?;
    let kept = Shape::still(how.kept.width(), how.kept.height());
    let frame =
        GpuFrames::new(queue, if how.transposes == 0 { kept } else { kept.transposed() }, depth)?;
    let params = PaintParams {
        colour: colour.bytes.address(),
        alpha: alpha.map_or(Address::NULL, |alpha| alpha.bytes.address()),
        frame: frame.address(),
        colour_format: colour.format,
        alpha_format: alpha.unwrap_or(colour).format,
        how: *how,
        unused: 0,
    };
    // SAFETY: the planes have the sizes of their formats, and the frame that of the part that is kept.
    unsafe {
        queue.launch(at_depth(depth, [&PAINT, &PAINT_16]), Launch::tiles(frame.shape), params)?
    };
    Ok(frame)
}
