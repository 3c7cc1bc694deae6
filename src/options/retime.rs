//! The options of the `retime` operation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::Speed;

/// How to change an animation's timing: its speed, then its direction, then its number of frames.
///
/// ```
/// use frameseam::{Engine, Retime};
///
/// let gif = std::fs::read("samples/orbit.gif")?;
/// let options = Retime::new().speed(2.0).reverse(true).sample(8);
/// assert_eq!(Engine::new().job(&gif).then(options).frames()?.frames, 8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "Changes an animation's speed, direction, frames and plays")]
#[must_use]
pub struct Retime {
    /// Play so many times as fast
    pub(crate) speed: Speed,
    /// Play backwards
    pub(crate) reverse: bool,
    /// Keep exactly N frames, evenly spaced in time
    #[schemars(range(min = 1))]
    pub(crate) sample: Option<usize>,
    /// Play so many times; 0 is forever
    pub(crate) plays: Option<u16>,
}

impl Retime {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// Divides every delay by `speed`, which is from 0.001 to 1000.
    pub fn speed(self, speed: f64) -> Self {
        Self { speed: Speed(speed), ..self }
    }

    /// Plays backwards. Frames that take more than one batch wait in a temporary file.
    pub fn reverse(self, reverse: bool) -> Self {
        Self { reverse, ..self }
    }

    /// Gives exactly so many frames, which share the animation's length evenly. Each is the one
    /// that was showing as its share began. A video is read twice.
    pub fn sample(self, frames: usize) -> Self {
        Self { sample: Some(frames), ..self }
    }

    /// How many times the result plays; 0 is forever.
    pub fn plays(self, plays: u16) -> Self {
        Self { plays: Some(plays), ..self }
    }
}
