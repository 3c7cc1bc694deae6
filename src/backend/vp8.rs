//! Frames to the partitions of VP8 key frames, which are the pictures in a lossy WebP.

use super::params::{
    VP8_SQUARE, Vp8Change, Vp8Coding, Vp8Layout, Vp8Quality, Vp8Statistics, Vp8Tables, Vp8Tolerance,
};
use super::{BoolWriter, Transfer};
use crate::pixels::{Rect, Shape};
use crate::runtime::Result;

/// A rectangle of one frame of a batch.
#[derive(Clone, Copy)]
pub(crate) struct Patch {
    pub frame: usize,
    pub layout: Vp8Layout,
}

/// Pictures that are coded side by side. There is at least one.
pub(crate) struct Patches<'a, Frames, Changed> {
    /// They have 8 bits a channel.
    pub frames: &'a Frames,
    /// What has changed in those frames. Patches with holes need it.
    pub changed: Option<&'a Changed>,
    pub list: &'a [Patch],
}

/// What the host has decided for a picture, from its statistics.
pub(crate) struct Vp8Header {
    pub coding: Vp8Coding,
    /// It has coded the frame header. The modes follow in the same partition.
    pub writer: BoolWriter,
}

pub(crate) trait Vp8Writing: Transfer {
    /// Each square of an animation, as it was when it last changed.
    type Squares;
    /// Which squares have changed, in each frame of a batch.
    type Changed;
    /// The modes and the levels of some patches.
    type Macroblocks;

    fn new_squares(&self, size: Shape) -> Result<Self::Squares>;
    /// Compares each frame in turn with `squares`, and brings those that change up to date.
    fn find_changed_squares(
        &self,
        squares: &mut Self::Squares,
        frames: &Self::Frames,
        tolerance: Vp8Tolerance,
    ) -> Result<(Self::Changed, Vec<Vp8Change>)>;
    /// Predicts, transforms and quantises.
    fn choose_modes(
        &self,
        patches: &Patches<'_, Self::Frames, Self::Changed>,
        quality: &Vp8Quality,
        tables: &Vp8Tables,
    ) -> Result<(Self::Macroblocks, Vec<Vp8Statistics>)>;
    /// The alpha of the patches with these numbers, row by row.
    fn alpha_planes(
        &self,
        macroblocks: &Self::Macroblocks,
        patches: &[usize],
    ) -> Result<Vec<Vec<u8>>>;
    /// For each patch, the partition of its header and modes, and that of its tokens.
    fn code_partitions(
        &self,
        macroblocks: &Self::Macroblocks,
        headers: Vec<Vp8Header>,
    ) -> Result<Vec<[Vec<u8>; 2]>>;
}

/// The squares across and down a frame.
pub(crate) fn squares_in(frame: Shape) -> Shape {
    Shape::still(frame.width.div_ceil(VP8_SQUARE), frame.height.div_ceil(VP8_SQUARE))
}

impl Vp8Change {
    pub fn rect(&self) -> Rect {
        let Rect { left, top, .. } = self.bounds;
        if self.bounds.right == 0 {
            Rect::EMPTY
        } else {
            Rect { left: !left, top: !top, ..self.bounds }
        }
    }

    pub fn include(&mut self, square: Rect) {
        let bounds = self.bounds;
        self.bounds = Rect {
            left: bounds.left.max(!square.left),
            top: bounds.top.max(!square.top),
            right: bounds.right.max(square.right),
            bottom: bounds.bottom.max(square.bottom),
        };
    }
}

impl Vp8Layout {
    pub fn macroblocks(&self) -> usize {
        self.columns as usize * self.rows as usize
    }
}
