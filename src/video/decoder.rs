//! Has ffmpeg decode a video, and matches its frames to those that the container lists.
//!
//! A listed frame that ffmpeg does not give, as in a damaged file, shows the picture before it. The
//! timing then holds, as it does in a player.
//!
//! ffmpeg's padding filter copies every frame, which costs a quarter of its speed. So it starts
//! without that, and is started again with it if a frame of another shape comes.

use std::io::{self, BufReader};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, Sender};

use super::nut::{self, Found};
use super::picture::Picture;
use super::process::{self, Process};
use super::timestamps::{MAX_REORDERING, Packet};
use super::{Video, ffmpeg};
use crate::decode::planes::FrameLayout;
use crate::decode::track::FrameDecoder;
use crate::runtime::{Error, Result, Runtime};

/// ffmpeg may run this far ahead of the job. That is a batch of 1080p.
const AHEAD_BYTES: usize = 24 << 20;
const MAX_AHEAD_FRAMES: usize = 64;
/// ffmpeg decodes about this many pixels in the time that it takes to start again.
const RESTART_PIXELS: usize = 200_000_000;
/// It starts this many frames early, so that there is a picture to show if the wanted one is missing.
const LEAD_FRAMES: usize = 2;

fn frames_ahead(layout: FrameLayout) -> usize {
    (AHEAD_BYTES / layout.bytes()).clamp(1, MAX_AHEAD_FRAMES)
}

/// Besides those that wait, one frame is being read, one comes next, and one is being shown.
pub(super) fn buffered_bytes(layout: FrameLayout) -> u64 {
    ((frames_ahead(layout) + 3) * layout.bytes()) as u64
}

/// What it takes to start ffmpeg on a video.
pub(super) struct Decoding {
    pub video: Video,
    /// The decoder, if ffmpeg's own choice will not do.
    pub codec: Option<&'static str>,
    pub max_pixels: u64,
    pub picture: Picture,
    pub packets: Vec<Packet>,
    pub time_base: (u32, u32),
}

/// Its time is in the track's ticks.
struct Frame {
    time: i64,
    bytes: Vec<u8>,
}

/// From the thread that reads the pipe. Only a frame is followed by more.
enum Message {
    Frame(Frame),
    OtherShape,
    Failed(io::Error),
}

impl Decoding {
    /// Starts ffmpeg on the frames from `first` up to `end`.
    fn start(&self, first: usize, end: usize, pads: bool) -> Result<Run> {
        let (above, below) = self.time_base;
        let time_of = |frame: usize| self.packets[frame].time;
        let mut command = ffmpeg::command("ffmpeg");
        command.arg("-copyts").arg("-max_pixels").arg(self.max_pixels.to_string());
        if let Some(codec) = self.codec {
            command.args(["-c:v", codec]);
        }
        // Files are indexed by when frames are decoded, which may be well before they are shown.
        let earlier = first.saturating_sub(LEAD_FRAMES + MAX_REORDERING);
        if earlier > 0 {
            let seconds = time_of(earlier) as f64 * f64::from(above) / f64::from(below);
            ffmpeg::add_seek(&mut command, seconds);
        }
        self.video.add_as_input(&mut command);
        // The pipe has no room for times below 0, so they count from the first that it carries.
        let zero = time_of(first.saturating_sub(LEAD_FRAMES));
        let until = self.packets.get(end).map(|next| format!(":end_pts={}", next.time));
        let filters = format!(
            "trim=start_pts={zero}{},setpts=PTS-({zero}),{}",
            until.unwrap_or_default(),
            self.picture.filters(pads)
        );
        command.args([
            "-map",
            "0:V:0",
            "-map_metadata",
            "-1",
            "-map_chapters",
            "-1",
            "-vf",
            &filters,
        ]);
        command.args([
            "-noautoscale",
            "-enc_time_base",
            &format!("{above}/{below}"),
            "-c:v",
            "rawvideo",
        ]);
        let (pipe, its_end) = process::pipe()?;
        command.args(["-write_index", "0", "-f", "nut", "pipe:1"]).stdout(its_end);
        let (process, eraser) = Process::with_log_eraser(command)?;

        // A decoder that starts midway may complain of frames from before its start.
        let mut eraser = (earlier > 0).then_some(eraser);
        let layout = self.picture.layout;
        let time_base = self.time_base;
        let (filled, frames) = mpsc::sync_channel(frames_ahead(layout));
        let (emptied, spare) = mpsc::channel::<Vec<u8>>();
        process::spawn(move || {
            let mut reader = nut::Reader::new(BufReader::new(pipe), time_base);
            loop {
                let mut bytes = spare.try_recv().unwrap_or_else(|_| vec![0; layout.bytes()]);
                let time = match reader.read_frame(&mut bytes) {
                    Ok(Found::Frame { time }) => zero.saturating_add(time),
                    Ok(Found::End) => return,
                    // If ffmpeg has broken off, it knows why.
                    Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return,
                    Ok(Found::OtherSize) => {
                        let _ = filled.send(Message::OtherShape);
                        // The pipe stays open until the run is over, or ffmpeg would log an error.
                        return spare.iter().for_each(drop);
                    }
                    Err(error) => return drop(filled.send(Message::Failed(error))),
                };
                if let Some(eraser) = eraser.take() {
                    eraser.erase();
                }
                if filled.send(Message::Frame(Frame { time, bytes })).is_err() {
                    return;
                }
            }
        })?;
        Ok(Run {
            process,
            frames,
            emptied,
            coming: None,
            shown: None,
            next: first,
            has_reported: false,
            has_changed_shape: false,
        })
    }
}

/// One run of ffmpeg.
struct Run {
    process: Process,
    frames: Receiver<Message>,
    /// Takes buffers back. Fresh memory would cost as much as the reading.
    emptied: Sender<Vec<u8>>,
    /// A frame that has been received before its time.
    coming: Option<Frame>,
    shown: Option<Rc<Frame>>,
    /// The number of the listed frame after the last that was asked for.
    next: usize,
    has_reported: bool,
    has_changed_shape: bool,
}

impl Run {
    /// The last frame that begins at `time` or before, or else the first of all. `None` if the video
    /// changes shape first.
    fn frame_at(&mut self, time: i64, runtime: &Runtime<'_>) -> Result<Option<Rc<Frame>>> {
        while self.shown.as_ref().is_none_or(|shown| shown.time < time) {
            let Some(frame) = self.receive(runtime)? else { break };
            if frame.time > time && self.shown.is_some() {
                self.coming = Some(frame);
                break;
            }
            if let Some(passed) = self.shown.replace(Rc::new(frame)) {
                self.recycle(passed);
            }
        }
        if self.has_changed_shape {
            return Ok(None);
        }
        self.shown.clone().map(Some).ok_or_else(|| {
            let cause = self.process.errors().map(|errors| format!(": {errors}"));
            Error::input(format!("ffmpeg decoded no frame{}", cause.unwrap_or_default()))
        })
    }

    /// `None` once ffmpeg has ended well, or the video has changed shape.
    fn receive(&mut self, runtime: &Runtime<'_>) -> Result<Option<Frame>> {
        if let Some(frame) = self.coming.take() {
            return Ok(Some(frame));
        }
        match process::receive(&self.frames, runtime)? {
            Some(Message::Frame(frame)) => Ok(Some(frame)),
            Some(Message::OtherShape) => {
                self.has_changed_shape = true;
                Ok(None)
            }
            Some(Message::Failed(error)) => Err(Error::io("cannot read ffmpeg's frames", error)),
            None => self.process.finish(runtime)?.of_reading().map(|_| None),
        }
    }

    fn recycle(&self, frame: Rc<Frame>) {
        if let Some(frame) = Rc::into_inner(frame) {
            let _ = self.emptied.send(frame.bytes);
        }
    }

    /// Lets ffmpeg end, so that all of its errors are known.
    fn drain(&mut self, runtime: &Runtime<'_>) -> Result<()> {
        while self.receive(runtime)?.is_some() {}
        Ok(())
    }

    /// `is_frozen` says that many frames in a row have been missing.
    fn report_damage(&mut self, is_frozen: bool, runtime: &Runtime<'_>) -> Result<()> {
        let missing =
            || is_frozen.then(|| format!("frames before frame {} are missing", self.next));
        let errors = self.process.errors().or_else(missing).filter(|_| !self.has_reported);
        self.has_reported |= errors.is_some();
        ffmpeg::report_damage(errors, runtime)
    }
}

pub(super) struct Decoder {
    decoding: Rc<Decoding>,
    /// No frame from this number on is wanted.
    end: usize,
    run: Option<Run>,
    pads: bool,
    /// The frames that were last asked for.
    batch: Vec<Rc<Frame>>,
}

impl Decoder {
    pub fn new(decoding: Rc<Decoding>, end: usize) -> Self {
        Self { decoding, end, run: None, pads: false, batch: Vec::new() }
    }

    /// Whether `run` should go on to this frame. A new one would start at a key frame near to it.
    fn is_on_the_way(&self, run: &Run, frame: usize) -> bool {
        let Some(between) = self.decoding.packets.get(run.next..frame) else { return false };
        let before = &between[..between.len().saturating_sub(LEAD_FRAMES + MAX_REORDERING)];
        let skipped = before.iter().rposition(|packet| packet.is_key).unwrap_or(0);
        skipped.saturating_mul(self.decoding.picture.layout.size().pixels()) < RESTART_PIXELS
    }

    fn frame(&mut self, number: usize, runtime: &Runtime<'_>) -> Result<Rc<Frame>> {
        let mut run = match self.run.take().filter(|run| self.is_on_the_way(run, number)) {
            Some(run) => run,
            None => self.decoding.start(number, self.end, self.pads)?,
        };
        let packets = &self.decoding.packets;
        let Some(frame) = run.frame_at(packets[number].time, runtime)? else {
            drop(run);
            if std::mem::replace(&mut self.pads, true) {
                return Err(Error::input(format!(
                    "ffmpeg gives frame {number} in an unexpected size"
                )));
            }
            return self.frame(number, runtime);
        };
        run.next = number + 1;
        if run.next == self.end {
            run.drain(runtime)?;
        }
        // An intact file may list a few packets that are no frames of their own.
        let is_frozen = frame.time < packets[number.saturating_sub(MAX_REORDERING)].time;
        run.report_damage(is_frozen, runtime)?;
        self.run = Some(run);
        Ok(frame)
    }
}

impl FrameDecoder for Decoder {
    fn decode(&mut self, numbers: &[usize], runtime: &Runtime<'_>) -> Result<Vec<&[u8]>> {
        if let Some(run) = &self.run {
            self.batch.drain(..).for_each(|frame| run.recycle(frame));
        }
        for &number in numbers {
            let frame = self.frame(number, runtime)?;
            self.batch.push(frame);
        }
        Ok(self.batch.iter().map(|frame| &frame.bytes[..]).collect())
    }
}
