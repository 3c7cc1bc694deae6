//! A stream's frames by their numbers, in any order.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use super::{Batch, Boxed, Header, Stream};
use crate::backend::{Frames, Transfer};
use crate::runtime::{Error, Result};

/// Holds one batch. A frame before that costs a rewind, so it suits numbers that mostly rise.
pub(crate) struct Player<'a, B: Transfer> {
    stream: Boxed<'a, B>,
    batch: Option<B::Frames>,
    /// The numbers of that batch's frames.
    numbers: Range<usize>,
}

impl<'a, B: Transfer> Player<'a, B> {
    /// `stream` is at its first frame.
    pub fn new(stream: Boxed<'a, B>) -> Self {
        Self { stream, batch: None, numbers: 0..0 }
    }

    pub fn frame(&mut self, number: usize) -> Result<B::Frames> {
        if number < self.numbers.start {
            self.stream.rewind()?;
            self.numbers = 0..0;
        }
        loop {
            if let Some(frame) = self.in_hand(number) {
                return Ok(frame);
            }
            self.batch = None;
            let batch = self.stream.next(self.stream.header().batch_frames())?;
            let batch =
                batch.ok_or_else(|| Error::input("the input got shorter while it was read"))?;
            self.numbers = self.numbers.end..self.numbers.end + batch.delays.len();
            self.batch = Some(batch.frames);
        }
    }

    fn in_hand(&self, number: usize) -> Option<B::Frames> {
        let batch = self.batch.as_ref().filter(|_| self.numbers.contains(&number))?;
        let at = number - self.numbers.start;
        Some(batch.slice(at..at + 1))
    }
}

/// The stream of the frames of `input` that `numbers` lists. `header` gives their timing. If there
/// are several, they have 8 bits a channel.
pub(crate) fn chosen<'a, B: Transfer + 'a>(
    backend: &Rc<B>,
    mut input: Boxed<'a, B>,
    mut numbers: Vec<usize>,
    header: Header,
) -> Boxed<'a, B> {
    let distinct = Vec::from_iter(BTreeSet::from_iter(numbers.iter().copied()));
    if input.keep_only(&distinct) {
        for number in &mut numbers {
            *number = distinct.partition_point(|kept| kept < number);
        }
    }
    let player = Player::new(input);
    Box::new(Chosen { backend: backend.clone(), player, numbers, header, given: 0 })
}

struct Chosen<'a, B: Transfer> {
    backend: Rc<B>,
    player: Player<'a, B>,
    numbers: Vec<usize>,
    header: Header,
    given: usize,
}

impl<B: Transfer> Stream<B> for Chosen<'_, B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        let Some((&first, later)) = self.numbers[self.given..].split_first() else {
            return Ok(None);
        };
        // A frame keeps its whole batch alive, so all come from one.
        let mut parts = vec![self.player.frame(first)?];
        parts.extend(later.iter().take(max - 1).map_while(|&number| self.player.in_hand(number)));
        let delays = self.header.delays(self.given..self.given + parts.len());
        self.given += parts.len();
        let frames = self.backend.stage("choose", || self.backend.join(&parts))?;
        Ok(Some(Batch { frames, delays }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.given = 0;
        Ok(())
    }
}
