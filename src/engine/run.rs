//! From a job's description to a chain of stages on a backend.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::destination::Destination;
use super::fallback::Failures;
use super::input::{Data, Input};
use super::need::Ending;
use super::{Engine, Outcome, gpu};
use crate::backend::Backend;
use crate::cpu::Cpu;
use crate::decode::track::VideoFile;
use crate::decode::{Listing, Reader, Selected, Source};
use crate::model::{
    Account, ColorMode, Decoding, Delay, Error, Importance, Info, Limits, Need, Operation, Result,
    SeamMap, Selection, Shape, TemporaryShare, Watch,
};
use crate::ops::{self, Context, Plan, Prepared};
use crate::stream::{Boxed, Header, Output};

/// All of a job but its input and its destination.
pub(super) struct Spec<'a> {
    pub engine: Engine,
    pub operations: Vec<Operation>,
    pub decoding: Decoding,
    pub watch: Watch<'a>,
    /// In place of those of frames in memory.
    pub delays: Option<Vec<Delay>>,
    /// Whether the caller has said that the input is lossy.
    pub is_lossy: bool,
    /// It counts from the job's start.
    pub timeout: Option<Duration>,
    /// A GIF's first patches, if a batch call has decoded them together with others'.
    pub head_start: Option<gpu::HeadStart>,
}

impl Spec<'_> {
    pub fn new(engine: &Engine) -> Self {
        let mut watch =
            Watch::new(engine.0.threads.clone(), Arc::new(Account::new(engine.budget())));
        watch.temporary = Arc::new(TemporaryShare::new(engine.0.temporary.clone()));
        Self {
            engine: engine.clone(),
            operations: Vec::new(),
            decoding: Decoding::default(),
            watch,
            delays: None,
            is_lossy: false,
            timeout: None,
            head_start: None,
        }
    }

    /// Starts its clock.
    pub fn started(mut self) -> Self {
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.watch.deadline = self.watch.deadline.into_iter().chain(deadline).min();
        self
    }

    /// What the job is called in traces.
    pub fn name(&self) -> &'static str {
        match self.operations[..] {
            [] | [Operation::Composite(_)] => "composite",
            [Operation::Seamcarve(_)] => "seamcarve",
            _ => "chain",
        }
    }
}

/// What a job reads.
pub(super) enum Origin<'a> {
    Input(Input<'a>),
    Reader(Reader<'a>),
    /// Files to join, and the delay of the stills among them.
    Several(Vec<Reader<'a>>, Delay),
    Video(&'a dyn VideoFile),
}

/// The frames that a job starts from.
pub(super) enum Feed<'a> {
    Host(Selected<'a>),
    Device(&'a gpu::DeviceFrames, Header, Selection),
}

/// A job whose input's headers have been read.
pub(super) struct Opened<'a> {
    pub engine: Engine,
    pub feed: Feed<'a>,
    pub operations: Vec<Prepared>,
    pub watch: Arc<Watch<'a>>,
    pub head_start: Option<gpu::HeadStart>,
    /// What it has yet to reserve, once its ending is known.
    pub need: Need,
    pub failures: Failures,
}

impl<'a> Opened<'a> {
    pub fn new(origin: Origin<'a>, spec: Spec<'a>) -> Result<Self> {
        let Spec { engine, operations, decoding, mut watch, delays, is_lossy, head_start, .. } =
            spec;
        watch.strict = decoding.strict;
        watch.wants_srgb = decoding.color == ColorMode::Srgb;
        let selection = decoding.selection()?;
        let prepare = |operation: Operation| Prepared::new(operation, &engine.0.limits, &watch);
        let mut operations: Vec<Prepared> =
            operations.into_iter().map(prepare).collect::<Result<_>>()?;
        let rewinds = operations.iter().any(Prepared::reads_twice);
        let feed = watch.stage("parse", || {
            let mut headers = open(origin, &decoding, rewinds, &engine.0.limits, &watch)?;
            if let Some(delays) = delays {
                headers.set_delays(delays)?;
            }
            match headers {
                Headers::Host(mut source) => {
                    if let Some(matrix) = decoding.input_matrix {
                        source.overrule_matrix(matrix);
                    }
                    source.select(selection, &watch).map(Feed::Host)
                }
                Headers::Device(frames, listing) => {
                    let (header, selection) = listing.select(selection, &watch)?;
                    Ok(Feed::Device(frames, header, selection))
                }
            }
        })?;
        if let Feed::Host(selected) = &feed
            && selected.photo().is_some()
        {
            ops::fold_crops(&mut operations, selected.header.shape());
        }
        let mut opened = Self {
            engine,
            feed,
            operations,
            watch: Arc::new(watch),
            head_start,
            need: Need::default(),
            failures: Failures::default(),
        };
        opened.input_mut().is_lossy |= is_lossy;
        Ok(opened)
    }

    pub fn input(&self) -> &Header {
        match &self.feed {
            Feed::Host(selected) => &selected.header,
            Feed::Device(_, header, _) => header,
        }
    }

    pub fn input_mut(&mut self) -> &mut Header {
        match &mut self.feed {
            Feed::Host(selected) => &mut selected.header,
            Feed::Device(_, header, _) => header,
        }
    }

    pub fn limits(&self) -> Limits {
        self.input().limits(self.engine.0.limits)
    }

    /// Checks the job against the limits, and announces its work.
    pub fn plan(&self) -> Result<Plan> {
        let plan = Plan::new(&self.operations, self.input(), &self.limits())?;
        match self.input().count().and(plan.output.count()) {
            Some(count) => {
                let seams =
                    plan.searches.iter().map(|search| search.seams() * search.pictures(count));
                self.watch.expect(count as u64 + seams.sum::<u64>());
            }
            None => self.watch.expect_no_end(),
        }
        Ok(plan)
    }

    /// Runs the job on the backend that suits it.
    pub fn run<D: Destination<'a>>(mut self, destination: D) -> Result<Outcome<D::Value>> {
        let plan = self.plan()?;
        destination.check(plan.output.count())?;
        self.fit_budget(&plan, destination.ending())?;
        gpu::run(self, &plan, destination)
    }

    pub fn run_on_cpu<D: Destination<'a>>(self, destination: &mut D) -> Result<Outcome<D::Value>> {
        self.reserve(self.need.on_cpu)?;
        let limits = self.limits();
        let Self { engine, feed, operations, watch, .. } = self;
        let Feed::Host(selected) = feed else { return Err(needs_a_gpu()) };
        let backend = Rc::new(Cpu::new(watch.clone()));
        let source = selected.stream(backend.clone(), limits, None);
        let ending = destination.ending();
        let delivered =
            destination.deliver(Chain { backend, source, operations, ending, engine })?;
        Ok(Outcome::new(delivered, None, &watch))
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
    limits: &Limits,
    watch: &Watch<'_>,
) -> Result<Headers<'a>> {
    let host = |source: Source<'a>| Headers::Host(Box::new(source));
    let input = match origin {
        Origin::Input(input) => input,
        Origin::Reader(reader) => {
            return Source::of_reader(reader, rewinds, limits, watch).map(host);
        }
        Origin::Several(readers, delay) => {
            return Source::of_several(readers, delay, limits, watch).map(host);
        }
        Origin::Video(file) => {
            let (listing, track) =
                file.open(decoding.selection()?, decoding.input_matrix, limits, watch)?;
            return Ok(host(Source::Track(listing, track)));
        }
    };
    Ok(match input.data {
        Data::Encoded(bytes) => host(Source::of_bytes(bytes, limits, watch)?),
        Data::File(path) => host(Source::of_reader(Reader::open(path)?, rewinds, limits, watch)?),
        Data::Memory(memory) => host(Source::of_memory(memory, input.delay, limits)?),
        Data::Device(frames) => {
            Headers::Device(frames, gpu::list(frames, input.delay, limits)?.into())
        }
    })
}

pub(super) fn info(origin: Origin<'_>, spec: &Spec<'_>) -> Result<Info> {
    match open(origin, &Decoding::default(), false, &spec.engine.0.limits, &spec.watch)? {
        Headers::Host(source) => source.info(&spec.watch),
        Headers::Device(_, listing) => Ok(listing.info()),
    }
}

/// A source on a backend, and the operations that are to follow it.
pub(super) struct Chain<'a, B: Backend> {
    pub backend: Rc<B>,
    pub source: Boxed<'a, B>,
    pub operations: Vec<Prepared>,
    pub ending: Ending,
    pub engine: Engine,
}

impl<'a, B: Backend + 'a> Chain<'a, B> {
    /// Opens every stage.
    pub fn open(self) -> Result<Output<'a, B>> {
        let count = self.operations.len();
        let (stream, context) = self.open_first(count)?;
        let stream = ops::fit(&context, stream)?;
        let output = Output::new(stream, context.backend.clone(), context.limits);
        context.finish().map(|()| output)
    }

    /// The seams of the last operation, and the shape of its output.
    pub fn seam_map(self) -> Result<(SeamMap, Shape)> {
        let last = self.operations.last().cloned();
        let earlier = self.operations.len().saturating_sub(1);
        let (stream, context) = self.open_first(earlier)?;
        ops::seam_map(&context, stream, last.as_ref())
    }

    /// What the last operation would find to matter.
    pub fn importance(self) -> Result<(Importance, Shape)> {
        let last = self.operations.last().cloned();
        let earlier = self.operations.len().saturating_sub(1);
        let (stream, mut context) = self.open_first(earlier)?;
        let shape = stream.header().shape();
        Ok((ops::importance(&mut context, stream, last.as_ref())?, shape))
    }

    /// The first frame of the result, as weights.
    pub fn weights(self) -> Result<(Importance, Shape)> {
        let count = self.operations.len();
        let (stream, context) = self.open_first(count)?;
        let size = stream.header().size;
        Ok((ops::weights(&*context.backend, stream)?, size))
    }

    /// The stream after the first `count` operations.
    fn open_first(self, count: usize) -> Result<(Boxed<'a, B>, Context<B>)> {
        let Self { backend, source: mut stream, operations, ending, engine } = self;
        let limits = stream.header().limits(engine.0.limits);
        let capacity = ending.capacity(backend.watch());
        if stream.header().is_live() {
            stream = ops::count_as_they_come(stream, operations.clone(), limits);
        }
        let dinov2 = engine.0.dinov2.clone();
        let mut context = Context::new(backend, limits, dinov2, capacity, stream.header().size);
        stream = ops::narrow_early(&context, stream);
        for (done, operation) in (1..).zip(&operations[..count]) {
            stream = ops::open(&mut context, stream, operation)?;
            // The plan could not tell what a removal leaves, nor so what the rest make of that.
            let removes =
                matches!(operation, Prepared::Seamcarve(options) if !options.remove.is_empty());
            if removes && done < operations.len() {
                let header = stream.header().clone();
                let watch = context.backend.watch();
                context.backend.reserve(ending.need_after(
                    &operations[done..],
                    header,
                    &limits,
                    watch,
                )?)?;
            }
        }
        Ok((stream, context))
    }
}
