//! The options of the `retime` operation.

use derive_setters::Setters;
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[setters(strip_option)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "Changes an animation's speed, direction, frames and plays")]
#[must_use]
pub struct Retime {
    /// Multiply the playback speed by X
    #[setters(skip)]
    pub(crate) speed: Speed,
    /// Play backwards
    pub(crate) reverse: bool,
    /// Keep exactly N frames, evenly spaced in time
    #[schemars(range(min = 1))]
    pub(crate) sample: Option<usize>,
    /// Play the animation N times. 0 is forever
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
}
