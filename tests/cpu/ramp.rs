//! A carve that goes further with each frame.

use common::*;

/// `frame` carved alone to `width` x `height`, and scaled back.
fn alone(frame: &Image, options: &Seamcarve, width: u32, height: u32) -> Image {
    let back = Composite::new().width(frame.width).height(frame.height).fit(Fit::Fill);
    frame.carve(&cpu(), &options.clone().width(width).height(height)).resize(&cpu(), &back)
}

#[test]
fn a_still_becomes_an_animation_of_ever_deeper_carves() {
    let mut rng = Rng::with_seed(1);
    let still = Image::new(70, 64, |_, _| [rng.u8(..), rng.u8(..), rng.u8(..), 255]);
    let plain = Seamcarve::new();
    for options in [plain.clone(), plain.method(Method::Ncsc).protect(Area::new(5, 5, 9, 9))] {
        // Each of the 29 steps changes a side by this many pixels.
        for (across, down) in [(-1, 0), (0, -1), (-1, -1), (1, -1)] {
            let size = |frame: i32| ((70 + across * frame) as u32, (64 + down * frame) as u32);
            let (width, height) = size(29);
            let frames =
                still.carve(&cpu(), &options.clone().width(width).height(height).ramp(true));
            let wanted =
                (0..30).map(size).map(|(width, height)| alone(&still, &options, width, height));
            assert!(frames.frames().into_iter().eq(wanted), "{across}, {down}: {options:?}");
        }
    }
    let gif = cpu().seamcarve(still.input(), &Seamcarve::new().width(30).ramp(true));
    let gif = gif.encode(Format::Gif).unwrap().value;
    assert_eq!((delays_of(&gif), cpu().info(&gif).unwrap().plays), (vec![50; 30], 0));
}

#[test]
fn an_animation_keeps_its_frames_and_their_timing() {
    let video = Video::small(11).bytes();
    let options = Seamcarve::new().width(6).ramp(true);
    let frames = cpu().read(&video[..]).then(options).frames().unwrap().value;
    let wanted = Image::decode(&video).frames().into_iter().zip((6..=16).rev());
    let wanted = wanted.map(|(frame, width)| alone(&frame, &Seamcarve::new(), width, 12));
    assert!(Image::of(&frames).frames().into_iter().eq(wanted));
    assert!(frames.iter().all(|frame| frame.delay.as_millis() == 40));
}

#[test]
fn a_ramp_needs_seams_and_all_of_its_frames_count_against_the_limits() {
    let options = Seamcarve::new().width(320).ramp(true);
    let smart = cpu().seamcarve(ROCKET, &options.clone().method(Method::Smart)).frames();
    assert_eq!(smart.unwrap_err().kind(), ErrorKind::BadOptions);

    let engine = limited(|limits| limits.frames = 29);
    let error = engine.seamcarve(ROCKET, &options).frames().map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}
