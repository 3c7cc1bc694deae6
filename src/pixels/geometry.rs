//! Sizes and rectangles.

use std::fmt;
use std::ops::Range;

/// The size and number of some frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub width: u32,
    pub height: u32,
    pub count: usize,
}

impl Shape {
    pub fn still(width: u32, height: u32) -> Self {
        Self { width, height, count: 1 }
    }

    pub fn times(self, count: usize) -> Self {
        Self { count, ..self }
    }

    pub fn sized(self, width: u32, height: u32) -> Self {
        Self { width, height, ..self }
    }

    pub fn transposed(self) -> Self {
        self.sized(self.height, self.width)
    }

    pub fn size(self) -> (u32, u32) {
        (self.width, self.height)
    }

    pub fn rect(self) -> Rect {
        Rect::at(0, 0, self.width, self.height)
    }

    /// Pixels in one frame.
    pub fn pixels(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// The bytes of all frames, if each pixel takes `pixel_bytes`.
    pub fn at(self, pixel_bytes: u64) -> u64 {
        (self.pixels() as u64).saturating_mul(self.count as u64).saturating_mul(pixel_bytes)
    }

    /// Whether `bytes` is one frame of RGBA, for a size that no limit has bounded yet.
    pub fn is_frame(self, bytes: &[u8]) -> bool {
        self.pixels().checked_mul(4) == Some(bytes.len())
    }

    /// Bytes in all frames.
    pub fn bytes(self) -> usize {
        self.pixels() * self.count * 4
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// Right and bottom are exclusive. Kernels take it as it is: see `kernels/params.cuh`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct Rect {
    pub left: u32,
    pub top: u32,
    pub right: u32,
    pub bottom: u32,
}

impl Rect {
    pub const EMPTY: Self = Self::at(0, 0, 0, 0);

    pub const fn at(left: u32, top: u32, width: u32, height: u32) -> Self {
        Self { left, top, right: left + width, bottom: top + height }
    }

    pub fn width(self) -> u32 {
        self.right - self.left
    }

    pub fn height(self) -> u32 {
        self.bottom - self.top
    }

    pub fn area(self) -> usize {
        self.width() as usize * self.height() as usize
    }

    pub fn is_empty(self) -> bool {
        self.area() == 0
    }

    pub fn columns(self) -> Range<usize> {
        self.left as usize..self.right as usize
    }

    pub fn rows(self) -> Range<usize> {
        self.top as usize..self.bottom as usize
    }

    /// The columns that the rectangle covers in row `y`.
    pub fn span(self, y: usize) -> Range<usize> {
        if self.rows().contains(&y) { self.columns() } else { 0..0 }
    }

    /// Grows to hold the items of row `y` for which `hit` is true.
    pub fn include(
        &mut self,
        y: usize,
        mut hits: impl DoubleEndedIterator<Item = bool> + ExactSizeIterator + Clone,
    ) {
        if let (Some(first), Some(last)) = (hits.clone().position(|h| h), hits.rposition(|h| h)) {
            *self = self.union(Self::at(first as u32, y as u32, (last + 1 - first) as u32, 1));
        }
    }

    pub fn union(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self {
                left: self.left.min(other.left),
                top: self.top.min(other.top),
                right: self.right.max(other.right),
                bottom: self.bottom.max(other.bottom),
            },
        }
    }

    pub fn intersection(self, other: Self) -> Self {
        let (left, top) = (self.left.max(other.left), self.top.max(other.top));
        let (right, bottom) = (self.right.min(other.right), self.bottom.min(other.bottom));
        Self::at(left, top, right.saturating_sub(left), bottom.saturating_sub(top))
    }

    /// This rectangle, or one pixel if it is empty: no format has frames without area.
    pub fn or_one_pixel(self) -> Self {
        if self.is_empty() { Self::at(0, 0, 1, 1) } else { self }
    }
}

/// Rounds a side to pixels, at least one.
pub(crate) fn whole(side: f64) -> u32 {
    (side.round() as u32).max(1)
}
