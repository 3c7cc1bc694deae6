//! Effects. `tests/effects` holds them to Chromium, libvips and Pillow.

use common::*;
use serde_json::json;

fn changed(image: &Image, effects: Effects) -> Image {
    Image::of(&cpu().job(image.input()).then(effects).frames().unwrap().value)
}

fn negative(mut image: Image) -> Image {
    for pixel in image.pixels.iter_mut().filter(|pixel| pixel[3] > 0) {
        pixel[..3].iter_mut().for_each(|level| *level = 255 - *level);
    }
    image
}

fn inverted(file: &[u8], format: Format) -> Vec<u8> {
    cpu().job(file).then(Effects::new().invert(true)).encode(format).unwrap().value
}

#[test]
fn colours_are_inverted_as_srgb_and_alpha_stays() {
    assert_eq!(Image::decode(&inverted(ORBIT, Format::Gif)), negative(Image::decode(ORBIT)));

    let plain =
        Image::new(16, 16, |x, y| [16 * x as u8, 90, 200, 1 + 16 * y as u8]).encode(Format::Png);
    for file in [with_profile(&plain, &adobe_rgb()), plain] {
        let made = inverted(&file, Format::Png);
        assert_eq!((Image::decode(&made), profile_in(&made)), (negative(in_srgb(&file)), None));
    }
}

#[test]
fn sixteen_bits_are_kept() {
    let grey =
        |level: u16| image::ImageBuffer::from_pixel(9, 9, image::LumaA([level, 65535])).into();
    let file = png_of(&grey(1001));
    let effects = Effects::new().blur(2.0).sharpen(1.0).pixelate(2).invert(true);
    assert_eq!(cpu().job(&file).then(effects).image().unwrap().value, grey(64534));
}

#[test]
fn each_colour_effect_has_the_values_of_its_css_filter() {
    let none = Effects::new();
    for (effects, wanted) in [
        (none.brightness(1.5), [255, 150, 75]),
        (none.contrast(2.0), [255, 73, 0]),
        (none.saturation(0.5), [159, 109, 84]),
        (none.hue(180.0), [35, 135, 185]),
        (none.grayscale(true), [118; 3]),
        // Red is clamped before it is lowered.
        (none.contrast(0.5).brightness(2.0), [191, 164, 114]),
    ] {
        let made = changed(&Image::new(1, 1, |_, _| [200, 100, 50, 77]), effects).at(0, 0);
        assert_eq!((made[..3].to_vec(), made[3]), (wanted.to_vec(), 77), "{effects:?}");
    }
}

#[test]
fn neighbouring_colour_effects_round_only_once() {
    let ramp = Image::new(256, 1, |x, _| [x as u8, 7, 99, 255]);
    let darker = Effects::new().brightness(0.01);
    let lighter = Composite::new().effects(Effects::new().brightness(100.0));
    let job = cpu().job(ramp.input()).then(darker).then(lighter);
    assert_eq!(Image::of(&job.frames().unwrap().value), ramp);
    let many = (0..41).map(|_| Effects::new().invert(true).into());
    assert_eq!(
        Image::of(&cpu().job(ramp.input()).then_all(many).frames().unwrap().value),
        negative(ramp)
    );
}

/// Three boxes, tap by tap.
fn blurred_slowly(image: &Image, width: i32) -> Vec<[f64; 4]> {
    let mut taps = vec![1.0];
    for side in [width, width, width | 1] {
        let old = |at: i32| usize::try_from(at).ok().and_then(|at| taps.get(at)).unwrap_or(&0.0);
        let mean = |at: i32| (0..side).map(|back| old(at - back)).sum::<f64>() / f64::from(side);
        taps = (0..taps.len() as i32 + side - 1).map(mean).collect();
    }
    let reach = taps.len() as i32 / 2;
    let pixel = |x: u32, y: u32| {
        let mut sum = [0.0; 4];
        for (down, across) in (0..taps.len()).flat_map(|a| (0..taps.len()).map(move |b| (a, b))) {
            let near = |at: u32, tap: usize, side: u32| {
                (at as i32 + tap as i32 - reach).clamp(0, side as i32 - 1) as u32
            };
            let own =
                premultiplied(image.at(near(x, across, image.width), near(y, down, image.height)));
            (0..4).for_each(|c| sum[c] += own[c] * taps[down] * taps[across]);
        }
        sum
    };
    (0..image.width * image.height).map(|at| pixel(at % image.width, at / image.width)).collect()
}

fn premultiplied(pixel: Pixel) -> [f64; 4] {
    [pixel[0], pixel[1], pixel[2], 255].map(|level| f64::from(level) * f64::from(pixel[3]) / 255.0)
}

#[test]
fn a_blur_is_three_boxes_on_premultiplied_colour_with_clamped_edges() {
    for (seed, mut rng) in seeded(60) {
        let (width, height) = (rng.u32(1..20), rng.u32(1..20));
        let image = Image::random(&mut rng, width, height, 1);
        let box_width = rng.i32(2..25);
        let made = changed(&image, Effects::new().blur(f64::from(box_width) / 1.88));
        for (&got, wanted) in made.pixels.iter().zip(blurred_slowly(&image, box_width)) {
            let got = premultiplied(got);
            assert!(
                (0..4).all(|c| (got[c] - wanted[c]).abs() < 1.01),
                "seed {seed}: {got:?} {wanted:?}"
            );
        }
    }
}

#[test]
fn a_flat_colour_stays_and_a_cut_out_gets_no_fringe() {
    let flat = Image::new(40, 30, |_, _| [255, 254, 1, 255]);
    let hidden_green =
        Image::new(40, 30, |x, _| if x < 17 { [200, 9, 9, 255] } else { [0, 255, 0, 0] });
    let none = Effects::new();
    for effects in [
        none.blur(3.0),
        none.blur(1000.0),
        none.sharpen(10.0),
        none.pixelate(7),
        none.pixelate(u32::MAX),
    ] {
        assert_eq!(changed(&flat, effects), flat, "{effects:?}");
        let made = changed(&hidden_green, effects);
        assert!(made.pixels.iter().all(|it| it[3] == 0 || it[..3] == [200, 9, 9]), "{effects:?}");
    }
}

#[test]
fn sharpening_steepens_an_edge_and_leaves_noise_alone() {
    let grey = |level: u8| [level, level, level, 255];
    let edge = Image::new(8, 3, |x, _| grey(if x < 4 { 100 } else { 160 }));
    let row = changed(&edge, Effects::new().sharpen(0.5)).pixels[..8].to_vec();
    assert_eq!(row, [100, 100, 100, 95, 166, 160, 160, 160].map(grey));
    let noise = Image::new(9, 9, |x, y| grey(120 + (x * y % 4) as u8));
    assert_eq!(changed(&noise, Effects::new().sharpen(2.0)), noise);
}

#[test]
fn effects_that_keep_the_colours_keep_the_profile() {
    let file = with_profile(&Image::decode(ROCKET).encode(Format::Png), &adobe_rgb());
    let effects = Effects::new().blur(1.0).sharpen(1.0).pixelate(2);
    let made = cpu().job(&file).then(effects).encode(Format::Png).unwrap().value;
    assert_eq!(profile_in(&made), Some(adobe_rgb()));
}

#[test]
fn a_grey_result_is_stored_as_grey_unless_colour_comes_after() {
    let grey = Composite::new().width(40).effects(Effects::new().grayscale(true));
    let color_of = |options: &Composite| {
        let file = cpu().composite(ROCKET, options).encode(Format::Jpeg).unwrap().value;
        image::load_from_memory(&file).unwrap().color()
    };
    assert_eq!(color_of(&grey), image::ColorType::L8);
    let on_red = grey.pad(9, 9, 9, 9).background(Color::rgba(255, 0, 0, 255));
    assert_eq!(color_of(&on_red), image::ColorType::Rgb8);
}

#[test]
fn effects_leave_padding_and_the_background_as_they_are() {
    let image = Image::new(10, 6, |x, _| if x < 5 { CLEAR } else { WHITE });
    let effects = Effects::new().blur(1.0).brightness(0.0);
    let options = Composite::new().aspect(1.0, 1.0).fit(Fit::Contain).effects(effects);
    let made = image.resize(&cpu(), &options.background(Color::rgba(255, 0, 0, 255)));
    assert_eq!([made.at(9, 1), made.at(9, 2), made.at(0, 4)], [RED, BLACK, RED]);
    assert_eq!(made.bounds(|pixel| pixel == BLACK), [7, 2, 10, 8]);
}

#[test]
fn a_wrong_amount_is_refused_and_one_that_does_nothing_is_reported() {
    let none = Effects::new();
    for (effects, cause) in [
        (none.blur(-1.0), "`blur` is -1"),
        (none.blur(1001.0), "from 0 to 1000"),
        (none.sharpen(11.0), "from 0 to 10"),
        (none.contrast(f64::NAN), "`contrast`"),
        (none.hue(f64::INFINITY), "`hue`"),
    ] {
        assert_error(
            &cpu().job(ORBIT).then(effects).frames().unwrap_err(),
            ErrorKind::BadOptions,
            cause,
        );
    }
    for effects in [none.blur(0.5), none.sharpen(0.3)] {
        assert!(
            warning(&cpu().job(ORBIT).then(effects).frames().unwrap()).contains("no effect below")
        );
    }
    let written = json!({"brightness": "120%", "hue": "-90deg", "blur": "2px"});
    assert_eq!(
        serde_json::from_value::<Effects>(written).unwrap(),
        none.brightness(1.2).hue(-90.0).blur(2.0)
    );
}

#[test]
fn an_animation_gives_what_each_of_its_frames_gives_alone() {
    // Small batches, so that rows are also reused from one batch to the next.
    let engine = Engine::builder().backend(Backend::Cpu).host_memory(40 << 20).build().unwrap();
    for (seed, mut rng) in seeded(40) {
        let (width, height) = (rng.u32(20..90), rng.u32(20..90));
        let film = Image::sprites(&mut rng, width, height, if seed % 8 == 0 { 600 } else { 6 });
        let options = any_finish(&mut rng);
        let made = film.resize(&engine, &options).frames();
        for (made, frame) in made.iter().zip(film.frames()).step_by(made.len() / 6) {
            assert!(*made == frame.resize(&engine, &options), "seed {seed}: {options:?}");
        }
    }
}
