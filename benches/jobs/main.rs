//! Times the jobs of `docs/performance.md` on a warm engine, and prints a table.
//!
//! `cargo bench -- [FILE...] [GROUP...] [cpu] [sm=N] [lzw=host|device]`
//!
//! With no file, generated ones are used. Groups: `photo`, `effects`, `read`, `jpeg`, `png`, `webp`, `avif`,
//! `smart`, `carve`, `variants`, `batch`, `energy`, `cancel`, `decode`, `halve`, `animation`; all by default.
//! `smart` downloads DINOv2. Each result is checked against the CPU backend's before it is timed.

mod animations;
mod effects;
mod energy;
mod inputs;
mod photos;
mod reading;
mod smart;
mod stills;
mod writing;

use std::time::{Duration, Instant};

use frameseam::{Backend, Engine, Format};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const GROUPS: [&str; 16] = [
    "photo",
    "effects",
    "read",
    "jpeg",
    "png",
    "webp",
    "avif",
    "smart",
    "carve",
    "variants",
    "batch",
    "energy",
    "cancel",
    "decode",
    "halve",
    "animation",
];

struct Bench {
    engine: Engine,
    oracle: Engine,
    on_gpu: bool,
    groups: Vec<String>,
}

impl Bench {
    fn wants(&self, group: &str) -> bool {
        self.groups.is_empty() || self.groups.iter().any(|wanted| wanted == group)
    }

    /// Runs `job` on both engines, compares the results, and times it.
    fn verified<T: PartialEq>(
        &self,
        job: impl Fn(&Engine) -> frameseam::Result<T>,
    ) -> Result<Duration> {
        if job(&self.engine)? != job(&self.oracle)? {
            return Err("a result differs from the CPU backend's".into());
        }
        median(|| Ok(job(&self.engine)?))
    }
}

/// The median of 3 to 21 runs after a warm-up: as many as fit in half a second.
fn median<T>(mut job: impl FnMut() -> Result<T>) -> Result<Duration> {
    job()?;
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.len() < 3 || times.len() < 21 && start.elapsed() < Duration::from_millis(500) {
        let start = Instant::now();
        let result = job()?;
        times.push(start.elapsed());
        drop(result);
    }
    times.sort();
    Ok(times[times.len() / 2])
}

fn row(input: &str, job: &str, time: Duration, note: &str) {
    println!("| {input:<30} | {job:<38} | {:>9.3} | {note}", time.as_secs_f64() * 1e3);
}

fn main() -> Result<()> {
    let (mut builder, mut groups, mut files) = (Engine::builder(), Vec::new(), Vec::new());
    let mut on_gpu = frameseam::devices().is_ok();
    for argument in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        match argument.split_once('=') {
            Some(("sm", count)) => builder = builder.multiprocessors(count.parse()?),
            Some(("lzw", path)) => builder = builder.lzw(path.parse()?),
            _ if argument == "cpu" => on_gpu = false,
            _ if GROUPS.contains(&argument.as_str()) => groups.push(argument),
            _ => {
                let bytes =
                    std::fs::read(&argument).map_err(|error| format!("{argument}: {error}"))?;
                files.push((argument.rsplit('/').next().unwrap_or_default().to_owned(), bytes));
            }
        }
    }
    let oracle = Engine::builder().backend(Backend::Cpu).build()?;
    let engine = builder.backend(if on_gpu { Backend::Cuda } else { Backend::Cpu }).build()?;
    let bench = Bench { engine, oracle, on_gpu, groups };
    if files.is_empty() {
        files = inputs::generated(&bench.oracle)?;
    }

    let device =
        if on_gpu { frameseam::devices()?.swap_remove(0).name } else { "CPU backend".into() };
    println!("{device}, {} threads\n", rayon::current_num_threads());
    println!("| {:<30} | {:<38} | {:>9} | Note\n|---|---|--:|---", "Input", "Job", "ms");
    for (name, bytes) in &files {
        let info = bench.oracle.info(bytes)?;
        if info.format == "jpeg" && bench.wants("photo") {
            photos::run(&bench, name, bytes)?;
        }
        if info.format == "jpeg" && bench.wants("effects") {
            effects::run(&bench, name, bytes)?;
        }
        if info.delays.len() == 1 && bench.wants("read") {
            reading::run(&bench, name, bytes)?;
        }
        for format in [Format::Jpeg, Format::Png, Format::WebP, Format::Avif] {
            if bench.wants(&format.to_string()) {
                writing::run(&bench, name, bytes, format)?;
            }
        }
        if info.format == "jpeg" && bench.wants("smart") {
            smart::run(&bench, name, bytes)?;
        }
        match info.delays.len() {
            1 => stills::run(&bench, name, bytes)?,
            _ => animations::run(&bench, name, bytes)?,
        }
    }
    #[cfg(feature = "cuda")]
    animations::decode_together(&bench, &files)?;
    Ok(())
}
