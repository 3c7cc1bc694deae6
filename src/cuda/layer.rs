//! Launches `kernels/layer.cu`.

use super::driver::kernels::layer::DRAW_LAYER;
use super::driver::{Launch, Queue};
use super::{GpuFrames, ensure};
use crate::backend::params::{Address, LayerParams, Layering};
use crate::pixels::{Depth, Shape};
use crate::runtime::Result;

pub(super) fn transparent(queue: &Queue<'_>, size: Shape) -> Result<GpuFrames> {
    Ok(GpuFrames::filling(queue.zeroed(size.pixels())?, size, Depth::Eight))
}

pub(super) fn draw_layer(
    queue: &Queue<'_>,
    before: GpuFrames,
    picture: Option<&GpuFrames>,
    how: Layering,
) -> Result<GpuFrames> {
    let drawn = Shape::still(how.drawn.width(), how.drawn.height());
    let fits = picture.map_or(how.drawn.is_empty(), |picture| picture.shape == drawn);
    ensure(fits, "a layer has the size of the part that it draws")?;
    let after = GpuFrames::new(queue, before.shape, Depth::Eight)?;
    let params = LayerParams {
        before: before.address(),
        picture: picture.map_or(Address::NULL, GpuFrames::address),
        after: after.address(),
        how,
        width: before.shape.width,
        height: before.shape.height,
        unused: 0,
    };
    // SAFETY: both scenes have the size given, and the picture is read only where it is drawn.
    unsafe { queue.launch(&DRAW_LAYER, Launch::tiles(before.shape), params)? };
    Ok(after)
}
