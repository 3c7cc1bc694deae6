//! AVIF stills. The backend codes the colour as a picture of AV1, and any alpha as another.

mod av1;
mod container;

pub use av1::expected_av1_planes;
use av1::{Colour, Content};
use container::Space;

use super::Encoding;
use super::metadata::OutputMetadata;
use super::steps::at_quality;
use crate::backend::{Backend, Frames};
use crate::runtime::Result;

/// WebP's qualities, and those of AVIF that look the same.
const LIKE_WEBP: [(u8, f32); 8] =
    [(1, 13.0), (5, 22.0), (20, 36.0), (75, 57.0), (85, 70.0), (90, 78.0), (95, 89.0), (100, 96.0)];

pub(super) fn quality_like_webp(quality: u8) -> u8 {
    at_quality(&LIKE_WEBP, quality).round() as u8
}

/// Code points prevail in our frames, but a profile does in a file. So a file gets only one of them.
fn space(metadata: &OutputMetadata) -> Space<'_> {
    match (metadata.color.space.cicp, metadata.profile()) {
        (Some(cicp), _) => Space {
            colour: Colour { primaries: cicp.primaries, transfer: cicp.transfer },
            profile: &[],
        },
        (None, []) => Space { colour: Colour::SRGB, profile: &[] },
        (None, profile) => Space { colour: Colour::UNSPECIFIED, profile },
    }
}

pub(super) fn still<B: Backend>(
    backend: &B,
    frame: &B::Frames,
    encoding: &Encoding,
    metadata: &OutputMetadata,
) -> Result<Vec<u8>> {
    let (quality, subsampling) = encoding.quality_and_subsampling();
    let space = space(metadata);
    let picture =
        av1::compress(backend, frame, Content::Colour(space.colour, subsampling), quality)?;
    let alpha = picture.has_alpha.then(|| av1::compress(backend, frame, Content::Alpha, quality));
    container::still(frame.shape(), &picture, alpha.transpose()?.as_ref(), &space, metadata)
}
