//! Fits frames to what their destination can hold: its colour spaces, depth and pace.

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
    match context.capacity.pace {
        Some(pace) => pace::open(backend, stream, pace, context.limits),
        None => Ok(stream),
    }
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
