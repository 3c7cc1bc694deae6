//! `info` and `devices`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ArgMatches, Args};

use super::deadline::Deadline;
use super::engine;
use super::input::{Bounds, Input};
use super::place::label;
use crate::request::Description;

#[derive(Args)]
pub struct InfoArgs {
    /// A file, or - for standard input
    input: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn info(InfoArgs { input: path, json }: &InfoArgs, matches: &ArgMatches) -> Result<()> {
    let engine = engine::options(matches, engine::limits())?.limited().build()?;
    let bounds = Bounds { deadline: Deadline::after(None), limits: engine.limits() };
    let read = || anyhow::Ok(Input::open(path, 1, bounds)?.job(&engine)?.info()?);
    let info = read().with_context(|| label(path))?;
    let seconds = info.delays.iter().sum::<Duration>().as_secs_f64();
    let description = Description::from(info);
    let mut out = io::stdout().lock();
    if *json {
        return Ok(writeln!(out, "{}", serde_json::to_string(&description)?)?);
    }
    let Description { format, width, height, frames, plays, delays_ms, has_alpha } = description;
    writeln!(out, "format:    {format}\nwidth:     {width}\nheight:    {height}")?;
    writeln!(out, "frames:    {frames}\nhas_alpha: {has_alpha}")?;
    if frames > 1 {
        let run = |same: &[u64]| {
            if same.len() > 1 { format!("{}x{}", same[0], same.len()) } else { same[0].to_string() }
        };
        let runs: Vec<String> = delays_ms.chunk_by(u64::eq).map(run).collect();
        writeln!(out, "plays:     {plays}{}", if plays == 0 { " (forever)" } else { "" })?;
        writeln!(out, "duration:  {seconds:.2} s\ndelays_ms: {}", runs.join(" "))?;
    }
    Ok(())
}

pub fn devices() -> Result<()> {
    let mut out = io::stdout().lock();
    match crate::devices() {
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
                if note.is_empty() {
                    let lines = crate::engine::describe_decoders(number as u32);
                    let lines = lines.unwrap_or_else(|why| vec![format!("cannot be used: {why}")]);
                    lines.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
                }
            }
        }
        Err(why) => writeln!(out, "cuda: none: {why}")?,
    }
    Ok(writeln!(out, "cpu: {} threads", rayon::current_num_threads())?)
}
