//! Reads what a command needs besides its inputs: the files that its options name, and the model.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};

use super::args::Options;
use super::input::Input;
use super::message::{describe_warning, say};
use super::place::label;
use crate::request::{Attachment, FileKind, Request};
use crate::{Engine, SeamMap, Warning};

/// The request for each aspect ratio. A file is read once for all of them, since it may be a pipe.
pub fn read_all(options: &Options<'_>, engine: &Engine) -> Result<Vec<Request>> {
    let mut known = HashMap::new();
    let mut read_once = |option: &str, kind: FileKind, path: &std::path::PathBuf| {
        if let Some(file) = known.get(&(kind, path.clone())) {
            return anyhow::Ok(Attachment::clone(file));
        }
        let name = format!("--{} {}", option.replace('_', "-"), label(path));
        let (file, warnings) = read(options, engine, kind, path).context(name.clone())?;
        warnings
            .iter()
            .for_each(|warning| say(format_args!("{name}: {}", describe_warning(warning))));
        known.insert((kind, path.clone()), file.clone());
        Ok(file)
    };
    options.drafts.iter().map(|draft| draft.read_files(&mut read_once)).collect()
}

fn read(
    options: &Options<'_>,
    engine: &Engine,
    kind: FileKind,
    path: &Path,
) -> Result<(Attachment, Vec<Warning>)> {
    let mut input = Input::open(path, 1, options.bounds())?;
    Ok(match kind {
        FileKind::Mask | FileKind::Importance => {
            Attachment::of_picture(kind, input.job(&options.engine.limited().build()?)?)?
        }
        FileKind::SeamMap => {
            (Attachment::SeamMap(SeamMap::from_png(&input.read()?, &engine.limits())?), Vec::new())
        }
        FileKind::Overlay if input.video().is_some() => {
            let info = input.job(engine)?.info()?;
            Attachment::of_video(
                &info,
                input.job(engine)?.strict(options.request().decoding.strict),
            )?
        }
        FileKind::Overlay => {
            let file = input.read()?;
            engine.info(&file)?;
            (Attachment::Overlay(file.into()), Vec::new())
        }
        FileKind::Font => (Attachment::of_font(input.read()?)?, Vec::new()),
    })
}

pub fn download_model() -> Result<()> {
    let template =
        "downloading facebook/dinov2-small {wide_bar} {decimal_bytes}/{decimal_total_bytes} {eta}";
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template(template)?);
    let fetched = crate::download_dinov2(|done, all| {
        bar.set_length(all);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    fetched.map(drop).map_err(|error| match error.kind() {
        crate::ErrorKind::Io(_) => anyhow!(
            "{error}; fetch that file another way and name its folder with --model-dir, or use --subjects builtin"
        ),
        _ => error.into(),
    })
}
