//! An animation lasts as long in every format as it does in a browser.

use common::*;

const ANIMATIONS: [Format; 3] = [Format::Gif, Format::Apng, Format::WebP];

/// Each frame's red is its number.
fn frames(delays: &[Duration]) -> Vec<Frame> {
    let frame = |(number, &delay)| Frame::new(2, 2, delay, [number, 0, 0, 255].repeat(4));
    (0..).zip(delays).map(frame).collect()
}

/// The numbers of the frames in a file, and how long it plays in milliseconds.
fn played(file: &[u8]) -> (Vec<u8>, u128) {
    let frames = cpu().job(file).frames().unwrap().value;
    let total: Duration = frames.iter().map(|frame| frame.delay).sum();
    (frames.iter().map(|frame| frame.pixels[0]).collect(), total.as_millis())
}

#[test]
fn delays_of_10_ms_or_less_play_as_100() {
    let film = Image::film(2, 2, 2, |_, _, frame| [frame as u8, 0, 0, 255]);
    for (written, wanted) in [(0, 100), (10, 100), (11, 11)] {
        let mut webp = film.encode(Format::WebP);
        let at = find(&webp, b"ANMF").unwrap();
        webp[at + 20] = written;
        let mut apng = film.encode(Format::Apng);
        let at = find(&apng, b"fcTL").unwrap() + 4;
        apng[at + 21] = written;
        let control = png_chunk(b"fcTL", &apng[at..at + 26]);
        apng.splice(at - 8..at + 30, control);
        for file in [webp, apng] {
            assert_eq!(cpu().info(&file).unwrap().delays[0], Duration::from_millis(wanted));
        }
    }
}

#[test]
fn quick_frames_are_dropped_so_that_the_total_holds() {
    for (rate, format) in
        [50, 60, 90, 120, 240].into_iter().flat_map(|rate| ANIMATIONS.map(|format| (rate, format)))
    {
        let frames = frames(&vec![Duration::from_secs(1) / rate; rate as usize]);
        let outcome = cpu().job(Input::frames(&frames)).encode(format).unwrap();
        let (kept, total) = played(&outcome.value);
        let most = if format == Format::Gif { 50 } else { 90 };
        assert!(total.abs_diff(1000) <= 1, "{total} ms at {rate} in {format}");
        assert!(kept.len() + 1 >= rate.min(most) as usize && kept.is_sorted_by(|a, b| a < b));
        assert_eq!(kept[0], 0);
        assert_eq!(kept[kept.len() - 1], (rate - 1) as u8);
        assert_eq!(outcome.frames, kept.len());
        let kinds: Vec<_> = outcome.warnings.iter().map(|warning| warning.kind()).collect();
        assert_eq!(kinds, vec![WarningKind::FramesDropped; usize::from(rate > most)]);
    }
}

#[test]
fn rounding_never_makes_a_frame_too_quick() {
    let delays = [vec![Duration::from_millis(25)], vec![Duration::from_millis(20); 200]].concat();
    let gif = cpu().job(Input::frames(&frames(&delays))).encode(Format::Gif).unwrap().value;
    assert_eq!(played(&gif).1, 4030);
}

#[test]
fn a_piped_video_keeps_its_pace() {
    let video = Video::small(120).tagged("F60:1").bytes();
    let (kept, total) = played(&cpu().read(&video[..]).encode(Format::Gif).unwrap().value);
    assert!(kept.len() == 100 && total == 2000, "{} frames in {total} ms", kept.len());
}

#[test]
fn a_long_frame_is_split_within_the_limits() {
    let long = frames(&[Duration::from_secs(20_000), Duration::from_millis(30)]);
    for format in ANIMATIONS {
        let (kept, total) = played(&cpu().job(Input::frames(&long)).encode(format).unwrap().value);
        assert!(total == 20_000_030 && kept.ends_with(&[0, 1]), "{format}");
    }
    let endless = frames(&[Duration::MAX; 2]);
    let error = cpu().job(Input::frames(&endless)).encode(Format::Gif).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn a_frame_rate_keeps_its_fraction() {
    for (rate, written) in
        [(30_000.0 / 1001.0, "F30000:1001 "), (29.97, "F2997:100 "), (1.0 / 3.0, "F1:3 ")]
    {
        let video = convert(ORBIT, Encoding::new(Format::Y4m).fps(rate));
        assert!(find(&video[..80], written.as_bytes()).is_some(), "{written}");
    }
}
