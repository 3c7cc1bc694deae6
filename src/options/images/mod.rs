//! The form of a batch of stills, as a model takes it.

mod framing;
mod random;

use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::Share;
use super::{Area, Axes, Clips, Dtype};
use crate::pixels::{Color, Filter, FilterLike, Filtering, Fit, Shape};
use crate::runtime::{Error, Limits, Result, choices};
pub(crate) use random::key_of;

const USUAL_SIDE: u32 = 224;

choices! {
    /// The order of an image's axes: height, width and channels.
    #[derive(Default)]
    ImageAxes {
        /// Channels last.
        #[default]
        Hwc = "hwc" | "nhwc",
        /// Channels first, as PyTorch's models take them.
        Chw = "chw" | "nchw",
    }
}

choices! {
    /// Where a centre crop lies, if it cannot leave as many pixels on both sides.
    #[derive(Default)]
    CropRounding {
        /// An even number of pixels come before it, as in torchvision and timm.
        #[default]
        Even = "even",
        /// The smaller number come before it, as in Hugging Face's processors.
        Down = "down",
    }
}

/// The form of a tensor of RGB stills, for [`Engine::images`](crate::Engine::images).
///
/// Each picture is cropped to its box or at random, resized, centred in its image, and perhaps mirrored.
///
/// ```
/// use frameseam::{Dtype, Filter, ImageAxes, Images};
///
/// let validation = Images::new(224, 224).short_side(256).filter(Filter::Bicubic);
/// let training = Images::new(224, 224).random_crop(true).flip(0.5).seed(7);
/// assert_eq!(validation.bytes(), 224 * 224 * 3);
/// assert_eq!(training.dtype(Dtype::Float16).axes(ImageAxes::Chw).shape(), [3, 224, 224]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[setters(strip_option)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "The form of a tensor of RGB stills")]
#[must_use]
pub struct Images {
    /// Height and width of each image
    #[setters(skip)]
    size: Option<[u32; 2]>,
    /// Resize the shorter side to this many pixels, and then crop the centre
    short_side: Option<u32>,
    /// Stretch to this height and width, and then crop the centre
    #[setters(skip)]
    stretch_to: Option<[u32; 2]>,
    /// How a picture reaches the size: cover crops its centre, fill stretches it, and contain pads it
    #[schemars(extend("enum" = ["cover", "fill", "contain"], "x-default" = "cover, or fill for boxes and random crops"))]
    fit: Option<Fit>,
    /// Which way a centre crop is rounded: to even as in torchvision, or down as in Hugging Face's processors
    crop_rounding: CropRounding,
    /// Crop at random, as torchvision's RandomResizedCrop does
    random_crop: bool,
    /// The least and the greatest share of a picture's area that a random crop takes
    #[schemars(extend("x-default" = "0.08 and 1"))]
    crop_scale: Option<[f64; 2]>,
    /// The least and the greatest width of a random crop, divided by its height
    #[schemars(extend("x-default" = "3/4 and 4/3"))]
    crop_ratio: Option<[f64; 2]>,
    /// The chance that an image is mirrored, left for right
    #[setters(skip)]
    flip: Option<Share>,
    /// Makes crops and flips repeatable. Each then follows from the seed, and from its file's bytes or its key
    seed: Option<u64>,
    /// Give each picture a size of its own, whose sides are multiples of this. It lies at the top left of its image
    #[schemars(range(min = 1))]
    patch: Option<u32>,
    /// With a patch, enlarge a picture that has fewer pixels than this
    min_pixels: Option<u64>,
    /// With a patch, shrink a picture that has more pixels than this
    max_pixels: Option<u64>,
    /// The resampling filter. With bilinear and bicubic the pixels are Pillow's, and JPEGs are loaded fastest
    #[schemars(extend("x-default" = "bilinear"))]
    filter: Option<Filter>,
    /// Whose rounding bilinear and bicubic follow: Pillow's up to version 12, Pillow 13's, or torchvision's for tensors
    filter_like: FilterLike,
    /// The colour of padding, and behind transparent pixels
    #[schemars(extend("x-default" = "black"))]
    background: Option<Color>,
    /// Show transparent pixels in the colours that they are stored with, as Pillow's conversion to RGB does
    pub(crate) drop_alpha: bool,
    /// The type of the elements. Floats are from 0 to 1, unless they are normalised
    dtype: Dtype,
    /// The order of each image's axes
    axes: ImageAxes,
    /// What to subtract from each channel's floats
    #[setters(skip)]
    mean: Option<[f32; 3]>,
    /// What to divide each channel's floats by, after the mean is subtracted
    #[setters(skip)]
    std: Option<[f32; 3]>,
    #[serde(skip)]
    #[setters(skip)]
    boxes: Option<Vec<Area>>,
    #[serde(skip)]
    #[setters(skip)]
    flips: Option<Vec<bool>>,
    #[serde(skip)]
    #[setters(skip)]
    keys: Option<Vec<u64>>,
}

impl Images {
    /// Images of bytes with channels last. Pictures are resized to cover that size, and cropped about their centre.
    pub fn new(width: u32, height: u32) -> Self {
        Self::default().size(width, height)
    }

    /// The size of each image. With a [`patch`](Self::patch), larger pictures shrink to fit it, and
    /// [`Engine::size_images`](crate::Engine::size_images) finds one that has room for all.
    pub fn size(self, width: u32, height: u32) -> Self {
        Self { size: Some([height, width]), ..self }
    }

    /// Stretches each picture to this size, and then crops its centre.
    pub fn stretch_to(self, width: u32, height: u32) -> Self {
        Self { stretch_to: Some([height, width]), ..self }
    }

    /// The chance, from 0 to 1, that an image is mirrored left for right.
    pub fn flip(self, chance: f64) -> Self {
        Self { flip: Some(Share(chance)), ..self }
    }

    /// Takes `mean` from the floats of red, green and blue, and divides them by `std`.
    pub fn normalize(self, mean: [f32; 3], std: [f32; 3]) -> Self {
        Self { mean: Some(mean), std: Some(std), ..self }
    }

    /// For each job, the part of its picture to keep. What lies outside the picture is left out.
    pub fn boxes(self, boxes: impl IntoIterator<Item = Area>) -> Self {
        Self { boxes: Some(boxes.into_iter().collect()), ..self }
    }

    /// For each job, whether its image is mirrored left for right.
    pub fn flips(self, flips: impl IntoIterator<Item = bool>) -> Self {
        Self { flips: Some(flips.into_iter().collect()), ..self }
    }

    /// For each job, a number that decides its random crop and flip together with the seed. Without
    /// keys, equal files get equal crops.
    pub fn keys(self, keys: impl IntoIterator<Item = u64>) -> Self {
        Self { keys: Some(keys.into_iter().collect()), ..self }
    }

    /// The lengths of one image's axes, in their order.
    pub fn shape(&self) -> [usize; 3] {
        let [_, shape @ ..] = self.as_clips().shape();
        shape
    }

    /// The bytes of one image.
    pub fn bytes(&self) -> usize {
        self.as_clips().bytes()
    }

    #[doc(hidden)]
    pub fn element_type(&self) -> Dtype {
        self.dtype
    }

    #[doc(hidden)]
    pub fn axis_order(&self) -> ImageAxes {
        self.axes
    }

    /// Whether it has a patch and no size, so that the pictures are to decide that.
    #[doc(hidden)]
    pub fn lacks_size(&self) -> bool {
        self.patch.is_some() && self.size.is_none()
    }

    pub(crate) fn frame(&self) -> Shape {
        let [height, width] = self.size.unwrap_or([self.patch.unwrap_or(USUAL_SIDE); 2]);
        Shape::still(width, height)
    }

    /// An image lies in its tensor as a clip of one frame does.
    pub(crate) fn as_clips(&self) -> Clips {
        let axes = match self.axes {
            ImageAxes::Hwc => Axes::Thwc,
            ImageAxes::Chw => Axes::Tchw,
        };
        let Shape { width, height, .. } = self.frame();
        let mut clips = Clips::new(1, width, height).dtype(self.dtype).axes(axes);
        clips.mean = self.mean;
        clips.std = self.std;
        clips
    }

    pub(crate) fn filtering(&self) -> Filtering {
        Filtering { filter: self.filter.unwrap_or(Filter::Bilinear), like: self.filter_like }
    }

    pub(crate) fn ground(&self) -> Color {
        self.background.unwrap_or(Color::rgba(0, 0, 0, 255))
    }

    /// Refuses a form that no input could have, or that is not for `count` jobs.
    pub(crate) fn check(&self, count: usize, limits: &Limits) -> Result<()> {
        let frame = self.frame();
        if frame.pixels() == 0 {
            return Err(Error::options(format!("an image of {frame} is empty")));
        }
        limits.check_output("an image", frame)?;
        self.as_clips().check(limits)?;
        self.check_pairs()?;
        self.check_ranges()?;
        let lists = [
            ("boxes", self.boxes.as_ref().map(Vec::len)),
            ("flips", self.flips.as_ref().map(Vec::len)),
            ("keys", self.keys.as_ref().map(Vec::len)),
        ];
        for (name, length) in lists {
            if let Some(length) = length.filter(|&length| length != count) {
                return Err(Error::options(format!(
                    "there are {count} sources, but {length} `{name}`"
                )));
            }
        }
        Ok(())
    }

    fn check_pairs(&self) -> Result<()> {
        let short_side = ("short_side", self.short_side.is_some());
        let stretch_to = ("stretch_to", self.stretch_to.is_some());
        let patch = ("patch", self.patch.is_some());
        let random_crop = ("random_crop", self.random_crop);
        let fit = ("fit", self.fit.is_some());
        let rivals = [
            &[short_side, stretch_to, patch, fit][..],
            &[random_crop, ("boxes", self.boxes.is_some())],
            &[("flip", self.flip.is_some()), ("flips", self.flips.is_some())],
        ];
        for options in rivals {
            let mut given = options.iter().filter(|(_, is_given)| *is_given);
            if let Some(((a, _), (b, _))) = given.next().zip(given.next()) {
                return Err(Error::options(format!("give `{a}` or `{b}`, not both")));
            }
        }
        let needs = [
            (("crop_scale", self.crop_scale.is_some()), random_crop),
            (("crop_ratio", self.crop_ratio.is_some()), random_crop),
            (("min_pixels", self.min_pixels.is_some()), patch),
            (("max_pixels", self.max_pixels.is_some()), patch),
        ];
        match needs.iter().find(|((_, is_given), (_, is_met))| *is_given && !is_met) {
            Some(((a, _), (b, _))) => Err(Error::options(format!("`{a}` needs `{b}`"))),
            None => Ok(()),
        }
    }

    fn check_ranges(&self) -> Result<()> {
        self.flip.map(|chance| chance.checked("flip")).transpose()?;
        let frame = self.frame();
        let rises = |[low, high]: [f64; 2]| 0.0 < low && low <= high && high.is_finite();
        let rules = [
            (self.short_side != Some(0), "`short_side` must be above 0"),
            (self.stretch_to.is_none_or(|size| !size.contains(&0)), "`stretch_to` must be above 0"),
            (
                self.fit != Some(Fit::Inside),
                "`fit` must be cover, fill or contain, since all images have one size",
            ),
            (
                self.crop_scale.is_none_or(rises),
                "`crop_scale` must be two numbers above 0, with the smaller first",
            ),
            (
                self.crop_ratio.is_none_or(rises),
                "`crop_ratio` must be two numbers above 0, with the smaller first",
            ),
            (
                self.patch.is_none_or(|patch| (1..=frame.width.min(frame.height)).contains(&patch)),
                "`patch` must be above 0, and no larger than `size`",
            ),
            (
                self.max_pixels.is_none_or(|max| max >= self.min_pixels.unwrap_or(1)),
                "`max_pixels` must be above 0, and at least `min_pixels`",
            ),
            (self.ground().is_opaque(), "`background` must be opaque, since an image has no alpha"),
            (
                self.filtering().filter.is_fixed() || self.filter_like == FilterLike::default(),
                "`filter_like` needs `filter=bilinear` or `filter=bicubic`",
            ),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(Error::options(rule)))
    }
}
