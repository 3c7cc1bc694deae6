//! Operations. Each is a stage that wraps a stream, written once for every backend and depth.

mod carve;
mod composite;
mod context;
mod fit;
mod importance;
mod need;
mod pace;
mod plan;
mod retarget;
mod step;
mod uv;
mod widths;

use crate::backend::Backend;
use crate::model::{
    Composite, Error, Gravity, Importance, Method, Operation, Result, SeamMap, Shape,
};
use crate::stream::Boxed;

pub(crate) use context::Context;
pub(crate) use fit::{fit, narrow_early, narrows_early};
pub(crate) use importance::{Dinov2, weights};
pub(crate) use need::{Tally, VIEW_BYTES};
pub(crate) use plan::{Plan, count_as_they_come};
pub(crate) use widths::{furthest, share_one_search};

/// Puts an operation's stage after `input`. An operation whose output depends on what the frames
/// show, such as a carve, does its search now.
pub(crate) fn open<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    input: Boxed<'a, B>,
    operation: &Operation,
) -> Result<Boxed<'a, B>> {
    match operation {
        Operation::Composite(options) => composite::open(context, input, options),
        Operation::Seamcarve(options) => carve::open(context, input, options),
    }
}

/// Whether an operation would rewind a stream of unknown length.
pub(crate) fn reads_twice(operation: &Operation) -> bool {
    match operation {
        Operation::Composite(options) => {
            options.gravity == Gravity::Smart && options.importance.is_none()
        }
        Operation::Seamcarve(options) => carve::reads_twice(options),
    }
}

/// Finds the seams that `operation` would take from `input`. Gives them, and its output's shape.
pub(crate) fn seam_map<B: Backend>(
    context: &Context<B>,
    input: Boxed<'_, B>,
    operation: Option<&Operation>,
) -> Result<(SeamMap, Shape)> {
    match operation {
        Some(Operation::Seamcarve(options))
            if options.method != Method::Smart
                && options.view.is_none()
                && !options.is_per_frame(input.header().shape()) =>
        {
            carve::seam_map(context, input, options)
        }
        _ => Err(Error::options(
            "a seam map needs a carve by seams, which its frames share, and no view",
        )),
    }
}

/// What `operation` would go by, if it looked for subjects in `input`.
pub(crate) fn importance<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    input: Boxed<'a, B>,
    operation: Option<&Operation>,
) -> Result<Importance> {
    match operation {
        Some(Operation::Composite(options)) => composite::importance(context, input, options),
        Some(Operation::Seamcarve(options)) => carve::importance(context, input, options),
        None => composite::importance(context, input, &Composite::new()),
    }
}
