//! Focal points, crops in percent, trimming, padding, round corners and linear light.

use common::*;

fn positions(width: u32, height: u32) -> Image {
    Image::new(width, height, |x, y| [x as u8, y as u8, 0, 255])
}

#[test]
fn a_crop_is_centred_on_a_focal_point_as_far_as_it_can_be() {
    let square = Composite::new().aspect(1.0, 1.0);
    for (x, left) in [(0.0, 0), (0.1, 0), (0.3, 40), (0.5, 80), (0.85, 150), (1.0, 160)] {
        let made = positions(200, 40).resize(&cpu(), &square.clone().focal_point(x, 0.9));
        assert_eq!(made.at(0, 0), [left, 0, 0, 255], "{x}");
    }
    let padded =
        positions(20, 10).resize(&cpu(), &square.clone().fit(Fit::Contain).focal_point(0.0, 0.8));
    assert_eq!(padded.bounds(|pixel| pixel[3] > 0), [0, 8, 20, 18]);
    let error = cpu().composite(ORBIT, &square.focal_point(30.0, 0.0)).frames().unwrap_err();
    assert_error(&error, ErrorKind::BadOptions, "from 0 to 1");
}

#[test]
fn a_rectangle_may_be_in_percent() {
    let image = positions(101, 50);
    let cropped = |text: &str| {
        let area: Area = text.parse().unwrap();
        assert_eq!(area.to_string().parse::<Area>().unwrap(), area);
        let made = image.resize(&cpu(), &Composite::new().crop(area));
        [made.at(0, 0)[0].into(), made.at(0, 0)[1].into(), made.width, made.height]
    };
    assert_eq!(cropped("50%x100%"), [0, 0, 51, 50]);
    assert_eq!(cropped("50%x100%+50%+0"), [51, 0, 50, 50]);
    assert_eq!(cropped("10%, 4px, 12.5%, 200%"), [10, 4, 13, 46]);
    assert_eq!(cropped("0.01%x0.01%+99.9%+99.9%"), [100, 49, 1, 1]);
    assert_eq!("10%,20%,30%,40%".parse::<Area>().unwrap(), Area::percent(10.0, 20.0, 30.0, 40.0));
    for wrong in ["-5%x5%", "nan%x5%", "5%%x5", "%x%"] {
        assert!(wrong.parse::<Area>().is_err(), "{wrong}");
    }
    let outside = Composite::new().crop(Area::percent(100.0, 0.0, 5.0, 5.0));
    assert_error(
        &cpu().composite(ORBIT, &outside).frames().unwrap_err(),
        ErrorKind::BadOptions,
        "covers none",
    );
}

#[test]
fn a_trim_takes_one_box_for_all_frames() {
    for (seed, mut rng) in seeded(200) {
        let (width, height, frames) = (rng.u32(3..70), rng.u32(3..40), rng.u32(1..5));
        let tolerance = rng.u8(..20);
        let is_clear = rng.bool();
        let marks =
            Vec::from_iter((0..frames).map(|_| (rng.u32(1..width - 1), rng.u32(1..height - 1))));
        let film = Image::film(width, height, frames, |x, y, frame| {
            let is_corner = x % (width - 1) == 0 && y % (height - 1) == 0;
            let noise = if is_corner { 0 } else { rng.u8(..=tolerance) };
            match (marks[frame as usize] == (x, y), is_clear) {
                (true, true) => [0, 0, 0, tolerance + 1],
                (true, false) => [200, 199 - tolerance, 200, 255],
                (false, true) => [rng.u8(..), 9, 9, noise],
                (false, false) => [200 + noise, 200, 200 - noise, 255],
            }
        });
        let (xs, ys): (Vec<u32>, Vec<u32>) = marks.into_iter().unzip();
        let span = |all: &[u32]| (*all.iter().min().unwrap(), all.iter().max().unwrap() + 1);
        let ((left, right), (top, bottom)) = (span(&xs), span(&ys));
        let sized = Composite::new().width(rng.u32(1..30));
        let wanted = film
            .resize(&cpu(), &sized.clone().crop(Area::new(left, top, right - left, bottom - top)));
        assert!(film.resize(&cpu(), &sized.trim(tolerance)) == wanted, "seed {seed}");
    }
}

#[test]
fn a_trim_follows_the_turn_and_the_crop_and_allows_a_subject_in_a_corner() {
    let image = Image::new(40, 30, |x, y| if x < 6 && y < 4 { RED } else { WHITE });
    let trim = Composite::new().trim(0);
    assert_eq!(image.resize(&cpu(), &trim), Image::new(6, 4, |_, _| RED));
    let part = trim.clone().rotate(Rotation::Right).crop(Area::new(0, 2, 30, 30));
    assert_eq!(image.resize(&cpu(), &part), Image::new(4, 4, |_, _| RED));

    let plain = Image::new(9, 9, |_, _| BLUE);
    let outcome = cpu().composite(plain.input(), &trim).frames().unwrap();
    assert!(warning(&outcome).contains("would leave nothing") && outcome.width == 9);
}

#[test]
fn a_trim_reads_every_kind_of_input_twice() {
    let film =
        Image::film(
            16,
            12,
            40,
            |x, y, frame| if x == 2 + frame / 4 && y / 4 == 1 { WHITE } else { BLACK },
        );
    for format in [Format::Gif, Format::Apng, Format::WebP, Format::Y4m] {
        let file = film.encode(format);
        let job =
            cpu().read(&file[..]).then(Composite::new().trim(30)).then(Retime::new().sample(4));
        let made = Image::of(&job.frames().unwrap().value);
        assert_eq!(made.size(), (10, 4), "{format}");
        assert_eq!(made.frames()[2].bounds(|pixel| pixel[0] > 200), [5, 0, 6, 4], "{format}");
    }
    let photo = Composite::new().pad(64, 128, 32, 16).background(Color::rgba(255, 255, 255, 255));
    let framed = cpu().composite(ASTRONAUT, &photo).encode(Format::Jpeg).unwrap().value;
    let outcome =
        cpu().composite(&framed, &Composite::new().trim(10).width(48)).uv(true).frames().unwrap();
    assert_eq!((outcome.height, outcome.uv.unwrap().width()), (48, 48));
}

#[test]
fn what_a_trim_leaves_is_held_to_the_limits() {
    let hair = Image::new(200, 200, |x, y| if x == 100 && y > 0 { BLACK } else { WHITE });
    let engine = Engine::builder().backend(Backend::Cpu).host_memory(64 << 20).build().unwrap();
    let wide = |width: u32| {
        engine.composite(hair.input(), &Composite::new().trim(0).width(width)).frames()
    };
    assert_eq!(wide(10).unwrap().height, 1990);
    assert_eq!(wide(600).unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert_eq!(wide(1500).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn padding_goes_round_the_box_and_takes_the_background() {
    let image = Image::new(8, 4, |_, _| BLUE);
    let padded = Composite::new().width(8).height(8).fit(Fit::Contain).pad(1, 2, 3, 4);
    let made = image.resize(&cpu(), &padded);
    assert_eq!(made, Image::new(14, 12, |_, _| CLEAR).with(&image, 4, 3));
    let on_red = padded.clone().background(Color::rgba(255, 0, 0, 255));
    assert_eq!(image.resize(&cpu(), &on_red), Image::new(14, 12, |_, _| RED).with(&image, 4, 3));
    assert_eq!(
        image.resize(&cpu(), &padded.clone().radius(2).blurred_background()).count(BLUE),
        14 * 12
    );

    let uv = cpu()
        .composite(image.input(), &padded)
        .uv(true)
        .frames()
        .unwrap()
        .uv
        .unwrap()
        .into_rgba16();
    assert_eq!([uv.get_pixel(3, 3).0, uv.get_pixel(4, 3).0], [[0; 4], [4096, 8192, 0, 65535]]);
    let huge = Composite::new().pad(0, u32::MAX, 0, u32::MAX);
    assert_eq!(cpu().composite(ORBIT, &huge).frames().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_round_corner_has_each_pixels_true_coverage() {
    for (width, height, radius, pixels) in [
        (64, 64, Length::Percent(50.0), 32.0),
        (90, 31, 999.into(), 15.5),
        (80, 50, Length::Percent(13.0), 6.5),
    ] {
        let made =
            Image::new(width, height, |_, _| RED).resize(&cpu(), &Composite::new().radius(radius));
        let is_inside = |x: f64, y: f64| {
            let past = |at: f64, side: u32| (pixels - at.min(f64::from(side) - at)).max(0.0);
            past(x, width).hypot(past(y, height)) <= pixels
        };
        for (x, y) in (0..width * height).map(|at| (at % width, at / width)) {
            let sample = |at: u32, step: u32| f64::from(at) + (f64::from(step) + 0.5) / 16.0;
            let covered =
                (0..256).filter(|at| is_inside(sample(x, at % 16), sample(y, at / 16))).count();
            let pixel = made.at(x, y);
            assert!(usize::from(pixel[3]).abs_diff(covered) <= 16, "{x},{y}: {pixel:?} {covered}");
            assert!(pixel[3] == 0 || pixel[..3] == RED[..3]);
        }
    }
}

#[test]
fn round_corners_stay_smooth_in_a_palette_png() {
    let file = Image::decode(ROCKET).encode(Encoding::new(Format::Png).colors(256));
    let options = Composite::new().radius(100);
    let made = cpu().composite(&file, &options).encode(Format::Png).unwrap().value;
    assert!(Image::decode(&made) == Image::decode(&file).resize(&cpu(), &options));
}

#[test]
fn linear_light_keeps_the_brightness_of_a_fine_pattern() {
    let board = Image::new(2048, 1024, |x, y| if (x + y) % 2 == 0 { WHITE } else { BLACK });
    let files = [board.encode(Format::Png), board.encode(Encoding::new(Format::Jpeg).quality(100))];
    for file in &files {
        for filter in [Filter::Auto, Filter::Area, Filter::Bicubic] {
            let middle = |is_linear: bool| {
                let options = Composite::new().width(128).filter(filter).linear_light(is_linear);
                Image::of(&cpu().composite(file, &options).frames().unwrap().value).at(64, 32)
            };
            assert_near(middle(false), [128, 128, 128, 255], 1);
            assert_near(middle(true), [188, 188, 188, 255], 1);
        }
    }
    // Half of the light is this level of Adobe RGB.
    let tagged = with_profile(&files[0], &adobe_rgb());
    let made =
        cpu().composite(&tagged, &Composite::new().width(8).linear_light(true)).encode(Format::Png);
    assert_eq!(Image::decode(&made.unwrap().value).at(4, 2), [186, 186, 186, 255]);
}

#[test]
fn linear_light_changes_no_flat_colour() {
    let levels = Image::film(4, 4, 256, |_, _, frame| {
        [frame as u8, 255 - frame as u8, 1, frame.max(1) as u8]
    });
    let made = levels.resize(&cpu(), &Composite::new().width(3).linear_light(true));
    assert_eq!(made, levels.resize(&cpu(), &Composite::new().crop(Area::new(0, 0, 3, 3))));
}
