//! The `composite` operation: a crop and a resize in one step, and then a background.

use super::Context;
use super::step::{self, Step};
use crate::backend::Backend;
use crate::model::{Composite, Gravity, Layout, Limits, Result, Shape, WarningKind};
use crate::stream::Boxed;

/// Where the frames land, checked against the limits.
pub(super) fn layout(options: &Composite, input: Shape, limits: &Limits) -> Result<Layout> {
    let layout = options.layout(input)?;
    limits.check_output("the output", layout.output(input))?;
    Ok(layout)
}

pub(super) fn open<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    mut input: Boxed<'a, B>,
    options: &Composite,
) -> Result<Boxed<'a, B>> {
    if options.gravity != Gravity::Center && !options.has_use_for_gravity() {
        let message = "gravity has no effect without an aspect ratio, or both sides and a fit of cover or contain";
        context.backend.watch().warn(WarningKind::Ignored, message.into());
    }
    let shape = input.header().shape();
    // The plan could only estimate the size that removing an object leaves.
    let layout = layout(options, shape, &context.limits)?;
    let shrink = input.shrink(layout.spare_factor(options.filter, options.edge));
    let resampling = layout.after(shrink).resampling(shape, options.filter, options.edge);
    let resample = resampling.map(Step::Resample);
    let flatten = options.background.map(Step::Flatten);
    let steps: Vec<Step<B>> = resample.into_iter().chain(flatten).collect();
    context.trace(input.header().size, shrink, &steps)?;
    Ok(step::follow(&context.backend, input, steps))
}
