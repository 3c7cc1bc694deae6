//! Cutting an animation or a video by time.

use common::*;

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// Each frame's red, which is its number, and its milliseconds.
fn shown(job: Job<'_>) -> Vec<(u8, u128)> {
    let frames = job.frames().unwrap().value;
    frames.iter().map(|frame| (frame.pixels[0], frame.delay.as_millis())).collect()
}

fn numbered(delays: &[u64]) -> Vec<u8> {
    timed(delays, |number| [number, 0, 0, 255])
}

#[test]
fn the_frames_at_the_ends_are_shown_for_what_is_left_of_them() {
    let file = numbered(&[100, 500, 100, 300]);
    let cut =
        |start: u64, duration: u64| shown(cpu().job(&file).start(ms(start)).duration(ms(duration)));
    assert_eq!(cut(250, 550), [(1, 350), (2, 100), (3, 100)]);
    assert_eq!(cut(100, 600), [(1, 500), (2, 100)]);
    assert_eq!(cut(200, 50), [(1, 50)]);
    assert_eq!(cut(900, 5000), [(3, 100)]);
    // A time that is a little off leaves no sliver of a frame.
    assert_eq!(cut(99, 602), [(1, 500), (2, 100)]);
}

#[test]
fn frames_are_counted_from_the_start_and_speed_comes_after() {
    let file = numbered(&[100; 10]);
    let job = || cpu().job(&file).start(ms(350));
    assert_eq!(shown(job().range(..1)), [(3, 50)]);
    assert_eq!(shown(job().range(1..).duration(ms(400)).step(3)), [(4, 300), (7, 50)]);
    let backwards = Retime::new().speed(2.0).reverse(true);
    assert_eq!(shown(job().duration(ms(150)).then(backwards)), [(4, 50), (3, 25)]);
}

#[test]
fn a_gif_that_is_cut_is_not_passed_on_as_it_came() {
    let gif = cpu().job(&numbered(&[500, 500])).encode(Format::Gif).unwrap().value;
    let cut = cpu().job(&gif).start(ms(200)).duration(ms(500)).encode(Format::Gif).unwrap();
    assert_eq!(delays_of(&cut.value), [300, 200]);
}

#[test]
fn a_video_is_cut_as_an_animation_is() {
    let video = Video::small(21).bytes();
    let all = Image::decode(&video);
    let mut rng = Rng::with_seed(1);
    let mut kept = 0;
    for _ in 0..500 {
        let (start, duration) = (ms(rng.u64(..900)), ms(rng.u64(1..900)));
        let (range, step) = (rng.usize(..3)..rng.usize(3..30), rng.usize(1..4));
        let [streamed, listed] =
            [cpu().job(&video), cpu().job(all.input().delay(ms(40)))].map(|job| {
                let job = job.start(start).duration(duration).range(range.clone()).step(step);
                job.frames().map(|outcome| outcome.value).map_err(|error| error.to_string())
            });
        assert_eq!(streamed, listed, "{start:?} {duration:?} {range:?} {step}");
        kept += usize::from(listed.is_ok());
    }
    assert!(kept > 350, "{kept}");
}

#[test]
fn a_cut_that_keeps_nothing_says_why() {
    let file = numbered(&[100; 10]);
    let error = |job: Job<'_>| job.frames().unwrap_err().to_string();
    let job = || cpu().job(&file);
    let message = error(job().start(ms(1500)));
    assert_eq!(message, "there is no frame at 1.5 seconds: the input lasts 1.000");
    let too_late = error(job().start(Duration::MAX).duration(Duration::MAX));
    assert!(too_late.starts_with("there is no frame at"));
    assert_eq!(error(job().duration(Duration::ZERO)), "`duration` must be above 0");
    let message = error(job().start(ms(200)).duration(ms(300)).range(3..));
    assert_eq!(message, "there is no frame 3 in the time that is kept: the last is 2");
    for bad in ["-1", "\"soon\"", "1e99"] {
        let refusal = serde_json::from_str::<Decoding>(&format!(r#"{{"start": {bad}}}"#));
        assert!(refusal.unwrap_err().to_string().starts_with("expected a number of seconds"));
    }
}
