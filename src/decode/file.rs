//! Tells what kind of file some bytes are, and reads its headers.

use super::layers::Animation;
use super::metadata::exif;
use super::still::{Codec, Still};
use super::{Bytes, Content, Listing, common, gif, jpeg, png, webp};
use crate::model::{Error, Limits, Orientation, Result};

pub(super) fn open<'a>(file: Bytes<'a>, limits: &Limits) -> Result<(Listing, Content<'a>)> {
    if file.is_empty() {
        return Err(Error::input("the input is empty"));
    }
    if gif::is_gif(&file) {
        return gif::open(file, limits).map(|(listing, gif)| (listing, Content::Gif(gif)));
    }
    if let Some((listing, photo)) = jpeg::open(&file)? {
        return Ok((listing, Content::Jpeg(photo)));
    }
    if let Some((mut listing, frames)) = webp::open(&file, limits)? {
        let (space, metadata) = webp::labels(&file);
        listing.set_space(space);
        listing.metadata = metadata;
        let orientation = turn_by_exif(&mut listing);
        return Ok((listing, Content::Layers(Animation::WebP(file, frames.into()), orientation)));
    }
    let mut listing = common::open(&file, limits)?;
    let orientation = turn_by_exif(&mut listing);
    if file.starts_with(png::SIGNATURE)
        && let Some(frames) = png::animation::open(&mut listing, &file, limits)?
    {
        return Ok((listing, Content::Layers(Animation::Apng(file, frames.into()), orientation)));
    }
    Ok((listing, Content::Still(Still { file, codec: Codec::Common, orientation, inks: None })))
}

/// Gives a listing its upright size.
fn turn_by_exif(listing: &mut Listing) -> Orientation {
    let orientation = exif::orientation(&listing.metadata.exif);
    listing.size = orientation.upright(listing.size);
    orientation
}
