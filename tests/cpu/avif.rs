//! Writing AVIF, judged by dav1d's port.

use common::av1::{Case, avif, planes, streams};
use common::vp8::psnr;
use common::*;
use image::{ImageBuffer, Rgb};

fn assert_decodes_as_expected(case: &Case, name: &str) -> Vec<u8> {
    let file = case.write(&cpu()).value;
    let streams = streams(&file);
    let has_alpha = case.picture.to_rgba16().pixels().any(|pixel| pixel[3] < u16::MAX);
    assert_eq!(streams.len(), 1 + usize::from(has_alpha), "{name}");
    for (stream, subsampling) in streams.iter().zip([Some(case.subsampling), None]) {
        let expected = expected_av1_planes(&case.picture, case.quality, subsampling).unwrap();
        let decoded = planes(stream, false);
        assert_eq!(decoded.len(), expected.len(), "{name}");
        for (plane, (rows, expected)) in decoded.iter().zip(expected).enumerate() {
            let side = if plane > 0 && case.subsampling == Subsampling::Quarter { 16 } else { 32 };
            let expected = expected.chunks(case.picture.width().div_ceil(32) as usize * side);
            assert!(
                rows.iter().zip(expected).all(|(row, wanted)| wanted.starts_with(row)),
                "{name}"
            );
        }
    }
    file
}

#[test]
fn seeded_pictures_decode_to_the_encoders_own_samples() {
    for (seed, mut rng) in seeded(3000) {
        let case = Case::random(seed, &mut rng, if seed % 16 == 0 { 300 } else { 100 });
        assert_decodes_as_expected(&case, &format!("seed {seed}"));
    }
}

#[test]
fn tiles_and_the_longest_sides_work_and_a_longer_one_is_refused() {
    for (width, height) in [(32_768, 9), (3, 32_768), (1281, 70), (1400, 1300), (2600, 100)] {
        let image = jpeg::photo(width, height);
        let name = format!("{width}x{height}");
        let file = assert_decodes_as_expected(&Case::of(&image, 70, Subsampling::Quarter), &name);
        assert!(psnr(&Image::decode(&file), &image) > 30.0, "{name}");
    }
    let long = Image::new(32_769, 1, |_, _| RED);
    let error = cpu().job(long.input()).encode(Format::Avif).unwrap_err();
    assert_error(&error, ErrorKind::BadOptions, "avif holds at most 32768 pixels on a side");
}

#[test]
fn each_higher_quality_is_truer_and_takes_fewer_bytes_than_a_webp_that_is_as_true() {
    let photo = Image::decode(ASTRONAUT);
    let measure = |encoding: Encoding| {
        let file = photo.encode(encoding);
        (file.len(), psnr(&Image::decode(&file), &photo))
    };
    let ours = [1, 15, 30, 45, 60, 75, 89, 95, 100].map(|quality| measure(avif(quality)));
    assert!(ours.is_sorted_by(|a, b| a.0 < b.0 && a.1 < b.1), "{ours:?}");
    assert!(ours[8].1 > 47.0, "{ours:?}");
    for &(bytes, truth) in &ours[2..6] {
        let no_larger =
            (1..=100).step_by(3).map(|it| measure(vp8::lossy(it))).take_while(|it| it.0 <= bytes);
        assert!(no_larger.last().unwrap().1 < truth, "{bytes} bytes");
    }
}

#[test]
fn the_decoders_filters_bring_luma_closer_to_the_picture() {
    let photo = Image::decode(ASTRONAUT);
    let luma = |quality, is_filtered| {
        planes(&streams(&photo.encode(avif(quality)))[0], is_filtered)[0].concat()
    };
    let best = luma(100, false);
    for quality in [5, 30, 60] {
        let [before, after] = [false, true].map(|is_filtered| {
            let pairs = luma(quality, is_filtered).into_iter().zip(&best);
            pairs.map(|(got, &wanted)| u64::from(got.abs_diff(wanted)).pow(2)).sum::<u64>()
        });
        assert!(after * 100 < before * 99, "quality {quality}: from {before} to {after}");
    }
}

#[test]
fn flat_colours_stay_true_and_full_chroma_keeps_thin_lines() {
    for colour in [BLACK, WHITE, RED, GREEN, BLUE, [128, 128, 128, 255], [250, 220, 30, 255]] {
        let flat = Image::new(70, 40, |_, _| colour);
        assert!(Image::decode(&flat.encode(Format::Avif)).distance(&flat) <= 2, "{colour:?}");
    }
    let lines = Image::new(64, 32, |x, _| if x % 2 == 0 { RED } else { BLUE });
    let error = |encoding: Encoding| Image::decode(&lines.encode(encoding)).distance(&lines);
    assert!(error(avif(89)) > 60 && error(avif(89).subsampling(Subsampling::Full)) < 12);
    assert!(error(avif(90)) < 12 && error(avif(90).subsampling(Subsampling::Quarter)) > 60);
}

#[test]
fn a_deep_picture_keeps_ten_bits() {
    let ramp = ImageBuffer::from_fn(512, 16, |x, _| Rgb([30_000 + 8 * x as u16; 3]));
    let file = convert(&png_of(&ramp.clone().into()), avif(100));
    let back = image::load_from_memory(&convert(&file, Format::Png)).unwrap().into_rgb16();
    let errors = back.iter().zip(ramp.iter()).map(|(got, &wanted)| u32::from(got.abs_diff(wanted)));
    // Rounding to 8 bits would leave 64 on average.
    assert!(errors.sum::<u32>() < 32 * ramp.len() as u32);
}

#[test]
fn a_profile_or_code_points_are_kept_and_other_colours_are_converted() {
    let png = Image::new(16, 16, |_, _| [110, 90, 70, 255]).encode(Format::Png);
    let profile = adobe_rgb();
    let tagged = convert(&with_profile(&png, &profile), Format::Avif);
    assert_eq!(profile_in(&convert(&tagged, Format::Png)), Some(profile));
    // Display P3, and HDR.
    for codes in [[12, 13, 0, 1], [9, 16, 0, 1], [9, 18, 0, 1]] {
        let back = convert(&convert(&with_chunk(&png, b"cICP", &codes), Format::Avif), Format::Png);
        assert!(find(&back, &png_chunk(b"cICP", &codes)).is_some(), "{codes:?}");
        assert_near(Image::decode(&back).at(2, 2), [110, 90, 70, 255], 2);
    }
    for (name, data) in [(b"gAMA", 100_000_u32.to_be_bytes()), (b"cICP", [12, 13, 0, 0])] {
        let file = with_chunk(&png, name, &data);
        assert_near(in_srgb(&convert(&file, Format::Avif)).at(2, 2), in_srgb(&file).at(2, 2), 2);
    }
}

fn cutout(hidden: impl Fn(u32, u32) -> u8) -> Image {
    let photo = jpeg::photo(200, 170);
    Image::new(200, 170, |x, y| {
        let alpha = 60.0 * (61.0 - (x as f32 - 100.0).hypot(y as f32 - 85.0));
        let [red, green, blue, _] = photo.at(x, y);
        if alpha < 1.0 { [hidden(x, y), 0, 9, 0] } else { [red, green, blue, alpha as u8] }
    })
}

#[test]
fn what_transparency_hides_leaves_no_trace() {
    for subsampling in [Subsampling::Quarter, Subsampling::Full] {
        let encoding = avif(60).subsampling(subsampling);
        assert!(cutout(|x, y| (x * y) as u8).encode(encoding) == cutout(|_, _| 0).encode(encoding));
    }
}

#[test]
fn alpha_stays_close_at_any_quality_and_exact_away_from_edges() {
    let image = cutout(|_, _| 0);
    for (quality, slack) in [(1, 16), (40, 16), (70, 8), (100, 2)] {
        let decoded = Image::decode(&image.encode(avif(quality)));
        for (x, y) in (0..200).flat_map(|x| (0..170).map(move |y| (x, y))) {
            let is_near_edge = ((x as f32 - 100.0).hypot(y as f32 - 85.0) - 59.0).abs() < 48.0;
            let error = decoded.at(x, y)[3].abs_diff(image.at(x, y)[3]);
            assert!(
                error <= if is_near_edge { slack } else { 0 },
                "quality {quality}: {error} at {x}, {y}"
            );
        }
    }
}

#[test]
fn a_budget_lowers_the_quality_until_the_file_fits() {
    let photo = jpeg::photo(200, 120);
    for quality in [10, 50, 88] {
        let size = photo.encode(avif(quality)).len();
        let outcome = cpu().job(photo.input()).encode(avif(95).max_bytes(size as u64)).unwrap();
        assert!((size * 9 / 10..=size).contains(&outcome.value.len()), "quality {quality}");
        assert!(warning(&outcome).contains("quality"));
    }
    let error = cpu().job(photo.input()).encode(avif(95).max_bytes(200)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::CannotFit);
}

#[test]
fn an_animation_and_lossless_are_refused_with_advice() {
    let error = cpu().job(ORBIT).encode(Format::Avif).unwrap_err();
    assert_error(
        &error,
        ErrorKind::BadOptions,
        "24 frames; choose one with `frame`, or use webp or mp4",
    );
    let error = cpu().job(ROCKET).encode(Encoding::new(Format::Avif).lossless(true)).unwrap_err();
    assert_error(&error, ErrorKind::BadOptions, "use png or webp");
}

#[test]
fn the_threads_do_not_change_a_file() {
    let photo = jpeg::photo(1400, 200);
    let [one, several] = [1, 7].map(|threads| {
        let engine = Engine::builder().backend(Backend::Cpu).threads(threads).build().unwrap();
        engine.job(photo.input()).encode(Format::Avif).unwrap().value
    });
    assert!(one == several);
}
