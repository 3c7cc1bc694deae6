//! A picture while it is decoded: its samples, and what the filters must know of its blocks.

use super::sao::Offsets;
use crate::backend::hevc::{CodedPicture, Sequence};

/// Rows with no padding.
#[derive(Clone, Default)]
pub(crate) struct Plane {
    pub samples: Vec<u16>,
    pub width: usize,
    pub height: usize,
}

/// What is known of 8x8 pixels.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub qp: i8,
    /// How many splits gave its coding block.
    pub depth: u8,
    /// Whether a transform block begins at its left, and at its top.
    pub has_edge: [bool; 2],
    /// The filters must leave it as it is.
    pub is_exact: bool,
}

/// A coding tree block.
#[derive(Clone, Copy, Default)]
pub struct Ctb {
    /// The number of the independent slice that it is part of. `None` until it is decoded.
    pub slice: Option<u32>,
    pub tile: [usize; 2],
    pub offsets: [Offsets; 3],
}

/// Something for each square of a picture.
pub struct Map<T> {
    items: Vec<T>,
    across: usize,
    log2_side: u32,
}

impl<T: Copy + Default> Map<T> {
    fn new(sequence: &Sequence, log2_side: u32) -> Self {
        let [across, down] =
            [sequence.width, sequence.height].map(|side| side.div_ceil(1 << log2_side) as usize);
        Self { items: vec![T::default(); across * down], across, log2_side }
    }

    #[inline(always)]
    fn index(&self, x: usize, y: usize) -> usize {
        (y >> self.log2_side) * self.across + (x >> self.log2_side)
    }

    /// For the pixel at that place.
    #[inline(always)]
    pub fn at(&self, x: usize, y: usize) -> &T {
        &self.items[self.index(x, y)]
    }

    #[inline(always)]
    pub fn at_mut(&mut self, x: usize, y: usize) -> &mut T {
        let index = self.index(x, y);
        &mut self.items[index]
    }

    /// Changes the items of a square of pixels.
    #[inline(always)]
    pub fn change(&mut self, x: usize, y: usize, side: usize, change: impl Fn(&mut T)) {
        let first = self.index(x, y);
        let count = side >> self.log2_side;
        for row in 0..count {
            self.items[first + row * self.across..][..count].iter_mut().for_each(&change);
        }
    }
}

pub struct Canvas {
    /// A grey picture has only the first.
    pub planes: Vec<Plane>,
    pub luma_modes: Map<u8>,
    pub cells: Map<Cell>,
    pub ctbs: Map<Ctb>,
}

impl Canvas {
    /// It is grey, which is what remains where a damaged picture ends.
    pub fn new(sequence: &Sequence) -> Self {
        let plane = |number: usize| {
            let [across, down] = shifts(sequence, number);
            let width = (sequence.width >> across) as usize;
            let height = (sequence.height >> down) as usize;
            Plane { samples: vec![1 << (sequence.bits - 1); width * height], width, height }
        };
        Self {
            planes: (0..sequence.chroma.planes()).map(plane).collect(),
            luma_modes: Map::new(sequence, 2),
            cells: Map::new(sequence, 3),
            ctbs: Map::new(sequence, sequence.log2_ctb),
        }
    }
}

/// By how many bits a plane's width and height are smaller than the picture's.
#[inline(always)]
pub fn shifts(sequence: &Sequence, plane: usize) -> [u32; 2] {
    if plane == 0 { [0, 0] } else { sequence.chroma.shifts() }
}

/// Whether a filter may use the samples of one coding tree block to change those of the other.
pub fn filters_across(picture: &CodedPicture<'_>, one: &Ctb, other: &Ctb) -> bool {
    let (Some(one_slice), Some(other_slice)) = (one.slice, other.slice) else { return false };
    let later = &picture.slices[one_slice.max(other_slice) as usize];
    (one_slice == other_slice || later.filters_across_slices)
        && (one.tile == other.tile || picture.settings.filters_across_tiles)
}
