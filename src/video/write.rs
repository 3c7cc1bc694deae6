//! A video file, as the output of a job.

use std::any::Any;
use std::io::{self, Read, Seek, Write};

use super::abilities::Question;
use super::coding::{Codec, Coding, Colors, Timescale};
use super::encoder::{Encoder, QUEUED_BYTES};
use super::mux::{Extras, mux};
use super::sound::{PendingSound, SoundCoding};
use super::{Video, VideoEncoding, budget};
use crate::cpu::pixel::are_opaque;
use crate::cpu::yuv_write::{Chroma, Conversion};
use crate::encode::{Encoding, background};
use crate::engine::video::{InputFacts, VideoSink};
use crate::engine::{Job, Outcome};
use crate::options::Audio;
use crate::pixels::{ColorInfo, Delay, Rows, Shape};
use crate::runtime::{Error, Result, Runtime};
use crate::stream::Header;

/// Where the finished file goes.
pub(super) enum Sink<'o> {
    Writer(&'o mut dyn Write),
    /// It counts against the job's limits and its budget.
    Memory(&'o mut Vec<u8>),
}

/// Runs `job` and writes the file. It waits in a temporary one, since its index comes first but is made last.
pub(super) fn run<R>(
    job: Job<'_, R>,
    encoding: VideoEncoding,
    out: Sink<'_>,
) -> Result<Outcome<()>> {
    let mut writer = Writer { encoding, out, question: Question::ask()?, started: None };
    job.feed(encoding.settings, &mut writer)
}

struct Writer<'o> {
    encoding: VideoEncoding,
    out: Sink<'o>,
    question: Question,
    started: Option<Started>,
}

struct Started {
    picture: PictureWriter,
    extras: Option<Extras>,
    sound: Option<(SoundCoding, PendingSound)>,
}

fn not_started() -> Error {
    Error::internal("a video was given no start")
}

impl VideoSink for Writer<'_> {
    fn queued_bytes(&self) -> u64 {
        QUEUED_BYTES as u64
    }

    fn start(&mut self, input: InputFacts, header: &Header, runtime: &Runtime<'_>) -> Result<()> {
        let VideoEncoding { container, settings: encoding } = self.encoding;
        let abilities = self.question.answer(runtime)?;
        let codec = Codec::choose(container, abilities)?;
        let coding = Coding {
            container,
            codec,
            factor: codec.factor(encoding.quality.unwrap_or(codec.default_quality(input.is_gif))),
            colors: if input.playback.is_some() { Colors::OF_VIDEO } else { Colors::OF_PICTURES },
            has_alpha: false,
            timescale: Timescale::of(header, abilities),
            has_timing_flags: abilities.has_timing_flags,
        };
        let picture = PictureWriter::new(coding, &encoding, &input, header.size)?;
        let mut started = Started { picture, extras: None, sound: None };
        let source =
            input.video.as_deref().and_then(|file| (file as &dyn Any).downcast_ref::<Video>());
        if let (Some(video), Some(playback)) = (source, input.playback) {
            started.extras = Some(Extras::of(video, playback, encoding.keep_metadata, runtime)?);
            if encoding.audio == Audio::Keep {
                let coding = SoundCoding {
                    video: video.clone(),
                    playback,
                    container,
                    bit_rate: None,
                    may_copy: true,
                    has_libopus: abilities.has_encoder("libopus"),
                };
                started.sound = Some((coding.clone(), coding.start(runtime)?));
            }
        }
        self.started = Some(started);
        Ok(())
    }

    fn add(
        &mut self,
        rows: &dyn Rows,
        frame: usize,
        delay: Delay,
        runtime: &Runtime<'_>,
    ) -> Result<()> {
        self.started.as_mut().ok_or_else(not_started)?.picture.add(rows, frame, delay, runtime)
    }

    fn finish(&mut self, runtime: &Runtime<'_>) -> Result<()> {
        let Started { picture, mut extras, sound } = self.started.take().ok_or_else(not_started)?;
        let coding = picture.coding;
        let picture = picture.encoder.ok_or_else(not_started)?.finish(runtime)?;
        if let (Some(extras), Some((coding, pending))) = (&mut extras, sound) {
            extras.sound = Some((coding, pending.wait(runtime)?));
        }
        let joined = mux(&picture, &coding, &mut extras, runtime)?;
        let bytes = joined.as_ref().unwrap_or(&picture.file).bytes()?;
        let mut finished = match self.encoding.settings.max_bytes {
            Some(max_bytes) if bytes > max_bytes => {
                drop(joined);
                budget::fit(picture, coding, &mut extras, bytes, max_bytes, runtime)?
            }
            _ => joined.unwrap_or(picture.file),
        };
        extras.iter().try_for_each(|extras| extras.report(runtime))?;
        finished.file.rewind()?;
        match &mut self.out {
            Sink::Writer(out) => {
                io::copy(&mut finished.file, out)?;
                Ok(out.flush()?)
            }
            Sink::Memory(file) => {
                let bytes = finished.bytes()? as usize;
                runtime.limits.check_held(bytes)?;
                runtime.memory.grow(file, bytes)?;
                Ok(finished.file.read_to_end(file).map(drop)?)
            }
        }
    }
}

/// Turns frames into planes for the encoder, with or without their alpha.
struct PictureWriter {
    coding: Coding,
    /// What shows through the frames if the file has no alpha.
    background: u32,
    /// Whether transparency that a video has is lost, and that is yet to be said.
    must_warn: bool,
    /// `None` until the first frame has shown whether the file needs alpha.
    encoder: Option<Encoder>,
}

impl PictureWriter {
    fn new(coding: Coding, encoding: &Encoding, input: &InputFacts, size: Shape) -> Result<Self> {
        let is_flattened = encoding.background_color().is_some_and(|color| are_opaque(&[color.0]));
        let wants_alpha = input.may_show_transparency && !is_flattened;
        let can_have_alpha = coding.codec == Codec::Vp9;
        let mut writer = Self {
            coding: Coding { has_alpha: wants_alpha && can_have_alpha, ..coding },
            background: background(encoding, &ColorInfo::default()),
            must_warn: wants_alpha && !can_have_alpha && input.playback.is_some(),
            encoder: None,
        };
        // An opaque input may have been given transparent padding.
        let awaits_first_frame = can_have_alpha && !is_flattened && !wants_alpha;
        if !awaits_first_frame {
            writer.encoder = Some(writer.start(size)?);
        }
        Ok(writer)
    }

    fn conversion(&self) -> Conversion {
        let below = (!self.coding.has_alpha).then_some(self.background);
        Conversion { matrix: self.coding.colors.matrix, chroma: Chroma::HalvedEven, below }
    }

    fn start(&self, size: Shape) -> Result<Encoder> {
        Encoder::start(self.coding, self.conversion().size(size))
    }

    fn add(
        &mut self,
        rows: &dyn Rows,
        frame: usize,
        delay: Delay,
        runtime: &Runtime<'_>,
    ) -> Result<()> {
        let size = rows.shape();
        let is_opaque = || (0..size.height as usize).all(|y| are_opaque(rows.row(frame, y)));
        if self.must_warn && !is_opaque() {
            self.must_warn = false;
            let message = "the video's transparency is laid on the background; only WebM keeps it";
            runtime.report.ignored(message);
        }
        let encoder = match self.encoder.take() {
            Some(encoder) => encoder,
            None => {
                self.coding.has_alpha = !is_opaque();
                self.start(size)?
            }
        };
        let conversion = self.conversion();
        self.encoder.insert(encoder).add(
            delay,
            || conversion.planes(&[], rows, frame, runtime),
            runtime,
        )
    }
}
