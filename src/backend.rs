//! The stage-sized operations that a backend offers. Everything above them is written once.

use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::decode::gif::{LzwData, Patch};
use crate::model::{
    Energy, Error, ErrorKind, Method, Picture, Resampling, Result, Rows, Shape, Watch,
};
use crate::params::{ChangeBounds, LzwOutcome, Region};

/// Frames of one size in a backend's memory. They never change, and clones share them.
pub(crate) trait Batch: Clone {
    fn shape(&self) -> Shape;
    fn slice(&self, frames: Range<usize>) -> Self;
}

/// One patch to composite.
pub(crate) struct Draw<'a> {
    pub patch: &'a Patch,
    /// RGB triples.
    pub palette: &'a [u8],
    /// Which of the decoded streams holds its indices, and how many of them.
    pub stream: usize,
    pub decoded: u32,
    /// Whether the frame is wanted, or only its effect on the canvas.
    pub shown: bool,
}

pub(crate) struct SeamSearch<'a, F> {
    pub seams: u32,
    pub method: Method,
    pub energy: Energy,
    /// One for all frames or one for each: see `LoadParams`.
    pub guide: Option<&'a F>,
    pub anchor: Option<u32>,
}

/// The colours that one GIF frame draws.
pub(crate) struct Colours {
    /// Sorted; `None` if there are over 256.
    pub exact: Option<Vec<u32>>,
    pub pixels: u32,
    pub samples: Vec<u32>,
}

/// How one GIF frame maps to its palette: see `MapFrame`.
#[derive(Clone)]
pub(crate) struct Mapping {
    pub region: Region,
    pub palette: Arc<[u32]>,
    pub can_keep: bool,
    pub dither: bool,
    pub slack: Option<u32>,
}

/// Frames, with the one that came before them.
pub(crate) struct Sequel<'a, F> {
    pub frames: &'a F,
    pub previous: Option<&'a F>,
}

/// One job's use of a backend. Operations may return before their work is done; those that give
/// the host a result wait for it.
pub(crate) trait Stages {
    type Frames: Batch;
    type Indices: Send + Sync + 'static;
    type Canvas;
    /// For each pixel of each frame, the number of the seam that takes it, or 0.
    type Map;
    type History;
    type Download;
    type Cells: Deref<Target = [u16]> + Send + Sync + 'static;

    fn watch(&self) -> &Watch<'_>;
    /// Waits for all work so far.
    fn settle(&self) -> Result<()>;

    fn upload(&self, shape: Shape, rgba: &[u8]) -> Result<Self::Frames>;
    fn start_download(&self, frames: &Self::Frames) -> Result<Self::Download>;
    fn finish_download(&self, download: Self::Download) -> Result<Arc<dyn Rows>>;
    #[cfg(feature = "cuda")]
    fn import(&self, frames: &crate::DeviceFrames, wanted: Vec<usize>) -> Result<Self::Frames>;

    fn decode_lzw(&self, streams: &[LzwData<'_>]) -> Result<(Self::Indices, Vec<LzwOutcome>)>;
    /// Draws patches on `canvas` and gives the `shape.count` frames that are shown. `into` is
    /// where the caller would like them; a backend may ignore it only if it never hands one out.
    fn composite(
        &self,
        canvas: &mut Option<Self::Canvas>,
        shape: Shape,
        draws: &[Draw<'_>],
        indices: &Self::Indices,
        into: Option<Self::Frames>,
    ) -> Result<Self::Frames>;

    fn resample(&self, frames: &Self::Frames, how: &Arc<Resampling>) -> Result<Self::Frames>;
    fn flatten(&self, frames: &Self::Frames, background: u32) -> Result<Self::Frames>;
    fn transpose(&self, frames: &Self::Frames) -> Result<Self::Frames>;

    /// Also says whether any seam had to cross barred pixels.
    fn find_seams(
        &self,
        frames: &Self::Frames,
        search: &SeamSearch<'_, Self::Frames>,
    ) -> Result<(Self::Map, bool)>;
    /// Drops or doubles the first `seams` seams. One frame or one map may serve many.
    fn apply_seams(
        &self,
        frames: &Self::Frames,
        map: &Self::Map,
        seams: u32,
        insert: bool,
    ) -> Result<Self::Frames>;
    fn upload_map(&self, map: &Picture<u16>) -> Result<Self::Map>;
    /// The first frame's map.
    fn download_map(&self, map: &Self::Map) -> Result<Picture<u16>>;

    fn add_to_history(
        &self,
        history: &mut Option<Self::History>,
        frames: &Self::Frames,
    ) -> Result<()>;
    /// Each pixel's mean and, in red, its motion.
    fn summarise(&self, history: Self::History, shape: Shape) -> Result<[Self::Frames; 2]>;
    fn saliency(&self, thumbnail: &Self::Frames) -> Result<Vec<u32>>;

    fn find_changes(&self, batch: &Sequel<'_, Self::Frames>) -> Result<Vec<ChangeBounds>>;
    /// `sample_slots` is a power of two. See `ColoursParams` for `whole`.
    fn find_colours(
        &self,
        batch: &Sequel<'_, Self::Frames>,
        regions: &[Region],
        sample_slots: u32,
        whole: bool,
    ) -> Result<Vec<Colours>>;
    /// Gives the cells of every frame's rectangle, back to back.
    fn map_to_palette(
        &self,
        shown: &mut Option<Self::Canvas>,
        batch: &Sequel<'_, Self::Frames>,
        mappings: &[Mapping],
    ) -> Result<Self::Cells>;

    /// Runs a named stage. A timed job waits for it, so that its time is its own.
    fn stage<T>(&self, name: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.watch().stage(name, || {
            let value = work()?;
            if self.watch().timed {
                self.settle()?;
            }
            Ok(value)
        })
    }

    fn upload_picture(&self, picture: &Picture) -> Result<Self::Frames> {
        self.upload(picture.shape, picture.bytes())
    }

    /// The first frame.
    fn download_picture(&self, frames: &Self::Frames) -> Result<Picture> {
        Ok(self.finish_download(self.start_download(&frames.slice(0..1))?)?.picture(0))
    }
}

/// The error for a picture whose cheapest seam overflows the search's 25 bits.
pub(crate) fn seam_too_costly() -> crate::Error {
    let message = "the picture is too long and busy to carve; scale it down first";
    Error::new(ErrorKind::Limit, message)
}

impl Colours {
    /// From a count of colours, and the slots of a `ColourSet` and of its samples.
    pub fn new(count: usize, slots: &[u32], pixels: u32, samples: &[u64]) -> Self {
        let exact = (count <= 256).then(|| {
            let mut colours: Vec<u32> =
                slots.iter().copied().filter(|&colour| colour != 0).collect();
            colours.sort_unstable();
            colours
        });
        let samples = samples.iter().filter(|&&slot| slot != 0).map(|&slot| slot as u32).collect();
        Self { exact, pixels, samples }
    }
}

impl Mapping {
    /// Each palette once, and which of them each mapping uses.
    pub fn distinct_palettes(mappings: &[Self]) -> (Vec<&[u32]>, Vec<usize>) {
        distinct(mappings.iter().map(|mapping| &mapping.palette[..]))
    }
}

/// Each slice once, by address, and which of them each item was.
pub(crate) fn distinct<'a, T>(slices: impl Iterator<Item = &'a [T]>) -> (Vec<&'a [T]>, Vec<usize>) {
    let (mut found, mut numbers) = (Vec::new(), std::collections::HashMap::new());
    let number = |slice: &'a [T]| {
        *numbers.entry((slice.as_ptr(), slice.len())).or_insert_with(|| {
            found.push(slice);
            found.len() - 1
        })
    };
    let numbers = slices.map(number).collect();
    (found, numbers)
}
