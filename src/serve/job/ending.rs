//! Chooses the answer's format, and runs the job to it.

use std::io;

use image::codecs::png::PngEncoder;
use serde_json::json;

use super::accept::{self, Accept};
use super::recipe::Recipe;
use super::schema::{Group, Output, Wanted, texts};
use super::worker::Worker;
use crate::serve::refusal::{Kind, Result};
use crate::serve::reply::{Remark, Reply};
use crate::{Encoding, Format, Info, Job, WarningKind};

/// What an atlas calls its sheet, which is another request's answer.
const SHEET_NAME: &str = "sheet.png";

/// `start` begins a job on the input, as often as it is asked to.
pub(super) fn finish<'a, R>(
    recipe: &Recipe,
    worker: &Worker,
    accept: &Accept,
    start: impl Fn() -> Job<'a, R>,
) -> Result<Reply> {
    let job = || {
        let job = worker.watched(start()).then_all(recipe.operations.iter().cloned());
        job.decoding(recipe.decoding.clone())
    };
    let output = recipe.answer.output;
    let (mut reply, made) = match output {
        Output::Picture => {
            let (format, encoding) = encoding(recipe, worker, accept, job)?;
            (picture(job(), recipe, format, encoding)?, format.to_string())
        }
        Output::Atlas => (atlas(job(), recipe)?, "an atlas".into()),
        Output::SeamMap => (seam_map(job())?, "a seam map".into()),
        Output::Uv => (uv_map(job())?, "a UV map".into()),
        Output::Info => (info(job)?, "info".into()),
    };
    reply.remarks.extend(recipe.settings.iter().filter_map(|name| remark_if_idle(name, &made)));
    Ok(reply)
}

fn encoding<'a, R>(
    recipe: &Recipe,
    worker: &Worker,
    accept: &Accept,
    job: impl Fn() -> Job<'a, R>,
) -> Result<(Format, Encoding)> {
    let Recipe { answer, files, settings, .. } = recipe;
    let input = || worker.watched(worker.engine.job(&files[0])).info();
    let mut encoding = recipe.encoding;
    let format = match answer.format {
        Some(Wanted::Named(format)) => format,
        None if answer.sheet => Format::Png,
        None if answer.join => Format::Gif,
        None => input()?.format.parse().unwrap_or(Format::Png),
        Some(Wanted::Auto) => {
            let input = input()?;
            let format = accept.choose(&input, &job().dry_run()?, answer.sheet)?;
            let has_quality = settings.iter().any(|name| name == "quality");
            if format == Format::WebP && accept::is_lossy(&input) && !has_quality {
                encoding = encoding.quality(accept::WEBP_QUALITY);
            }
            format
        }
    };
    Ok((format, encoding.format(format)))
}

fn picture<R>(job: Job<'_, R>, recipe: &Recipe, format: Format, how: Encoding) -> Result<Reply> {
    let share = job.reservation();
    if recipe.answer.sheet {
        let mut file = Vec::new();
        let outcome = job.sheet(recipe.layout, how, &mut file)?;
        return Ok(Reply::new(file, format.mime_type(), &outcome, share));
    }
    let mut outcome = job.encode(how)?;
    Ok(Reply::new(std::mem::take(&mut outcome.value), format.mime_type(), &outcome, share))
}

fn atlas<R>(job: Job<'_, R>, recipe: &Recipe) -> Result<Reply> {
    let share = job.reservation();
    let outcome = job.sheet(recipe.layout, Format::Rgba, io::sink())?;
    Ok(Reply::new(outcome.value.to_json(SHEET_NAME).into(), "application/json", &outcome, share))
}

fn seam_map<R>(job: Job<'_, R>) -> Result<Reply> {
    let share = job.reservation();
    let outcome = job.seam_map()?;
    Ok(Reply::new(outcome.value.to_png()?, Format::Png.mime_type(), &outcome, share))
}

fn uv_map<R>(job: Job<'_, R>) -> Result<Reply> {
    let share = job.reservation();
    let outcome = job.uv(true).write(Format::Rgba, io::sink())?;
    let map = outcome.uv.as_ref().ok_or_else(|| Kind::INTERNAL.because("no UV map was made"))?;
    let mut file = Vec::new();
    let written = map.write_with_encoder(PngEncoder::new(&mut file));
    written.map_err(|error| Kind::INTERNAL.because(error))?;
    Ok(Reply::new(file, Format::Png.mime_type(), &outcome, share))
}

/// The body tells of the input, and the headers of the result that the job would give.
fn info<'a, R>(job: impl Fn() -> Job<'a, R>) -> Result<Reply> {
    let Info { format, width, height, has_alpha, delays, .. } = job().info()?;
    let frames = delays.len();
    let json = json!({
        "format": format, "width": width, "height": height, "frames": frames, "has_alpha": has_alpha,
    });
    let job = job();
    let share = job.reservation();
    Ok(Reply::new(format!("{json}\n").into(), "application/json", &job.dry_run()?, share))
}

/// `made` is a format's name, or what was made in a picture's place.
fn remark_if_idle(setting: &str, made: &str) -> Option<Remark> {
    let heeding: Vec<&str> = texts(&Group::Encoding.options()[setting]["x-formats"]).collect();
    (!heeding.contains(&made)).then(|| Remark {
        kind: WarningKind::Ignored,
        message: format!("{setting} has no effect on {made}; it is for {}", heeding.join(", ")),
    })
}
