//! Protection and removal.

use common::*;

use crate::carve::every_way;

/// Noise, with a flat red subject that seams would take first.
fn scene(width: u32, height: u32, subject: impl Fn(u32, u32) -> bool) -> (Image, Mask) {
    let mut rng = Rng::with_seed(7);
    let image = Image::new(width, height, |x, y| {
        if subject(x, y) { RED } else { [0, rng.u8(40..), rng.u8(..), 255] }
    });
    let levels: Vec<u8> = image.pixels.iter().map(|pixel| pixel[0]).collect();
    (image, Mask::from_levels(width, height, &levels).unwrap())
}

fn warnings(image: &Image, options: &Seamcarve) -> Vec<WarningKind> {
    let outcome = cpu().seamcarve(image.input(), options).frames().unwrap();
    outcome.warnings.iter().map(Warning::kind).collect()
}

#[test]
fn a_mask_works_across_and_down() {
    let (image, mask) = scene(70, 50, |x, y| (8..38).contains(&x) && (22..47).contains(&y));
    for (options, (width, height)) in every_way().flat_map(|options| {
        [(35, 50), (70, 30), (50, 40), (170, 90)].map(|size| (options.clone(), size))
    }) {
        let options = options.width(width).height(height);
        assert_ne!(image.carve(&cpu(), &options).count(RED), 750);
        let count = image.carve(&cpu(), &options.protect(mask.clone())).count(RED);
        assert_eq!(count, 750, "{width}x{height}");
    }
}

#[test]
fn a_protected_area_is_not_carved_while_any_way_round_remains() {
    // Two walls, whose gaps no greedy path links.
    let (image, mask) = scene(60, 90, |x, y| y == 10 && x >= 4 || y == 80 && x < 56);
    for options in every_way().map(|options| options.protect(mask.clone())) {
        assert_eq!(image.carve(&cpu(), &options.clone().width(56)).count(RED), 112);
        assert_eq!(warnings(&image, &options.clone().width(56)), []);
        assert_eq!(warnings(&image, &options.width(55)), [WarningKind::ProtectionCrossed]);
    }
}

#[test]
fn removal_takes_the_cheaper_direction() {
    let (image, mask) = scene(60, 60, |x, y| (20..26).contains(&x) && (10..40).contains(&y));
    for options in every_way() {
        let narrow = image.carve(&cpu(), &options.clone().remove(mask.clone()));
        let short = image.transposed().carve(&cpu(), &options.remove(Area::new(10, 20, 30, 6)));
        assert_eq!(narrow.size(), (54, 60));
        assert_eq!(short.size(), (60, 54));
        assert_eq!(narrow.count(RED) + short.count(RED), 0);
    }
}

#[test]
fn removal_goes_on_until_a_scattered_object_is_gone() {
    let (image, mask) = scene(80, 70, |x, y| (x * 31 + y * 17) % 211 == 0 || x / 2 == y && y < 20);
    for options in every_way() {
        assert_eq!(image.carve(&cpu(), &options.remove(mask.clone())).count(RED), 0);
    }
}

#[test]
fn removing_and_restoring_the_size_gives_no_black() {
    let (image, mask) = scene(50, 40, |x, y| (10..30).contains(&x) && (5..35).contains(&y));
    for options in every_way() {
        let restored = image.carve(&cpu(), &options.remove(mask.clone()).restore_size(true));
        assert_eq!(restored.size(), (50, 40));
        assert!(restored.pixels.iter().all(|pixel| matches!(pixel, [0, 40..=255, _, 255])));
    }
}

#[test]
fn masks_that_cannot_work_say_why() {
    let (image, _) = scene(20, 10, |_, _| false);
    let error = |options: Seamcarve| {
        cpu().seamcarve(image.input(), &options).frames().unwrap_err().to_string()
    };
    let message = error(Seamcarve::new().protect(scene(10, 20, |_, _| true).1));
    assert!(message.contains("mask is 10x20 but the picture is 20x10"), "{message}");
    let message = error(Seamcarve::new().remove(Area::new(0, 0, 20, 10)));
    assert!(message.contains("nothing would be left"), "{message}");
    let actual = warnings(&image, &Seamcarve::new().remove(scene(20, 10, |_, _| false).1));
    assert_eq!(actual, [WarningKind::EmptyMask]);
}
