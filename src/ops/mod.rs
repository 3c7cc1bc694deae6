//! Operations. Each is a stage that wraps a stream, written once for every backend and depth.

mod carve;
mod composite;
mod context;
mod fit;
mod follow;
mod importance;
mod need;
mod overlay;
mod pace;
mod plan;
mod prepared;
mod repeat;
mod retarget;
mod retime;
mod step;
mod uv;
mod widths;

use crate::backend::Backend;
use crate::model::{Composite, Error, Importance, Method, Result, SeamMap, Shape};
use crate::stream::Boxed;

pub(crate) use context::Context;
pub(crate) use fit::{fit, narrow_early, narrows_early};
pub(crate) use importance::{Dinov2, weights};
pub(crate) use need::{Tally, VIEW_BYTES};
pub(crate) use pace::keep_pace;
pub(crate) use plan::{Plan, count_as_they_come};
pub(crate) use prepared::{Prepared, fold_crops};
pub(crate) use widths::{furthest, share_one_search};

/// Puts an operation's stage after `input`. An operation whose output depends on what the frames
/// show, such as a carve, does its search now.
pub(crate) fn open<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    input: Boxed<'a, B>,
    operation: &Prepared,
) -> Result<Boxed<'a, B>> {
    match operation {
        Prepared::Composite(options) => composite::open(context, input, options),
        Prepared::Seamcarve(options) => carve::open(context, input, options),
        Prepared::Overlay(options, part) => overlay::open(context, input, options, part),
        Prepared::Retime(options) => retime::open(context, input, options),
    }
}

/// Finds the seams that `operation` would take from `input`. Gives them, and its output's shape.
pub(crate) fn seam_map<B: Backend>(
    context: &Context<B>,
    input: Boxed<'_, B>,
    operation: Option<&Prepared>,
) -> Result<(SeamMap, Shape)> {
    match operation {
        Some(Prepared::Seamcarve(options))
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
    operation: Option<&Prepared>,
) -> Result<Importance> {
    match operation {
        Some(Prepared::Composite(options)) => composite::importance(context, input, options),
        Some(Prepared::Seamcarve(options)) => carve::importance(context, input, options),
        _ => composite::importance(context, input, &Composite::new()),
    }
}
