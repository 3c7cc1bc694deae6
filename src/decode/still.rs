//! A still that the host decodes, and its way to the backend.

use std::sync::Arc;

use super::{Bytes, common, heif, png, tiff};
use crate::backend::Pixels;
use crate::pixels::{Conversion, Depth, Orientation, Pixmap, Space};
use crate::runtime::{Error, MIB, Need, Result, Runtime};
use crate::stream::Header;

/// The part of a picture that is there twice while it goes to the backend.
const BAND_BYTES: u64 = 8 * MIB;

#[derive(Clone)]
pub(crate) struct Still<'a> {
    pub file: Bytes<'a>,
    pub codec: Codec,
    pub orientation: Orientation,
    /// The profile of a CMYK picture.
    pub inks: Option<Arc<Space>>,
    /// Of the picture as the codec gives it, and what that holds besides.
    pub pixel_bytes: u64,
    pub scratch: Need,
}

#[derive(Clone, Copy)]
pub(crate) enum Codec {
    Common,
    Png,
    /// With the offset of its page.
    Tiff(u64),
    /// With the number of its item.
    Heif(u32),
}

/// A picture as it is stored.
pub(super) struct Decoded {
    pub pixmap: Pixmap,
    pub damage: Option<String>,
}

impl Still<'_> {
    /// Says whether a deep picture can be loaded at 8 bits a channel, and gets ready for that.
    pub(super) fn narrow(&mut self) -> bool {
        // Inks are converted before they are rounded.
        if self.inks.is_some() {
            return false;
        }
        if matches!(self.codec, Codec::Tiff(_)) {
            self.pixel_bytes /= 2;
        }
        true
    }

    pub(super) fn need(&self, header: &Header) -> Need {
        let stored = self.orientation.upright(header.size);
        let pixmap = stored.at(self.pixel_bytes);
        let decoding = self.scratch + Need::host(pixmap + self.file.bytes_to_make_static());
        let rows = Need::frames(stored, header.depth);
        let copies = u64::from(self.orientation.transposes || self.inks.is_some());
        let upright = rows + Need::frames(header.size, header.depth) * copies;
        decoding.max(upright) + Need::backend(BAND_BYTES.min(rows.on_cpu))
    }

    /// Its one frame, upright and at the header's depth.
    pub(super) fn load<B: Pixels>(&self, backend: &B, header: &Header) -> Result<B::Frames> {
        let runtime = backend.runtime();
        let depth = header.depth;
        let inks = self.inks.as_ref().and_then(|inks| Conversion::or_warn(inks, depth, runtime));
        let work = header.size.pixels().max(self.file.len());
        let codec = self.codec;
        let detached = runtime.detached();
        let (Decoded { pixmap, damage }, inks) = runtime.stage("decode", || {
            if !runtime.workers.may_abandon(work) {
                return codec.decode(&self.file, depth, inks, &detached);
            }
            let file = self.file.to_static();
            runtime.workers.abandonable(work, move || codec.decode(&file, depth, inks, &detached))
        })?;
        if pixmap.size != self.orientation.upright(header.size) {
            return Err(Error::input("the picture is not of the size that its header gives"));
        }
        damage.map_or(Ok(()), |damage| runtime.report.damaged(damage))?;
        let pixmap = pixmap.read_as(depth, self.orientation);
        let frames = backend.stage("upload", || backend.upload_pixmap(pixmap))?;
        let frames = super::transpose(backend, frames, self.orientation)?;
        super::convert(backend, frames, inks.as_ref())
    }
}

impl Codec {
    /// The picture need have no more bits than `depth`. Gives `inks` back if it is still to be
    /// converted by them.
    fn decode(
        self,
        file: &[u8],
        depth: Depth,
        mut inks: Option<Conversion>,
        detached: &Runtime<'_>,
    ) -> Result<(Decoded, Option<Conversion>)> {
        let sound = |pixmap: Pixmap| Decoded { pixmap, damage: None };
        let decoded = match self {
            Self::Common => sound(common::decode(file, &detached.limits)?),
            Self::Png => sound(png::still::decode(file)?),
            Self::Tiff(page) => tiff::decode(file, page, depth, &mut inks, detached)?,
            Self::Heif(item) => sound(heif::decode(file, item, detached)?),
        };
        Ok((decoded, inks))
    }
}
