//! WebPs show what libwebp shows.

use common::*;

#[test]
fn seeded_stills_have_libwebps_very_pixels() {
    for (seed, mut rng) in seeded(600) {
        let image = vp8::picture(&mut rng, 90);
        let file = match seed % 4 {
            0 => webp::written(&image, |config| config.lossless = 1),
            _ => webp::written_anyhow(&mut rng, &image),
        };
        assert!(Some(Image::decode(&file)) == webp::shown(&file), "seed {seed}");
    }
}

#[test]
fn a_still_that_is_cut_off_keeps_its_top() {
    let photo = jpeg::photo(160, 200);
    for file in [webp::written(&photo, |_| {}), webp::written(&photo, |config| config.lossless = 1)]
    {
        let whole = Image::decode(&file);
        let saved = salvage(&file[..file.len() * 3 / 4], "the file is cut off");
        assert!(saved.pixels[..160 * 60] == whole.pixels[..160 * 60]);
        assert_near(saved.at(80, 199), [128, 128, 128, 255], 2);
        let error = cpu().job(&file[..40]).frames().unwrap_err();
        assert_error(&error, ErrorKind::BadInput, "cannot decode the picture");
    }
}

#[test]
fn a_frame_that_ends_early_is_damage_though_its_lengths_agree() {
    let file = webp::written(&jpeg::photo(320, 240), |_| {});
    for tenths in 4..10 {
        salvage(
            &webp::with_frame(&file, |frame| frame.truncate(frame.len() * tenths / 10)),
            "WebP data",
        );
    }
}

#[test]
fn damaged_alpha_leaves_the_colours_and_is_reported() {
    let mut image = jpeg::photo(96, 96);
    (0..).zip(&mut image.pixels).for_each(|(at, pixel)| pixel[3] = (at * at % 251 + 1) as u8);
    let mut file = webp::written(&image, |_| {});
    let colours = |image: Image| Vec::from_iter(image.pixels.iter().map(|&[r, g, b, _]| [r, g, b]));
    let whole = colours(Image::decode(&file));
    let method = find(&file, b"ALPH").unwrap() + 8;
    file[method] |= 3;
    assert!(colours(salvage(&file, "WebP data is damaged")) == whole);
}

#[test]
fn damage_that_libwebp_notices_is_nearly_always_reported_and_other_damage_shows_as_it_does() {
    let file = webp::written(&Image::decode(ROCKET), |config| config.quality = 20.0);
    let (mut refused, mut passed) = (0, 0);
    for (seed, mut rng) in seeded(400) {
        let file = webp::with_frame(&file, |frame| {
            let at = rng.usize(10..frame.len() * 9 / 10);
            frame[at] ^= 1 << rng.u8(..8);
        });
        let outcome = cpu().job(&file).strict(true).frames();
        match webp::shown(&file) {
            Some(shown) => assert!(Image::of(&outcome.unwrap().value) == shown, "seed {seed}"),
            None => {
                refused += 1;
                passed += u32::from(outcome.is_ok());
            }
        }
    }
    assert!(refused > 20 && passed * 10 < refused, "{passed} of {refused}");
}
