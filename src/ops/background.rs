//! Puts a background behind frames, and fills their padding.

use super::step::Step;
use super::{Context, Stage};
use crate::backend::Backend;
use crate::options::Background;
use crate::pixels::{Color, Layout, Rect, Resize};
use crate::runtime::Result;
use crate::stream::Header;

/// What padding is filled with.
pub(super) enum Backdrop {
    /// A colour in the frames' own space. Any transparency in the picture itself stays.
    Ground {
        color: Color,
        picture: Rect,
    },
    Blur(Resize),
}

impl Backdrop {
    pub fn apply<B: Backend>(&self, backend: &B, frames: &B::Frames) -> Result<B::Frames> {
        match self {
            Self::Ground { color, picture } => {
                backend.underlay(frames, &backend.flatten(frames, *color)?, *picture)
            }
            Self::Blur(blur) => {
                backend.underlay(frames, &backend.resize(frames, blur)?, Rect::at(0, 0, 0, 0))
            }
        }
    }
}

/// The steps that put `background` behind frames of `input`, once `layout` has placed them.
pub(super) fn steps<B: Backend>(
    context: &Context<B>,
    input: &Header,
    layout: Layout,
    background: Option<Background>,
) -> Vec<Step<B>> {
    match background {
        Some(Background::Color(color)) => lay_on(context, input, color),
        Some(Background::Blur) if layout.pads() => {
            let blur = Resize::blurred_cover(layout.picture(), layout.output(input.size));
            vec![Step::Backdrop(Backdrop::Blur(blur))]
        }
        Some(Background::Blur) | None => Vec::new(),
    }
}

/// The frames and the colour meet in the frames' own colour space if that has the colour and the
/// output will keep it, and otherwise in sRGB.
pub(super) fn lay_on<B: Backend>(
    context: &Context<B>,
    input: &Header,
    color: Color,
) -> Vec<Step<B>> {
    let is_kept = context.capacity.holds(&input.color, input.is_still());
    match input.color.space.adopt(color).filter(|_| is_kept) {
        Some(adopted) => vec![Step::Flatten(adopted)],
        None => vec![Step::to_srgb(&*context.backend, input), Step::Flatten(color)],
    }
}

impl Stage {
    /// Adds the memory of [`steps`].
    pub(super) fn add_background(&mut self, background: Background) {
        match background {
            Background::Color(_) => {
                self.add_srgb_conversion();
                self.add_pass();
            }
            Background::Blur => self.add_backdrop(),
        }
    }

    /// The backdrop and the result. A blur's two filters have fewer taps than two resizes.
    pub(super) fn add_backdrop(&mut self) {
        for _ in 0..2 {
            self.add_taps(self.header.size, self.header.size);
            self.add_pass();
        }
    }
}
