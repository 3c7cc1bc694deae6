//! Tells quick jobs from slow ones, by their headers.

use std::time::Duration;

use super::Job;
use super::run::{Feed, Opened};
use crate::model::{Encoding, Format, Result, Subjects};
use crate::ops::{Plan, Prepared};
use crate::stream::Header;

// Seconds on one core, for each pixel. They are right only to within a factor of a few.
const JPEG_DECODING: f64 = 3e-9;
const OTHER_DECODING: f64 = 20e-9;
/// HEIC, AVIF and lossy WebP.
const VIDEO_CODEC_DECODING: f64 = 100e-9;
const OPERATION: f64 = 6e-9;
/// For each pixel of a seam, and for each that a search visits.
const CUTTING: f64 = 500e-9;
const SEARCHING: f64 = 0.3e-9;
/// How often a byte budget encodes the frames.
const BUDGET_TRIALS: f64 = 10.0;

fn encoding_time(format: Format) -> f64 {
    match format {
        Format::WebP => 150e-9,
        Format::Gif | Format::Png | Format::Apng => 40e-9,
        Format::Jpeg => 15e-9,
        Format::Tiff | Format::Bmp | Format::Y4m | Format::Rgba => 5e-9,
    }
}

/// For one picture.
fn surveying_time(subjects: Subjects) -> f64 {
    match subjects {
        Subjects::Builtin => 12e-3,
        Subjects::Dinov2 => 0.5,
    }
}

impl<R> Job<'_, R> {
    /// Roughly how long the job would take one core, from the input's headers alone. It does none of
    /// the job, and is meant for telling quick jobs from slow ones. A video is taken to be as long as
    /// the limits allow.
    ///
    /// ```
    /// use frameseam::{Composite, Engine, Format, Seamcarve};
    ///
    /// let (engine, photo) = (Engine::new(), std::fs::read("samples/rocket.jpg")?);
    /// let quick = engine.composite(&photo, &Composite::new().width(80)).estimate(Format::Jpeg)?;
    /// let slow = engine.seamcarve(&photo, &Seamcarve::new().width(5000)).estimate(Format::WebP)?;
    /// assert!(slow > 100 * quick);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn estimate(self, encoding: impl Into<Encoding>) -> Result<Duration> {
        let encoding = encoding.into();
        self.with_opened(|job| {
            let plan = job.plan()?;
            let seconds = job.decoding_time()
                + job.operations_time(&plan)
                + job.ending_time(&plan, &encoding);
            Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        })
    }
}

impl Opened<'_> {
    fn most_frames(&self) -> usize {
        self.limits().max_frames() as usize
    }

    fn pixels(&self, header: &Header) -> f64 {
        header.size.pixels() as f64 * header.count().unwrap_or(self.most_frames()) as f64
    }

    fn decoding_time(&self) -> f64 {
        let Feed::Host(selected) = &self.feed else { return 0.0 };
        let each = match selected.photo() {
            Some(_) => JPEG_DECODING,
            None if selected.header.is_lossy => VIDEO_CODEC_DECODING,
            None => OTHER_DECODING,
        };
        let frames = selected.frames_decoded().unwrap_or(self.most_frames());
        each * selected.header.size.pixels() as f64 * frames as f64
    }

    fn operations_time(&self, plan: &Plan) -> f64 {
        let frames = self.most_frames();
        let mut seconds =
            OPERATION * plan.stages.iter().map(|stage| self.pixels(stage)).sum::<f64>();
        for search in &plan.searches {
            seconds +=
                CUTTING * search.cut(frames) as f64 + SEARCHING * search.searched(frames) as f64;
        }
        for survey in &plan.surveys {
            seconds += surveying_time(survey.subjects) * survey.pictures(frames) as f64;
        }
        for (operation, stage) in self.operations.iter().zip(&plan.stages) {
            seconds += match operation {
                // The plan has no seams for a removal, which may take any part of the picture.
                Prepared::Seamcarve(options) if !options.remove.is_empty() => {
                    CUTTING * self.input().size.pixels().max(stage.size.pixels()) as f64
                }
                Prepared::Overlay(_, part) => OTHER_DECODING * self.pixels(&part.header),
                Prepared::Composite(_) | Prepared::Seamcarve(_) | Prepared::Retime(_) => 0.0,
            };
        }
        seconds
    }

    fn ending_time(&self, plan: &Plan, encoding: &Encoding) -> f64 {
        let output = &plan.output;
        let frames_at = |fps: f64| fps * output.length() as f64 * 1e-9;
        let repeated = match (encoding.fps, encoding.format) {
            _ if output.is_timeless() => 0.0,
            (Some(fps), _) => frames_at(fps.0),
            (None, Format::Y4m) => frames_at(100.0),
            (None, _) => 0.0,
        };
        let pixels = self.pixels(output).max(repeated * output.size.pixels() as f64);
        let passes = if encoding.takes_passes() { BUDGET_TRIALS } else { 1.0 };
        encoding_time(encoding.format) * pixels * passes
    }
}
