//! The form of a batch of clips, as a model takes it.

use std::time::Duration;

use half::{bf16, f16};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Composite;
use crate::pixels::Shape;
use crate::runtime::{Error, Limits, Result, choices};

choices! {
    /// The type of a tensor's elements.
    #[derive(Default)]
    Dtype {
        /// The levels themselves.
        #[default]
        Uint8 = "uint8",
        /// IEEE half precision.
        Float16 = "float16",
        /// The upper half of a `Float32`, rounded.
        Bfloat16 = "bfloat16",
        /// IEEE single precision.
        Float32 = "float32",
    }
}

choices! {
    /// The order of a clip's axes: time, height, width and channels.
    #[derive(Default)]
    Axes {
        /// Channels last.
        #[default]
        Thwc = "thwc",
        /// Channels first in each frame, as image models take them.
        Tchw = "tchw",
        /// Channels before time, as 3D convolutions take them.
        Cthw = "cthw",
    }
}

const CHANNELS: usize = 3;

/// What each level of red, green and blue becomes: the bits of an element, at the low end.
pub(crate) type Elements = [[u32; 256]; CHANNELS];

/// Elements from one frame, pixel or channel of a clip to the next.
#[derive(Clone, Copy)]
pub(crate) struct Spacing {
    pub frame: usize,
    pub pixel: usize,
    pub channel: usize,
}

/// Which frames of its job one clip has.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Picks {
    Numbers(Vec<usize>),
    Times(Vec<Duration>),
}

impl Picks {
    pub fn count(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Times(times) => times.len(),
        }
    }
}

/// The form of a tensor of RGB clips, for [`Engine::clips`](crate::Engine::clips).
///
/// Unless they are chosen, a clip's frames are evenly spaced in time, as by
/// [`Retime::sample`](crate::Retime::sample). A still is repeated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "The form of a tensor of RGB clips")]
#[must_use]
pub struct Clips {
    /// Frames in each clip
    frames: usize,
    /// Height and width of each frame
    size: [u32; 2],
    /// The type of the elements. Floats are from 0 to 1, unless they are normalised
    #[serde(default)]
    dtype: Dtype,
    /// The order of each clip's axes
    #[serde(default)]
    axes: Axes,
    /// What to subtract from each channel's floats
    pub(super) mean: Option<[f32; CHANNELS]>,
    /// What to divide each channel's floats by, after the mean is subtracted
    pub(super) std: Option<[f32; CHANNELS]>,
    /// How frames reach that size
    #[serde(default)]
    pub(crate) resize: Composite,
    /// For each job, or one for all.
    #[serde(skip)]
    picks: Option<Vec<Picks>>,
}

impl Clips {
    /// Clips of bytes with channels last. Frames are cropped about their middle, and laid on black.
    pub fn new(frames: usize, width: u32, height: u32) -> Self {
        Self {
            frames,
            size: [height, width],
            dtype: Dtype::default(),
            axes: Axes::default(),
            mean: None,
            std: None,
            resize: Composite::new(),
            picks: None,
        }
    }

    /// The type of the elements. Floats are from 0 to 1 unless they are normalised.
    pub fn dtype(self, dtype: Dtype) -> Self {
        Self { dtype, ..self }
    }

    /// The order of each clip's axes.
    pub fn axes(self, axes: Axes) -> Self {
        Self { axes, ..self }
    }

    /// Takes `mean` from the floats of red, green and blue, and divides them by `std`.
    pub fn normalize(self, mean: [f32; CHANNELS], std: [f32; CHANNELS]) -> Self {
        Self { mean: Some(mean), std: Some(std), ..self }
    }

    /// The fit, gravity, filter, background and so on by which frames reach the clips' size. Its own
    /// size is ignored, and [`Fit::Inside`](crate::Fit::Inside) stands for `Cover`.
    pub fn resize(self, resize: Composite) -> Self {
        Self { resize, ..self }
    }

    /// Chooses each clip's frames by their numbers, from 0 and in any order. There is a list for each
    /// job, or one for all. A job fails if it lacks one of its frames.
    pub fn indices(self, lists: impl IntoIterator<Item = Vec<usize>>) -> Self {
        Self { picks: Some(lists.into_iter().map(Picks::Numbers).collect()), ..self }
    }

    /// As [`Self::indices`], by the times at which the frames show.
    pub fn times(self, lists: impl IntoIterator<Item = Vec<Duration>>) -> Self {
        Self { picks: Some(lists.into_iter().map(Picks::Times).collect()), ..self }
    }

    /// Those of the job `number`, among so many.
    pub(crate) fn picks(&self, number: usize, jobs: usize) -> Result<Option<&Picks>> {
        match self.picks.as_deref() {
            None => Ok(None),
            Some([for_all]) => Ok(Some(for_all)),
            Some(each) if each.len() == jobs => Ok(Some(&each[number])),
            Some(each) => Err(Error::options(format!(
                "there are {jobs} sources, but {} lists of frames",
                each.len()
            ))),
        }
    }

    /// The lengths of one clip's axes, in their order.
    pub fn shape(&self) -> [usize; 4] {
        let [height, width] = self.size.map(|side| side as usize);
        match self.axes {
            Axes::Thwc => [self.frames, height, width, CHANNELS],
            Axes::Tchw => [self.frames, CHANNELS, height, width],
            Axes::Cthw => [CHANNELS, self.frames, height, width],
        }
    }

    /// The bytes of one clip.
    pub fn bytes(&self) -> usize {
        self.shape().into_iter().fold(self.element_bytes(), usize::saturating_mul)
    }

    #[doc(hidden)]
    pub fn element_type(&self) -> Dtype {
        self.dtype
    }

    pub(crate) fn element_bytes(&self) -> usize {
        match self.dtype {
            Dtype::Uint8 => 1,
            Dtype::Float16 | Dtype::Bfloat16 => 2,
            Dtype::Float32 => 4,
        }
    }

    pub(crate) fn frames(&self) -> Shape {
        let [height, width] = self.size;
        Shape { width, height, count: self.frames }
    }

    pub(crate) fn spacing(&self) -> Spacing {
        let pixels = self.frames().pixels();
        match self.axes {
            Axes::Thwc => Spacing { frame: CHANNELS * pixels, pixel: CHANNELS, channel: 1 },
            Axes::Tchw => Spacing { frame: CHANNELS * pixels, pixel: 1, channel: pixels },
            Axes::Cthw => Spacing { frame: pixels, pixel: 1, channel: self.frames * pixels },
        }
    }

    /// Both backends look elements up here, so neither does arithmetic on floats.
    pub(crate) fn elements(&self) -> Elements {
        let mean = self.mean.unwrap_or([0.0; CHANNELS]);
        let std = self.std.unwrap_or([1.0; CHANNELS]);
        let element = |channel: usize, level: usize| {
            let value = (level as f32 / 255.0 - mean[channel]) / std[channel];
            match self.dtype {
                Dtype::Uint8 => level as u32,
                Dtype::Float16 => f16::from_f32(value).to_bits().into(),
                Dtype::Bfloat16 => bf16::from_f32(value).to_bits().into(),
                Dtype::Float32 => value.to_bits(),
            }
        };
        std::array::from_fn(|channel| std::array::from_fn(|level| element(channel, level)))
    }

    /// Refuses a form that no input could have.
    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        let frames = self.frames();
        if frames.count == 0 || frames.pixels() == 0 {
            let message = format!("a clip of {} frames of {frames} is empty", frames.count);
            return Err(Error::options(message));
        }
        if let Some(picks) = self.picks.iter().flatten().find(|it| it.count() != frames.count) {
            let message =
                format!("a clip has {} frames, but {} are chosen", frames.count, picks.count());
            return Err(Error::options(message));
        }
        if self.dtype == Dtype::Uint8 && self.mean.or(self.std).is_some() {
            return Err(Error::options("`mean` and `std` are for floats, but `dtype` is uint8"));
        }
        let is_sound = self.mean.iter().flatten().all(|mean| mean.is_finite())
            && self.std.iter().flatten().all(|std| std.is_normal());
        if !is_sound {
            return Err(Error::options("`mean` and `std` must be finite, and `std` cannot be 0"));
        }
        limits.check_retimed("a clip", frames)
    }

    /// Refuses a tensor of `bytes` that is not for `count` clips.
    pub(crate) fn check_tensor(&self, bytes: usize, count: usize) -> Result<()> {
        let each = self.bytes();
        if each.checked_mul(count) != Some(bytes) {
            let message =
                format!("the tensor has {bytes} bytes, but there are {count} sources of {each}");
            return Err(Error::options(message));
        }
        Ok(())
    }

    /// Refuses frames that are not a clip's, as options that cannot enlarge may give.
    pub(crate) fn check_made(&self, made: Shape) -> Result<()> {
        let frames = self.frames();
        if (made.size(), made.count) != (frames.size(), frames.count) {
            return Err(Error::options(format!("the frames are {made} but a clip's are {frames}")));
        }
        Ok(())
    }
}
