//! Fits a palette, with alpha, to pictures that have too many colours.

use crate::backend::params::{Pricing, Reduction, SEEN_CLEAR, SEEN_COLOUR, SEEN_OPAQUE};
use crate::backend::{Fitting, GifWriting, Survey};
use crate::cpu::pixel::{OPAQUE, PERCEIVED_SCALES, channel, compose, perceived};
use crate::encode::Encoding;
use crate::runtime::Result;

/// A colour with this much alpha stands mostly for opaque pixels, and is made opaque itself.
const NEARLY_OPAQUE: u32 = 0xf8 << 24;
/// With more colours than this, an animation spends one on leaving pixels as they are.
const FEW_COLOURS: u16 = 4;
/// An animation's pixel may keep its colour at this much more error, and half of the palette's mean.
const SLACK: u32 = 6;

/// What is known of the pictures that a palette is for.
pub(super) struct Subject<'a, B: GifWriting> {
    pub survey: &'a Survey,
    /// Of their perceived pixels.
    pub sample: &'a B::Sample,
    pub is_animation: bool,
}

/// At most `max` colours.
pub(super) fn fit<B: GifWriting>(
    backend: &B,
    &Subject { survey, sample, is_animation }: &Subject<'_, B>,
    max: u16,
    encoding: &Encoding,
) -> Result<Reduction> {
    let has_zero = survey.has(SEEN_CLEAR) || is_animation && max > FEW_COLOURS;
    // The number of colours has been asked for, so they cost nothing.
    let pricing = Pricing {
        pixels: 1,
        colour_price: 0,
        max_colours: u32::from(max) - u32::from(has_zero),
        others: 0,
        pixel_price: 0,
        twin_distance: 0,
    };
    let fitted = backend.fit_palette(sample, &Fitting { known: &[], tolerated: 0, pricing })?;
    let mut colours: Vec<u32> = fitted.into_iter().map(straight).collect();
    if !survey.has(SEEN_COLOUR) {
        colours
            .iter_mut()
            .for_each(|colour| *colour = compose(|_| channel(*colour, 1), *colour >> 24));
    }
    if survey.has(SEEN_OPAQUE) {
        let most_opaque = colours.iter().copied().max().unwrap_or(0);
        let nearly = colours.iter_mut().filter(|colour| **colour >= most_opaque.min(NEARLY_OPAQUE));
        nearly.for_each(|colour| *colour |= OPAQUE);
    }
    colours.extend(has_zero.then_some(0));
    colours.sort_unstable();
    colours.dedup();

    let mut reduction = Reduction {
        colours: [0; _],
        count: colours.len() as u32,
        first_opaque: colours.partition_point(|&colour| colour < OPAQUE) as u32,
        dither: (!encoding.no_dither).into(),
        slack: 0,
    };
    reduction.colours[..colours.len()].copy_from_slice(&colours);
    if is_animation && colours != [0] {
        let shown = colours.iter().filter(|&&colour| colour != 0).map(|&colour| perceived(colour));
        let misfit = backend.measure_misfit(sample, &shown.collect::<Vec<_>>())?;
        reduction.slack = SLACK + misfit.error / misfit.samples.max(1) / 2;
    }
    Ok(reduction)
}

/// Undoes `perceived`. That gives some pairs of levels the same value. Of those, it takes one that is
/// at an end of the range, or else the one that is closer to grey.
fn straight(colour: u32) -> u32 {
    let alpha = (colour >> 24).max(1);
    let estimate = |c: u32| {
        let on_grey = channel(colour, c) * 16 * 255 / PERCEIVED_SCALES[c as usize];
        ((on_grey.saturating_sub(128 * (255 - alpha)) + alpha / 2) / alpha).min(255)
    };
    let best = |c: u32| {
        let near = estimate(c).saturating_sub(1)..=(estimate(c) + 1).min(255);
        near.min_by_key(|&level| {
            let error =
                channel(perceived(compose(|_| level, alpha)), c).abs_diff(channel(colour, c));
            (error, level % 255 != 0, level.abs_diff(estimate(1)))
        })
    };
    compose(|c| best(c).unwrap_or(0), alpha)
}
