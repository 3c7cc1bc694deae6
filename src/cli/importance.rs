//! What both commands do about importance before their jobs: a user's map, and the model.

use anyhow::{Context, Result, anyhow};
use frameseam::Importance;
use indicatif::{ProgressBar, ProgressStyle};

use crate::args::{CommonArgs, ImportanceArgs};
use crate::input::read_first_frame;

/// The map that `--importance` names.
pub fn given(args: &ImportanceArgs, common: &CommonArgs) -> Result<Option<Importance>> {
    let Some(path) = &args.map else { return Ok(None) };
    let weights = read_first_frame(path, common, |job| job.weights());
    weights.map(Some).with_context(|| format!("the importance map {}", path.display()))
}

/// Downloads the model, if `subjects` is by one and it is nowhere yet.
pub fn fetch_model(args: &ImportanceArgs, subjects: Option<String>) -> Result<()> {
    if subjects.as_deref() != Some("dinov2") || args.model_dir.is_some() {
        return Ok(());
    }
    download_model()
}

pub fn download_model() -> Result<()> {
    let template =
        "downloading facebook/dinov2-small {wide_bar} {decimal_bytes}/{decimal_total_bytes} {eta}";
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template(template)?);
    let fetched = frameseam::download_dinov2(|done, all| {
        bar.set_length(all);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    fetched.map(drop).map_err(|error| match error.kind() {
        frameseam::ErrorKind::Io(_) => anyhow!(
            "{error}; fetch that file another way and name its folder with --model-dir, or use --subjects builtin"
        ),
        _ => error.into(),
    })
}
