//! JPEG files. The host reads the header, and the backend decodes the picture.

pub mod metadata;

use std::rc::Rc;
use std::sync::Arc;

use super::listing::reserve_metadata;
use super::memory::still_listing;
use super::{Bytes, Listing, concatenated, pages};
use crate::backend::{Frames, FromJpeg, Jpeg, JpegReading, Pixels, Transfer};
use crate::cpu::libjpeg::{Colours, Decoder};
use crate::cpu::progressive::Progressive;
use crate::pixels::{Conversion, Depth, Orientation, Rect, Shape, Shrink, Space};
use crate::runtime::{Error, Need, Result, Runtime};
use crate::stream::{Batch, Header, Stream};

pub(crate) const SIGNATURE: &[u8] = b"\xff\xd8\xff";
/// The most that it can be.
const MCU_SIDE: u32 = 32;

#[derive(Clone)]
pub(crate) struct Photo<'a> {
    file: Bytes<'a>,
    orientation: Orientation,
    stored: Shape,
    /// The profile of a CMYK picture.
    inks: Option<Arc<Space>>,
    pub is_baseline: bool,
    pub is_cmyk: bool,
}

/// `None` for other kinds of file, and for a JPEG that is too long on a side for libjpeg.
pub(super) fn open<'a>(
    file: &Bytes<'a>,
    runtime: &Runtime<'_>,
) -> Result<Option<(Listing, Photo<'a>)>> {
    if !file.starts_with(SIGNATURE) {
        return Ok(None);
    }
    let header = Decoder::open(file, 1, runtime)?.map(|decoder| decoder.header());
    let Some(header) = header else { return Ok(None) };
    let samples = match header.colours {
        Colours::Grey => image::ColorType::L8,
        Colours::YCbCr | Colours::Rgb | Colours::Cmyk => image::ColorType::Rgb8,
        Colours::Unknown => return Err(Error::input("a JPEG must have 1, 3 or 4 components")),
    };
    reserve_metadata(metadata::profile_bytes(&file[..header.bytes]), header.bytes, runtime)?;
    let metadata = metadata::metadata(&file[..header.bytes]);
    let density = metadata::density(&file[..header.bytes]);
    let plain = still_listing("jpeg", header.size(), samples);
    let mut listing = Listing { metadata, density, is_lossy: true, ..plain };
    let orientation = listing.turn_by_exif(runtime);
    let mut profile = metadata::profile(&file[..header.bytes]);
    let is_cmyk = header.colours == Colours::Cmyk;
    let inks = listing.inks(profile.take_if(|_| is_cmyk));
    listing.set_space(Space::of_profile(profile));
    let photo = Photo {
        file: file.clone(),
        orientation,
        stored: header.size(),
        inks,
        is_baseline: header.is_baseline(),
        is_cmyk,
    };
    Ok(Some((listing, photo)))
}

impl Photo<'_> {
    pub fn bytes(&self) -> usize {
        self.file.len()
    }

    /// Upright.
    pub fn size(&self) -> Shape {
        self.orientation.upright(self.stored)
    }

    /// What a backend decodes, to get a picture that is `shrink` times smaller.
    pub fn jpeg(&self, shrink: u32) -> Jpeg<'_> {
        Jpeg {
            file: &self.file,
            orientation: self.orientation,
            shrink,
            keeps_inks: false,
            wanted: None,
        }
    }

    /// How many pictures follow one another in its file. This searches all of it.
    pub fn pages(&self) -> usize {
        concatenated::files(self.file.clone()).count()
    }

    /// For a picture that comes out `shrink` times smaller.
    pub(super) fn need(&self, shrink: u32) -> Need {
        let Shape { width, height, .. } = self.stored;
        let size = Shape::still(width.div_ceil(shrink), height.div_ceil(shrink));
        let rows = Need::frames(size, Depth::Eight).on_cpu;
        // libjpeg holds two bytes for every sample of a file with several scans, in whole MCUs.
        let padded = Shape::still(width + MCU_SIDE, height + MCU_SIDE);
        let held = if self.is_baseline { padded.sized(padded.width, MCU_SIDE) } else { padded };
        let coefficients = held.at(if self.is_cmyk { 8 } else { 6 });
        let is_copied = self.orientation.transposes || self.inks.is_some();
        let copy = Need::frames(self.orientation.upright(size), Depth::Eight).on_cpu;
        // A GPU leaves a damaged file to the host.
        let scans = if self.is_baseline { 0 } else { Progressive::bytes(self.file.len(), width) };
        Need::host(rows + scans + coefficients.max(if is_copied { copy } else { 0 }))
    }

    /// How the upright picture lies on its pixels, once it is `factor` times smaller.
    fn shrunk(&self, factor: u32) -> Shrink {
        Shrink { factor, ..Shrink::NONE }.oriented(self.stored, self.orientation)
    }
}

/// A picture that has been decoded ahead of its job, `shrink` times smaller.
pub(crate) struct Decoded<F> {
    pub frame: FromJpeg<F>,
    pub shrink: u32,
}

pub(super) struct Reader<'a, B: Transfer> {
    backend: Rc<B>,
    photo: Photo<'a>,
    header: Header,
    shrink: u32,
    wanted: Option<Rect>,
    decoded: Option<Decoded<B::Frames>>,
    is_read: bool,
}

impl<'a, B: Transfer> Reader<'a, B> {
    pub fn new(
        backend: Rc<B>,
        photo: Photo<'a>,
        header: Header,
        decoded: Option<Decoded<B::Frames>>,
    ) -> Self {
        Self { backend, photo, header, shrink: 1, wanted: None, decoded, is_read: false }
    }
}

impl<B: JpegReading + Pixels> Stream<B> for Reader<'_, B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn shrink(&mut self, factor: u32) -> Shrink {
        let Photo { stored, orientation, .. } = self.photo;
        let size = Shape::still(stored.width.div_ceil(factor), stored.height.div_ceil(factor));
        self.header.size = orientation.upright(size);
        self.shrink = factor;
        self.photo.shrunk(factor)
    }

    fn want_only(&mut self, part: Rect) {
        self.wanted = Some(part);
    }

    fn next(&mut self, _: usize) -> Result<Option<Batch<B::Frames>>> {
        if std::mem::replace(&mut self.is_read, true) {
            return Ok(None);
        }
        let backend = &*self.backend;
        let inks = self.photo.inks.as_ref();
        let inks = inks.and_then(|inks| Conversion::or_warn(inks, Depth::Eight, backend.runtime()));
        let jpeg = Jpeg {
            keeps_inks: inks.is_some(),
            wanted: self.wanted,
            ..self.photo.jpeg(self.shrink)
        };
        // The file at a path may have been replaced since.
        let is_as_wanted = |it: &Decoded<B::Frames>| {
            it.shrink == self.shrink && it.frame.value.shape() == self.header.size
        };
        let FromJpeg { value, fills_file } = match self.decoded.take().filter(is_as_wanted) {
            Some(decoded) => decoded.frame,
            None => backend.stage("decode", || backend.decode_jpeg(&jpeg))?,
        };
        if !fills_file {
            pages::warn_of_others(self.photo.pages(), true, backend.runtime());
        }
        let frames = super::convert(backend, value, inks.as_ref())?;
        Ok(Some(Batch { frames, delays: self.header.delays(0..1) }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.is_read = false;
        Ok(())
    }
}
