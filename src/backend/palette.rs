//! Whole frames to the palette indices of a GIF. The PNG writer shares its changes and its palettes.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::params::{
    ALPHA_BINARY, ALPHA_PERCEIVED, ALPHA_STRAIGHT, Changes, Cluster, Misfit, Pricing, Tolerance,
};
use super::{Cells, Frames, LzwWriting};
use crate::pixels::{Rect, Shape};
use crate::runtime::Result;

/// How a writer sees alpha: see `ALPHA_BINARY`.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub(crate) enum Alpha {
    Binary = ALPHA_BINARY,
    Straight = ALPHA_STRAIGHT,
    Perceived = ALPHA_PERCEIVED,
}

/// What one frame of an animation draws: see `Region`. Both frames are single ones of the same size.
#[derive(Clone)]
pub(crate) struct Drawing<F> {
    pub frame: F,
    pub before: Option<F>,
    pub rect: Rect,
    pub cleared: Rect,
    pub alpha: Alpha,
}

/// The colours that one GIF frame draws.
pub(crate) struct Colours {
    /// Sorted; `None` if there are over 256.
    pub exact: Option<Vec<u32>>,
    pub pixels: u32,
}

/// A palette to fit.
pub(crate) struct Fitting<'a> {
    /// Samples within the squared distance `tolerated` of these colours need no other.
    pub known: &'a [u32],
    pub tolerated: u32,
    pub pricing: Pricing,
}

/// How one GIF frame maps to its palette: see `MapFrame`.
pub(crate) struct Mapping<F> {
    pub drawing: Drawing<F>,
    pub palette: Arc<[u32]>,
    pub stand_ins: Option<Arc<[u32]>>,
    pub can_keep: bool,
    pub dither: bool,
    pub slack: u32,
    pub restores: bool,
}

/// Frames have 8 bits a channel here, and no list of drawings is empty.
pub(crate) trait GifWriting: LzwWriting {
    /// What a viewer shows after the frames mapped so far.
    type Screen;
    /// An even sample of the pixels that some frames draw.
    type Sample;

    /// How each frame differs, within its rectangle, from the one before.
    fn find_changes(&self, drawings: &[Drawing<Self::Frames>]) -> Result<Vec<Changes>>;
    /// See `ColoursParams` for `whole`.
    fn find_colours(&self, drawings: &[Drawing<Self::Frames>], whole: bool)
    -> Result<Vec<Colours>>;

    fn new_sample(&self) -> Result<Self::Sample>;
    fn add_to_sample(
        &self,
        sample: &mut Self::Sample,
        drawings: &[Drawing<Self::Frames>],
    ) -> Result<()>;
    /// `palette` holds 1 to 256 colours.
    fn measure_misfit(&self, sample: &Self::Sample, palette: &[u32]) -> Result<Misfit>;
    /// The colours that are worth their price, which may be none. The most common come first.
    fn fit_palette(&self, sample: &Self::Sample, fitting: &Fitting<'_>) -> Result<Vec<u32>>;

    /// A transparent screen.
    fn new_screen(&self, size: Shape) -> Result<Self::Screen>;
    /// Gives the cells of each frame's rectangle.
    fn map_to_palette(
        &self,
        screen: &mut Self::Screen,
        mappings: &[Mapping<Self::Frames>],
        tolerance: Tolerance,
    ) -> Result<Vec<Cells<Self::CellStore>>>;
}

impl<F> Drawing<F> {
    /// For a GIF, with nothing cleared.
    pub fn over(frame: F, before: Option<F>, rect: Rect) -> Self {
        Self { frame, before, rect, cleared: Rect::EMPTY, alpha: Alpha::Binary }
    }
}

impl<F: Frames> Drawing<F> {
    /// Each of some frames, whole, over the frame before. `last` is the one before the first, and
    /// becomes their last.
    pub fn in_turn(frames: &F, last: &mut Option<F>, alpha: Alpha) -> Vec<Self> {
        let over_last = |number: usize| {
            let frame = frames.slice(number..number + 1);
            let before = last.replace(frame.clone());
            Self { alpha, ..Self::over(frame, before, frames.shape().rect()) }
        };
        (0..frames.shape().count).map(over_last).collect()
    }
}

impl Colours {
    /// From a count of colours, and the slots of a `ColourSet`.
    pub fn new(count: usize, slots: &[u32], pixels: u32) -> Self {
        let exact = (count <= 256).then(|| {
            let mut colours = Vec::with_capacity(count);
            colours.extend(slots.iter().copied().filter(|&colour| colour != 0).take(count));
            colours.sort_unstable();
            colours
        });
        Self { exact, pixels }
    }
}

/// The mean colour of each cluster that has any samples.
pub(crate) fn mean_colours(clusters: &[Cluster]) -> Vec<u32> {
    let mean = |&Cluster { count, sums }: &Cluster| {
        let [red, green, blue, transparency] = sums.map(|sum| ((sum + count / 2) / count) as u8);
        u32::from_le_bytes([red, green, blue, 255 - transparency])
    };
    clusters.iter().filter(|cluster| cluster.count > 0).map(mean).collect()
}

/// The same, from the most common to the rarest.
pub(crate) fn by_popularity(clusters: &[Cluster]) -> Vec<u32> {
    let mut clusters = clusters.to_vec();
    clusters.sort_by_key(|cluster| Reverse(cluster.count));
    mean_colours(&clusters)
}

/// Each slice once, by address, and which of them each item was.
pub(crate) fn distinct<'a, T>(slices: impl Iterator<Item = &'a [T]>) -> (Vec<&'a [T]>, Vec<usize>) {
    let mut found = Vec::new();
    let mut numbers = HashMap::new();
    let number = |slice: &'a [T]| {
        *numbers.entry((slice.as_ptr(), slice.len())).or_insert_with(|| {
            found.push(slice);
            found.len() - 1
        })
    };
    let numbers = slices.map(number).collect();
    (found, numbers)
}
