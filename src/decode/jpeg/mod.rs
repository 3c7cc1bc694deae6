//! JPEG files. The host reads the header, and the backend decodes the picture.

mod metadata;

use std::rc::Rc;

use super::memory::still_listing;
use super::{Bytes, Listing};
use crate::backend::{Jpeg, JpegReading, Orientation};
use crate::cpu::libjpeg::{Colours, Decoder};
use crate::model::{Error, Result, Shape, Shrink, Watch};
use crate::stream::{Batch, Header, Stream};
use metadata::Profile;

#[derive(Clone)]
pub(crate) struct Photo<'a> {
    file: Bytes<'a>,
    orientation: Orientation,
    stored: Shape,
    pub is_baseline: bool,
    pub is_cmyk: bool,
}

/// `None` for other kinds of file, and for a JPEG that is too long on a side for libjpeg.
pub(super) fn open<'a>(file: &Bytes<'a>) -> Result<Option<(Listing, Photo<'a>)>> {
    if !file.starts_with(b"\xff\xd8\xff") {
        return Ok(None);
    }
    let header = Decoder::open(file, 1, &Watch::default())?.map(|decoder| decoder.header());
    let Some(header) = header else { return Ok(None) };
    let samples = match header.colours {
        Colours::Grey => image::ColorType::L8,
        Colours::YCbCr | Colours::Rgb | Colours::Cmyk => image::ColorType::Rgb8,
        Colours::Unknown => return Err(Error::input("a JPEG must have 1, 3 or 4 components")),
    };
    let orientation = metadata::orientation(&file[..header.bytes]);
    let mut listing = still_listing("jpeg", orientation.upright(header.size()), samples);
    match metadata::profile(&file[..header.bytes]) {
        Profile::Absent => {}
        Profile::Whole(profile) => listing.color.icc = Some(profile),
        Profile::Broken => listing.damage = Some("the colour profile is not whole".into()),
    }
    let photo = Photo {
        file: file.clone(),
        orientation,
        stored: header.size(),
        is_baseline: header.is_baseline(),
        is_cmyk: header.colours == Colours::Cmyk,
    };
    Ok(Some((listing, photo)))
}

impl Photo<'_> {
    pub fn bytes(&self) -> usize {
        self.file.len()
    }

    /// How the upright picture lies on its pixels, once it is `factor` times smaller.
    fn shrunk(&self, factor: u32) -> Shrink {
        // A stored side ends in the pixel that it only partly fills. A flip puts that first.
        let lead = |side: u32, is_flipped: bool| match is_flipped {
            true => side.next_multiple_of(factor) - side,
            false => 0,
        };
        let across = lead(self.stored.width, self.orientation.flips_x);
        let down = lead(self.stored.height, self.orientation.flips_y);
        let [left, top] = if self.orientation.transposes { [down, across] } else { [across, down] };
        Shrink { factor, left, top }
    }
}

pub(super) struct Reader<'a, B> {
    backend: Rc<B>,
    photo: Photo<'a>,
    header: Header,
    shrink: u32,
    is_read: bool,
}

impl<'a, B> Reader<'a, B> {
    pub fn new(backend: Rc<B>, photo: Photo<'a>, header: Header) -> Self {
        Self { backend, photo, header, shrink: 1, is_read: false }
    }
}

impl<B: JpegReading> Stream<B> for Reader<'_, B> {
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

    fn next(&mut self, _: usize) -> Result<Option<Batch<B::Frames>>> {
        if std::mem::replace(&mut self.is_read, true) {
            return Ok(None);
        }
        let Photo { file, orientation, .. } = &self.photo;
        let jpeg = Jpeg { file, orientation: *orientation, shrink: self.shrink };
        let frames = self.backend.stage("decode", || self.backend.decode_jpeg(&jpeg))?;
        Ok(Some(Batch { frames, delays: self.header.delays(0..1) }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.is_read = false;
        Ok(())
    }
}
