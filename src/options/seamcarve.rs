//! The options of the `seamcarve` operation.

use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::mask::one_or_many;
use super::values::{Aspect, Number, Share};
use crate::options::{Background, Length, Mask, Protection};
use crate::pixels::{Color, Importance, SeamMap, Shape};
use crate::runtime::choices;

choices! {
    /// How a picture changes its proportions.
    #[derive(Default)]
    Method {
        /// The cheapest seam there is; of equally cheap ones, the leftmost.
        #[default]
        Exact = "exact",
        /// Non-cumulative seam carving: the cheapest of the greedy paths from each top pixel.
        /// Quicker on a GPU, but small objects suffer sooner.
        Ncsc = "ncsc",
        /// No seams, but the mix of cropping, scaling the subject evenly and stretching the
        /// background smoothly that distorts least. Artwork and lettering are padded, and not cut.
        Smart = "smart",
    }
}

choices! {
    /// What a seam pays for.
    #[derive(Default)]
    Energy {
        /// The new edges that its removal would make.
        #[default]
        Forward = "forward",
        /// The edges that it crosses, by the Sobel operator.
        Backward = "backward",
    }
}

choices! {
    /// How a resize by content changes from frame to frame.
    #[derive(Default)]
    Temporal {
        /// One plan or one set of seams for all frames, so nothing jitters. Seams avoid what moves,
        /// if the camera is still and leaves them room.
        #[default]
        Shared = "shared",
        /// Each frame on its own, which wobbles.
        PerFrame = "per-frame",
        /// A crop that follows the subject, for [`Method::Smart`] and
        /// [`Gravity::Smart`](crate::Gravity::Smart). It holds still while it can, and jumps only
        /// at a cut.
        Follow = "follow",
    }
}

choices! {
    /// How a picture's subjects are found. Either way, faces and lettering are added.
    #[derive(Default)]
    Subjects {
        /// By a small network that is built in, and by contrast.
        #[default]
        Builtin = "builtin",
        /// By that network and the larger `facebook/dinov2-small`, which knows what tells most of an object. See
        /// [`download_dinov2`](crate::download_dinov2). It needs the `dinov2` feature.
        Dinov2 = "dinov2",
    }
}

choices! {
    /// A picture of the work, given in place of the result. For an animation it shows the shared
    /// seams, on the first frame.
    View {
        /// What each pixel costs a seam, in grey; protected areas are green and those to remove red.
        /// With [`Method::Smart`], how much each part matters.
        Energy = "energy",
        /// The input with its seams drawn on it, from red (first) to yellow (last).
        Seams = "seams",
        /// An animation of the carving.
        Carving = "carving",
    }
}

/// How to resize by content. A side that is not given stays as it is.
///
/// ```
/// use frameseam::{Area, Engine, Length, Seamcarve};
///
/// let photo = std::fs::read("samples/rocket.jpg")?;
/// let options = Seamcarve::new().width(Length::Percent(75.0)).protect(Area::new(300, 120, 50, 290));
/// let outcome = Engine::new().seamcarve(&photo, &options).frames()?;
/// assert_eq!((outcome.width, outcome.height), (480, 427));
/// assert!(outcome.warnings.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[setters(strip_option)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "Resizes frames by their content")]
#[must_use]
pub struct Seamcarve {
    /// The output's width, in pixels or percent. A side that is not given stays as it is
    #[setters(into)]
    pub(crate) width: Option<Length>,
    /// The output's height, in pixels or percent
    #[setters(into)]
    pub(crate) height: Option<Length>,
    /// Reach this aspect ratio, by shrinking the side that is too long or by setting the side that is not given
    #[setters(skip)]
    pub(crate) aspect: Option<Aspect>,
    /// How to resize: exact takes the cheapest seams, ncsc takes quicker ones, and smart crops, stretches or pads, which suits pictures to publish
    pub(crate) method: Method,
    /// Keep the whole picture: the smart method then only stretches and pads. Seams never crop
    #[setters(skip)]
    pub(crate) no_crop: bool,
    /// With the smart method, padding or round corners, put this CSS colour behind the frames. With blur, the padding is a blurred copy of the picture. By default the smart method pads with the colour of the picture's edges
    #[setters(skip)]
    pub(crate) background: Option<Background>,
    /// What a seam costs: forward counts the edges that removing it makes, and backward the edges that it crosses
    pub(crate) energy: Energy,
    /// The extra cost of each sideways step of a seam, on liblqr's scale. 100 keeps seams nearly straight
    #[setters(skip)]
    pub(crate) rigidity: Number,
    /// Take up to N seams from each search. The default is 1, and 16 is quicker and nearly as good
    #[schemars(range(min = 1))]
    pub(crate) seams_per_pass: Option<u32>,
    /// How the smart method and automatic protection find subjects
    pub(crate) subjects: Subjects,
    /// A grey picture of any size that says what matters, so that no subjects are looked for. White matters most
    #[schemars(extend("x-file" = "importance"))]
    #[setters(skip)]
    pub(crate) importance: Option<Importance>,
    /// Keep an area in shape: the white part of a picture, a rectangle WxH+X+Y, or with auto, faces and subjects. It may be repeated
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(extend("x-file" = "mask"))]
    #[setters(skip)]
    pub(crate) protect: Vec<Protection>,
    /// Carve an area away: the white part of a picture, or a rectangle WxH+X+Y. It may be repeated
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(extend("x-file" = "mask"))]
    #[setters(skip)]
    pub(crate) remove: Vec<Mask>,
    /// After removing an area, bring each side that is not given back to its original length
    pub(crate) restore_size: bool,
    /// How much of the change in size is made by seams. Plain scaling makes the rest
    #[setters(skip)]
    pub(crate) amount: Share,
    /// Scale the picture first, so that seams only change its aspect ratio
    pub(crate) scale_first: bool,
    /// For an animation: shared uses the same seams for all frames, per-frame carves each alone and wobbles, and follow moves a smart crop with the subject
    pub(crate) temporal: Temporal,
    /// Carve more with each frame, and scale each back to the input's size. A still becomes an animation
    pub(crate) ramp: bool,
    /// Take the seams from a saved seam map, and do not search for any
    #[schemars(extend("x-file" = "seam_map"))]
    #[setters(skip)]
    pub(crate) use_map: Option<SeamMap>,
    /// Instead of the result, give a picture of each pixel's cost, of the seams, or of the carving
    pub(crate) view: Option<View>,
}

impl Seamcarve {
    /// No change of size, by the exact method with forward energy.
    pub fn new() -> Self {
        Self::default()
    }

    /// The output's proportions. With one side given this sets the other; with none, the side that
    /// is too long shrinks.
    pub fn aspect(self, width: f64, height: f64) -> Self {
        Self { aspect: Some(Aspect { across: width, down: height }), ..self }
    }

    /// Whether [`Method::Smart`] may crop. If not, it only stretches and pads. Default: yes.
    pub fn crop(self, crop: bool) -> Self {
        Self { no_crop: !crop, ..self }
    }

    /// Has [`Method::Smart`] put a colour behind the frames and any padding. By default, padding has
    /// the colour of the picture's edges.
    pub fn background(self, color: Color) -> Self {
        Self { background: Some(Background::Color(color)), ..self }
    }

    /// Fills any padding with a blurred copy of the picture, in place of a colour.
    pub fn blurred_background(self) -> Self {
        Self { background: Some(Background::Blur), ..self }
    }

    /// What a seam pays for each step aside, as in liblqr. Default: 0.
    pub fn rigidity(self, rigidity: f64) -> Self {
        Self { rigidity: Number(rigidity), ..self }
    }

    /// Says what matters in the input, so that nothing is looked for. Seams then avoid it as they
    /// do with [`Self::protect_auto`].
    pub fn importance(self, importance: &Importance) -> Self {
        Self { importance: Some(importance.clone()), ..self }
    }

    /// Adds an area that no seam enters while any can avoid it. [`Method::Smart`] keeps it whole and
    /// in shape, but may scale it evenly.
    pub fn protect(mut self, mask: impl Into<Mask>) -> Self {
        self.protect.push(Protection::Mask(mask.into()));
        self
    }

    /// Steers seams away from faces and subjects, and warns if they must cut through those.
    /// [`Method::Smart`] has no need of it.
    pub fn protect_auto(mut self, protect_auto: bool) -> Self {
        self.protect.retain(|protection| *protection != Protection::Auto);
        self.protect.extend(protect_auto.then_some(Protection::Auto));
        self
    }

    /// Adds an area to carve away entirely, across or down, whichever loses fewer pixels. This
    /// comes before any change of size.
    pub fn remove(mut self, mask: impl Into<Mask>) -> Self {
        self.remove.push(mask.into());
        self
    }

    /// The share of the change that seams make, from 0 to 1. Scaling makes the rest. Default: 1.
    pub fn amount(self, amount: f64) -> Self {
        Self { amount: Share(amount), ..self }
    }

    /// Takes seams from `map` and searches for none, so masks have no effect. One side may change,
    /// by up to as many seams as the map holds.
    pub fn reuse(self, map: &SeamMap) -> Self {
        Self { use_map: Some(map.clone()), ..self }
    }

    pub(crate) fn protects_automatically(&self) -> bool {
        self.protect.contains(&Protection::Auto)
    }

    /// Whether importance steers its seams.
    pub(crate) fn steers_seams(&self) -> bool {
        (self.protects_automatically() || self.importance.is_some()) && self.use_map.is_none()
    }

    /// A view shows the whole carve, as the last frame has it.
    pub(crate) fn ramps(&self) -> bool {
        self.ramp && self.view.is_none()
    }

    /// Whether a crop follows the subject. A mask or a map that is given does not move.
    pub(crate) fn follows(&self, input: Shape) -> bool {
        let has_masks = self.protect.iter().any(|protection| protection.mask().is_some());
        self.temporal == Temporal::Follow
            && input.count > 1
            && self.view.is_none()
            && self.importance.is_none()
            && !has_masks
            && !self.no_crop
    }

    pub(crate) fn is_per_frame(&self, input: Shape) -> bool {
        (self.temporal == Temporal::PerFrame || self.ramp)
            && self.method != Method::Smart
            && input.count > 1
            && self.view.is_none()
            && self.use_map.is_none()
    }
}
