//! Runs a request's job to the kind of answer that it asks for.

use std::io;

use super::accept::Accept;
use super::recipe::Recipe;
use super::schema::{Output, Wanted};
use super::worker::Worker;
use super::{auto, picture};
use crate::request::{self, Description, FileType, uv_png};
use crate::serve::refusal::{Kind, Result};
use crate::serve::reply::Reply;
use crate::{Container, Format, Job, Outcome};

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
            let file_type = match recipe.answer.format {
                Some(Wanted::Auto) => None,
                Some(Wanted::Named(file_type)) => Some(file_type),
                None => Some(picture::default_type(recipe, worker, job)?),
            };
            let made = if recipe.answer.sheet { Stills } else { File };
            match file_type {
                Some(FileType::Video(container)) if !recipe.answer.sheet => {
                    (video(recipe, worker, job, container)?, request::Output::Video(container))
                }
                Some(own) => {
                    let encoding = recipe.request.encoding(own.of_sheet()?);
                    (picture::reply(recipe, worker, job, encoding)?.reply, made(encoding.format))
                }
                None => {
                    let picture = auto::reply(recipe, worker, accept, &start)?;
                    (picture.reply, made(picture.format))
                }
            }
        }
        Output::Atlas => (atlas(worker.admit(job, Format::Rgba)?, recipe)?, Other("an atlas")),
        Output::SeamMap => (seam_map(worker.admit(job, Format::Png)?)?, Other("a seam map")),
        Output::Uv => (uv_map(worker.admit(job, Format::Png)?)?, Other("a UV map")),
        Output::Info => (info(recipe, worker, job)?, Other("info")),
    };
    reply.warnings.extend(recipe.request.unused_options(&[made]));
    Ok(reply)
}

fn video<'a, R>(
    recipe: &Recipe,
    worker: &mut Worker,
    make: impl Fn() -> Job<'a, R>,
    container: Container,
) -> Result<Reply> {
    worker.admit_video(container, Kind::BAD_OPTIONS)?;
    let job = worker.admit(make, Format::Y4m)?;
    let share = job.reservation();
    let mut outcome = job.encode_video(recipe.request.video_encoding(container))?;
    let file = std::mem::take(&mut outcome.value);
    Ok(Reply::new(file, container.facts().media_type, &outcome, share))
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

/// The body tells of the input, but for its placeholders. Those and the headers tell of the job's result.
fn info<'a, R>(
    recipe: &Recipe,
    worker: &mut Worker,
    make: impl Fn() -> Job<'a, R>,
) -> Result<Reply> {
    let mut description = Description::from(worker.with_deadline(make()).info()?);
    let job = worker.with_deadline(make());
    let share = job.reservation();
    let mut outcome = job.dry_run()?;
    if recipe.answer.placeholders {
        let made = worker.admit(make, Format::Rgba)?.placeholders()?;
        description.placeholders = Some(made.value);
        outcome = Outcome {
            warnings: made.warnings,
            backend: made.backend,
            device: made.device,
            ..outcome
        };
    }
    let json = serde_json::json!(description);
    Ok(Reply::new(format!("{json}\n").into(), "application/json", &outcome, share))
}
