//! A still that the host decodes, and its way to the backend.

use std::sync::Arc;

use image::DynamicImage;

use super::memory::{pixel_format, upload_image};
use super::{Bytes, common, heif, tiff};
use crate::backend::Pixels;
use crate::model::{Conversion, Error, Limits, Orientation, Result, Space, Watch};
use crate::stream::Header;

#[derive(Clone)]
pub(crate) struct Still<'a> {
    pub file: Bytes<'a>,
    pub codec: Codec,
    pub orientation: Orientation,
    /// The profile of a CMYK picture.
    pub inks: Option<Arc<Space>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Codec {
    Common,
    /// With the offset of its page.
    Tiff(u64),
    /// With the number of its item.
    Heif(u32),
}

/// A picture as it is stored.
pub(super) struct Decoded {
    pub image: DynamicImage,
    pub damage: Option<String>,
}

impl Still<'_> {
    /// Its one frame, upright.
    pub(super) fn load<B: Pixels>(
        &self,
        backend: &B,
        header: &Header,
        limits: Limits,
    ) -> Result<B::Frames> {
        let watch = backend.watch();
        let inks =
            self.inks.as_ref().and_then(|inks| Conversion::or_warn(inks, header.depth, watch));
        let pixels = header.size.pixels();
        let codec = self.codec;
        let (Decoded { image, damage }, inks) = watch.stage("decode", || {
            if !watch.may_abandon(pixels) {
                return codec.decode(&self.file, inks, &limits, &watch.detached());
            }
            let file = self.file.to_static();
            let stop = watch.detached();
            watch.abandonable(pixels, move || codec.decode(&file, inks, &limits, &stop))
        })?;
        if (image.width(), image.height()) != self.orientation.upright(header.size).size() {
            return Err(Error::input("the picture is not of the size that its header gives"));
        }
        damage.map_or(Ok(()), |damage| watch.damaged(damage))?;
        let frames = upload_image(backend, &image, self.orientation)?;
        super::convert(backend, frames, inks.as_ref())
    }
}

impl Codec {
    /// Gives `inks` back if the picture is still to be converted by them.
    fn decode(
        self,
        file: &[u8],
        mut inks: Option<Conversion>,
        limits: &Limits,
        stop: &Watch<'_>,
    ) -> Result<(Decoded, Option<Conversion>)> {
        let mut decoded = match self {
            Self::Common => Decoded { image: common::decode(file, limits)?, damage: None },
            Self::Tiff(page) => tiff::decode(file, page, &mut inks, limits, stop)?,
            Self::Heif(item) => Decoded { image: heif::decode(file, item, stop)?, damage: None },
        };
        // Converting a deep picture here frees its first form before the upload.
        if pixel_format(decoded.image.color()).is_none() {
            decoded.image = decoded.image.into_rgba16().into();
        }
        Ok((decoded, inks))
    }
}
