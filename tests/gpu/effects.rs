//! Effects, margins, text, overlays, turns, timing, budgets, ramps and following are the same on both backends.

use std::io::Cursor;

use common::*;

use crate::parity::{pick, seen};
use crate::{cases, gpu};
use common::clip::{crossing, film};

fn image(rng: &mut Rng, longest: u32, frames: &[u32]) -> Image {
    let (width, height, frames) = (rng.u32(1..longest), rng.u32(1..longest), pick(rng, frames));
    Image::random(rng, width, height, frames)
}

/// One in four is a still of 16 bits.
fn file(rng: &mut Rng) -> Vec<u8> {
    let image = image(rng, 150, &[1, 3]);
    if rng.u8(..4) > 0 {
        return image.encode(Format::Png);
    }
    let noise = |_, _| image::Rgba([(); 4].map(|()| rng.u16(..)));
    png_of(&image::ImageBuffer::from_fn(image.width, image.height, noise).into())
}

#[track_caller]
fn assert_alike(engine: &Engine, file: &[u8], operation: impl Into<Operation>, encoding: Encoding) {
    let operation = operation.into();
    let [got, want] =
        [engine, &cpu()].map(|engine| seen(engine.job(file).then(operation.clone()), encoding));
    assert!(got == want, "{operation:?}, {encoding:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn overlays_match_inside_the_frame_and_over_its_edges() {
    let engine = gpu();
    for (seed, mut rng) in seeded(cases(400)) {
        let above = image(&mut rng, 120, &[1, 1, 4]);
        let mut overlay = Overlay::new(above.encode(Format::Png))
            .at(Gravity::Northwest, rng.i32(-60..90), rng.i32(-60..90))
            .opacity([1.0, rng.f64()][seed as usize % 2]);
        overlay = match seed % 10 {
            0 => overlay.at(Gravity::Southeast, i32::MIN, i32::MAX),
            // To enlarge is linear filtering, which may differ.
            1..4 => overlay.width(above.width.div_ceil(3)),
            _ => overlay,
        };
        assert_alike(&engine, &file(&mut rng), overlay, Format::Png.into());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn turns_and_flips_match() {
    let engine = gpu();
    for (seed, mut rng) in seeded(cases(120)) {
        let options = Composite::new()
            .rotate(pick(&mut rng, Rotation::NAMES).parse::<Rotation>().unwrap())
            .flip(pick(&mut rng, Flip::NAMES).parse::<Flip>().unwrap());
        match seed % 10 {
            0 => assert_alike(&engine, ROCKET, options.width(50), Format::Jpeg.into()),
            _ => assert_alike(&engine, &file(&mut rng), options, Format::Png.into()),
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn effects_and_margins_match() {
    let engine = gpu();
    for (seed, mut rng) in seeded(cases(800)) {
        let mut file = file(&mut rng);
        if seed % 5 == 0 {
            file = with_profile(&file, &adobe_rgb());
        }
        assert_alike(&engine, &file, any_finish(&mut rng), Format::Png.into());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn trims_match() {
    let engine = gpu();
    for (_, mut rng) in seeded(cases(200)) {
        let [top, right, bottom, left] = [(); 4].map(|()| rng.u32(..70));
        let ground = Color::rgba(rng.u8(..), 9, 9, pick(&mut rng, &[0, 100, 255]));
        let border = Composite::new().pad(top, right, bottom, left).background(ground);
        let framed = cpu().composite(&file(&mut rng), &border).encode(Format::Png).unwrap().value;
        let crop = Area::percent(30.0 * rng.f64(), 30.0 * rng.f64(), 90.0, 90.0);
        let options = Composite::new().crop(crop).trim(pick(&mut rng, &[0, 3, 100, 255]));
        assert_alike(&engine, &framed, options, Format::Png.into());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn text_and_placeholders_match() {
    let engine = gpu();
    for (_, mut rng) in seeded(cases(40)) {
        let text = Text::new("Two words").at(Gravity::South, rng.i32(-9..9), rng.i32(-9..9));
        let file = file(&mut rng);
        assert_alike(&engine, &file, text.size(rng.u32(6..40)), Format::Png.into());
        let [got, want] =
            [&engine, &cpu()].map(|engine| engine.job(&file).placeholders().unwrap().value);
        assert_eq!(got, want);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn retimed_and_joined_frames_match() {
    let engine = gpu();
    for file in [ORBIT, &Video::small(40).bytes()] {
        for options in [Retime::new().reverse(true).speed(1.5), Retime::new().sample(50)] {
            assert_alike(&engine, file, options, Format::Gif.into());
            assert_alike(&engine, file, options, Encoding::new(Format::Rgba).fps(7.0));
        }
    }
    let [got, want] = [engine, cpu()].map(|engine| {
        let job = engine.join([ORBIT, ROCKET, ORBIT].map(Cursor::new), Duration::from_secs(1));
        job.frames().unwrap().value
    });
    assert!(got == want);
}

#[test]
#[ignore = "needs a GPU"]
fn files_within_a_budget_match() {
    let engine = gpu();
    let small = Composite::new().width(64).filter(Filter::Lanczos);
    let video = Video::small(40).bytes();
    for (file, encoding) in [
        (ORBIT, Encoding::new(Format::Gif).colors(8)),
        (ORBIT, Encoding::new(Format::Gif).max_bytes(4000)),
        (ORBIT, Encoding::new(Format::WebP).max_bytes(4000)),
        (&video, Encoding::new(Format::Gif).max_bytes(20_000)),
        (ROCKET, Encoding::new(Format::Jpeg).max_bytes(1500)),
    ] {
        assert_alike(&engine, file, small.clone(), encoding);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn ramps_match_but_for_linear_filtering() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(24)) {
        let (width, height, frames) = (rng.u32(2..50), rng.u32(2..50), pick(&mut rng, &[1, 6]));
        let noise = Image::film(width, height, frames, |_, _, _| [rng.u8(..), rng.u8(..), 0, 255]);
        let options = Seamcarve::new().width(width / 2).height(rng.u32(1..=height)).ramp(true);
        let [got, want] = engines.each_ref().map(|engine| noise.carve(engine, &options));
        assert!(got.distance(&want) <= 2, "seed {seed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_subject_is_followed_alike() {
    // Each look takes seconds on the stand-in driver.
    let clip = &film(3, 4, crossing(3))[..cases(75).max(4) as usize];
    let options =
        Seamcarve::new().aspect(9.0, 16.0).method(Method::Smart).temporal(Temporal::Follow);
    let [got, want] = [gpu(), cpu()]
        .map(|engine| seen(engine.seamcarve(Input::frames(clip), &options), Format::Y4m));
    assert!(got == want);
}
