//! Fits frames to what their destination can hold: its colour spaces, depth and pace.

use super::step::{self, Step};
use super::{Context, pace};
use crate::backend::Backend;
use crate::model::{Depth, Result};
use crate::stream::{Boxed, Header};

/// Before the operations: drops bits that would only slow them. Frames that are to be converted
/// keep theirs until then, since 8 bits of another space make bands in sRGB.
pub(crate) fn narrow_early<'a, B: Backend + 'a>(
    context: &Context<B>,
    input: Boxed<'a, B>,
) -> Boxed<'a, B> {
    let header = input.header();
    let narrows = is_too_deep(context, header) && !needs_srgb(context, header);
    step::follow(&context.backend, input, narrows.then_some(Step::Narrow).into_iter().collect())
}

/// After the operations, where a thumbnail has the fewest pixels.
pub(crate) fn fit<'a, B: Backend + 'a>(
    context: &Context<B>,
    input: Boxed<'a, B>,
) -> Result<Boxed<'a, B>> {
    let backend = &context.backend;
    let header = input.header();
    let convert = needs_srgb(context, header).then(|| Step::to_srgb(&**backend, header));
    let narrow = is_too_deep(context, header).then_some(Step::Narrow);
    let stream = step::follow(backend, input, convert.into_iter().chain(narrow).collect());
    match context.capacity.pace {
        Some(pace) => pace::open(backend, stream, pace, context.limits),
        None => Ok(stream),
    }
}

fn needs_srgb<B: Backend>(context: &Context<B>, header: &Header) -> bool {
    !context.capacity.holds(&header.color, header.is_still())
}

fn is_too_deep<B: Backend>(context: &Context<B>, header: &Header) -> bool {
    (header.depth, context.capacity.depth) == (Depth::Sixteen, Depth::Eight)
}
