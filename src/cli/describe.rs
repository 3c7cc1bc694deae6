//! `info` and `devices`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ArgMatches, Args};

use super::deadline::Deadline;
use super::engine;
use super::input::{Bounds, Input};
use super::message::{describe_warning, say};
use super::place::label;
use crate::request::Description;
use crate::{Engine, Info, Placeholders};

#[derive(Args)]
pub struct InfoArgs {
    /// A file, or - for standard input
    input: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also give a ThumbHash, a BlurHash and the dominant colour, for which the first frame is decoded
    #[arg(long)]
    placeholders: bool,
}

fn read(args: &InfoArgs, engine: &Engine) -> Result<(Info, Option<Placeholders>)> {
    let bounds = Bounds { deadline: Deadline::after(None), limits: engine.limits() };
    let mut input = Input::open(&args.input, 1 + usize::from(args.placeholders), bounds)?;
    let info = input.job(engine)?.info()?;
    if !args.placeholders {
        return Ok((info, None));
    }
    let made = input.job(engine)?.range(..1).placeholders()?;
    for warning in &made.warnings {
        say(format_args!("{}: {}", label(&args.input), describe_warning(warning)));
    }
    Ok((info, Some(made.value)))
}

pub fn info(args: &InfoArgs, matches: &ArgMatches) -> Result<()> {
    let engine = engine::options(matches, engine::limits())?.limited().build()?;
    let (info, placeholders) = read(args, &engine).with_context(|| label(&args.input))?;
    let seconds = info.delays.iter().sum::<Duration>().as_secs_f64();
    let description = Description { placeholders, ..info.into() };
    let mut out = io::stdout().lock();
    if args.json {
        return Ok(writeln!(out, "{}", serde_json::to_string(&description)?)?);
    }
    let Description { format, width, height, frames, plays, delays_ms, has_alpha, placeholders } =
        description;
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
    if let Some(Placeholders { thumbhash, blurhash, dominant_color }) = placeholders {
        writeln!(out, "thumbhash: {thumbhash}\nblurhash:  {blurhash}")?;
        writeln!(out, "dominant_color: {}", dominant_color.as_deref().unwrap_or("none"))?;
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
