//! A still that is no GIF or JPEG, and its way to the backend.

use std::sync::Arc;

use super::{Bytes, common, heif, png, tiff, webp};
use crate::backend::{Pixels, PlaneReading};
use crate::pixels::{Conversion, Depth, Orientation, Pixmap, Space};
use crate::runtime::{Error, MIB, Need, Result, Runtime};
use crate::stream::Header;

/// The part of a picture that is there twice while it goes to the backend.
const BAND_BYTES: u64 = 8 * MIB;

#[derive(Clone)]
pub(crate) struct Still<'a> {
    pub(super) file: Bytes<'a>,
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
    Rows(RowCodec),
    Heif {
        item: u32,
        is_av1: bool,
    },
    /// The still's `file` is only its chunks. Its headers may have shown its damage already.
    WebP {
        is_lossy: bool,
        is_damage_known: bool,
    },
}

/// One that gives rows of pixels, on the host.
#[derive(Clone, Copy)]
pub(crate) enum RowCodec {
    Common,
    Png,
    /// With the offset of its page.
    Tiff(u64),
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
        if matches!(self.codec, Codec::Rows(RowCodec::Tiff(_))) {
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
        match self.codec {
            Codec::Rows(_) => decoding.max(upright) + Need::backend(BAND_BYTES.min(rows.on_cpu)),
            // Planes are held until the frame has been painted.
            Codec::Heif { .. } | Codec::WebP { .. } => decoding + upright,
        }
    }

    /// Its one frame, upright and at the header's depth.
    pub(super) fn load<B: Pixels + PlaneReading>(
        &self,
        backend: &B,
        header: &Header,
    ) -> Result<B::Frames> {
        match self.codec {
            Codec::Rows(codec) => self.load_rows(codec, backend, header),
            Codec::Heif { item, .. } => heif::load(backend, &self.file, item, header.depth),
            Codec::WebP { is_damage_known, .. } => {
                let (frame, damage) = webp::picture::load(backend, &self.file, self.orientation)?;
                if let Some(damage) = damage.filter(|_| !is_damage_known) {
                    backend.runtime().report.damaged(damage.into())?;
                }
                Ok(frame)
            }
        }
    }

    fn load_rows<B: Pixels>(
        &self,
        codec: RowCodec,
        backend: &B,
        header: &Header,
    ) -> Result<B::Frames> {
        if matches!(codec, RowCodec::Png)
            && let Some(frame) = png::plain::by_backend(backend, &self.file)?
        {
            return super::turn(backend, frame, self.orientation);
        }
        let runtime = backend.runtime();
        let depth = header.depth;
        let inks = self.inks.as_ref().and_then(|inks| Conversion::or_warn(inks, depth, runtime));
        let decode =
            move |file: &[u8], detached: &Runtime<'_>| codec.decode(file, depth, inks, detached);
        let (Decoded { pixmap, damage }, inks) =
            on_host(&self.file, header.size.pixels(), runtime, decode)?;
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

/// Has the host decode a picture of so many pixels, in such a way that its job can stop meanwhile.
pub(super) fn on_host<T: Send + 'static>(
    file: &Bytes<'_>,
    pixels: usize,
    runtime: &Runtime<'_>,
    decode: impl FnOnce(&[u8], &Runtime<'_>) -> Result<T> + Send + 'static,
) -> Result<T> {
    let work = pixels.max(file.len());
    let detached = runtime.detached();
    runtime.stage("host decode", || {
        if !runtime.workers.may_abandon(work) {
            return decode(file, &detached);
        }
        let file = file.to_static();
        runtime.workers.abandonable(work, move || decode(&file, &detached))
    })
}

impl RowCodec {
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
        };
        Ok((decoded, inks))
    }
}
