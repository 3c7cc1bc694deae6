//! Launches `kernels/carve_load.cu`.

use crate::backend::SeamSearch;
use crate::backend::params::{Address, BAND, LoadParams, MARGIN, NONE, Planes};
use crate::cuda::driver::{Buffer, Launch, Queue, Sampling, Texels, kernels};
use crate::cuda::resample::with_textures;
use crate::cuda::{GpuFrames, ensure};
use crate::options::Energy;
use crate::pixels::Shape;
use crate::runtime::Result;

/// The working copies of some pictures: see [`Planes`].
pub(super) struct Loaded {
    /// The size of each plane, padding included.
    pub padded: Shape,
    pixels: Buffer<u32>,
    energy: Option<Buffer<u16>>,
    weights: Option<Buffer<u8>>,
}

/// The rigid kernels are guided ones too.
pub(super) fn has_weights(search: &SeamSearch<'_, GpuFrames>) -> bool {
    search.is_guided() || search.turn > 0
}

impl Loaded {
    pub fn new(
        queue: &Queue<'_>,
        frames: &GpuFrames,
        search: &SeamSearch<'_, GpuFrames>,
    ) -> Result<Self> {
        let Shape { width, height, count } = frames.shape;
        let suits =
            |guide: &GpuFrames| [frames.shape, frames.shape.times(1)].contains(&guide.shape);
        ensure(search.guide.is_none_or(suits), "a guide has its frames' shape")?;
        let is_whole = |costs: &[u16]| costs.len() == count * width as usize;
        ensure(search.column_costs.is_none_or(is_whole), "each column has a cost")?;
        let column_costs = search.column_costs.map(|costs| queue.upload(costs)).transpose()?;
        let padded = Shape {
            width: (width + 2 * MARGIN).next_multiple_of(32),
            height: height.next_multiple_of(BAND) + 1,
            count,
        };
        let cells = padded.pixels() * count;
        let loaded = Self {
            padded,
            pixels: queue.buffer(cells)?,
            energy: (search.energy == Energy::Backward).then(|| queue.buffer(cells)).transpose()?,
            weights: has_weights(search).then(|| queue.buffer(cells)).transpose()?,
        };
        let load = |textures| {
            let params = LoadParams {
                textures,
                guide: search.guide.map_or(Address::NULL, GpuFrames::address),
                column_costs: column_costs.as_ref().map_or(Address::NULL, Buffer::address),
                planes: loaded.planes(),
                width,
                height,
                guide_shared: search.guide.is_some_and(|guide| guide.shape.count == 1).into(),
                anchor: search.anchor.unwrap_or(NONE),
            };
            // SAFETY: the grid covers the planes, and a guide and the costs have the frames' size.
            unsafe { queue.launch(&kernels::carve_load::CARVE_LOAD, Launch::tiles(padded), params) }
        };
        with_textures(
            queue,
            frames,
            frames.shape.rect(),
            Texels::Packed,
            Sampling::default(),
            load,
        )?;
        Ok(loaded)
    }

    pub fn planes(&self) -> Planes {
        Planes {
            pixels: self.pixels.address(),
            energy: self.energy.as_ref().map_or(Address::NULL, Buffer::address),
            weights: self.weights.as_ref().map_or(Address::NULL, Buffer::address),
            pitch: self.padded.width,
            rows: self.padded.height,
        }
    }
}
