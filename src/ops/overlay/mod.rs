//! The `overlay` operation: a second stream, laid on the first.

mod timeline;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use timeline::{Track, merge};

use super::step::{self, Step};
use super::{Conditions, Context, Operator, Prepare, Stage, fit};
use crate::backend::params::{FULL_OPACITY, Placing};
use crate::backend::{Backend, Frames};
use crate::decode::Part;
use crate::options::Overlay;
use crate::pixels::{Conversion, Depth, Edge, Filter, Fit, Layout, Pace, Resize, Shape};
use crate::runtime::{Limits, Result, Runtime};
use crate::stream::{Batch, Boxed, Header, Player, Stream, chosen};

/// An overlay whose headers have been read.
#[derive(Clone)]
pub(crate) struct OpenOverlay {
    options: Overlay,
    part: Box<Part>,
}

/// How an overlay of the size `own` is scaled, and where it then lies.
fn layout(
    options: &Overlay,
    own: Shape,
    frames: Shape,
    limits: &Limits,
) -> Result<(Layout, Placing)> {
    let width = options.width.map(|width| width.of(frames.width)).transpose()?;
    let layout = Layout::new(own.rect(), width, None, Fit::Inside);
    let scaled = layout.output(own);
    limits.check_output("the overlay", scaled)?;
    let [left, top] = options.at.corner(scaled, frames)?;
    let opacity =
        (options.opacity.checked("overlay_opacity")? * f64::from(FULL_OPACITY)).round() as u32;
    Ok((layout, Placing { left, top, opacity }))
}

fn shortest(pace: Option<Pace>) -> Duration {
    pace.map_or(Duration::ZERO, Pace::shortest)
}

/// Gives `input`, and the steps that bring frames of `own` into its colour space.
pub(super) fn in_one_space<'a, B: Backend + 'a>(
    context: &Context<B>,
    mut input: Boxed<'a, B>,
    own: &Header,
) -> (Boxed<'a, B>, Vec<Step<B>>) {
    let Context { backend, capacity, .. } = context;
    let mut steps = Vec::new();
    let below = input.header().color.clone();
    if own.color.space != below.space {
        // The picture keeps its colours if it can, since sRGB would clip a wider gamut.
        let stays_still = input.header().is_still() && own.is_still();
        if capacity.holds(&below, stays_still) && below.space.takes_other_pictures() {
            let how =
                Conversion::between(&own.color.space, &below.space, own.depth, backend.runtime());
            steps.push(Step::ToSpaceBelow(how));
        } else {
            steps.push(Step::to_srgb(&**backend, own));
            let convert = Step::to_srgb(&**backend, input.header());
            input = step::attach(backend, input, vec![convert]);
        }
    }
    (input, steps)
}

impl Prepare for Overlay {
    type Prepared = OpenOverlay;

    fn prepare(self, runtime: &Runtime<'_>) -> Result<OpenOverlay> {
        let open = || Part::open(self.file.0.clone(), runtime);
        Ok(OpenOverlay { part: runtime.report.about("`overlay`", open)?.into(), options: self })
    }
}

impl Operator for OpenOverlay {
    fn plan(&self, stage: &mut Stage) -> Result<()> {
        let Self { options, part } = self;
        let Conditions { limits, capacity, .. } = stage.conditions;
        let mut above = Stage::new(part.header_with(stage.header.halvings), stage.conditions);
        let (layout, _) = layout(options, part.header.shape(), stage.header.size, &limits)?;
        if above.header.color.space != stage.header.color.space {
            above.add_color_conversion();
            stage.add_color_conversion();
        }
        above.add_resize(layout);
        if above.header.depth == Depth::Sixteen {
            above.add_narrowing();
        }
        if options.gaps.is_some() {
            above.header = above.header.resized(stage.header.size, false);
            above.add_pass();
        }
        above.add_delays(part.header.shape().count);
        stage.need += above.need + part.need(stage.header.halvings);
        stage.cost.one_core += part.decoding_time();
        if let Some(merged) = merge(&stage.header, &part.header, shortest(capacity.pace), &limits)?
        {
            stage.set_timing(stage.header.clone().retimed(merged.timeline));
        }
        stage.add_pass();
        Ok(())
    }

    fn open<'a, B: Backend + 'a>(
        &self,
        context: &mut Context<B>,
        input: Boxed<'a, B>,
    ) -> Result<Boxed<'a, B>> {
        let Self { options, part } = self;
        let Context { backend, limits, capacity, .. } = &*context;
        let own = &part.header;
        let size = input.header().size;
        let (layout, mut placing) = layout(options, own.shape(), size, limits)?;
        if placing.shown(layout.output(own.size), size).is_empty() {
            let message = format!("the overlay lies wholly outside the {size} frames");
            backend.runtime().report.ignored(message);
        }

        let (mut input, mut steps) = in_one_space(context, input, own);
        steps.extend(layout.resize(own.size, Filter::Auto, Edge::Clamp).map(Step::Resize));
        steps.push(Step::Narrow);
        if let Some(gaps) = options.gaps {
            let corner = [placing.left, placing.top];
            steps.push(Step::Resize(Resize::tiled(layout.output(own.size), corner, gaps, size)));
            placing = Placing { left: 0, top: 0, ..placing };
        }
        let above = part.stream(backend, input.header().halvings)?;
        let above = Player::new(step::attach(backend, above, steps));

        if let Some(merged) = merge(input.header(), own, shortest(capacity.pace), limits)? {
            input = fit::narrow_for_animation(context, input);
            let header = input.header().clone().retimed(merged.timeline);
            input = chosen(backend, input, merged.below, header);
        }
        let mut header = input.header().resized(size, true);
        Arc::make_mut(&mut header.color).indexed = false;
        Ok(Box::new(Overlaid {
            backend: backend.clone(),
            header,
            input,
            above,
            track: Track::of(own),
            placing,
            time: 0,
        }))
    }
}

/// Each frame gets the overlay's frame that shows as it begins.
struct Overlaid<'a, B: Backend> {
    backend: Rc<B>,
    header: Header,
    input: Boxed<'a, B>,
    above: Player<'a, B>,
    track: Track,
    placing: Placing,
    /// When the next frame begins, in nanoseconds.
    time: u128,
}

impl<B: Backend> Stream<B> for Overlaid<'_, B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        let Some(Batch { frames, delays }) = self.input.next(max)? else { return Ok(None) };
        let mut numbers = Vec::new();
        for delay in &delays {
            numbers.push(self.track.at(self.time).0);
            self.time += delay.nanos();
        }
        let backend = &*self.backend;
        let mut parts = Vec::new();
        let mut done = 0;
        for run in numbers.chunk_by(usize::eq) {
            let above = backend.runtime().report.about("`overlay`", || self.above.frame(run[0]))?;
            let below = frames.slice(done..done + run.len());
            parts.push(backend.stage("overlay", || backend.overlay(&below, &above, self.placing))?);
            done += run.len();
        }
        Ok(Some(Batch { frames: backend.concatenate(parts)?, delays }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.time = 0;
        self.input.rewind()
    }
}
