//! The CPU backend: a twin of each kernel, on rayon, with SIMD chosen at run time.

/// Compiles a function once for each instruction set, and picks one when it is first called.
macro_rules! simd {
    ($function:item) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx2+bmi1+bmi2+lzcnt+movbe+popcnt",
            "x86_64+sse4.2+popcnt"
        ))]
        $function
    };
}

mod analyse;
mod arrange;
mod av1;
mod blur;
mod carve;
mod changes;
mod chroma;
pub mod color;
mod composite;
mod deflate;
mod dither;
mod fixed_resample;
mod frames;
mod gif_write;
pub mod hevc;
mod intra;
mod jpeg_quantise;
pub mod jpeg_read;
mod jpeg_write;
mod layer;
pub mod libjpeg;
pub mod libwebp;
mod light;
pub mod lzw;
mod lzw_write;
mod margins;
mod nearest;
mod network;
mod overlay;
mod paint;
mod palettise;
pub mod pixel;
mod png_filter;
mod png_reduce;
mod png_write;
pub mod progressive;
mod quantise;
mod recolor;
mod resample;
mod sharpen;
mod survey;
pub mod tensor;
pub mod vp8;
mod yuv;
pub mod yuv_write;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) use arrange::apply_to_row;
pub(crate) use carve::energy_picture;
use frames::{Before, HostFrames, Sequence};
use pixel::DeepPixel;
use rayon::prelude::*;

use crate::backend::hevc::CodedPicture;
use crate::backend::params::{
    Boxes, Cell, Layering, LzwOutcome, Padding, Painting, Placing, PlainBorder, Recoloring,
    Sharpening, YuvFormat,
};
use crate::backend::{
    CheckedMap, Draw, Frames, FromJpeg, GifReading, Jpeg, JpegReading, KeyFrame, LayerDrawing,
    LzwData, Mosaic, Pixels, PlaneReading, Planes, SeamSearch, Seams, Summary, Survey, Transfer,
};
use crate::pixels::{
    Color, Conversion, Curves, Depth, FixedPass, Orientation, Picture, PixelFormat, Pixmap, Raster,
    Rect, Resampling, Row, Rows, Shape, blank_rows,
};
use crate::runtime::{Need, Result, Runtime};

/// Calls a function that is generic over the pixel.
macro_rules! for_depth {
    ($depth:expr, $file:ident::$function:ident($($argument:expr),*)) => {
        match $depth {
            Depth::Eight => $file::$function::<u32>($($argument),*),
            Depth::Sixteen => $file::$function::<DeepPixel>($($argument),*),
        }
    };
}

/// Implements each method by the function after its `=>`. That is generic over the pixel, and gets
/// the frames as a [`Sequence`].
macro_rules! at_each_depth {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) => $file:ident::$function:ident;)+) => {$(
        fn $name(&self, frames: &HostFrames, $($argument: $kind),*) -> Result<HostFrames> {
            self.run_on(frames, |input| {
                for_depth!(frames.depth, $file::$function(input $(, $argument)*))
            })
        }
    )+};
}

/// What each operation in turn made of the last batch's last frame. A call takes its entry from
/// `last`, and leaves one in `next`.
#[derive(Default)]
struct RowCache {
    last: VecDeque<Before>,
    next: VecDeque<Before>,
}

/// One job on the CPU.
pub(crate) struct Cpu<'a> {
    runtime: Arc<Runtime<'a>>,
    /// The cache of the calls that are being made, if they have one.
    cache: RefCell<Option<RowCache>>,
}

impl<'a> Cpu<'a> {
    pub fn new(runtime: Arc<Runtime<'a>>) -> Self {
        Self { runtime, cache: RefCell::default() }
    }

    fn run<T: Send>(&self, work: impl FnOnce(&Runtime<'_>) -> Result<T> + Send) -> Result<T> {
        let runtime = &*self.runtime;
        runtime.workers.parallel(|| work(runtime))
    }

    /// Runs an operation that redoes only what changes from frame to frame.
    fn run_on(
        &self,
        frames: &HostFrames,
        work: impl FnOnce(Sequence<'_>) -> Result<HostFrames> + Send,
    ) -> Result<HostFrames> {
        let mut cache = self.cache.borrow_mut();
        let before = cache.as_mut().and_then(|cache| cache.last.pop_front());
        let output =
            self.run(|runtime| work(Sequence { frames, before: before.as_ref(), runtime }))?;
        if let Some(cache) = &mut *cache {
            cache.next.push_back(Before::next(frames, &output));
        }
        Ok(output)
    }
}

impl Transfer for Cpu<'_> {
    type Frames = HostFrames;
    type Download = HostFrames;

    fn runtime(&self) -> &Runtime<'_> {
        &self.runtime
    }

    fn reserve(&self, need: Need) -> Result<()> {
        self.runtime.memory.reserve(need.on_cpu)
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn upload(&self, rasters: &[Raster<'_>]) -> Result<HostFrames> {
        self.run(|runtime| HostFrames::of(rasters, runtime))
    }

    fn upload_rows(&self, size: Shape, frames: &[Vec<Row>]) -> Result<HostFrames> {
        Ok(HostFrames::of_rows(size, frames))
    }

    fn upload_pixmap(&self, pixmap: Pixmap) -> Result<HostFrames> {
        self.run(|runtime| HostFrames::of_pixmap(pixmap, runtime))
    }

    fn join(&self, parts: &[HostFrames]) -> Result<HostFrames> {
        Ok(HostFrames::join(parts))
    }

    fn start_download(&self, frames: &HostFrames) -> Result<HostFrames> {
        Ok(frames.clone())
    }

    fn finish_download(&self, frames: HostFrames) -> Result<Arc<dyn Rows>> {
        Ok(Arc::new(frames))
    }

    fn encode_each(
        &self,
        frames: &HostFrames,
        encode: impl Fn(&Self, &HostFrames) -> Result<Vec<u8>> + Sync,
    ) -> Result<Vec<Vec<u8>>> {
        if frames.shape.count == 1 {
            return Ok(vec![encode(self, frames)?]);
        }
        // Its stages overlap, so their times are left out.
        let untimed = Arc::new(self.runtime.detached());
        let one = |at: usize| encode(&Self::new(untimed.clone()), &frames.slice(at..at + 1));
        let all = || self.run(|_| (0..frames.shape.count).into_par_iter().map(one).collect());
        let (files, warnings) = untimed.report.collect_warnings(|| self.stage("encode", all));
        warnings.into_iter().for_each(|it| self.runtime.report.warn(it.kind, it.message));
        files
    }
}

impl Pixels for Cpu<'_> {
    type RowCache = VecDeque<Before>;

    fn with_cache<T>(&self, cache: &mut Self::RowCache, work: impl FnOnce() -> T) -> T {
        self.cache.replace(Some(RowCache { last: std::mem::take(cache), next: VecDeque::new() }));
        let result = work();
        *cache = self.cache.take().unwrap_or_default().next;
        result
    }

    at_each_depth! {
        fn resample(how: &Resampling) => resample::resample;
        fn fixed_pass(pass: &FixedPass) => fixed_resample::filter;
        fn drop_alpha() => arrange::drop_alpha;
        fn flatten(background: Color) => arrange::flatten;
        fn underlay(below: &HostFrames, except: Rect) => arrange::underlay;
        fn recolor(matrices: &[Recoloring]) => recolor::recolor;
        fn sharpen(how: &Sharpening, curves: &Curves) => sharpen::sharpen;
        fn pad(padding: Padding) => margins::pad;
        fn linearize(curves: &Curves) => light::linearize;
        fn convert_color(how: &Conversion) => color::convert_color;
        fn transpose() => arrange::transpose;
        fn flip(how: Orientation) => arrange::flip;
        fn overlay(above: &HostFrames, placing: Placing) => overlay::overlay;
    }

    fn delinearize(&self, frames: &HostFrames, curves: &Curves) -> Result<HostFrames> {
        self.run_on(frames, |input| for_depth!(curves.depth, light::delinearize(input, curves)))
    }

    fn blur(&self, frames: &HostFrames, boxes: Boxes) -> Result<HostFrames> {
        let depth = frames.depth;
        let first = |input: Sequence<'_>| for_depth!(depth, blur::first_pass(input, boxes));
        let second = |input: Sequence<'_>| for_depth!(depth, blur::second_pass(input, boxes));
        let columns = self.transpose(&self.run_on(frames, first)?)?;
        self.transpose(&self.run_on(&columns, second)?)
    }

    fn find_content(&self, frames: &HostFrames, border: PlainBorder) -> Result<Rect> {
        self.run(|runtime| {
            let input = Sequence::alone(frames, runtime);
            for_depth!(frames.depth, margins::find_content(input, border))
        })
    }

    fn with_outline(&self, sharp: &HostFrames, soft: &HostFrames) -> Result<HostFrames> {
        self.run(|runtime| arrange::with_outline(sharp, soft, runtime))
    }

    fn survey_pixels(&self, frames: &HostFrames) -> Result<Survey> {
        self.run(|runtime| survey::survey_pixels(frames, runtime))
    }

    fn narrow(&self, frames: &HostFrames) -> Result<HostFrames> {
        match frames.depth {
            Depth::Eight => Ok(frames.clone()),
            Depth::Sixteen => self.run(|runtime| arrange::narrow(frames, runtime)),
        }
    }

    fn convert_yuv(&self, format: &YuvFormat, frames: &[&[u8]]) -> Result<HostFrames> {
        self.run(|runtime| yuv::convert_yuv(format, frames, runtime))
    }

    fn unfilter_png(
        &self,
        _: Shape,
        _: PixelFormat,
        _: &dyn Fn(usize) -> Option<Vec<u8>>,
    ) -> Result<Option<HostFrames>> {
        Ok(None)
    }
}

impl Seams for Cpu<'_> {
    type Map = Vec<Picture<u16>>;
    type History = analyse::History;

    fn find_seams(
        &self,
        frames: &HostFrames,
        search: &SeamSearch<'_, HostFrames>,
    ) -> Result<(Self::Map, bool)> {
        carve::find_seams(frames, search, &self.runtime)
    }

    at_each_depth! {
        fn apply_seams(map: &Self::Map, seams: u32, insert: bool) => arrange::apply_seams;
    }

    fn upload_map(&self, map: &CheckedMap) -> Result<Self::Map> {
        Ok(vec![map.numbers().clone()])
    }

    fn download_map(&self, map: &Self::Map) -> Result<Picture<u16>> {
        Ok(map[0].clone())
    }

    fn new_history(&self, size: Shape) -> Result<Self::History> {
        Ok(analyse::History::new(size))
    }

    fn add_to_history(&self, history: &mut Self::History, frames: &HostFrames) -> Result<()> {
        self.run(|runtime| history.add(frames, runtime))
    }

    fn summarise(&self, history: Self::History) -> Result<Summary<HostFrames>> {
        self.run(|runtime| history.summary(runtime))
    }

    fn measure(&self, thumbnail: &HostFrames) -> Result<Vec<Cell>> {
        self.run(|_| Ok(analyse::measure(thumbnail)))
    }
}

impl GifReading for Cpu<'_> {
    type Indices = Vec<Vec<u8>>;
    type Canvas = Vec<Row>;

    fn decode_lzw(&self, streams: &[LzwData<'_>]) -> Result<(Self::Indices, Vec<LzwOutcome>)> {
        let mut indices: Self::Indices =
            streams.iter().map(|stream| vec![0; stream.pixels]).collect();
        let buffers = indices.iter_mut().map(Vec::as_mut_slice).collect();
        let outcomes = lzw::decode_all(streams, buffers, &self.runtime)?;
        Ok((indices, outcomes))
    }

    fn new_canvas(&self, size: Shape) -> Result<Vec<Row>> {
        Ok(blank_rows(size))
    }

    fn composite(
        &self,
        canvas: &mut Vec<Row>,
        shape: Shape,
        draws: &[Draw<'_>],
        indices: &Self::Indices,
        _: Option<HostFrames>,
    ) -> Result<HostFrames> {
        self.run(|runtime| composite::composite(canvas, shape, draws, indices, runtime))
    }
}

impl JpegReading for Cpu<'_> {
    fn decode_jpeg(&self, jpeg: &Jpeg<'_>) -> Result<FromJpeg<HostFrames>> {
        jpeg_read::decode(jpeg, &self.runtime).map(FromJpeg::with_unseen_end)
    }
}

impl PlaneReading for Cpu<'_> {
    type Planes = Planes;

    fn upload_planes(&self, planes: Planes) -> Result<Planes> {
        Ok(planes)
    }

    fn decode_hevc<'a>(
        &self,
        _: &Mosaic,
        _: &dyn Fn(usize) -> Option<CodedPicture<'a>>,
    ) -> Result<Option<Planes>> {
        Ok(None)
    }

    fn decode_vp8(&self, _: KeyFrame<'_>) -> Result<Option<Planes>> {
        Ok(None)
    }

    fn paint(
        &self,
        colour: &Planes,
        alpha: Option<&Planes>,
        how: &Painting,
        depth: Depth,
    ) -> Result<HostFrames> {
        self.run(|runtime| match depth {
            Depth::Eight => paint::paint::<u32>(colour, alpha, how, runtime),
            Depth::Sixteen => paint::paint::<DeepPixel>(colour, alpha, how, runtime),
        })
    }
}

impl LayerDrawing for Cpu<'_> {
    type Scene = Vec<Row>;

    fn transparent_scene(&self, size: Shape) -> Result<Vec<Row>> {
        Ok(blank_rows(size))
    }

    fn draw_layer(
        &self,
        scene: Vec<Row>,
        picture: Option<&HostFrames>,
        how: Layering,
    ) -> Result<Vec<Row>> {
        self.run(|runtime| layer::draw_layer(scene, picture, how, runtime))
    }

    fn scene_frames(&self, size: Shape, scenes: Vec<Vec<Row>>) -> Result<HostFrames> {
        self.upload_rows(size, &scenes)
    }
}

/// Asks for the start of `items` to be brought into the cache. The processor sees to the rest.
#[inline(always)]
fn prefetch<T>(items: Option<&[T]>) {
    for line in items.unwrap_or_default().chunks(64 / size_of::<T>()).take(24) {
        prefetch_line(line.as_ptr().cast());
    }
}

/// The same for one line of the cache. There need be no memory at `address`.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub(crate) fn prefetch_line(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}
