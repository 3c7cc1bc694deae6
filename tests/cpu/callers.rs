//! The caller's own pixels, types and errors, in and out.

use std::error::Error as _;
use std::io;

use common::*;
use image::{AnimationDecoder, DynamicImage};

fn refusal(input: Input<'_>) -> String {
    let error = cpu().job(input).frames().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadInput, "{error}");
    error.to_string()
}

#[test]
fn padded_pixels_of_every_format_go_in_and_come_back() {
    type Widen = fn(&[u8]) -> Pixel;
    let formats: [(PixelFormat, usize, Widen); 4] = [
        (PixelFormat::Rgba, 4, |p| [p[0], p[1], p[2], p[3]]),
        (PixelFormat::Rgb, 3, |p| [p[0], p[1], p[2], 255]),
        (PixelFormat::GrayAlpha, 2, |p| [p[0], p[0], p[0], p[1]]),
        (PixelFormat::Gray, 1, |p| [p[0], p[0], p[0], 255]),
    ];
    for (format, size, widen) in formats {
        let stride = 5 * size + 3;
        let bytes: Vec<u8> =
            (0..6 * stride).map(|i| if i % stride < 5 * size { i as u8 } else { 0 }).collect();
        let expected = Image::film(5, 3, 2, |x, y, frame| {
            widen(&bytes[(3 * frame + y) as usize * stride + x as usize * size..])
        });
        for given in [&bytes[..], &bytes[..bytes.len() - 3]] {
            let frames =
                cpu().job(Input::pixels(5, 3, format, stride, given)).frames().unwrap().value;
            assert_eq!(Image::of(&frames), expected, "{format:?}");
            let mut back = vec![0; given.len()];
            for (frame, out) in frames.iter().zip(back.chunks_mut(3 * stride)) {
                frame.copy_to(format, stride, out).unwrap();
            }
            assert_eq!(back, given);
        }
    }
}

#[test]
fn pixels_that_do_not_add_up_are_refused() {
    let rgb = |stride, bytes| Input::pixels(2, 2, PixelFormat::Rgb, stride, bytes);
    assert!(refusal(rgb(5, &[0; 12])).contains("stride of 5 bytes is too short"));
    assert!(refusal(rgb(8, &[0; 13])).contains("13 bytes are not whole 2x2 frames"));
    assert!(refusal(rgb(8, &[0; 17])).contains("17 bytes are not whole"));
    assert!(refusal(rgb(usize::MAX, &[0; 17])).contains("17 bytes are not whole"));

    let frame = |width, bytes| Frame::new(width, 1, Duration::ZERO, vec![0; bytes]);
    assert!(refusal(Input::frames(&[])).contains("no frame"));
    assert!(refusal(Input::frames(&[frame(1, 4), frame(2, 8)])).contains("frame 1 is 2x1 but"));
    assert!(refusal(Input::frames(&[frame(1, 4), frame(1, 3)])).contains("frame 1 has 3 bytes"));
    assert!(refusal(Input::image(&DynamicImage::new_rgb8(0, 4))).contains("no area"));
    let delay = image::Delay::from_numer_denom_ms(1, 1);
    let offset = image::Frame::from_parts(image::RgbaImage::new(1, 1), 2, 0, delay);
    assert!(refusal(Input::image_frames(&[offset])).contains("frame 0 has an offset"));

    assert!(frame(2, 8).copy_to(PixelFormat::Rgb, 6, &mut [0; 5]).is_err());
    assert!(frame(2, 8).copy_to(PixelFormat::Rgb, 5, &mut [0; 9]).is_err());
    assert!(image::RgbaImage::try_from(frame(2, 7)).is_err());
}

#[test]
fn frames_keep_their_own_delays() {
    let frame = |(pixel, milliseconds): (Pixel, u64)| {
        Frame::new(1, 1, Duration::from_millis(milliseconds), pixel.to_vec())
    };
    let frames = [(RED, 30), (GREEN, 500), (BLUE, 70)].map(frame);
    for format in [Format::Gif, Format::Apng, Format::WebP] {
        let file = cpu().job(Input::frames(&frames)).encode(format).unwrap().value;
        assert_eq!(cpu().job(&file).frames().unwrap().value, frames, "{format}");
    }
}

#[test]
fn an_image_comes_back_as_the_kind_that_it_was() {
    let mut rng = Rng::with_seed(1);
    let noise =
        image::ImageBuffer::from_fn(9, 4, |_, _| image::Rgba([(); 4].map(|()| rng.u16(999..))));
    let n = DynamicImage::from(noise);
    let kinds = in_each_layout(&n);
    let crop = Composite::new().crop(Area::new(2, 1, 5, 3));
    let cropped = |input: Input<'_>| cpu().composite(input, &crop).image().unwrap().value;
    for image in &kinds {
        assert_eq!(cropped(Input::image(image)), image.crop_imm(2, 1, 5, 3));
    }
    assert_eq!(cropped(Input::image(&n.to_rgba32f().into())), cropped(Input::image(&n)));
    assert_eq!(cropped(Input::image_buffer(&n.to_luma8())), cropped(Input::image(&kinds[0])));
    assert_eq!(cropped(Input::image_buffer(&n.to_rgb8())), cropped(Input::image(&kinds[2])));
    assert_eq!(cpu().job(ORBIT).image().unwrap_err().kind(), ErrorKind::BadOptions);
}

#[test]
fn the_image_crates_frames_go_in_and_come_back() {
    let apng = io::Cursor::new(cpu().job(ORBIT).encode(Format::Apng).unwrap().value);
    let decoder = image::codecs::png::PngDecoder::new(apng).unwrap().apng().unwrap();
    let theirs = decoder.into_frames().collect_frames().unwrap();
    let ours = cpu().job(Input::image_frames(&theirs)).frames().unwrap().value;
    assert_eq!(ours, cpu().job(ORBIT).frames().unwrap().value);
    let back = image::Frame::try_from(ours[5].clone()).unwrap();
    assert!(back.buffer() == theirs[5].buffer() && back.delay() == theirs[5].delay());
}

#[test]
fn pulled_frames_are_made_as_they_are_asked_for() {
    let video = Video::small(100).bytes();
    let options = Seamcarve::new().width(9).temporal(Temporal::PerFrame);
    let expected = cpu().seamcarve(&video, &options).frames().unwrap().value;
    let pulled = cpu().read(&video[..]).then(options).pull().unwrap();
    assert_eq!(pulled.collect::<Result<Vec<_>, _>>().unwrap(), expected);

    let mut unread = &video[..];
    assert_eq!(cpu().read(&mut unread).pull().unwrap().take(3).count(), 3);
    assert!(unread.len() > video.len() * 9 / 10);
}

#[test]
fn pulled_frames_end_with_an_error_or_a_warning() {
    let video = Video::small(20).bytes();
    let cut = &video[..video.len() - 1];
    let mut frames = cpu().job(cut).pull().unwrap();
    assert_eq!(frames.by_ref().map(Result::unwrap).count(), 19);
    let outcome = frames.outcome();
    assert_eq!(outcome.width, 16);
    assert_eq!(outcome.frames, 19);
    assert_eq!(outcome.warnings[0].kind(), WarningKind::Damaged);
    let last = cpu().job(cut).strict(true).pull().unwrap().last().unwrap();
    assert_eq!(last.unwrap_err().kind(), ErrorKind::BadInput);

    let cancel = Cancel::new();
    let mut frames = cpu().job(ORBIT).cancel_on(&cancel).pull().unwrap();
    assert!(frames.next().unwrap().is_ok());
    cancel.cancel();
    assert_eq!(frames.next().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(frames.next().is_none());
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the caller's own, number {0}")]
struct Own(u32);

/// Fails with `Own(7)`, to read or to write.
struct Broken;

impl io::Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other(Own(7)))
    }
}

impl io::Write for Broken {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(io::Error::other(Own(7)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_source_of_an_error_is_its_cause() {
    let video = Video::small(20).bytes();
    let mut errors = vec![
        (cpu().read(Broken).frames().unwrap_err(), "cannot read the input: "),
        (
            cpu().read(io::Read::chain(&video[..], Broken)).frames().unwrap_err(),
            "cannot read the input: ",
        ),
        (
            cpu()
                .job(ORBIT)
                .for_each(Format::Png, |_, _| Err(io::Error::other(Own(7))))
                .unwrap_err(),
            "",
        ),
    ];
    for format in [Format::Gif, Format::Apng, Format::WebP, Format::Y4m, Format::Rgba] {
        errors.push((
            cpu().job(ORBIT).write(format, Broken).unwrap_err(),
            "cannot write the output: ",
        ));
    }
    for (error, prefix) in errors {
        assert_eq!(error.to_string(), format!("{prefix}the caller's own, number 7"));
        let cause = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(cause.get_ref().unwrap().downcast_ref(), Some(&Own(7)));
    }
    let codec = cpu().job(&ROCKET[..20]).frames().unwrap_err();
    assert!(codec.source().unwrap().is::<image::ImageError>(), "{codec}");
}

#[test]
fn a_callbacks_error_comes_back_as_itself() {
    #[derive(Debug, PartialEq)]
    enum Failure {
        Mine(std::rc::Rc<usize>),
        Theirs(ErrorKind),
    }
    impl From<Error> for Failure {
        fn from(error: Error) -> Self {
            Self::Theirs(error.kind())
        }
    }
    let until = |last: usize, file: &[u8]| {
        let each = |frame: usize, _: &[u8]| {
            if frame < last { Ok(()) } else { Err(Failure::Mine(frame.into())) }
        };
        cpu().job(file).try_for_each(Format::Png, each).map(|done| done.frames)
    };
    assert_eq!(until(5, ORBIT), Err(Failure::Mine(5.into())));
    assert_eq!(until(99, ORBIT), Ok(24));
    assert_eq!(until(99, b"words"), Err(Failure::Theirs(ErrorKind::BadInput)));
}

#[test]
fn several_widths_share_a_search_only_where_that_changes_nothing() {
    let film = Image::random(&mut Rng::with_seed(4), 40, 20, 3);
    let plain = Seamcarve::new();
    for (options, other, shared) in [
        (plain.clone(), 36, true),
        (plain.clone().amount(0.5), 40, true),
        (plain.clone(), 44, false),
        (plain.clone().height(18), 36, false),
        (plain.clone().temporal(Temporal::PerFrame), 36, false),
    ] {
        let widths = [Length::Pixels(other), Length::Percent(50.0)];
        let planned = cpu().seamcarve(film.input(), &options).widths(widths).unwrap().value;
        assert_eq!(planned.map.is_some(), shared);
        assert_eq!(&planned.furthest, &options.clone().width(20));
        for (planned, width) in planned.each.iter().zip(widths) {
            let carved = film.carve(&cpu(), planned);
            assert_eq!(carved, film.carve(&cpu(), &options.clone().width(width)));
        }
    }
    assert_eq!(cpu().job(ORBIT).widths([9]).unwrap_err().kind(), ErrorKind::BadOptions);
}
