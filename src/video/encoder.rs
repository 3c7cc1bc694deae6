//! Has ffmpeg encode frames, each at its own time, into a file of the picture alone.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use super::coding::{Coding, MAX_FPS};
use super::process::{self, Process};
use super::scratch::Scratch;
use super::{ffmpeg, nut};
use crate::pixels::{Clock, Delay, Shape};
use crate::runtime::{Error, Result, Runtime, WarningKind};

/// The job may run this far ahead of ffmpeg. That is a batch of 1080p.
pub(super) const QUEUED_BYTES: usize = 24 << 20;
const MAX_QUEUED_FRAMES: usize = 64;

/// A file of the picture alone.
pub(super) struct PictureFile {
    pub file: Scratch,
    /// In seconds.
    pub length: f64,
    /// When the last frame begins, if the file is wrong about how long that lasts. ffmpeg takes a
    /// frame's length from the next one's time, and gives the last the usual length.
    pub unusual_last: Option<f64>,
}

/// A frame's planes, and the time in ticks at which it begins.
#[derive(Clone)]
struct Frame {
    time: u64,
    planes: Arc<Vec<u8>>,
}

pub(super) struct Encoder {
    coding: Coding,
    process: Process,
    file: Scratch,
    to_write: Sender<Frame>,
    /// Has a message for each frame that has been written.
    written: Receiver<()>,
    queued: usize,
    clock: Clock,
    /// When the frames so far end, in ticks.
    end: u64,
    last: Option<Frame>,
}

impl Encoder {
    /// For planes of this `size`.
    pub fn start(coding: Coding, size: Shape) -> Result<Self> {
        let (its_end, mut pipe) = process::pipe()?;
        let mut command = ffmpeg::command("ffmpeg");
        command.args(["-protocol_whitelist", "pipe", "-f", "nut", "-i", "pipe:0"]).stdin(its_end);
        let file = coding.add_output(&mut command)?;
        let process = Process::start(command)?;

        let ticks_a_second = coding.timescale.ticks_a_second;
        let header =
            nut::file_header(size, coding.has_alpha, ticks_a_second, coding.timescale.usual_ticks);
        let (to_write, frames) = mpsc::channel();
        let (tell, written) = mpsc::channel();
        let write = move || -> io::Result<()> {
            pipe.write_all(&header)?;
            for Frame { time, planes } in frames {
                pipe.write_all(&nut::frame_header(time, planes.len()))?;
                pipe.write_all(&planes)?;
                let _ = tell.send(());
            }
            Ok(())
        };
        // If ffmpeg stops reading, it knows why.
        process::spawn(|| drop(write()))?;
        let clock = Clock::new(ticks_a_second as f64);
        Ok(Self { coding, process, file, to_write, written, queued: 0, clock, end: 0, last: None })
    }

    /// Adds the next frame. Its `planes` are not made if it is too short to be shown.
    pub fn add(
        &mut self,
        delay: Delay,
        planes: impl FnOnce() -> Result<Vec<u8>>,
        runtime: &Runtime<'_>,
    ) -> Result<()> {
        let start = self.end;
        self.end = start.saturating_add(self.clock.ticks(Delay::from_nanos(delay.nanos())));
        let shortest = self.coding.timescale.ticks_a_second.div_ceil(MAX_FPS);
        let time =
            self.last.as_ref().map_or(0, |last| start.max(last.time.saturating_add(shortest)));
        if self.last.is_some() && time >= self.end {
            let message = format!(
                "a video file has at most {MAX_FPS} frames a second, so some were dropped to keep the pace"
            );
            runtime.report.warn(WarningKind::FramesDropped, message);
            return Ok(());
        }
        let planes = Arc::new(runtime.stage("encode", planes)?);
        runtime.stage("write", || self.send(Frame { time, planes }, runtime))
    }

    fn send(&mut self, frame: Frame, runtime: &Runtime<'_>) -> Result<()> {
        let room = (QUEUED_BYTES / frame.planes.len()).clamp(1, MAX_QUEUED_FRAMES);
        while self.queued > room {
            if process::receive(&self.written, runtime)?.is_none() {
                let exit = self.process.finish(runtime)?;
                return Err(ffmpeg::unfinished(
                    exit.of_writing(&self.file, self.coding.container)?,
                ));
            }
            self.queued -= 1;
        }
        self.queued += 1;
        self.last = Some(frame.clone());
        let _ = self.to_write.send(frame);
        Ok(())
    }

    pub fn finish(mut self, runtime: &Runtime<'_>) -> Result<PictureFile> {
        let Coding { container, timescale, has_timing_flags, .. } = self.coding;
        let last = self.last.take().ok_or_else(|| Error::internal("no frame was made"))?;
        let end = self.end.max(last.time + timescale.ticks_a_second.div_ceil(MAX_FPS));
        let is_unusual = (end - last.time).abs_diff(timescale.usual_ticks) > 1;
        let unusual_last = (is_unusual && has_timing_flags).then(|| timescale.seconds(last.time));
        // An older ffmpeg cannot be told a frame's length, so a long one is shown a second time.
        if !has_timing_flags && end - last.time > timescale.usual_ticks * 3 / 2 {
            self.send(Frame { time: end - timescale.usual_ticks, ..last }, runtime)?;
        }

        let Self { mut process, file, to_write, written, queued, .. } = self;
        drop(to_write);
        let errors = process.finish(runtime)?.of_writing(&file, container)?;
        // It has read only our frames, so any error was in the writing.
        if errors.is_some() || written.iter().count() < queued {
            return Err(ffmpeg::unfinished(errors));
        }
        Ok(PictureFile { file, length: timescale.seconds(end), unusual_last })
    }
}

impl PictureFile {
    /// The same frames in a new file. `coding` is this one's, but for its rate factor.
    pub fn encode_again(&self, coding: &Coding, runtime: &Runtime<'_>) -> Result<Self> {
        let mut command = ffmpeg::command("ffmpeg");
        coding.add_input(&mut command, &self.file);
        let file = coding.add_output(&mut command)?;
        match Process::start(command)?.finish(runtime)?.of_writing(&file, coding.container)? {
            None => Ok(Self { file, ..*self }),
            errors => Err(ffmpeg::unfinished(errors)),
        }
    }
}
