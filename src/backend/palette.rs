//! Whole frames to the palette indices of a GIF.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use super::Transfer;
use super::params::{ChangeBounds, Region, Tolerance};
use crate::model::{Result, Shape};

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
    pub slack: u32,
}

/// Frames, with the one that came before them.
pub(crate) struct WithPrevious<'a, F> {
    pub frames: &'a F,
    pub previous: Option<&'a F>,
}

/// Frames have 8 bits a channel here.
pub(crate) trait GifWriting: Transfer {
    /// What a viewer shows after the frames mapped so far.
    type Screen;
    /// For each pixel, a palette index and `CELL_` flags.
    type Cells: Deref<Target = [u16]> + Send + Sync + 'static;

    /// A transparent screen.
    fn new_screen(&self, size: Shape) -> Result<Self::Screen>;
    fn find_changes(&self, batch: &WithPrevious<'_, Self::Frames>) -> Result<Vec<ChangeBounds>>;
    /// `sample_slots` is a power of two. See `ColoursParams` for `whole`.
    fn find_colours(
        &self,
        batch: &WithPrevious<'_, Self::Frames>,
        regions: &[Region],
        sample_slots: u32,
        whole: bool,
    ) -> Result<Vec<Colours>>;
    /// Gives the cells of every frame's rectangle, back to back.
    fn map_to_palette(
        &self,
        screen: &mut Self::Screen,
        batch: &WithPrevious<'_, Self::Frames>,
        mappings: &[Mapping],
        tolerance: Tolerance,
    ) -> Result<Self::Cells>;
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
