//! Fits frames to what their destination can hold: its colour spaces, depth, rate and pace.

use super::step::{self, Step};
use super::{Context, pace};
use crate::backend::Backend;
use crate::model::{Capacity, Depth, Result};
use crate::stream::{Boxed, Header};

/// Before the operations: drops bits that would only slow them. Frames that are to be converted
/// keep theirs until then, since 8 bits of another space make bands in sRGB.
pub(crate) fn narrow_early<'a, B: Backend + 'a>(
    context: &Context<B>,
    input: Boxed<'a, B>,
) -> Boxed<'a, B> {
    let narrows = narrows_early(input.header(), context.capacity);
    step::follow(&context.backend, input, narrows.then_some(Step::Narrow).into_iter().collect())
}

/// After the operations, where a thumbnail has the fewest pixels.
pub(crate) fn fit<'a, B: Backend + 'a>(
    context: &Context<B>,
    input: Boxed<'a, B>,
) -> Result<Boxed<'a, B>> {
    let backend = &context.backend;
    let header = input.header();
    let convert = needs_srgb(header, context.capacity).then(|| Step::to_srgb(&**backend, header));
    let narrow = is_too_deep(header, context.capacity).then_some(Step::Narrow);
    let stream = step::follow(backend, input, convert.into_iter().chain(narrow).collect());
    let stream = match context.capacity.rate {
        Some(rate) => pace::keep_rate(backend, stream, rate, context.limits)?,
        None => stream,
    };
    match context.capacity.pace {
        Some(pace) => pace::keep_pace(backend, stream, pace, context.limits),
        None => Ok(stream),
    }
}

/// For a stage that makes an animation of a still, since animations have 8 bits a channel. A picture
/// that the destination will have in sRGB is converted first.
pub(super) fn narrow_for_animation<'a, B: Backend + 'a>(
    context: &Context<B>,
    input: Boxed<'a, B>,
) -> Boxed<'a, B> {
    let header = input.header();
    if header.depth == Depth::Eight {
        return input;
    }
    let is_kept = context.capacity.holds(&header.color, false);
    let convert = (!is_kept).then(|| Step::to_srgb(&*context.backend, header));
    step::follow(&context.backend, input, convert.into_iter().chain([Step::Narrow]).collect())
}

pub(crate) fn narrows_early(header: &Header, capacity: Capacity) -> bool {
    is_too_deep(header, capacity) && !needs_srgb(header, capacity)
}

pub(super) fn needs_srgb(header: &Header, capacity: Capacity) -> bool {
    !capacity.holds(&header.color, header.is_still())
}

pub(super) fn is_too_deep(header: &Header, capacity: Capacity) -> bool {
    (header.depth, capacity.depth) == (Depth::Sixteen, Depth::Eight)
}
