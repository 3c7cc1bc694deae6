//! An AVIF is the same file on both backends.

use common::av1::{Case, avif};
use common::*;

use crate::{cases, gpu};

fn assert_alike(engines: &[Engine; 2], case: &Case, name: &str) -> Vec<u8> {
    let [ours, theirs] = engines.each_ref().map(|engine| case.write(engine));
    assert!(ours.backend == Backend::Cuda && ours.value == theirs.value, "{name}");
    ours.value
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_pictures_are_alike_at_every_quality() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(4000)) {
        let case = Case::random(seed, &mut rng, if seed % 32 == 31 { 400 } else { 80 });
        assert_alike(&engines, &case, &format!("seed {seed}"));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn tiles_are_alike() {
    let engines = [gpu(), cpu()];
    for (width, height) in [(1300, 40), (20, 2700)] {
        let case = Case::of(&jpeg::photo(width, height), 60, Subsampling::Quarter);
        assert_alike(&engines, &case, &format!("{width}x{height}"));
    }
}

/// Each block has only its last coefficient, so whole runs of symbols are zeros.
#[test]
#[ignore = "needs a GPU"]
fn runs_with_no_symbol_to_start_from_are_alike() {
    let wave = |at: u32| (std::f64::consts::PI * (f64::from(at % 32) + 0.5) * 31.0 / 32.0).cos();
    let image = Image::new(128, 64, |x, y| {
        let grey = (128.5 + 40.0 * wave(x) * wave(y)) as u8;
        [grey, grey, grey, 255]
    });
    let file = assert_alike(&[gpu(), cpu()], &Case::of(&image, 70, Subsampling::Quarter), "waves");
    assert!(file.len() < 500 && Image::decode(&file).distance(&image) < 8);
}

#[test]
#[ignore = "needs a GPU"]
fn a_budget_is_searched_with_no_download() {
    let photo = jpeg::photo(96, 64);
    let budget = avif(80).max_bytes(photo.encode(avif(40)).len() as u64);
    let outcome = gpu().job(photo.input()).timed(true).encode(budget).unwrap();
    assert!(outcome.value == photo.encode(budget));
    let stages: Vec<&str> = outcome.timings.iter().map(|timing| timing.0).collect();
    assert!(stages.contains(&"modes") && !stages.contains(&"download"), "{stages:?}");
}

/// The noise has more symbols than are coded at once.
#[test]
#[ignore = "needs a GPU"]
fn the_largest_pictures_are_alike_and_decode() {
    let engines = [gpu(), cpu()];
    let mut rng = Rng::with_seed(1);
    let noise = Image::new(2700, 1400, |_, _| [rng.u8(..), rng.u8(..), rng.u8(..), 255]);
    assert_alike(&engines, &Case::of(&noise, 100, Subsampling::Full), "noise");
    let tile = Image::decode(ASTRONAUT);
    for (width, height) in [(32_768, 17), (4032, 3024), (16_384, 16_384)] {
        let image = Image::new(width, height, |x, y| tile.at(x % tile.width, y % tile.height));
        let case = Case::of(&image, 80, Subsampling::Quarter);
        let file = assert_alike(&engines, &case, &format!("{width}x{height}"));
        let luma = &av1::planes(&av1::streams(&file)[0], true)[0];
        let error = |(got, pixel): (&u16, &Pixel)| {
            let [red, green, blue, _] = pixel.map(f64::from);
            (f64::from(*got) - 0.299 * red - 0.587 * green - 0.114 * blue).abs()
        };
        let errors: f64 = luma.iter().flatten().zip(&image.pixels).map(error).sum();
        assert!(errors < 2.0 * image.pixels.len() as f64);
    }
}
