//! Runs a request's job to the kind of answer that it asks for.

use std::io;

use super::accept::Accept;
use super::recipe::Recipe;
use super::schema::{Output, Wanted};
use super::worker::Worker;
use super::{auto, picture};
use crate::request::{self, Description, uv_png};
use crate::serve::refusal::{Kind, Result};
use crate::serve::reply::Reply;
use crate::{Format, Job};

/// What an atlas calls its sheet, which is another request's answer.
const SHEET_NAME: &str = "sheet.png";

/// `start` begins a job on the input, as often as it is asked to.
pub(super) fn finish<'a, R>(
    recipe: &Recipe,
    worker: &mut Worker,
    accept: &Accept,
    start: impl Fn() -> Job<'a, R>,
) -> Result<Reply> {
    use request::Output::{File, Other, Stills};
    let job = || recipe.request.apply(start());
    let (mut reply, made) = match recipe.answer.output {
        Output::Picture => {
            let format = match recipe.answer.format {
                Some(Wanted::Auto) => None,
                Some(Wanted::Named(format)) => Some(format),
                None => Some(picture::default_format(recipe, worker, job)?),
            };
            let picture = match format {
                Some(format) => {
                    picture::reply(recipe, worker, job, recipe.request.encoding(format))?
                }
                None => auto::reply(recipe, worker, accept, &start)?,
            };
            let made = if recipe.answer.sheet { Stills } else { File };
            (picture.reply, made(picture.format))
        }
        Output::Atlas => (atlas(worker.admit(job, Format::Rgba)?, recipe)?, Other("an atlas")),
        Output::SeamMap => (seam_map(worker.admit(job, Format::Png)?)?, Other("a seam map")),
        Output::Uv => (uv_map(worker.admit(job, Format::Png)?)?, Other("a UV map")),
        Output::Info => (info(|| worker.with_deadline(job()))?, Other("info")),
    };
    reply.warnings.extend(recipe.request.unused_options(&[made]));
    Ok(reply)
}

fn atlas<R>(job: Job<'_, R>, recipe: &Recipe) -> Result<Reply> {
    let share = job.reservation();
    let outcome = job.sheet(recipe.sheet.unwrap_or_default(), Format::Rgba, io::sink())?;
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
    Ok(Reply::new(uv_png(map)?, Format::Png.mime_type(), &outcome, share))
}

/// The body tells of the input, and the headers of the result that the job would give.
fn info<'a, R>(job: impl Fn() -> Job<'a, R>) -> Result<Reply> {
    let json = serde_json::json!(Description::from(job().info()?));
    let job = job();
    let share = job.reservation();
    Ok(Reply::new(format!("{json}\n").into(), "application/json", &job.dry_run()?, share))
}
