//! Baseline TIFF, not compressed. Its directory comes first, and holds any EXIF as its own tags.

use super::channels::Image;
use super::metadata::OutputMetadata;
use crate::decode::metadata::directory::{BYTE, ByteOrder, LONG, RATIONAL, SHORT, UNDEFINED};
use crate::decode::metadata::exif::Tags;
use crate::decode::metadata::tag;
use crate::runtime::{Error, Result};

/// A strip has about this many bytes, so that a reader need not hold the whole.
const STRIP_BYTES: usize = 1 << 20;

pub(super) fn still(image: &Image<'_>, metadata: &OutputMetadata) -> Result<Vec<u8>> {
    let mut tags = metadata.exif.clone().unwrap_or_else(Tags::new);
    describe_samples(&mut tags, image);
    for (tag, kind, bytes) in [
        (tag::ICC_PROFILE, UNDEFINED, metadata.profile()),
        (tag::XMP, BYTE, &metadata.xmp),
        (tag::IPTC, UNDEFINED, &metadata.iptc),
    ] {
        if !bytes.is_empty() {
            tags.set_bytes(tag, kind, bytes);
        }
    }

    let row_bytes = image.row_bytes();
    let strip_rows = (STRIP_BYTES / row_bytes).clamp(1, image.size.height as usize);
    let strip_bytes = strip_rows * row_bytes;
    let length = |start: usize| strip_bytes.min(image.bytes() - start) as u32;
    let lengths: Vec<u32> = (0..image.bytes()).step_by(strip_bytes).map(length).collect();
    tags.set(tag::ROWS_PER_STRIP, LONG, &[strip_rows as u32]);
    tags.set(tag::STRIP_BYTES, LONG, &lengths);
    // The strips begin where the directory ends, which does not depend on these numbers.
    tags.set(tag::STRIP_OFFSETS, LONG, &lengths);
    let start = tags.to_bytes().len();
    let end = u32::try_from(start + image.bytes())
        .map_err(|_| Error::options("the output is over TIFF's 4 GiB"))?;
    let offsets: Vec<u32> = (start as u32..end).step_by(strip_bytes).collect();
    tags.set(tag::STRIP_OFFSETS, LONG, &offsets);
    let mut file = tags.to_bytes();
    file.reserve_exact(image.bytes());
    for y in 0..image.size.height as usize {
        image.append_row(y, tags.order == ByteOrder::Big, &mut file);
    }
    Ok(file)
}

fn describe_samples(tags: &mut Tags, image: &Image<'_>) {
    const NOT_COMPRESSED: u32 = 1;
    const BLACK_IS_ZERO: u32 = 1;
    const RGB: u32 = 2;
    const STRAIGHT_ALPHA: u32 = 2;
    const NO_UNIT: u32 = 1;
    let samples = if image.is_grey { 1 } else { 3 } + usize::from(image.has_alpha);
    tags.set(tag::WIDTH, LONG, &[image.size.width]);
    tags.set(tag::HEIGHT, LONG, &[image.size.height]);
    tags.set(tag::BITS_PER_SAMPLE, SHORT, &vec![8 * image.depth.words() as u32; samples]);
    tags.set(tag::COMPRESSION, SHORT, &[NOT_COMPRESSED]);
    tags.set(tag::PHOTOMETRIC, SHORT, &[if image.is_grey { BLACK_IS_ZERO } else { RGB }]);
    tags.set(tag::SAMPLES_PER_PIXEL, SHORT, &[samples as u32]);
    if image.has_alpha {
        tags.set(tag::EXTRA_SAMPLES, SHORT, &[STRAIGHT_ALPHA]);
    }
    if !tags.has(tag::X_RESOLUTION) {
        tags.set(tag::X_RESOLUTION, RATIONAL, &[1, 1]);
        tags.set(tag::Y_RESOLUTION, RATIONAL, &[1, 1]);
        tags.set(tag::RESOLUTION_UNIT, SHORT, &[NO_UNIT]);
    }
}
