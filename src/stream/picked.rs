//! A stream of frames that can be had by their numbers.

use super::{Batch, Boxed, Header, Stream};
use crate::backend::{Frames, Transfer};
use crate::model::{Result, Selection};

pub(crate) struct Picked<F> {
    header: Header,
    selection: Selection,
    fetch: F,
    given: usize,
}

impl<F> Picked<F> {
    /// `header` describes the selected frames. `fetch` gets some of their numbers, in order.
    pub fn new(header: Header, selection: Selection, fetch: F) -> Self {
        Self { header, selection, fetch, given: 0 }
    }
}

impl<B: Transfer, F: FnMut(&[usize]) -> Result<B::Frames>> Stream<B> for Picked<F> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, most: usize) -> Result<Option<Batch<B::Frames>>> {
        let Selection { start, end, step, .. } = self.selection;
        let wanted: Vec<usize> = (start..end).step_by(step).skip(self.given).take(most).collect();
        if wanted.is_empty() {
            return Ok(None);
        }
        let frames = (self.fetch)(&wanted)?;
        let delays = self.header.delays(self.given..self.given + wanted.len());
        self.given += wanted.len();
        Ok(Some(Batch { frames, delays }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.given = 0;
        Ok(())
    }
}

/// The stream of frames that are already made.
pub(crate) fn held<'a, B: Transfer + 'a>(header: Header, frames: B::Frames) -> Boxed<'a, B> {
    let all = Selection { end: frames.shape().count, ..Selection::FIRST };
    let fetch = move |wanted: &[usize]| Ok(frames.slice(wanted[0]..wanted[0] + wanted.len()));
    Box::new(Picked::new(header, all, fetch))
}
