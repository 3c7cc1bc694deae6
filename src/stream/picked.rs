//! A stream of frames that can be had by their numbers.

use super::{Batch, Boxed, Header, Stream};
use crate::backend::{Frames, Transfer};
use crate::pixels::Selection;
use crate::runtime::Result;

pub(crate) struct Picked<F> {
    header: Header,
    /// Of the frames to give, in the input.
    numbers: Vec<usize>,
    fetch: F,
    given: usize,
}

impl<F> Picked<F> {
    /// `header` describes the selected frames. `fetch` gets some of their numbers, in order, and
    /// gives the first of those frames or more.
    pub fn new(header: Header, selection: Selection, fetch: F) -> Self {
        Self { header, numbers: selection.numbers().collect(), fetch, given: 0 }
    }
}

impl<B: Transfer, F: FnMut(&[usize]) -> Result<B::Frames>> Stream<B> for Picked<F> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn keep_only(&mut self, numbers: &[usize]) -> bool {
        self.numbers = numbers.iter().map(|&number| self.numbers[number]).collect();
        true
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        let Some(wanted) = self.numbers[self.given..].chunks(max).next() else { return Ok(None) };
        let frames = (self.fetch)(wanted)?;
        let delays = self.header.delays(self.given..self.given + frames.shape().count);
        self.given += delays.len();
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
    let fetch = move |wanted: &[usize]| {
        let in_a_row = wanted.iter().zip(wanted[0]..).take_while(|(number, next)| *number == next);
        Ok(frames.slice(wanted[0]..wanted[0] + in_a_row.count()))
    };
    Box::new(Picked::new(header, all, fetch))
}
