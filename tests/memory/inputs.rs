//! Noise in every format that is read, and the same files with other sizes in their headers.

use std::io::Cursor;

use common::*;
use image::{ColorType, DynamicImage, ImageFormat};

use common::heif::{self, Item};

macro_rules! kinds {
    ($($kind:ident)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Kind { $($kind),+ }
        pub const KINDS: &[Kind] = &[$(Kind::$kind),+];
    };
}

// A `FloatTiff` has one compressed strip.
kinds! {
    Gif Png DeepPng Apng WebP LossyWebP AnimatedWebP Jpeg Tiff FloatTiff Heic Avif Bmp Ico Pnm Qoi Tga Hdr Farbfeld Y4m
}

use Kind::*;

pub struct Made {
    pub file: Vec<u8>,
    pub width: u64,
    pub height: u64,
    pub frames: u64,
}

/// An icon's header, for one picture that follows it.
pub const ICON: &[u8] = b"\0\0\x01\0\x01\0\0\0\0\0\x01\0\x20\0\xff\xff\xff\0\x16\0\0\0";

/// A grid has at most 256 tiles a side, so a large one claims larger tiles too.
fn grid(sample: &[u8], width: u32, height: u32) -> Vec<u8> {
    let tile = if width.max(height) > 256 * 64 { 128 } else { 64 };
    let [across, down] = [width, height].map(|side| (side as usize).div_ceil(tile));
    let sides = [width, height].map(u32::to_be_bytes).concat();
    let grid =
        Item::new(b"grid", &[&[0, 1, (down - 1) as u8, (across - 1) as u8], &sides[..]].concat());
    heif::file(&[grid.link(b"dimg", &vec![2; across * down]), Item::of(sample, tile)])
}

fn float_tiff(width: u32, height: u32, strip: &[u8]) -> Vec<u8> {
    let page = Page::new((width as u16, height as u16), 2, &[32; 3], strip);
    page.tag(259, &[8]).tag(339, &[3; 3]).file()
}

impl Kind {
    /// Of about `side` pixels a side. An animation has as many pixels in all.
    pub fn make(self, rng: &mut Rng, side: u32) -> Made {
        let frames: u32 = if matches!(self, Gif | Apng | AnimatedWebP | Y4m) { 4 } else { 1 };
        let side = side / frames.isqrt();
        let [width, height] = [(); 2].map(|()| rng.u32(side * 9 / 10..side * 11 / 10));
        let noise = Image::film(width, height, frames, |_, _, _| rng.u32(..).to_le_bytes());
        let by_image = |samples: ColorType, format: ImageFormat| {
            let rgba = image::RgbaImage::from_raw(width, height, noise.pixels.concat()).unwrap();
            let image = DynamicImage::from(rgba);
            let image = match samples {
                ColorType::Rgba16 => image.into_rgba16().into(),
                ColorType::Rgb32F => image.into_rgb32f().into(),
                ColorType::Rgb8 => image.into_rgb8().into(),
                _ => image,
            };
            let mut file = Cursor::new(Vec::new());
            image.write_to(&mut file, format).unwrap();
            file.into_inner()
        };
        let file = match self {
            Gif => noise.encode(Format::Gif),
            Png | Apng => noise.encode(Format::Png),
            DeepPng => by_image(ColorType::Rgba16, ImageFormat::Png),
            WebP | AnimatedWebP => noise.encode(Format::WebP),
            LossyWebP => noise.encode(Encoding::new(Format::WebP).quality(20)),
            Jpeg => noise.encode(Format::Jpeg),
            Tiff => noise.encode(Format::Tiff),
            FloatTiff => {
                let levels = noise.pixels.iter().flat_map(|pixel| [pixel[0] / 64; 3]);
                let floats: Vec<f32> = levels.map(|level| f32::from(level) / 4.0).collect();
                float_tiff(width, height, &deflate(bytemuck::cast_slice(&floats)))
            }
            Heic => grid(heif::SAMPLES[1].0, width, height),
            Avif => grid(heif::SAMPLES[2].0, width, height),
            Bmp => noise.encode(Format::Bmp),
            Ico => [ICON, &noise.encode(Format::Png)].concat(),
            Pnm => [format!("P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n").into_bytes(), noise.pixels.concat()].concat(),
            Qoi => by_image(ColorType::Rgba8, ImageFormat::Qoi),
            Tga => by_image(ColorType::Rgb8, ImageFormat::Tga),
            Hdr => by_image(ColorType::Rgb32F, ImageFormat::Hdr),
            Farbfeld => by_image(ColorType::Rgba16, ImageFormat::Farbfeld),
            Y4m => Video::noise(rng, width as usize, height as usize, "444", frames as usize).bytes(),
        };
        Made { file, width: width.into(), height: height.into(), frames: frames.into() }
    }

    /// Whether a side may be past the longest that is allowed.
    pub fn has_long_sides(self) -> bool {
        matches!(self, Png | DeepPng | Apng | AnimatedWebP | Ico | Pnm | Qoi | Hdr | Farbfeld | Y4m)
    }

    /// A file that begins as `file` does, but for the size that it gives.
    pub fn claim(self, file: &[u8], width: u32, height: u32) -> Vec<u8> {
        let with =
            |at: usize, bytes: &[u8]| [&file[..at], bytes, &file[at + bytes.len()..]].concat();
        let big = [width, height].map(u32::to_be_bytes).concat();
        let short = [width, height].map(|side| (side as u16).to_le_bytes()).concat();
        match self {
            Gif => with(6, &short),
            Png | DeepPng | Apng | Ico => {
                let at = find(file, b"IHDR").unwrap();
                let mut file =
                    with(at - 4, &png_chunk(b"IHDR", &[&big, &file[at + 12..at + 17]].concat()));
                // The first frame is of that size too.
                if let Some(at) = find(&file, b"fcTL").filter(|_| self == Apng) {
                    let control =
                        png_chunk(b"fcTL", &[&[0; 4], &big[..], &file[at + 16..at + 30]].concat());
                    file[at - 4..][..control.len()].copy_from_slice(&control);
                }
                file
            }
            WebP | LossyWebP | AnimatedWebP => with(
                24,
                &[width, height].map(|side| (side - 1).to_le_bytes()[..3].to_vec()).concat(),
            ),
            Jpeg => {
                let sides = [height, width].map(|side| (side as u16).to_be_bytes()).concat();
                with(find(file, b"\xff\xc0").unwrap() + 5, &sides)
            }
            Tiff => Page::new((width as u16, height as u16), 2, &[8; 3], &[0; 99]).file(),
            FloatTiff => float_tiff(width, height, &deflate(&[0; 99])),
            Heic => grid(heif::SAMPLES[1].0, width, height),
            Avif => grid(heif::SAMPLES[2].0, width, height),
            Bmp => with(18, &[width, height].map(u32::to_le_bytes).concat()),
            Pnm => format!("P6\n{width} {height}\n255\n").into(),
            Qoi => with(4, &big),
            Tga => with(12, &short),
            Hdr => format!("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {height} +X {width}\n").into(),
            Farbfeld => with(8, &big),
            Y4m => format!("YUV4MPEG2 W{width} H{height} C444\nFRAME\n").into(),
        }
    }
}
