//! Photos, from a JPEG's bytes to a JPEG's bytes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use frameseam::{Composite, Encoding, Engine, Fit, Format, Job, Length, Outcome, Seamcarve};

use crate::{Bench, Result, median, row};

pub const SIDE: u32 = 400;
const BATCH: usize = 64;
pub const CALLERS: usize = 16;

pub fn run(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    let jpeg = Encoding::new(Format::Jpeg).quality(80);
    let cover = Composite::new().width(SIDE).height(SIDE).fit(Fit::Cover);
    let thumbnail = |engine: &Engine| Ok(engine.composite(file, &cover).encode(jpeg)?.value);
    let time = bench.verified(thumbnail)?;
    let note = stages(bench.engine.composite(file, &cover).timed(true).encode(jpeg)?);
    row(name, "thumbnail", time, &note);

    let expected = thumbnail(&bench.oracle)?;
    let each =
        from_many_threads(|| check(bench.engine.composite(file, &cover).encode(jpeg), &expected))?;
    row(name, &format!("thumbnail, from {CALLERS} threads"), each, &rate(each));
    let batch = || {
        let jobs = (0..BATCH).map(|_| bench.engine.composite(file, &cover));
        let finish = |job: Job<'_>| check(job.encode(jpeg), &expected);
        Ok(bench.engine.batch(jobs, finish).into_iter().try_for_each(|outcome| outcome)?)
    };
    let each = median(batch)? / BATCH as u32;
    row(name, &format!("thumbnail, in a batch of {BATCH}"), each, &rate(each));

    if bench.on_gpu {
        compare_backends(bench, name, file)?;
    }
    let fine = Encoding::new(Format::Jpeg).quality(92);
    let time = bench.verified(|engine| Ok(engine.job(file).encode(fine)?.value))?;
    row(name, "at full size", time, "");
    let carve = |options: &Seamcarve| {
        bench.verified(|engine| Ok(engine.seamcarve(file, options).encode(jpeg)?.value))
    };
    let by_seams = Seamcarve::new().width(SIDE).height(SIDE).scale_first(true);
    row(name, "thumbnail by seams, scaled first", carve(&by_seams)?, "");
    if bench.oracle.info(file)?.width <= 1920 {
        let time = carve(&Seamcarve::new().width(Length::Percent(50.0)))?;
        row(name, "carved to half width", time, "");
    }
    Ok(())
}

pub fn check(
    made: frameseam::Result<Outcome<Vec<u8>>>,
    expected: &[u8],
) -> std::result::Result<(), String> {
    match made {
        Ok(made) if made.value == expected => Ok(()),
        Ok(_) => Err("a result differs from the CPU backend's".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

pub fn stages<T>(timed: Outcome<T>) -> String {
    let stage =
        |(stage, time): &(&str, Duration)| format!("{stage} {:.2}", time.as_secs_f64() * 1e3);
    timed.timings.iter().map(stage).collect::<Vec<_>>().join(", ")
}

pub fn rate(each: Duration) -> String {
    format!("{:.0} a second", 1.0 / each.as_secs_f64())
}

/// How well `auto` chooses on an engine whose GPU is running.
fn compare_backends(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    let half = Composite::new().width(Length::Percent(50.0));
    let halve = |engine: &Engine| Ok(engine.composite(file, &half).encode(Format::Jpeg)?);
    let auto = Engine::builder().expected_jobs(usize::MAX, 1).build()?;
    let cpu = median(|| halve(&bench.oracle))?;
    let cuda = median(|| halve(&bench.engine))?;
    let chosen = halve(&auto)?.backend;
    let note = format!("{cpu:.2?} on cpu and {cuda:.2?} on cuda; auto takes {chosen}");
    row(name, "to half size, by auto", median(|| halve(&auto))?, &note);
    Ok(())
}

/// The time from one job's end to the next, over a second that follows a warm-up.
pub fn from_many_threads(
    job: impl Fn() -> std::result::Result<(), String> + Sync,
) -> Result<Duration> {
    let run_for = |time: Duration| -> Result<Duration> {
        let done = AtomicUsize::new(0);
        let start = Instant::now();
        let keep_busy = || {
            while start.elapsed() < time {
                job()?;
                done.fetch_add(1, Relaxed);
            }
            Ok::<(), String>(())
        };
        std::thread::scope(|scope| {
            let callers: Vec<_> = (0..CALLERS).map(|_| scope.spawn(keep_busy)).collect();
            callers
                .into_iter()
                .try_for_each(|caller| caller.join().map_err(|_| "a caller panicked")?)
        })?;
        Ok(start.elapsed() / done.into_inner() as u32)
    };
    run_for(Duration::from_millis(200))?;
    run_for(Duration::from_secs(1))
}
