//! Maps of where each output pixel came from.

use common::*;

/// The output, and for each of its pixels the position in the input, in pixels.
fn traced(input: Input<'_>, operations: Vec<Operation>) -> (Image, Vec<[f32; 2]>) {
    let info = cpu().info(input).unwrap();
    let outcome = cpu().job(input).then_all(operations).uv(true).frames().unwrap();
    let uv = outcome.uv.unwrap().as_rgb16().unwrap().clone();
    assert_eq!(uv.dimensions(), (outcome.width, outcome.height));
    let position = |share: u16, side: u32| f32::from(share) / 65535.0 * side as f32 - 0.5;
    let positions =
        uv.pixels().map(|uv| [position(uv[0], info.width), position(uv[1], info.height)]);
    (Image::of(&outcome.value), positions.collect())
}

#[test]
fn the_map_names_the_position_that_each_pixel_shows() {
    // Red and green say where a pixel is, and noise in blue makes seams wander.
    let mut rng = Rng::with_seed(3);
    let image = Image::film(120, 90, 2, |x, y, _| [2 * x as u8, 2 * y as u8, rng.u8(..), 255]);
    let mut jobs = vec![vec![], crop_carve_enlarge_scale(Temporal::Shared)];
    for method in Method::NAMES {
        let carve = Seamcarve::new().method(method.parse().unwrap());
        jobs.push(vec![carve.clone().width(70).height(130).into()]);
        jobs.push(vec![carve.clone().width(40).height(40).scale_first(true).amount(0.5).into()]);
        jobs.push(vec![carve.remove(Area::new(9, 9, 50, 6)).width(100).into()]);
    }
    for job in jobs {
        let (output, positions) = traced(image.input(), job.clone());
        for (pixel, [x, y]) in output.pixels.iter().zip(positions) {
            let error =
                (f32::from(pixel[0]) / 2.0 - x).abs().max((f32::from(pixel[1]) / 2.0 - y).abs());
            assert!(error < 0.6, "{job:?}: {pixel:?} at {x}, {y}");
        }
    }
}

#[test]
fn positions_are_those_of_the_whole_jpeg_even_if_it_is_decoded_smaller() {
    let operations = vec![Composite::new().into(), Composite::new().width(64).into()];
    let (_, positions) = traced(ROCKET.into(), operations);
    for (column, [x, _]) in positions[..61].iter().enumerate().skip(3) {
        assert!((x - (column as f32 * 10.0 + 4.5)).abs() < 0.1, "{x}");
    }
}

#[test]
fn padding_is_transparent_in_the_map() {
    let options =
        Composite::new().aspect(1.0, 2.0).fit(Fit::Contain).background(Color::rgba(9, 9, 9, 255));
    let job = cpu().composite(Input::rgba(1, 1, &RED), &options);
    let uv = job.uv(true).frames().unwrap().uv.unwrap();
    assert_eq!(uv.as_rgba16().unwrap().as_raw(), &[32768, 32768, 0, 65535, 0, 0, 0, 0]);
}

#[test]
fn frames_that_are_carved_one_by_one_have_no_map() {
    let options = Seamcarve::new().width(150).temporal(Temporal::PerFrame);
    let error = cpu().seamcarve(ORBIT, &options).uv(true).frames().unwrap_err();
    assert!(error.to_string().contains("share their seams"));
}
