//! The kinds of metadata that several formats share. Encoders use these too.

pub mod directory;
pub mod exif;
pub mod iptc;
pub mod tag;
