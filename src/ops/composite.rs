//! The `composite` operation: any turn, a crop and a resize in one step, and then a background.

use super::Context;
use super::importance::Surveyor;
use super::step::{self, Step};
use super::{follow, retarget};
use crate::backend::Backend;
use crate::model::{
    Color, Composite, Gravity, Importance, Layout, Limits, Result, Shape, Shrink, Subjects,
    Temporal, WarningKind, Watch,
};
use crate::stream::{Boxed, Header};

/// Where the frames land, checked against the limits.
pub(super) fn layout(options: &Composite, input: Shape, limits: &Limits) -> Result<Layout> {
    let layout = options.layout(options.orientation().upright(input))?;
    limits.check_output("the output", layout.output(input))?;
    Ok(layout)
}

/// Whether it will survey its input, to choose what a crop keeps.
pub(super) fn surveys(options: &Composite, layout: &Layout) -> bool {
    options.gravity == Gravity::Smart && options.importance.is_none() && layout.crops()
}

pub(super) fn reads_twice(options: &Composite) -> bool {
    let animation = Shape::still(1, 1).times(2);
    options.gravity == Gravity::Smart && options.importance.is_none() && !options.follows(animation)
}

pub(super) fn open<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    input: Boxed<'a, B>,
    options: &Composite,
) -> Result<Boxed<'a, B>> {
    let backend = context.backend.clone();
    let watch = backend.watch();
    warn_of_idle(options, watch);
    let shape = options.orientation().upright(input.header().shape());
    let (mut input, mut layout, shrink) = start(context, input, options)?;
    let flatten = |context: &Context<B>, input: &Header| -> Vec<Step<B>> {
        options.background.map_or(Vec::new(), |color| lay_on(context, input, color))
    };
    if options.follows(shape) && layout.crops() {
        let steps = flatten(context, input.header());
        let stream =
            follow::open(context, input, layout, options.subjects, options.filter, options.edge)?;
        return Ok(step::follow(&backend, stream, steps));
    }
    if options.gravity == Gravity::Smart && layout.crops() {
        let surveyor = Surveyor::new(context, options.subjects, options.importance.as_ref());
        let importance = match &options.importance {
            Some(given) => given.clone(),
            None => {
                let (survey, rewound) = surveyor.read(input)?;
                input = rewound;
                survey.importance
            }
        };
        let cuts_a_head;
        (layout, cuts_a_head) =
            watch.stage("plan", || Ok(retarget::place(layout, &importance, shape)))?;
        if cuts_a_head {
            let message =
                "no crop of these proportions holds every head; `seamcarve --method smart` may";
            watch.warn(WarningKind::SubjectDamaged, message.into());
        }
    }
    let resize = layout.after(shrink).resize(shape, options.filter, options.edge);
    let steps: Vec<Step<B>> =
        resize.map(Step::Resize).into_iter().chain(flatten(context, input.header())).collect();
    context.trace(input.header().size, shrink, &steps)?;
    Ok(step::follow(&context.backend, input, steps))
}

/// The steps that lay frames on a colour. The two meet in the frames' own colour space if that has
/// the colour and the output will keep it, and otherwise in sRGB.
fn lay_on<B: Backend>(context: &Context<B>, input: &Header, color: Color) -> Vec<Step<B>> {
    let is_kept = context.capacity.holds(&input.color, input.is_still());
    match input.color.space.adopt(color).filter(|_| is_kept) {
        Some(adopted) => vec![Step::Flatten(adopted)],
        None => vec![Step::to_srgb(&*context.backend, input), Step::Flatten(color)],
    }
}

/// What smart gravity goes by.
pub(super) fn importance<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    input: Boxed<'a, B>,
    options: &Composite,
) -> Result<Importance> {
    let (mut input, ..) = start(context, input, options)?;
    Surveyor::new(context, options.subjects, options.importance.as_ref())
        .importance_of_all(&mut *input)
}

/// Lays the frames out, asks for them as small as that allows, and turns them.
fn start<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    mut input: Boxed<'a, B>,
    options: &Composite,
) -> Result<(Boxed<'a, B>, Layout, Shrink)> {
    let shape = input.header().shape();
    // The plan could only estimate the size that removing an object leaves.
    let layout = layout(options, shape, &context.limits)?;
    let shrink = input.shrink(layout.spare_factor(options.filter, options.edge));
    let how = options.orientation();
    let flip = how.flips().then_some(Step::Flip(how));
    let steps: Vec<Step<B>> =
        flip.into_iter().chain(how.transposes.then_some(Step::Transpose)).collect();
    context.trace(input.header().size, shrink, &steps)?;
    Ok((step::follow(&context.backend, input, steps), layout, shrink.oriented(shape, how)))
}

fn warn_of_idle(options: &Composite, watch: &Watch<'_>) {
    let warn = |message: &str| watch.warn(WarningKind::Ignored, message.into());
    if options.has_idle_fit() {
        warn("the fit has no effect without an aspect ratio, or both a width and a height");
    }
    if options.has_idle_filter() {
        warn("the filter and the edge have no effect without a size");
    }
    if options.gravity != Gravity::Center && !options.has_use_for_gravity() {
        warn(
            "gravity has no effect without an aspect ratio, or both sides and a fit of cover or contain",
        );
    }
    if options.gravity != Gravity::Smart
        && (options.importance.is_some() || options.subjects != Subjects::Builtin)
    {
        warn("subjects and importance have no effect without smart gravity");
    }
    match options.temporal {
        Temporal::PerFrame => warn("a crop is shared or follows, so per-frame has no effect"),
        Temporal::Follow if options.gravity != Gravity::Smart => {
            warn("a crop follows only with smart gravity")
        }
        Temporal::Follow if options.importance.is_some() => {
            warn("an importance map does not move, so neither does the crop");
        }
        _ => {}
    }
}
