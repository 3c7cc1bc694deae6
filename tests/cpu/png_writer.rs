//! PNGs and APNGs that we write.

use std::io::Read;

use common::jpeg::photo;
use common::pngs::{GREY, INDEXED, RGB, RGBA, any_frames, chunks, colours, file_of, kind};
use common::*;

const PALETTE: &[u8] = include_bytes!("../data/palette.png");

fn at_most(colors: u16) -> Encoding {
    Encoding::new(Format::Png).colors(colors)
}

/// By zlib's rules, which check the checksum too.
fn rows_of(file: &[u8]) -> Vec<u8> {
    let parts = chunks(file).into_iter().filter(|(name, _)| *name == b"IDAT");
    let stream = Vec::from_iter(parts.flat_map(|(_, data)| data).copied());
    let mut decoder = flate2::bufread::ZlibDecoder::new(&stream[..]);
    let mut rows = Vec::new();
    decoder.read_to_end(&mut rows).unwrap();
    assert!(decoder.get_ref().is_empty());
    rows
}

fn mean_error(a: &Image, b: &Image) -> f64 {
    let pairs = a.pixels.as_flattened().iter().zip(b.pixels.as_flattened());
    pairs.map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.pixels.len() as f64
}

#[test]
fn seeded_stills_come_back_exactly() {
    for (seed, mut rng) in seeded(1500) {
        let image = any_frames(&mut rng, if seed % 16 == 0 { 400 } else { 50 }, 1);
        let file = image.encode(Format::Png);
        let theirs = image::load_from_memory(&file).unwrap().into_rgba8();
        assert!(*theirs == *image.pixels.as_flattened(), "seed {seed}");
        assert_eq!(rows_of(&file).len() % image.height as usize, 0, "seed {seed}");
    }
}

#[test]
fn seeded_animations_come_back_exactly() {
    for (seed, mut rng) in seeded(600) {
        let frames = rng.u32(2..7);
        let film = any_frames(&mut rng, if seed % 16 == 0 { 200 } else { 40 }, frames);
        assert!(Image::decode(&film.encode(Format::Png)) == film, "seed {seed}");
    }
}

#[test]
fn a_picture_of_several_bands_is_one_stream() {
    let tile = photo(300, 200);
    let large = Image::new(1900, 1700, |x, y| tile.at(x % 300, y % 200));
    let file = large.encode(Format::Png);
    assert!(chunks(&file).iter().filter(|(name, _)| *name == b"IDAT").count() > 1);
    assert_eq!(rows_of(&file).len() % 1700, 0);
    assert!(Image::decode(&file) == large);
}

#[test]
fn each_layout_is_kept() {
    let mut rng = Rng::with_seed(1);
    let noise = image::ImageBuffer::from_fn(67, 41, |_, _| [(); 4].map(|()| rng.u16(..)).into());
    for picture in in_each_layout(&image::DynamicImage::ImageRgba16(noise)) {
        let again = image::load_from_memory(&convert(&png_of(&picture), Format::Png)).unwrap();
        assert!(again == picture, "{:?}", picture.color());
    }
}

#[test]
fn few_colours_get_a_palette_with_as_few_bits_as_will_do() {
    let kinds = [(2, 1), (3, 2), (4, 2), (5, 4), (16, 4), (17, 8), (256, 8)];
    let picture = |count: u32| {
        let mut rng = Rng::with_seed(1);
        Image::new(150, 150, |_, _| {
            let [low, high, ..] = rng.u32(..count).to_le_bytes();
            [low, high, 9, 255 - low % 2]
        })
    };
    for (count, bits) in kinds {
        assert_eq!(kind(&picture(count).encode(Format::Png)), (INDEXED, bits), "{count}");
    }
    assert_eq!(kind(&picture(257).encode(Format::Png)), (RGBA, 8));
}

#[test]
fn grey_stays_grey_with_as_few_bits_as_will_do() {
    for (step, bits) in [(255, 1), (85, 2), (17, 4), (1, 8)] {
        let mut rng = Rng::with_seed(1);
        let grey = image::GrayImage::from_fn(99, 99, |_, _| [rng.u8(..=255 / step) * step].into());
        let file = convert(&png_of(&grey.clone().into()), Format::Png);
        assert_eq!(kind(&file), (GREY, bits));
        assert!(image::load_from_memory(&file).unwrap().into_luma8() == grey);
    }
}

/// A palette PNG that is smaller than ours of the same picture. `hidden` follows its rows.
fn well_compressed(hidden: &[u8]) -> Vec<u8> {
    // Its words repeat at any place, so they match only while each pixel has a byte of its own.
    let mut rng = Rng::with_seed(3);
    let words = [(); 20].map(|()| Vec::from_iter((0..61).map(|_| rng.u8(..4))));
    let indices = Vec::from_iter((0..100).flat_map(|_| rng.choice(&words).unwrap()).copied());
    let rows = Vec::from_iter(indices.chunks(610).flat_map(|row| [&[0], row].concat()));
    let file = file_of(&[
        (b"IHDR", &[0, 0, 2, 98, 0, 0, 0, 10, 8, INDEXED, 0, 0, 0]),
        (b"PLTE", &[0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255]),
        (b"IDAT", &[&deflate(&rows), hidden].concat()),
        (b"IEND", &[]),
    ]);
    let pixels = Image::of(&cpu().job(&file).frames().unwrap().value);
    assert!(file.len() < pixels.encode(Format::Png).len());
    file
}

#[test]
fn a_palette_png_that_is_saved_again_does_not_grow() {
    for file in [PALETTE, &well_compressed(b"")] {
        let again = convert(file, Format::Png);
        assert!(again.len() <= file.len() && kind(&again).0 == INDEXED);
        assert!(Image::decode(&again) == Image::decode(file));
        let budget = Encoding::new(Format::Png).max_bytes(file.len() as u64);
        assert!(Image::decode(&convert(file, budget)) == Image::decode(file));
    }
}

#[test]
fn nothing_but_the_picture_is_taken_from_such_a_file() {
    let with_text = with_chunk(&well_compressed(b""), b"tEXt", b"Comment\0secret");
    for file in [with_text, well_compressed(b"secret")] {
        assert_eq!(find(&cpu().job(&file).encode(Format::Png).unwrap().value, b"secret"), None);
    }
    let file = well_compressed(b"");
    let turned = with_chunk(&file, b"eXIf", &exif(3));
    assert!(Image::decode(&convert(&turned, Format::Png)) == Image::decode(&file).oriented(3));
    assert!(colours(&Image::decode(&convert(&file, at_most(3)))) <= 3);
}

#[test]
fn a_resized_palette_stays_one_unless_the_job_is_lossless() {
    let file = photo(200, 140).encode(at_most(200));
    let half = Composite::new().width(100);
    let halved = |encoding: Encoding| cpu().composite(&file, &half).encode(encoding).unwrap().value;
    let exact = Image::decode(&file).resize(&cpu(), &half);
    let usual = halved(Format::Png.into());
    assert_eq!(kind(&usual), (INDEXED, 8));
    assert!(mean_error(&Image::decode(&usual), &exact) < 6.0);
    let lossless = halved(Encoding::new(Format::Png).lossless(true));
    assert!(kind(&lossless) == (RGB, 8) && Image::decode(&lossless) == exact);
}

#[test]
fn a_limit_on_colours_holds_and_keeps_what_is_opaque_or_transparent() {
    for (seed, mut rng) in seeded(500) {
        let frames = rng.choice([1, 1, 3]).unwrap();
        let film = any_frames(&mut rng, 50, frames);
        let max = rng.choice([2, 3, 5, 16, 100, 256]).unwrap();
        let file = film.encode(at_most(max).dither(rng.bool()));
        let made = Image::decode(&file);
        assert!(kind(&file).0 == INDEXED && colours(&made) <= max.into(), "seed {seed}");
        assert!(colours(&film) > max.into() || made == film, "seed {seed}");
        let keeps_alpha = |(was, is): (&Pixel, &Pixel)| was[3] % 255 != 0 || was[3] == is[3];
        assert!(film.pixels.iter().zip(&made.pixels).all(keeps_alpha), "seed {seed}");
    }
}

#[test]
fn more_colours_come_closer_and_so_does_soft_alpha() {
    let photo = photo(120, 80);
    let faded = Image::new(120, 80, |x, y| {
        let [r, g, b, _] = photo.at(x, y);
        [r, g, b, (135 + x) as u8]
    });
    for image in [&photo, &faded] {
        let error = |max| mean_error(&Image::decode(&image.encode(at_most(max))), image);
        let errors = [4, 16, 64, 256].map(error);
        assert!(errors.is_sorted_by(|fewer, more| fewer > more) && errors[3] < 14.0, "{errors:?}");
    }
}

#[test]
fn dithering_hides_the_bands_of_a_gradient() {
    let ramp = Image::new(256, 96, |x, _| [x as u8, x as u8, 200, 255]);
    // From afar, a column is the mean of its pixels.
    let error_from_afar = |dither: bool| {
        let made = Image::decode(&ramp.encode(at_most(8).dither(dither)));
        let mean = |x: u32| (0..96).map(|y| f64::from(made.at(x, y)[1])).sum::<f64>() / 96.0;
        (32..224).map(|x| (mean(x) - f64::from(x)).abs()).sum::<f64>()
    };
    assert!(2.0 * error_from_afar(true) < error_from_afar(false));
}

#[test]
fn an_animation_gets_a_palette_only_if_all_its_batches_fit_one() {
    for (count, colour_type) in [(200, INDEXED), (1300, RGBA)] {
        let film = Image::film(8, 3, 1300, |x, _, frame| {
            let [low, high, ..] = (frame * count / 1300).to_le_bytes();
            if x == frame % 8 { [low, high, 0, 255] } else { BLUE }
        });
        let file = film.encode(Format::Png);
        assert!(kind(&file).0 == colour_type && Image::decode(&file) == film, "{count}");
    }
}

#[test]
fn a_frame_that_is_mostly_of_few_colours_is_unfiltered_and_about_as_small_as_zlib_makes_it() {
    let whole = Image::decode(ASTRONAUT);
    let dithered = Image::decode(&whole.encode(at_most(128)));
    for rows_of_photo in [2, whole.height] {
        let film = Image::film(whole.width, whole.height, 2, |x, y, frame| {
            if frame == 1 || y < rows_of_photo { whole.at(x, y) } else { dithered.at(x, y) }
        });
        let file = film.encode(Format::Apng);
        let rows = rows_of(&file);
        let is_filtered = rows.iter().step_by(1 + 4 * whole.width as usize).any(|&it| it != 0);
        assert_eq!(is_filtered, rows_of_photo == whole.height);
        let parts = chunks(&file).into_iter().filter(|(name, _)| *name == b"IDAT");
        let ours: usize = parts.map(|(_, data)| data.len()).sum();
        assert!(10 * ours < 11 * deflate(&rows).len(), "{ours} {}", deflate(&rows).len());
    }
}

#[test]
fn a_lossless_png_has_no_limit_on_its_colours() {
    let error = cpu().job(ROCKET).encode(at_most(16).lossless(true)).unwrap_err();
    assert_error(&error, ErrorKind::BadOptions, "not both");
}
