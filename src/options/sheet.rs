//! The options of a sprite sheet.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The layout of a sprite sheet: frames in rows, left to right.
///
/// ```
/// use frameseam::{Composite, Engine, Format, Sheet};
///
/// let gif = std::fs::read("samples/orbit.gif")?;
/// let mut png = Vec::new();
/// let job = Engine::new().composite(&gif, &Composite::new());
/// let atlas = job.sheet(Sheet::new().columns(4).padding(2), Format::Png, &mut png)?.value;
/// assert!(atlas.to_json("orbit.png").contains("\"duration\""));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "The layout of a sprite sheet")]
#[must_use]
pub struct Sheet {
    /// Frames to a row of the sheet; by default it is roughly square
    #[schemars(range(min = 1))]
    pub(crate) columns: Option<u32>,
    /// Pixels between the sheet's frames
    pub(crate) padding: u32,
}

impl Sheet {
    /// A roughly square sheet with no padding.
    pub fn new() -> Self {
        Self::default()
    }

    /// Frames to a row.
    pub fn columns(self, columns: u32) -> Self {
        Self { columns: Some(columns), ..self }
    }

    /// Transparent pixels between frames.
    pub fn padding(self, padding: u32) -> Self {
        Self { padding, ..self }
    }
}
