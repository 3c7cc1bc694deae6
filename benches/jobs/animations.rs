//! Decoding, resizing and carving animations.

use std::hash::{DefaultHasher, Hasher};
use std::time::Duration;

use frameseam::{Composite, Engine, Format, Job, Length, Seamcarve, Temporal};

use crate::photos::{CALLERS, check, from_many_threads, stages};
use crate::{Bench, Result, median, row};

const HALF: Length = Length::Percent(50.0);
/// Carving is timed on animations up to this many pixels in all.
const MAX_CARVED: usize = 30_000_000;

/// A digest of a job's frames, from a sample of each, which keeps long animations quick to check.
fn digest(job: Job<'_>) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    job.for_each(Format::Rgba, |frame, pixels| {
        let stride = pixels.len().div_ceil(1 << 20);
        let sampled = pixels.chunks(4096).skip(frame % stride).step_by(stride);
        sampled.for_each(|piece| hasher.write(piece));
        Ok(())
    })?;
    Ok(hasher.finish())
}

/// The usual way to whole frames in Rust.
fn gif_dispose(file: &[u8]) -> Result<()> {
    let mut decoder = gif::DecodeOptions::new().read_info(file)?;
    let mut screen = gif_dispose::Screen::new_decoder(&decoder);
    while let Some(frame) = decoder.read_next_frame()? {
        screen.blit_frame(frame)?;
        std::hint::black_box(screen.pixels_rgba().buf().to_vec());
    }
    Ok(())
}

fn halve(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    let job = |engine: &Engine| engine.composite(file, &Composite::new().width(HALF));
    let time = bench.verified(|engine| Ok(job(engine).encode(Format::Gif)?.value))?;
    let timed = job(&bench.engine).timed(true).encode(Format::Gif)?;
    let expected = timed.value.clone();
    row(name, "GIF to half-size GIF", time, &stages(timed));
    let each = from_many_threads(|| check(job(&bench.engine).encode(Format::Gif), &expected))?;
    row(name, &format!("the same, from {CALLERS} threads"), each, &crate::photos::rate(each));
    Ok(())
}

pub fn run(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    let (engine, info) = (&bench.engine, bench.oracle.info(file)?);
    let pixels = info.width as usize * info.height as usize * info.delays.len();
    let rate = |time: Duration| format!("{:.0} GB/s", 4e-9 * pixels as f64 / time.as_secs_f64());
    let whole = |engine: &Engine| engine.composite(file, &Composite::new());
    if bench.wants("decode") {
        let expected = digest(whole(&bench.oracle))?;
        if digest(whole(engine))? != expected {
            return Err("the frames differ from the CPU backend's".into());
        }
        #[cfg(feature = "cuda")]
        if bench.on_gpu {
            if digest(engine.composite(&whole(engine).device_frames()?.value, &Composite::new()))?
                != expected
            {
                return Err("the device frames differ from the CPU backend's".into());
            }
            let time = median(|| Ok(whole(engine).device_frames()?))?;
            let note =
                format!("{}; {}", rate(time), stages(whole(engine).timed(true).device_frames()?));
            row(name, "file to device frames", time, &note);
        }
        let time = median(|| Ok(whole(engine).write(Format::Rgba, std::io::sink())?))?;
        let note = if bench.on_gpu { rate(time) } else { String::new() };
        row(name, "file to host frames", time, &note);
        if info.format == "gif" {
            row(name, "peer: gif and gif-dispose", median(|| gif_dispose(file))?, "");
        }
    }
    if bench.wants("halve") {
        halve(bench, name, file)?;
    }
    if !bench.wants("animation") || pixels > MAX_CARVED {
        return Ok(());
    }
    let options = Seamcarve::new().width(HALF).height(HALF).temporal(Temporal::PerFrame);
    let time =
        bench.verified(|engine| Ok(engine.seamcarve(file, &options).encode(Format::Gif)?.value))?;
    let note = stages(engine.seamcarve(file, &options).timed(true).encode(Format::Gif)?);
    row(name, "GIF to GIF, both sides carved per frame", time, &note);
    #[cfg(feature = "cuda")]
    for temporal in [Temporal::PerFrame, Temporal::Shared].into_iter().filter(|_| bench.on_gpu) {
        let (frames, options) =
            (whole(engine).device_frames()?.value, Seamcarve::new().width(HALF).temporal(temporal));
        if digest(engine.seamcarve(&frames, &options))?
            != digest(bench.oracle.seamcarve(file, &options))?
        {
            return Err("the carved frames differ from the CPU backend's".into());
        }
        let time = median(|| Ok(engine.seamcarve(&frames, &options).device_frames()?))?;
        row(name, &format!("half width {temporal}, on the device"), time, "");
    }
    Ok(())
}

/// Many GIFs in one call, sampled and resized as a training pipeline would.
#[cfg(feature = "cuda")]
pub fn decode_together(bench: &Bench, files: &[(String, Vec<u8>)]) -> Result<()> {
    const COUNT: usize = 96;
    let gifs: Vec<&Vec<u8>> =
        files.iter().map(|file| &file.1).filter(|file| file.starts_with(b"GIF")).collect();
    if !bench.on_gpu || !bench.wants("decode") || gifs.is_empty() {
        return Ok(());
    }
    let options = Composite::new().width(224).height(224).fit(frameseam::Fit::Cover);
    let job = |engine: &Engine, i: usize| {
        engine.composite(gifs[i % gifs.len()], &options).range(..32).step(4)
    };
    let together = || {
        let jobs = (0..COUNT).map(|i| job(&bench.engine, i));
        frameseam::Result::<Vec<_>>::from_iter(bench.engine.batch(jobs, Job::device_frames))
    };
    for (i, frames) in together()?.iter().enumerate().take(gifs.len()) {
        if digest(bench.engine.composite(&frames.value, &Composite::new()))?
            != digest(job(&bench.oracle, i))?
        {
            return Err("a batch's frames differ from the CPU backend's".into());
        }
    }
    let time = median(|| Ok(together()?))?;
    let note = format!("{:.0} files a second", COUNT as f64 / time.as_secs_f64());
    row(
        &format!("{COUNT} of the GIFs above"),
        "8 frames each at 224x224, on the device",
        time,
        &note,
    );
    Ok(())
}
