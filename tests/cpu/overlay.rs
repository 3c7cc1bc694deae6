//! One picture laid on another.

use common::*;

fn flat(width: u32, height: u32, pixel: Pixel) -> Image {
    Image::new(width, height, |_, _| pixel)
}

fn overlay(image: &Image) -> Overlay {
    Overlay::new(image.encode(Format::Png))
}

fn laid<'a>(below: impl Into<Input<'a>>, overlay: Overlay) -> Image {
    Image::of(&cpu().job(below).then(overlay).frames().unwrap().value)
}

/// Porter and Duff's, in floats.
fn source_over(above: Pixel, below: Pixel, opacity: f64) -> Pixel {
    let covers = f64::from(above[3]) / 255.0 * opacity;
    let shows = f64::from(below[3]) / 255.0 * (1.0 - covers);
    if covers == 0.0 {
        return below;
    }
    let mix =
        |c: usize| (f64::from(above[c]) * covers + f64::from(below[c]) * shows) / (covers + shows);
    [mix(0), mix(1), mix(2), 255.0 * (covers + shows)].map(|level| level.round() as u8)
}

#[test]
fn it_is_source_over_inside_the_frame_and_over_its_edges() {
    for (seed, mut rng) in seeded(300) {
        let [below, above] = [2, 1].map(|frames| {
            let (width, height) = (rng.u32(1..40), rng.u32(1..40));
            Image::random(&mut rng, width, height, frames)
        });
        let (left, top) = (rng.i32(-25..30), rng.i32(-25..30));
        let opacity = [1.0, 0.0, rng.f64()][seed as usize % 3];
        let frames = below.frames();
        let wanted = Image::film(below.width, below.height, 2, |x, y, frame| {
            let (u, v) = (x.wrapping_add_signed(-left), y.wrapping_add_signed(-top));
            let pixel = if u < above.width && v < above.height { above.at(u, v) } else { CLEAR };
            source_over(pixel, frames[frame as usize].at(x, y), opacity)
        });
        let options = overlay(&above).at(Gravity::Northwest, left, top).opacity(opacity);
        assert!(laid(below.input(), options).distance(&wanted) <= 1, "seed {seed}");
    }
}

#[test]
fn it_has_a_place_and_a_size() {
    let (below, mark) = (flat(100, 60, WHITE), overlay(&flat(10, 4, RED)));
    for (options, bounds) in [
        (mark.clone(), [45, 28, 55, 32]),
        (mark.clone().at(Gravity::Southeast, 5, 2), [85, 54, 95, 58]),
        (mark.clone().at(Gravity::North, -3, -1), [42, 0, 52, 3]),
        (mark.clone().at(Gravity::West, 0, 0).width(Length::Percent(50.0)), [0, 20, 50, 40]),
        (mark.width(500), [0, 0, 100, 60]),
    ] {
        assert_eq!(laid(below.input(), options).bounds(|pixel| pixel == RED), bounds);
    }
}

#[test]
fn a_scaled_sticker_has_no_fringe() {
    let sticker = Image::new(8, 8, |x, y| if x.abs_diff(y) < 2 { WHITE } else { CLEAR });
    let below = flat(40, 40, WHITE);
    for width in [3, 29] {
        assert_eq!(laid(below.input(), overlay(&sticker).width(width)), below);
    }
}

#[test]
fn later_overlays_lie_on_top() {
    let overlays = [(3, RED), (1, BLUE)].map(|(width, pixel)| overlay(&flat(width, 1, pixel)));
    let below = flat(5, 1, WHITE);
    let frames = cpu().job(below.input()).then_all(overlays.map(Operation::from)).frames();
    assert_eq!(Image::of(&frames.unwrap().value).pixels, [WHITE, RED, BLUE, RED, WHITE]);
}

/// For each frame of the result: the frame below, the frame above, and its milliseconds.
fn merged(below: &[u64], above: &[u64], plays: u16, format: Format) -> Vec<(u8, u8, u64)> {
    let above = timed(above, |frame| [frame, 0, 0, 255]);
    let above = cpu().job(&above).then(Retime::new().plays(plays)).encode(Format::Png).unwrap();
    let options = Overlay::new(above.value).at(Gravity::Northwest, 1, 0);
    let below = timed(below, |frame| [frame, 0, 0, 255]);
    let file = cpu().job(&below).then(options).encode(format).unwrap().value;
    let frames = Image::decode(&file).frames().into_iter().zip(delays_of(&file));
    frames.map(|(frame, delay)| (frame.at(0, 0)[0], frame.at(1, 0)[0], delay)).collect()
}

#[test]
fn timelines_merge() {
    assert_eq!(merged(&[70, 30], &[0], 0, Format::Gif), [(0, 0, 70), (1, 0, 30)]);
    assert_eq!(merged(&[0], &[70, 30], 0, Format::Gif), [(0, 0, 70), (0, 1, 30)]);
    // The shorter side loops, unless it plays once.
    let actual = merged(&[100, 100], &[60, 60], 0, Format::Gif);
    assert_eq!(actual, [(0, 0, 60), (0, 1, 40), (1, 1, 20), (1, 0, 60), (1, 1, 20)]);
    let actual = merged(&[100, 100], &[60, 60], 1, Format::Gif);
    assert_eq!(actual, [(0, 0, 60), (0, 1, 40), (1, 1, 100)]);
    let actual = merged(&[50, 50], &[100, 100], 0, Format::WebP);
    assert_eq!(actual, [(0, 0, 50), (1, 0, 50), (0, 1, 50), (1, 1, 50)]);
    // A GIF cannot show 10 ms.
    assert_eq!(merged(&[100, 100], &[90, 110], 0, Format::Gif), [(0, 0, 100), (1, 1, 100)]);
}

#[test]
fn a_video_keeps_its_own_frames() {
    let video = Video::small(6).bytes();
    let options = Overlay::new(timed(&[80, 40], |frame| [RED, BLUE][usize::from(frame)]));
    let frames = cpu().read(&video[..]).then(options).frames().unwrap().value;
    let middles: Vec<Pixel> =
        Image::of(&frames).frames().iter().map(|frame| frame.at(8, 6)).collect();
    assert_eq!(middles, [RED, RED, BLUE, RED, RED, BLUE]);
}

#[test]
fn each_side_keeps_the_colours_that_a_viewer_sees() {
    let plain = |width| flat(width, 1, [200, 60, 50, 255]).encode(Format::Png);
    let wide = |width| with_profile(&plain(width), &adobe_rgb());
    for (below, above) in [(wide(3), plain(1)), (plain(3), wide(1)), (wide(3), wide(1))] {
        let file =
            cpu().job(&below).then(Overlay::new(&above[..])).encode(Format::Png).unwrap().value;
        assert_eq!(in_srgb(&file), in_srgb(&below).with(&in_srgb(&above), 1, 0));
        assert_eq!(profile_in(&file), profile_in(&below));
    }
}

#[test]
fn a_deep_grey_still_keeps_its_depth_and_gains_colour() {
    let below = image::ImageBuffer::from_pixel(3, 1, image::Luma([0x1234_u16])).into();
    let job = cpu().job(Input::image(&below)).then(overlay(&flat(1, 1, RED)));
    let samples = job.image().unwrap().value.into_rgb16().into_raw();
    assert_eq!(samples[..6], [0x1234, 0x1234, 0x1234, 0xffff, 0, 0]);
}

#[test]
fn faults_name_the_overlay() {
    let (below, mark) = (flat(9, 9, WHITE), overlay(&flat(2, 2, RED)));
    let run = |options: Overlay| cpu().job(below.input()).then(options).frames();
    for (options, kind, cause) in [
        (Overlay::new("words"), ErrorKind::BadInput, "`overlay`: not a picture"),
        (mark.clone().opacity(1.5), ErrorKind::BadOptions, "opacity"),
        (mark.clone().at(Gravity::Smart, 0, 0), ErrorKind::BadOptions, "compass point"),
        (mark.clone().width(200_000), ErrorKind::Limit, "the overlay"),
    ] {
        let error = run(options).unwrap_err();
        assert_error(&error, kind, cause);
    }
    for far in [9, i32::MAX, i32::MIN] {
        let outcome = run(mark.clone().at(Gravity::Southeast, far, far)).unwrap();
        assert!(warning(&outcome).contains("wholly outside") && Image::of(&outcome.value) == below);
    }
    let cut = run(Overlay::new(&ORBIT[..ORBIT.len() - 30])).unwrap();
    assert_eq!(cut.warnings[0].kind(), WarningKind::Damaged);
    assert!(warning(&cut).contains("`overlay`"), "{:?}", cut.warnings);
}
