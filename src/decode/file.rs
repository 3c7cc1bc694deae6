//! Tells what kind of file some bytes are, and reads its headers.

use super::{Bytes, Content, Listing, common, gif, ico, jpeg, png, webp};
use crate::model::{Error, Limits, Result, Watch};

pub(super) fn open<'a>(
    file: Bytes<'a>,
    limits: &Limits,
    watch: &Watch<'_>,
) -> Result<(Listing, Content<'a>)> {
    if file.is_empty() {
        return Err(Error::input("the input is empty"));
    }
    if gif::is_gif(&file) {
        return gif::open(file, limits, watch).map(|(listing, gif)| (listing, Content::Gif(gif)));
    }
    if let Some((listing, photo)) = jpeg::open(&file, watch)? {
        return Ok((listing, Content::Jpeg(photo)));
    }
    if let Some((listing, animation)) = webp::open(&file, limits, watch)? {
        return Ok((listing, Content::Layers(animation)));
    }
    if file.starts_with(png::SIGNATURE) {
        let (mut listing, still) = png::still::open(file.clone(), limits, watch)?;
        let animation = png::animation::open(&mut listing, &still, limits, watch)?;
        return Ok((listing, animation.map_or(Content::Still(still), Content::Layers)));
    }
    if let Some(start) = ico::png_start(&file) {
        let (listing, still) = png::still::open(file.part(start..file.len()), limits, watch)?;
        return Ok((Listing { format: "ico".into(), ..listing }, Content::Still(still)));
    }
    common::open(file, limits, watch).map(|(listing, still)| (listing, Content::Still(still)))
}
