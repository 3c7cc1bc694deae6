//! What every front end says of an input, and makes of a result, in the same way.

use image::DynamicImage;
use image::codecs::png::PngEncoder;
use serde::Serialize;

use crate::encode::Format;
use crate::pixels::{Info, Placeholders};
use crate::runtime::{Error, Result};

/// The fields of `info`.
#[derive(Serialize)]
pub struct Description {
    pub format: String,
    pub width: u32,
    pub height: u32,
    pub frames: usize,
    pub plays: u32,
    pub delays_ms: Vec<u64>,
    pub has_alpha: bool,
    /// Only if they are asked for.
    #[serde(flatten)]
    pub placeholders: Option<Placeholders>,
}

impl From<Info> for Description {
    fn from(Info { format, width, height, has_alpha, plays, delays, .. }: Info) -> Self {
        let delays_ms = delays.iter().map(|delay| (delay.as_secs_f64() * 1e3).round() as u64);
        Self {
            format,
            width,
            height,
            frames: delays.len(),
            plays,
            delays_ms: delays_ms.collect(),
            has_alpha,
            placeholders: None,
        }
    }
}

/// The format of a result with `frames` frames, if none is named and the input's own cannot be
/// written. That is JPEG for one opaque photo, and otherwise PNG.
pub fn default_format(input: &Info, frames: usize) -> Format {
    let is_photo = input.is_lossy && input.delays.len() == 1;
    if is_photo && !input.has_alpha && frames == 1 { Format::Jpeg } else { Format::Png }
}

pub fn uv_png(map: &DynamicImage) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    map.write_with_encoder(PngEncoder::new(&mut file)).map_err(Error::internal)?;
    Ok(file)
}
