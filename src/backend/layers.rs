//! The canvas of an APNG or an animated WebP, whose frames are RGBA layers with partial alpha.

use super::Transfer;
use super::params::Layering;
use crate::pixels::Shape;
use crate::runtime::Result;

pub(crate) trait LayerDrawing: Transfer {
    /// The canvas at one moment. Clones share its pixels.
    type Scene: Clone;

    fn transparent_scene(&self, size: Shape) -> Result<Self::Scene>;
    /// `picture` is one frame of 8 bits a channel, with the size of the part that is drawn.
    fn draw_layer(
        &self,
        scene: Self::Scene,
        picture: Option<&Self::Frames>,
        how: Layering,
    ) -> Result<Self::Scene>;
    /// There is at least one, and all have that size.
    fn scene_frames(&self, size: Shape, scenes: Vec<Self::Scene>) -> Result<Self::Frames>;
}
