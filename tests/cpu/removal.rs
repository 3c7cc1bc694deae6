//! The direction of a removal's seams.

use common::*;

/// Of 100x60. A blue tower nearly parts it, and a red object lies flat beside that. The ground's red
/// is its row.
fn scene() -> Image {
    let mut rng = Rng::with_seed(1);
    let ground = Image::new(100, 60, |_, y| [y as u8, rng.u8(..), 9, 255]);
    ground.with(&Image::new(30, 58, |_, _| BLUE), 50, 0).with(
        &Image::new(40, 10, |_, _| RED),
        2,
        20,
    )
}

#[test]
fn it_spares_a_protected_area_that_the_cheaper_direction_would_cut() {
    let options = Seamcarve::new().remove(Area::new(2, 20, 40, 10));
    let image = scene();
    assert_eq!(image.carve(&cpu(), &options).size(), (100, 50));
    for method in [Method::Exact, Method::Ncsc, Method::Smart] {
        let job = cpu().seamcarve(
            image.input(),
            &options.clone().method(method).protect(Area::new(50, 0, 30, 58)),
        );
        let outcome = job.frames().unwrap();
        let result = Image::of(&outcome.value);
        assert_eq!((result.size(), result.count(RED), result.count(BLUE)), ((60, 60), 0, 30 * 58));
        assert_eq!(outcome.warnings, []);
    }
    let turned =
        Seamcarve::new().remove(Area::new(20, 2, 10, 40)).protect(Area::new(0, 50, 58, 30));
    assert_eq!(image.transposed().carve(&cpu(), &turned).count(BLUE), 30 * 58);
}

#[test]
fn it_goes_the_way_that_the_size_asked_for_needs_anyway() {
    let image = scene();
    for method in [Method::Exact, Method::Smart] {
        let options = Seamcarve::new().method(method).remove(Area::new(2, 20, 40, 10));
        // By rows it would lose 10 of them, get them back, and then lose 40 columns as well.
        let narrow = image.carve(&cpu(), &options.width(60).height(60));
        let is_in_its_row = |x, y| narrow.at(x, y) == BLUE || u32::from(narrow.at(x, y)[0]) == y;
        assert!((0..60).all(|y| (0..60).all(|x| is_in_its_row(x, y))), "{method}");
    }
}
