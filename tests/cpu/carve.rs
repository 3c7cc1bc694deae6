//! Seams, sizes, enlarging and scaling.

use common::*;

pub fn every_way() -> impl Iterator<Item = Seamcarve> {
    let searches = [Method::Exact, Method::Ncsc].into_iter().flat_map(|method| {
        [Energy::Forward, Energy::Backward]
            .map(|energy| Seamcarve::new().method(method).energy(energy))
    });
    searches.flat_map(|search| [search.clone(), search.seams_per_pass(16)])
}

#[test]
fn seams_match_their_definition() {
    seams::check(&cpu(), 400);
}

#[test]
fn several_seams_a_pass_match_their_definition() {
    seams::check_passes(&cpu(), 300);
}

#[test]
fn a_map_of_several_seams_a_pass_serves_every_lesser_change() {
    let photo = Image::decode(ROCKET);
    let image = Image::new(300, 100, |x, y| photo.at(x + 200, y + 300));
    for method in [Method::Exact, Method::Ncsc] {
        let options = Seamcarve::new().method(method).seams_per_pass(16);
        let search = cpu().seamcarve(image.input(), &options.clone().width(200));
        let map = search.seam_map().unwrap().value;
        for width in [299, 297, 251, 333] {
            let alone = image.carve(&cpu(), &options.clone().width(width));
            assert!(alone == image.carve(&cpu(), &options.clone().width(width).reuse(&map)));
        }
    }
}

#[test]
fn the_smart_method_says_that_it_takes_no_seams() {
    let options = Seamcarve::new().width(600).method(Method::Smart).seams_per_pass(16);
    let warnings = cpu().seamcarve(ROCKET, &options).frames().unwrap().warnings;
    assert!(warnings[0].to_string().contains("`seams_per_pass`"), "{warnings:?}");
}

#[test]
fn no_seams_a_pass_are_refused() {
    let options = Seamcarve::new().width(600).seams_per_pass(0);
    let error = cpu().seamcarve(ROCKET, &options).frames().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadOptions);
    assert!(error.to_string().contains("`seams_per_pass`"), "{error}");
}

/// The search keeps its costs from seam to seam. A new job has none to keep.
#[test]
fn seams_taken_together_are_those_taken_one_at_a_time() {
    let (engine, photo) = (cpu(), Image::decode(include_bytes!("../../samples/rocket.jpg")));
    for (seed, mut rng) in seeded(120) {
        let (width, height) = (rng.u32(31..400), rng.u32(1..200));
        let mut image = match seed % 2 {
            0 => Image::random(&mut rng, width, height, 1),
            _ => Image::new(width, height, |x, y| photo.at(x + 200, y + 200)),
        };
        let options = Seamcarve::new()
            .energy([Energy::Forward, Energy::Backward][rng.usize(..2)])
            .method([Method::Exact, Method::Ncsc][rng.usize(..2)]);
        let together = image.carve(&engine, &options.clone().width(width - 30));
        for _ in 0..30 {
            image = image.carve(&engine, &options.clone().width(image.width - 1));
        }
        assert!(together == image, "seed {seed}");
    }
}

/// Ties go left, so a carver that could not see the subject would take it first.
fn assert_survives(image: &Image, subject: Pixel) {
    for options in every_way() {
        let count = image.carve(&cpu(), &options.clone().width(60)).count(subject);
        assert_eq!(count, image.count(subject), "{options:?}");
    }
}

#[test]
fn a_red_disc_on_an_equally_bright_green_survives() {
    let inside = |x: u32, y: u32| (f64::from(x) - 30.3).hypot(f64::from(y) - 30.4);
    let cover = |x, y| (17.0 - inside(x, y)).clamp(0.0, 1.0);
    let image = Image::new(120, 60, |x, y| {
        [(255.0 * cover(x, y)) as u8, (130.0 * (1.0 - cover(x, y))) as u8, 0, 255]
    });
    assert_survives(&image, RED);
}

#[test]
fn a_black_logo_on_transparency_survives() {
    let radius = |x: u32, y: u32| (f64::from(x) - 30.3).hypot(f64::from(y) - 30.4);
    let ring = |x, y| (5.0 - (radius(x, y) - 14.0).abs()).clamp(0.0, 1.0);
    assert_survives(&Image::new(120, 60, |x, y| [0, 0, 0, (255.0 * ring(x, y)) as u8]), BLACK);
}

/// A cut through a flat box makes no new edge, so forward energy does not mind it.
#[test]
fn backward_energy_spares_a_flat_box() {
    let image = Image::new(120, 60, |x, y| {
        if (5..35).contains(&x) && (15..45).contains(&y) { BLACK } else { CLEAR }
    });
    let backward = Seamcarve::new().width(60).height(40).energy(Energy::Backward);
    assert_eq!(image.carve(&cpu(), &backward).count(BLACK), 900);
}

#[test]
fn any_mix_of_directions_gives_the_size_asked_for() {
    let image = Image::random(&mut Rng::with_seed(3), 13, 9, 1);
    for (width, height) in [1, 5, 13, 19, 39]
        .into_iter()
        .flat_map(|width| [1, 9, 12, 27].map(|height| (width, height)))
    {
        for options in every_way() {
            let size = image.carve(&cpu(), &options.width(width).height(height)).size();
            assert_eq!(size, (width, height));
        }
    }
    let dot = Image::new(1, 1, |_, _| RED);
    assert_eq!(dot.carve(&cpu(), &Seamcarve::new().width(5).height(4)).count(RED), 20);
}

#[test]
fn enlarging_204x383_to_408x766() {
    let image = Image::decode(ROCKET)
        .resize(&cpu(), &Composite::new().width(204).height(383).fit(Fit::Cover));
    let large = image.carve(&cpu(), &Seamcarve::new().width(408).height(766));
    assert_eq!(large.size(), (408, 766));
    assert!(large.pixels.iter().all(|pixel| pixel[3] == 255));
}

#[test]
fn inserted_seams_do_not_bunch() {
    // Red numbers the columns. One of them is the cheapest by far.
    let mut rng = Rng::with_seed(1);
    let image = Image::new(60, 30, |x, _| {
        [4 * x as u8, if (29..32).contains(&x) { 0 } else { rng.u8(..) }, 0, 255]
    });
    for options in every_way() {
        let wide = image.carve(&cpu(), &options.width(85));
        for row in wide.pixels.chunks(85) {
            assert!(row.chunk_by(|a, b| a[0] / 4 == b[0] / 4).all(|copies| copies.len() <= 2));
        }
    }
}

#[test]
fn more_seams_than_there_are_columns() {
    let image = Image::random(&mut Rng::with_seed(2), 6, 6, 1);
    assert_eq!(image.carve(&cpu(), &Seamcarve::new().width(50)).size(), (50, 6));
    for width in [Length::Pixels(0), Length::Percent(-20.0), Length::Percent(f64::NAN)] {
        let job = cpu().seamcarve(image.input(), &Seamcarve::new().width(width));
        assert_eq!(job.frames().unwrap_err().kind(), ErrorKind::BadOptions);
    }
}

#[test]
fn an_aspect_ratio_picks_the_size() {
    let image = Image::random(&mut Rng::with_seed(2), 40, 30, 1);
    let size = |options: Seamcarve| image.carve(&cpu(), &options).size();
    assert_eq!(size(Seamcarve::new().aspect(1.0, 1.0)), (30, 30));
    assert_eq!(size(Seamcarve::new().aspect(2.0, 1.0)), (40, 20));
    assert_eq!(size(Seamcarve::new().aspect(2.0, 1.0).height(25)), (50, 25));
}

#[test]
fn the_amount_divides_the_change_between_seams_and_scaling() {
    let (image, engine) = (Image::random(&mut Rng::with_seed(5), 40, 30, 1), cpu());
    let stretch = Composite::new().width(20).height(30).fit(Fit::Fill);
    let carved = image.carve(&engine, &Seamcarve::new().width(20).amount(0.0));
    assert_eq!(carved, image.resize(&engine, &stretch));
    let carved = image.carve(&engine, &Seamcarve::new().width(20).amount(0.25));
    assert_eq!(carved, image.carve(&engine, &Seamcarve::new().width(35)).resize(&engine, &stretch));
}

#[test]
fn scaling_first_carves_only_the_change_of_aspect() {
    let (image, engine) = (Image::random(&mut Rng::with_seed(5), 80, 40, 1), cpu());
    let expected = image
        .resize(&engine, &Composite::new().height(20))
        .carve(&engine, &Seamcarve::new().width(20));
    let carved = image.carve(&engine, &Seamcarve::new().width(20).height(20).scale_first(true));
    assert_eq!(carved, expected);
}

#[test]
fn scaling_first_with_only_one_side_given() {
    let (image, options) =
        (Image::random(&mut Rng::with_seed(5), 80, 40, 1), Seamcarve::new().scale_first(true));
    let carved = image.carve(&cpu(), &options.clone().width(50));
    assert_eq!(carved, image.carve(&cpu(), &Seamcarve::new().width(50)));
    assert_eq!(image.carve(&cpu(), &options.height(60)).size(), (80, 60));
}
