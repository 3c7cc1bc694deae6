//! What a TIFF's levels mean: from those of a pixel to straight RGBA.

use std::sync::LazyLock;

use moxcms::{ColorProfile, Matrix3f, Vector3f};

use super::compression::Compression;
use super::samples::Samples;
use super::{broken, unsupported};
use crate::cpu::color::converter;
use crate::cpu::pixel::DeepPixel;
use crate::decode::metadata::directory::Directory;
use crate::decode::metadata::tag;
use crate::pixels::{Conversion, Depth, srgb_from_light, xyz_from_lab};
use crate::runtime::Result;

pub(super) enum Colours {
    Grey {
        is_inverted: bool,
    },
    Rgb,
    /// The colour of each index.
    Palette(Vec<[u16; 3]>),
    YCbCr(YCbCr),
    Lab {
        is_signed: bool,
    },
    /// Mixed to RGB with no profile.
    Cmyk,
    /// Converted here, or else left as four inverted inks.
    Inks(Option<Conversion>),
}

pub(super) struct Alpha {
    /// Its place among a pixel's samples.
    sample: usize,
    is_premultiplied: bool,
}

pub(super) struct Paint {
    pub colours: Colours,
    pub alpha: Option<Alpha>,
    /// To a pixel, with those that are of no use.
    stride: usize,
    highest: u16,
}

impl Colours {
    fn read(
        page: &Directory<'_>,
        samples: &Samples,
        compression: &Compression<'_>,
    ) -> Result<Self> {
        let likely = match compression {
            Compression::Fax(_) => 0,
            _ if samples.count < 3 => 1,
            _ => 2,
        };
        Ok(match page.number(tag::PHOTOMETRIC).unwrap_or(likely) {
            0 | 4 => Self::Grey { is_inverted: true },
            1 => Self::Grey { is_inverted: false },
            6 | 8 | 9 if samples.count < 3 => Self::Grey { is_inverted: false },
            // Writers of old-style JPEG call its YCbCr RGB.
            2 if !matches!(compression, Compression::OldJpeg(_)) => Self::Rgb,
            2 | 6 => Self::YCbCr(YCbCr::read(page, samples, compression)),
            3 => Self::Palette(palette(page, samples)?),
            5 if page.number(tag::INK_SET).unwrap_or(1) == 1 && samples.count >= 4 => Self::Cmyk,
            5 => return Err(unsupported("inks other than CMYK")),
            8 => Self::Lab { is_signed: true },
            9 => Self::Lab { is_signed: false },
            10 => return Err(unsupported("ITU Lab colour")),
            32803 | 34892 => return Err(unsupported("a camera's raw data")),
            other => return Err(unsupported(format!("photometric interpretation {other}"))),
        })
    }

    fn samples(&self) -> usize {
        match self {
            Self::Grey { .. } | Self::Palette(_) => 1,
            Self::Rgb | Self::YCbCr(_) | Self::Lab { .. } => 3,
            Self::Cmyk | Self::Inks(_) => 4,
        }
    }
}

fn palette(page: &Directory<'_>, samples: &Samples) -> Result<Vec<[u16; 3]>> {
    let levels: Vec<u16> = page.numbers(tag::COLOR_MAP).map(|level| level as u16).collect();
    let count = 1 << samples.bits.min(16);
    if samples.bits > 16 || levels.len() < 3 * count {
        return Err(broken("its palette is missing or short"));
    }
    // The levels should have 16 bits, but some writers give 8.
    let is_narrow = levels.iter().all(|&level| level < 256);
    let level = |at: usize| match (is_narrow, samples.depth()) {
        (true, Depth::Sixteen) => levels[at] * 257,
        (false, Depth::Eight) => levels[at] >> 8,
        _ => levels[at],
    };
    Ok((0..count).map(|index| [0, 1, 2].map(|c| level(c * (levels.len() / 3) + index))).collect())
}

pub(super) struct YCbCr {
    /// Of red, green and blue in Y.
    weights: [f32; 3],
    /// For each sample, the level that stands for 0, and what the others are then multiplied by.
    zeros: [f32; 3],
    scales: [f32; 3],
}

impl YCbCr {
    fn read(page: &Directory<'_>, samples: &Samples, compression: &Compression<'_>) -> Self {
        let highest = f32::from(samples.highest());
        let middle = (highest + 1.0) / 2.0;
        let is_usable = |levels: &[f32; 6]| {
            !compression.is_jpeg() && levels.chunks(2).all(|pair| pair[0] < pair[1])
        };
        let levels = page.fractions(tag::BLACK_AND_WHITE).filter(is_usable);
        let levels = levels.unwrap_or([0.0, highest, middle, highest, middle, highest]);
        let spans = [highest, middle - 1.0, middle - 1.0];
        let weights = page.fractions(tag::YCBCR_WEIGHTS).filter(|&[_, green, _]| green > 0.0);
        Self {
            weights: weights.unwrap_or([0.299, 0.587, 0.114]),
            zeros: [0, 1, 2].map(|c| levels[2 * c]),
            scales: [0, 1, 2].map(|c| spans[c] / (levels[2 * c + 1] - levels[2 * c])),
        }
    }

    fn rgb(&self, levels: [u16; 4]) -> [f32; 3] {
        let [y, cb, cr] =
            [0, 1, 2].map(|c| (f32::from(levels[c]) - self.zeros[c]) * self.scales[c]);
        let [of_red, of_green, of_blue] = self.weights;
        let red = y + cr * (2.0 - 2.0 * of_red);
        let blue = y + cb * (2.0 - 2.0 * of_blue);
        [red, (y - of_red * red - of_blue * blue) / of_green, blue]
    }
}

/// sRGB from 0 to 1.
fn from_lab([lightness, a, b, _]: [u16; 4], is_signed: bool, highest: u16) -> [f32; 3] {
    static FROM_XYZ: LazyLock<Matrix3f> =
        LazyLock::new(|| ColorProfile::new_srgb().colorant_matrix().inverse().to_f32());
    let middle = highest / 2 + 1;
    let [a, b] = [a, b].map(|level| {
        let level = if is_signed { level ^ middle } else { level };
        (f32::from(level) / f32::from(middle) - 1.0) * 128.0
    });
    let xyz = xyz_from_lab([100.0 * f32::from(lightness) / f32::from(highest), a, b]);
    FROM_XYZ.mul_vector(Vector3f { v: xyz }).v.map(srgb_from_light)
}

impl Paint {
    pub fn read(
        page: &Directory<'_>,
        samples: &Samples,
        compression: &Compression<'_>,
    ) -> Result<Self> {
        const PREMULTIPLIED: u64 = 1;
        const STRAIGHT: u64 = 2;
        let colours = Colours::read(page, samples, compression)?;
        let extras = colours.samples()..samples.count;
        if extras.start > extras.end {
            return Err(broken("it has too few samples for its colours"));
        }
        // Many writers do not declare their alpha.
        let undeclared =
            (page.bytes(tag::EXTRA_SAMPLES).is_none() && extras.len() == 1).then_some(STRAIGHT);
        let mut kinds = extras.zip(page.numbers(tag::EXTRA_SAMPLES).chain(undeclared));
        let alpha = kinds.find(|&(_, kind)| kind != 0);
        let alpha =
            alpha.map(|(sample, kind)| Alpha { sample, is_premultiplied: kind == PREMULTIPLIED });
        Ok(Self { colours, alpha, stride: samples.count, highest: samples.highest() })
    }

    pub fn is_grey(&self) -> bool {
        matches!(self.colours, Colours::Grey { .. })
    }

    /// How many of a pixel's samples it uses.
    pub fn samples(&self) -> usize {
        self.colours.samples() + usize::from(self.alpha.is_some())
    }

    /// Whether a pixel's levels are already grey or RGB, and perhaps straight alpha.
    pub fn changes_nothing(&self) -> bool {
        matches!(self.colours, Colours::Rgb | Colours::Grey { is_inverted: false })
            && self.samples() == self.stride
            && self.alpha.as_ref().is_none_or(|alpha| !alpha.is_premultiplied)
    }

    pub fn row(&self, levels: &[u16], pixels: &mut [[u16; 4]]) {
        let highest = self.highest;
        let full = u32::from(highest);
        let whole = |level: f32| ((level + 0.5) as u16).min(highest);
        let inverted = |inks: [u16; 4]| inks.map(|ink| highest - ink);
        match &self.colours {
            Colours::Grey { is_inverted } => {
                self.each(levels, pixels, |[grey, ..]| {
                    [if *is_inverted { highest - grey } else { grey }; 3]
                });
            }
            Colours::Rgb => self.each(levels, pixels, |[red, green, blue, _]| [red, green, blue]),
            Colours::Palette(colours) => self.each(levels, pixels, |[level, ..]| {
                colours
                    [((u32::from(level) * (colours.len() as u32 - 1) + full / 2) / full) as usize]
            }),
            Colours::YCbCr(coding) => self.each(levels, pixels, |own| coding.rgb(own).map(whole)),
            Colours::Lab { is_signed } => self.each(levels, pixels, |own| {
                from_lab(own, *is_signed, highest).map(|share| whole(share * f32::from(highest)))
            }),
            Colours::Cmyk => self.each(levels, pixels, |inks| {
                let [red, green, blue, white] = inverted(inks).map(u32::from);
                [red, green, blue].map(|level| ((level * white + full / 2) / full) as u16)
            }),
            Colours::Inks(None) => {
                for (pixel, own) in pixels.iter_mut().zip(levels.chunks(self.stride)) {
                    *pixel = inverted([own[0], own[1], own[2], own[3]]);
                }
            }
            Colours::Inks(Some(how)) => {
                // A grid serves either depth.
                let convert = converter::<DeepPixel>(how);
                let scale = 0xffff / highest;
                self.each(levels, pixels, |inks| {
                    let deep = convert(bytemuck::cast(inverted(inks).map(|ink| ink * scale)));
                    let [red, green, blue, _]: [u16; 4] = bytemuck::cast(deep);
                    [red, green, blue].map(|level| whole(f32::from(level) / f32::from(scale)))
                });
            }
        }
    }

    /// `rgb` gets a pixel's colour samples, with any alpha divided out.
    #[inline(always)]
    fn each(&self, levels: &[u16], pixels: &mut [[u16; 4]], rgb: impl Fn([u16; 4]) -> [u16; 3]) {
        let full = u32::from(self.highest);
        let last = self.colours.samples() - 1;
        let is_premultiplied = self.alpha.as_ref().is_some_and(|alpha| alpha.is_premultiplied);
        for (pixel, own) in pixels.iter_mut().zip(levels.chunks_exact(self.stride)) {
            let alpha = self.alpha.as_ref().map_or(self.highest, |alpha| own[alpha.sample]);
            let mut colour = [0, 1, 2, 3].map(|c: usize| own[c.min(last)]);
            if is_premultiplied && alpha > 0 {
                let alpha = u32::from(alpha);
                colour = colour
                    .map(|level| ((u32::from(level) * full + alpha / 2) / alpha).min(full) as u16);
            }
            let [red, green, blue] = rgb(colour);
            *pixel = [red, green, blue, alpha];
        }
    }
}
