//! The options of the `composite` operation.

use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::area::{Distance, Sides};
use super::values::{Aspect, Share};
use crate::options::{Area, Background, Effects, Focus, Gravity, Length, Subjects, Temporal};
use crate::pixels::{
    Color, Edge, Filter, FilterLike, Filtering, Fit, Importance, Layout, Orientation, Rect, Shape,
};
use crate::runtime::{Result, choices};

choices! {
    /// A turn, clockwise.
    #[derive(Default)]
    Rotation {
        /// No turn.
        #[default]
        None = "0",
        /// By 90 degrees.
        Right = "90",
        /// By 180 degrees.
        Half = "180",
        /// By 270 degrees.
        Left = "270",
    }
}

choices! {
    /// A mirroring.
    #[derive(Default)]
    Flip {
        /// None.
        #[default]
        None = "none",
        /// Left and right change places.
        Horizontal = "horizontal",
        /// Top and bottom change places.
        Vertical = "vertical",
    }
}

/// How to turn an input's frames into whole ones: optionally rotated, flipped, cropped, trimmed,
/// resized, given effects and round corners, padded, and laid on a background, in that order.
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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[setters(strip_option)]
#[serde(default, deny_unknown_fields)]
#[schemars(
    description = "Turns frames, crops, resizes and pads them, and lays them on a background"
)]
#[must_use]
pub struct Composite {
    /// The output's width, in pixels or percent. If only one side is given, the other keeps the aspect ratio
    #[setters(into)]
    width: Option<Length>,
    /// The output's height, in pixels or percent
    #[setters(into)]
    height: Option<Length>,
    /// Crop to this aspect ratio. With a fit of contain or fill, pad or stretch to it instead
    #[setters(skip)]
    aspect: Option<Aspect>,
    /// How to fit the picture when both a width and a height are given
    fit: Fit,
    /// Never scale up: a picture that is too small gives a smaller output, or more padding
    #[setters(skip)]
    no_enlarge: bool,
    /// Which part a crop keeps, or where the picture lies in its padding. With smart, the crop keeps the subject. With a focal point such as 30%,60%, it is centred there
    #[setters(skip)]
    pub(crate) gravity: Focus,
    /// How smart gravity finds subjects
    pub(crate) subjects: Subjects,
    /// A grey picture of any size that tells smart gravity what matters. White matters most
    #[schemars(extend("x-file" = "importance"))]
    #[setters(skip)]
    pub(crate) importance: Option<Importance>,
    /// For smart gravity on an animation: whether all frames share one crop, or the crop follows the subject
    #[schemars(extend("enum" = ["shared", "follow"]))]
    pub(crate) temporal: Temporal,
    /// The resampling filter. With auto it is linear to enlarge, area to shrink, and lanczos to shrink far. With bilinear and bicubic the pixels are Pillow's
    pub(crate) filter: Filter,
    /// Whose rounding the filters bilinear and bicubic follow: Pillow's up to version 12, Pillow 13's, or torchvision's for tensors
    filter_like: FilterLike,
    /// Resize in linear light, so that stars and fine patterns keep their brightness
    pub(crate) linear_light: bool,
    /// What the filter sees past the picture's edges: clamp repeats the edge pixels, and border is transparent
    pub(crate) edge: Edge,
    /// Turn clockwise by this many degrees. Every other option refers to the turned picture
    rotate: Rotation,
    /// Mirror the picture, after any rotation
    flip: Flip,
    /// Keep only this rectangle, before resizing. Each number is pixels or percent. It may also be written X,Y,W,H
    crop: Option<Area>,
    /// Take away a plain border, whose colour may vary by this many levels of 255. 10 suits a JPEG
    #[schemars(extend("x-form" = "LEVELS"))]
    pub(crate) trim: Option<u8>,
    /// Effects for the resized picture. They leave its padding and background as they are
    pub(crate) effects: Effects,
    /// Round the picture's corners, by pixels or a percentage of its shorter side. 50% makes a square a circle
    #[setters(skip)]
    pub(crate) radius: Distance,
    /// Add this many pixels above, right of, below and left of the result. As in CSS, one number or two will do
    #[setters(skip)]
    pub(crate) pad: Sides,
    /// Put this CSS colour behind the frames, their round corners and any padding. With blur, the padding is a blurred copy of the picture
    #[setters(skip)]
    pub(crate) background: Option<Background>,
}

impl Composite {
    /// Whole frames, unchanged.
    pub fn new() -> Self {
        Self::default()
    }

    /// The output's proportions, which are reached by cropping unless the fit is `Contain` or
    /// `Fill`. With one side given this sets the other; with none, one side stays as it is.
    pub fn aspect(self, width: f64, height: f64) -> Self {
        Self { aspect: Some(Aspect { across: width, down: height }), ..self }
    }

    /// Which part a crop keeps, or where the picture lies in its padding.
    pub fn gravity(self, gravity: Gravity) -> Self {
        Self { gravity: Focus::Named(gravity), ..self }
    }

    /// In place of a gravity: a crop has this point as near to its middle as it can. `x` and `y` are
    /// shares of the picture's width and height, from 0 to 1.
    pub fn focal_point(self, x: f64, y: f64) -> Self {
        Self { gravity: Focus::Point([Share(x), Share(y)]), ..self }
    }

    /// Rounds the picture's corners. A percentage refers to its shorter side, and half of that is the most.
    pub fn radius(self, radius: impl Into<Length>) -> Self {
        Self { radius: radius.into().into(), ..self }
    }

    /// Adds so many pixels on each side of the result. They are transparent, unless there is a background.
    pub fn pad(self, top: u32, right: u32, bottom: u32, left: u32) -> Self {
        Self { pad: Sides { top, right, bottom, left }, ..self }
    }

    /// Tells [`Gravity::Smart`] what matters in the input, so that it looks for nothing.
    pub fn importance(self, importance: &Importance) -> Self {
        Self { importance: Some(importance.clone()), ..self }
    }

    /// Whether a picture that is too small is scaled up. If not, [`Fit::Contain`] pads it more, and
    /// [`Fit::Cover`] gives the largest crop with the box's proportions. Default: yes.
    pub fn enlarge(self, enlarge: bool) -> Self {
        Self { no_enlarge: !enlarge, ..self }
    }

    /// Puts a colour behind the frames and any padding.
    pub fn background(self, color: Color) -> Self {
        Self { background: Some(Background::Color(color)), ..self }
    }

    /// Fills any padding with a blurred copy of the picture, in place of a colour.
    pub fn blurred_background(self) -> Self {
        Self { background: Some(Background::Blur), ..self }
    }

    /// The same options, for opaque frames of exactly this size.
    pub(crate) fn filling(&self, size: Shape) -> Self {
        let fit = if self.fit == Fit::Inside { Fit::Cover } else { self.fit };
        let background = self.background.or(Some(Background::Color(Color::rgba(0, 0, 0, 255))));
        let options = Self { aspect: None, fit, background, pad: Sides::default(), ..self.clone() };
        options.width(size.width).height(size.height)
    }

    pub(crate) fn filtering(&self) -> Filtering {
        Filtering { filter: self.filter, like: self.filter_like }
    }

    pub(crate) fn orientation(&self) -> Orientation {
        // By their numbers in EXIF.
        let turn = match self.rotate {
            Rotation::None => 1,
            Rotation::Right => 6,
            Rotation::Half => 3,
            Rotation::Left => 8,
        };
        let flip = match self.flip {
            Flip::None => 1,
            Flip::Horizontal => 2,
            Flip::Vertical => 4,
        };
        Orientation::numbered(turn).then(Orientation::numbered(flip))
    }

    /// `input` has had its orientation.
    pub(crate) fn cropped_part(&self, input: Shape) -> Result<Rect> {
        self.crop.map_or(Ok(input.rect()), |area| area.within(input))
    }

    /// The same options, once the trim is known to leave `content`.
    pub(crate) fn trimmed_to(&self, content: Rect) -> Self {
        Self { crop: Some(Area::of_rect(content)), trim: None, ..self.clone() }
    }

    /// `input` has had its orientation. It leaves out `trim` and `pad`.
    pub(crate) fn layout(&self, input: Shape) -> Result<Layout> {
        let crop = self.cropped_part(input)?;
        let width = self.width.map(|width| width.of(crop.width())).transpose()?;
        let height = self.height.map(|height| height.of(crop.height())).transpose()?;
        let lay_out = |width: Option<u32>, height: Option<u32>, fit: Fit| {
            let layout = Layout::new(crop, width, height, fit);
            let layout = if self.no_enlarge { layout.not_enlarged(fit) } else { layout };
            Ok(match self.gravity {
                Focus::Named(gravity) => layout.placed(gravity.place()),
                Focus::Point([x, y]) => {
                    layout.centred_on([x.checked("gravity")?, y.checked("gravity")?])
                }
            })
        };
        let Some(aspect) = self.aspect else { return lay_out(width, height, self.fit) };
        let cropped = input.sized(crop.width(), crop.height());
        let size = match (width, height, self.fit) {
            (None, None, Fit::Contain) => aspect.around(cropped)?,
            _ => aspect.size(width, height, cropped)?,
        };
        let fit = if self.fit == Fit::Inside { Fit::Cover } else { self.fit };
        lay_out(Some(size.width), Some(size.height), fit)
    }

    /// One operation that does as `first` and then this. `None` unless `first` only turns and crops
    /// `input`, and this needs no look at what that leaves.
    pub(crate) fn after_crop(&self, first: &Self, input: Shape) -> Option<Self> {
        let looks = |options: &Self| options.gravity.is_smart() || options.trim.is_some();
        let turns = self.rotate != Rotation::None || self.flip != Flip::None;
        if looks(first) || looks(self) || turns || first.background.is_some() || first.has_finish()
        {
            return None;
        }
        let kept = first.layout(first.orientation().upright(input)).ok()?.plain_crop()?;
        let size = Shape::still(kept.width(), kept.height());
        let own = self.cropped_part(size).ok()?;
        let crop = Area::new(kept.left + own.left, kept.top + own.top, own.width(), own.height());
        Some(Self { rotate: first.rotate, flip: first.flip, crop: Some(crop), ..self.clone() })
    }

    /// Whether it does more after the resize than to add a background.
    pub(crate) fn has_finish(&self) -> bool {
        self.effects != Effects::new() || self.has_margins()
    }

    /// Whether it adds padding or round corners to every picture.
    pub(crate) fn has_margins(&self) -> bool {
        !self.radius.is_zero() || !self.pad.is_zero()
    }

    pub(crate) fn looks_for_subjects(&self) -> bool {
        self.gravity.is_smart() && self.importance.is_none()
    }

    /// Whether any crop follows the subject. A map that is given does not move.
    pub(crate) fn follows(&self, input: Shape) -> bool {
        self.temporal == Temporal::Follow && self.looks_for_subjects() && input.count > 1
    }

    /// Whether it gives a fit other than the usual, with no box to fit the picture into.
    pub(crate) fn has_unused_fit(&self) -> bool {
        self.fit != Fit::Inside && self.aspect.is_none() && !self.has_box()
    }

    /// Whether it asks for blurred padding, and no picture would be padded.
    pub(crate) fn has_unused_blur(&self) -> bool {
        let may_pad = self.fit == Fit::Contain && !self.has_unused_fit() || self.has_margins();
        self.background == Some(Background::Blur) && !may_pad
    }

    /// Whether it gives a filter or an edge other than the usual, and no size.
    pub(crate) fn has_unused_filter(&self) -> bool {
        !self.has_size() && (self.filter != Filter::Auto || self.edge != Edge::Clamp)
    }

    pub(crate) fn has_size(&self) -> bool {
        self.width.is_some() || self.height.is_some() || self.aspect.is_some()
    }

    fn has_box(&self) -> bool {
        self.width.is_some() && self.height.is_some()
    }

    /// Whether some pictures would be cropped or padded to reach the output's size.
    pub(crate) fn has_use_for_gravity(&self) -> bool {
        match self.fit {
            Fit::Cover | Fit::Contain => self.has_box() || self.aspect.is_some(),
            Fit::Inside => self.aspect.is_some(),
            Fit::Fill => false,
        }
    }
}
