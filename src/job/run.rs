//! Runs a job on the backend that suits it.

use super::delivery::Delivery;
use super::{Job, Outcome, Producer, Reader, Task};
use crate::backend::Backend;
use crate::cpu::Cpu;
use crate::decode::Source;
use crate::model::{Result, Selection, Shape, Timeline, Watch, contain};

/// A job whose input has been opened.
pub(super) struct Opened<'a> {
    pub job: &'a Job<'a>,
    pub source: &'a Source<'a>,
    pub selection: Selection,
    timeline: Timeline,
}

impl<'b> Opened<'b> {
    fn on<B: Backend, T>(
        self,
        backend: &'b B,
        prepare: impl FnOnce(&mut Reader<'b, B>),
        deliver: impl FnOnce(&mut Producer<'_, B>) -> Result<T>,
    ) -> Result<(T, Shape)> {
        let (job, limits) = (self.job, &self.job.engine.0.limits);
        let _entered = backend.enter()?;
        let mut reader = Reader::new(
            backend,
            self.source,
            self.selection,
            limits,
            job.head_start.clone().flatten(),
        )?;
        prepare(&mut reader);
        let mut producer =
            Producer::new(backend, reader, &job.task, self.timeline, &self.source.color, limits)?;
        Ok((deliver(&mut producer)?, producer.shape))
    }
}

impl Job<'_> {
    pub(super) fn run<D: Delivery>(mut self, delivery: D) -> Result<Outcome<D::Value>> {
        let task = if matches!(self.task, Task::Composite(_)) { "composite" } else { "seamcarve" };
        let _span = tracing::info_span!("job", task).entered();
        let watch = std::sync::Arc::new(std::mem::take(&mut self.watch));
        let ((value, Shape { width, height, count }), backend) =
            contain(|| self.dispatch(delivery, &watch))?;
        let (warnings, timings) = (watch.warnings.lock().clone(), watch.timings.lock().clone());
        Ok(Outcome { value, width, height, frames: count, backend, warnings, timings })
    }

    fn dispatch<D: Delivery>(
        &self,
        delivery: D,
        watch: &std::sync::Arc<Watch<'_>>,
    ) -> Result<((D::Value, Shape), crate::Backend)> {
        self.engine.health()?;
        let source = watch.stage("parse", || Source::open(self.input, &self.engine.0.limits))?;
        if let Some(damage) = &source.damage {
            watch.damaged(damage.clone())?;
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
            let mut cuda = crate::cuda::Cuda::new(gpu, watch.clone())?;
            if matches!(self.task, Task::Seamcarve(_)) {
                cuda.expect_carve();
            }
            return Ok((
                opened.on(
                    &cuda,
                    |reader| {
                        reader.import = Box::new(|frames, wanted| frames.import(&cuda, wanted))
                    },
                    |producer| delivery.deliver_from_gpu(producer),
                )?,
                crate::Backend::Cuda,
            ));
        }
        Ok((
            opened.on(&Cpu::new(watch.clone()), |_| (), |producer| delivery.deliver(producer))?,
            crate::Backend::Cpu,
        ))
    }
}
