//! A stream whose frames are changed, and whose timing is not.

use super::{Batch, Boxed, Header, Stream};
use crate::backend::Transfer;
use crate::runtime::Result;

/// The stage that puts each batch of `input` through `change`, and keeps its timing.
pub(crate) fn map_frames<'a, B: Transfer + 'a>(
    input: Boxed<'a, B>,
    header: Header,
    change: impl FnMut(B::Frames) -> Result<B::Frames> + 'a,
) -> Boxed<'a, B> {
    Box::new(Mapped { input, header, change })
}

struct Mapped<'a, B, F> {
    input: Boxed<'a, B>,
    header: Header,
    change: F,
}

impl<B: Transfer, F: FnMut(B::Frames) -> Result<B::Frames>> Stream<B> for Mapped<'_, B, F> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn keep_only(&mut self, numbers: &[usize]) -> bool {
        self.input.keep_only(numbers)
    }

    fn next(&mut self, most: usize) -> Result<Option<Batch<B::Frames>>> {
        let Some(Batch { frames, delays }) = self.input.next(most)? else { return Ok(None) };
        Ok(Some(Batch { frames: (self.change)(frames)?, delays }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.input.rewind()
    }
}
