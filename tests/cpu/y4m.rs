//! Reading Y4M: its colours, its timing and its faults.

use common::*;

use common::video::KINDS;

/// BT.601 with bilinear chroma, in floats.
fn model(video: &Video, full_range: bool) -> Image {
    let (across, down) = video.chroma_size();
    // Where pixel 0 lies among the chroma samples, and how far each further pixel moves.
    let (x_axis, y_axis) = match video.kind {
        "420jpeg" => ((-0.25, 0.5), (-0.25, 0.5)),
        "420mpeg2" | "420p10" => ((0.0, 0.5), (-0.25, 0.5)),
        "420paldv" => ((0.0, 0.5), (0.0, 0.5)),
        "422" | "422p12" => ((0.0, 0.5), (0.0, 1.0)),
        _ => ((0.0, 1.0), (0.0, 1.0)),
    };
    let taps = |pixel: u32, (start, step): (f64, f64), size: usize| {
        let at = (start + f64::from(pixel) * step).clamp(0.0, (size - 1) as f64);
        [(at.floor() as usize, 1.0 - at.fract()), (at.ceil() as usize, at.fract())]
    };
    let unit = f64::from(1 << (video.bits() - 8));
    let highest = 256.0 * unit - 1.0;
    let (black, luma_levels, chroma_levels) = if full_range {
        (0.0, highest, highest)
    } else {
        (16.0 * unit, 219.0 * unit, 224.0 * unit)
    };
    let frames: Vec<_> = (0..video.frames.len()).map(|frame| video.samples(frame)).collect();
    Image::film(video.width as u32, video.height as u32, frames.len() as u32, |x, y, frame| {
        let (lumas, rest) = frames[frame as usize].split_at(video.width * video.height);
        let (planes, alphas) = rest.split_at(2 * across * down);
        let chroma = |plane: usize| {
            let mut sum = 0.0;
            for (row, share) in taps(y, y_axis, down) {
                for (column, part) in taps(x, x_axis, across) {
                    sum += share * part * planes[(plane * down + row) * across + column];
                }
            }
            (sum - 128.0 * unit) * 255.0 / chroma_levels
        };
        let (u, v) = if planes.is_empty() { (0.0, 0.0) } else { (chroma(0), chroma(1)) };
        let at = y as usize * video.width + x as usize;
        let luma = (lumas[at] - black) * 255.0 / luma_levels;
        let alpha = alphas.get(at).copied().unwrap_or(255.0);
        [luma + 1.402 * v, luma - 0.344136 * u - 0.714136 * v, luma + 1.772 * u, alpha]
            .map(|level| level.round() as u8)
    })
}

#[test]
fn every_kind_converts_in_either_range_at_any_size() {
    let mut rng = Rng::with_seed(1);
    for kind in KINDS {
        for (width, height) in [(1, 1), (2, 3), (37, 5), (64, 8)] {
            let video = Video::noise(&mut rng, width, height, kind, 3);
            let ranges = [
                ("XCOLORRANGE=FULL", true),
                ("XCOLORRANGE=LIMITED", false),
                ("", kind.starts_with("mono")),
            ];
            for (tag, full_range) in ranges {
                let decoded = Image::decode(&video.clone().tagged(tag).bytes());
                let expected = model(&video, full_range);
                assert!(decoded.distance(&expected) <= 1, "{kind} {width}x{height} {tag}");
                let wrong = decoded.pixels.iter().zip(&expected.pixels).filter(|(a, b)| a != b);
                assert!(wrong.count() <= 1 + decoded.pixels.len() / 50, "{kind} {tag}");
            }
        }
    }
}

#[test]
fn what_we_write_comes_back() {
    let image = Image::decode(ROCKET);
    assert!(Image::decode(&image.encode(Format::Y4m)).distance(&image) <= 2);
}

#[test]
fn one_frame_keeps_all_of_its_bits() {
    let mut video = Video::noise(&mut Rng::with_seed(1), 1024, 1, "mono10", 1);
    video.frames = vec![(0..1024_u16).flat_map(u16::to_le_bytes).collect(); 2];
    let image = cpu().job(&video.bytes()).range(1..).image().unwrap().value.into_luma16();
    let wanted = (0..1024).map(|level| (f64::from(level) * 65_535.0 / 1023.0).round() as u16);
    assert!(image.iter().zip(wanted).all(|(got, wanted)| got.abs_diff(wanted) <= 1));
}

#[test]
fn with_no_tag_the_size_tells_the_matrix_and_a_y4m_keeps_it() {
    use ColorMatrix::{Bt601, Bt709, Bt2020};
    for (width, height, given, matrix) in [
        (1279, 576, None, Bt601),
        (1280, 2, None, Bt709),
        (2, 577, None, Bt709),
        (1280, 2, Some(Bt2020), Bt2020),
    ] {
        let colour = Image::new(width, height, |_, _| [40, 190, 70, 255]);
        let tagged = colour.encode(Encoding::new(Format::Y4m).color_matrix(matrix));
        assert!(Image::decode(&tagged).distance(&colour) <= 1);
        let mut bare = tagged.clone();
        bare[find(&tagged, b"XCOLORMATRIX").unwrap() + 1] = b'_';
        let job = || given.into_iter().fold(cpu().job(&bare), Job::input_matrix);
        assert!(Image::of(&job().frames().unwrap().value).distance(&colour) <= 1, "{width}");
        let again = job().encode(Format::Y4m).unwrap().value;
        assert!(again == tagged, "{width}x{height}");
    }
}

#[test]
fn the_default_limits_admit_a_long_video_and_any_other_value_holds_for_it() {
    const FRAMES: usize = 100_001;
    let video = Video::noise(&mut Rng::with_seed(1), 1, 1, "mono", FRAMES).bytes();
    assert_eq!(cpu().job(&video).encode(Format::Y4m).unwrap().frames, FRAMES);
    let pixels = vec![0; 4 * FRAMES];
    let animation = cpu().info(Input::rgba(1, 1, &pixels));
    assert_eq!(animation.unwrap_err().kind(), ErrorKind::Limit);

    for (limit, is_admitted) in [(100_000, false), (100_001, true)] {
        let engine = limited(|limits| limits.frames = limit);
        assert_eq!(engine.info(&video).is_ok(), is_admitted);
        assert_eq!(engine.info(Input::rgba(1, 1, &pixels)).is_ok(), is_admitted);
    }
}

#[test]
fn a_rate_that_is_no_whole_number_holds_in_every_format() {
    let video = Video::small(300).tagged("F30000:1001").bytes();
    let info = cpu().info(&video).unwrap();
    assert_eq!((info.format.as_str(), info.plays, info.delays.len()), ("y4m", 0, 300));
    for format in [Format::Gif, Format::Apng, Format::WebP, Format::Y4m] {
        let written = cpu().info(&cpu().job(&video).encode(format).unwrap().value).unwrap();
        let total: Duration = written.delays.iter().sum();
        assert_eq!(written.delays.len(), 300, "{format}");
        assert_eq!(total.as_millis(), 10_010, "{format}");
        assert_eq!(written.plays, 0, "{format}");
    }
}

#[test]
fn video_keeps_its_rate_unless_another_is_asked_for() {
    let video = Video::small(10).tagged("F30000:1001").bytes();
    let written = |step: usize, encoding: Encoding| {
        let file = cpu().job(&video).step(step).encode(encoding).unwrap().value;
        let rate = String::from_utf8_lossy(&file).split(' ').nth(3).unwrap().to_owned();
        (rate, cpu().info(&file).unwrap().delays.len())
    };
    let y4m = Encoding::new(Format::Y4m);
    assert_eq!(written(1, y4m), ("F30000:1001".into(), 10));
    assert_eq!(written(3, y4m), ("F10000:1001".into(), 4));
    assert_eq!(written(1, y4m.fps(60.0)), ("F60:1".into(), 20));
    assert_eq!(written(1, y4m.fps(0.1)), ("F1:10".into(), 1));
}

#[test]
fn frames_are_picked_as_from_any_animation() {
    let video = Video::small(21).bytes();
    let all = Image::decode(&video);
    let listed = || cpu().job(all.input().delay(Duration::from_millis(40)));
    for (range, step) in
        [(0..99, 1), (3..20, 1), (2..99, 4), (5..12, 3), (20..21, 1), (4..99, usize::MAX)]
    {
        let streamed = cpu().job(&video).range(range.clone()).step(step).frames().unwrap();
        assert_eq!(streamed.value, listed().range(range).step(step).frames().unwrap().value);
        assert_eq!(streamed.frames, streamed.value.len());
    }
    let past = cpu().job(&video).range(21..).frames().unwrap_err();
    assert_eq!(past.to_string(), "there is no frame 21: the last is 20");
}

#[test]
fn one_frame_of_a_video_is_a_still() {
    let video = Video::small(3).bytes();
    for format in [Format::Jpeg, Format::Png] {
        let file = cpu().job(&video).range(1..2).encode(format).unwrap().value;
        assert_eq!(cpu().info(&file).unwrap().format, format.to_string());
    }
    let refusal = cpu().job(&video).encode(Format::Jpeg).unwrap_err().to_string();
    assert!(refusal.contains("several frames"), "{refusal}");
}

#[test]
fn a_stream_that_is_cut_off_gives_its_whole_frames_and_a_warning() {
    let (whole, three) = (Video::small(4).bytes(), Video::small(3).bytes());
    let mut damaged: Vec<_> = (three.len() + 1..whole.len())
        .map(|end| (whole[..end].to_vec(), "the stream is cut off"))
        .collect();
    damaged.push(([&three, &whole[..]].concat(), "it does not begin with FRAME"));
    damaged.push(([&three[..], b"FRAME", &[b' '; 5000]].concat(), "its header has no end"));
    for (file, cause) in damaged {
        let outcome = cpu().read(&file[..]).frames().unwrap();
        assert_eq!(Image::of(&outcome.value), Image::decode(&three));
        let [warning] = &outcome.warnings[..] else { panic!("{:?}", outcome.warnings) };
        assert_eq!(warning.kind(), WarningKind::Damaged);
        assert_eq!(warning.to_string(), format!("frame 3: {cause}"));
        let strict = cpu().read(&file[..]).strict(true).frames().unwrap_err();
        assert_eq!((strict.kind(), strict.to_string()), (ErrorKind::BadInput, warning.to_string()));
    }
}

#[test]
fn a_bad_header_is_refused_with_its_cause() {
    for (rest, cause) in [
        (" W2 H2", "cut off in its header"),
        (" H2\n", "gives no width"),
        (" W2 H-2\n", "bad tag, H-2"),
        (" W0 H2\n", "has no area"),
        (" W2 H2 F25\n", "bad tag, F25"),
        (" W2 H2 XCOLORRANGE=WIDE\n", "bad tag, XCOLORRANGE=WIDE"),
        (" W2 H2 C411\n", "C411 is not supported"),
        (" W2 H2 C\x1b[31m\n", "C\\u{1b}[31m is not supported"),
        (" W2 H2\n", "has no frame"),
        (" W2 H2\nFRAME\nabc", "has no frame: frame 0: the stream is cut off"),
    ] {
        let error = cpu().job(&format!("YUV4MPEG2{rest}")).frames().unwrap_err();
        assert_error(&error, ErrorKind::BadInput, cause);
    }
}

#[test]
fn odd_but_sound_tags_are_taken() {
    let file = b"YUV4MPEG2 H1 W1 F0:0 It A0:0 XFOO=bar Cmono\nFRAME Itpp\n\x07FRAME\n\x09";
    let outcome = cpu().job(file).strict(true).frames().unwrap();
    assert_eq!(Image::of(&outcome.value).pixels, [[7, 7, 7, 255], [9, 9, 9, 255]]);
    assert_eq!((outcome.value[0].delay.as_millis(), outcome.warnings), (40, vec![]));

    let size = |tags| Image::decode(&Video::small(1).tagged(tags).bytes()).size();
    let actual = ["A1280:1281", "A4:3", "A1:2", "A99:1"].map(size);
    assert_eq!(actual, [(16, 12), (21, 12), (16, 24), (16, 12)]);
}

#[test]
fn mutated_streams_give_a_result_or_a_clear_error() {
    let engine = Engine::builder().limits(tight_limits()).build().unwrap();
    for (seed, mut rng) in seeded(3000) {
        let sound = Video::noise(&mut rng, 11, 10, KINDS[seed as usize % KINDS.len()], 4).bytes();
        let file = mutate(&mut rng, &sound);
        match engine.read(&file[..]).encode(Format::Gif) {
            Ok(outcome) => assert_eq!(outcome.frames, engine.info(&file).unwrap().delays.len()),
            Err(error) => assert_blames_the_input(&error, seed),
        }
    }
}

#[test]
fn each_matrix_and_subsampling_is_written_and_read_back() {
    let red = Image::new(3, 3, |_, _| RED);
    // As the standards' tables have it.
    for (matrix, [y, u, v]) in [
        (ColorMatrix::Bt601, [81, 90, 240]),
        (ColorMatrix::Bt709, [63, 102, 240]),
        (ColorMatrix::Bt2020, [74, 97, 240]),
    ] {
        for (subsampling, samples) in [(Subsampling::Full, 9), (Subsampling::Quarter, 4)] {
            let video = red
                .encode(Encoding::new(Format::Y4m).color_matrix(matrix).subsampling(subsampling));
            let planes = [b"FRAME\n".to_vec(), vec![y; 9], vec![u; samples], vec![v; samples]];
            assert!(video.ends_with(&planes.concat()), "{matrix}, {subsampling}");
            assert!(Image::decode(&video).distance(&red) <= 1);
        }
    }
}

#[test]
fn subsampled_chroma_is_the_mean_of_its_pixels() {
    let mut rng = Rng::with_seed(1);
    // The last is split among threads.
    for (width, height) in [(1_usize, 1_usize), (2, 5), (37, 4), (701, 501)] {
        let noise = Image::new(width as u32, height as u32, |_, y| {
            [rng.u8(..), rng.u8(..), rng.u8(..), if y % 3 == 0 { rng.u8(..) } else { 255 }]
        });
        let [full, quarter] = [Subsampling::Full, Subsampling::Quarter].map(|subsampling| {
            let video = noise.encode(Encoding::new(Format::Y4m).subsampling(subsampling));
            video.splitn(3, |&byte| byte == b'\n').last().unwrap().to_vec()
        });
        let (pixels, across, down) = (width * height, width.div_ceil(2), height.div_ceil(2));
        assert_eq!(quarter.len(), pixels + 2 * across * down);
        assert!(quarter[..pixels] == full[..pixels]);
        let planes = full[pixels..].chunks(pixels).zip(quarter[pixels..].chunks(across * down));
        for (full, quarter) in planes {
            for (at, &sample) in quarter.iter().enumerate() {
                let four = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(dx, dy)| {
                    let (x, y) = (at % across * 2 + dx, at / across * 2 + dy);
                    f64::from(full[y.min(height - 1) * width + x.min(width - 1)])
                });
                let mean = four.iter().sum::<f64>() / 4.0;
                assert!((f64::from(sample) - mean).abs() < 1.5, "{width}x{height}, {at}");
            }
        }
    }
}
