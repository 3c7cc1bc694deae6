//! The constants and parameter structs of `kernels/params.cuh`, which documents them.

// Some are read only by the kernels, or only with the `cuda` feature.
#![allow(dead_code)]

type Texture = u64;

include!(concat!(env!("OUT_DIR"), "/params.rs"));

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

    pub fn columns(self) -> std::ops::Range<usize> {
        self.left as usize..self.right as usize
    }

    pub fn rows(self) -> std::ops::Range<usize> {
        self.top as usize..self.bottom as usize
    }

    /// The columns that the rectangle covers in row `y`.
    pub fn span(self, y: usize) -> std::ops::Range<usize> {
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
