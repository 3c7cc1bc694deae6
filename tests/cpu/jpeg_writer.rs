//! JPEGs that we write. The CPU backend reads them back with libjpeg, and any warning is an error.

use common::jpeg::{Colours, FULL, QUARTER, Recipe, photo, picture, psnr};
use common::*;

fn jpeg(quality: u8) -> Encoding {
    Encoding::new(Format::Jpeg).quality(quality)
}

#[test]
fn seeded_files_are_sound_and_progressive_ones_have_the_same_pixels() {
    for (seed, mut rng) in seeded(1500) {
        let image = picture(&mut rng, if seed % 16 == 0 { 400 } else { 70 });
        let subsampling = rng.choice([Subsampling::Full, Subsampling::Quarter]).unwrap();
        let encoding = jpeg(rng.u8(1..=100)).subsampling(subsampling);
        let baseline = image.encode(encoding);
        let progressive = image.encode(encoding.progressive(true));
        assert!(
            find(&baseline, b"\xff\xc0").is_some() && find(&progressive, b"\xff\xc2").is_some()
        );
        assert_eq!(Image::decode(&baseline).size(), image.size(), "seed {seed}");
        assert!(Image::decode(&baseline) == Image::decode(&progressive), "seed {seed}");
    }
}

#[test]
fn a_progressive_scan_may_be_empty_for_longer_than_one_code_can_say() {
    let flat = Image::new(2000, 1200, |x, y| if (x, y) == (1999, 1199) { BLACK } else { WHITE });
    let [baseline, progressive] = [false, true].map(|it| flat.encode(jpeg(90).progressive(it)));
    assert!(Image::decode(&progressive) == Image::decode(&baseline));
}

#[test]
fn a_photo_is_about_as_faithful_as_libjpegs_and_smaller() {
    let photo = Image::decode(ASTRONAUT).resize(&cpu(), &Composite::new().width(400));
    for (quality, sampling) in [(30, QUARTER), (60, QUARTER), (80, QUARTER), (92, FULL)] {
        let ours = photo.encode(jpeg(quality));
        let theirs = Recipe { quality, sampling, ..Recipe::USUAL }.write(&photo);
        let gain = psnr(&Image::decode(&ours), &photo) - psnr(&Image::decode(&theirs), &photo);
        let sizes = [ours.len(), theirs.len()];
        assert!(gain > -1.0 && sizes.is_sorted(), "{quality}: {gain} dB, {sizes:?}");
    }
}

#[test]
fn the_best_quality_loses_only_rounding() {
    for (seed, mut rng) in seeded(200) {
        let mut image = picture(&mut rng, 70);
        image.pixels.iter_mut().for_each(|pixel| pixel[3] = 255);
        assert!(Image::decode(&image.encode(jpeg(100))).distance(&image) <= 4, "seed {seed}");
    }
}

#[test]
fn a_higher_quality_is_larger_and_closer() {
    let photo = photo(200, 140);
    let files = [1, 10, 30, 50, 70, 85, 90, 95, 100].map(|quality| photo.encode(jpeg(quality)));
    assert!(files.is_sorted_by_key(Vec::len));
    assert!(files.is_sorted_by_key(|file| psnr(&Image::decode(file), &photo)));
}

#[test]
fn colour_is_halved_below_quality_90_unless_that_is_chosen() {
    let image = photo(40, 30);
    for (quality, usual) in [(89, Subsampling::Quarter), (90, Subsampling::Full)] {
        assert_eq!(image.encode(jpeg(quality)), image.encode(jpeg(quality).subsampling(usual)));
    }
}

#[test]
fn a_grey_picture_stays_grey_unless_the_job_colours_it() {
    let grey = Recipe { colours: Colours::Grey, sampling: FULL, ..Recipe::USUAL };
    let file = grey.write(&photo(50, 30));
    let again = cpu().job(&file).encode(jpeg(90)).unwrap().value;
    assert_eq!(image::load_from_memory(&again).unwrap().color(), image::ColorType::L8);
    assert!(psnr(&Image::decode(&again), &Image::decode(&file)) > 36.0);

    let padded = Composite::new().width(50).height(80).fit(Fit::Contain);
    let on_red = jpeg(90).background(Color::rgba(255, 0, 0, 255));
    let again = Image::decode(&cpu().composite(&file, &padded).encode(on_red).unwrap().value);
    assert!(matches!(again.at(25, 3), [250..=255, 0..5, 0..5, 255]));
}

#[test]
fn a_side_that_libjpeg_could_not_read_back_is_refused() {
    let line = vec![200; 4 * 65_501];
    let write = |width: u32| {
        cpu().job(Input::rgba(width, 1, &line[..4 * width as usize])).encode(Format::Jpeg)
    };
    assert_eq!(Image::decode(&write(65_500).unwrap().value).width, 65_500);
    let refusal = write(65_501).unwrap_err();
    assert_error(&refusal, ErrorKind::BadOptions, "65500");
}
