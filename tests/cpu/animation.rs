//! Carving animations.

use common::*;

use crate::carve::every_way;

/// A flat square that moves along the top of a still, noisy ground.
fn film(frames: u32) -> Image {
    let mut rng = Rng::with_seed(4);
    let ground = Image::new(90, 40, |_, _| [0, rng.u8(..30), 200, 255]);
    Image::film(90, 40, frames, |x, y, frame| {
        if (x + 90 - 10 - frame % 20) % 90 < 12 && (2..14).contains(&y) {
            RED
        } else {
            ground.at(x, y)
        }
    })
}

#[test]
fn shared_seams_hold_still_and_spare_what_moves() {
    let film = film(20);
    for options in every_way() {
        let frames = film.carve(&cpu(), &options.width(60)).frames();
        for frame in &frames {
            assert_eq!(frame.count(RED), 144);
            let mut pairs = frame.pixels.iter().zip(&frames[0].pixels);
            assert!(pairs.all(|(a, b)| a == b || *a == RED || *b == RED));
        }
    }
}

#[test]
fn shared_seams_cross_batches() {
    let frames = film(1100).carve(&cpu(), &Seamcarve::new().width(70).height(45)).frames();
    assert!(frames.len() == 1100 && frames[..1080] == frames[20..]);
}

#[test]
fn an_animation_that_does_not_move_carves_like_its_still() {
    let still = film(1);
    let (repeated, options) =
        (Image { pixels: still.pixels.repeat(3), ..still }, Seamcarve::new().width(50).height(30));
    assert_eq!(repeated.carve(&cpu(), &options).frames(), vec![still.carve(&cpu(), &options); 3]);
}

#[test]
fn per_frame_carves_each_frame_alone() {
    let film = film(5);
    for options in
        every_way().map(|options| options.width(60).height(50).protect(Area::new(50, 5, 9, 9)))
    {
        let alone: Vec<_> =
            film.frames().iter().map(|frame| frame.carve(&cpu(), &options)).collect();
        assert_eq!(film.carve(&cpu(), &options.temporal(Temporal::PerFrame)).frames(), alone);
    }
}

#[test]
fn an_object_is_removed_from_every_frame() {
    for temporal in [Temporal::Shared, Temporal::PerFrame] {
        let options = Seamcarve::new().remove(Area::new(10, 2, 15, 12)).restore_size(true);
        let carved = film(4).carve(&cpu(), &options.temporal(temporal));
        assert_eq!((carved.size(), carved.count(RED)), ((90, 40), 0));
    }
}

#[test]
fn timing_and_transparency_survive_in_every_format() {
    let (engine, mut file) = (cpu(), ORBIT.to_vec());
    for (format, width) in [(Format::WebP, 158), (Format::Apng, 156), (Format::Gif, 154)] {
        file =
            engine.seamcarve(&file, &Seamcarve::new().width(width)).encode(format).unwrap().value;
        let (info, original) = (engine.info(&file).unwrap(), engine.info(ORBIT).unwrap());
        assert_eq!((info.width, info.plays, info.delays), (width, 0, original.delays));
        let solid = |image: Image| image.pixels.len() - image.count(CLEAR);
        assert_eq!(solid(Image::decode(&file)), solid(Image::decode(ORBIT)));
    }
}
