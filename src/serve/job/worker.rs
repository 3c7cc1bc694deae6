//! What the jobs of one request share: a turn to run, a deadline, and the memory of its masks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Policy;
use crate::request::{Attachment, FileKind};
use crate::runtime::ByteSize;
use crate::serve::queue::Turn;
use crate::serve::refusal::{Kind, Result};
use crate::video::Video;
use crate::{Container, Encoding, Engine, Format, Job, Reservation, SeamMap, Warning};

/// To read a seam map holds its 16-bit numbers twice, and checks them.
const MAP_BYTES: u64 = 6;
/// A request whose jobs would take one core longer than this is a slow one.
const QUICK: Duration = Duration::from_millis(500);

pub(in crate::serve) struct Worker {
    pub engine: Engine,
    turn: Turn,
    /// The estimated time of its jobs so far.
    work: Duration,
    deadline: Instant,
    shares: Vec<Reservation>,
    pub(super) policy: Arc<Policy>,
    /// From the pictures that have been read.
    pub warnings: Vec<Warning>,
}

impl Worker {
    pub fn new(engine: Engine, turn: Turn, timeout: Duration, policy: Arc<Policy>) -> Self {
        let deadline = Instant::now() + timeout;
        Self {
            engine,
            turn,
            work: Duration::ZERO,
            deadline,
            shares: Vec::new(),
            policy,
            warnings: Vec::new(),
        }
    }

    /// For a job that only reads headers.
    pub fn with_deadline<'a, R>(&self, job: Job<'a, R>) -> Job<'a, R> {
        job.cancel_on(&self.turn.cancel)
            .timeout(self.deadline.saturating_duration_since(Instant::now()))
    }

    /// Gives the job that `make` makes, once it may run. If it makes the request a slow one, that
    /// means a wait in the slow lane, which does not count against the deadline.
    pub fn admit<'a, R>(
        &mut self,
        make: impl Fn() -> Job<'a, R>,
        encoding: impl Into<Encoding>,
    ) -> Result<Job<'a, R>> {
        if self.work <= QUICK {
            let estimate = self.with_deadline(make()).estimate(encoding)?;
            self.add_work(estimate)?;
        }
        let job = self.with_deadline(make());
        Ok(if self.work <= QUICK { job } else { job.in_background()? })
    }

    fn add_work(&mut self, work: Duration) -> Result<()> {
        let was_quick = self.work <= QUICK;
        self.work = self.work.saturating_add(work);
        if was_quick && self.work > QUICK {
            let waiting = Instant::now();
            self.turn.move_to_slow_lane()?;
            self.deadline += waiting.elapsed();
        }
        Ok(())
    }

    /// Readies the request to start ffmpeg. It is then a slow one, since no estimate counts ffmpeg's work.
    pub(super) fn admit_video(&mut self, container: Container, refusal: Kind) -> Result<()> {
        if !self.policy.allows_video {
            return Err(refusal.because(format_args!(
                "{container} is video, which this service takes and gives only with --allow-video"
            )));
        }
        self.add_work(Duration::MAX)
    }

    /// `None` unless `file` is a video. That goes to a temporary file, once for all of the request's jobs.
    pub(super) fn video(&mut self, file: &[u8]) -> Result<Option<Video>> {
        let Some(container) = Container::of(file) else { return Ok(None) };
        self.admit_video(container, Kind::BAD_INPUT)?;
        Ok(Some(Video::of_pipe(file, container, &self.engine.limits())?))
    }

    /// A job on `file`, or on the video that it has proved to be.
    pub(super) fn job<'a>(engine: &Engine, file: &'a [u8], video: Option<&Video>) -> Job<'a> {
        video.map_or_else(|| engine.job(file), |video| video.job(engine))
    }

    /// Counts `bytes` against the budget until the request's job has ended.
    fn hold(&mut self, bytes: u64) -> Result<()> {
        let share = self.engine.try_reserve(bytes).ok_or_else(|| {
            Kind::OUT_OF_MEMORY
                .because(format_args!("the budget has no room for {}", ByteSize(bytes)))
        })?;
        self.shares.push(share);
        Ok(())
    }

    /// Reads an option's file. The result counts against the budget.
    pub(super) fn read(&mut self, option: &str, kind: FileKind, file: &[u8]) -> Result<Attachment> {
        let option = format!("`{option}`");
        let read = match kind {
            FileKind::Mask | FileKind::Importance => self.picture(&option, kind, file),
            FileKind::SeamMap => self.seam_map(file).map(Attachment::SeamMap),
            FileKind::Overlay => self.overlay(&option, file),
            FileKind::Font => self.font(file),
        };
        read.map_err(|refusal| refusal.about(option))
    }

    fn picture(&mut self, option: &str, kind: FileKind, file: &[u8]) -> Result<Attachment> {
        let engine = self.engine.clone();
        let video = self.video(file)?;
        let job =
            self.admit(|| Self::job(&engine, file, video.as_ref()).range(..1), Format::Rgba)?;
        let mut share = job.reservation();
        let (picture, warnings) = Attachment::of_picture(kind, job)?;
        self.warnings.extend(warnings.iter().map(|warning| warning.about(option)));
        if let Attachment::Mask(mask) = &picture {
            share.shrink_to(mask.bytes());
            self.shares.push(share);
        }
        Ok(picture)
    }

    /// A font holds rules for its shaping, whose time and memory nothing here can bound.
    fn font(&mut self, file: &[u8]) -> Result<Attachment> {
        if !self.policy.allows_fonts {
            return Err(
                Kind::BAD_OPTIONS.because("this service takes one only with --allow-font-uploads")
            );
        }
        self.hold(file.len() as u64)?;
        Ok(Attachment::of_font(file.to_vec())?)
    }

    fn overlay(&mut self, option: &str, file: &[u8]) -> Result<Attachment> {
        let Some(video) = self.video(file)? else {
            return self
                .hold(file.len() as u64)
                .map(|()| Attachment::Overlay(file.to_vec().into()));
        };
        let engine = self.engine.clone();
        let make = || Self::job(&engine, file, Some(&video));
        let info = self.with_deadline(make()).info()?;
        let (overlay, warnings) = Attachment::of_video(&info, self.admit(make, Format::Y4m)?)?;
        self.warnings.extend(warnings.iter().map(|warning| warning.about(option)));
        if let Attachment::Overlay(made) = &overlay {
            self.hold(made.len() as u64)?;
        }
        Ok(overlay)
    }

    fn seam_map(&mut self, file: &[u8]) -> Result<SeamMap> {
        if Container::of(file).is_some() {
            return Err(Kind::BAD_INPUT.because("a video is no seam map"));
        }
        let engine = self.engine.clone();
        let info = self.admit(|| engine.job(file), Format::Rgba)?.info()?;
        self.hold(MAP_BYTES * u64::from(info.width) * u64::from(info.height))?;
        Ok(SeamMap::from_png(file, &self.engine.limits())?)
    }
}
