//! Places a still in its image of a tensor. The engine adds this operation, and no front end names it.

use super::step::{self, Step};
use super::{Context, Operator, Stage};
use crate::backend::Backend;
use crate::pixels::{Color, Edge, Filtering, Layout, Orientation, Shape, Transform};
use crate::runtime::{Error, Result};
use crate::stream::{Boxed, Header};

#[derive(Clone)]
pub(crate) struct Place {
    pub transform: Transform,
    /// Of the image.
    pub size: Shape,
    pub filtering: Filtering,
    pub background: Color,
    pub drops_alpha: bool,
}

impl Place {
    fn layout(&self, input: &Header) -> Result<Layout> {
        if self.transform.source != [input.size.width, input.size.height] {
            return Err(Error::options(
                "a job with `remove` or `trim` gives a size that is not known beforehand; give its frames instead",
            ));
        }
        Ok(self.transform.layout(self.size))
    }
}

impl Operator for Place {
    fn plan(&self, stage: &mut Stage) -> Result<()> {
        let layout = self.layout(&stage.header)?;
        stage.shrink_factor = layout.shrink_factor(self.filtering.filter, Edge::Clamp);
        if !stage.header.color.no_alpha {
            stage.add_color_conversion();
            stage.add_pass();
        }
        stage.add_resize_by(layout, self.filtering);
        stage.add_color_conversion();
        stage.add_pass();
        stage.add_pass();
        Ok(())
    }

    /// Transparency goes before the resize, as it does where Pillow is used. Colours are converted before
    /// they meet the background, and otherwise where there are fewest pixels.
    fn open<'a, B: Backend + 'a>(
        &self,
        context: &mut Context<B>,
        mut input: Boxed<'a, B>,
    ) -> Result<Boxed<'a, B>> {
        let header = input.header().clone();
        let layout = self.layout(&header)?;
        let shrink = input.shrink(layout.shrink_factor(self.filtering.filter, Edge::Clamp));
        if let Some(resize) = layout.fixed(self.filtering) {
            input.want_only(resize.window());
        }
        let converts = !context.capacity.holds(&header.color, true);
        let mut to_srgb = converts.then(|| Step::to_srgb(&*context.backend, &header));
        let mut steps = Vec::new();
        match header.color.no_alpha {
            true => {}
            false if self.drops_alpha => steps.push(Step::DropAlpha),
            false => {
                steps.extend(to_srgb.take().into_iter().chain([Step::Flatten(self.background)]))
            }
        }
        steps.extend(
            layout.after(shrink).resize(header.size, self.filtering, Edge::Clamp).map(Step::Resize),
        );
        steps.extend(to_srgb);
        if layout.pads() {
            steps.push(Step::Flatten(self.background));
        }
        if self.transform.is_flipped {
            steps.push(Step::Flip(Orientation { flips_x: true, ..Orientation::default() }));
        }
        context.trace(input.header().size, shrink, &steps)?;
        Ok(step::attach(&context.backend, input, steps))
    }
}
