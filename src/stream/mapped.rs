//! A stream that changes each batch of another.

use std::ops::Range;

use super::{Batch, Boxed, Header, Stream};
use crate::backend::Transfer;
use crate::runtime::Result;

/// The stage that puts each batch of `input` through `change`, and keeps its timing.
pub(crate) fn map_frames<'a, B: Transfer + 'a>(
    input: Boxed<'a, B>,
    header: Header,
    mut change: impl FnMut(B::Frames) -> Result<B::Frames> + 'a,
) -> Boxed<'a, B> {
    let change = move |_, Batch { frames, delays }| Ok(Batch { frames: change(frames)?, delays });
    Box::new(Mapped { input, header, change, given: 0, may_skip: true })
}

/// As [`map_frames`], where `change` also gets the frames' numbers and their delays.
pub(crate) fn map_batches<'a, B: Transfer + 'a>(
    input: Boxed<'a, B>,
    header: Header,
    change: impl FnMut(Range<usize>, Batch<B::Frames>) -> Result<Batch<B::Frames>> + 'a,
) -> Boxed<'a, B> {
    Box::new(Mapped { input, header, change, given: 0, may_skip: false })
}

struct Mapped<'a, B, F> {
    input: Boxed<'a, B>,
    header: Header,
    change: F,
    given: usize,
    /// Whether the input may leave frames out, which would change the numbers of the rest.
    may_skip: bool,
}

impl<B: Transfer, F> Stream<B> for Mapped<'_, B, F>
where
    F: FnMut(Range<usize>, Batch<B::Frames>) -> Result<Batch<B::Frames>>,
{
    fn header(&self) -> &Header {
        &self.header
    }

    fn keep_only(&mut self, numbers: &[usize]) -> bool {
        self.may_skip && self.input.keep_only(numbers)
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        let Some(batch) = self.input.next(max)? else { return Ok(None) };
        let numbers = self.given..self.given + batch.delays.len();
        self.given = numbers.end;
        (self.change)(numbers, batch).map(Some)
    }

    fn rewind(&mut self) -> Result<()> {
        self.given = 0;
        self.input.rewind()
    }
}
