//! A video file, as the input of jobs.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use super::abilities::Question;
use super::decoder::{self, Decoder, Decoding};
use super::picture::Picture;
use super::probe::{Probe, Stream};
use super::scratch::Scratch;
use super::timestamps::Lister;
use super::{Container, ffmpeg};
use crate::decode::track::{Track, VideoFile};
use crate::decode::{Listing, Reader};
use crate::engine::{Engine, EngineBuilder, Job};
use crate::options::ColorMatrix;
use crate::pixels::{Selection, Timeline};
use crate::runtime::{Error, Limits, Result, Runtime};

/// A video file. Nothing is read until a job runs, and clones share what has been.
#[derive(Clone)]
pub struct Video(Arc<File>);

struct File {
    path: PathBuf,
    container: Container,
    probe: OnceLock<Probe>,
    origin: OnceLock<f64>,
    _copy: Option<Scratch>,
}

impl Video {
    /// The file at `path`, which another process must be able to open.
    pub fn of_file(path: &Path, container: Container) -> Self {
        Self::new(path.into(), container, None)
    }

    /// A video's index may come last, so all of it is kept in a temporary file.
    pub fn of_pipe(pipe: impl Read, container: Container, limits: &Limits) -> Result<Self> {
        let mut copy = Scratch::new()?;
        let mut pipe = pipe.take(limits.temporary_file().max.saturating_add(1));
        let bytes = io::copy(&mut pipe, &mut copy.file);
        let bytes =
            bytes.map_err(|error| Error::io("cannot copy it to a temporary file", error))?;
        limits.check_stream(bytes, true)?;
        Ok(Self::new(copy.path.clone(), container, Some(copy)))
    }

    fn new(path: PathBuf, container: Container, copy: Option<Scratch>) -> Self {
        Self(Arc::new(File {
            path,
            container,
            probe: OnceLock::new(),
            origin: OnceLock::new(),
            _copy: copy,
        }))
    }

    /// The kind of file.
    pub fn container(&self) -> Container {
        self.0.container
    }

    /// A job with no operation yet. `R` is only for a caller whose other jobs have readers.
    pub fn job<'a, R>(&self, engine: &Engine) -> Job<'a, R> {
        Job::of_video(engine, Arc::new(self.clone()))
    }

    pub(super) fn add_as_input(&self, command: &mut Command) {
        ffmpeg::add_input(command, &self.0.path, ffmpeg::demuxer(self.0.container));
    }

    /// Its tracks, and the time in seconds at which its picture starts, once a job has opened it.
    pub(super) fn described(&self) -> Result<(&Probe, f64)> {
        let described = self.0.probe.get().zip(self.0.origin.get().copied());
        described.ok_or_else(|| Error::internal("a video's sound was asked for before its picture"))
    }

    fn ffprobe(&self, limits: &Limits) -> Command {
        let mut command = ffmpeg::command("ffprobe");
        command.arg("-max_pixels").arg(max_pixels(limits).to_string());
        self.add_as_input(&mut command);
        command
    }

    fn probe(&self, runtime: &Runtime<'_>) -> Result<&Probe> {
        if let Some(probe) = self.0.probe.get() {
            return Ok(probe);
        }
        let probe = Probe::run(self.ffprobe(&runtime.limits), runtime)?;
        Ok(self.0.probe.get_or_init(|| probe))
    }
}

impl EngineBuilder {
    /// Whether jobs may read MP4, MOV, WebM and their relatives, for which they start `ffprobe` and
    /// `ffmpeg`. One that is not a regular file goes to a temporary file first. It needs the `video`
    /// feature. Default: no.
    ///
    /// ```no_run
    /// use frameseam::{Composite, Engine, Format, Input};
    ///
    /// let engine = Engine::builder().video(true).build()?;
    /// let poster = engine.composite(Input::file("clip.mp4"), &Composite::new().width(640)).range(..1);
    /// poster.save(Format::Jpeg, "poster.jpg")?;
    /// # Ok::<(), frameseam::Error>(())
    /// ```
    pub fn video(mut self, is_allowed: bool) -> Self {
        self.video = is_allowed.then_some(open_if_video);
        self
    }
}

fn open_if_video(
    reader: &mut Reader<'_>,
    path: Option<&Path>,
    runtime: &Runtime<'_>,
) -> Result<Option<Arc<dyn VideoFile>>> {
    let Some(container) = Container::of_stream(|bytes| reader.peek(bytes, runtime))? else {
        return Ok(None);
    };
    // Another process would not find our descriptors by their names, such as /dev/stdin.
    let video = match path.and_then(|path| path.canonicalize().ok()).filter(|it| it.is_file()) {
        Some(path) => Video::of_file(&path, container),
        None => Video::of_pipe(reader.rest(runtime), container, &runtime.limits)?,
    };
    Ok(Some(Arc::new(video)))
}

/// For ffmpeg, which allocates each frame before we hear of its size. It counts the padding that
/// codecs add, so this is only a bound, and the job holds the limit itself.
fn max_pixels(limits: &Limits) -> u64 {
    limits.frame_pixels.saturating_mul(2).clamp(1 << 20, i32::MAX as u64)
}

/// WebM keeps alpha in a second stream beside each frame, which only libvpx's decoders read.
fn alpha_decoder(codec: &str) -> Option<&'static str> {
    match codec {
        "vp8" => Some("libvpx"),
        "vp9" => Some("libvpx-vp9"),
        _ => None,
    }
}

/// The decoder to name, if the track has a stream of alpha that can be read.
fn choose_decoder(
    track: &Stream,
    ignored: &mut Vec<String>,
    runtime: &Runtime<'_>,
) -> Result<Option<&'static str>> {
    if track.tag("alpha_mode") != Some("1") {
        return Ok(None);
    }
    let Some(decoder) = alpha_decoder(&track.codec_name) else { return Ok(None) };
    if Question::ask()?.answer(runtime)?.has_decoder(decoder) {
        return Ok(Some(decoder));
    }
    ignored.push("the video's transparency is left out, since this ffmpeg lacks libvpx".into());
    Ok(None)
}

impl VideoFile for Video {
    fn open(
        &self,
        selection: Selection,
        matrix: Option<ColorMatrix>,
        runtime: &Runtime<'_>,
    ) -> Result<(Listing, Track)> {
        let limits = runtime.limits.for_video();
        let file = std::fs::metadata(&self.0.path);
        limits
            .check_stream(file.map_err(|error| Error::io("cannot read it", error))?.len(), false)?;
        // The two programs start side by side.
        let lister = Lister::start(self.ffprobe(&limits))?;
        let probe = self.probe(runtime)?;
        let track = probe.picture()?;
        let mut ignored = Vec::new();
        let codec = choose_decoder(track, &mut ignored, runtime)?;
        let picture = Picture::of(probe, track, codec.is_some(), matrix);
        let layout = picture.layout;
        limits.check_input(layout.size())?;
        let timestamps =
            lister.finish(probe, self.0.container, selection, layout.size(), runtime)?;
        self.0.origin.get_or_init(|| timestamps.origin);

        let timeline = Timeline::looping(timestamps.delays);
        let mut listing = Listing::new(self.0.container.name(), layout.size(), timeline);
        listing.rate = Some(timestamps.rate);
        listing.damage = timestamps.damage;
        listing.is_lossy = true;
        listing.color.grey = picture.is_grey;
        listing.color.no_alpha = !picture.has_alpha;
        listing.ignored = ignored.into_iter().chain(picture.unsupported.clone()).collect();
        listing.set_space(picture.space.clone());
        listing.check(&limits)?;

        let decoding = Rc::new(Decoding {
            video: self.clone(),
            codec,
            max_pixels: max_pixels(&limits),
            picture,
            packets: timestamps.packets,
            time_base: timestamps.time_base,
        });
        let new_decoder = move |end: usize| Box::new(Decoder::new(decoding.clone(), end)) as _;
        let buffered_bytes = decoder::buffered_bytes(layout);
        Ok((listing, Track { layout, buffered_bytes, new_decoder: Box::new(new_decoder) }))
    }
}
