//! Several files as one animation. It has the size of the first, and 8 bits a channel.

use std::rc::Rc;
use std::sync::Arc;

use super::{Content, Listing, Part, Reader};
use crate::backend::Backend;
use crate::pixels::{Conversion, Delay, Edge, Filter, Fit, Layout, Selection, Shape, Timeline};
use crate::runtime::{Error, MIB, Need, Result, Runtime};
use crate::stream::{Boxed, Header, Picked, Player};

/// About what a part's headers take.
const PART_BYTES: u64 = 2048;

pub(crate) struct Joined {
    parts: Vec<Part>,
    /// The number of the frame after each part's last.
    ends: Vec<usize>,
}

/// `delay` is for the stills among them.
pub(super) fn open<'a>(
    readers: Vec<Reader<'_>>,
    delay: Delay,
    runtime: &Runtime<'_>,
) -> Result<(Listing, Content<'a>)> {
    let mut joined = Joined { parts: Vec::new(), ends: Vec::new() };
    let mut delays = Vec::new();
    let mut bytes = 0;
    for (number, mut reader) in (1..).zip(readers) {
        let mut file = Vec::new();
        reader.append_rest(&mut file, runtime)?;
        bytes += file.len() as u64;
        runtime.limits.check_held_input(bytes)?;
        runtime.memory.reserve(PART_BYTES)?;
        let part = runtime.report.about(&name(number), || Part::open(Arc::new(file), runtime))?;
        let own = part.header.all_delays().filter(|_| !part.header.is_still());
        delays.extend(own.unwrap_or(vec![delay]));
        joined.ends.push(delays.len());
        joined.parts.push(part);
        runtime.limits.check_input(joined.parts[0].header.size.times(delays.len()))?;
    }
    let listing = joined.listing(Timeline::looping(delays), runtime)?;
    Ok((listing, Content::Joined(Rc::new(joined))))
}

fn name(number: usize) -> String {
    format!("file {number} of those joined")
}

impl Joined {
    fn listing(&self, timeline: Timeline, runtime: &Runtime<'_>) -> Result<Listing> {
        let first = self.parts.first().ok_or_else(|| Error::input("there is no file to join"))?;
        let size = first.header.size;
        let mut listing = Listing::new("joined", size, timeline);
        listing.color = (*first.header.color).clone();
        listing.is_lossy = self.parts.iter().all(|part| part.header.is_lossy);
        listing.metadata = (*first.header.metadata).clone();
        self.parts.iter().for_each(|part| listing.color.admit(&part.header.color));
        let others = self.parts.iter().filter(|part| part.header.size != size).count();
        if others > 0 {
            listing.color.no_alpha = false;
            let message = format!(
                "{others} of the files are not {size} as the first is, so they are scaled and padded to that"
            );
            runtime.report.ignored(message);
        }
        Ok(listing)
    }

    /// One part is open at a time. Its frames may be converted, narrowed, turned and scaled.
    pub(super) fn need(&self, all: &Header) -> Need {
        let of_part = |part: &Part| {
            let own = part.header_with(all.halvings);
            part.need(all.halvings) + Need::frames(own.size, own.depth) * 3 + Need::host(8 * MIB)
        };
        self.parts.iter().map(of_part).fold(Need::default(), Need::max) + all.frames_in_hand(1)
    }

    pub(super) fn stream<'a, B: Backend + 'a>(
        self: Rc<Self>,
        backend: Rc<B>,
        all: Header,
        selection: Selection,
    ) -> Boxed<'a, B> {
        let mut playing: Option<(usize, Playing<'a, B>)> = None;
        Box::new(Picked::new(all.clone(), selection, move |wanted: &[usize]| {
            let mut frames = Vec::new();
            for &frame in wanted {
                let at = self.ends.partition_point(|&end| end <= frame);
                let part = &self.parts[at];
                let mut own = match playing.take().filter(|(open, _)| *open == at) {
                    Some((_, own)) => own,
                    None => Playing::new(part, &backend, &all)?,
                };
                let number = frame + part.header.shape().count - self.ends[at];
                let make = || own.frame(&*backend, number, all.size);
                frames.push(backend.runtime().report.about(&name(at + 1), make)?);
                playing = Some((at, own));
            }
            backend.join(&frames)
        }))
    }
}

/// The part that is being read.
struct Playing<'a, B: Backend> {
    player: Player<'a, B>,
    conversion: Option<Conversion>,
    size: Shape,
}

impl<'a, B: Backend + 'a> Playing<'a, B> {
    fn new(part: &Part, backend: &Rc<B>, all: &Header) -> Result<Self> {
        let own = &part.header;
        let conversion = (own.color.space != all.color.space)
            .then(|| Conversion::or_warn(&own.color.space, own.depth, backend.runtime()));
        let player = Player::new(part.stream(backend, all.halvings)?);
        Ok(Self { player, conversion: conversion.flatten(), size: own.size })
    }

    /// A copy, which does not keep its batch alive.
    fn frame(&mut self, backend: &B, number: usize, size: Shape) -> Result<B::Frames> {
        let frame = super::convert(backend, self.player.frame(number)?, self.conversion.as_ref())?;
        let frame = backend.narrow(&frame)?;
        let layout =
            Layout::new(self.size.rect(), Some(size.width), Some(size.height), Fit::Contain);
        match layout.resize(self.size, Filter::Auto, Edge::Clamp) {
            Some(how) => backend.stage("resize", || backend.resize(&frame, &how)),
            None => backend.join(&[frame]),
        }
    }
}
