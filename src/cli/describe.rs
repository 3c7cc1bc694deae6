//! `info` and `devices`.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::deadline::Deadline;
use crate::engine::LimitArgs;
use crate::input::{Input, Terms};
use crate::place::label;

/// What `info --json` prints.
#[derive(Serialize)]
struct Json<'a> {
    format: &'a str,
    width: u32,
    height: u32,
    frames: usize,
    plays: u32,
    delays_ms: &'a [u64],
}

pub fn info(path: &Path, json: bool, limits: &LimitArgs) -> Result<()> {
    let engine = limits.engine().build()?;
    let terms = Terms { deadline: Deadline::after(None), limits: limits.limits() };
    let mut input = Input::open(path, 1, terms).with_context(|| label(path))?;
    let info = input.job(&engine).and_then(|job| Ok(job.info()?));
    let info = info.with_context(|| label(path))?;
    let delays: Vec<u64> =
        info.delays.iter().map(|delay| (delay.as_secs_f64() * 1000.0).round() as u64).collect();
    let mut out = io::stdout().lock();
    if json {
        let json = Json {
            format: &info.format,
            width: info.width,
            height: info.height,
            frames: delays.len(),
            plays: info.plays,
            delays_ms: &delays,
        };
        return Ok(writeln!(out, "{}", serde_json::to_string(&json)?)?);
    }
    writeln!(
        out,
        "format:    {}\nwidth:     {}\nheight:    {}\nframes:    {}",
        info.format,
        info.width,
        info.height,
        delays.len()
    )?;
    if delays.len() > 1 {
        let run = |same: &[u64]| {
            if same.len() > 1 { format!("{}x{}", same[0], same.len()) } else { same[0].to_string() }
        };
        let runs: Vec<String> = delays.chunk_by(u64::eq).map(run).collect();
        writeln!(
            out,
            "plays:     {}{}",
            info.plays,
            if info.plays == 0 { " (forever)" } else { "" }
        )?;
        writeln!(out, "duration:  {:.2} s", info.delays.iter().sum::<Duration>().as_secs_f64())?;
        writeln!(out, "delays_ms: {}", runs.join(" "))?;
    }
    Ok(())
}

pub fn devices() -> Result<()> {
    let mut out = io::stdout().lock();
    match frameseam::devices() {
        Ok(devices) => {
            for (number, device) in devices.iter().enumerate() {
                let (major, minor) = device.capability;
                let memory = device.memory >> 20;
                let note =
                    if device.capability < (7, 5) { " (too old: 7.5 is needed)" } else { "" };
                let name = &device.name;
                let multiprocessors = device.multiprocessors;
                writeln!(
                    out,
                    "cuda {number}: {name}, {memory} MiB, {multiprocessors} multiprocessors, compute capability {major}.{minor}{note}"
                )?;
            }
        }
        Err(why) => writeln!(out, "cuda: none: {why}")?,
    }
    Ok(writeln!(out, "cpu: {} threads", rayon::current_num_threads())?)
}
