//! Video files in the library. All but the first test need ffmpeg.

#![cfg(feature = "video")]

use common::*;

const NOT_QUITE_A_VIDEO: &[u8] = b"\0\0\0\x10ftypisom\0\0\0\0";

fn allowed() -> Engine {
    Engine::builder().backend(Backend::Cpu).video(true).build().unwrap()
}

/// Twenty frames of 100 ms, each a lighter grey.
fn fade(container: Container) -> Vec<u8> {
    let film = Image::film(64, 48, 20, |_, _, frame| {
        [12 * frame as u8, 12 * frame as u8, 12 * frame as u8, 255]
    });
    cpu().job(film.input()).encode_video(container).unwrap().value
}

fn number(level: u8) -> u8 {
    (level + 6) / 12
}

#[test]
fn only_an_engine_that_allows_video_takes_one() {
    assert_error(
        &cpu().info(NOT_QUITE_A_VIDEO).unwrap_err(),
        ErrorKind::BadInput,
        "where ffmpeg may be started",
    );
    for file in [ORBIT, heif::SAMPLES[0].0, &Video::small(3).bytes()] {
        let frames = |engine: Engine| engine.read(file).frames().map(|it| it.value).ok();
        assert!(frames(allowed()) == frames(cpu()));
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_video_is_read_from_bytes_a_path_or_a_pipe() {
    let engine = allowed();
    let folder = tempfile::tempdir().unwrap();
    for container in [Container::Mp4, Container::Mov, Container::WebM] {
        let file = fade(container);
        let path = folder.path().join("-a video");
        engine.job(&file).save_video(container, &path).unwrap();
        assert_eq!(engine.info(&file).unwrap().format, container.to_string());
        let made = [
            engine.job(&file).frames(),
            engine.job(Input::file(&path)).frames(),
            engine.read(&file[..]).frames(),
        ];
        for frames in made {
            let numbers =
                Vec::from_iter(frames.unwrap().value.iter().map(|frame| number(frame.pixels[0])));
            assert_eq!(numbers, Vec::from_iter(0..20), "{container}");
        }
    }
    assert_error(
        &engine.job(NOT_QUITE_A_VIDEO).frames().unwrap_err(),
        ErrorKind::BadInput,
        "ffprobe",
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_clip_has_the_frames_that_are_chosen() {
    let engine = allowed();
    let file = fade(Container::Mp4);
    let times = [0, 1999, 250].map(Duration::from_millis).to_vec();
    for (form, wanted) in [
        (Clips::new(3, 1, 1).indices([vec![17, 2, 2]]), [17, 2, 2]),
        (Clips::new(3, 1, 1).times([times]), [0, 19, 2]),
    ] {
        let mut tensor = [0; 9];
        engine.clips([engine.job(&file)], &form, &mut tensor).unwrap().remove(0).unwrap();
        assert_eq!([0, 3, 6].map(|at| number(tensor[at])), wanted);
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_video_keeps_to_its_settings_and_the_limits() {
    let mp4 = VideoEncoding::new(Container::Mp4);
    let made = cpu().job(ORBIT).encode_video(mp4.fps(10.0).max_bytes(3000)).unwrap();
    assert!(made.frames == 14 && made.value.len() <= 3000, "{} {}", made.frames, made.value.len());
    assert_error(
        &cpu().job(ORBIT).encode_video(mp4.quality(101)).unwrap_err(),
        ErrorKind::BadOptions,
        "`quality`",
    );
    let small = limited(|limits| limits.output_bytes = 500);
    assert_eq!(small.job(ORBIT).encode_video(mp4).unwrap_err().kind(), ErrorKind::Limit);
}
