//! Byte budgets, and GIFs with a limit on their colours.

use std::collections::HashSet;
use std::io::Read;

use common::*;

/// A pan over a photo, at 25 frames a second.
fn pan() -> Vec<u8> {
    let photo = Image::decode(ASTRONAUT).resize(&cpu(), &Composite::new().width(200));
    let film = Image::film(96, 96, 20, |x, y, frame| photo.at(x + 3 * frame, y + frame));
    let frame =
        |frame: &Image| Frame::new(96, 96, Duration::from_millis(40), frame.pixels.concat());
    let frames: Vec<_> = film.frames().iter().map(frame).collect();
    cpu().job(Input::frames(&frames)).encode(Format::Png).unwrap().value
}

fn within(file: &[u8], format: Format, most: usize) -> Result<Outcome<Vec<u8>>> {
    cpu().job(file).encode(Encoding::new(format).max_bytes(most as u64))
}

fn given_up(outcome: &Outcome<Vec<u8>>) -> String {
    let mut warnings = outcome.warnings.iter();
    warnings.find(|warning| warning.kind() == WarningKind::QualityReduced).unwrap().to_string()
}

fn in_full(file: &[u8], format: Format) -> Vec<u8> {
    cpu().job(file).encode(format).unwrap().value
}

#[test]
fn what_fits_gives_up_nothing() {
    for format in Format::NAMES.iter().map(|name| name.parse().unwrap()) {
        let is_still = matches!(format, Format::Jpeg | Format::Avif | Format::Tiff | Format::Bmp);
        let file = if is_still { ROCKET } else { ORBIT };
        let full = in_full(file, format);
        let outcome = within(file, format, full.len()).unwrap();
        assert!(outcome.value == full && outcome.warnings.is_empty(), "{format}");
    }
}

#[test]
fn a_file_fits_and_uses_most_of_its_budget_and_lasts_as_long() {
    let pan = pan();
    for (file, format) in [(&pan[..], Format::Gif), (&pan, Format::WebP), (ROCKET, Format::Jpeg)] {
        let full = in_full(file, format).len();
        for percent in [95, 60, 30, 15] {
            let most = full * percent / 100;
            let outcome = within(file, format, most).unwrap();
            let (bytes, delays) = (outcome.value.len(), delays_of(&outcome.value));
            assert!((most * 8 / 10..=most).contains(&bytes), "{format}: {bytes} of {most}");
            assert_eq!(delays.iter().sum::<u64>(), delays_of(file).iter().sum::<u64>());
            assert_eq!(outcome.frames, delays.len());
            assert!(given_up(&outcome).contains("; it takes "));
        }
    }
}

#[test]
fn webp_has_no_gap_between_its_best_quality_and_lossless() {
    let photo = Image::decode(ASTRONAUT).resize(&cpu(), &Composite::new().width(200));
    let file = photo.encode(Format::Png);
    let lossy = convert(&file, Encoding::new(Format::WebP).quality(100)).len();
    let lossless = convert(&file, Format::WebP).len();
    for most in (lossy..lossless).step_by((lossless - lossy) / 24) {
        let outcome = within(&file, Format::WebP, most).unwrap();
        let bytes = outcome.value.len();
        assert!((most * 85 / 100..=most).contains(&bytes), "{bytes} of {most}");
        let is_rounded = given_up(&outcome).contains("rounded");
        assert!(!is_rounded || Image::decode(&outcome.value).distance(&photo) <= 3);
    }
}

#[test]
fn artwork_is_rounded_where_that_is_smaller_than_a_low_quality() {
    let mut rng = Rng::with_seed(1);
    let stripes = Image::new(128, 128, |x, y| {
        let level = [14, 210][((x * x + y) % 3 / 2) as usize] + rng.u8(..2);
        [level, level, level, 255]
    });
    let file = stripes.encode(Format::Png);
    let most = convert(&file, Format::WebP).len() / 2;
    assert!(convert(&file, Encoding::new(Format::WebP).quality(50)).len() > most);
    assert!(
        Image::decode(&within(&file, Format::WebP, most).unwrap().value).distance(&stripes) <= 3
    );
}

#[test]
fn quality_goes_first_then_colours_then_frames() {
    let pan = pan();
    let full = in_full(&pan, Format::Gif).len();
    let stage = |percent: usize| {
        let said = given_up(&within(&pan, Format::Gif, full * percent / 100).unwrap());
        ["lossy", "colours", "of 20 frames"].map(|word| said.contains(word))
    };
    let mut stages: Vec<[bool; 3]> = (4..19).rev().map(|step| stage(5 * step)).collect();
    stages.dedup();
    assert_eq!(stages, [[true, false, false], [true, true, false], [true, true, true]]);
}

#[test]
fn a_png_gives_up_colours_and_then_frames() {
    let pan = pan();
    let full_palette = convert(&pan, Encoding::new(Format::Png).colors(256)).len();
    let stage = |percent: usize| {
        let max = full_palette * percent / 100;
        let outcome = within(&pan, Format::Png, max).unwrap();
        assert!((max * 8 / 10..=max).contains(&outcome.value.len()), "{percent}%");
        assert_eq!(delays_of(&outcome.value).iter().sum::<u64>(), 800);
        ["colours", "of 20 frames"].map(|word| given_up(&outcome).contains(word))
    };
    assert_eq!([100, 85, 40, 15].map(stage), [[true, false], [true, false], [true; 2], [true; 2]]);

    let still = within(ROCKET, Format::Png, 60_000).unwrap();
    assert!((48_000..=60_000).contains(&still.value.len()) && given_up(&still).contains("colours"));
}

#[test]
fn a_lossless_png_gives_up_nothing() {
    let lossless = Encoding::new(Format::Png).lossless(true).max_bytes(60_000);
    let error = cpu().job(ROCKET).encode(lossless).unwrap_err();
    assert_error(&error, ErrorKind::CannotFit, "shrink_to_fit");
}

#[test]
fn the_picture_shrinks_only_if_that_is_allowed_and_nothing_else_is_left() {
    let pan = pan();
    let jobs = [
        (&pan[..], Format::Gif, 500),
        (&pan, Format::Png, 900),
        (ROCKET, Format::Png, 3000),
        (ROCKET, Format::Jpeg, 1200),
        (ROCKET, Format::Bmp, 9000),
    ];
    for (file, format, max) in jobs {
        assert_eq!(within(file, format, max).unwrap_err().kind(), ErrorKind::CannotFit, "{format}");
        let shrinking = Encoding::new(format).shrink_to_fit(true);
        let outcome = cpu().job(file).encode(shrinking.max_bytes(max as u64)).unwrap();
        let [before, after] = [file, &outcome.value].map(|file| cpu().info(file).unwrap());
        assert!(outcome.value.len() <= max && given_up(&outcome).contains("a size of"), "{format}");
        assert_eq!((outcome.width, outcome.height), (after.width, after.height));
        assert!(after.width < before.width);
        assert!(after.height.abs_diff(after.width * before.height / before.width) <= 1);
    }
    let roomy = Encoding::new(Format::Jpeg).max_bytes(9000);
    let [plain, allowed] =
        [false, true].map(|it| cpu().job(ROCKET).encode(roomy.shrink_to_fit(it)).unwrap().value);
    assert!(plain == allowed);
    let no_budget = cpu().job(ROCKET).encode(Encoding::new(Format::Png).shrink_to_fit(true));
    assert_error(&no_budget.unwrap_err(), ErrorKind::BadOptions, "max_bytes");
}

#[test]
fn a_failure_gives_a_size_that_can_be_had() {
    let pan = pan();
    for (file, format) in [
        (&pan[..], Format::Gif),
        (&pan, Format::WebP),
        (&pan, Format::Png),
        (ROCKET, Format::Jpeg),
        (ROCKET, Format::Png),
    ] {
        let error = within(file, format, 50).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::CannotFit);
        let said = error.to_string();
        let (smallest, _) = said.split_once("reached is ").unwrap().1.split_once(';').unwrap();
        let smallest = parse_size::parse_size(smallest.trim_end_matches("ytes")).unwrap() as usize;
        assert!(within(file, format, smallest).unwrap().value.len() <= smallest, "{format}");
    }
}

#[test]
fn a_video_is_read_once_even_if_it_could_be_rewound() {
    struct Counted<'a>(std::io::Cursor<&'a [u8]>, &'a mut usize);
    impl Read for Counted<'_> {
        fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
            self.0.read(out).inspect(|count| *self.1 += count)
        }
    }
    impl std::io::Seek for Counted<'_> {
        fn seek(&mut self, to: std::io::SeekFrom) -> std::io::Result<u64> {
            self.0.seek(to)
        }
    }
    let (video, mut bytes) = (convert(&pan(), Format::Y4m), 0);
    let job = cpu().read_seekable(Counted(std::io::Cursor::new(&video), &mut bytes));
    let gif = job.encode(Encoding::new(Format::Gif).max_bytes(30_000)).unwrap().value;
    assert!((24_000..=30_000).contains(&gif.len()) && bytes == video.len());
}

#[test]
fn each_still_and_a_sheet_have_the_budget() {
    let (pan, encoding) = (pan(), Encoding::new(Format::Jpeg));
    let mut sizes = Vec::new();
    let note = |_, file: &[u8]| {
        sizes.push(file.len());
        Ok(())
    };
    cpu().job(&pan).for_each(encoding.max_bytes(2000), note).unwrap();
    assert!(sizes.len() == 20 && sizes.iter().all(|size| (1600..=2000).contains(size)));
    let mut sheet = Vec::new();
    cpu().job(&pan).sheet(Sheet::new(), encoding.max_bytes(20_000), &mut sheet).unwrap();
    assert!((16_000..=20_000).contains(&sheet.len()));
}

#[test]
fn a_palette_has_at_most_its_colours_in_all_frames_together() {
    let pan = pan();
    let original = Image::decode(&pan);
    let mut errors = Vec::new();
    for most in [2, 5, 16, 100, 255] {
        let gif = cpu().job(&pan).encode(Encoding::new(Format::Gif).colors(most)).unwrap().value;
        let image = Image::decode(&gif);
        assert!(HashSet::<&Pixel>::from_iter(&image.pixels).len() <= most.into());
        let pairs = image.pixels.as_flattened().iter().zip(original.pixels.as_flattened());
        errors.push(pairs.map(|(a, b)| u64::from(a.abs_diff(*b))).sum::<u64>());
    }
    assert!(errors.is_sorted_by(|fewer, more| fewer > more), "{errors:?}");
    for most in [0, 1, 257] {
        let error = cpu().job(&pan).encode(Encoding::new(Format::Gif).colors(most)).unwrap_err();
        assert!(error.to_string().contains("from 2 to 256"));
    }
}

#[test]
fn colours_that_fit_the_cap_are_kept_exactly_and_so_is_transparency() {
    let film = Image::film(9, 9, 3, |x, y, frame| {
        [RED, GREEN, BLUE, WHITE, CLEAR][((x + y * frame) % 5) as usize]
    });
    assert_eq!(Image::decode(&film.encode(Encoding::new(Format::Gif).colors(4))), film);
    let two = Image::decode(&film.encode(Encoding::new(Format::Gif).colors(2)));
    assert_eq!(two.count(CLEAR), film.count(CLEAR));
}
