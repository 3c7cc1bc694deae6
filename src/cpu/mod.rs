//! The CPU backend: a twin of each kernel, on rayon, with SIMD chosen at run time.

/// Compiles a function once for each instruction set, and picks one when it is first called.
macro_rules! simd {
    ($function:item) => {
        #[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2", "x86_64+sse4.2"))]
        $function
    };
}

mod analyse;
mod arrange;
mod carve;
mod composite;
mod frames;
pub mod nearest;
mod palettise;
pub mod pixel;
mod resample;

use std::cell::RefCell;
use std::sync::Arc;

pub(crate) use carve::energy_picture;
use frames::{Frames, Row};

use crate::backend::{Colours, Draw, Mapping, SeamSearch, Sequel, Stages};
use crate::decode::{gif::LzwData, lzw};
use crate::model::{Error, Picture, Resampling, Result, Rows, Shape, Watch};
use crate::params::{ChangeBounds, LzwOutcome, Region};

pub(crate) struct Cpu<'a> {
    watch: &'a Watch<'a>,
    last_resampled: RefCell<Option<resample::Memo>>,
}

impl<'a> Cpu<'a> {
    pub fn new(watch: &'a Watch<'a>) -> Self {
        Self { watch, last_resampled: RefCell::default() }
    }
}

impl Stages for Cpu<'_> {
    type Frames = Frames;
    type Indices = Vec<Vec<u8>>;
    type Canvas = Vec<Row>;
    type Map = Vec<Picture<u16>>;
    type History = analyse::History;
    type Download = Frames;
    type Cells = Vec<u16>;

    fn watch(&self) -> &Watch<'_> {
        self.watch
    }

    fn settle(&self) -> Result<()> {
        Ok(())
    }

    fn upload(&self, shape: Shape, rgba: &[u8]) -> Result<Frames> {
        Frames::from_rgba(shape, rgba, self.watch)
    }

    fn start_download(&self, frames: &Frames) -> Result<Frames> {
        Ok(frames.clone())
    }

    fn finish_download(&self, frames: Frames) -> Result<Arc<dyn Rows>> {
        Ok(Arc::new(frames))
    }

    #[cfg(feature = "cuda")]
    fn import(&self, _: &crate::DeviceFrames, _: Vec<usize>) -> Result<Frames> {
        Err(Error::options("the CPU backend cannot read device frames"))
    }

    fn decode_lzw(&self, streams: &[LzwData<'_>]) -> Result<(Self::Indices, Vec<LzwOutcome>)> {
        let mut indices: Self::Indices =
            streams.iter().map(|stream| vec![0; stream.pixels]).collect();
        let outcomes = lzw::decode_all(
            streams,
            indices.iter_mut().map(Vec::as_mut_slice).collect(),
            self.watch,
        )?;
        Ok((indices, outcomes))
    }

    fn composite(
        &self,
        canvas: &mut Option<Vec<Row>>,
        shape: Shape,
        draws: &[Draw<'_>],
        indices: &Self::Indices,
        _: Option<Frames>,
    ) -> Result<Frames> {
        composite::composite(
            canvas.get_or_insert_with(|| frames::blank(shape)),
            shape,
            draws,
            indices,
            self.watch,
        )
    }

    fn resample(&self, frames: &Frames, how: &Arc<Resampling>) -> Result<Frames> {
        resample::resample(frames, how, &mut self.last_resampled.borrow_mut(), self.watch)
    }

    fn flatten(&self, frames: &Frames, background: u32) -> Result<Frames> {
        arrange::flatten(frames, background, self.watch)
    }

    fn transpose(&self, frames: &Frames) -> Result<Frames> {
        arrange::transpose(frames, self.watch)
    }

    fn find_seams(
        &self,
        frames: &Frames,
        search: &SeamSearch<'_, Frames>,
    ) -> Result<(Self::Map, bool)> {
        carve::find_seams(frames, search, self.watch)
    }

    fn apply_seams(
        &self,
        frames: &Frames,
        map: &Self::Map,
        seams: u32,
        insert: bool,
    ) -> Result<Frames> {
        arrange::apply_seams(frames, map, seams, insert, self.watch)
    }

    fn upload_map(&self, map: &Picture<u16>) -> Result<Self::Map> {
        Ok(vec![map.clone()])
    }

    fn download_map(&self, map: &Self::Map) -> Result<Picture<u16>> {
        Ok(map[0].clone())
    }

    fn add_to_history(&self, history: &mut Option<Self::History>, frames: &Frames) -> Result<()> {
        history
            .get_or_insert_with(|| analyse::History::new(frames.shape.pixels()))
            .add(frames, self.watch)
    }

    fn summarise(&self, history: Self::History, shape: Shape) -> Result<[Frames; 2]> {
        history.summary(shape, self.watch)
    }

    fn saliency(&self, thumbnail: &Frames) -> Result<Vec<u32>> {
        Ok(analyse::saliency(&thumbnail.picture(0)))
    }

    fn find_changes(&self, batch: &Sequel<'_, Frames>) -> Result<Vec<ChangeBounds>> {
        palettise::find_changes(batch, self.watch)
    }

    fn find_colours(
        &self,
        batch: &Sequel<'_, Frames>,
        regions: &[Region],
        sample_slots: u32,
        whole: bool,
    ) -> Result<Vec<Colours>> {
        palettise::find_colours(batch, regions, sample_slots, whole, self.watch)
    }

    fn map_to_palette(
        &self,
        shown: &mut Option<Vec<Row>>,
        batch: &Sequel<'_, Frames>,
        mappings: &[Mapping],
    ) -> Result<Vec<u16>> {
        let shown = shown.get_or_insert_with(|| frames::blank(batch.frames.shape));
        palettise::map_to_palette(shown, batch, mappings, self.watch)
    }
}

pub(crate) use arrange::apply_to_row;

/// Asks for the start of `items` to be brought into the cache. The processor sees to the rest.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
fn prefetch<T>(items: Option<&[T]>) {
    #[cfg(target_arch = "x86_64")]
    for line in items.unwrap_or_default().chunks(64 / size_of::<T>()).take(24) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) }
    }
}
