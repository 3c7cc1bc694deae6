//! Fits frames to what their destination can hold: its colour spaces, depth, rate and pace.

use super::step::{self, Step};
use super::{Context, Stage, pace};
use crate::backend::Backend;
use crate::pixels::Depth;
use crate::runtime::Result;
use crate::stream::{Boxed, Capacity, Header};

/// Before the operations: drops bits that would only slow them. Frames that are to be converted
/// keep theirs until then, since 8 bits of another space make bands in sRGB.
pub(crate) fn narrow_early<'a, B: Backend + 'a>(
    context: &Context<B>,
    input: Boxed<'a, B>,
) -> Boxed<'a, B> {
    let narrows = narrows_early(input.header(), context.capacity);
    step::attach(&context.backend, input, narrows.then_some(Step::Narrow).into_iter().collect())
}

/// Plans [`narrow_early`], and what every job holds before its operations.
pub(super) fn plan_start(stage: &mut Stage) {
    stage.add_delays(stage.header.shape().count);
    if narrows_early(&stage.header, stage.conditions.capacity) {
        stage.add_narrowing();
    }
    // The positions are made on the host, and then uploaded.
    stage.add_uv_maps(2);
}

/// Plans [`fit`].
pub(super) fn plan_end(stage: &mut Stage) -> Result<()> {
    let capacity = stage.conditions.capacity;
    if needs_srgb(&stage.header, capacity) {
        stage.add_color_conversion();
    }
    if is_too_deep(&stage.header, capacity) {
        stage.add_narrowing();
    }
    if let Some(rate) = capacity.rate {
        stage.set_timing(pace::at_rate(&stage.header, rate, stage.conditions.limits)?);
    }
    // The map is downloaded, copied, and loses its alpha.
    stage.add_uv_maps(3);
    Ok(())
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
    let stream = step::attach(backend, input, convert.into_iter().chain(narrow).collect());
    let stream = match context.capacity.rate {
        Some(rate) => pace::keep_rate(backend, stream, rate)?,
        None => stream,
    };
    match context.capacity.pace {
        Some(pace) => pace::keep_pace(backend, stream, pace),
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
    step::attach(&context.backend, input, convert.into_iter().chain([Step::Narrow]).collect())
}

pub(crate) fn narrows_early(header: &Header, capacity: Capacity) -> bool {
    is_too_deep(header, capacity) && !needs_srgb(header, capacity)
}

fn needs_srgb(header: &Header, capacity: Capacity) -> bool {
    !capacity.holds(&header.color, header.is_still())
}

fn is_too_deep(header: &Header, capacity: Capacity) -> bool {
    (header.depth, capacity.depth) == (Depth::Sixteen, Depth::Eight)
}
