//! One engine under load.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use common::*;

use crate::{builder, cases, gpu};

/// An input, what to do to it, and what the CPU made of that.
struct Case {
    file: Vec<u8>,
    carve: Option<Seamcarve>,
    format: Format,
    expected: Result<Vec<u8>, ErrorKind>,
}

impl Case {
    fn new(seed: u64, cpu: &Engine) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (width, height) = (rng.u32(20..30 << (seed % 5)), rng.u32(20..250));
        let mut file = match seed % 3 {
            0 => Image::random(&mut rng, width, height, 1).encode(Format::Bmp),
            _ => Gif::random(&mut rng, 100).bytes(),
        };
        let damaged = seed.is_multiple_of(7);
        if damaged {
            file = mutate(&mut rng, &file[..file.len().min(60)]);
        }
        let options = Seamcarve::new()
            .width(Length::Percent(80.0))
            .method([Method::Exact, Method::Ncsc][rng.usize(..2)]);
        let carve = (seed % 3 < 2)
            .then(|| options.temporal([Temporal::Shared, Temporal::PerFrame][rng.usize(..2)]));
        let format = [Format::Rgba, Format::Gif][rng.usize(..2)];
        let mut case = Self { file, carve, format, expected: Ok(Vec::new()) };
        case.expected = case.finish(case.job(cpu));
        assert!(case.expected.is_ok() || damaged, "seed {seed}: {:?}", case.expected);
        case
    }

    fn job(&self, engine: &Engine) -> Job<'_> {
        match &self.carve {
            Some(options) => engine.seamcarve(&self.file, options),
            None => engine.composite(
                &self.file,
                &Composite::new().width(33).height(33).filter(Filter::Lanczos),
            ),
        }
    }

    fn finish(&self, job: Job<'_>) -> Result<Vec<u8>, ErrorKind> {
        job.encode(self.format).map(|outcome| outcome.value).map_err(|error| error.kind())
    }
}

pub fn resident_megabytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    status.split(' ').nth(1).map_or(0, |pages| pages.parse::<u64>().unwrap() / 256)
}

#[test]
#[ignore = "needs a GPU"]
fn thirty_two_threads_run_mixed_jobs() {
    let engine = builder().limits(tight_limits()).build().unwrap();
    let cpu = Engine::builder().backend(Backend::Cpu).limits(tight_limits()).build().unwrap();
    let all: Vec<Case> = (0..cases(300)).map(|seed| Case::new(seed, &cpu)).collect();
    let (stopped, failed) = (AtomicU64::new(0), AtomicU64::new(0));
    let work = |seed: u64| {
        let mut rng = Rng::with_seed(seed);
        for _ in 0..cases(160) {
            let (case, cancel) = (&all[rng.usize(..all.len())], Cancel::new());
            let job = match rng.u8(..12) {
                0 => case.job(&engine).timeout(Duration::from_micros(rng.u64(..4000))),
                1 => case.job(&engine).cancel_on(&cancel).on_progress(|_| cancel.cancel()),
                _ => case.job(&engine),
            };
            match case.finish(job) {
                Err(ErrorKind::Cancelled | ErrorKind::TimedOut) => {
                    _ = stopped.fetch_add(1, Relaxed)
                }
                result => {
                    assert!(result == case.expected, "{:?}", result.err());
                    failed.fetch_add(result.is_err().into(), Relaxed);
                }
            }
        }
    };
    let rounds = [0, 1, 2, 3].map(|round| {
        std::thread::scope(|scope| {
            (0..32).for_each(|thread| _ = scope.spawn(move || work(32 * round + thread)))
        });
        let memory = engine.memory();
        assert_eq!((memory.device.in_use, memory.pinned.in_use), (0, 0));
        (memory.device.idle >> 20, memory.pinned.idle >> 20, resident_megabytes())
    });
    println!(
        "{stopped:?} stopped, {failed:?} bad; device, pinned and resident MiB after each round: {rounds:?}"
    );
    assert!(stopped.into_inner() > 0 && failed.into_inner() > 0);
    // A pool grows only when more jobs than ever before want one size at once.
    assert!(rounds[3].0 <= rounds[1].0 * 5 / 4 + 16 && rounds[3].1 <= rounds[1].1 * 5 / 4 + 16);
    engine.trim();
    assert_eq!((engine.memory().device.idle, engine.memory().pinned.idle), (0, 0));
}

#[test]
#[ignore = "needs a GPU"]
fn a_video_goes_up_through_less_pinned_memory_than_a_batch_takes() {
    let video = Video::noise(&mut Rng::with_seed(1), 640, 360, "420jpeg", 10).bytes();
    let small = Composite::new().width(32).filter(Filter::Area);
    let capped = builder().pinned_memory(3 << 19).build().unwrap();
    let [got, want] = [capped, cpu()]
        .map(|engine| Image::of(&engine.composite(&video[..], &small).frames().unwrap().value));
    assert_eq!(got, want);
}

#[test]
#[ignore = "needs a GPU"]
fn jobs_at_the_cap_wait_or_fail_and_the_engine_lives() {
    let cap = 6 << 20;
    let engine = builder().device_memory(cap).pinned_memory(cap).build().unwrap();
    let large = Image::new(2000, 1000, |_, _| [1; 4]);
    assert_eq!(engine.job(large.input()).frames().unwrap_err().kind(), ErrorKind::OutOfMemory);
    let expected = Image::decode(ORBIT);
    let results = engine
        .batch((0..cases(64)).map(|_| engine.composite(ORBIT, &Composite::new())), Job::frames);
    assert!(results.iter().any(Result::is_ok));
    for result in results {
        match result {
            Ok(outcome) => assert_eq!(Image::of(&outcome.value), expected),
            Err(error) => assert_eq!(error.kind(), ErrorKind::OutOfMemory),
        }
    }
    let memory = engine.memory();
    assert!(memory.device.peak <= cap);
    assert!(memory.device.idle <= cap);
    assert!(memory.pinned.peak <= cap);
    assert!(memory.device.in_use == 0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_carve_stops_in_the_middle() {
    let (engine, cancel, furthest) = (gpu(), Cancel::new(), AtomicU64::new(0));
    let image = Image::random(&mut Rng::with_seed(1), 4000, cases(1000) as u32, 1);
    let job = engine
        .seamcarve(image.input(), &Seamcarve::new().width(1))
        .cancel_on(&cancel)
        .on_progress(|share| {
            furthest.fetch_max((share * 100.0) as u64, Relaxed);
            cancel.cancel();
        });
    assert_eq!(job.frames().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(furthest.into_inner() < 100);
    let options = Seamcarve::new().width(3999);
    assert_eq!(image.carve(&engine, &options), image.carve(&cpu(), &options));
}

#[test]
#[ignore = "needs a GPU"]
fn there_is_an_engine_for_each_gpu() {
    let count = devices().unwrap().len() as u32;
    let engines: Vec<_> =
        (0..count).chain([0]).map(|device| builder().device(device).build().unwrap()).collect();
    for engine in engines {
        assert_eq!(Image::of(&engine.job(ORBIT).frames().unwrap().value), Image::decode(ORBIT));
    }
    assert_eq!(builder().device(count).build().unwrap_err().kind(), ErrorKind::NoDevice);
}
