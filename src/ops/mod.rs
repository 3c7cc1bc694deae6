//! Operations. Each wraps a stream in another, and is written once for every backend and depth.

mod background;
mod carve;
mod composite;
mod context;
mod effects;
mod finish;
mod fit;
mod follow;
mod importance;
mod operator;
mod overlay;
mod pace;
mod pick;
mod place;
mod plan;
mod repeat;
mod retarget;
mod retime;
mod stage;
mod step;
mod text;
pub(crate) mod trim;
mod uv;
mod widths;

pub(crate) use carve::{VIEW_BYTES, seam_map};
pub(crate) use composite::fold_crops;
pub(crate) use context::Context;
pub(crate) use fit::{fit, narrow_early, narrows_early};
pub(crate) use importance::{Dinov2, weights};
use operator::{Operator, Prepare, operations};
pub(crate) use pace::keep_pace;
pub(crate) use pick::Pick;
pub(crate) use place::Place;
pub(crate) use plan::{Plan, check_as_frames_arrive};
#[cfg(feature = "serve")]
pub(crate) use retarget::place as place_crop;
pub(crate) use stage::{Conditions, Stage};
pub(crate) use step::scaled;
pub(crate) use text::check_font;
pub(crate) use widths::{furthest, share_one_search};

use crate::backend::Backend;
use crate::options::{Composite, Effects, Overlay, Retime, Seamcarve, Text};
use crate::pixels::Importance;
use crate::runtime::{Result, Runtime};
use crate::stream::Boxed;

operations! {
    Composite = "composite",
    Seamcarve = "seamcarve",
    Effects = "effects",
    Overlay = "overlay",
    Text = "text",
    Retime = "retime";
    Place, Pick
}

/// Readies a job's operations. Neighbours that are only effects become one, so that they can share a pass.
pub(crate) fn prepare(operations: Vec<Operation>, runtime: &Runtime<'_>) -> Result<Vec<Prepared>> {
    let mut all = Vec::new();
    for mut operation in operations {
        if let Operation::Composite(options) = &operation
            && options.has_finish()
            && *options == Composite::new().effects(options.effects)
        {
            operation = options.effects.into();
        }
        match (all.last_mut(), operation.prepare(runtime)?) {
            (Some(Prepared::Effects(earlier)), Prepared::Effects(later)) => earlier.append(later),
            (_, prepared) => all.push(prepared),
        }
    }
    Ok(all)
}

/// What `operation` would find to matter in `input`. One that looks for no subjects stands for a
/// plain `composite`.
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
