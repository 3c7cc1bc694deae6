//! The `effects` operation: a list of changes that move no pixel.

mod filters;
mod matrices;

use super::step::{self, Step};
use super::{Context, Operator, Prepare, Stage};
use crate::backend::Backend;
use crate::backend::params::{Boxes, MAX_COLOR_MATRICES, Recoloring, Sharpening};
use crate::options::Effects;
use crate::pixels::{Curves, Depth, Resize};
use crate::runtime::{Need, Result, Runtime};
use crate::stream::Boxed;

/// Seconds on one core, for each pixel.
const BLUR_COST: f64 = 25e-9;
const SHARPEN_COST: f64 = 15e-9;
const SHARPEN_TAP_COST: f64 = 0.5e-9;
const PIXELATE_COST: f64 = 8e-9;
const MATRIX_COST: f64 = 1e-9;

#[derive(Clone)]
enum Effect {
    Blur(Boxes),
    Sharpen(Box<Sharpening>),
    Pixelate(u32),
    /// One pass.
    Recolor(Vec<Recoloring>),
}

/// Effects whose options have been checked.
#[derive(Clone, Default)]
pub(crate) struct EffectList {
    effects: Vec<Effect>,
    makes_grey: bool,
    /// A warning for each option that is too small to do anything.
    ignored: Vec<&'static str>,
}

impl EffectList {
    pub(super) fn new(options: &Effects) -> Result<Self> {
        let mut list = Self { makes_grey: options.grayscale, ..Self::default() };
        match options.blur.checked("blur")?.map(filters::boxes) {
            Some(Some(boxes)) => list.effects.push(Effect::Blur(boxes)),
            Some(None) => list.ignored.push("`blur` has no effect below 0.8"),
            None => {}
        }
        match options.sharpen.checked("sharpen")?.map(filters::sharpening) {
            Some(Some(how)) => list.effects.push(Effect::Sharpen(how.into())),
            Some(None) => list.ignored.push("`sharpen` has no effect below 0.5"),
            None => {}
        }
        list.effects.extend(options.pixelate.filter(|&side| side > 1).map(Effect::Pixelate));
        let matrices = [
            options.brightness.checked("brightness")?.map(matrices::brightness),
            options.contrast.checked("contrast")?.map(matrices::contrast),
            options.saturation.checked("saturation")?.map(matrices::saturate),
            options.hue.checked("hue")?.map(matrices::hue_rotate),
            options.grayscale.then(matrices::grayscale),
            options.invert.then(matrices::invert),
        ];
        matrices.into_iter().flatten().for_each(|matrix| list.add_matrix(matrix));
        Ok(list)
    }

    fn add_matrix(&mut self, matrix: Recoloring) {
        match self.effects.last_mut() {
            Some(Effect::Recolor(pass)) if pass.len() < MAX_COLOR_MATRICES as usize => {
                pass.push(matrix)
            }
            _ => self.effects.push(Effect::Recolor(vec![matrix])),
        }
    }

    /// Makes it go on as `later` does. Colour effects that become neighbours share their pass.
    pub(super) fn append(&mut self, later: Self) {
        for effect in later.effects {
            match effect {
                Effect::Recolor(pass) => pass.into_iter().for_each(|it| self.add_matrix(it)),
                other => self.effects.push(other),
            }
        }
        self.makes_grey |= later.makes_grey;
        self.ignored.extend(later.ignored);
    }
}

impl Prepare for Effects {
    type Prepared = EffectList;

    fn prepare(self, _: &Runtime<'_>) -> Result<EffectList> {
        EffectList::new(&self)
    }
}

impl Effect {
    fn plan(&self, stage: &mut Stage) {
        let size = stage.header.size;
        let seconds = match self {
            Self::Blur(_) => {
                for size in [size, size.transposed()] {
                    stage.add_pass_of(size, Depth::Sixteen);
                    stage.add_pass_of(size, stage.header.depth);
                }
                stage.add_lines(2);
                BLUR_COST
            }
            Self::Sharpen(how) => {
                stage.add_curves();
                stage.add_pass_of(size, Depth::Sixteen);
                stage.add_pass();
                stage.add_lines(1);
                SHARPEN_COST + SHARPEN_TAP_COST * f64::from(2 * how.reach + 1)
            }
            Self::Pixelate(_) => {
                // Either of its two resamplings may be done on transposed frames.
                for _ in 0..2 {
                    stage.add_taps(size, size);
                    stage.add_pass_of(size.transposed(), stage.header.depth);
                    stage.add_pass();
                }
                PIXELATE_COST
            }
            Self::Recolor(pass) => {
                stage.add_srgb_conversion();
                stage.add_pass();
                MATRIX_COST * pass.len() as f64
            }
        };
        stage.add_work(seconds * stage.pixels());
    }

    fn open<'a, B: Backend + 'a>(
        &self,
        context: &Context<B>,
        input: Boxed<'a, B>,
        makes_grey: bool,
    ) -> Boxed<'a, B> {
        let header = input.header();
        let steps = match self {
            Self::Blur(boxes) => vec![Step::Blur(*boxes)],
            Self::Sharpen(how) => {
                vec![Step::Sharpen(how.clone(), Curves::of(&header.color.space, header.depth))]
            }
            Self::Pixelate(side) => vec![Step::Resize(Resize::pixelate(header.size, *side))],
            Self::Recolor(pass) => vec![
                Step::to_srgb(&*context.backend, header),
                Step::Recolor { matrices: pass.clone(), makes_grey },
            ],
        };
        step::attach(&context.backend, input, steps)
    }
}

impl Operator for EffectList {
    fn plan(&self, stage: &mut Stage) -> Result<()> {
        self.effects.iter().for_each(|effect| effect.plan(stage));
        Ok(())
    }

    fn open<'a, B: Backend + 'a>(
        &self,
        context: &mut Context<B>,
        input: Boxed<'a, B>,
    ) -> Result<Boxed<'a, B>> {
        self.ignored.iter().for_each(|&message| context.backend.runtime().report.ignored(message));
        Ok(self.effects.iter().fold(input, |stream, it| it.open(context, stream, self.makes_grey)))
    }
}

impl Stage {
    /// Adds so many lines of four floats a pixel, for each thread.
    fn add_lines(&mut self, lines: u64) {
        let longer_side = self.header.size.width.max(self.header.size.height);
        self.need += Need::backend(16 * lines * u64::from(longer_side)) * self.conditions.threads;
    }
}
