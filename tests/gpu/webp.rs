//! Lossy WebP is the same file on both backends.

use common::vp8::{animation, lossy, picture};
use common::*;

use crate::{cases, gpu};

fn assert_alike(engines: &[Engine; 2], image: &Image, encoding: Encoding, name: &str) -> Vec<u8> {
    let [ours, theirs] =
        engines.each_ref().map(|it| it.job(image.input()).encode(encoding).unwrap());
    assert!(ours.backend == Backend::Cuda && ours.value == theirs.value, "{name}");
    ours.value
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_stills_are_alike_at_every_quality() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(3000)) {
        let image = picture(&mut rng, if seed % 32 == 31 { 400 } else { 60 });
        assert_alike(&engines, &image, lossy(1 + (seed * 37 % 100) as u8), &format!("seed {seed}"));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_animations_are_alike() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(800)) {
        let film = animation(&mut rng, if seed % 32 == 31 { 200 } else { 50 });
        assert_alike(&engines, &film, lossy(rng.u8(1..=100)), &format!("seed {seed}"));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_budget_is_searched_with_no_download() {
    let photo = jpeg::photo(96, 64);
    let budget = lossy(90).max_bytes(photo.encode(lossy(40)).len() as u64);
    assert_alike(&[gpu(), cpu()], &photo, budget, "a budget");
    let timings = gpu().job(photo.input()).timed(true).encode(budget).unwrap().timings;
    let stages: Vec<&str> = timings.iter().map(|timing| timing.0).collect();
    assert!(stages.contains(&"modes") && !stages.contains(&"download"), "{stages:?}");
}

/// Their modes are short of room, and the last has none for flags.
#[test]
#[ignore = "needs a GPU"]
fn the_largest_pictures_are_alike_and_decode() {
    let mut limits = Limits::default();
    limits.frame_pixels = 1 << 28;
    let engines = [Backend::Cuda, Backend::Cpu]
        .map(|it| Engine::builder().backend(it).limits(limits).build().unwrap());
    let tile = Image::decode(ASTRONAUT);
    for (width, height) in [(16_383, 17), (9000, 8000), (16_383, 16_383)] {
        let image = Image::new(width, height, |x, y| tile.at(x % tile.width, y % tile.height));
        let file = assert_alike(&engines, &image, lossy(85), &format!("{width}x{height}"));
        let decoded = common::webp::shown(&file).unwrap().pixels;
        let errors = decoded
            .iter()
            .zip(&image.pixels)
            .map(|(got, wanted)| u64::from(got[1].abs_diff(wanted[1])));
        assert!(errors.sum::<u64>() < 3 * image.pixels.len() as u64);
    }
}
