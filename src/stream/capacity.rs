//! What a destination can hold.

use crate::pixels::{Channels, Color, ColorInfo, Depth, Pace, Rate};

/// The end of a chain of stages fits the frames to this.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    /// The most bits a channel.
    pub depth: Depth,
    pub spaces: Spaces,
    /// The colour that it lays the frames on, if that is not white.
    pub background: Option<Color>,
    /// The rate at which it wants frames, if it has been given one.
    pub rate: Option<Rate>,
    /// `None` if any delay will do.
    pub pace: Option<Pace>,
}

/// The colour spaces that a destination takes.
#[derive(Clone, Copy)]
pub(crate) enum Spaces {
    /// Any: it takes bare samples.
    Any,
    Srgb,
    /// Those that it can name. It has room for a profile, and perhaps for more.
    Named {
        extras: Extras,
        has_grey_stills: bool,
    },
}

/// How a format can name a colour space, besides by a profile.
#[derive(Clone, Copy)]
pub(crate) enum Extras {
    None,
    /// Those of ITU-T H.273, for samples of the full range.
    CodePoints,
    /// PNG's, which can say all that any input does.
    Chunks,
}

impl Capacity {
    /// Of frames in memory, with 8 bits a channel.
    pub const FRAMES: Self =
        Self { depth: Depth::Eight, spaces: Spaces::Any, background: None, rate: None, pace: None };

    /// Whether frames can go there without being converted to sRGB.
    pub fn holds(&self, color: &ColorInfo, is_still: bool) -> bool {
        let space = &color.space;
        match self.spaces {
            _ if space.is_untagged() => true,
            Spaces::Any => true,
            Spaces::Srgb => false,
            Spaces::Named { extras, has_grey_stills } => {
                let is_grey = color.grey && has_grey_stills && is_still;
                let written = if is_grey { Channels::Grey } else { Channels::Rgb };
                let is_told_by_extras = match extras {
                    Extras::None => false,
                    Extras::CodePoints => space.cicp.is_some_and(|cicp| cicp.is_full_range),
                    Extras::Chunks => true,
                };
                (is_told_by_extras || space.is_told_by_profile())
                    && space.channels().is_none_or(|described| described == written)
                    && self.background.is_none_or(|color| space.adopt(color).is_some())
            }
        }
    }
}
