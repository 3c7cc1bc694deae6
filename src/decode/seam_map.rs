//! Seam maps from files.

use std::sync::Arc;

use png::{DecodeOptions, Transformations};

use super::png::{size, still};
use crate::pixels::{Picture, SeamMap, Shape};
use crate::runtime::{Error, ErrorKind, Limits, Result};

impl SeamMap {
    /// Reads what [`Self::to_png`] wrote, if it is within `limits`.
    ///
    /// # Errors
    /// `BadInput` if it is not a 16-bit grey PNG, and `Limit` if it is too large.
    pub fn from_png(file: &[u8], limits: &Limits) -> Result<Self> {
        let unreadable = |error: png::DecodingError| {
            Error::caused(ErrorKind::BadInput, error).about("cannot read the seam map")
        };
        size(file).map_or(Ok(()), |size| limits.check_input(size))?;
        let reader = still::reader(file, DecodeOptions::default(), Transformations::IDENTITY);
        let mut reader = reader.map_err(unreadable)?;
        let shape = Shape::still(reader.info().width, reader.info().height);
        if reader.output_color_type() != (png::ColorType::Grayscale, png::BitDepth::Sixteen) {
            return Err(Error::input("a seam map is a 16-bit grey PNG, and this is not"));
        }
        let mut numbers = Picture::<u16>::blank(shape);
        reader.next_frame(bytemuck::cast_slice_mut(&mut numbers.pixels)).map_err(unreadable)?;
        numbers.pixels.iter_mut().for_each(|number| *number = u16::from_be(*number));
        Ok(Self(Arc::new(numbers)))
    }
}
