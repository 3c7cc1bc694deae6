//! From a job's description to a chain of stages on a backend.

use std::io::Cursor;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::chain::Chain;
use super::destination::Destination;
use super::ending::Ending;
use super::fallback::Failures;
use super::input::{Data, Input};
use super::{Engine, Outcome, gpu};
use crate::cpu::Cpu;
use crate::decode::track::VideoFile;
use crate::decode::{Listing, Reader, Selected, Source};
use crate::ops::{self, Conditions, Operation, Pick, Plan, Prepared};
use crate::options::{ColorMode, Decoding};
use crate::pixels::{Delay, Info, Selection};
use crate::runtime::{
    Account, Error, Need, Report, Result, Runtime, Stop, TemporaryShare, Threads,
};
use crate::stream::{Header, Spaces};

/// The choice of a backend takes a stream of unknown length to be this long. Starting CUDA for
/// nothing costs a moment, but the CPU's loss grows with the stream.
pub(super) const LIKELY_FRAMES: usize = 1000;

/// All of a job but its input and its destination.
pub(super) struct Spec<'a> {
    pub engine: Engine,
    pub operations: Vec<Operation>,
    /// It comes after those.
    pub pick: Option<Pick>,
    pub decoding: Decoding,
    pub wants_uv: bool,
    pub stop: Stop,
    pub threads: Threads,
    pub account: Arc<Account>,
    pub report: Report<'a>,
    /// In place of those of frames in memory.
    pub delays: Option<Vec<Delay>>,
    /// Whether the caller has said that the input is lossy.
    pub is_lossy: bool,
    /// It counts from the job's start.
    pub timeout: Option<Duration>,
    /// The start of its input, if a batch call has decoded that together with others'.
    pub head_start: Option<gpu::HeadStart>,
}

impl<'a> Spec<'a> {
    pub fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            operations: Vec::new(),
            pick: None,
            decoding: Decoding::default(),
            wants_uv: false,
            stop: Stop::default(),
            threads: engine.0.threads.clone(),
            account: Arc::new(Account::new(engine.budget())),
            report: Report::default(),
            delays: None,
            is_lossy: false,
            timeout: None,
            head_start: None,
        }
    }

    /// Starts the job's clock, and moves its report into its runtime.
    pub fn start(&mut self) -> Runtime<'a> {
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.stop.deadline = self.stop.deadline.into_iter().chain(deadline).min();
        Runtime {
            limits: self.engine.0.limits,
            ignores_orientation: self.decoding.no_orient,
            prefers_thumbnail: self.decoding.prefers_thumbnail,
            temporary: Arc::new(TemporaryShare::new(self.engine.0.temporary.clone())),
            report: std::mem::take(&mut self.report),
            ..Runtime::new(self.stop.clone(), self.threads.clone(), self.account.clone())
        }
    }

    /// What the job is called in traces.
    pub fn name(&self) -> &'static str {
        match &self.operations[..] {
            [] => "composite",
            [only] => only.name(),
            [..] => "chain",
        }
    }
}

/// What a job reads.
pub(super) enum Origin<'a> {
    Input(Input<'a>),
    Reader(Reader<'a>),
    /// Files to join, and the delay of the stills among them.
    Several(Vec<Reader<'a>>, Delay),
    Video(Arc<dyn VideoFile>),
}

impl Origin<'_> {
    /// The same, but that a video file is known as one if the engine may read those.
    fn with_video_told(self, engine: &Engine, runtime: &Runtime<'_>) -> Result<Self> {
        let Some(open_video) = engine.0.video else { return Ok(self) };
        let (mut reader, path) = match self {
            Self::Reader(reader) => (reader, None),
            Self::Input(Input { data: Data::File(path), .. }) => (Reader::open(path)?, Some(path)),
            Self::Input(Input { data: Data::Encoded(bytes), .. }) => {
                let mut reader = Reader::Seekable(Box::new(Cursor::new(bytes)));
                return Ok(open_video(&mut reader, None, runtime)?.map_or(self, Self::Video));
            }
            Self::Input(_) | Self::Several(..) | Self::Video(_) => return Ok(self),
        };
        Ok(open_video(&mut reader, path, runtime)?.map_or(Self::Reader(reader), Self::Video))
    }
}

/// The frames that a job starts from.
pub(super) enum Feed<'a> {
    Host(Selected<'a>),
    Device(&'a gpu::DeviceFrames, Header, Selection),
}

impl Feed<'_> {
    fn header(&self) -> &Header {
        match self {
            Self::Host(selected) => &selected.header,
            Self::Device(_, header, _) => header,
        }
    }
}

/// A job whose input's headers have been read.
pub(super) struct Opened<'a> {
    pub engine: Engine,
    pub feed: Feed<'a>,
    /// The input, if it is a video file.
    pub video: Option<Arc<dyn VideoFile>>,
    pub operations: Vec<Prepared>,
    pub wants_srgb: bool,
    pub wants_uv: bool,
    pub ending: Ending,
    pub runtime: Arc<Runtime<'a>>,
    pub head_start: Option<gpu::HeadStart>,
    /// What it has yet to reserve, once its ending is known.
    pub need: Need,
    pub failures: Failures,
}

impl<'a> Opened<'a> {
    pub fn new(origin: Origin<'a>, mut spec: Spec<'a>) -> Result<Self> {
        let mut runtime = spec.start();
        let Spec {
            engine, operations, pick, decoding, wants_uv, delays, is_lossy, head_start, ..
        } = spec;
        runtime.report.strict = decoding.strict;
        let selection = decoding.selection()?;
        let mut operations = ops::prepare(operations, &runtime)?;
        operations.extend(pick.map(Prepared::Pick));
        let rewinds = operations.iter().any(Prepared::reads_twice);
        let origin = origin.with_video_told(&engine, &runtime)?;
        let video = if let Origin::Video(file) = &origin { Some(file.clone()) } else { None };
        let feed = runtime.stage("parse", || {
            let mut headers = open(origin, &decoding, rewinds, &runtime)?;
            if let Some(delays) = delays {
                headers.set_delays(delays)?;
            }
            match headers {
                Headers::Host(mut source) => {
                    if let Some(matrix) = decoding.input_matrix {
                        source.overrule_matrix(matrix);
                    }
                    source.select(selection, &runtime).map(Feed::Host)
                }
                Headers::Device(frames, listing) => {
                    let (header, selection) = listing.select(selection, &runtime)?;
                    Ok(Feed::Device(frames, header, selection))
                }
            }
        })?;
        if let Feed::Host(selected) = &feed
            && selected.photo().is_some()
        {
            ops::fold_crops(&mut operations, selected.header.shape());
        }
        runtime.limits = feed.header().limits(runtime.limits);
        let mut opened = Self {
            engine,
            feed,
            video,
            operations,
            wants_srgb: decoding.color == ColorMode::Srgb,
            wants_uv,
            ending: Ending::Nothing,
            runtime: Arc::new(runtime),
            head_start,
            need: Need::default(),
            failures: Failures::default(),
        };
        opened.input_mut().is_lossy |= is_lossy;
        Ok(opened)
    }

    pub fn input(&self) -> &Header {
        self.feed.header()
    }

    pub fn input_mut(&mut self) -> &mut Header {
        match &mut self.feed {
            Feed::Host(selected) => &mut selected.header,
            Feed::Device(_, header, _) => header,
        }
    }

    pub fn conditions(&self) -> Conditions {
        let mut capacity = self.ending.capacity();
        if self.wants_srgb {
            capacity.spaces = Spaces::Srgb;
        }
        Conditions {
            limits: self.runtime.limits,
            capacity,
            threads: self.runtime.workers.count() as u64,
            wants_uv: self.wants_uv,
            assumed_frames: LIKELY_FRAMES,
        }
    }

    /// Also checks the job against the limits.
    pub fn plan(&self) -> Result<Plan> {
        Plan::new(&self.operations, self.input(), self.conditions())
    }

    /// Tells the report how much work there is, for its progress.
    pub fn announce(&self, plan: &Plan) {
        let seams = plan.stages.iter().filter_map(|stage| Some(stage.carving?.seams));
        match self.input().count().and(plan.output().count()) {
            Some(frames) => self.runtime.report.expect(frames as u64 + seams.sum::<u64>()),
            None => self.runtime.report.expect_no_end(),
        }
    }

    /// Runs the job on the backend that suits it.
    pub fn run<D: Destination<'a>>(mut self, destination: D) -> Result<Outcome<D::Value>> {
        let plan = self.plan_within_budget(destination.ending())?;
        self.ending.check(plan.output().count())?;
        gpu::run(self, &plan, destination)
    }

    pub fn run_on_cpu<D: Destination<'a>>(
        self,
        plan: &Plan,
        destination: &mut D,
    ) -> Result<Outcome<D::Value>> {
        self.reserve(self.need.on_cpu)?;
        let backend = Rc::new(Cpu::new(self.runtime.clone()));
        let chain = Chain::new(self, plan, backend.clone(), |feed| match feed {
            Feed::Host(selected) => Ok(selected.stream(backend, None)),
            Feed::Device(..) => Err(needs_a_gpu()),
        });
        chain?.run(None, |chain| destination.deliver(chain))
    }
}

pub(super) fn needs_a_gpu() -> Error {
    Error::options("device frames need a GPU, but the engine's backend is the CPU")
}

/// What is known of an input before a job picks its frames.
enum Headers<'a> {
    Host(Box<Source<'a>>),
    Device(&'a gpu::DeviceFrames, Box<Listing>),
}

impl Headers<'_> {
    /// A file keeps its own.
    fn set_delays(&mut self, delays: Vec<Delay>) -> Result<()> {
        let listing = match self {
            Self::Host(source) => match &mut **source {
                Source::Memory(listing, _) => listing,
                Source::Paged(_) | Source::Video(_) | Source::Track(..) => return Ok(()),
            },
            Self::Device(_, listing) => listing,
        };
        let (frames, given) = (listing.timeline.delays.len(), delays.len());
        if frames != given {
            return Err(Error::options(format!("there are {frames} frames, but {given} delays")));
        }
        listing.timeline.delays = delays;
        Ok(())
    }
}

fn open<'a>(
    origin: Origin<'a>,
    decoding: &Decoding,
    rewinds: bool,
    runtime: &Runtime<'_>,
) -> Result<Headers<'a>> {
    let host = |source: Source<'a>| Headers::Host(Box::new(source));
    let input = match origin {
        Origin::Input(input) => input,
        Origin::Reader(reader) => {
            return Source::of_reader(reader, rewinds, runtime).map(host);
        }
        Origin::Several(readers, delay) => {
            return Source::of_several(readers, delay, runtime).map(host);
        }
        Origin::Video(file) => {
            let (listing, track) =
                file.open(decoding.selection()?, decoding.input_matrix, runtime)?;
            return Ok(host(Source::Track(listing, track)));
        }
    };
    Ok(match input.data {
        Data::Encoded(bytes) => host(Source::of_bytes(bytes, runtime)?),
        Data::File(path) => host(Source::of_reader(Reader::open(path)?, rewinds, runtime)?),
        Data::Memory(memory) => host(Source::of_memory(memory, input.delay, &runtime.limits)?),
        Data::Device(frames) => {
            Headers::Device(frames, gpu::list(frames, input.delay, &runtime.limits)?.into())
        }
    })
}

pub(super) fn info(origin: Origin<'_>, mut spec: Spec<'_>) -> Result<Info> {
    let runtime = spec.start();
    let origin = origin.with_video_told(&spec.engine, &runtime)?;
    match open(origin, &Decoding::default(), false, &runtime)? {
        Headers::Host(source) => source.info(&runtime),
        Headers::Device(_, listing) => Ok(listing.info()),
    }
}
