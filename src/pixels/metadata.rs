//! What a file says about its picture, besides its colours.

/// Each part is empty if the file has none.
#[derive(Clone, Default)]
pub(crate) struct Metadata {
    /// Laid out as a TIFF, with no prefix.
    pub exif: Vec<u8>,
    pub xmp: Vec<u8>,
    /// IPTC's own records, without Photoshop's wrapping.
    pub iptc: Vec<u8>,
    /// Pixels to the inch.
    pub dpi: Option<f64>,
    /// What else there is, or could not be read, and so cannot be carried over.
    pub left_behind: Vec<&'static str>,
}
