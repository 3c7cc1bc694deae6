//! Lossy WebP, judged by libwebp's decoder and against its encoder.

use common::vp8::{animation, lossy, picture, planes, psnr};
use common::*;

fn by_libwebp(file: &[u8]) -> Image {
    common::webp::shown(file).unwrap()
}

fn alpha_of(image: &Image) -> Vec<u8> {
    image.pixels.iter().map(|pixel| pixel[3]).collect()
}

fn assert_decodes_as_expected(image: &Image, quality: u8, name: &str) -> Vec<u8> {
    let file = image.encode(lossy(quality));
    let buffer = image::RgbaImage::from_raw(image.width, image.height, image.pixels.concat());
    let expected = expected_vp8_planes(&buffer.unwrap(), quality).unwrap();
    for ((rows, expected), side) in planes(&file, false).iter().zip(expected).zip([16, 8, 8]) {
        let expected = expected.chunks(image.width.div_ceil(16) as usize * side);
        assert!(rows.iter().zip(expected).all(|(row, wanted)| wanted.starts_with(row)), "{name}");
    }
    file
}

#[test]
fn libwebp_decodes_seeded_pictures_to_the_encoders_own_samples_and_exact_alpha() {
    for (seed, mut rng) in seeded(3000) {
        let image = picture(&mut rng, if seed % 32 == 0 { 300 } else { 70 });
        let name = format!("seed {seed}");
        let file = assert_decodes_as_expected(&image, 1 + (seed % 100) as u8, &name);
        let decoded = by_libwebp(&file);
        assert!(decoded.size() == image.size() && alpha_of(&decoded) == alpha_of(&image), "{name}");
        assert!(Image::decode(&file) == decoded, "{name}");
    }
}

#[test]
fn the_loop_filter_brings_luma_closer_to_the_picture() {
    let photo = Image::decode(ASTRONAUT);
    let luma =
        |quality, is_filtered| planes(&photo.encode(lossy(quality)), is_filtered)[0].concat();
    let best = luma(100, false);
    for quality in [5, 40, 80] {
        let [before, after] = [false, true].map(|is_filtered| {
            let pairs = luma(quality, is_filtered).into_iter().zip(&best);
            pairs.map(|(got, &wanted)| u64::from(got.abs_diff(wanted)).pow(2)).sum::<u64>()
        });
        assert!(after * 100 < before * 98, "quality {quality}: from {before} to {after}");
    }
}

#[test]
fn the_longest_sides_work() {
    let strip = jpeg::photo(16_383, 19);
    for image in [strip.transposed(), strip] {
        let file = assert_decodes_as_expected(&image, 80, "a strip");
        assert!(psnr(&by_libwebp(&file), &image) > 30.0);
    }
}

#[test]
fn modes_that_would_overflow_the_first_partition_give_way() {
    let mut rng = Rng::with_seed(1);
    let tile = Image::new(256, 256, |_, _| [rng.u8(100..156); 4].map(|level| level | 3));
    let of_side = |side| {
        Image::new(side, side, |x, y| {
            [0, 1, 2, 3].map(|c| if c < 3 { tile.at(x % 256, y % 256)[c] } else { 255 })
        })
    };
    let first_partition = |file: &[u8]| u32::from_le_bytes([file[20], file[21], file[22], 0]) >> 5;
    let small = of_side(256).encode(lossy(60));
    assert!(first_partition(&small) * 22 * 22 > 1 << 19, "the large one would not overflow");

    let large = of_side(22 * 256);
    let file = large.encode(lossy(60));
    assert!(first_partition(&file) > 1 << 18);
    assert!(psnr(&by_libwebp(&file), &large) > psnr(&by_libwebp(&small), &of_side(256)) - 1.0);
}

#[test]
fn a_quality_is_about_as_true_as_libwebps_and_no_dearer() {
    let mut product = 1.0;
    for photo in [ROCKET, ASTRONAUT].map(Image::decode) {
        for quality in [5, 30, 50, 75, 85, 95] {
            let theirs = common::webp::written(&photo, |config| config.quality = quality.into());
            let ours = photo.encode(lossy(quality));
            let gain = psnr(&by_libwebp(&ours), &photo) - psnr(&by_libwebp(&theirs), &photo);
            assert!(gain.abs() < 1.5, "quality {quality}: {gain} dB");
            // One dB takes about a seventh more bytes.
            product *= ours.len() as f64 / theirs.len() as f64 / 1.15_f64.powf(gain);
        }
    }
    assert!(product < 1.0, "{product}");
}

#[test]
fn flat_colours_and_the_ground_beside_a_sharp_edge_stay_true() {
    for colour in [BLACK, WHITE, RED, GREEN, BLUE, [128, 128, 128, 255], [250, 220, 30, 255]] {
        let image = Image::new(64, 32, |x, _| if x < 21 { colour } else { [90, 90, 90, 255] });
        let decoded = by_libwebp(&image.encode(lossy(100)));
        for x in (0..19).chain(23..64) {
            assert_near(decoded.at(x, 9), image.at(x, 9), 4);
        }
    }
}

#[test]
fn what_transparency_hides_leaves_no_trace() {
    let photo = jpeg::photo(90, 70);
    let [one, other] = [1, 2].map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let is_inside = |x: u32, y: u32| x.abs_diff(45).pow(2) + y.abs_diff(35).pow(2) < 700;
        Image::new(90, 70, |x, y| {
            if is_inside(x, y) { photo.at(x, y) } else { [rng.u8(..), rng.u8(..), 0, 0] }
        })
    });
    assert!(one.encode(lossy(80)) == other.encode(lossy(80)));
}

#[test]
fn the_threads_do_not_change_a_file() {
    let photo = jpeg::photo(700, 300);
    let [one, several] = [1, 7].map(|threads| {
        let engine = Engine::builder().backend(Backend::Cpu).threads(threads).build().unwrap();
        engine.job(photo.input()).encode(lossy(70)).unwrap().value
    });
    assert!(one == several);
}

#[test]
fn seeded_animations_keep_their_frames_and_their_alpha() {
    for (seed, mut rng) in seeded(400) {
        let film = animation(&mut rng, 70);
        let file = film.encode(lossy(rng.u8(1..=100)));
        let decoded = Image::decode(&file);
        assert!(alpha_of(&decoded) == alpha_of(&film), "seed {seed}");
        assert!(alpha_of(&by_libwebp(&file)) == alpha_of(&film), "seed {seed}");
    }
}

#[test]
fn a_still_area_between_moving_ones_does_not_flicker() {
    let photo = jpeg::photo(200, 120);
    let is_still = |x: u32| (36..164).contains(&x);
    let film = Image::film(200, 120, 12, |x, y, frame| {
        photo.at(x, if is_still(x) { y } else { (y + 9 * frame) % 120 })
    });
    let frames = Image::decode(&film.encode(lossy(50))).frames();
    for (frame, wanted) in frames.iter().zip(film.frames()) {
        let middle = |it: &Image| Image::new(128, 120, |x, y| it.at(36 + x, y));
        assert!(middle(frame) == middle(&frames[0]));
        assert!(psnr(frame, &wanted) > psnr(&frames[0], &film.frames()[0]) - 1.5);
    }
}

#[test]
fn faint_noise_is_not_coded_again_but_a_shift_of_the_same_size_is() {
    let photo = jpeg::photo(64, 64);
    let is_redrawn = |change: fn(u32) -> i8| {
        let film = Image::film(64, 64, 2, |x, y, frame| {
            let by = frame as i8 * change(x + y);
            let [red, green, blue, _] = photo.at(x, y).map(|level| level.saturating_add_signed(by));
            [red, green, blue, 255]
        });
        let frames = Image::decode(&film.encode(lossy(75))).frames();
        frames[0] != frames[1]
    };
    assert!(!is_redrawn(|at| [-2, 2][at as usize % 2]) && is_redrawn(|_| 2));
}

#[test]
fn a_slow_fade_does_not_drift_and_a_repeated_frame_costs_little() {
    let film = Image::film(40, 40, 200, |_, _, frame| [frame as u8, frame as u8, frame as u8, 255]);
    let decoded = Image::decode(&film.encode(lossy(75)));
    assert!(decoded.distance(&film) <= 5, "{}", decoded.distance(&film));

    let photo = jpeg::photo(200, 120);
    let [two, twelve] = [2, 12]
        .map(|frames| Image::film(200, 120, frames, |x, y, _| photo.at(x, y)).encode(lossy(75)));
    assert!(twelve.len() - two.len() < 10 * 64);
}
