//! Operations on whole pixels. Each takes frames of either depth and keeps it, unless it says not.

use std::sync::Arc;

use super::Transfer;
use crate::model::{Color, Resampling, Result};

pub(crate) trait Pixels: Transfer {
    fn resample(&self, frames: &Self::Frames, how: &Arc<Resampling>) -> Result<Self::Frames>;
    fn flatten(&self, frames: &Self::Frames, background: Color) -> Result<Self::Frames>;
    fn transpose(&self, frames: &Self::Frames) -> Result<Self::Frames>;
    /// The frames with 8 bits a channel. Those that have 8 already cost nothing.
    fn narrow(&self, frames: &Self::Frames) -> Result<Self::Frames>;
}
