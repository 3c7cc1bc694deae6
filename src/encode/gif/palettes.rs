//! Chooses each frame's palette.
//!
//! Colours that fit go into the global palette, which only ever grows, or else into a local one.
//! Frames whose colours do not fit share a fitted palette, and keep it for as long as it serves,
//! so that colours do not shift from frame to frame.

use std::sync::Arc;

use crate::backend::params::Pricing;
use crate::backend::{Colours, Drawing, Fitting, GifWriting};
use crate::cpu::pixel::OPAQUE;
use crate::runtime::Result;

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
/// Text and drawings have up to about this many shades after a resize. If a whole animation has no
/// more, they are taken exactly. More would widen every code by a bit.
const SEVERAL: usize = 127;
/// A palette that is fitted to a resize's colours has at most this many. In film the last few would
/// mostly follow its grain: they add 3% in bytes, for a third of a decibel.
const MOST_BLENDED: usize = 232;

/// The squared error that a colour must save to earn its 24 bits in one palette.
const COLOUR_PRICE: u64 = 24 * 40;
/// See `Pricing`.
const PIXEL_PRICE: u32 = 4;
const TWIN_DISTANCE: u32 = 6;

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

    fn exact(colours: &[u32], global: bool) -> Self {
        Self { colours: colours.into(), global, exact: true, error: 0.0 }
    }

    /// Whether it was fitted to something that needs few colours, as text and drawings do.
    pub fn is_for_graphics(&self) -> bool {
        !self.exact && self.colours.len() <= SEVERAL && self.error <= 2.0 * GOOD_ERROR
    }

    /// How much more error a pixel may have for being left as it is.
    pub fn slack(&self) -> u32 {
        if self.exact { 0 } else { (self.error / 2.0 + GOOD_ERROR) as u32 }
    }
}

/// The pixels that some frames draw, as a backend has sampled them.
pub(super) struct Sampled<'a, B: GifWriting> {
    backend: &'a B,
    sample: B::Sample,
    pixels: u64,
}

impl<'a, B: GifWriting> Sampled<'a, B> {
    pub fn new(backend: &'a B) -> Result<Self> {
        Ok(Self { backend, sample: backend.new_sample()?, pixels: 0 })
    }

    /// `pixels` is the number that they draw in all.
    pub fn add(&mut self, drawings: &[Drawing<B::Frames>], pixels: u64) -> Result<()> {
        self.pixels += pixels;
        self.backend.add_to_sample(&mut self.sample, drawings)
    }

    /// The mean squared error of mapping them to `palette`.
    fn error(&self, palette: &[u32]) -> Result<f32> {
        let misfit = self.backend.measure_misfit(&self.sample, palette)?;
        Ok(misfit.error as f32 / misfit.samples.max(1) as f32)
    }

    fn choice(&self, colours: &[u32], global: bool) -> Result<Choice> {
        Ok(Choice { colours: colours.into(), global, exact: false, error: self.error(colours)? })
    }

    /// Up to `max` colours to add to those `known`, in a palette that is stored `copies` times. Each must
    /// save more error than its cost in bits is worth.
    pub fn fit(&self, known: &[u32], max: usize, copies: usize) -> Result<Vec<u32>> {
        let pricing = Pricing {
            pixels: self.pixels.max(1),
            colour_price: COLOUR_PRICE * copies as u64,
            max_colours: max as u32,
            others: known.len() as u32,
            pixel_price: PIXEL_PRICE,
            twin_distance: TWIN_DISTANCE,
        };
        let fitting = Fitting { known, tolerated: NEW_COLOUR_ERROR, pricing };
        self.backend.fit_palette(&self.sample, &fitting)
    }
}

#[derive(Default)]
pub(super) struct Palettes {
    global: Vec<u32>,
    /// The same colours, to search.
    sorted: Vec<u32>,
    fixed: bool,
    fitted: Option<Choice>,
    /// The palette of every frame, if that was chosen beforehand.
    pub only: Option<Choice>,
}

impl Palettes {
    /// With no palette but this. It has every colour, unless it was fitted to something `sampled`.
    pub fn only<B: GifWriting>(global: Vec<u32>, sampled: Option<&Sampled<'_, B>>) -> Result<Self> {
        let palettes = Self { global, fixed: true, ..Self::default() };
        let only = match sampled {
            Some(sampled) => sampled.choice(palettes.global_colours(), true)?,
            None => Choice::exact(palettes.global_colours(), true),
        };
        Ok(Self { only: Some(only), ..palettes })
    }

    /// The global palette by GIF index. It grows no more.
    pub fn fix_global(&mut self) -> Vec<u32> {
        self.fixed = true;
        [&[0], self.global_colours()].concat()
    }

    fn global_colours(&self) -> &[u32] {
        if self.global.is_empty() { &[OPAQUE] } else { &self.global }
    }

    fn extend_global(&mut self, colours: &[u32]) {
        self.global.extend(colours);
        self.sorted.extend(colours);
        self.sorted.sort_unstable();
    }

    /// Makes sure that the global palette has all of `colours`, if it can within `max`.
    fn admit(&mut self, colours: &[u32], max: usize) -> bool {
        let room = if self.fixed { 0 } else { max.saturating_sub(self.global.len()) };
        let is_new = |colour: &u32| self.sorted.binary_search(colour).is_err();
        let new: Vec<u32> = colours.iter().copied().filter(is_new).take(room + 1).collect();
        let fits = new.len() <= room;
        if fits && !new.is_empty() {
            self.extend_global(&new);
        }
        fits
    }

    /// Takes a resize's colours as they are, if all `frames` together have at most `max`.
    fn admit_all(&mut self, frames: &[Colours], max: usize) {
        let mut all = Some(Vec::new());
        for frame in frames {
            all = all.zip(frame.exact.as_deref()).and_then(|(all, own)| union(all, own, MOST));
        }
        if let Some(all) = all {
            self.admit(&all, max);
        }
    }

    /// One palette for `frames` frames whose colours do not all fit.
    fn fit<B: GifWriting>(
        &mut self,
        sampled: &Sampled<'_, B>,
        frames: usize,
        origin: Origin,
    ) -> Result<Choice> {
        if let Some(fitted) = &self.fitted
            && sampled.error(&fitted.colours)? <= (fitted.error * DRIFT).max(GOOD_ERROR)
        {
            return Ok(fitted.clone());
        }
        let max = if origin == Origin::Source { MOST } else { MOST_BLENDED };
        let room = if self.fixed { 0 } else { max.saturating_sub(self.global.len()) };
        if room > 0 {
            let extra = sampled.fit(&self.global, room, 1)?;
            if extra.len() < room || self.global.is_empty() {
                self.extend_global(&extra);
                return sampled.choice(self.global_colours(), true);
            }
        }
        let global = sampled.choice(self.global_colours(), true)?;
        let local = sampled.choice(&sampled.fit(&[], max, frames)?, false)?;
        let price = COLOUR_PRICE * (frames * local.colours.len()) as u64;
        let saved = f64::from(global.error - local.error) * sampled.pixels as f64;
        Ok(if saved > price as f64 { local } else { global })
    }

    /// Fits palettes to the `open` frames, a group at a time.
    fn fit_groups<B: GifWriting>(
        &mut self,
        backend: &B,
        drawings: &[Drawing<B::Frames>],
        colours: &[Colours],
        mut open: &[usize],
        choices: &mut [Option<Choice>],
        origin: Origin,
    ) -> Result<()> {
        while !open.is_empty() {
            backend.runtime().stop.check()?;
            let mut pixels = 0;
            let full = open.iter().position(|&frame| {
                pixels += u64::from(colours[frame].pixels);
                pixels >= GROUP_PIXELS
            });
            let group;
            (group, open) = open.split_at(full.map_or(open.len(), |last| last + 1));
            let mut sampled = Sampled::new(backend)?;
            sampled
                .add(&Vec::from_iter(group.iter().map(|&frame| drawings[frame].clone())), pixels)?;
            self.fitted = Some(self.fit(&sampled, group.len(), origin)?);
            group.iter().for_each(|&frame| choices[frame] = self.fitted.clone());
        }
        Ok(())
    }

    pub fn choose<B: GifWriting>(
        &mut self,
        backend: &B,
        drawings: &[Drawing<B::Frames>],
        origin: Origin,
    ) -> Result<Vec<Choice>> {
        if let Some(only) = &self.only {
            return Ok(vec![only.clone(); drawings.len()]);
        }
        let find = |whole| backend.stage("find colours", || backend.find_colours(drawings, whole));
        let colours = find(false)?;
        // 256 colours leave no index for transparency, so they must cover the whole rectangle.
        let is_full = |frame: &Colours| frame.exact.as_ref().is_some_and(|own| own.len() > MOST);
        let asks = origin == Origin::Source && colours.iter().any(is_full);
        let whole = if asks { find(true)? } else { Vec::new() };
        let is_opaque = |frame: usize| whole[frame].exact.is_some();

        backend.runtime().stage("palettes", || {
            if let Origin::Blended { whole } = origin {
                self.admit_all(&colours, if whole { SEVERAL } else { FEW });
            }
            let max = if origin == Origin::Source { MOST } else { 0 };
            let mut choices = vec![None; colours.len()];
            let mut open = Vec::new();
            for (frame, own) in colours.iter().enumerate() {
                match own.exact.as_deref() {
                    Some(exact) if self.admit(exact, max) => {}
                    Some(exact)
                        if origin == Origin::Source && (!is_full(own) || is_opaque(frame)) =>
                    {
                        choices[frame] = Some(Choice::exact(exact, false));
                    }
                    _ => open.push(frame),
                }
            }
            self.fit_groups(backend, drawings, &colours, &open, &mut choices, origin)?;
            let global = Choice::exact(self.global_colours(), true);
            Ok(choices.into_iter().map(|choice| choice.unwrap_or_else(|| global.clone())).collect())
        })
    }
}

/// Of two sorted sets; `None` if there are more than `max`.
pub(in crate::encode) fn union(mut all: Vec<u32>, more: &[u32], max: usize) -> Option<Vec<u32>> {
    all.extend(more);
    all.sort();
    all.dedup();
    (all.len() <= max).then_some(all)
}
