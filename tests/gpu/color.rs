//! Conversions to sRGB, turned and paged inputs, and dropped frames are the same on both backends.

use common::*;

use crate::parity::seen;
use crate::{cases, gpu};

fn noise(rng: &mut Rng, bytes: usize) -> Vec<u8> {
    std::iter::repeat_with(|| [0, 255, rng.u8(..), rng.u8(..)][rng.usize(..4)])
        .take(bytes)
        .collect()
}

#[test]
#[ignore = "needs a GPU"]
fn every_kind_of_conversion_matches_at_both_depths() {
    let engine = gpu();
    let press = odd_press();
    let scanner =
        grid_profile(b"RGB ", |full| [0, 1, 2].map(|c| [90, 40, -50][c] * i32::from(full[c])));
    for seed in 0..cases(20) {
        let rng = &mut Rng::with_seed(seed);
        let size = (rng.u16(1..200), rng.u16(1..60));
        let samples = noise(rng, 10 * usize::from(size.0) * usize::from(size.1));
        for bits in [8, 16] {
            let page =
                |photometric, count| Page::new(size, photometric, &vec![bits; count], &samples);
            let png = png_of(&cpu().job(&page(2, 4).file()).image().unwrap().value);
            let files = [
                with_profile(&png, &adobe_rgb()),
                with_profile(&png, &scanner),
                with_chunk(&png, b"cICP", &[9, 16, 0, 1]),
                with_chunk(&png, b"cICP", &[9, 18, 0, 1]),
                page(1, 2).bytes(34675, &linear_grey()).file(),
                page(5, 4).bytes(34675, &press).tag(274, &[rng.u16(1..=8)]).file(),
                with_segment(
                    include_bytes!("../data/cmyk.jpg"),
                    0xe2,
                    &[b"ICC_PROFILE\0\x01\x01", &press],
                ),
            ];
            for (number, file) in files.iter().enumerate() {
                let on =
                    |engine: &Engine| seen(engine.job(file).color(ColorMode::Srgb), Format::Tiff);
                assert!(on(&engine) == on(&cpu()), "seed {seed}, file {number}");
                assert!(on(&engine).1.is_empty(), "seed {seed}, file {number}");
                let laid = |engine: &Engine| {
                    let overlay = Overlay::new(&file[..]).opacity(0.7);
                    seen(engine.job(&files[0]).then(overlay), Format::Tiff)
                };
                assert!(laid(&engine) == laid(&cpu()), "seed {seed}, overlay {number}");
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn pages_turned_animations_and_paced_lossy_gifs_match() {
    let engine = gpu();
    for seed in 0..cases(40) {
        let rng = &mut Rng::with_seed(seed);
        let (width, height, count) = (rng.u32(1..70), rng.u32(1..40), rng.u32(2..12));
        let film = Image::random(rng, width, height, count);
        let page = |frame: &Image| {
            Page::new((width as u16, height as u16), 2, &[8; 4], frame.pixels.as_flattened())
        };
        let pages: Vec<Page> = film.frames().iter().map(page).collect();
        let turned = with_chunk(&film.encode(Format::Apng), b"eXIf", &exif(rng.u8(1..=8)));
        for file in [tiff::file(&pages, false), with_profile(&turned, &adobe_rgb())] {
            let on = |engine: &Engine| seen(engine.job(&file).range(0..), Format::Gif);
            assert!(on(&engine) == on(&cpu()), "seed {seed}");
        }

        let timed = |frame: &Image| {
            let delay = Duration::from_millis([4, 17, 50, 900_000][rng.usize(..4)]);
            Frame::new(width, height, delay, frame.pixels.concat())
        };
        let frames: Vec<Frame> = film.frames().iter().map(timed).collect();
        let lossy = Encoding::new(Format::Gif).lossy(rng.u8(..));
        let on = |engine: &Engine| seen(engine.job(Input::frames(&frames)), lossy);
        assert!(on(&engine) == on(&cpu()), "seed {seed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_lossy_fade_matches_across_batches() {
    let level = |x: u32, y: u32, frame: u32| ((x * 9 + y * 5) * frame / 600) as u8;
    let film =
        Image::film(20, 9, 600, |x, y, frame| [level(x, y, frame), 9, level(y, x, frame), 255]);
    let on = |engine: &Engine| seen(engine.job(film.input()), Encoding::new(Format::Gif).lossy(30));
    assert!(on(&gpu()) == on(&cpu()));
}

#[test]
#[ignore = "needs a GPU"]
fn pixels_that_are_not_square_are_stretched_alike() {
    let samples = noise(&mut Rng::with_seed(1), 90 * 40);
    let fax = Page::new((90, 40), 1, &[8], &samples).fraction(282, 204).fraction(283, 98).file();
    let [on_gpu, on_cpu] =
        [gpu(), cpu()].map(|engine| Image::of(&engine.job(&fax).frames().unwrap().value));
    assert!(on_gpu.size() == (90, 83) && on_gpu.distance(&on_cpu) <= 2);
}
