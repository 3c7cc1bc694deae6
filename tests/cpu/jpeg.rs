//! Reading JPEGs.

use common::*;
use image::metadata::Orientation;

use common::jpeg::{Recipe, SAMPLINGS, Scans, damaged, oriented, photo, picture, psnr};

fn resized(file: &[u8], options: &Composite) -> Image {
    Image::of(&cpu().composite(file, options).frames().unwrap().value)
}

#[test]
fn every_kind_of_scan_gives_the_same_picture() {
    let original = photo(213, 141);
    for sampling in SAMPLINGS {
        let recipe = Recipe { sampling, ..Recipe::USUAL };
        let usual = Image::decode(&recipe.write(&original));
        assert!(psnr(&usual, &original) > 30.0, "{sampling:?}");
        for scans in [Scans::Optimised, Scans::Progressive, Scans::EachComponent, Scans::Arithmetic]
        {
            let file = Recipe { scans, restart_interval: 5, ..recipe }.write(&original);
            assert_eq!(Image::decode(&file), usual, "{sampling:?}, {scans:?}");
        }
    }
}

#[test]
fn a_side_too_long_for_libjpeg_is_still_read() {
    let mut file = Vec::new();
    let line = image::RgbImage::from_pixel(65_535, 1, [90; 3].into());
    image::codecs::jpeg::JpegEncoder::new(&mut file).encode_image(&line).unwrap();
    assert!(Image::decode(&file).distance(&Image::new(65_535, 1, |_, _| [90, 90, 90, 255])) <= 1);
}

#[test]
fn each_orientation_is_brought_upright() {
    let file = Recipe::USUAL.write(&photo(37, 21));
    for orientation in 1..=8 {
        let mut expected = cpu().job(&file).image().unwrap().value;
        expected.apply_orientation(Orientation::from_exif(orientation).unwrap());
        assert!(cpu().job(&oriented(&file, orientation)).image().unwrap().value == expected);
    }
}

#[test]
fn a_profile_in_several_parts_is_kept_and_a_missing_part_is_reported() {
    let profile = [metadata::adobe_rgb(), vec![9; 150_000]].concat();
    let mut png = Vec::new();
    let mut encoder = image::codecs::png::PngEncoder::new(&mut png);
    image::ImageEncoder::set_icc_profile(&mut encoder, profile).unwrap();
    image::RgbImage::new(8, 8).write_with_encoder(encoder).unwrap();
    let mut file = cpu().job(&png).encode(Format::Jpeg).unwrap().value;
    assert!(file.len() > 150_000);
    assert_eq!(cpu().job(&file).encode(Format::Jpeg).unwrap().value, file);

    let name = file.windows(11).rposition(|bytes| bytes == b"ICC_PROFILE").unwrap();
    file[name] = b'X';
    let outcome = cpu().job(&file).encode(Format::Jpeg).unwrap();
    assert!(outcome.value.len() < 1000 && outcome.warnings[0].to_string().contains("profile"));
}

#[test]
fn a_shrunk_decode_is_used_from_four_times_down_and_looks_the_same() {
    // Sides that leave the last pixel of each smaller form only partly filled.
    let stored = Recipe::USUAL.write(&photo(2049, 857));
    for orientation in 1..=8 {
        let file = oriented(&stored, orientation);
        let whole = Image::decode(&file);
        let crop = Composite::new().crop(Area::new(37, 203, 801, 613));
        let jobs = [
            Composite::new().width(whole.width / 5),
            Composite::new().width(90).height(90).fit(Fit::Cover),
            Composite::new().width(50).height(50).fit(Fit::Contain),
            crop.clone().width(200),
            crop.width(47).height(30).fit(Fit::Fill),
        ];
        for options in jobs {
            let likeness = psnr(&resized(&file, &options), &whole.resize(&cpu(), &options));
            assert!((45.0..f64::INFINITY).contains(&likeness), "{likeness} dB for {options:?}");
        }
    }
}

#[test]
fn other_resizes_start_from_every_pixel() {
    let whole = Image::decode(ROCKET);
    let small = Composite::new().width(40);
    let jobs = [
        Composite::new().width(161),
        small.clone().height(200).fit(Fit::Fill),
        small.clone().filter(Filter::Nearest),
        small.clone().filter(Filter::Area),
        small.edge(Edge::Border),
    ];
    for options in jobs {
        assert_eq!(resized(ROCKET, &options), whole.resize(&cpu(), &options), "{options:?}");
    }
    let little = Recipe::USUAL.write(&photo(511, 300));
    let icon = Composite::new().width(16);
    assert_eq!(resized(&little, &icon), Image::decode(&little).resize(&cpu(), &icon));
}

#[test]
fn a_carve_that_scales_first_shrinks_too_and_its_views_show_its_seams() {
    let carve = |options: &Seamcarve| cpu().seamcarve(ROCKET, options).frames().unwrap().value;
    let whole = Image::decode(ROCKET);
    let scale_only = Seamcarve::new().width(120).height(80).scale_first(true);
    let likeness = psnr(&Image::of(&carve(&scale_only)), &whole.carve(&cpu(), &scale_only));
    assert!((45.0..f64::INFINITY).contains(&likeness), "{likeness} dB");

    let square = scale_only.width(80);
    let result = Image::of(&carve(&square));
    let film = Image::of(&carve(&square.clone().view(View::Carving))).frames();
    let last = Image::new(80, 80, |x, y| film.last().unwrap().at(x, y));
    assert!(film[0] == whole && psnr(&last, &result) > 45.0);

    let masked = square.protect(Area::new(300, 100, 60, 300));
    assert_eq!(Image::of(&carve(&masked)), whole.carve(&cpu(), &masked));
}

#[test]
fn damage_gives_what_came_before_it_and_a_warning() {
    let original = photo(320, 240);
    let kinds = [(Scans::Standard, 0), (Scans::Standard, 20), (Scans::Progressive, 0)];
    for (scans, restart_interval) in kinds {
        // At quality 90 the zeros happen to make as many blocks as they replace: a valid file.
        let sound =
            Recipe { quality: 75, scans, restart_interval, ..Recipe::USUAL }.write(&original);
        for (name, file) in damaged(&sound, sound.len() * 2 / 3) {
            let case = format!("{name}, {scans:?}, restarts every {restart_interval}");
            let outcome = cpu().job(&file).frames().expect(&case);
            let actual = outcome.warnings.first().map(|w| w.kind());
            assert_eq!(actual, Some(WarningKind::Damaged), "{case}");
            let top = |image: &Image| Image::new(320, 64, |x, y| image.at(x, y));
            assert!(psnr(&top(&Image::of(&outcome.value)), &top(&original)) > 30.0, "{case}");
            let refusal = cpu().job(&file).strict(true).frames().unwrap_err();
            assert_eq!(refusal.kind(), ErrorKind::BadInput, "{case}");
        }
    }
}

#[test]
fn a_progressive_file_that_is_cut_anywhere_past_its_header_gives_a_picture() {
    let file = Recipe { scans: Scans::Progressive, ..Recipe::USUAL }.write(&photo(24, 16));
    let first_scan = file.windows(2).position(|marker| marker == b"\xff\xda").unwrap();
    for end in first_scan + 16..file.len() {
        let outcome = cpu().job(&file[..end]).frames().unwrap();
        assert!(outcome.warnings[0].to_string().contains("cut off"), "at {end}");
    }
    let refusal = cpu().job(&file[..first_scan]).frames().unwrap_err();
    assert!(refusal.to_string().contains("cut off"));
}

#[test]
fn progressive_scans_are_read_as_libjpeg_reads_them_sound_or_not() {
    let engine = limited(|limits| limits.frame_pixels = 400_000);
    let read = |file: &[u8], percent| {
        let outcome = engine
            .composite(file, &Composite::new().width(Length::Percent(percent)))
            .timed(true)
            .frames();
        outcome
            .map(|it| (Image::of(&it.value), it.warnings, it.timings))
            .map_err(|error| error.to_string())
    };
    for (seed, mut rng) in seeded(900) {
        let image = common::jpeg::picture(&mut rng, if seed % 30 < 2 { 600 } else { 70 });
        let mut file =
            Recipe { scans: Scans::Progressive, ..Recipe::random(&mut rng) }.write(&image);
        let end_marker = file.split_off(file.len() - 2);
        let is_sound = seed % 2 == 0;
        if !is_sound {
            let at = rng.usize(find(&file, b"\xff\xda").unwrap()..file.len());
            file[at] ^= 1 << rng.u8(..8);
        }
        let percent = rng.choice([100.0, 24.0, 6.0]).unwrap();
        let ours = read(&[&file[..], &end_marker].concat(), percent);
        // A marker after the last scan leaves the file to libjpeg, which passes over it.
        let theirs = read(&[&file[..], b"\xff\xe9\0\x02", &end_marker].concat(), percent);
        let Ok((image, warnings, timings)) = ours else {
            assert!(theirs.is_err() && !is_sound, "seed {seed}");
            continue;
        };
        let (expected, expected_warnings, _) = theirs.unwrap();
        assert!(warnings.is_empty() == expected_warnings.is_empty(), "seed {seed}");
        assert!(image == expected || !warnings.is_empty(), "seed {seed}");
        assert!(
            !is_sound || timings.iter().any(|(stage, _)| *stage == "host scans"),
            "seed {seed}"
        );
    }
}

#[test]
fn what_costs_no_pixel_is_not_damage() {
    let file = Recipe::USUAL.write(&photo(40, 30));
    let (header, rest) = file.split_at(20);
    let with_video = [&file[..], b"\xff\xd8 and what a phone appends"].concat();
    for odd in [with_video, [header, b"stray", rest].concat()] {
        assert_eq!(Image::decode(&odd), Image::decode(&file));
    }
}

#[test]
fn endless_scans_are_refused() {
    let file = Recipe { scans: Scans::Progressive, ..Recipe::USUAL }.write(&photo(24, 16));
    let last_scan = file.windows(2).rposition(|marker| marker == b"\xff\xda").unwrap();
    let (body, end) = file.split_at(file.len() - 2);
    let endless = [body, &body[last_scan..].repeat(200), end].concat();
    assert!(cpu().job(&endless).frames().unwrap_err().to_string().contains("100 scans"));
}

#[test]
fn mutated_files_give_a_picture_or_an_honest_error() {
    let engine = Engine::builder().limits(tight_limits()).build().unwrap();
    for (seed, mut rng) in seeded(1500) {
        let sound = Recipe::random(&mut rng).write(&picture(&mut rng, 60));
        let file = mutate(&mut rng, &sound);
        match engine.composite(&file, &Composite::new().width(rng.u32(1..20))).encode(Format::Jpeg)
        {
            Ok(outcome) => assert_eq!(Image::decode(&outcome.value).width, outcome.width),
            Err(error) => assert_blames_the_input(&error, seed),
        }
    }
}
