//! Runs a job on the backend that suits it.

use super::delivery::Delivery;
use super::{Job, Outcome, Producer, Reader, Task};
use crate::backend::Stages;
use crate::cpu::Cpu;
use crate::decode::Source;
use crate::engine::Backend;
use crate::model::{Result, Selection, Shape, Timeline, contain};

/// A job whose input has been opened.
pub(super) struct Opened<'a> {
    pub job: &'a Job<'a>,
    pub source: &'a Source<'a>,
    pub selection: Selection,
    timeline: Timeline,
}

impl Opened<'_> {
    fn on<B: Stages, T>(
        self,
        backend: &B,
        deliver: impl FnOnce(&mut Producer<'_, B>) -> Result<T>,
    ) -> Result<(T, Shape)> {
        let (job, limits) = (self.job, &self.job.engine.0.limits);
        let reader = Reader::new(
            backend,
            self.source,
            self.selection,
            limits,
            job.head_start.clone().flatten(),
        )?;
        let mut producer =
            Producer::new(backend, reader, &job.task, self.timeline, &self.source.color, limits)?;
        Ok((deliver(&mut producer)?, producer.shape))
    }
}

impl Job<'_> {
    pub(super) fn run<D: Delivery>(self, delivery: D) -> Result<Outcome<D::Value>> {
        let task = if matches!(self.task, Task::Composite(_)) { "composite" } else { "seamcarve" };
        let _span = tracing::info_span!("job", task).entered();
        let ((value, Shape { width, height, count }), backend) =
            contain(|| self.dispatch(delivery))?;
        let (warnings, timings) =
            (self.watch.warnings.into_inner(), self.watch.timings.into_inner());
        Ok(Outcome { value, width, height, frames: count, backend, warnings, timings })
    }

    fn dispatch<D: Delivery>(&self, delivery: D) -> Result<((D::Value, Shape), Backend)> {
        self.engine.health()?;
        let source =
            self.watch.stage("parse", || Source::open(self.input, &self.engine.0.limits))?;
        if let Some(damage) = &source.damage {
            self.watch.damaged(damage.clone())?;
        }
        let (selection, delays) = self.decoding.selection()?.among(&source.timeline.delays)?;
        let timeline = Timeline { delays, plays: source.timeline.plays };
        match &self.task {
            Task::Seamcarve(options) if options.view.is_some() => delivery.check(1)?,
            _ => delivery.check(selection.count())?,
        }
        let opened = Opened { job: self, source: &source, selection, timeline };

        #[cfg(feature = "cuda")]
        if let Some(gpu) = opened.gpu(&delivery)? {
            let _carving = matches!(self.task, Task::Seamcarve(_)).then(|| gpu.expect_carve());
            let cuda = crate::cuda::Cuda::new(gpu, &self.watch)?;
            return Ok((
                opened.on(&cuda, |producer| delivery.deliver_from_gpu(producer))?,
                Backend::Cuda,
            ));
        }
        Ok((
            opened.on(&Cpu::new(&self.watch), |producer| delivery.deliver(producer))?,
            Backend::Cpu,
        ))
    }
}
