//! The `invert` effect.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::step::{self, Step};
use super::{Context, Operator, Stage};
use crate::backend::Backend;
use crate::runtime::Result;
use crate::stream::Boxed;

/// Inverts colours, as the CSS filter `invert(1)` does. Alpha stays as it is. The filter is defined
/// on sRGB, so a picture in another colour space is converted first.
///
/// ```
/// use frameseam::{Engine, Input, Invert};
///
/// let job = Engine::new().job(Input::rgba(1, 1, &[255, 200, 0, 128])).then(Invert::new());
/// assert_eq!(job.frames()?.value[0].pixels, [0, 55, 255, 128]);
/// # Ok::<(), frameseam::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "Invert the colours, after the resize and before any overlay")]
#[non_exhaustive]
#[must_use]
pub struct Invert {}

impl Invert {
    /// It has no options.
    pub fn new() -> Self {
        Self {}
    }
}

impl Operator for Invert {
    fn plan(&self, stage: &mut Stage) -> Result<()> {
        if !stage.header.color.space.is_untagged() {
            stage.add_color_conversion();
        }
        stage.add_pass();
        Ok(())
    }

    fn open<'a, B: Backend + 'a>(
        &self,
        context: &mut Context<B>,
        input: Boxed<'a, B>,
    ) -> Result<Boxed<'a, B>> {
        let to_srgb = Step::to_srgb(&*context.backend, input.header());
        let invert = Step::Effect("invert", B::invert);
        Ok(step::attach(&context.backend, input, vec![to_srgb, invert]))
    }
}
