//! Carving stills, from RGBA in host memory to RGBA in host memory.

use std::time::{Duration, Instant};

use frameseam::{
    Area, Backend, Cancel, Composite, Energy, Engine, Format, Frame, Input, Job, Method, Seamcarve,
};

use crate::photos::stages;
use crate::{Bench, Result, median, row};

/// Images in a batch.
const BATCH: usize = 48;
/// The seams a pass that the manual recommends.
pub const PER_PASS: u32 = 16;

fn input(frame: &Frame) -> Input<'_> {
    Input::rgba(frame.width, frame.height, &frame.pixels)
}

pub fn run(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    let frame = bench.oracle.composite(file, &Composite::new()).frames()?.value.remove(0);
    // The published NCSC jobs take 400 seams from 1024 columns and 100 from 256.
    let seams = if frame.width <= 1024 { frame.width * 100 / 256 } else { frame.width / 2 };
    let width = frame.width - seams;
    let time = |frame: &Frame, options: &Seamcarve| {
        bench.verified(|engine| Ok(engine.seamcarve(input(frame), options).frames()?.value))
    };

    let methods = [Method::Exact, Method::Ncsc];
    for (method, per_pass) in
        methods.into_iter().flat_map(|method| [(method, 1), (method, PER_PASS)])
    {
        let base = Seamcarve::new().method(method).seams_per_pass(per_pass);
        let job = format!("{method} by {per_pass} to width {width}");
        let plain = base.clone().width(width);
        if bench.wants("carve") || bench.wants("variants") {
            let plain_time = time(&frame, &plain)?;
            let note = stages(bench.engine.seamcarve(input(&frame), &plain).timed(true).frames()?);
            row(name, &job, plain_time, &note);
            let middle =
                Area::new(frame.width * 2 / 5, frame.height / 4, frame.width / 5, frame.height / 2);
            let variants = [
                ("as a height", &transposed(&frame), base.height(width)),
                ("backward", &frame, plain.clone().energy(Energy::Backward)),
                ("with a mask", &frame, plain.clone().protect(middle)),
            ];
            for (variant, frame, options) in variants.iter().filter(|_| bench.wants("variants")) {
                let time = time(frame, options)?;
                let note = format!("{:.2} times the plain job", time.div_duration_f64(plain_time));
                row(name, &format!("{job}, {variant}"), time, &note);
            }
        }
        if bench.wants("batch") && frame.pixels.len() < 16 << 20 {
            let count = if bench.on_gpu { BATCH } else { 2 * rayon::current_num_threads() };
            let batch = |engine: &Engine, count: usize| {
                let results = engine.batch(
                    (0..count).map(|_| engine.seamcarve(input(&frame), &plain)),
                    Job::frames,
                );
                results.into_iter().map(|result| Ok(result?.value)).collect::<Result<Vec<_>>>()
            };
            if batch(&bench.engine, count)? != vec![batch(&bench.oracle, 1)?.remove(0); count] {
                return Err("a batch's result differs from the CPU backend's".into());
            }
            let time = median(|| batch(&bench.engine, count))?;
            let note = format!("{:.1} images a second", count as f64 / time.as_secs_f64());
            row(name, &format!("{job}, batch of {count}"), time, &note);
        }
    }
    if bench.wants("energy") {
        crate::energy::run(bench, name, &frame)?;
    }
    if bench.wants("cancel") {
        let time = overrun(&bench.engine, file, &frame);
        row(name, "longest overrun of a deadline", time, "file to PNG, at 12 deadlines");
        if bench.on_gpu {
            let late = overrun_while_freeing(&bench.engine, &frame)?;
            row(name, "the same, freeing beside a carve", late, "at 40 deadlines");
        }
    }
    Ok(())
}

/// How late a long carve is in stopping, at worst, wherever in it the deadline falls.
fn overrun(engine: &Engine, file: &[u8], frame: &Frame) -> Duration {
    let options =
        Seamcarve::new().width(frame.width * 2).height(frame.height / 2).protect_auto(true);
    let late = |timeout: Duration| {
        let start = Instant::now();
        drop(engine.seamcarve(file, &options).timeout(timeout).encode(Format::Png));
        start.elapsed().saturating_sub(timeout)
    };
    // The first run loads the kernels.
    late(Duration::from_secs(3));
    (0..12).map(|i| late(Duration::from_millis(1 + 6 * i * i))).max().unwrap_or_default()
}

/// How late small jobs are in stopping, at worst, if each must free memory while a carve runs.
fn overrun_while_freeing(engine: &Engine, frame: &Frame) -> Result<Duration> {
    let small = Engine::builder().backend(Backend::Cuda).device_memory(4 << 20).build()?;
    let pixels = vec![0; 4 << 20];
    let late = |turn: u32| {
        // The two sizes do not fit under the cap together.
        let height = [512, 1024][turn as usize % 2];
        let job = small.job(Input::rgba(1024, height, &pixels[..4096 * height as usize]));
        let timeout = Duration::from_millis(1 + u64::from(turn % 5));
        let start = Instant::now();
        drop(job.timeout(timeout).frames());
        let late = start.elapsed().saturating_sub(timeout);
        std::thread::sleep(Duration::from_millis(20));
        late
    };
    let cancel = Cancel::new();
    let carve = || engine.seamcarve(input(frame), &Seamcarve::new().width(1)).cancel_on(&cancel);
    carve().frames()?;
    Ok(std::thread::scope(|scope| {
        scope.spawn(|| while carve().frames().is_ok() {});
        let latest = (0..40).map(late).max().unwrap_or_default();
        cancel.cancel();
        latest
    }))
}

fn transposed(frame: &Frame) -> Frame {
    let (mut turned, pixels) = (frame.clone(), frame.pixels.as_chunks::<4>().0);
    (turned.width, turned.height) = (frame.height, frame.width);
    let column = |x: usize| pixels[x..].iter().step_by(frame.width as usize).flatten();
    turned.pixels = (0..frame.width as usize).flat_map(column).copied().collect();
    turned
}
