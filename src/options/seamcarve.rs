//! The options of the `seamcarve` operation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::mask::one_or_many;
use super::values::{Aspect, Number, Share};
use crate::options::{Length, Mask, Protection};
use crate::pixels::{Importance, SeamMap, Shape};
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
        /// background smoothly that distorts least. It is the one to use for photos.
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
    /// How a picture's subjects are found. Either way, faces are added.
    #[derive(Default)]
    Subjects {
        /// By detail, and by colours that set a region off from the picture's border.
        #[default]
        Builtin = "builtin",
        /// By the model `facebook/dinov2-small`, which knows objects from busy backgrounds. See
        /// [`download_dinov2`](crate::download_dinov2).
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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "Resizes frames by their content")]
#[must_use]
pub struct Seamcarve {
    /// Width, in pixels or percent; a side not given stays
    pub(crate) width: Option<Length>,
    /// Height, in pixels or percent
    pub(crate) height: Option<Length>,
    /// Choose the size by its proportions
    pub(crate) aspect: Option<Aspect>,
    /// Optimal seams, quicker non-cumulative ones, or for photos a smart mix of crop and stretch
    pub(crate) method: Method,
    /// Pay for the edges that a seam makes, or for those that it crosses
    pub(crate) energy: Energy,
    /// What a seam pays for leaving the straight, on liblqr's scale; 100 is stiff
    pub(crate) rigidity: Number,
    /// Take up to this many seams from each search; 16 is quicker than the default of 1, and nearly as good
    #[schemars(range(min = 1))]
    pub(crate) seams_per_pass: Option<u32>,
    /// How the smart method and automatic protection find subjects
    pub(crate) subjects: Subjects,
    /// What matters in the picture, in place of what would be found
    pub(crate) importance: Option<Importance>,
    /// Keep seams out of these masks; auto stands for faces and subjects
    #[serde(deserialize_with = "one_or_many")]
    pub(crate) protect: Vec<Protection>,
    /// Carve these masks away
    #[serde(deserialize_with = "one_or_many")]
    pub(crate) remove: Vec<Mask>,
    /// Enlarge back to the original size after removing
    pub(crate) restore_size: bool,
    /// The share of the change made by seams; scaling makes the rest
    pub(crate) amount: Share,
    /// Scale first, and carve only the change of proportions
    pub(crate) scale_first: bool,
    /// For animations: steady seams, a wobbling set for each frame, or with smart a crop that follows
    pub(crate) temporal: Temporal,
    /// Carve more with each frame, and scale each back to the input's size; a still becomes an animation
    pub(crate) ramp: bool,
    /// Take the seams from this map
    pub(crate) use_map: Option<SeamMap>,
    /// Give a picture of the work in place of the result
    pub(crate) view: Option<View>,
}

impl Seamcarve {
    /// No change of size, by the exact method with forward energy.
    pub fn new() -> Self {
        Self::default()
    }

    /// The output's width, smaller or larger than the input's.
    pub fn width(self, width: impl Into<Length>) -> Self {
        Self { width: Some(width.into()), ..self }
    }

    /// The output's height, smaller or larger than the input's.
    pub fn height(self, height: impl Into<Length>) -> Self {
        Self { height: Some(height.into()), ..self }
    }

    /// The output's proportions. With one side given this sets the other; with none, the side that
    /// is too long shrinks.
    pub fn aspect(self, width: f64, height: f64) -> Self {
        Self { aspect: Some(Aspect { across: width, down: height }), ..self }
    }

    /// Which seams are taken, or that the picture is cropped and stretched instead.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// What seams pay for.
    pub fn energy(self, energy: Energy) -> Self {
        Self { energy, ..self }
    }

    /// What a seam pays for each step aside, as in liblqr. Default: 0.
    pub fn rigidity(self, rigidity: f64) -> Self {
        Self { rigidity: Number(rigidity), ..self }
    }

    /// Takes up to `seams` seams from each search, if they share no pixel and cost little more than
    /// the cheapest. On a GPU, 16 is two to three times as quick as 1, for about 2% more energy.
    /// Default: 1.
    pub fn seams_per_pass(self, seams: u32) -> Self {
        Self { seams_per_pass: Some(seams), ..self }
    }

    /// How an animation is carved.
    pub fn temporal(self, temporal: Temporal) -> Self {
        Self { temporal, ..self }
    }

    /// Carves more with each frame, from not at all to the size that is asked for, and scales each
    /// back to the input's size. A still becomes an animation. A video is read twice.
    pub fn ramp(self, ramp: bool) -> Self {
        Self { ramp, ..self }
    }

    /// How [`Method::Smart`] and [`Self::protect_auto`] find subjects.
    pub fn subjects(self, subjects: Subjects) -> Self {
        Self { subjects, ..self }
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

    /// After a removal, brings each side that is not given back to its original length.
    pub fn restore_size(self, restore_size: bool) -> Self {
        Self { restore_size, ..self }
    }

    /// The share of the change that seams make, from 0 to 1. Scaling makes the rest. Default: 1.
    pub fn amount(self, amount: f64) -> Self {
        Self { amount: Share(amount), ..self }
    }

    /// First scales the picture evenly until it just covers the output, so that seams change only
    /// its proportions.
    pub fn scale_first(self, scale_first: bool) -> Self {
        Self { scale_first, ..self }
    }

    /// Takes seams from `map` and searches for none, so masks have no effect. One side may change,
    /// by up to as many seams as the map holds.
    pub fn reuse(self, map: &SeamMap) -> Self {
        Self { use_map: Some(map.clone()), ..self }
    }

    /// Gives a picture of the work in place of the result.
    pub fn view(self, view: View) -> Self {
        Self { view: Some(view), ..self }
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
    }

    pub(crate) fn is_per_frame(&self, input: Shape) -> bool {
        (self.temporal == Temporal::PerFrame || self.ramp)
            && self.method != Method::Smart
            && input.count > 1
            && self.view.is_none()
            && self.use_map.is_none()
    }
}
