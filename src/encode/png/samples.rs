//! What a PNG stores of each pixel.

use crate::backend::SampleLayout;
use crate::backend::params::IndexTable;
use crate::cpu::pixel::{OPAQUE, channel};
use crate::pixels::Depth;

pub(super) struct Samples {
    pub layout: SampleLayout,
    /// Empty if there is none. The colours that are not opaque come first.
    pub palette: Vec<u32>,
}

impl Samples {
    pub fn direct(is_grey: bool, has_alpha: bool, depth: Depth) -> Self {
        let channels = if is_grey { 1 } else { 3 } + u32::from(has_alpha);
        let layout = SampleLayout { channels, bits: 8 * depth.words() as u32, table: None };
        Self { layout, palette: Vec::new() }
    }

    /// For 1 to 256 colours.
    pub fn indexed(colours: &[u32]) -> Self {
        let mut palette = colours.to_vec();
        // With like colours side by side, filters work on the indices too.
        let brightness =
            |colour: u32| 3 * channel(colour, 0) + 6 * channel(colour, 1) + channel(colour, 2);
        palette.sort_by_key(|&colour| (colour >> 24, brightness(colour)));
        let bits = [1, 2, 4].into_iter().find(|bits| palette.len() <= 1 << bits).unwrap_or(8);
        let table = Some(IndexTable::of(palette.iter().copied().zip(0..=u8::MAX)));
        Self { layout: SampleLayout { channels: 1, bits, table }, palette }
    }

    /// Grey of under 8 bits, if that holds all of these grey colours.
    pub fn shallow_grey(colours: &[u32]) -> Option<Self> {
        let step = |bits: u32| 255 / ((1 << bits) - 1);
        let holds = |bits: &u32| {
            colours
                .iter()
                .all(|&colour| colour >= OPAQUE && channel(colour, 0).is_multiple_of(step(*bits)))
        };
        let bits = [1, 2, 4].into_iter().find(holds)?;
        let levels =
            colours.iter().map(|&colour| (colour, (channel(colour, 0) / step(bits)) as u8));
        let layout = SampleLayout { channels: 1, bits, table: Some(IndexTable::of(levels)) };
        Some(Self { layout, palette: Vec::new() })
    }

    pub fn colour_type(&self) -> u8 {
        use png::ColorType::{Grayscale, GrayscaleAlpha, Indexed, Rgb, Rgba};
        let direct = [Grayscale, GrayscaleAlpha, Rgb, Rgba][self.layout.channels as usize - 1];
        (if self.palette.is_empty() { direct } else { Indexed }) as u8
    }
}
