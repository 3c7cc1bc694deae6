//! Chooses each frame's palette.
//!
//! Colours that fit go into the global palette, which only ever grows, or else into a local one.
//! Frames whose colours do not fit share a fitted palette, and keep it for as long as it serves,
//! so that colours do not shift from frame to frame.

use std::sync::Arc;

use super::quantise::{self, Points};
use crate::backend::Colours;
use crate::cpu::pixel::OPAQUE;
use crate::model::{Result, Watch};

/// Index 0 is transparent, which leaves this many colours.
const MOST: usize = 255;
/// Frames are fitted in groups of about this many drawn pixels.
const GROUP_PIXELS: u64 = 1 << 20;
/// A fitted palette serves on while its mean squared error is within this factor of what it was
/// at first, or is under `GOOD_ERROR`.
const DRIFT: f32 = 1.3;
const GOOD_ERROR: f32 = 6.0;
/// The global palette gains no shade within this squared distance, four levels a channel, of one
/// that it has.
const NEW_COLOUR_ERROR: u32 = 48;
/// A resize makes many close shades. While more frames are to come, they are taken exactly only
/// up to this many, lest they fill the global palette before it is known whether all will fit.
const FEW: usize = 32;

/// Where a batch's colours come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// They are the input's, and are kept wherever GIF can hold them.
    Source,
    /// A resize made them. `whole` says that the batch is the whole animation.
    Blended { whole: bool },
}

#[derive(Clone)]
pub(super) struct Choice {
    pub colours: Arc<[u32]>,
    pub global: bool,
    /// Every colour that the frame draws is in the palette.
    pub exact: bool,
    /// The palette's mean squared error.
    error: f32,
}

impl Choice {
    pub fn has_transparent(&self) -> bool {
        self.colours.len() <= MOST
    }

    /// The colours by GIF index; the transparent one is 0.
    pub fn table(&self) -> Vec<u32> {
        [&[0][..usize::from(self.has_transparent())], &self.colours].concat()
    }

    /// How much more error a pixel may have for being left as it is.
    pub fn slack(&self) -> u32 {
        if self.exact { 0 } else { (self.error / 2.0 + GOOD_ERROR) as u32 }
    }
}

#[derive(Default)]
pub(super) struct Palettes {
    global: Vec<u32>,
    fixed: bool,
    fitted: Option<Choice>,
    /// The palette of every frame, if that was chosen beforehand.
    pub only: Option<Choice>,
}

impl Palettes {
    /// With no palette but this. It has every colour, unless it was fitted to `points`.
    pub fn only(global: Vec<u32>, points: Option<&Points>) -> Self {
        let palettes = Self { global, fixed: true, ..Self::default() };
        let exact = || Choice {
            colours: palettes.global_colours().into(),
            global: true,
            exact: true,
            error: 0.0,
        };
        let only = points.map_or_else(exact, |points| palettes.inexact_global(points));
        Self { only: Some(only), ..palettes }
    }

    /// The global palette by GIF index. It grows no more.
    pub fn fix_global(&mut self) -> Vec<u32> {
        self.fixed = true;
        [&[0], self.global_colours()].concat()
    }

    fn global_colours(&self) -> &[u32] {
        if self.global.is_empty() { &[OPAQUE] } else { &self.global }
    }

    /// Makes sure that the global palette has all of `colours`, if it can within `most`.
    fn admit(&mut self, colours: &[u32], most: usize) -> bool {
        let mut known = self.global.clone();
        known.sort_unstable();
        let new: Vec<u32> =
            colours.iter().copied().filter(|colour| known.binary_search(colour).is_err()).collect();
        let fits = new.is_empty() || !self.fixed && self.global.len() + new.len() <= most;
        if fits {
            self.global.extend(new);
        }
        fits
    }

    fn inexact_global(&self, points: &Points) -> Choice {
        let colours = self.global_colours();
        Choice { colours: colours.into(), global: true, exact: false, error: points.error(colours) }
    }

    /// A palette for frames whose colours do not all fit.
    fn fit(&mut self, frames: &[&Colours]) -> Choice {
        let points = Points::of(frames);
        let serves = |choice: &&Choice| {
            points.error(&choice.colours) <= (choice.error * DRIFT).max(GOOD_ERROR)
        };
        if let Some(choice) = self.fitted.as_ref().filter(serves) {
            return choice.clone();
        }
        let room = if self.fixed { 0 } else { MOST - self.global.len() };
        let pixels = points.pixels();
        if room > 0 {
            let extra = quantise::palette(
                &points.unlike(&self.global, NEW_COLOUR_ERROR),
                room,
                pixels,
                self.global.len(),
                1,
            );
            if extra.len() < room || self.global.is_empty() {
                self.global.extend(extra);
                return self.fitted.insert(self.inexact_global(&points)).clone();
            }
        }
        let global = self.inexact_global(&points);
        let colours = quantise::palette(&points, MOST, pixels, 0, frames.len());
        let local = Choice {
            error: points.error(&colours),
            colours: colours.into(),
            global: false,
            exact: false,
        };
        let price = quantise::colour_price(frames.len()) * local.colours.len() as f64;
        self.fitted
            .insert(if f64::from(global.error - local.error) * pixels > price {
                local
            } else {
                global
            })
            .clone()
    }

    /// `opaque` tells whether a frame's colours cover its whole rectangle.
    pub fn choose(
        &mut self,
        frames: &[Colours],
        opaque: impl Fn(usize) -> bool,
        origin: Origin,
        watch: &Watch<'_>,
    ) -> Result<Vec<Choice>> {
        let exact = |colours: &[u32], global: bool| Choice {
            colours: colours.into(),
            global,
            exact: true,
            error: 0.0,
        };
        if let Origin::Blended { whole } = origin
            && let Some(sets) =
                frames.iter().map(|frame| frame.exact.as_deref()).collect::<Option<Vec<_>>>()
        {
            let mut all = sets.concat();
            all.sort_unstable();
            all.dedup();
            self.admit(&all, if whole { MOST } else { FEW });
        }
        let most = if origin == Origin::Source { MOST } else { 0 };
        let (mut choices, mut open) = (vec![None; frames.len()], Vec::new());
        for (frame, colours) in frames.iter().enumerate() {
            match colours.exact.as_deref() {
                Some(colours) if self.admit(colours, most) => {}
                Some(colours)
                    if origin == Origin::Source && (colours.len() <= MOST || opaque(frame)) =>
                {
                    choices[frame] = Some(exact(colours, false));
                }
                _ => open.push(frame),
            }
        }
        let mut open = &open[..];
        while !open.is_empty() {
            watch.check()?;
            let mut pixels = 0;
            let full = open.iter().position(|&frame| {
                pixels += u64::from(frames[frame].pixels);
                pixels >= GROUP_PIXELS
            });
            let group;
            (group, open) = open.split_at(full.map_or(open.len(), |last| last + 1));
            let choice = self.fit(&group.iter().map(|&frame| &frames[frame]).collect::<Vec<_>>());
            group.iter().for_each(|&frame| choices[frame] = Some(choice.clone()));
        }
        let global = exact(self.global_colours(), true);
        Ok(choices.into_iter().map(|choice| choice.unwrap_or_else(|| global.clone())).collect())
    }
}
