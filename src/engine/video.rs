//! What the engine offers to `video/`, which reads and writes video files by another program.

use std::sync::Arc;

use super::chain::Chain;
use super::destination::{Destination, receive_here};
use super::ending::Ending;
use super::job::Given;
use super::run::{Feed, Opened};
use super::{Engine, Job, Outcome};
use crate::backend::Backend;
use crate::decode::track::VideoFile;
use crate::encode::Encoding;
use crate::ops::Prepared;
use crate::pixels::{Delay, Interval, Rows, Shape};
use crate::runtime::{Result, Runtime};
use crate::stream::{Header, HostBatch};

/// How a job plays a video file. Its sound must be played in the same way.
#[derive(Clone, Copy)]
pub(crate) struct Playback {
    /// The part of the file that is kept.
    pub time: Interval,
    /// Whether the job goes on to the file's end, where the sound may outlast the picture.
    pub has_no_end: bool,
    pub speed: f64,
    pub is_reversed: bool,
}

impl Playback {
    pub fn is_unchanged(&self) -> bool {
        self.time.start == 0 && self.has_no_end && self.speed == 1.0 && !self.is_reversed
    }
}

/// What a sink is told of a job's input.
pub(crate) struct InputFacts {
    pub may_show_transparency: bool,
    pub is_gif: bool,
    /// These two are `None` unless the input is a video file.
    pub playback: Option<Playback>,
    pub video: Option<Arc<dyn VideoFile>>,
}

/// Takes a job's frames, which are sRGB with 8 bits a channel. Its methods are called in this order.
pub(crate) trait VideoSink {
    /// The bytes of frames that may wait in it.
    fn queued_bytes(&self) -> u64;
    fn start(&mut self, input: InputFacts, output: &Header, runtime: &Runtime<'_>) -> Result<()>;
    fn add(
        &mut self,
        rows: &dyn Rows,
        frame: usize,
        delay: Delay,
        runtime: &Runtime<'_>,
    ) -> Result<()>;
    /// The job has let go of its backend by now.
    fn finish(&mut self, runtime: &Runtime<'_>) -> Result<()>;
}

impl<'a, R> Job<'a, R> {
    pub(crate) fn of_video(engine: &Engine, file: Arc<dyn VideoFile>) -> Self {
        Self::new(engine, Given::Video(file))
    }

    pub(crate) fn feed(self, encoding: Encoding, sink: &mut dyn VideoSink) -> Result<Outcome<()>> {
        let has_no_end = self.spec.decoding.selection()?.has_no_end();
        self.with_opened(|job| feed(job, has_no_end, encoding, sink))
    }
}

fn feed(
    job: Opened<'_>,
    has_no_end: bool,
    encoding: Encoding,
    sink: &mut dyn VideoSink,
) -> Result<Outcome<()>> {
    let runtime = job.runtime.clone();
    let input = facts(&job, has_no_end)?;
    let outcome = Sink { encoding, sink, input: Some(input), given: 0 }.receive(job)?;
    runtime.stage("finish", || sink.finish(&runtime))?;
    let made = Shape::still(outcome.width, outcome.height).times(outcome.frames);
    Ok(Outcome { uv: outcome.uv, ..Outcome::new(((), made), outcome.device, &runtime) })
}

fn facts(job: &Opened<'_>, has_no_end: bool) -> Result<InputFacts> {
    let Feed::Host(selected) = &job.feed else {
        return Ok(InputFacts {
            may_show_transparency: true,
            is_gif: false,
            playback: None,
            video: None,
        });
    };
    let mut playback =
        selected.time.map(|time| Playback { time, has_no_end, speed: 1.0, is_reversed: false });
    for operation in &job.operations {
        if let (Some(playback), Prepared::Retime(retime)) = (&mut playback, operation) {
            playback.speed *= retime.speed.0;
            playback.is_reversed ^= retime.reverse;
        }
    }
    let may_show_transparency = selected.may_show_transparency(&job.runtime)?;
    let is_gif = selected.lzw_data().is_some();
    Ok(InputFacts { may_show_transparency, is_gif, playback, video: job.video.clone() })
}

struct Sink<'s> {
    encoding: Encoding,
    sink: &'s mut dyn VideoSink,
    /// `None` once the sink has been started.
    input: Option<InputFacts>,
    /// The number of frames that the sink has had.
    given: usize,
}

impl<'a> Destination<'a> for Sink<'_> {
    type Value = ();

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Video(self.encoding, self.sink.queued_bytes())
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<((), Shape)> {
        let backend = chain.backend.clone();
        let runtime = backend.runtime();
        let mut output = chain.open()?;
        if let Some(input) = self.input.take() {
            self.sink.start(input, output.header(), runtime)?;
        }
        output.download(|HostBatch { rows, delays, first }| {
            let new = delays.into_iter().enumerate().skip(self.given.saturating_sub(first));
            for (frame, delay) in new {
                self.sink.add(&*rows, frame, delay, runtime)?;
                self.given += 1;
            }
            Ok(())
        })?;
        Ok(((), output.made()))
    }
}
