//! Tells an animation that shows transparency from one that uses it only to leave pixels as they were.

use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_RESTORE};
use crate::pixels::{Rect, Shape};

/// The part of a canvas that is clear before the next frame is drawn, if all frames so far were opaque.
pub(super) struct ClearArea {
    canvas: Rect,
    clear: Rect,
}

impl ClearArea {
    pub fn new(size: Shape) -> Self {
        Self { canvas: size.rect(), clear: size.rect() }
    }

    /// Notes a frame that is drawn in `rect`. Gives the clear area that it covers, where it must be
    /// opaque. `None` if it leaves some of that uncovered.
    pub fn draw(&mut self, rect: Rect, disposal: u32) -> Option<Rect> {
        let before = self.clear;
        self.clear = match disposal {
            DISPOSE_CLEAR => rect.intersection(self.canvas),
            DISPOSE_RESTORE => before,
            _ => Rect::EMPTY,
        };
        (before.is_empty() || rect.intersection(before) == before).then_some(before)
    }
}
