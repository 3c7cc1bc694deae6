//! The options of the `composite` operation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Area, Color, Layout, Length, Result, Shape, choices};

choices! {
    /// How a picture goes into a box when both a width and a height are given.
    #[derive(Default)]
    Fit {
        /// Keeps the aspect ratio; the result is as large as fits in the box.
        #[default]
        Inside = "inside",
        /// Keeps the aspect ratio and fills the box, cropping what sticks out.
        Cover = "cover",
        /// Keeps the aspect ratio and pads the picture to the box.
        Contain = "contain",
        /// Stretches the picture to the box.
        Fill = "fill",
    }
}

choices! {
    /// How pixels are resampled. Every filter works on premultiplied colour.
    #[derive(Default)]
    Filter {
        /// `Linear` to enlarge, `Area` to shrink by up to 2.5 times, `Lanczos` beyond that.
        #[default]
        Auto = "auto",
        /// Copies the nearest pixel, for pixel art.
        Nearest = "nearest",
        /// Interpolates between four pixels, on the GPU's texture units. It aliases past 2 times down.
        Linear = "linear",
        /// Averages the pixels that each output pixel covers.
        Area = "area",
        /// Lanczos with three lobes: the sharpest, with the least aliasing.
        Lanczos = "lanczos",
    }
}

choices! {
    /// What a filter sees beyond the picture's edges.
    #[derive(Default)]
    Edge {
        /// The edge pixels, repeated.
        #[default]
        Clamp = "clamp",
        /// Transparency.
        Border = "border",
    }
}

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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "Crops frames, then resizes them, then lays them on a background")]
#[must_use]
pub struct Composite {
    /// Width, in pixels or percent; a side not given follows the aspect ratio
    width: Option<Length>,
    /// Height, in pixels or percent
    height: Option<Length>,
    /// How the picture goes into the box when both sides are given
    fit: Fit,
    /// The resampling filter; auto is linear up, area down, and lanczos far down
    pub(crate) filter: Filter,
    /// What the filter sees past the edges: the edge pixels, or transparency
    pub(crate) edge: Edge,
    /// Keep only this rectangle (or X,Y,W,H), before resizing
    crop: Option<Area>,
    /// Lay the frames on this CSS colour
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
