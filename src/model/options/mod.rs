//! A job's options. Each is a serde type with a JSON schema, and has its flag's name there, with
//! underscores. A field's doc comment is its help text in every front end.

mod clips;
mod composite;
mod decoding;
mod encoding;
mod mask;
mod overlay;
mod retime;
mod seamcarve;
mod sheet;
mod text;
mod values;

pub use clips::{Axes, Clips, Dtype};
pub(crate) use clips::{Elements, Spacing};
pub use composite::{Composite, Edge, Filter, Fit, Flip, Gravity, Rotation};
pub(crate) use decoding::Seconds;
pub use decoding::{ColorMode, Decoding};
pub use encoding::{ColorMatrix, Encoding, Format, Subsampling};
pub use mask::Mask;
pub(crate) use mask::{Marks, Protection, grey_level};
pub use overlay::Overlay;
pub use retime::Retime;
use schemars::JsonSchema;
pub use seamcarve::{Energy, Method, Seamcarve, Temporal, View};
use serde::{Deserialize, Serialize};
pub use sheet::Sheet;
pub(crate) use text::{choices, parsed, text_option};
pub(crate) use values::whole;
pub use values::{Area, Length};

/// One thing that a job does to its frames. A job has a list of them.
///
/// ```
/// use frameseam::Operation;
///
/// let list = r#"[{"composite": {"crop": "400x300+100+60"}}, {"seamcarve": {"width": "50%"}}]"#;
/// let operations: Vec<Operation> = serde_json::from_str(list)?;
/// assert_eq!(operations.len(), 2);
///
/// let misspelt = serde_json::from_str::<Operation>(r#"{"composite": {"wdith": 64}}"#);
/// assert!(misspelt.unwrap_err().to_string().starts_with("unknown field `wdith`"));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "One thing that a job does to its frames")]
#[non_exhaustive]
pub enum Operation {
    /// Crops, resizes, and lays on a background.
    Composite(Composite),
    /// Resizes by content.
    Seamcarve(Seamcarve),
    /// Lays a picture or an animation on the frames.
    Overlay(Overlay),
    /// Changes an animation's speed, direction, frames and plays.
    Retime(Retime),
}

impl From<Composite> for Operation {
    fn from(options: Composite) -> Self {
        Self::Composite(options)
    }
}

impl From<Seamcarve> for Operation {
    fn from(options: Seamcarve) -> Self {
        Self::Seamcarve(options)
    }
}

impl From<Overlay> for Operation {
    fn from(options: Overlay) -> Self {
        Self::Overlay(options)
    }
}

impl From<Retime> for Operation {
    fn from(options: Retime) -> Self {
        Self::Retime(options)
    }
}
