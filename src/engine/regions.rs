//! Jobs that find a part of a picture, for a caller that works out its own geometry.

use super::Job;
use super::chain::Chain;
use super::destination::{Destination, receive_here};
use super::ending::Ending;
use crate::backend::Backend;
use crate::ops::{self, trim};
use crate::pixels::{Layout, Rect, Shape, Span};
use crate::runtime::Result;

impl<R> Job<'_, R> {
    /// The part of the job's result that is no plain border.
    pub(crate) fn content(self, tolerance: u8, color: trim::BorderColor) -> Result<Rect> {
        Ok(self.run(Content { tolerance, color })?.value)
    }

    /// The part of `within` that has this size and loses least of the subjects. `within` lies in the
    /// `picture` that the job's last operation has turned.
    pub(crate) fn smart_window(
        self,
        picture: Shape,
        within: Rect,
        [width, height]: [u32; 2],
    ) -> Result<Rect> {
        let layout = Layout {
            crop: within,
            x: Span::at(within.left..within.right, within.width(), width, 0),
            y: Span::at(within.top..within.bottom, within.height(), height, 0),
        };
        let (placed, _) = ops::place_crop(layout, &self.importance()?.value, picture);
        Ok(placed.plain_crop().unwrap_or(within))
    }
}

struct Content {
    tolerance: u8,
    color: trim::BorderColor,
}

impl<'a> Destination<'a> for Content {
    type Value = Rect;

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Nothing
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<(Rect, Shape)> {
        let (stream, context) = chain.open_all()?;
        let size = stream.header().size;
        let (content, _) = trim::find(&context, stream, size.rect(), self.tolerance, self.color)?;
        Ok((content, size))
    }
}
