//! A picture as a codec has left it.

use std::ops::Range;

use crate::pixels::{Depth, Orientation, PixelFormat, Raster, Shape};

/// Rows with no padding, which can be given up a part at a time.
pub(crate) struct Pixmap {
    pub size: Shape,
    format: PixelFormat,
    samples: Samples,
    /// How it is to be read.
    max_depth: Depth,
    orientation: Orientation,
}

pub(crate) enum Samples {
    Eight(Vec<u8>),
    Sixteen(Vec<u16>),
}

impl From<Vec<u8>> for Samples {
    fn from(samples: Vec<u8>) -> Self {
        Self::Eight(samples)
    }
}

impl From<Vec<u16>> for Samples {
    fn from(samples: Vec<u16>) -> Self {
        Self::Sixteen(samples)
    }
}

impl Pixmap {
    pub fn new(size: Shape, format: PixelFormat, samples: impl Into<Samples>) -> Self {
        let samples = samples.into();
        Self {
            size,
            format,
            samples,
            max_depth: Depth::Sixteen,
            orientation: Orientation::default(),
        }
    }

    /// To be read with no more bits than `max_depth` has, and with an orientation's flips.
    pub fn read_as(self, max_depth: Depth, orientation: Orientation) -> Self {
        Self { max_depth, orientation, ..self }
    }

    pub fn raster(&self) -> Raster<'_> {
        self.part(0..self.size.height)
    }

    /// Hands each band of up to `rows` rows to `take`, and frees it. Gives the results from the
    /// top of the picture, as it is read, to its bottom.
    pub fn use_up<T, E>(
        mut self,
        rows: u32,
        mut take: impl FnMut(Raster<'_>) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        fn cut<T>(samples: &mut Vec<T>, length: usize) {
            samples.truncate(length);
            samples.shrink_to_fit();
        }
        let mut bands = Vec::new();
        for top in (0..self.size.height).step_by(rows as usize).rev() {
            bands.push(take(self.part(top..self.size.height.min(top + rows)))?);
            let length = self.start_of(top);
            match &mut self.samples {
                Samples::Eight(samples) => cut(samples, length),
                Samples::Sixteen(samples) => cut(samples, length),
            }
        }
        if !self.orientation.flips_y {
            bands.reverse();
        }
        Ok(bands)
    }

    fn start_of(&self, row: u32) -> usize {
        row as usize * self.size.width as usize * self.format.bytes()
    }

    fn part(&self, rows: Range<u32>) -> Raster<'_> {
        let size = Shape::still(self.size.width, rows.len() as u32);
        let part = self.start_of(rows.start)..self.start_of(rows.end);
        let raster = match &self.samples {
            Samples::Eight(samples) => Raster::packed(size, self.format, &samples[part]),
            Samples::Sixteen(samples) => Raster::deep(size, self.format, &samples[part]),
        };
        raster.at_most(self.max_depth).flipped(self.orientation)
    }
}
