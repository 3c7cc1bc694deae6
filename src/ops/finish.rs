//! What a `composite` does after its resize: effects, round corners, padding and the background.
//!
//! Effects and corners are for the picture alone. So if there are any, the resize leaves out the padding
//! of `fit=contain`, and it is added here.

use super::background;
use super::effects::EffectList;
use super::step::{self, Step};
use super::{Context, Operator, Stage};
use crate::backend::Backend;
use crate::backend::params::Padding;
use crate::options::{Background, Composite};
use crate::pixels::{Layout, Rect, Resize, Shape, Shrink};
use crate::runtime::Result;
use crate::stream::Boxed;

/// The part of `layout` that the resize is to do.
pub(super) fn scaling(options: &Composite, layout: Layout) -> Layout {
    if options.has_finish() { layout.without_padding() } else { layout }
}

/// `None` if there is nothing to pad or to round.
fn padding(options: &Composite, layout: Layout) -> Option<Padding> {
    let inner = layout.picture();
    let pad = options.pad;
    let Shape { width, height, .. } = pad.around(layout.output(Shape::still(1, 1)));
    let shorter_side = inner.width().min(inner.height());
    let radius = options.radius.of(shorter_side).min(f64::from(shorter_side) / 2.0) as f32;
    let picture =
        Rect::at(inner.left + pad.left, inner.top + pad.top, inner.width(), inner.height());
    let is_needed = radius > 0.0 || (width, height) != (inner.width(), inner.height());
    let padding = Padding { picture, width, height, radius, unused: 0 };
    (options.has_finish() && is_needed).then_some(padding)
}

/// `layout` has been checked against the limits, with the padding round it.
pub(super) fn plan(options: &Composite, layout: Layout, stage: &mut Stage) -> Result<()> {
    EffectList::new(&options.effects)?.plan(stage)?;
    if let Some(padding) = padding(options, layout) {
        stage.header = stage.header.resized(padding.output(stage.header.size), true);
        stage.add_pass();
    }
    if let Some(background) = options.background {
        stage.add_background(background);
    }
    Ok(())
}

/// `resize` is yet to be done to `input`, by [`scaling`]. The job's UV map has had it.
pub(super) fn open<'a, B: Backend + 'a>(
    context: &mut Context<B>,
    options: &Composite,
    layout: Layout,
    mut input: Boxed<'a, B>,
    resize: Option<Resize>,
) -> Result<Boxed<'a, B>> {
    let mut steps = Vec::new();
    if options.has_finish() {
        // An effect would magnify any difference between the backends.
        let resize = resize.map(|resize| Step::Resize(resize.exact()));
        input = step::attach(&context.backend, input, Vec::from_iter(resize));
        input = EffectList::new(&options.effects)?.open(context, input)?;
    } else {
        steps.extend(resize.map(Step::Resize));
    }
    let size = input.header().size;
    let Some(padding) = padding(options, layout) else {
        steps.extend(background::steps(context, input.header(), layout, options.background));
        return Ok(step::attach(&context.backend, input, steps));
    };
    context.trace(size, Shrink::NONE, &[Step::Pad { padding, backdrop: None }])?;
    let backdrop = (options.background == Some(Background::Blur))
        .then(|| Resize::blurred_cover(size.rect(), padding.output(size)));
    steps.push(Step::Pad { padding, backdrop });
    if let Some(Background::Color(color)) = options.background {
        steps.extend(background::lay_on(context, input.header(), color));
    }
    Ok(step::attach(&context.backend, input, steps))
}
