//! Finds a plain border round a picture, or round all frames of an animation.

use super::{Context, Stage};
use crate::backend::params::PlainBorder;
use crate::backend::{Backend, Frames};
use crate::pixels::{Color, Depth, Rect, Resize};
use crate::runtime::Result;
use crate::stream::{Boxed, held};

/// Seconds on one core, for each pixel that is looked at.
const SEARCH_COST: f64 = 3e-9;

/// Which colour a border has.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "serve"), allow(dead_code, reason = "imgproxy's trim has the other two"))]
pub(crate) enum BorderColor {
    /// The one that most corners of the first frame share, since a subject may reach into one. The top
    /// left wins a tie.
    OfMostCorners,
    OfTopLeft,
    Given(Color),
}

pub(super) fn plan(stage: &mut Stage) {
    stage.is_size_guessed = true;
    stage.add_work(SEARCH_COST * stage.pixels());
}

/// Reads `input` to its end. Gives the part of `within` that is no border, and the stream from its start.
pub(crate) fn find<'a, B: Backend + 'a>(
    context: &Context<B>,
    mut input: Boxed<'a, B>,
    within: Rect,
    tolerance: u8,
    color: BorderColor,
) -> Result<(Rect, Boxed<'a, B>)> {
    let backend = &*context.backend;
    let report = &backend.runtime().report;
    let header = input.header().clone();
    report.expect(header.shape().count as u64);
    let mut known_border = None;
    let mut content = Rect::EMPTY;
    let mut still = None;
    // Once a video has shown that it has no border, the rest of it need not be read.
    while (content != within || header.is_live())
        && let Some(batch) = input.next(header.batch_frames())?
    {
        let frames = batch.frames;
        let found = backend.stage("trim", || {
            let border = match known_border {
                Some(border) => border,
                None => {
                    *known_border.insert(border_of(backend, &frames, within, tolerance, color)?)
                }
            };
            backend.find_content(&frames, border)
        })?;
        content = content.union(found);
        report.advance(batch.delays.len() as u64);
        still = header.is_still().then_some(frames);
    }
    if content.is_empty() {
        report.ignored("`trim` would leave nothing, so the whole picture is kept");
        content = within;
    }
    match still {
        Some(picture) => Ok((content, held(header, picture))),
        None => input.rewind().map(|()| (content, input)),
    }
}

fn border_of<B: Backend>(
    backend: &B,
    frames: &B::Frames,
    within: Rect,
    tolerance: u8,
    color: BorderColor,
) -> Result<PlainBorder> {
    let first = frames.slice(0..1);
    let corners = backend.resize(&first, &Resize::corners(within, first.shape()))?;
    let corners = backend.finish_download(backend.start_download(&corners)?)?;
    let (colors, channel_bits): (Vec<u64>, u32) = match frames.depth() {
        Depth::Eight => (corners.samples::<u32>(0).into_iter().map(u64::from).collect(), 8),
        Depth::Sixteen => (bytemuck::pod_collect_to_vec(&corners.samples::<u16>(0)), 16),
    };
    let level = |color: u64, c: u32| (color >> ((c + 1) * channel_bits - 8)) as u8;
    let are_alike = |a: u64, b: u64| (0..4).all(|c| level(a, c).abs_diff(level(b, c)) <= tolerance);
    let votes = |color: &u64| colors.iter().filter(|&&other| are_alike(*color, other)).count();
    let color = match color {
        BorderColor::OfMostCorners => {
            colors.iter().copied().rev().max_by_key(votes).unwrap_or_default()
        }
        BorderColor::OfTopLeft => colors[0],
        BorderColor::Given(Color(given)) if channel_bits == 8 => given.into(),
        BorderColor::Given(Color(given)) => {
            bytemuck::cast(given.to_le_bytes().map(|level| u16::from(level) * 257))
        }
    };
    Ok(PlainBorder { within, color, tolerance: tolerance.into(), unused: 0 })
}
