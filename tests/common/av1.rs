//! Inputs for the AVIF writer, and dav1d's port to judge it by.

use image::{DynamicImage, ImageBuffer, Rgba};
use re_rav1d::{Decoder, InloopFilterType, PixelLayout, PlanarImageComponent, Settings};

use super::*;

pub fn avif(quality: u8) -> Encoding {
    Encoding::new(Format::Avif).quality(quality)
}

/// A picture and how it is to be written.
pub struct Case {
    /// RGBA, with 8 or 16 bits a channel.
    pub picture: DynamicImage,
    pub quality: u8,
    pub subsampling: Subsampling,
}

impl Case {
    pub fn of(image: &Image, quality: u8, subsampling: Subsampling) -> Self {
        let picture = ImageBuffer::from_raw(image.width, image.height, image.pixels.concat());
        Self { picture: DynamicImage::ImageRgba8(picture.unwrap()), quality, subsampling }
    }

    /// Any size up to `longest`. Seeds in a row go through every quality.
    pub fn random(seed: u64, rng: &mut Rng, longest: u32) -> Self {
        let mut image = vp8::picture(rng, longest);
        if rng.u8(..4) == 0 {
            // Hard stripes at any angle, which are the worst for the transforms' range.
            let [across, down] = [(); 2].map(|()| rng.i32(-40..=40));
            let colours = [(); 2].map(|()| rng.choice([BLACK, WHITE, RED, GREEN, BLUE]).unwrap());
            let stripe = |x, y| (across * x as i32 + down * y as i32) >> 8 & 1;
            image = Image::new(image.width, image.height, |x, y| colours[stripe(x, y) as usize]);
        }
        let subsampling = rng.choice([Subsampling::Quarter, Subsampling::Full]).unwrap();
        let mut case = Self::of(&image, 1 + (seed * 37 % 100) as u8, subsampling);
        if rng.u8(..3) == 0 {
            let mut deep = case.picture.to_rgba16();
            deep.pixels_mut().for_each(|Rgba([red, ..])| *red ^= rng.u16(..256));
            case.picture = deep.into();
        }
        case
    }

    pub fn write(&self, engine: &Engine) -> Outcome<Vec<u8>> {
        let encoding = avif(self.quality).subsampling(self.subsampling);
        engine.job(&png_of(&self.picture)).encode(encoding).unwrap()
    }
}

/// The streams of a file's colour, and then of any alpha.
pub fn streams(file: &[u8]) -> Vec<Vec<u8>> {
    let meta = heic_rs::meta::parse(file).unwrap();
    let is_picture = |&id: &u32| meta.item(id).is_some_and(|item| &item.item_type == b"av01");
    (1..=2).filter(is_picture).map(|id| meta.item_data(file, id).unwrap().to_vec()).collect()
}

/// A stream's planes, before or after the decoder's filters. Each is a list of rows.
pub fn planes(stream: &[u8], is_filtered: bool) -> Vec<Vec<Vec<u16>>> {
    let mut settings = Settings::new();
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    settings.set_strict_std_compliance(true);
    if !is_filtered {
        settings.set_inloop_filters(InloopFilterType::empty());
    }
    let mut decoder = Decoder::with_settings(&settings).unwrap();
    decoder.send_data(stream.to_vec(), None, None, None).unwrap();
    let picture = decoder.get_picture().unwrap();
    let count = if picture.pixel_layout() == PixelLayout::I400 { 1 } else { 3 };
    let plane = |number: usize| {
        let halved = 1 + u32::from(number > 0 && picture.pixel_layout() == PixelLayout::I420);
        let [width, height] =
            [picture.width(), picture.height()].map(|it| it.div_ceil(halved) as usize);
        let component = PlanarImageComponent::from(number);
        let row = |bytes: &[u8]| match picture.bit_depth() {
            8 => bytes[..width].iter().map(|&sample| sample.into()).collect(),
            _ => bytemuck::pod_collect_to_vec(&bytes[..2 * width]),
        };
        let stride = picture.stride(component) as usize;
        picture.plane(component).chunks(stride).take(height).map(row).collect()
    };
    (0..count).map(plane).collect()
}
