//! Runs a request's job to the kind of answer that it asks for.

use std::io;

use image::codecs::png::PngEncoder;
use serde_json::json;

use super::accept::Accept;
use super::recipe::Recipe;
use super::schema::{Group, Output, Wanted, texts};
use super::worker::Worker;
use super::{auto, picture};
use crate::serve::refusal::{Kind, Result};
use crate::serve::reply::{Remark, Reply};
use crate::{Format, Info, Job, WarningKind};

/// What an atlas calls its sheet, which is another request's answer.
const SHEET_NAME: &str = "sheet.png";

/// `start` begins a job on the input, as often as it is asked to.
pub(super) fn finish<'a, R>(
    recipe: &Recipe,
    worker: &mut Worker,
    accept: &Accept,
    start: impl Fn() -> Job<'a, R>,
) -> Result<Reply> {
    let job = || recipe.job(&start);
    let (mut reply, made) = match recipe.answer.output {
        Output::Picture => {
            let picture = match recipe.answer.format {
                Some(Wanted::Auto) => auto::reply(recipe, worker, accept, &start)?,
                Some(Wanted::Named(format)) => {
                    picture::reply(recipe, worker, job, recipe.encoding, format)?
                }
                None => {
                    let format = picture::default_format(recipe, worker, job)?;
                    picture::reply(recipe, worker, job, recipe.encoding, format)?
                }
            };
            (picture.reply, picture.format.to_string())
        }
        Output::Atlas => (atlas(worker.admit(job, Format::Rgba)?, recipe)?, "an atlas".into()),
        Output::SeamMap => (seam_map(worker.admit(job, Format::Png)?)?, "a seam map".into()),
        Output::Uv => (uv_map(worker.admit(job, Format::Png)?)?, "a UV map".into()),
        Output::Info => (info(|| worker.watched(job()))?, "info".into()),
    };
    reply.remarks.extend(recipe.settings.iter().filter_map(|name| remark_if_idle(name, &made)));
    Ok(reply)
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
