//! The invert effect.

use common::*;

fn negative(mut image: Image) -> Image {
    for pixel in image.pixels.iter_mut().filter(|pixel| pixel[3] > 0) {
        pixel[..3].iter_mut().for_each(|level| *level = 255 - *level);
    }
    image
}

fn inverted(file: &[u8], format: Format) -> Vec<u8> {
    cpu().job(file).then(Invert::new()).encode(format).unwrap().value
}

#[test]
fn colours_are_inverted_as_srgb_and_alpha_stays() {
    assert_eq!(Image::decode(&inverted(ORBIT, Format::Gif)), negative(Image::decode(ORBIT)));

    let plain =
        Image::new(16, 16, |x, y| [16 * x as u8, 90, 200, 1 + 16 * y as u8]).encode(Format::Png);
    for file in [with_profile(&plain, &adobe_rgb()), plain] {
        let made = inverted(&file, Format::Png);
        assert_eq!((Image::decode(&made), profile_in(&made)), (negative(in_srgb(&file)), None));
    }
}

#[test]
fn sixteen_bits_are_kept() {
    let grey = |level: u16| image::ImageBuffer::from_pixel(2, 2, image::LumaA([level, 777])).into();
    assert_eq!(
        image::load_from_memory(&inverted(&png_of(&grey(1001)), Format::Png)).unwrap(),
        grey(64534)
    );
}
