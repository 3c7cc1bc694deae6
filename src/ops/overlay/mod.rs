//! The `overlay` operation: a second stream, laid on the first.

mod timeline;

use std::rc::Rc;
use std::time::Duration;

use timeline::{Track, merge};

use super::step::{self, Step};
use super::{Context, fit};
use crate::backend::params::{FULL_OPACITY, Placing};
use crate::backend::{Backend, Frames};
use crate::decode::Part;
use crate::model::{
    Conversion, Edge, Filter, Fit, Layout, Limits, Overlay, Pace, Result, Shape, WarningKind,
};
use crate::stream::{Batch, Boxed, Header, Player, Stream, chosen};

/// How an overlay of the size `own` is scaled, and where it then lies.
pub(super) fn layout(
    options: &Overlay,
    own: Shape,
    frames: Shape,
    limits: &Limits,
) -> Result<(Layout, Placing)> {
    let width = options.width.map(|width| width.of(frames.width)).transpose()?;
    let layout = Layout::new(own.rect(), width, None, Fit::Inside);
    let scaled = layout.output(own);
    limits.check_output("the overlay", scaled)?;
    let [left, top] = options.corner(scaled, frames)?;
    let opacity = (options.opacity.checked("opacity")? * f64::from(FULL_OPACITY)).round() as u32;
    Ok((layout, Placing { left, top, opacity }))
}

/// The header that [`open`] will give, for a destination of this pace.
pub(super) fn plan(
    options: &Overlay,
    part: &Part,
    input: &Header,
    pace: Option<Pace>,
    limits: &Limits,
) -> Result<Header> {
    layout(options, part.header.shape(), input.size, limits)?;
    let merged = merge(input, &part.header, shortest(pace), limits)?;
    Ok(merged.into_iter().fold(input.clone(), |header, merged| header.retimed(merged.timeline)))
}

fn shortest(pace: Option<Pace>) -> Duration {
    pace.map_or(Duration::ZERO, Pace::shortest)
}

pub(super) fn open<'a, B: Backend + 'a>(
    context: &Context<B>,
    mut input: Boxed<'a, B>,
    options: &Overlay,
    part: &Part,
) -> Result<Boxed<'a, B>> {
    let Context { backend, limits, capacity, .. } = context;
    let own = &part.header;
    let size = input.header().size;
    let (layout, placing) = layout(options, own.shape(), size, limits)?;
    if placing.shown(layout.output(own.size), size).is_empty() {
        let message = format!("the overlay lies wholly outside the {size} frames");
        backend.watch().warn(WarningKind::Ignored, message);
    }

    let mut steps = Vec::new();
    let below = input.header().color.clone();
    if own.color.space != below.space {
        // The picture keeps its colours if it can, since sRGB would clip a wider gamut.
        let stays_still = input.header().is_still() && own.is_still();
        if capacity.holds(&below, stays_still) && below.space.takes_other_pictures() {
            let how =
                Conversion::between(&own.color.space, &below.space, own.depth, backend.watch());
            steps.push(Step::ToSpaceBelow(how));
        } else {
            steps.push(Step::to_srgb(&**backend, own));
            let convert = Step::to_srgb(&**backend, input.header());
            input = step::follow(backend, input, vec![convert]);
        }
    }
    steps.extend(layout.resize(own.size, Filter::Auto, Edge::Clamp).map(Step::Resize));
    steps.push(Step::Narrow);
    let above = part.stream(backend, *limits, input.header().halvings)?;
    let above = Player::new(step::follow(backend, above, steps));

    if let Some(merged) = merge(input.header(), own, shortest(capacity.pace), limits)? {
        input = fit::narrow_for_animation(context, input);
        let header = input.header().clone().retimed(merged.timeline);
        input = chosen(backend, input, merged.below, header);
    }
    Ok(Box::new(Overlaid {
        backend: backend.clone(),
        header: input.header().resized(size, true),
        input,
        above,
        track: Track::of(own),
        placing,
        time: 0,
    }))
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

    fn next(&mut self, most: usize) -> Result<Option<Batch<B::Frames>>> {
        let Some(Batch { frames, delays }) = self.input.next(most)? else { return Ok(None) };
        let mut numbers = Vec::new();
        for delay in &delays {
            numbers.push(self.track.at(self.time).0);
            self.time += delay.nanos();
        }
        let backend = &*self.backend;
        let mut parts = Vec::new();
        let mut done = 0;
        for run in numbers.chunk_by(usize::eq) {
            let above = backend.watch().about("the overlay", || self.above.frame(run[0]))?;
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
