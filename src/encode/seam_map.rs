//! Seam maps as files. `docs/seamcarve.md` gives the format, which users store.

use crate::pixels::SeamMap;
use crate::runtime::{Error, ErrorKind, Result};

impl SeamMap {
    /// The map as a 16-bit grey PNG.
    ///
    /// # Errors
    /// `Internal` if the encoder fails.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width(), self.height());
        encoder.set_depth(png::BitDepth::Sixteen);
        let samples: Vec<u8> =
            self.numbers().iter().flat_map(|number| number.to_be_bytes()).collect();
        let written = encoder.write_header().and_then(|mut writer| {
            writer.write_image_data(&samples).and_then(|()| writer.finish())
        });
        written.map(|()| file).map_err(|error| Error::caused(ErrorKind::Internal, error))
    }
}
