//! What an output says besides its pixels: its colours, and the metadata that it keeps.

use std::sync::Arc;

use super::xmp;
use crate::cpu::pixel::OPAQUE;
use crate::decode::metadata::exif::{self, Tags};
use crate::decode::metadata::{iptc, tag};
use crate::encode::Encoding;
use crate::pixels::{ColorInfo, Metadata, Shape};
use crate::runtime::Runtime;
use crate::stream::Header;

#[derive(Clone, Default)]
pub(super) struct OutputMetadata {
    pub color: Arc<ColorInfo>,
    pub exif: Option<Tags>,
    pub xmp: Vec<u8>,
    pub iptc: Vec<u8>,
    pub dpi: Option<f64>,
}

impl OutputMetadata {
    /// For a picture of `size`, made of the frames that `header` describes.
    pub fn new(header: &Header, size: Shape, encoding: &Encoding, runtime: &Runtime<'_>) -> Self {
        let color = header.color.clone();
        if !encoding.copies_metadata() {
            return Self { color, ..Self::default() };
        }
        let Metadata { exif, xmp, iptc, dpi, left_behind } = &*header.metadata;
        if !encoding.keep_metadata {
            let exif = Tags::read(exif).and_then(Tags::only_rights);
            let (xmp, iptc) = (xmp::only_rights(xmp), iptc::only_rights(iptc));
            return Self { color, exif, xmp, iptc, dpi: None };
        }
        let mut tags = Tags::read(exif);
        if tags.is_none() && !exif.is_empty() {
            warn_of_loss("broken EXIF", runtime);
        }
        let facts = encoding.format.facts();
        if !facts.has_iptc && !iptc.is_empty() {
            warn_of_loss(&format!("IPTC, for which {} has no place,", encoding.format), runtime);
        }
        left_behind.iter().for_each(|what| warn_of_loss(what, runtime));
        tags.iter_mut().for_each(|tags| tags.describe(size));

        // Where the DPI has a place of its own, EXIF must still not contradict it.
        let has_tags = tags.as_ref().is_some_and(|tags| tags.has(tag::X_RESOLUTION));
        if let Some(dpi) = *dpi
            && (facts.has_dpi_in_exif || has_tags)
            && exif::dpi(exif).is_none_or(|own| own.round() != dpi.round())
        {
            tags.get_or_insert_with(Tags::new).set_dpi(dpi);
        }
        let xmp = xmp::for_copy(xmp).unwrap_or_else(|| {
            warn_of_loss("broken XMP", runtime);
            Vec::new()
        });
        Self { color, exif: tags, xmp, iptc: iptc.clone(), dpi: *dpi }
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

pub(super) fn warn_of_loss(what: &str, runtime: &Runtime<'_>) {
    runtime.report.ignored(format!("the input's {what} is left out"));
}

/// What shows through transparency in a format that has no alpha, in the picture's own levels.
pub(crate) fn background(encoding: &Encoding, color: &ColorInfo) -> u32 {
    const WHITE: u32 = u32::MAX;
    let adopted =
        encoding.background_color().map(|given| color.space.adopt(given).unwrap_or(given));
    adopted.map_or(WHITE, |color| color.0 | OPAQUE)
}
