//! Launches `kernels/jpeg_pixels.cu`.

use std::ops::Range;

use bytemuck::Zeroable;

use super::Grid;
use crate::backend::params::{
    Address, COLOUR_TILE_HEIGHT, COLOUR_TILE_WIDTH, JpegPicture, JpegPixelsParams, JpegPlane, QUAD,
    THREADS,
};
use crate::backend::{Jpeg, ZIGZAG};
use crate::cpu::libjpeg::{Block, Colours, Component};
use crate::cuda::arena::{Arena, Room, spread};
use crate::cuda::driver::kernels::jpeg_pixels::{COLOUR_PIXELS, TRANSFORM_BLOCKS};
use crate::cuda::driver::{Launch, Queue};
use crate::cuda::ensure;
use crate::pixels::Rect;
use crate::runtime::Result;

const _: () = assert!(size_of::<JpegPicture>().is_multiple_of(16));

/// Where a picture's window goes. Its pixels are worthless if a kernel sets `refused`.
pub(super) struct Output {
    pub frame: Address<u32>,
    pub pitch: u32,
    pub refused: Address<u32>,
}

/// The part that is wanted of a picture, as yet with no memory.
pub(super) struct Picture {
    description: JpegPicture,
    /// The part of the upright picture that is made. It may be a little more than is wanted.
    pub window: Rect,
}

impl Picture {
    pub fn new(grid: &Grid, jpeg: &Jpeg<'_>) -> Result<Self> {
        let size = grid.header.size();
        let upright = jpeg.orientation.upright(size).rect();
        let is_sound =
            |part: Rect| jpeg.shrink == 1 && !part.is_empty() && part.intersection(upright) == part;
        ensure(jpeg.wanted.is_none_or(is_sound), "a window lies in a picture of full size")?;
        let wanted = jpeg.stored_part(size);
        let window = Rect { left: wanted.left / QUAD * QUAD, ..wanted };
        let mut picture = JpegPicture {
            components: grid.components().len() as u32,
            mcus_across: grid.mcus_across,
            mcu_blocks: grid.slots.len() as u32,
            is_rgb: (grid.header.colours == Colours::Rgb).into(),
            window,
            flips_x: jpeg.orientation.flips_x.into(),
            flips_y: jpeg.orientation.flips_y.into(),
            transposes: jpeg.orientation.transposes.into(),
            ..JpegPicture::zeroed()
        };
        for (number, component) in grid.components().iter().enumerate() {
            let plane = plane(grid, number, window, jpeg.shrink);
            let covers_picture = plane.width * plane.stretch_x >= size.width
                && plane.height * plane.stretch_y >= size.height;
            let lies_in_mcus = plane.blocks.right <= grid.mcus_across * plane.across
                && plane.blocks.bottom <= grid.mcus_down * plane.down;
            let is_sound = covers_picture && lies_in_mcus && matches!(plane.side, 1 | 2 | 4 | 8);
            ensure(is_sound, "a JPEG's planes cover its picture, and lie in its MCUs")?;
            picture.planes[number] = plane;
            picture.steps[number].of = ZIGZAG.map(|place| component.quantisers[usize::from(place)]);
        }
        Ok(Self {
            description: picture,
            window: jpeg.orientation.inverse().stored_part(window, upright),
        })
    }

    /// The rows of MCUs that the window reads, as blocks in the order of a scan.
    pub fn blocks(&self) -> Range<usize> {
        let planes = || self.description.used_planes().iter();
        let top = planes().map(|plane| plane.blocks.top / plane.down).min().unwrap_or(0);
        let bottom =
            planes().map(|plane| plane.blocks.bottom.div_ceil(plane.down)).max().unwrap_or(0);
        let row_blocks = (self.description.mcus_across * self.description.mcu_blocks) as usize;
        top as usize * row_blocks..bottom as usize * row_blocks
    }

    /// What [`Self::describe`] takes.
    pub fn room(&self) -> Room {
        let add = |room: Room, plane: &JpegPlane| room + Room::scratch::<u8>(plane.bytes());
        self.description.used_planes().iter().fold(Room::default(), add)
    }

    /// `first_block` is where the picture's first block would lie.
    pub fn describe(
        self,
        arena: &mut Arena,
        first_block: Address<Block>,
        output: Output,
    ) -> Result<JpegPicture> {
        let mut picture = self.description;
        for plane in &mut picture.planes[..picture.components as usize] {
            let Rect { left, top, .. } = plane.blocks;
            let skipped =
                (top as usize * plane.pitch as usize + left as usize) * plane.side as usize;
            plane.samples = arena.scratch::<u8>(plane.bytes())?.sub(skipped);
        }
        let Output { frame, pitch, refused } = output;
        Ok(JpegPicture {
            coefficients: first_block.cast(),
            frame,
            frame_pitch: pitch,
            refused,
            ..picture
        })
    }
}

impl JpegPicture {
    fn used_planes(&self) -> &[JpegPlane] {
        &self.planes[..self.components as usize]
    }
}

impl JpegPlane {
    fn bytes(&self) -> usize {
        self.pitch as usize * (self.blocks.height() * self.side) as usize
    }
}

/// A component's plane, as yet with no memory.
fn plane(grid: &Grid, number: usize, window: Rect, shrink: u32) -> JpegPlane {
    let Component { across, down, side, width, height, .. } = grid.components()[number];
    let (stretch_x, stretch_y) = grid.stretches[number];
    // This is when libjpeg interpolates.
    let is_smooth = match (stretch_x, stretch_y) {
        (1, 2) => shrink < 8,
        (2, 1 | 2) => shrink < 8 && width > 2,
        _ => false,
    };
    let blocks_under = |start: u32, end: u32, stretch: u32, samples: u32| {
        let margin = u32::from(is_smooth && stretch > 1);
        let first = (start / stretch).saturating_sub(margin);
        (first / side, (end.div_ceil(stretch) + margin).min(samples).div_ceil(side))
    };
    let (left, right) =
        blocks_under(window.left, window.right.next_multiple_of(QUAD), stretch_x, width);
    let (top, bottom) = blocks_under(window.top, window.bottom, stretch_y, height);
    JpegPlane {
        samples: Address::NULL,
        blocks: Rect { left, top, right, bottom },
        across,
        down,
        first_slot: grid.first_slot(number) as u32,
        side,
        width,
        height,
        pitch: ((right - left) * side).next_multiple_of(8),
        stretch_x,
        stretch_y,
        is_smooth: is_smooth.into(),
    }
}

/// # Safety
/// `staged` must be a copy of `pictures`, and the arena in which they were described must have been sent.
/// They must have their coefficients, and frames with room for their windows.
pub(super) unsafe fn launch(
    queue: &Queue<'_>,
    pictures: &[JpegPicture],
    staged: Address<JpegPicture>,
) -> Result<()> {
    let blocks = |picture: &JpegPicture| {
        let blocks: usize = picture.used_planes().iter().map(|plane| plane.blocks.area()).sum();
        blocks.div_ceil(THREADS as usize) as u32
    };
    let tiles = |JpegPicture { window, .. }: &JpegPicture| {
        window.width().div_ceil(COLOUR_TILE_WIDTH) * window.height().div_ceil(COLOUR_TILE_HEIGHT)
    };
    for (kernel, (blocks, grid)) in [
        (&TRANSFORM_BLOCKS, spread(pictures.iter().map(blocks))?),
        (&COLOUR_PIXELS, spread(pictures.iter().map(tiles))?),
    ] {
        // SAFETY: the planes were checked and sized above, and the caller vouches for the rest.
        unsafe {
            queue.launch(kernel, Launch::of(grid), JpegPixelsParams { pictures: staged, blocks })?
        };
    }
    Ok(())
}
