//! The `composite` operation: any turn, then a crop and a resize in one step, and then the finish.

use super::follow::Scaling;
use super::importance::{SAMPLES, Surveyor};
use super::step::{self, Step};
use super::{Context, Operator, Prepared, Stage, finish, follow, retarget, trim};
use crate::backend::Backend;
use crate::options::{Composite, Focus, Subjects, Temporal};
use crate::pixels::{Curves, Edge, FilterLike, Importance, Layout, Shape, Shrink};
use crate::runtime::{Limits, Result, Runtime, WarningKind};
use crate::stream::Boxed;

/// Where the frames land, checked against the limits.
fn layout(options: &Composite, input: Shape, limits: &Limits) -> Result<Layout> {
    let layout = options.layout(options.orientation().upright(input))?;
    limits.check_output("the output", options.pad.around(layout.output(input)))?;
    Ok(layout)
}

/// How many times smaller a decoder may make the frames. It would not average them in linear light.
fn shrink_factor(options: &Composite, layout: Layout) -> u32 {
    match options.linear_light || options.trim.is_some() {
        true => 1,
        false => layout.shrink_factor(options.filter, options.edge),
    }
}

impl Operator for Composite {
    fn plan(&self, stage: &mut Stage) -> Result<()> {
        let shape = stage.header.shape();
        let layout = layout(self, shape, &stage.conditions.limits)?;
        stage.shrink_factor = shrink_factor(self, layout);
        if self.orientation().flips() {
            stage.add_pass();
        }
        if self.orientation().transposes {
            stage.header = stage.header.resized(shape.transposed(), false);
            stage.add_pass();
        }
        if self.trim.is_some() {
            trim::plan(stage);
        }
        plan_once_turned(self, layout, stage)
    }

    fn open<'a, B: Backend + 'a>(
        &self,
        context: &mut Context<B>,
        input: Boxed<'a, B>,
    ) -> Result<Boxed<'a, B>> {
        let backend = context.backend.clone();
        let runtime = backend.runtime();
        warn_of_unused(self, runtime);
        let shape = self.orientation().upright(input.header().shape());
        let (mut input, mut layout, shrink) = start(context, input, self)?;
        let is_linear = self.linear_light && self.has_size();
        // Sixteen bits of linear light are too few for the range of HDR.
        if is_linear && input.header().color.space.is_hdr() {
            let convert = Step::to_srgb(&*backend, input.header());
            input = step::attach(&backend, input, vec![convert]);
        }
        let header = input.header();
        let curves = is_linear.then(|| Curves::of(&header.color.space, header.depth));
        if self.follows(shape) && layout.crops() {
            let scaling = Scaling { filtering: self.filtering(), edge: self.edge, curves };
            let stream = follow::open(context, input, layout, self.subjects, scaling)?;
            return finish::open(context, self, layout, stream, None);
        }
        if self.gravity.is_smart() && layout.crops() {
            let surveyor = Surveyor::new(context, self.subjects, self.importance.as_ref());
            let importance = match &self.importance {
                Some(given) => given.clone(),
                None => {
                    let (survey, rewound) = surveyor.read(input)?;
                    input = rewound;
                    survey.importance
                }
            };
            let damage;
            (layout, damage) =
                runtime.stage("plan", || Ok(retarget::place(layout, &importance, shape)))?;
            if let Some(damage) = damage {
                let message =
                    format!("{damage} at these proportions; try seamcarve with `method=smart`");
                runtime.report.warn(WarningKind::SubjectDamaged, message);
            }
        }
        let scaling = finish::scaling(self, layout).after(shrink);
        let resize = || scaling.resize(shape, self.filtering(), self.edge);
        if context.is_tracing() {
            context.trace(input.header().size, shrink, resize().map(Step::Resize).as_slice())?;
        }
        let resize = resize().map(|resize| resize.in_light(curves.as_ref()));
        finish::open(context, self, layout, input, resize)
    }

    fn reads_twice(&self) -> bool {
        self.trim.is_some()
            || self.looks_for_subjects() && !self.follows(Shape::still(1, 1).times(2))
    }
}

fn plan_once_turned(options: &Composite, layout: Layout, stage: &mut Stage) -> Result<()> {
    if options.looks_for_subjects() && layout.crops() {
        stage.add_survey_need(options.subjects);
        match options.follows(stage.header.shape()) {
            true => follow::plan(stage, options.subjects),
            false => stage.add_survey_cost(options.subjects, stage.frames().min(SAMPLES)),
        }
    }
    let scaling = finish::scaling(options, layout);
    match options.linear_light {
        true => stage.add_resize_in_light(scaling, options.filtering()),
        false => stage.add_resize_by(scaling, options.filtering()),
    }
    finish::plan(options, layout, stage)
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

/// Lays the frames out, asks for them as small as that allows, turns them, and finds what a trim leaves.
fn start<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    mut input: Boxed<'a, B>,
    options: &Composite,
) -> Result<(Boxed<'a, B>, Layout, Shrink)> {
    let shape = input.header().shape();
    // The plan could only estimate the size that removing an object leaves.
    let mut laid_out = layout(options, shape, &context.limits)?;
    let shrink = input.shrink(shrink_factor(options, laid_out));
    let how = options.orientation();
    let flip = how.flips().then_some(Step::Flip(how));
    let steps: Vec<Step<B>> =
        flip.into_iter().chain(how.transposes.then_some(Step::Transpose)).collect();
    context.trace(input.header().size, shrink, &steps)?;
    input = step::attach(&context.backend, input, steps);
    if let Some(tolerance) = options.trim {
        let content;
        (content, input) =
            trim::find(context, input, laid_out.crop, tolerance, trim::BorderColor::OfMostCorners)?;
        let guess = laid_out;
        laid_out = layout(&options.trimmed_to(content), shape, &context.limits)?;
        // With other proportions the output may be larger than planned, or need a crop.
        let pixels = |layout: Layout| layout.picture().area();
        if pixels(laid_out) > pixels(guess) || laid_out.crops() && !guess.crops() {
            let mut stage = Stage::new(input.header().clone(), context.conditions);
            plan_once_turned(options, laid_out, &mut stage)?;
            context.backend.reserve(stage.need)?;
        }
    }
    Ok((input, laid_out, shrink.oriented(shape, how)))
}

fn warn_of_unused(options: &Composite, runtime: &Runtime<'_>) {
    let warn = |message: &str| runtime.report.ignored(message);
    if options.has_unused_fit() {
        warn("`fit` has no effect without `aspect`, or both `width` and `height`");
    }
    if options.has_unused_blur() {
        warn(
            "`background=blur` has no effect without padding, which needs `pad`, or `fit=contain` and a box or `aspect`",
        );
    }
    if options.has_unused_filter() {
        warn("`filter` and `edge` have no effect without a size");
    }
    if options.linear_light && !options.has_size() {
        warn("`linear_light` has no effect without a size");
    }
    if options.filter.is_fixed() && options.edge != Edge::Clamp {
        warn("`edge` has no effect with bilinear or bicubic, which read nothing past the edges");
    }
    if !options.filter.is_fixed() && options.filtering().like != FilterLike::default() {
        warn("`filter_like` has no effect without `filter=bilinear` or `filter=bicubic`");
    }
    if options.gravity != Focus::default() && !options.has_use_for_gravity() {
        warn(
            "`gravity` has no effect without `aspect`, or both sides and `fit=cover` or `fit=contain`",
        );
    }
    if !options.gravity.is_smart()
        && (options.importance.is_some() || options.subjects != Subjects::Builtin)
    {
        warn("`subjects` and `importance` have no effect without `gravity=smart`");
    }
    match options.temporal {
        Temporal::PerFrame => warn("`temporal=per-frame` has no effect on a crop"),
        Temporal::Follow if !options.gravity.is_smart() => {
            warn("`temporal=follow` has no effect without `gravity=smart`")
        }
        Temporal::Follow if options.importance.is_some() => {
            warn("`temporal=follow` has no effect with `importance`, since that map does not move");
        }
        _ => {}
    }
}

/// Makes one operation of a leading crop or turn and a resize that follows it, if that lets a decoder
/// give a smaller picture. Only a job's first operation can ask it to.
pub(crate) fn fold_crops(operations: &mut Vec<Prepared>, input: Shape) {
    let mut folded = Composite::new();
    for (number, operation) in operations.iter().enumerate() {
        let Prepared::Composite(next) = operation else { return };
        let both = if number == 0 { Some(next.clone()) } else { next.after_crop(&folded, input) };
        let Some(both) = both else { return };
        let layout = both.layout(both.orientation().upright(input));
        if layout.is_ok_and(|layout| shrink_factor(&both, layout) > 1) {
            operations.splice(..=number, [Prepared::Composite(both)]);
            return;
        }
        folded = both;
    }
}
