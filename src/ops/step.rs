//! Steps: what is done to every frame alike. An operation comes down to a list of them.

use std::rc::Rc;
use std::sync::Arc;

use super::background::Backdrop;
use crate::backend::Backend;
use crate::backend::params::{Boxes, Padding, Placing, Recoloring, Sharpening};
use crate::pixels::{Color, Conversion, Curves, Depth, Filter, Orientation, Rect, Resize, Shape};
use crate::runtime::Result;
use crate::stream::{Boxed, Header, map_frames};

pub(super) enum Step<B: Backend> {
    Resize(Resize),
    Flatten(Color),
    Backdrop(Backdrop),
    /// Converts to sRGB, if the samples are not that already.
    ToSrgb(Option<Conversion>),
    /// Converts an overlay to the space of what it will lie on, if that is another.
    ToSpaceBelow(Option<Conversion>),
    Transpose,
    /// Makes an orientation's flips.
    Flip(Orientation),
    /// Rounds to 8 bits a channel.
    Narrow,
    DropAlpha,
    Blur(Boxes),
    Sharpen(Box<Sharpening>, Curves),
    Recolor {
        matrices: Vec<Recoloring>,
        /// Whether a file may then hold the frames as grey, if they prove to be.
        makes_grey: bool,
    },
    Pad {
        padding: Padding,
        /// It makes what lies behind the padded frames, from the frames as they were.
        backdrop: Option<Resize>,
    },
    /// Lays a picture of text on the frames.
    Text {
        above: B::Frames,
        placing: Placing,
    },
    Seams {
        map: B::Map,
        count: u32,
        insert: bool,
    },
}

impl<B: Backend> Step<B> {
    /// For frames that `input` describes.
    pub fn to_srgb(backend: &B, input: &Header) -> Self {
        Self::ToSrgb(Conversion::or_warn(&input.color.space, input.depth, backend.runtime()))
    }

    pub fn apply(&self, backend: &B, frames: &B::Frames) -> Result<B::Frames> {
        match self {
            Self::Resize(how) => backend.stage("resize", || backend.resize(frames, how)),
            Self::Flatten(color) => backend.stage("flatten", || backend.flatten(frames, *color)),
            Self::Backdrop(backdrop) => {
                backend.stage("background", || backdrop.apply(backend, frames))
            }
            Self::ToSrgb(Some(how)) | Self::ToSpaceBelow(Some(how)) => {
                backend.stage("color", || backend.convert_color(frames, how))
            }
            Self::ToSrgb(None) | Self::ToSpaceBelow(None) => Ok(frames.clone()),
            Self::Transpose => backend.stage("transpose", || backend.transpose(frames)),
            Self::Flip(how) => backend.stage("flip", || backend.flip(frames, *how)),
            Self::Narrow => backend.stage("narrow", || backend.narrow(frames)),
            Self::DropAlpha => backend.stage("drop alpha", || backend.drop_alpha(frames)),
            Self::Blur(boxes) => backend.stage("blur", || backend.blur(frames, *boxes)),
            Self::Sharpen(how, curves) => {
                backend.stage("sharpen", || backend.sharpen(frames, how, curves))
            }
            Self::Recolor { matrices, .. } => {
                backend.stage("recolor", || backend.recolor(frames, matrices))
            }
            Self::Pad { padding, backdrop } => backend.stage("pad", || {
                let padded = backend.pad(frames, *padding)?;
                match backdrop {
                    Some(how) => {
                        backend.underlay(&padded, &backend.resize(frames, how)?, Rect::EMPTY)
                    }
                    None => Ok(padded),
                }
            }),
            Self::Text { above, placing } => {
                backend.stage("text", || backend.overlay(frames, above, *placing))
            }
            Self::Seams { map, count, insert } => {
                backend.stage("apply seams", || backend.apply_seams(frames, map, *count, *insert))
            }
        }
    }

    pub fn apply_all(steps: &[Self], backend: &B, frames: B::Frames) -> Result<B::Frames> {
        steps.iter().try_fold(frames, |frames, step| step.apply(backend, &frames))
    }

    /// The size that it gives to frames of `size`.
    pub fn output(&self, size: Shape) -> Shape {
        match self {
            Self::Resize(how) => how.output(size),
            Self::Flatten(_)
            | Self::Backdrop(_)
            | Self::ToSrgb(_)
            | Self::ToSpaceBelow(_)
            | Self::DropAlpha
            | Self::Blur(_)
            | Self::Sharpen(..)
            | Self::Recolor { .. }
            | Self::Text { .. }
            | Self::Flip(_)
            | Self::Narrow => size,
            Self::Pad { padding, .. } => padding.output(size),
            Self::Transpose => size.transposed(),
            Self::Seams { count, insert: true, .. } => size.sized(size.width + count, size.height),
            Self::Seams { count, .. } => size.sized(size.width - count, size.height),
        }
    }

    /// Whether it gives opaque pixels colours that the input lacks.
    fn blends(&self) -> bool {
        matches!(self, Self::Resize(how) if how.blends)
            || matches!(self, Self::Seams { insert: true, .. } | Self::Backdrop(Backdrop::Blur(_)))
            || self.adds_shades()
    }

    /// Whether its soft edges or its colours would be spoilt by keeping to a PNG's palette.
    fn adds_shades(&self) -> bool {
        match self {
            Self::Blur(_) | Self::Sharpen(..) | Self::Text { .. } => true,
            Self::Pad { padding, backdrop } => padding.radius > 0.0 || backdrop.is_some(),
            _ => false,
        }
    }
}

/// The header of frames that have been through `steps`.
pub(super) fn header_after<B: Backend>(input: &Header, steps: &[Step<B>]) -> Header {
    let size = steps.iter().fold(input.size, |size, step| step.output(size));
    let mut header = input.resized(size, steps.iter().any(Step::blends));
    if steps.iter().any(|step| matches!(step, Step::Narrow)) {
        header.depth = Depth::Eight;
    }
    if steps.iter().any(|step| matches!(step, Step::ToSrgb(_))) {
        header.color = Arc::new(input.color.in_srgb());
    }
    if steps.iter().any(Step::adds_shades) {
        Arc::make_mut(&mut header.color).indexed = false;
    }
    if steps.iter().any(|step| matches!(step, Step::Recolor { makes_grey: true, .. })) {
        Arc::make_mut(&mut header.color).grey = true;
    }
    header
}

/// The frames of `input`, stretched to `size`.
pub(crate) fn scaled<'a, B: Backend + 'a>(
    backend: &Rc<B>,
    input: Boxed<'a, B>,
    size: Shape,
) -> Boxed<'a, B> {
    let resize = Resize::stretch(input.header().size, size, Filter::Auto);
    attach(backend, input, resize.map(Step::Resize).into_iter().collect())
}

/// The stage that takes every frame of `input` through `steps`.
pub(super) fn attach<'a, B: Backend + 'a>(
    backend: &Rc<B>,
    input: Boxed<'a, B>,
    mut steps: Vec<Step<B>>,
) -> Boxed<'a, B> {
    // With no stage between, a decoder can make its frames right where they are wanted.
    if steps.is_empty() {
        return input;
    }
    let header = header_after(input.header(), &steps);
    let flattens = steps.iter().any(|step| matches!(step, Step::Flatten(_)));
    for step in steps.iter_mut().filter(|_| input.header().needs_steady_outline() && !flattens) {
        if let Step::Resize(how) = step {
            how.steady_outline();
        }
    }
    let backend = backend.clone();
    // A still has no next frame, and should not be held for one.
    let mut cache = (!header.is_still()).then(B::RowCache::default);
    map_frames(input, header, move |frames| {
        let apply = || Step::apply_all(&steps, &*backend, frames);
        match &mut cache {
            Some(cache) => backend.with_cache(cache, apply),
            None => apply(),
        }
    })
}
