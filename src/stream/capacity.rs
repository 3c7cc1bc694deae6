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
    /// Those that it can name. It has room for a profile, and perhaps for PNG's colour chunks.
    Named {
        has_chunks: bool,
        has_grey_stills: bool,
    },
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
            Spaces::Named { has_chunks, has_grey_stills } => {
                let is_grey = color.grey && has_grey_stills && is_still;
                let written = if is_grey { Channels::Grey } else { Channels::Rgb };
                (has_chunks || space.is_told_by_profile())
                    && space.channels().is_none_or(|described| described == written)
                    && self.background.is_none_or(|color| space.adopt(color).is_some())
            }
        }
    }
}
