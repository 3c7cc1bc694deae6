//! Limits, cancellation, hostile files and the engine's promises.

use std::sync::Mutex;

use common::*;

#[test]
fn bombs_are_refused_from_their_headers() {
    let huge = Gif { size: (65_535, 65_535), ..Gif::strip([Patch::row(0, &[0])]) }.bytes();
    let many = Gif { size: (4000, 4000), ..Gif::strip(vec![Patch::row(0, &[0]); 3000]) }.bytes();
    let endless =
        Gif { preamble: Patch::row(0, &[0]).bytes().repeat(1_000_000), ..Gif::strip([]) }.bytes();
    let mut png = Vec::new();
    let header = png::Encoder::new(&mut png, 60_000, 60_000).write_header();
    header.unwrap().write_chunk(png::chunk::IDAT, &[0; 9]).unwrap();
    for file in [huge, many, endless, png] {
        assert_eq!(cpu().job(&file).frames().unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn the_defaults_admit_large_honest_inputs() {
    let long = Gif { size: (1920, 1080), ..Gif::strip(vec![Patch::row(0, &[0]); 10_270]) }.bytes();
    let large = Gif { size: (12_288, 8192), ..Gif::strip([Patch::row(0, &[0])]) }.bytes();
    assert_eq!(cpu().info(&long).unwrap().delays.len(), 10_270);
    assert_eq!(cpu().info(&large).unwrap().width, 12_288);
}

#[test]
fn each_limit_bites() {
    let tighten: [fn(&mut Limits); 7] = [
        |l| l.input_bytes = 100,
        |l| l.frame_pixels = 160 * 120 - 1,
        |l| l.frames = 23,
        |l| l.total_pixels = 160 * 120 * 24,
        |l| l.output_pixels = 170 * 120 - 1,
        |l| l.output_bytes = 1000,
        |l| l.carve_work = 1000,
    ];
    for (i, tighten) in tighten.into_iter().enumerate() {
        let job = limited(tighten).seamcarve(ORBIT, &Seamcarve::new().width(170));
        let error = job.encode(Format::Gif).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "limit {i}: {error}");
    }
    let absurd = [
        cpu().composite(ORBIT, &Composite::new().width(u32::MAX)),
        cpu().seamcarve(ORBIT, &Seamcarve::new().height(u32::MAX)),
    ];
    assert_eq!(absurd.map(|job| job.frames().unwrap_err().kind()), [ErrorKind::Limit; 2]);
}

#[test]
fn mutated_files_give_a_result_or_a_clear_error() {
    let engine = limited(|limits| *limits = tight_limits());
    let (film, still) = (
        Image::random(&mut Rng::with_seed(1), 20, 14, 3),
        Image::random(&mut Rng::with_seed(2), 20, 14, 1),
    );
    let animated = [Format::Gif, Format::Apng, Format::WebP];
    let mut files: Vec<_> = animated.map(|format| film.encode(format)).into();
    let formats =
        [Format::Png, Format::Jpeg, Format::WebP, Format::Avif, Format::Tiff, Format::Bmp];
    files.extend(formats.map(|format| still.encode(format)));
    let mut results = 0;
    for (seed, mut rng) in seeded(6000) {
        let fixed = files.get(seed as usize % 12).cloned();
        let sound = fixed.unwrap_or_else(|| Gif::random(&mut rng, 30).bytes());
        let file = mutate(&mut rng, &sound);
        let resizes = rng.bool();
        let job = match resizes {
            true => engine.composite(&file, &Composite::new().width(9).height(9)),
            false => {
                engine.seamcarve(&file, &Seamcarve::new().width(9).height(12).scale_first(true))
            }
        };
        match job.encode(animated[rng.usize(..3)]) {
            Ok(outcome) => {
                let written = engine.info(&outcome.value).unwrap();
                assert_eq!(written.width, outcome.width, "seed {seed}");
                assert_eq!(written.height, outcome.height, "seed {seed}");
                // A resize fits inside its box, and touches it on one side.
                let width = if resizes { outcome.width.max(outcome.height) } else { outcome.width };
                assert_eq!(width, 9, "seed {seed}");
                results += 1;
            }
            Err(error) => assert_blames_the_input(&error, seed),
        }
    }
    assert!(results > 1000, "{results}");
}

#[test]
fn raw_pixels_must_fill_whole_frames() {
    for input in [
        Input::rgba(2, 2, &[0; 15]),
        Input::rgba(0, 2, &[]),
        Input::rgba(2, 2, &[]),
        Input::encoded(&[]),
    ] {
        assert_eq!(cpu().info(input).unwrap_err().kind(), ErrorKind::BadInput);
    }
}

#[test]
fn a_carve_stops_in_the_middle() {
    let (cancel, furthest) = (Cancel::new(), Mutex::new(0.0));
    let job = cpu()
        .seamcarve(ROCKET, &Seamcarve::new().width(2000))
        .cancel_on(&cancel)
        .on_progress(|share| {
            *furthest.lock().unwrap() = share;
            cancel.cancel();
        });
    assert_eq!(job.frames().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(furthest.into_inner().unwrap() < 0.5);
    let error = cpu().job(ORBIT).timeout(Duration::ZERO).frames().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
}

#[test]
fn a_failing_writer_is_an_io_error_in_every_format() {
    for format in Format::NAMES.iter().map(|name| name.parse::<Format>().unwrap()) {
        let job = cpu()
            .composite(ORBIT, &Composite::new())
            .range(..if format.to_string().ends_with(['g', 'p', 'f']) { 1 } else { 24 });
        let error = job.write(format, &mut [0; 20][..]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Io(std::io::ErrorKind::WriteZero), "{format}");
    }
}

#[test]
fn jobs_run_in_a_batch_and_on_rayons_own_threads() {
    use rayon::prelude::*;
    let engine = cpu();
    let job = |width: u32| engine.seamcarve(ORBIT, &Seamcarve::new().width(width));
    let finish = |job: Job<'_>| {
        job.encode(Format::Gif).map(|outcome| outcome.value).map_err(|error| error.kind())
    };
    let widths = [150, 0, 100, 170, 155, 140];
    let alone = widths.map(|width| finish(job(width)));
    assert!(engine.batch(widths.map(job), finish) == alone);
    assert!(widths.par_iter().map(|&width| finish(job(width))).collect::<Vec<_>>() == alone);
    assert_eq!(alone[1], Err(ErrorKind::BadOptions));
}

#[test]
fn cuda_starts_exactly_when_there_is_a_gpu() {
    match (devices(), Engine::builder().backend(Backend::Cuda).build()) {
        (Ok(_), engine) => engine.unwrap().health().unwrap(),
        (Err(why), engine) => {
            assert_eq!(engine.unwrap_err().kind(), ErrorKind::NoDevice);
            assert!(why.to_string().contains("use the CPU backend"));
        }
    }
}

#[test]
fn a_file_that_a_failed_job_leaves_does_not_end_as_if_whole() {
    let mut rng = Rng::with_seed(1);
    // The GIF writer holds back some 4,000 small frames, to compress them together.
    let film = Image::film(32, 32, 6000, |_, _, _| [rng.u8(..200), 0, 0, 255]);
    for format in [Format::Gif, Format::Apng] {
        let (cancel, mut part) = (Cancel::new(), Vec::new());
        let job = cpu().job(film.input()).cancel_on(&cancel).on_progress(|share| {
            if share > 0.9 {
                cancel.cancel();
            }
        });
        assert_eq!(job.write(format, &mut part).unwrap_err().kind(), ErrorKind::Cancelled);
        let whole = film.encode(format);
        assert!(whole.starts_with(&part), "{format}");
        assert!((1..whole.len()).contains(&part.len()), "{format}: {} bytes", part.len());
    }
}
