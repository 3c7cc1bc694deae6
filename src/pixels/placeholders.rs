//! What a page shows while a picture loads.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

use super::Frame;
use crate::runtime::{Error, Result};

/// Colours are counted in a cube with this many bins on a side.
const BINS: usize = 16;

/// Three short stand-ins for a picture, from [`Job::placeholders`](crate::Job::placeholders).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Placeholders {
    /// Its ThumbHash, in base64. That keeps transparency and proportions.
    pub thumbhash: String,
    /// Its BlurHash, with four components along the longer side and three along the other. Transparency
    /// is laid on white.
    pub blurhash: String,
    /// The colour that covers most of it, as `#rrggbb`. `None` if it is wholly transparent.
    pub dominant_color: Option<String>,
}

impl Placeholders {
    /// ThumbHash takes no larger picture.
    pub(crate) const MAX_SIDE: u32 = 100;

    pub(crate) fn of(thumbnail: &Frame) -> Result<Self> {
        let Frame { width, height, ref pixels, .. } = *thumbnail;
        let thumbhash = thumbhash::rgba_to_thumb_hash(width as usize, height as usize, pixels);
        let pixels = pixels.as_chunks().0;
        let on_white: Vec<u8> = pixels.iter().copied().flat_map(laid_on_white).collect();
        let [across, down] = if width >= height { [4, 3] } else { [3, 4] };
        Ok(Self {
            thumbhash: STANDARD.encode(thumbhash),
            blurhash: blurhash::encode(across, down, width, height, &on_white)
                .map_err(Error::internal)?,
            dominant_color: dominant(pixels).map(|[r, g, b]| format!("#{r:02x}{g:02x}{b:02x}")),
        })
    }
}

fn laid_on_white([red, green, blue, alpha]: [u8; 4]) -> [u8; 4] {
    let shown = |level: u8| 255 - ((u32::from(255 - level) * u32::from(alpha) + 127) / 255) as u8;
    [shown(red), shown(green), shown(blue), 255]
}

/// Finds the fullest block of 2x2x2 bins, so that a colour on the edge of a bin is not split. Gives the
/// mean of that block's fullest bin, which for a flat colour is just that colour.
fn dominant(pixels: &[[u8; 4]]) -> Option<[u8; 3]> {
    /// Red, green and blue times alpha, and alpha.
    type Sums = [u32; 4];
    let index = |[red, green, blue]: [usize; 3]| (red * BINS + green) * BINS + blue;
    let mut bins: Vec<Sums> = vec![[0; 4]; BINS.pow(3)];
    for &[red, green, blue, alpha] in pixels {
        let bin = &mut bins[index([red, green, blue].map(|level| usize::from(level) * BINS / 256))];
        for (sum, level) in bin.iter_mut().zip([red, green, blue, 1]) {
            *sum += u32::from(level) * u32::from(alpha);
        }
    }
    let cube = |side: usize| {
        (0..side.pow(3)).map(move |at| index([at / side / side, at / side % side, at % side]))
    };
    let block = |first: usize| cube(2).map(move |offset| first + offset);
    let fullest =
        cube(BINS - 1).max_by_key(|&first| block(first).map(|at| bins[at][3]).sum::<u32>())?;
    let [red, green, blue, weight] =
        block(fullest).map(|at| bins[at]).max_by_key(|sums| sums[3])?;
    (weight > 0).then(|| [red, green, blue].map(|sum| ((sum + weight / 2) / weight) as u8))
}
