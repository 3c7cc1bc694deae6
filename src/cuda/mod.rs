//! The CUDA backend: a file of launches for each stage, over `driver`.

// A launch is unsafe because the kernel trusts the addresses that it is given.
#![allow(unsafe_code)]

mod analyse;
mod arena;
mod arrange;
mod av1_code;
mod av1_modes;
mod av1_write;
mod carve;
mod changes;
mod color;
mod composite;
mod driver;
mod effects;
mod export;
mod export_clips;
mod export_texture;
mod fill;
mod fixed_resample;
mod frames;
mod gif_write;
mod gpu;
mod images;
mod jpeg_read;
mod jpeg_write;
mod layer;
mod light;
mod lzw;
mod lzw_write;
mod margins;
mod network;
mod nvdec;
mod overlay;
mod paint;
mod palettise;
mod png_reduce;
mod png_write;
mod quantise;
mod range_coder;
mod resample;
mod share;
mod survey;
mod tensor;
mod tuning;
mod unfilter;
mod vp8_changes;
mod vp8_code;
mod vp8_modes;
mod vp8_write;
mod yuv;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use driver::{Kernel, Queue};
pub(crate) use driver::{list, start};
pub use export::DeviceFrames;
pub use export_clips::DeviceClips;
pub use export_texture::{DeviceTexture, TextureOptions};
pub(crate) use fill::Filler;
use frames::Canvas;
pub(crate) use frames::GpuFrames;
pub(crate) use gpu::{Claim, Gpu};
pub(crate) use images::{ImageTarget, ImageWriter};
pub(crate) use jpeg_read::SeveralFrames;
pub(crate) use lzw::Indices;
#[cfg(feature = "cli")]
pub(crate) use nvdec::describe::describe_decoders;
use paint::GpuPlanes;
pub(crate) use tensor::DeviceElements;

use crate::backend::hevc::CodedPicture;
use crate::backend::params::{
    Boxes, Cell, Layering, LzwOutcome, Padding, Painting, Placing, PlainBorder, Recoloring,
    Sharpening, YuvFormat,
};
use crate::backend::{
    CheckedMap, Draw, FromJpeg, GifReading, Jpeg, JpegReading, KeyFrame, LayerDrawing, LzwData,
    Mosaic, Pixels, PlaneReading, Planes, SeamSearch, Seams, Summary, Survey, Transfer,
};
use crate::pixels::{
    Color, Conversion, Curves, Depth, FixedPass, Orientation, Picture, PixelFormat, Raster, Rect,
    Resampling, Row, Rows, Shape,
};
use crate::runtime::{Error, Need, Result, Runtime};

/// Implements each method by the function after its `=>`, which also gets the job's queue.
macro_rules! on_the_queue {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $made:ty => $function:path;)+) => {$(
        fn $name(&self, $($argument: $kind),*) -> Result<$made> {
            $function(&self.queue, $($argument),*)
        }
    )+};
}
use on_the_queue;

/// What a job asks of the GPU. By default it has nowhere else to go.
#[derive(Clone, Copy)]
pub(crate) struct GpuPolicy {
    /// How long to wait at a pool's cap for other jobs to give memory back.
    pub patience: Duration,
    /// Another device may have to continue the job's output, so not even linear filtering may differ.
    pub exact: bool,
}

impl Default for GpuPolicy {
    fn default() -> Self {
        Self { patience: Duration::from_secs(10), exact: false }
    }
}

/// One job on a GPU.
pub(crate) struct Cuda<'a> {
    queue: Queue<'a>,
    gpu: Claim,
    exact: bool,
    interest: Option<share::Interest>,
    /// It comes after the queue, so it is dropped once that has drained.
    borrowed: Option<Box<dyn Any>>,
}

impl<'a> Cuda<'a> {
    pub fn new(gpu: Claim, runtime: Arc<Runtime<'a>>, policy: GpuPolicy) -> Result<Self> {
        let queue = Queue::new(gpu.resources.clone(), runtime, policy.patience)?;
        Ok(Self { queue, gpu, exact: policy.exact, interest: None, borrowed: None })
    }

    /// Keeps memory that another queue has filled from going back to its pool while this one reads it.
    pub fn hold(&mut self, memory: Box<dyn Any>) {
        self.borrowed = Some(memory);
    }

    pub fn device(&self) -> u32 {
        self.gpu.device()
    }

    /// Announces that the job will carve, so that others leave it a share of the GPU.
    pub fn expect_carve(&mut self) {
        self.interest = Some(self.gpu.multiprocessors.interest());
    }
}

impl Transfer for Cuda<'_> {
    type Frames = GpuFrames;
    type Download = frames::Download;

    fn runtime(&self) -> &Runtime<'_> {
        &self.queue.runtime
    }

    fn reserve(&self, need: Need) -> Result<()> {
        self.runtime().memory.reserve(need.on_gpu)
    }

    fn wait(&self) -> Result<()> {
        self.queue.wait()
    }

    fn upload_rows(&self, size: Shape, frames: &[Vec<Row>]) -> Result<GpuFrames> {
        let read = |frame: usize, y: usize, out: &mut [u32]| out.copy_from_slice(&frames[frame][y]);
        GpuFrames::upload_by(&self.queue, size.times(frames.len()), Depth::Eight, read)
    }

    fn start_download(&self, frames: &GpuFrames) -> Result<Self::Download> {
        frames.start_download(&self.queue)
    }

    fn finish_download(&self, download: Self::Download) -> Result<Arc<dyn Rows>> {
        download.finish(&self.queue)
    }

    on_the_queue! {
        fn upload(rasters: &[Raster<'_>]) -> GpuFrames => GpuFrames::upload;
        fn join(parts: &[GpuFrames]) -> GpuFrames => GpuFrames::join;
    }
}

impl Pixels for Cuda<'_> {
    type RowCache = ();

    fn with_cache<T>(&self, (): &mut (), work: impl FnOnce() -> T) -> T {
        work()
    }

    fn resample(&self, frames: &GpuFrames, how: &Resampling) -> Result<GpuFrames> {
        resample::resample(&self.queue, frames, how, self.exact)
    }

    fn narrow(&self, frames: &GpuFrames) -> Result<GpuFrames> {
        match frames.depth {
            Depth::Eight => Ok(frames.clone()),
            Depth::Sixteen => arrange::narrow(&self.queue, frames),
        }
    }

    on_the_queue! {
        fn fixed_pass(frames: &GpuFrames, pass: &FixedPass) -> GpuFrames => fixed_resample::filter;
        fn drop_alpha(frames: &GpuFrames) -> GpuFrames => arrange::drop_alpha;
        fn flatten(frames: &GpuFrames, background: Color) -> GpuFrames => arrange::flatten;
        fn underlay(frames: &GpuFrames, below: &GpuFrames, except: Rect) -> GpuFrames
            => arrange::underlay;
        fn with_outline(sharp: &GpuFrames, soft: &GpuFrames) -> GpuFrames => arrange::with_outline;
        fn survey_pixels(frames: &GpuFrames) -> Survey => survey::survey_pixels;
        fn recolor(frames: &GpuFrames, matrices: &[Recoloring]) -> GpuFrames => effects::recolor;
        fn blur(frames: &GpuFrames, boxes: Boxes) -> GpuFrames => effects::blur;
        fn sharpen(frames: &GpuFrames, how: &Sharpening, curves: &Curves) -> GpuFrames
            => effects::sharpen;
        fn pad(frames: &GpuFrames, padding: Padding) -> GpuFrames => margins::pad;
        fn find_content(frames: &GpuFrames, border: PlainBorder) -> Rect => margins::find_content;
        fn linearize(frames: &GpuFrames, curves: &Curves) -> GpuFrames => light::linearize;
        fn delinearize(frames: &GpuFrames, curves: &Curves) -> GpuFrames => light::delinearize;
        fn convert_color(frames: &GpuFrames, how: &Conversion) -> GpuFrames => color::convert_color;
        fn transpose(frames: &GpuFrames) -> GpuFrames => arrange::transpose;
        fn flip(frames: &GpuFrames, how: Orientation) -> GpuFrames => arrange::flip;
        fn overlay(frames: &GpuFrames, above: &GpuFrames, placing: Placing) -> GpuFrames
            => overlay::overlay;
        fn convert_yuv(format: &YuvFormat, frames: &[&[u8]]) -> GpuFrames => yuv::convert_yuv;
        fn unfilter_png(
            size: Shape,
            format: PixelFormat,
            stream: &dyn Fn(usize) -> Option<Vec<u8>>
        ) -> Option<GpuFrames> => unfilter::unfilter_png;
    }
}

impl Seams for Cuda<'_> {
    type Map = carve::Map;
    type History = analyse::History;

    fn find_seams(
        &self,
        frames: &GpuFrames,
        search: &SeamSearch<'_, GpuFrames>,
    ) -> Result<(carve::Map, bool)> {
        carve::find_seams(self, frames, search)
    }

    fn upload_map(&self, map: &CheckedMap) -> Result<carve::Map> {
        let numbers = self.queue.upload(&map.numbers().pixels)?;
        Ok(carve::Map { numbers, shape: map.numbers().shape, seams: map.seams() })
    }

    fn download_map(&self, map: &carve::Map) -> Result<Picture<u16>> {
        let numbers = self.queue.download(&map.numbers)?;
        Ok(Picture::new(map.shape, numbers[..map.shape.pixels()].to_vec()))
    }

    fn add_to_history(&self, history: &mut analyse::History, frames: &GpuFrames) -> Result<()> {
        history.add(&self.queue, frames)
    }

    fn summarise(&self, history: analyse::History) -> Result<Summary<GpuFrames>> {
        Ok(history.summary)
    }

    on_the_queue! {
        fn apply_seams(frames: &GpuFrames, map: &carve::Map, seams: u32, insert: bool) -> GpuFrames
            => arrange::apply_seams;
        fn new_history(size: Shape) -> analyse::History => analyse::History::new;
        fn measure(thumbnail: &GpuFrames) -> Vec<Cell> => analyse::measure;
    }
}

impl GifReading for Cuda<'_> {
    type Indices = Indices;
    type Canvas = Canvas;

    fn decode_lzw(&self, streams: &[LzwData<'_>]) -> Result<(Indices, Vec<LzwOutcome>)> {
        lzw::decode(self, streams)
    }

    fn new_canvas(&self, size: Shape) -> Result<Canvas> {
        Canvas::new(&self.queue, size)
    }

    fn composite(
        &self,
        canvas: &mut Canvas,
        shape: Shape,
        draws: &[Draw<'_>],
        indices: &Indices,
        room: Option<GpuFrames>,
    ) -> Result<GpuFrames> {
        let frames = room.map_or_else(|| GpuFrames::new(&self.queue, shape, Depth::Eight), Ok)?;
        composite::composite(&self.queue, canvas, draws, indices, &frames)?;
        Ok(frames)
    }
}

impl JpegReading for Cuda<'_> {
    fn decode_jpeg(&self, jpeg: &Jpeg<'_>) -> Result<FromJpeg<GpuFrames>> {
        jpeg_read::decode(&self.queue, jpeg)
    }
}

impl PlaneReading for Cuda<'_> {
    type Planes = GpuPlanes;

    fn decode_hevc<'a>(
        &self,
        mosaic: &Mosaic,
        tile: &dyn Fn(usize) -> Option<CodedPicture<'a>>,
    ) -> Result<Option<GpuPlanes>> {
        nvdec::decode_hevc(&self.queue, mosaic, tile)
    }

    on_the_queue! {
        fn upload_planes(planes: Planes) -> GpuPlanes => GpuPlanes::upload;
        fn decode_vp8(frame: KeyFrame<'_>) -> Option<GpuPlanes> => nvdec::decode_vp8;
        fn paint(colour: &GpuPlanes, alpha: Option<&GpuPlanes>, how: &Painting, depth: Depth)
            -> GpuFrames => paint::paint;
    }
}

impl LayerDrawing for Cuda<'_> {
    type Scene = GpuFrames;

    fn scene_frames(&self, _: Shape, scenes: Vec<GpuFrames>) -> Result<GpuFrames> {
        self.join(&scenes)
    }

    on_the_queue! {
        fn transparent_scene(size: Shape) -> GpuFrames => layer::transparent;
        fn draw_layer(scene: GpuFrames, picture: Option<&GpuFrames>, how: Layering) -> GpuFrames
            => layer::draw_layer;
    }
}

/// Of a kernel's two forms, for 8 bits a channel and for 16, the one for `depth`.
fn at_depth<P>(depth: Depth, [eight, sixteen]: [&Kernel<P>; 2]) -> &Kernel<P> {
    match depth {
        Depth::Eight => eight,
        Depth::Sixteen => sixteen,
    }
}

/// A kernel trusts its sizes, so a launch checks whatever two of its arguments must agree on.
fn ensure(holds: bool, rule: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::internal(format!("a launch breaks the rule that {rule}")))
    }
}
