//! Jobs that share a budget of host memory, and results that do not depend on its size.

use std::io::Read;

use common::*;

fn with_budget(bytes: u64) -> Engine {
    Engine::builder().backend(Backend::Cpu).host_memory(bytes).build().unwrap()
}

/// An engine with room for one such job, but not for two.
fn fits_one(finish: impl Fn(&Engine)) -> Engine {
    let roomy = with_budget(u64::MAX);
    finish(&roomy);
    with_budget(roomy.host_memory().peak * 3 / 2)
}

#[test]
fn a_job_waits_for_memory_and_can_be_stopped_meanwhile() {
    let engine = fits_one(|engine| drop(engine.job(ROCKET).pull().unwrap()));
    let holder = engine.job(ROCKET).pull().unwrap();
    let held = engine.host_memory().in_use;

    let late = engine.job(ROCKET).timeout(Duration::from_millis(50)).frames().unwrap_err();
    assert_eq!((late.kind(), engine.host_memory().in_use), (ErrorKind::TimedOut, held));
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| engine.job(ROCKET).frames().unwrap().width);
        std::thread::sleep(Duration::from_millis(100));
        assert!(!waiter.is_finished());
        drop(holder);
        assert_eq!(waiter.join().unwrap(), 640);
    });
    assert_eq!(engine.host_memory().in_use, 0);
}

#[test]
fn a_job_gives_up_on_memory_that_never_comes_back() {
    let engine = fits_one(|engine| drop(engine.job(ROCKET).pull().unwrap()));
    let mut holder = engine.job(ROCKET).pull().unwrap();
    let error = engine.job(ROCKET).frames().unwrap_err();
    assert_error(&error, ErrorKind::OutOfMemory, "other jobs");
    assert_eq!(holder.by_ref().count(), 1);
    assert_eq!(engine.host_memory().in_use, 0);
}

/// Ends an input, once it has run while its job holds the rest.
struct AtEnd<F>(Option<F>);

impl<F: FnOnce()> Read for AtEnd<F> {
    fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
        if let Some(run) = self.0.take() {
            run();
        }
        Ok(0)
    }
}

#[test]
fn a_stalled_input_does_not_fail_a_job_that_fits() {
    let file = Image::new(1500, 1500, |_, _| RED).encode(Format::Tiff);
    let engine = with_budget(48 << 20);
    let mut width = None;
    let meanwhile = AtEnd(Some(|| width = Some(engine.read(&file[..]).info().unwrap().width)));
    engine.read(file.chain(meanwhile)).info().unwrap();
    assert_eq!(width, Some(1500));
}

#[test]
fn of_two_jobs_that_wait_for_each_other_one_goes_on() {
    // The file is small beside its job, so that both are let in.
    let file = png_of(&image::RgbaImage::from_pixel(2000, 2000, RED.into()).into());
    let roomy = with_budget(u64::MAX);
    roomy.read(&file[..]).write(Format::Rgba, std::io::sink()).unwrap();
    let engine = with_budget(roomy.host_memory().peak + 1000);
    let barrier = std::sync::Barrier::new(2);
    let meeting = || AtEnd(Some(|| _ = barrier.wait()));
    let run = || engine.read(file.chain(meeting())).write(Format::Rgba, std::io::sink());
    let results = std::thread::scope(|scope| {
        [scope.spawn(run), scope.spawn(run)].map(|job| job.join().unwrap())
    });
    let failures: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
    assert_eq!(Vec::from_iter(failures.iter().map(|it| it.kind())), [ErrorKind::OutOfMemory]);
}

#[test]
fn results_that_grow_count_too() {
    let video = Video::noise(&mut Rng::with_seed(1), 100, 100, "mono", 600).bytes();
    let engine = with_budget(16 << 20);
    let job = || engine.read(&video[..]);
    assert_eq!(job().write(Format::Rgba, std::io::sink()).unwrap().frames, 600);
    let errors = [
        job().encode(Format::Rgba).unwrap_err(),
        job().frames().unwrap_err(),
        job().sheet(Sheet::new(), Format::Png, std::io::sink()).unwrap_err(),
        engine.read(std::io::repeat(7)).info().unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.kind()), [ErrorKind::OutOfMemory; 4]);
    assert_eq!(engine.host_memory().in_use, 0);
}

#[test]
fn a_codec_that_outlives_its_job_keeps_the_memory_until_it_ends() {
    let mut rng = Rng::with_seed(1);
    let noise = Image::new(1500, 1500, |_, _| rng.u32(..).to_le_bytes());
    let (engine, cancel) = (with_budget(1 << 30), Cancel::new());
    let stop_soon = |_| {
        let cancel = cancel.clone();
        std::thread::spawn(move || {
            (std::thread::sleep(Duration::from_millis(60)), cancel.cancel())
        });
    };
    let job = engine.job(noise.input()).cancel_on(&cancel).on_progress(stop_soon);
    assert_eq!(job.encode(Format::WebP).unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(engine.host_memory().in_use > 0);
    let comes_back = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        engine.host_memory().in_use == 0
    });
    assert!(comes_back);
}

#[test]
fn a_deadline_reaches_a_reader_that_trickles() {
    struct Trickle(usize);

    impl Read for Trickle {
        fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
            std::thread::sleep(Duration::from_millis(5));
            self.0 += 1;
            out[0] = 0;
            Ok(1)
        }
    }

    for start in [&b"GIF89a"[..], b"YUV4MPEG2 W999 H999\nFRAME\n"] {
        let mut trickle = Trickle(0);
        let job = cpu().read(start.chain(&mut trickle)).timeout(Duration::from_millis(100));
        assert_eq!(job.frames().unwrap_err().kind(), ErrorKind::TimedOut);
        assert!(trickle.0 <= 21, "{}", trickle.0);
    }
}

/// The frames of a job, with the least budget that will do. It then has one frame to a batch.
fn frame_by_frame<'a>(job: impl Fn(&Engine) -> Job<'a>) -> Vec<u8> {
    let mut frames = Vec::new();
    let mut budgets = (1..).map(|step| step << 18);
    budgets.find(|&budget| match job(&with_budget(budget)).write(Format::Rgba, &mut frames) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => false,
        result => result.is_ok() || panic!("{result:?}"),
    });
    frames
}

#[test]
fn small_batches_give_the_same_frames() {
    let chains: [Vec<Operation>; 3] = [
        vec![Composite::new().width(90).background(Color::rgba(9, 99, 9, 255)).into()],
        vec![Composite::new().width(3).height(900).fit(Fit::Fill).into()],
        vec![
            Seamcarve::new().width(257).height(254).into(),
            Composite::new().width(50).height(300).fit(Fit::Contain).into(),
        ],
    ];
    for (seed, mut rng) in seeded(3) {
        let mut film = Image::random(&mut rng, 260, 256, 1);
        let mut frame = film.clone();
        for _ in 0..6 {
            let (width, height) = (rng.u32(1..40), rng.u32(1..40));
            let patch = Image::random(&mut rng, width, height, 1);
            frame = frame.with(&patch, rng.u32(..260), rng.u32(..256));
            film.pixels.extend(&frame.pixels);
        }
        let apng = with_profile(&film.encode(Format::Apng), &adobe_rgb());
        let turned = with_chunk(&apng, b"eXIf", &exif(5 + seed as u8));
        let gif = Gif { size: (260, 256), ..Gif::random(&mut rng, 200) }.bytes();
        for (file, chain) in [&turned, &film.encode(Format::WebP), &gif]
            .iter()
            .flat_map(|file| chains.iter().map(move |chain| (*file, chain)))
        {
            let job =
                |engine: &Engine| engine.job(file).then_all(chain.clone()).color(ColorMode::Srgb);
            let batched = job(&cpu()).encode(Format::Rgba).unwrap().value;
            assert!(frame_by_frame(job) == batched, "seed {seed}");
        }
    }
}

#[test]
fn temporary_files_keep_to_their_budget_and_give_it_back() {
    let video = Video::noise(&mut Rng::with_seed(1), 256, 256, "mono", 24).bytes();
    let reversed =
        |engine: &Engine| engine.job(&video).then(Retime::new().reverse(true)).pull().map(drop);
    let with_space = |bytes: u64| {
        Engine::builder().backend(Backend::Cpu).temporary_space(bytes).build().unwrap()
    };
    let error = reversed(&with_space(5 << 20)).unwrap_err();
    assert_error(&error, ErrorKind::Limit, "temporary files");

    let engine = with_space(8 << 20);
    let other = engine.job(&video).then(Retime::new().reverse(true)).pull().unwrap();
    let kind = reversed(&engine).unwrap_err().kind();
    assert_eq!(kind, ErrorKind::Io(std::io::ErrorKind::StorageFull));
    drop(other);
    reversed(&engine).unwrap();
}
