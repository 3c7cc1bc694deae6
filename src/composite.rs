//! The options of a `composite` job.

use crate::error::Result;
use crate::frame::Shape;
use crate::resize::{Edge, Filter, Fit, Layout};
use crate::units::{Area, Color, Length};

/// How to turn an input's frames into whole ones: optionally cropped, then resized, then laid on a
/// background.
///
/// ```
/// use frameseam::{Composite, Engine, Fit};
///
/// let gif = std::fs::read("samples/orbit.gif")?;
/// let options = Composite::new().width(48).height(48).fit(Fit::Cover);
/// let frames = Engine::new().composite(&gif, &options).frames()?.value;
/// assert_eq!(frames[0].pixels.len(), 48 * 48 * 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Composite {
    width: Option<Length>,
    height: Option<Length>,
    fit: Fit,
    crop: Option<Area>,
    pub(crate) filter: Filter,
    pub(crate) edge: Edge,
    pub(crate) background: Option<Color>,
}

impl Composite {
    /// Whole frames, unchanged.
    pub fn new() -> Self {
        Self::default()
    }

    /// The output's width. If no height is given, that follows the aspect ratio.
    pub fn width(self, width: impl Into<Length>) -> Self {
        Self { width: Some(width.into()), ..self }
    }

    /// The output's height. If no width is given, that follows the aspect ratio.
    pub fn height(self, height: impl Into<Length>) -> Self {
        Self { height: Some(height.into()), ..self }
    }

    /// How the picture goes into the box when both sides are given.
    pub fn fit(self, fit: Fit) -> Self {
        Self { fit, ..self }
    }

    /// The resampling filter.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// What the filter sees beyond the edges.
    pub fn edge(self, edge: Edge) -> Self {
        Self { edge, ..self }
    }

    /// Keeps only this part of the input. Percentages then refer to it.
    pub fn crop(self, area: Area) -> Self {
        Self { crop: Some(area), ..self }
    }

    /// Lays the frames, and any padding, on this colour.
    pub fn background(self, color: Color) -> Self {
        Self { background: Some(color), ..self }
    }

    pub(crate) fn layout(&self, input: Shape) -> Result<Layout> {
        let crop = self.crop.map_or(Ok(input.rect()), |area| area.within(input))?;
        let width = self.width.map(|width| width.of(crop.width())).transpose()?;
        let height = self.height.map(|height| height.of(crop.height())).transpose()?;
        Ok(Layout::new(crop, width, height, self.fit))
    }
}
