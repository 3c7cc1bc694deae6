//! The smart method: one plan of crop, stretch and padding, and one resampling of each frame.

use super::carver::{Carver, scaling};
use super::guide::{self, PROTECT};
use super::subject::Subject;
use crate::backend::Backend;
use crate::cpu::pixel::OPAQUE;
use crate::ops::background::{self, Backdrop};
use crate::ops::importance::{Surveyor, cells_of, thumbnail};
use crate::ops::retarget::{self, Padding, Protected, Rules};
use crate::ops::step::{self, Step};
use crate::ops::{Context, follow};
use crate::options::{Method, Protection, Seamcarve, Temporal, View};
use crate::pixels::{
    Depth, Edge, Filter, Fit, Importance, Layout, Picture, Rect, Resize, Shape, Shrink, Timeline,
};
use crate::runtime::{Error, Result, Runtime, WarningKind};
use crate::stream::{Boxed, held};

/// What a plan starts from.
struct Start<'a, B: Backend> {
    input: Boxed<'a, B>,
    protected: Protected,
    given: Option<Importance>,
}

pub(super) fn open<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    input: Boxed<'a, B>,
    options: &Seamcarve,
) -> Result<Boxed<'a, B>> {
    let backend = context.backend.clone();
    let runtime = backend.runtime();
    let original = input.header().shape();
    if options.temporal != Temporal::Shared && original.count > 1 && !options.follows(original) {
        let message = match options.temporal {
            Temporal::Follow if options.view.is_some() => {
                "`temporal=follow` has no effect on a view, which is of all frames together"
            }
            Temporal::Follow if options.no_crop => {
                "`temporal=follow` has no effect with `no_crop`, since it only moves a crop"
            }
            Temporal::Follow => {
                "`temporal=follow` has no effect with a mask or an importance map, which does not move"
            }
            _ => {
                "`temporal=per-frame` has no effect with `method=smart`, which has one plan for all frames"
            }
        };
        runtime.report.ignored(message);
    }
    if options.seams_per_pass.is_some_and(|seams| seams > 1) {
        let message = "`seams_per_pass` has no effect with `method=smart`, which takes no seams";
        runtime.report.ignored(message);
    }
    if options.view.is_some() {
        return show_importance(context, input, options);
    }
    let Start { mut input, protected, given } = if options.remove.is_empty() {
        let protected = protected(options, original, runtime)?;
        Start { input, protected, given: options.importance.clone() }
    } else {
        remove_object(context, input, options)?
    };
    let shape = input.header().shape();
    let route = options.route(original, shape, &context.limits)?;
    let header = input.header().clone();
    let on_background = |context: &Context<B>, layout: Layout| {
        background::steps(context, &header, layout, options.background)
    };
    let unpadded = Layout::stretch(route.output, route.output);
    if route.output == shape {
        return Ok(step::attach(&backend, input, on_background(context, unpadded)));
    }
    if options.follows(original) {
        let Shape { width, height, .. } = route.carved;
        let layout = Layout::new(shape.rect(), Some(width), Some(height), Fit::Cover);
        let lanczos =
            follow::Scaling { filtering: Filter::Lanczos.into(), edge: Edge::Clamp, curves: None };
        let stream = follow::open(context, input, layout, options.subjects, lanczos)?;
        let mut steps = Vec::from_iter(scaling(route.carved, Shrink::NONE, route.output));
        steps.extend(on_background(context, unpadded));
        return Ok(step::attach(&backend, stream, steps));
    }
    let shrink = input.shrink(options.shrink_factor(original, &context.limits)?);
    let (survey, input) = Surveyor::new(context, options.subjects, given.as_ref()).read(input)?;
    let rules = Rules { protected, may_crop: !options.no_crop };
    let plan =
        runtime.stage("plan", || Ok(retarget::plan(&survey, &rules, shape, route.carved)))?;
    if let Some(damage) = &plan.damage {
        let message =
            format!("{damage} at these proportions; `no_crop` would keep the whole picture");
        runtime.report.warn(WarningKind::SubjectDamaged, message);
    }

    let picture = plan.picture_in(route.output);
    let size = route.output.sized(picture.width(), picture.height());
    let padding = Layout::padding(picture, route.output);
    let mut steps = vec![Step::Resize(Resize::warp(&plan.warps, shape, shrink, size))];
    steps.extend(padding.resize(size, Filter::Nearest, Edge::Clamp).map(Step::Resize));
    steps.extend(on_background(context, padding));
    if let Some(Padding { color, .. }) = plan.padding.filter(|_| options.background.is_none()) {
        steps.push(Step::Backdrop(Backdrop::Ground { color, picture }));
    }
    context.trace(input.header().size, shrink, &steps)?;
    Ok(step::attach(&backend, input, steps))
}

/// Refuses options that need seams.
pub(super) fn check(options: &Seamcarve) -> Result<()> {
    if options.use_map.is_some() || matches!(options.view, Some(View::Seams | View::Carving)) {
        return Err(Error::options(
            "`method=smart` takes no seams, so it cannot show or reuse any; use `method=exact`",
        ));
    }
    if options.ramp {
        return Err(Error::options(
            "`ramp` needs seams, and `method=smart` takes no seams; use `method=exact`",
        ));
    }
    Ok(())
}

fn nothing_protected(size: Shape) -> Protected {
    [size.width, size.height].map(|side| vec![false; side as usize])
}

fn protect([columns, rows]: &mut Protected, part: Rect) {
    columns[part.columns()].fill(true);
    rows[part.rows()].fill(true);
}

fn protected(options: &Seamcarve, input: Shape, runtime: &Runtime<'_>) -> Result<Protected> {
    let mut protected = nothing_protected(input);
    for mask in options.protect.iter().filter_map(Protection::mask) {
        guide::for_each_run(mask, input, runtime, |run| protect(&mut protected, run))?;
    }
    Ok(protected)
}

/// Carves the object away by exact seams. Masks and a given importance lose the same pixels.
fn remove_object<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    mut input: Boxed<'a, B>,
    options: &Seamcarve,
) -> Result<Start<'a, B>> {
    let backend = context.backend.clone();
    let shape = input.header().shape();
    let removal = Seamcarve {
        width: None,
        height: None,
        aspect: None,
        restore_size: false,
        ..options.clone()
    };
    let removal = removal.method(Method::Exact).temporal(Temporal::Shared);
    let subject = Subject::read(context, &mut *input, &removal)?;
    let carver = Carver::of_subject(&*backend, &removal, &subject);
    let carver = carver.without_object(options, shape)?;
    context.trace(shape.times(1), subject.shrink, &carver.steps)?;

    let guide = carver.guide.as_ref().ok_or_else(|| Error::internal("a removal has no guide"))?;
    let guide = backend.download_picture(guide)?;
    let mut protected = nothing_protected(guide.shape);
    for (at, _) in (0..).zip(&guide.pixels).filter(|(_, pixel)| *pixel & PROTECT != 0) {
        protect(&mut protected, Rect::at(at % guide.shape.width, at / guide.shape.width, 1, 1));
    }
    let given = carver.given_importance()?;
    let input = step::attach(&backend, subject.resume(input)?, carver.steps);
    Ok(Start { input, protected, given })
}

/// A grey picture of the importance, of the input's size.
fn show_importance<'a, B: Backend + 'a>(
    context: &Context<B>,
    input: Boxed<'a, B>,
    options: &Seamcarve,
) -> Result<Boxed<'a, B>> {
    let backend = &*context.backend;
    let mut header = input.header().clone().retimed(Timeline::still());
    header.depth = Depth::Eight;
    header.color = header.color.in_srgb().into();
    let cells = cells_of(header.size);
    let levels = super::importance(context, input, options)?.grid(cells).levels();
    let grey = levels.pixels.iter().map(|&level| OPAQUE | (0x01_0101 * u32::from(level)));
    let small = backend.upload_picture(&Picture::new(cells, grey.collect()))?;
    let picture = thumbnail(backend, &small, cells.rect(), header.size)?;
    Ok(held(header, picture))
}
