//! APNG, WebP, Y4M, sheets, stills, and the choice of frames.

use std::io::Cursor;

use common::*;
use image::AnimationDecoder;
use image::codecs::png::PngDecoder;

fn whole(file: &[u8]) -> Job<'_> {
    cpu().composite(file, &Composite::new())
}

/// Delays of 100 (as 0), 20 and 70 ms, played three times.
fn timed() -> Vec<u8> {
    let patches = [(0, 0), (1, 2), (2, 7)]
        .map(|(index, delay)| Patch { delay, ..Patch::row(0, &[index; 4]) });
    Gif { preamble: loop_block(b"NETSCAPE2.0", 2), ..Gif::strip(patches) }.bytes()
}

fn milliseconds(file: &[u8]) -> Vec<u128> {
    cpu().info(file).unwrap().delays.iter().map(Duration::as_millis).collect()
}

#[test]
fn other_decoders_read_our_apng_and_webp() {
    let expected = Image::decode(ORBIT);
    let apng = whole(ORBIT).encode(Format::Apng).unwrap().value;
    let frames = PngDecoder::new(Cursor::new(apng)).unwrap().apng().unwrap().into_frames();
    let pixels = frames.flat_map(|frame| frame.unwrap().into_buffer().into_raw());
    assert!(pixels.eq(expected.pixels.concat()));
    let webp = common::webp::shown(&whole(ORBIT).encode(Format::WebP).unwrap().value).unwrap();
    assert!(webp.pixels == expected.pixels);
}

#[test]
fn apng_and_webp_round_trip_with_partial_alpha() {
    for (seed, mut rng) in seeded(40) {
        let (width, height) = (rng.u32(1..40), rng.u32(1..40));
        let mut film = Image::random(&mut rng, width, height, if seed == 0 { 600 } else { 4 });
        film.pixels.iter_mut().filter(|pixel| pixel[3] == 0).for_each(|pixel| *pixel = CLEAR);
        for format in [Format::Png, Format::WebP] {
            assert_eq!(Image::decode(&film.encode(format)), film, "seed {seed}, {format}");
        }
    }
}

#[test]
fn apng_layers_are_blended_and_disposed() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_animated(4, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&[RED, RED].concat()).unwrap();
    writer.set_frame_dimension(1, 1).unwrap();
    writer.set_blend_op(png::BlendOp::Over).unwrap();
    for (dispose, pixel) in [
        (png::DisposeOp::Previous, [0, 0, 255, 51]),
        (png::DisposeOp::Background, CLEAR),
        (png::DisposeOp::None, CLEAR),
    ] {
        writer.set_dispose_op(dispose).unwrap();
        writer.write_image_data(&pixel).unwrap();
    }
    writer.finish().unwrap();
    let pixels = Image::decode(&file).pixels;
    assert_eq!(pixels, [RED, RED, [204, 0, 51, 255], RED, RED, RED, CLEAR, RED]);
}

#[test]
fn lossy_webp_keeps_its_alpha() {
    let film = Image::film(
        32,
        32,
        3,
        |x, _, frame| if x / 8 == frame { CLEAR } else { [200, 90, 40, 255] },
    );
    let read = Image::decode(&film.encode(Encoding::new(Format::WebP).quality(80)));
    assert!(read.pixels.iter().map(|pixel| pixel[3]).eq(film.pixels.iter().map(|pixel| pixel[3])));
    // Halving the chroma blurs colours at the edges.
    assert!(read.distance(&film) < 25);
}

#[test]
fn a_cut_off_animation_gives_its_first_frames() {
    for format in [Format::Apng, Format::WebP] {
        let file = whole(ORBIT).encode(format).unwrap().value;
        let outcome = whole(&file[..file.len() / 2]).frames().unwrap();
        assert!(!outcome.warnings.is_empty() && outcome.frames < 24);
        assert_eq!(Image::of(&outcome.value[..3]).frames(), Image::decode(ORBIT).frames()[..3]);
    }
}

#[test]
fn timing_survives_every_conversion() {
    let mut file = timed();
    for format in [Format::Apng, Format::WebP, Format::Gif] {
        file = whole(&file).encode(format).unwrap().value;
        assert_eq!(milliseconds(&file), vec![100, 20, 70], "{format}");
        assert_eq!(cpu().info(&file).unwrap().plays, 3, "{format}");
    }
}

#[test]
fn rounding_delays_keeps_the_total() {
    let film = Image::film(1, 1, 30, |_, _, frame| [frame as u8, 0, 0, 255]);
    for format in [Format::Gif, Format::Apng, Format::WebP] {
        let input = film.input().delay(Duration::from_secs(1) / 30);
        let file = cpu().job(input).encode(format).unwrap().value;
        assert_eq!(milliseconds(&file).iter().sum::<u128>(), 1000, "{format}");
    }
}

#[test]
fn a_step_keeps_the_duration_and_a_range_picks_frames() {
    let file = timed();
    let stepped = whole(&file).step(2).encode(Format::Gif).unwrap().value;
    assert_eq!(milliseconds(&stepped), vec![120, 70]);
    assert_eq!(Image::decode(&stepped).pixels, [[RED; 4], [BLUE; 4]].concat());
    let second = whole(&file).range(1..=1).encode(Format::Bmp).unwrap().value;
    assert_eq!(Image::decode(&second).pixels, [GREEN; 4]);
    assert_eq!(whole(&file).range(1..99).frames().unwrap().frames, 2);
    assert_eq!(whole(&file).step(usize::MAX).frames().unwrap().frames, 1);
    for job in [whole(&file).range(3..), whole(&file).step(0), whole(&file).range(1..1)] {
        assert_eq!(job.frames().unwrap_err().kind(), ErrorKind::BadOptions);
    }
    assert!(whole(&file).encode(Format::Jpeg).unwrap_err().to_string().contains("3 frames"));
}

#[test]
fn y4m_repeats_frames_at_a_steady_rate() {
    let video = whole(&timed()).encode(Format::Y4m).unwrap().value;
    let (header, body) = video.split_at(video.iter().position(|&byte| byte == b'\n').unwrap() + 1);
    assert!(header.starts_with(b"YUV4MPEG2 W4 H1 F100:1 "));
    let frame = |yuv: [u8; 3], count| {
        [&b"FRAME\n"[..], yuv.map(|level| [level; 4]).as_flattened()].concat().repeat(count)
    };
    let planes = [frame([81, 90, 240], 10), frame([145, 54, 34], 2), frame([41, 240, 110], 7)];
    assert_eq!(body, planes.concat());
    let steady = whole(ORBIT).encode(Format::Y4m).unwrap().value;
    assert!(steady.starts_with(b"YUV4MPEG2 W160 H120 F50:3 "));
    assert!(steady.len() / (160 * 120 * 3) == 24);
}

#[test]
fn a_sheet_matches_its_atlas() {
    let mut png = Vec::new();
    let layout = Sheet::new().columns(2).padding(1);
    let atlas = whole(&timed()).sheet(layout, Format::Png, &mut png).unwrap().value;
    let (sheet, json) =
        (Image::decode(&png), atlas.to_json("s.png").parse::<serde_json::Value>().unwrap());
    assert_eq!(sheet.size(), (9, 3));
    let actual = [sheet.at(3, 0), sheet.at(4, 0), sheet.at(5, 0), sheet.at(0, 2), sheet.at(5, 2)];
    assert_eq!(actual, [RED, CLEAR, GREEN, BLUE, CLEAR]);
    assert_eq!(json["frames"][2]["frame"], serde_json::json!({ "x": 0, "y": 2, "w": 4, "h": 1 }));
    assert_eq!(json["frames"][2]["duration"], 70);
    assert_eq!(json["meta"]["image"], "s.png");
    assert_eq!(json["meta"]["size"]["w"], 9);
}

#[test]
fn a_sheet_too_large_is_refused_with_its_size() {
    let job = cpu().composite(ORBIT, &Composite::new().width(8000));
    let error = job.sheet(Sheet::new().columns(6), Format::Png, Vec::new()).unwrap_err();
    assert_error(&error, ErrorKind::Limit, "4.61 GB: it is 48000x24000");
}

#[test]
fn each_frame_can_be_a_still_of_any_format() {
    let expected = Image::decode(ORBIT).frames();
    for format in [Format::Png, Format::Gif, Format::WebP, Format::Tiff, Format::Bmp] {
        let mut stills = Vec::new();
        let keep = |frame, file: &[u8]| {
            stills.insert(frame, Image::decode(file));
            Ok(())
        };
        whole(ORBIT).for_each(format, keep).unwrap();
        assert_eq!(stills, expected, "{format}");
    }
}

#[test]
fn scattered_changes_stay_small_beside_transparency() {
    let mut rng = Rng::with_seed(1);
    let ground =
        Image::new(
            64,
            64,
            |x, y| if x == y { CLEAR } else { [rng.u8(..), rng.u8(..), rng.u8(..), 255] },
        );
    let film = Image::film(64, 64, 11, |x, y, frame| {
        if x + y == 63 && x % 63 == 0 { [frame as u8, 0, 0, 255] } else { ground.at(x, y) }
    });
    for format in [Format::Apng, Format::WebP] {
        let file = film.encode(format);
        assert!(Image::decode(&file) == film, "{format}");
        assert!(file.len() < 2 * ground.encode(format).len(), "{format}");
    }
}
