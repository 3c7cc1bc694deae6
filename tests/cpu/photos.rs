//! Orientation, depths and odd kinds of still.

use common::*;
use image::{ColorType, DynamicImage};

fn carve(file: &[u8], options: &Seamcarve, encoding: impl Into<Encoding>) -> Vec<u8> {
    cpu().seamcarve(file, options).encode(encoding).unwrap().value
}

fn noise() -> DynamicImage {
    let mut rng = Rng::with_seed(1);
    image::ImageBuffer::from_fn(12, 8, |_, _| {
        image::Rgba([rng.u16(..), rng.u16(..), rng.u16(..), rng.u16(999..)])
    })
    .into()
}

#[test]
fn depth_grey_and_alpha_come_out_as_they_went_in() {
    let n = noise();
    let kinds = in_each_layout(&n);
    for image in kinds {
        let file = png_of(&image);
        let read = |options: Seamcarve, format| {
            image::load_from_memory(&carve(&file, &options, format)).unwrap()
        };
        let carved = read(Seamcarve::new().remove(Area::new(0, 0, 3, 8)), Format::Png);
        assert!(carved == image.crop_imm(3, 0, 9, 8), "{:?}", image.color());
        let actual = read(Seamcarve::new().width(30).height(5).amount(0.5), Format::Png).color();
        assert_eq!(actual, image.color());
        if ![ColorType::La8, ColorType::La16].contains(&image.color()) {
            assert!(read(Seamcarve::new(), Format::Tiff) == image);
        }
    }
}

#[test]
fn deep_samples_are_resized_at_full_depth() {
    let file = png_of(
        &image::ImageBuffer::from_fn(4, 2, |x, _| image::Luma([1000 + 2 * x as u16])).into(),
    );
    let resized =
        cpu().composite(&file, &Composite::new().width(2)).encode(Format::Png).unwrap().value;
    let actual = image::load_from_memory(&resized).unwrap();
    assert_eq!(actual.as_luma16().unwrap().as_raw(), &[1001, 1005]);
}

#[test]
fn exif_orientation_is_applied_before_masks() {
    let stored = Image::new(16, 32, |_, y| if y < 16 { BLACK } else { WHITE }).encode(Format::Jpeg);
    // Orientation 6: turn a quarter clockwise.
    let file = jpeg::oriented(&stored, 6);
    assert_eq!(cpu().info(&file).unwrap().width, 32);
    let without_right = Seamcarve::new().remove(Area::new(16, 0, 16, 16));
    let left = Image::decode(&carve(&file, &without_right, Format::Png));
    assert_eq!(left, Image::new(16, 16, |_, _| WHITE));
}

#[test]
fn palette_pngs_and_cmyk_and_progressive_jpegs_are_read() {
    let expected =
        Image::new(32, 16, |x, _| if x < 16 { [200, 40, 40, 255] } else { [40, 40, 200, 255] });
    let files: [&[u8]; 3] = [
        include_bytes!("../data/palette.png"),
        include_bytes!("../data/cmyk.jpg"),
        include_bytes!("../data/progressive.jpg"),
    ];
    for file in files {
        assert!(Image::decode(file).distance(&expected) <= 3);
    }
}

#[test]
fn alpha_going_to_jpeg_is_flattened() {
    let file = Image::new(16, 16, |_, _| [0, 255, 0, 0]).encode(Format::Png);
    for (encoding, shown) in [
        (Encoding::new(Format::Jpeg), WHITE),
        (Encoding::new(Format::Jpeg).background(Color::rgba(0, 0, 255, 255)), BLUE),
    ] {
        let made = Image::decode(&carve(&file, &Seamcarve::new(), encoding));
        assert!(made.distance(&Image::new(16, 16, |_, _| shown)) <= 2);
    }
}

#[test]
fn jpeg_quality_can_be_set_and_defaults_to_85() {
    let [low, usual, default] = [
        Encoding::new(Format::Jpeg).quality(40),
        Encoding::new(Format::Jpeg).quality(85),
        Format::Jpeg.into(),
    ]
    .map(|encoding| carve(ROCKET, &Seamcarve::new(), encoding).len());
    assert!(low < usual && usual == default);
}

#[test]
fn a_cut_off_jpeg_is_reported() {
    let job = || cpu().composite(&ROCKET[..ROCKET.len() / 2], &Composite::new());
    assert!(job().frames().unwrap().warnings[0].to_string().contains("cut off"));
    assert!(job().strict(true).frames().is_err());
}
