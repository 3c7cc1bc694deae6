//! Runs imgproxy's options on one original.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;

use super::Config;
use super::formats::{self, FileKind, Modern, Needs};
use super::geometry::{Geometry, Resizing};
use super::options::{Limits, Options};
use super::region::{Upright, size_of};
use super::translation::{self, Translation};
use crate::ops::Operation;
use crate::request::{Command, Request};
use crate::serve::Shared;
use crate::serve::job::{self, Accept, Recipe, Worker};
use crate::serve::refusal::{Kind, Result};
use crate::serve::reply::Reply;
use crate::{Format, Info, Warning};

/// imgproxy sends a file of this quality if none fits `max_bytes`.
const LOWEST_QUALITY: u8 = 10;

/// All of a request but its original.
pub(super) struct Task {
    config: Arc<Config>,
    options: Options,
    /// Those that the client takes.
    modern: Modern,
    watermark: Option<Bytes>,
}

impl Task {
    pub async fn new(
        shared: &Arc<Shared>,
        config: &Arc<Config>,
        options: Options,
        request: &HeaderMap,
    ) -> Result<Self> {
        let watermark = match config.watermark.as_ref().filter(|_| options.watermark.is_some()) {
            Some(picture) => Some(picture.get("the watermark", shared).await?),
            None => None,
        };
        let modern = config.processing.modern.accepted_by(request);
        Ok(Self { config: config.clone(), options, modern, watermark })
    }

    pub fn is_raw(&self) -> bool {
        self.options.is_raw
    }

    /// Two tasks with the same make the same of an original.
    pub fn identity(&self) -> String {
        let Config { processing, headers, watermark, .. } = &*self.config;
        let watermark = watermark.as_ref().map(|picture| &picture.name);
        format!("{:?}", (&self.options, &self.modern, processing, watermark, &headers.etag_buster))
    }

    /// `headers` are the original's.
    pub async fn run(
        self: Arc<Self>,
        shared: &Shared,
        file: Bytes,
        headers: &HeaderMap,
    ) -> Result<Reply> {
        let named_type = headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        match named_type {
            Some(named) if self.is_raw() => Ok(Reply::of_original(file, named.into())),
            _ => shared.run(move |worker| self.run_on(worker, file)).await,
        }
    }

    /// The original itself, if it is one of `kinds` and no other format is asked for.
    fn unchanged(&self, file: &Bytes, kinds: &BTreeSet<FileKind>) -> Option<Reply> {
        if kinds.is_empty() && !self.is_raw() {
            return None;
        }
        let (kind, media_type) = FileKind::of_file(file);
        let is_skipped = kind.is_some_and(|own| {
            kinds.contains(&own) && self.options.format.is_none_or(|it| it == own)
        });
        (is_skipped || self.is_raw()).then(|| Reply::of_original(file.clone(), media_type))
    }

    fn run_on(&self, mut worker: Worker, file: Bytes) -> Result<Reply> {
        let options = &self.options;
        if let Some(reply) = self.unchanged(&file, &options.skipped) {
            return Ok(reply);
        }
        let mut original = match Upright::new(&worker, &file, options) {
            Ok(original) => original,
            Err(refusal) => return self.unchanged(&file, &[FileKind::SVG].into()).ok_or(refusal),
        };
        let (format, frames) = self.format_and_frames(&original.info)?;
        check_resolution(&original.info, frames, options.limits)?;
        if original.info.delays.len() > frames {
            original.decoding.set_range(0..frames);
        }
        let mut translation = self.translate(&mut worker, &original, format, frames)?;
        let mut finish = |translation: Translation| {
            let gaps = translation.gaps;
            let mut recipe = Recipe::new(
                &mut worker,
                Command::Composite,
                translation.into_parameters(file.clone()),
            )?;
            recipe.request.decoding = original.decoding.clone();
            self.amend(&mut recipe.request, gaps);
            job::finish(&mut worker, &recipe, &Accept::default())
        };
        let quality = translation::quality(format, options, &self.config.processing);
        let Some(quality) = quality else { return finish(translation) };
        if options.max_bytes == 0 {
            translation.add("quality", quality);
            return finish(translation);
        }
        let mut bounded = translation.clone();
        bounded.add("quality", quality);
        bounded.add("max_bytes", options.max_bytes);
        match finish(bounded) {
            Err(refusal) if refusal.kind == Kind::CANNOT_FIT => {
                translation.add("quality", quality.min(LOWEST_QUALITY));
                let mut reply = finish(translation)?;
                reply.warnings.push(Warning::ignored(refusal.message));
                Ok(reply)
            }
            finished => finished,
        }
    }

    fn format_and_frames(&self, info: &Info) -> Result<(Format, usize)> {
        let options = &self.options;
        let named = options.format.map(FileKind::format).transpose()?;
        let source = info.format.parse().ok().and_then(|kind: FileKind| kind.format().ok());
        let may_move =
            source.into_iter().chain(named).all(formats::holds_animation) && source.is_some();
        let frames = if may_move { info.delays.len().min(options.limits.frames) } else { 1 };
        let has_alpha =
            options.background.is_none() && (info.has_alpha || options.geometry.may_pad());
        let needs = Needs { source, is_animated: frames > 1, has_alpha };
        let format = needs.choose(named, &self.modern, &self.config.processing.preferred);
        Ok((format, if formats::holds_animation(format) { frames } else { 1 }))
    }

    fn translate(
        &self,
        worker: &mut Worker,
        original: &Upright<'_>,
        format: Format,
        frames: usize,
    ) -> Result<Translation> {
        let options = &self.options;
        let mut ignore = |what: &str| worker.warnings.push(Warning::ignored(what));
        if options.trim.is_some() && frames > 1 {
            ignore("`trim` has no effect on an animation");
        }
        if options.watermark.is_some() && self.watermark.is_none() {
            ignore("`watermark` has no effect, since the service has none");
        }
        if options.max_bytes > 0 && !format.facts().has_setting("quality") {
            ignore("`max_bytes` has no effect on a format that has no quality");
        }
        if options.carve.is_some() && options.geometry.size.contains(&0) {
            ignore("`seamcarve` has no effect without both a width and a height");
        }

        let geometry = self.geometry(format);
        let trimmed = match options.trim.filter(|_| frames == 1) {
            Some(trim) => original.trimmed(worker, trim)?,
            None => original.size.rect(),
        };
        let crop_gravity = geometry.crop_gravity.unwrap_or(geometry.gravity);
        let crop = original.cropped(
            worker,
            trimmed,
            geometry.crop_size(size_of(trimmed)),
            crop_gravity,
        )?;
        let placement = geometry.place(size_of(crop));
        let mut translation = Translation::of_picture(worker, original, crop, &placement, options)?;
        if let Some((file, mut mark)) = self.watermark.clone().zip(options.watermark) {
            let own = worker.with_deadline(worker.engine.job(&file[..])).info()?;
            mark.opacity *= self.config.processing.watermark_opacity;
            translation.add_watermark(file, [own.width, own.height], mark, &placement);
        }
        translation.add_format(format, options, &self.config.processing);
        Ok(translation)
    }

    /// A result is made as small as its format needs, and a carve fills its box.
    fn geometry(&self, format: Format) -> Geometry {
        let mut geometry = self.options.geometry.clone();
        if geometry.max_side == 0 || geometry.max_side > format.facts().max_side {
            geometry.max_side = format.facts().max_side;
        }
        if self.options.carve.is_some() && geometry.resizing == Resizing::Fit {
            geometry.resizing = Resizing::FillDown;
        }
        geometry
    }

    /// Sets what only imgproxy has, and so is no parameter.
    fn amend(&self, request: &mut Request, gaps: Option<[u32; 2]>) {
        request.encoding.keep_copyright = self.options.keep_copyright;
        request.encoding.eight_bits = !self.options.preserve_hdr;
        for operation in &mut request.operations {
            if let Operation::Overlay(overlay) = operation {
                overlay.gaps = gaps;
            }
        }
    }
}

/// An animation's frames count together, unless they have a limit of their own.
fn check_resolution(info: &Info, frames: usize, limits: Limits) -> Result<()> {
    let one = f64::from(info.width) * f64::from(info.height) / 1e6;
    let (megapixels, max, name) = match frames > 1 && limits.frame_megapixels > 0.0 {
        true => (one, limits.frame_megapixels, "IMGPROXY_MAX_ANIMATION_FRAME_RESOLUTION"),
        false => (one * frames as f64, limits.megapixels, "IMGPROXY_MAX_SRC_RESOLUTION"),
    };
    if max > 0.0 && megapixels > max {
        let message =
            format!("the original has {megapixels:.2} megapixels, and the limit is {max} ({name})");
        return Err(Kind::LIMIT.because(message));
    }
    Ok(())
}
