//! PNG and APNG are the same files on both backends.

use common::pngs::any_frames;
use common::*;

use crate::parity::seen;
use crate::{cases, gpu};

fn assert_alike(engines: &[Engine; 2], image: &Image, encoding: Encoding, name: &str) -> Vec<u8> {
    let [ours, theirs] = engines.each_ref().map(|it| seen(it.job(image.input()), encoding));
    assert!(ours == theirs, "{name}");
    ours.0
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_stills_and_animations_are_alike_and_exact() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(3000)) {
        let frames = rng.choice([1, 1, 1, 2, 5]).unwrap();
        let film = any_frames(&mut rng, if seed % 64 == 63 { 400 } else { 40 }, frames);
        let file = assert_alike(&engines, &film, Format::Png.into(), &format!("seed {seed}"));
        assert!(Image::decode(&file) == film, "seed {seed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_limits_on_colours_are_alike() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(400)) {
        let frames = rng.choice([1, 1, 4]).unwrap();
        let film = any_frames(&mut rng, if seed % 32 == 31 { 300 } else { 60 }, frames);
        let colors = rng.choice([2, 3, 5, 16, 100, 256]).unwrap();
        let encoding = Encoding::new(Format::Png).colors(colors).dither(rng.u8(..4) > 0);
        assert_alike(&engines, &film, encoding, &format!("seed {seed}"));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn grey_and_16_bits_are_alike() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(40)) {
        let step = rng.choice([1, 257, 0x1111, 0xffff]).unwrap();
        let [width, height] = [(); 2].map(|()| rng.u32(1..90));
        let pixel = |_, _| [rng.u16(..) / step * step; 4].into();
        let levels = image::ImageBuffer::from_fn(width, height, pixel);
        let mut noise = levels.clone();
        noise.iter_mut().for_each(|level| *level ^= rng.u16(..));
        for picture in [levels, noise].map(image::DynamicImage::ImageRgba16) {
            for file in in_each_layout(&picture).iter().map(png_of) {
                let [ours, theirs] = engines.each_ref().map(|it| seen(it.job(&file), Format::Png));
                assert!(ours == theirs, "seed {seed}");
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_budget_is_searched_with_no_download() {
    let photo = jpeg::photo(96, 64);
    for max in [4000, 300] {
        let budget = Encoding::new(Format::Png).max_bytes(max).shrink_to_fit(true);
        assert_alike(&[gpu(), cpu()], &photo, budget, "a budget");
        let timings = gpu().job(photo.input()).timed(true).encode(budget).unwrap().timings;
        assert!(timings.iter().all(|(stage, _)| *stage != "download"), "{timings:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_largest_pictures_are_alike_and_exact() {
    let engines = [gpu(), cpu()];
    let tile = Image::decode(ASTRONAUT);
    for (width, height) in [(65_535, 40), (3, 65_535), (5000, 4000)] {
        let image = Image::new(width, height, |x, y| tile.at(x % tile.width, y % tile.height));
        let name = format!("{width}x{height}");
        assert!(Image::decode(&assert_alike(&engines, &image, Format::Png.into(), &name)) == image);
        assert_alike(&engines, &image, Encoding::new(Format::Png).colors(64), &name);
    }
}
