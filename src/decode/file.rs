//! Tells what kind of file some bytes are, and reads its headers.

use super::{Bytes, Content, Listing, common, gif, heif, ico, jpeg, png, webp};
use crate::runtime::{Error, Result, Runtime};

pub(super) fn open<'a>(file: Bytes<'a>, runtime: &Runtime<'_>) -> Result<(Listing, Content<'a>)> {
    if file.is_empty() {
        return Err(Error::input("the input is empty"));
    }
    if gif::is_gif(&file) {
        return gif::open(file, runtime).map(|(listing, gif)| (listing, Content::Gif(gif)));
    }
    if let Some((listing, photo)) = jpeg::open(&file, runtime)? {
        return Ok((listing, Content::Jpeg(photo)));
    }
    if let Some(opened) = webp::open(&file, runtime)? {
        return Ok(opened);
    }
    if heif::animation::is_animated(&file) {
        let (listing, sequence) = heif::animation::open(file, runtime)?;
        return Ok((listing, Content::Sequence(sequence.into())));
    }
    if file.starts_with(png::SIGNATURE) {
        let (mut listing, still) = png::still::open(file.clone(), runtime)?;
        let animation = png::animation::open(&mut listing, &still, runtime)?;
        return Ok((listing, animation.map_or(Content::Still(still), Content::Layers)));
    }
    if let Some(start) = ico::png_start(&file) {
        let (listing, still) = png::still::open(file.part(start..file.len()), runtime)?;
        return Ok((Listing { format: "ico".into(), ..listing }, Content::Still(still)));
    }
    common::open(file, runtime).map(|(listing, still)| (listing, Content::Still(still)))
}
