//! The CUDA backend: a file of launches for each stage, over `driver`.

// A launch is unsafe because the kernel trusts the addresses that it is given.
#![allow(unsafe_code)]

/// The kernel `$name` of `kernels/$module.cu`.
macro_rules! kernel {
    ($module:literal, $name:literal) => {
        &$crate::cuda::driver::Kernel {
            module: $module,
            ptx: include_str!(concat!(env!("OUT_DIR"), "/ptx/", $module, ".ptx")),
            name: $name,
            parameter: std::marker::PhantomData,
        }
    };
}

mod analyse;
mod arrange;
mod carve;
mod composite;
mod driver;
mod export;
mod frames;
mod lzw;
mod palettise;
mod resample;
mod share;

use std::sync::Arc;

pub(crate) use driver::list;
use driver::{Buffer, Context, Device, Lane, Launch, Pinned};
pub use export::{DeviceFrames, DeviceTexture, TextureOptions};
pub(crate) use frames::Frames;

use crate::backend::{Colours, Draw, Mapping, SeamSearch, Sequel, Stages};
use crate::decode::gif::LzwData;
use crate::model::{
    GpuSettings, Lzw, MemoryStats, Picture, Resampling, Result, Rows, Shape, Watch,
};
use crate::params::{ChangeBounds, LzwOutcome, Region, THREADS, TILE_HEIGHT, TILE_WIDTH};

/// A device, shared by all of an engine's jobs.
pub(crate) struct Gpu {
    device: Device,
    multiprocessors: share::Multiprocessors,
    lzw: Lzw,
}

impl Gpu {
    pub fn start(settings: &GpuSettings) -> Result<Self> {
        let context = Context::new(settings.device)?;
        let multiprocessors =
            context.properties.multiprocessors.min(settings.multiprocessors.max(1));
        let device_cap = settings.device_memory.unwrap_or(context.properties.memory / 2);
        Ok(Self {
            device: Device::new(context, device_cap, settings.pinned_memory),
            multiprocessors: share::Multiprocessors::new(multiprocessors),
            lzw: settings.lzw,
        })
    }

    pub fn health(&self) -> Result<()> {
        self.device.context.health()
    }

    pub fn stats(&self) -> MemoryStats {
        self.device.stats()
    }

    pub fn trim(&self) {
        self.device.trim();
    }

    /// Announces a job that will carve, so that others leave it a share of the GPU.
    pub fn expect_carve(&self) -> share::Interest<'_> {
        self.multiprocessors.interest()
    }
}

/// One job on a GPU.
pub(crate) struct Cuda<'a> {
    gpu: &'a Arc<Gpu>,
    lane: Lane<'a>,
}

impl<'a> Cuda<'a> {
    pub fn new(gpu: &'a Arc<Gpu>, watch: &'a Watch<'a>) -> Result<Self> {
        Ok(Self { gpu, lane: Lane::new(&gpu.device, watch)? })
    }
}

impl Launch {
    fn of(grid: [u32; 3]) -> Self {
        Self { grid, threads: THREADS, cooperative: false }
    }

    /// A thread for each of `items`.
    fn flat(items: usize) -> Self {
        Self::of([items.div_ceil(THREADS as usize) as u32, 1, 1])
    }

    /// A thread for each pixel, in tiles, with a layer for each frame.
    fn tiles(shape: Shape) -> Self {
        Self::of([
            shape.width.div_ceil(TILE_WIDTH),
            shape.height.div_ceil(TILE_HEIGHT),
            shape.count as u32,
        ])
    }
}

impl Stages for Cuda<'_> {
    type Frames = Frames;
    type Indices = lzw::Indices;
    type Canvas = Buffer;
    type Map = carve::Map;
    type History = analyse::History;
    type Download = frames::Download;
    type Cells = Pinned<u16>;

    fn watch(&self) -> &Watch<'_> {
        self.lane.watch
    }

    fn settle(&self) -> Result<()> {
        self.lane.wait()
    }

    fn upload(&self, shape: Shape, rgba: &[u8]) -> Result<Frames> {
        Frames::upload(&self.lane, shape, rgba)
    }

    fn start_download(&self, frames: &Frames) -> Result<Self::Download> {
        frames.start_download(&self.lane)
    }

    fn finish_download(&self, download: Self::Download) -> Result<Arc<dyn Rows>> {
        download.finish(&self.lane)
    }

    fn import(&self, frames: &DeviceFrames, wanted: Vec<usize>) -> Result<Frames> {
        frames.import(self, &wanted)
    }

    fn decode_lzw(&self, streams: &[LzwData<'_>]) -> Result<(lzw::Indices, Vec<LzwOutcome>)> {
        lzw::decode(self, streams)
    }

    fn composite(
        &self,
        canvas: &mut Option<Buffer>,
        shape: Shape,
        draws: &[Draw<'_>],
        indices: &lzw::Indices,
        into: Option<Frames>,
    ) -> Result<Frames> {
        let frames = into.map_or_else(|| Frames::new(&self.lane, shape), Ok)?;
        composite::composite(&self.lane, canvas, draws, indices, &frames).map(|()| frames)
    }

    fn resample(&self, frames: &Frames, how: &Arc<Resampling>) -> Result<Frames> {
        resample::resample(&self.lane, frames, how)
    }

    fn flatten(&self, frames: &Frames, background: u32) -> Result<Frames> {
        arrange::flatten(&self.lane, frames, background)
    }

    fn transpose(&self, frames: &Frames) -> Result<Frames> {
        arrange::transpose(&self.lane, frames)
    }

    fn find_seams(
        &self,
        frames: &Frames,
        search: &SeamSearch<'_, Frames>,
    ) -> Result<(carve::Map, bool)> {
        carve::find_seams(self, frames, search)
    }

    fn apply_seams(
        &self,
        frames: &Frames,
        map: &carve::Map,
        seams: u32,
        insert: bool,
    ) -> Result<Frames> {
        arrange::apply_seams(&self.lane, frames, map, seams, insert)
    }

    fn upload_map(&self, map: &Picture<u16>) -> Result<carve::Map> {
        Ok(carve::Map { numbers: self.lane.upload(&map.pixels)?, shape: map.shape })
    }

    fn download_map(&self, map: &carve::Map) -> Result<Picture<u16>> {
        Ok(Picture::new(map.shape, self.lane.download(&map.numbers, map.shape.pixels())?.to_vec()))
    }

    fn add_to_history(
        &self,
        history: &mut Option<analyse::History>,
        frames: &Frames,
    ) -> Result<()> {
        analyse::add_to_history(&self.lane, history, frames)
    }

    fn summarise(&self, history: analyse::History, _: Shape) -> Result<[Frames; 2]> {
        Ok(history.summary)
    }

    fn saliency(&self, thumbnail: &Frames) -> Result<Vec<u32>> {
        analyse::saliency(&self.lane, thumbnail)
    }

    fn find_changes(&self, batch: &Sequel<'_, Frames>) -> Result<Vec<ChangeBounds>> {
        palettise::find_changes(&self.lane, batch)
    }

    fn find_colours(
        &self,
        batch: &Sequel<'_, Frames>,
        regions: &[Region],
        sample_slots: u32,
        whole: bool,
    ) -> Result<Vec<Colours>> {
        palettise::find_colours(&self.lane, batch, regions, sample_slots, whole)
    }

    fn map_to_palette(
        &self,
        shown: &mut Option<Buffer>,
        batch: &Sequel<'_, Frames>,
        mappings: &[Mapping],
    ) -> Result<Pinned<u16>> {
        palettise::map_to_palette(&self.lane, shown, batch, mappings)
    }
}

/// The address of a buffer that carries state between launches, and 1 if it is new.
fn state(lane: &Lane<'_>, buffer: &mut Option<Buffer>, bytes: usize) -> Result<(u64, u32)> {
    Ok(match buffer {
        Some(buffer) => (buffer.address(), 0),
        None => (buffer.insert(lane.buffer(bytes)?).address(), 1),
    })
}
