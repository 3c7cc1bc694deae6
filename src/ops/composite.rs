//! The `composite` operation: a crop and a resize in one step, and then a background.

use std::rc::Rc;

use super::step::{self, Step};
use crate::backend::Backend;
use crate::model::{Composite, Limits, Result, Shape};
use crate::stream::Boxed;

pub(super) fn output(options: &Composite, input: Shape, limits: &Limits) -> Result<Shape> {
    let output = options.layout(input)?.output(input);
    limits.check_output("the output", output)?;
    Ok(output)
}

pub(super) fn open<'a, B: Backend + 'a>(
    backend: &Rc<B>,
    input: Boxed<'a, B>,
    options: &Composite,
    limits: &Limits,
) -> Result<Boxed<'a, B>> {
    let shape = input.header().shape();
    // The plan could only estimate the size that removing an object leaves.
    output(options, shape, limits)?;
    let resampling = options.layout(shape)?.resampling(shape, options.filter, options.edge);
    let resample = resampling.map(Step::Resample);
    let flatten = options.background.map(Step::Flatten);
    Ok(step::follow(backend, input, resample.into_iter().chain(flatten).collect()))
}
