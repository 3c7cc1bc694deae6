//! What an output says besides its pixels: its colours, and the metadata that it keeps.

use std::sync::Arc;

use memchr::memmem;

use crate::cpu::pixel::OPAQUE;
use crate::decode::metadata::exif::Tags;
use crate::model::{ColorInfo, Encoding, Format, Metadata, Shape, WarningKind, Watch};
use crate::stream::Header;

#[derive(Clone)]
pub(super) struct Labels {
    pub color: Arc<ColorInfo>,
    pub exif: Option<Tags>,
    pub xmp: Vec<u8>,
    pub iptc: Vec<u8>,
}

impl Labels {
    /// For a picture of `size`, made of the frames that `header` describes.
    pub fn new(header: &Header, size: Shape, encoding: &Encoding, watch: &Watch<'_>) -> Self {
        let color = header.color.clone();
        if !encoding.keep_metadata {
            return Self { color, exif: None, xmp: Vec::new(), iptc: Vec::new() };
        }
        let Metadata { exif, xmp, iptc, left_behind } = &*header.metadata;
        let mut tags = Tags::read(exif);
        if tags.is_none() && !exif.is_empty() {
            warn_of_loss("broken EXIF", watch);
        }
        if encoding.format == Format::WebP && !iptc.is_empty() {
            warn_of_loss("IPTC, for which WebP has no place,", watch);
        }
        left_behind.iter().for_each(|what| warn_of_loss(what, watch));
        tags.iter_mut().for_each(|tags| tags.describe(size));
        Self { color, exif: tags, xmp: made_upright(xmp), iptc: iptc.clone() }
    }

    /// What they add to a file.
    pub fn bytes(&self) -> usize {
        self.profile().len() + self.exif_bytes().len() + self.xmp.len() + self.iptc.len()
    }

    pub fn profile(&self) -> &[u8] {
        self.color.space.icc.as_deref().unwrap_or_default()
    }

    /// Empty if there is none.
    pub fn exif_bytes(&self) -> Vec<u8> {
        self.exif.as_ref().map(Tags::to_bytes).unwrap_or_default()
    }
}

pub(super) fn warn_of_loss(what: &str, watch: &Watch<'_>) {
    watch.warn(WarningKind::Ignored, format!("the input's {what} is left out"));
}

/// What shows through transparency in a format that has no alpha, in the picture's own levels.
pub(super) fn background(encoding: &Encoding, color: &ColorInfo) -> u32 {
    const WHITE: u32 = u32::MAX;
    let adopted = encoding.background.map(|given| color.space.adopt(given).unwrap_or(given));
    adopted.map_or(WHITE, |color| color.0 | OPAQUE)
}

/// XMP with its own copy of the orientation reset, whether that is an attribute or an element.
fn made_upright(xmp: &[u8]) -> Vec<u8> {
    const NAME: &[u8] = b"tiff:Orientation";
    let mut upright = xmp.to_vec();
    for at in memmem::find_iter(xmp, NAME) {
        let mut rest = upright[at + NAME.len()..].iter_mut();
        if let Some(digit @ b'2'..=b'8') = rest.find(|byte| !b"=\"'> \t\r\n".contains(byte)) {
            *digit = b'1';
        }
    }
    upright
}
