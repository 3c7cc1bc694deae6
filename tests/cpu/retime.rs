//! Speed, direction, samples, plays and rates, and files that are joined.

use std::io::Cursor;

use common::*;

/// Each frame's red is its number.
fn numbered(delays: &[u64]) -> Vec<u8> {
    timed(delays, |frame| [frame, 0, 0, 255])
}

/// Each frame's number, and its milliseconds.
fn played(file: &[u8]) -> Vec<(u8, u64)> {
    let numbers = Image::decode(file).frames().into_iter().map(|frame| frame.at(0, 0)[0]);
    numbers.zip(delays_of(file)).collect()
}

fn retimed(file: &[u8], options: Retime, format: Format) -> Outcome<Vec<u8>> {
    cpu().job(file).then(options).encode(format).unwrap()
}

#[test]
fn speed_divides_the_delays_that_a_browser_plays() {
    let at = |file: &[u8], speed| retimed(file, Retime::new().speed(speed), Format::Gif);
    let file = numbered(&[40, 200, 60]);
    assert_eq!(played(&at(&file, 2.0).value), [(0, 20), (1, 100), (2, 30)]);
    assert_eq!(played(&at(&file, 0.1).value), [(0, 400), (1, 2000), (2, 600)]);
    let hasty = [0, 1].map(|index| Patch { delay: 1, ..Patch::row(0, &[index]) });
    assert_eq!(delays_of(&at(&Gif::strip(hasty).bytes(), 2.0).value), [50, 50]);

    let quick = at(&numbered(&[20; 100]), 4.0);
    assert!(warning(&quick).contains("dropped"));
    assert_eq!(delays_of(&quick.value).iter().sum::<u64>(), 500);
}

#[test]
fn frames_are_reversed_with_their_delays() {
    let file = retimed(&numbered(&[40, 200, 60]), Retime::new().reverse(true), Format::Gif).value;
    assert_eq!(played(&file), [(2, 60), (1, 200), (0, 40)]);
}

#[test]
fn a_video_of_many_batches_is_reversed_from_a_pipe() {
    let mut video = Video::small(50);
    // Some rows are as they were in the frame before, and some frames.
    for frame in 1..50 {
        let same = [0, 16 * 5, video.frames[0].len()][frame % 3];
        let before = video.frames[frame - 1][..same].to_vec();
        video.frames[frame][..same].copy_from_slice(&before);
    }
    let file = video.bytes();
    let frames = cpu().read(&file[..]).then(Retime::new().reverse(true)).frames().unwrap().value;
    video.frames.reverse();
    assert_eq!(Image::of(&frames), Image::decode(&video.bytes()));
}

#[test]
fn a_sample_is_even_in_time_and_has_exactly_its_frames() {
    let sample = |delays: &[u64], count| {
        played(&retimed(&numbered(delays), Retime::new().sample(count), Format::Png).value)
    };
    assert_eq!(sample(&[300, 50, 50], 4), [(0, 100), (0, 100), (0, 100), (1, 100)]);
    assert_eq!(sample(&[50; 12], 3), [(0, 200), (4, 200), (8, 200)]);
    for (count, format) in [1, 2, 7, 24, 100].into_iter().flat_map(|count| {
        [Format::Gif, Format::Apng, Format::WebP, Format::Y4m].map(|format| (count, format))
    }) {
        let file = retimed(ORBIT, Retime::new().sample(count), format).value;
        assert_eq!(delays_of(&file).len(), count, "{format}");
    }
    let video = Video::small(50).bytes();
    let frames = cpu().read(&video[..]).then(Retime::new().sample(2)).frames().unwrap().value;
    let all = Image::decode(&video).frames();
    assert_eq!(Image::of(&frames).frames(), [all[0].clone(), all[25].clone()]);
    assert_eq!(cpu().job(ROCKET).then(Retime::new().sample(3)).frames().unwrap().frames, 3);
}

#[test]
fn plays_are_the_same_number_in_every_format() {
    for format in [Format::Gif, Format::Apng, Format::WebP] {
        for plays in [0, 1, 3, u16::MAX] {
            let file = retimed(ORBIT, Retime::new().plays(plays), format).value;
            assert_eq!(cpu().info(&file).unwrap().plays, u32::from(plays), "{format}");
        }
    }
}

#[test]
fn every_animation_takes_a_rate_and_keeps_its_length() {
    let file = numbered(&[300, 20, 20, 60]);
    for format in [Format::Gif, Format::Apng, Format::WebP] {
        let steady = convert(&file, Encoding::new(format).fps(10.0));
        assert_eq!(played(&steady), [(0, 100), (0, 100), (0, 100), (3, 100)], "{format}");
    }
    assert_eq!(convert(&file, Encoding::new(Format::Rgba).fps(50.0)).len(), 20 * 2 * 2 * 4);
    let video = Video::small(50).bytes();
    let gif = cpu().read(&video[..]).encode(Encoding::new(Format::Gif).fps(5.0)).unwrap();
    assert_eq!(delays_of(&gif.value), [200; 10]);
}

#[test]
fn impossible_timing_is_refused() {
    for (options, kind) in [
        (Retime::new().speed(0.0), ErrorKind::BadOptions),
        (Retime::new().speed(f64::NAN), ErrorKind::BadOptions),
        (Retime::new().sample(0), ErrorKind::BadOptions),
        (Retime::new().sample(usize::MAX), ErrorKind::Limit),
    ] {
        assert_eq!(cpu().job(ORBIT).then(options).frames().unwrap_err().kind(), kind);
    }
}

fn joined(files: &[Vec<u8>]) -> Job<'_, Cursor<&Vec<u8>>> {
    cpu().join(files.iter().map(Cursor::new), Duration::from_millis(250))
}

#[test]
fn stills_and_animations_are_joined_in_order() {
    let still = |red| Image::new(2, 2, |_, _| [red, 0, 0, 255]);
    let files = [still(9).encode(Format::Bmp), numbered(&[40, 60]), still(7).encode(Format::WebP)];
    let outcome = joined(&files).encode(Format::Gif).unwrap();
    assert_eq!(played(&outcome.value), [(9, 250), (0, 40), (1, 60), (7, 250)]);
    assert_eq!((cpu().info(&outcome.value).unwrap().plays, outcome.warnings), (0, vec![]));
    assert_eq!(played(&joined(&files).range(2..).encode(Format::Gif).unwrap().value)[0], (1, 60));
}

#[test]
fn files_of_other_sizes_and_colours_are_made_to_suit_the_first() {
    let flat = |width, height| Image::new(width, height, |_, _| [200, 60, 50, 255]);
    let wide = with_profile(&flat(8, 8).encode(Format::Png), &adobe_rgb());
    let files = [flat(4, 2).encode(Format::Png), wide];
    let outcome = joined(&files).frames().unwrap();
    assert!(warning(&outcome).contains("1 of the files are not 4x2"));
    let shown = in_srgb(&files[1]).at(0, 0);
    assert_eq!(Image::of(&outcome.value).frames()[1].pixels[..4], [CLEAR, shown, shown, CLEAR]);
}

#[test]
fn a_bad_file_among_those_joined_is_named_by_its_number() {
    let error = joined(&[ROCKET.into(), "words".into()]).frames().unwrap_err();
    assert!(error.to_string().starts_with("file 2 of those joined: not a picture"), "{error}");
    assert_eq!(joined(&[]).frames().unwrap_err().kind(), ErrorKind::BadInput);
}
