//! Launches `kernels/jpeg_pixels.cu`.

use bytemuck::Zeroable;

use super::Grid;
use crate::backend::Jpeg;
use crate::backend::params::{Address, JpegPixelsParams, JpegPlane};
use crate::cpu::libjpeg::{Block, Colours, Component};
use crate::cuda::driver::kernels::jpeg_pixels::{COLOUR_PIXELS, TRANSFORM_BLOCKS};
use crate::cuda::driver::{Buffer, Inbox, Launch, Queue};
use crate::cuda::{GpuFrames, ensure};
use crate::pixels::{Depth, Shape};
use crate::runtime::Result;

/// The frame is worthless if a kernel sets `refused`.
pub(super) fn make(
    queue: &Queue<'_>,
    grid: &Grid<'_>,
    coefficients: &Buffer<Block>,
    is_zigzag: bool,
    jpeg: &Jpeg<'_>,
    refused: &Inbox<u32>,
) -> Result<GpuFrames> {
    let size = grid.header.size();
    let mut planes = [JpegPlane::zeroed(); 3];
    let mut buffers = Vec::new();
    let mut max_blocks = Shape::still(0, 0).times(grid.components.len());
    for (number, place) in planes.iter_mut().enumerate().take(grid.components.len()) {
        let plane = plane(grid, number, jpeg.shrink);
        let across = plane.width.div_ceil(plane.side);
        let down = plane.height.div_ceil(plane.side);
        let covers_picture = plane.width * plane.stretch_x >= size.width
            && plane.height * plane.stretch_y >= size.height;
        let lies_in_mcus =
            across <= grid.mcus_across * plane.across && down <= grid.mcus_down * plane.down;
        let is_sound = covers_picture && lies_in_mcus && matches!(plane.side, 1 | 2 | 4 | 8);
        ensure(is_sound, "a JPEG's planes cover its picture, and lie in its MCUs")?;
        let buffer = queue.buffer(plane.pitch as usize * (down * plane.side) as usize)?;
        *place = JpegPlane { samples: buffer.address(), ..plane };
        buffers.push(buffer);
        max_blocks = max_blocks.sized(max_blocks.width.max(across), max_blocks.height.max(down));
    }
    let frame = GpuFrames::new(queue, jpeg.orientation.upright(size), Depth::Eight)?;
    let params = JpegPixelsParams {
        coefficients: coefficients.address().cast(),
        frame: frame.address(),
        refused: refused.address(),
        planes,
        components: grid.components.len() as u32,
        mcus_across: grid.mcus_across,
        mcu_blocks: grid.slots.len() as u32,
        is_zigzag: is_zigzag.into(),
        is_rgb: (grid.header.colours == Colours::Rgb).into(),
        width: size.width,
        height: size.height,
        flips_x: jpeg.orientation.flips_x.into(),
        flips_y: jpeg.orientation.flips_y.into(),
        transposes: jpeg.orientation.transposes.into(),
    };
    // SAFETY: there are coefficients for every MCU, and the planes were checked and sized above.
    unsafe {
        queue.launch(&TRANSFORM_BLOCKS, Launch::tiles(max_blocks), params)?;
        queue.launch(&COLOUR_PIXELS, Launch::tiles(frame.shape), params)?;
    }
    Ok(frame)
}

/// A component's plane, as yet with no memory.
fn plane(grid: &Grid<'_>, number: usize, shrink: u32) -> JpegPlane {
    let Component { across, down, side, width, height, quantisers, .. } = grid.components[number];
    let (stretch_x, stretch_y) = grid.stretches[number];
    // This is when libjpeg interpolates.
    let is_smooth = match (stretch_x, stretch_y) {
        (1, 2) => shrink < 8,
        (2, 1 | 2) => shrink < 8 && width > 2,
        _ => false,
    };
    JpegPlane {
        samples: Address::NULL,
        quantisers,
        across,
        down,
        first_slot: grid.first_slot(number) as u32,
        side,
        width,
        height,
        pitch: width.next_multiple_of(side),
        stretch_x,
        stretch_y,
        is_smooth: is_smooth.into(),
    }
}
