//! Whatever is asked for, the output lasts as long as it should when a browser plays it.

use common::*;

const OVERLAY_MS: f64 = 300.0;

/// A file, and how many milliseconds each of its frames lasts.
struct Source {
    file: Vec<u8>,
    delays: Vec<f64>,
    is_video: bool,
}

impl Source {
    fn random(rng: &mut Rng) -> Self {
        let count = rng.usize(4..24);
        if rng.bool() {
            let rate = [5, 24, 30, 60, 120, 240][rng.usize(..6)];
            let file = Video::noise(rng, 8, 6, "444", count).tagged(&format!("F{rate}:1")).bytes();
            return Self { file, delays: vec![1e3 / f64::from(rate); count], is_video: true };
        }
        // A GIF keeps the delays of 0 and 10 ms, which browsers play as 100.
        let format = [Format::Gif, Format::Apng, Format::WebP][rng.usize(..3)];
        let mut frame = || {
            let pixels = Image::new(8, 6, |_, _| [rng.u8(..), rng.u8(..), 0, 255]).pixels.concat();
            let delay = Duration::from_millis([0, 10, 20, 30, 70, 500][rng.usize(..6)]);
            let buffer = image::RgbaImage::from_raw(8, 6, pixels).unwrap();
            image::Frame::from_parts(buffer, 0, 0, image::Delay::from_saturating_duration(delay))
        };
        let frames: Vec<_> = (0..count).map(|_| frame()).collect();
        let file = cpu().job(Input::image_frames(&frames)).encode(format).unwrap().value;
        let played = |frame: &image::Frame| match Duration::from(frame.delay()).as_millis() {
            ..=10 => 100.0,
            written => written as f64,
        };
        Self { file, delays: frames.iter().map(played).collect(), is_video: false }
    }
}

/// In milliseconds.
fn played(file: &[u8]) -> Vec<f64> {
    cpu().info(file).unwrap().delays.iter().map(|delay| delay.as_secs_f64() * 1e3).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Budget {
    None,
    Ample,
    Tight,
    Colors,
}

/// Each bit of `flags` turns an option on, and `rng` gives its value. Says whether there was a length
/// to check, which a still has not.
fn check(rng: &mut Rng, flags: u32, budget: Budget, format: Format) -> bool {
    let source = Source::random(rng);
    let is_on = |bit: u32| flags >> bit & 1 == 1;
    let count = source.delays.len();
    let range = if is_on(0) { rng.usize(..2)..rng.usize(3..=count) } else { 0..count };
    let step = if is_on(1) { [2, 3, 7, 1000][rng.usize(..4)] } else { 1 };
    let speed = if is_on(2) { [0.3, 1.5, 2.0, 5.0][rng.usize(..4)] } else { 1.0 };
    let sample = is_on(4).then(|| rng.usize(2..20));
    let fps = is_on(5).then(|| [7.0, 12.5, 30.0, 120.0][rng.usize(..4)]);

    let mut timing = Retime::new().speed(speed).reverse(is_on(3));
    if let Some(frames) = sample {
        timing = timing.sample(frames);
    }
    let overlay = is_on(6).then(|| Overlay::new(timed(&[100, 200], |n| [n, 0, 9, 255])));
    let mut encoding = Encoding::new(format);
    if let Some(fps) = fps {
        encoding = encoding.fps(fps);
    }
    let run = |encoding: Encoding| {
        let job = cpu().job(&source.file).range(range.clone()).step(step);
        job.then_all(timing.around(overlay.clone())).encode(encoding)
    };
    let outcome = run(match budget {
        Budget::None => encoding,
        Budget::Ample => encoding.max_bytes(1 << 30),
        Budget::Tight => encoding.max_bytes(run(encoding).unwrap().value.len() as u64 / 2),
        Budget::Colors => encoding.colors(16),
    });
    let outcome = match outcome {
        Err(error) if budget == Budget::Tight && error.kind() == ErrorKind::CannotFit => {
            return false;
        }
        outcome => outcome.unwrap(),
    };
    let delays = played(&outcome.value);
    assert_eq!(outcome.frames, delays.len());
    if delays.len() == 1 {
        return false;
    }

    let mut wanted = source.delays[range.clone()].iter().sum::<f64>() / speed;
    if overlay.is_some() && !(source.is_video && step < range.len()) {
        wanted = wanted.max(OVERLAY_MS);
    }
    // A format's shortest frame. That of a Y4M is the one of its steady rate.
    let shortest = match format {
        Format::Gif => 20.0,
        Format::Y4m => delays[0],
        _ => 11.0,
    };
    if let (Some(frames), None, false) = (sample, fps, format == Format::Y4m) {
        wanted = wanted.max(frames as f64 * shortest);
    }
    // The first frame and the last are always shown.
    let least = if format == Format::Y4m { 0.0 } else { 2.0 * shortest };
    let slack = shortest + fps.map_or(0.0, |fps| 500.0 / fps);
    let lasts: f64 = delays.iter().sum();
    assert!(
        (wanted - slack..=(wanted + slack).max(least)).contains(&lasts),
        "{lasts} ms, should be {wanted}: {:?} {range:?} step {step} {timing:?} {fps:?} {budget:?} {format} {}",
        source.delays,
        overlay.is_some(),
    );
    true
}

#[test]
fn every_combination_of_options_budgets_and_formats_keeps_the_time() {
    let mut rng = Rng::with_seed(1);
    let mut checked = 0;
    for flags in 0..1 << 7 {
        for budget in [Budget::None, Budget::Ample, Budget::Tight, Budget::Colors] {
            for format in [Format::Gif, Format::Apng, Format::WebP, Format::Y4m] {
                checked += usize::from(check(&mut rng, flags, budget, format));
            }
        }
    }
    assert!(checked > 1400, "{checked}");
}

#[test]
fn a_quick_video_keeps_its_length_under_a_budget() {
    let video = Video::small(120).tagged("F60:1").bytes();
    let gif = Encoding::new(Format::Gif);
    for encoding in [gif.max_bytes(1 << 20), gif.colors(8)] {
        let file = cpu().job(&video).encode(encoding).unwrap().value;
        assert_eq!(delays_of(&file).iter().sum::<u64>(), 2000);
    }
}

#[test]
fn the_short_end_of_a_stepped_video_comes_first_when_it_is_reversed() {
    let video = Video::small(20).tagged("F25:1").bytes();
    let job = cpu().job(&video).step(15).then(Retime::new().reverse(true));
    assert_eq!(delays_of(&job.encode(Format::WebP).unwrap().value), [200, 600]);
}

#[test]
fn a_sample_shares_an_animations_time_but_repeats_a_stills() {
    let sampled = |job: Job<'_>| {
        delays_of(&job.then(Retime::new().sample(4)).encode(Format::Png).unwrap().value)
    };
    assert_eq!(sampled(cpu().job(ORBIT).step(1000)), [360; 4]);
    assert_eq!(sampled(cpu().job(ORBIT).range(3..4)), [60; 4]);
}

#[test]
fn frames_in_memory_take_a_delay_each() {
    let frames = vec![Frame::new(1, 1, Duration::ZERO, RED.to_vec()); 2];
    let job = |delays: &[u64]| {
        cpu().job(Input::frames(&frames)).delays(delays.iter().map(|&ms| Duration::from_millis(ms)))
    };
    assert_eq!(delays_of(&job(&[30, 70]).encode(Format::Apng).unwrap().value), [30, 70]);
    assert_eq!(job(&[30]).frames().unwrap_err().to_string(), "there are 2 frames, but 1 delays");
}
