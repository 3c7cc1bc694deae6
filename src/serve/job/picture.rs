//! An answer that is a picture, and its format if the request names none.

use image::ImageFormat;

use super::recipe::Recipe;
use super::worker::Worker;
use crate::request::FileType;
use crate::serve::refusal::Result;
use crate::serve::reply::Reply;
use crate::{Encoding, Format, Job, request};

pub(super) struct Picture {
    pub reply: Reply,
    pub format: Format,
}

/// Runs the job that `make` makes, into a file or a sheet.
pub(super) fn reply<'a, R>(
    recipe: &Recipe,
    worker: &mut Worker,
    make: impl Fn() -> Job<'a, R>,
    encoding: Encoding,
) -> Result<Picture> {
    let Some(sheet) = recipe.sheet else { return file(worker, make, encoding) };
    let format = encoding.format;
    let job = worker.admit(make, encoding)?;
    let share = job.reservation();
    let mut file = Vec::new();
    let outcome = job.sheet(sheet, encoding, &mut file)?;
    Ok(Picture { reply: Reply::new(file, format.mime_type(), &outcome, share), format })
}

/// As [`reply`], for what is never a sheet.
pub(super) fn file<'a, R>(
    worker: &mut Worker,
    make: impl Fn() -> Job<'a, R>,
    encoding: Encoding,
) -> Result<Picture> {
    let format = encoding.format;
    let job = worker.admit(make, encoding)?;
    let share = job.reservation();
    let mut outcome = job.encode(encoding)?;
    let file = std::mem::take(&mut outcome.value);
    Ok(Picture { reply: Reply::new(file, format.mime_type(), &outcome, share), format })
}

/// For a request that names no format. A video stays one, unless only one frame of it is wanted.
pub(super) fn default_type<'a, R>(
    recipe: &Recipe,
    worker: &Worker,
    make: impl Fn() -> Job<'a, R>,
) -> Result<FileType> {
    Ok(match recipe.video.as_ref().filter(|_| !recipe.answer.sheet) {
        None => FileType::Own(default_format(recipe, worker, make)?),
        Some(video) if !recipe.request.changes("frame") => FileType::Video(video.container()),
        Some(_) if recipe.request.changes("lossless") => FileType::PNG,
        Some(_) if worker.with_deadline(make()).info()?.has_alpha => FileType::PNG,
        Some(_) => FileType::JPEG,
    })
}

/// The input's own, if every file of that format can be written. An animated AVIF cannot.
fn default_format<'a, R>(
    recipe: &Recipe,
    worker: &Worker,
    make: impl Fn() -> Job<'a, R>,
) -> Result<Format> {
    if recipe.answer.sheet {
        return Ok(Format::Png);
    }
    let is_lossless = recipe.request.changes("lossless");
    // The commonest inputs are told by their first bytes, which spares a reading of their headers.
    match image::guess_format(&recipe.files[0]) {
        _ if recipe.join.is_some() => return Ok(Format::Gif),
        Ok(ImageFormat::Gif) => return Ok(Format::Gif),
        Ok(ImageFormat::Jpeg) => return Ok(if is_lossless { Format::Png } else { Format::Jpeg }),
        _ => {}
    }
    let input = worker.with_deadline(worker.engine.job(&recipe.files[0])).info()?;
    Ok(match input.format.parse() {
        Ok(own) if own != Format::Avif => own,
        _ if is_lossless => Format::Png,
        _ => request::default_format(&input, worker.with_deadline(make()).dry_run()?.frames),
    })
}
