//! The options of a sprite sheet.

use derive_setters::Setters;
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
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Setters,
)]
#[setters(strip_option)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "The layout of a sprite sheet")]
#[must_use]
pub struct Sheet {
    /// The number of frames in each row of a sheet. By default the sheet is roughly square
    #[schemars(range(min = 1))]
    pub(crate) columns: Option<u32>,
    /// The number of pixels between a sheet's frames
    pub(crate) padding: u32,
}

impl Sheet {
    /// A roughly square sheet with no padding.
    pub fn new() -> Self {
        Self::default()
    }
}
