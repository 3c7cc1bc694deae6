//! Decides whether a job goes to the GPU, and gives a batch's GIFs a head start there.

use std::sync::Arc;

use super::delivery::Delivery;
use super::run::Opened;
use super::{Job, Task};
use crate::backend::{GifReading, Transfer};
use crate::cuda::{Cuda, Gpu};
use crate::decode::{Content, Source};
use crate::engine::Engine;
use crate::job::reader::{HeadStart, WINDOW_INDICES, window};
use crate::model::{Method, Result, Shape, contain};

/// How much a job has to do, for choosing its backend.
#[derive(Default)]
pub(crate) struct Workload {
    /// Pictures that can be carved side by side, the seams of each, and all pixels cut and searched.
    pub pictures: usize,
    pub seams: u64,
    pub cut: u64,
    pub searched: u64,
    pub method: Method,
    /// Pixels that the CPU backend cannot skip as unchanged.
    pub changing: u64,
    /// Pixels that would cross the bus.
    pub copied: u64,
}

impl<'a> Opened<'a> {
    pub(super) fn gpu<D: Delivery>(&self, delivery: &D) -> Result<Option<&'a Arc<Gpu>>> {
        let (choice, limits) = (&self.job.engine.0.choice, &self.job.engine.0.limits);
        if D::NEEDS_GPU || matches!(self.source.content, Content::Device(_)) {
            return choice.require().map(Some);
        }
        let input = self.source.shape.times(self.selection.count());
        let pixels = |shape: Shape| shape.bytes() as u64 / 4;
        let mut work = Workload {
            pictures: 1,
            changing: pixels(input),
            copied: pixels(input),
            ..Workload::default()
        };
        if let Content::Gif(gif) = &self.source.content {
            work.changing = gif.patches[..self.selection.end]
                .iter()
                .map(|patch| gif.data(patch).pixels as u64)
                .sum();
            work.copied = 0;
        }
        let output = match &self.job.task {
            Task::Composite(options) => options.layout(input)?.output(input),
            Task::Seamcarve(options) => {
                let route = options.route(input, input, limits)?;
                work.pictures = if options.is_per_frame(input) { input.count } else { 1 };
                (work.seams, work.method) = (route.seams(), options.method);
                [work.cut, work.searched] = [route.cut(), route.searched()]
                    .map(|each| each.saturating_mul(work.pictures as u64));
                route.output
            }
        };
        limits.check_output("the output", output)?;
        if delivery.downloads() {
            work.copied += pixels(output);
        } else {
            // Mapping to a palette costs the CPU about as much again.
            work.changing *= 2;
        }
        Ok(choice.choose(&work))
    }
}

/// Unless the first of `jobs` has been looked at already, decodes the GIFs among the next of
/// them in one launch. Whatever goes wrong here is left for each job to meet and report.
pub(crate) fn decode_together(engine: &Engine, gpu: &Arc<Gpu>, jobs: &mut [Job<'_>]) {
    let (mut streams, mut owners, mut indices) = (Vec::new(), Vec::new(), 0);
    for job in jobs.iter_mut().take_while(|job| job.head_start.is_none()) {
        if indices >= 4 * WINDOW_INDICES {
            break;
        }
        job.head_start = Some(None);
        let is_gif = matches!(job.input.data, crate::input::Data::Encoded(bytes) if bytes.starts_with(b"GIF8"));
        if is_gif
            && Arc::ptr_eq(&job.engine.0, &engine.0)
            && let Ok(Source { content: Content::Gif(gif), timeline, .. }) =
                Source::open(job.input, &engine.0.limits)
            && let Ok((selection, _)) =
                job.decoding.selection().and_then(|s| s.among(&timeline.delays))
        {
            let first = streams.len();
            streams.extend(window(&gif, 0..selection.end));
            indices += streams[first..].iter().map(|stream| stream.pixels).sum::<usize>();
            owners.push((job, first..streams.len()));
        }
    }
    if owners.len() < 2 {
        return;
    }
    if let Ok((indices, outcomes)) = contain(|| {
        Cuda::new(gpu, Arc::default()).and_then(|cuda| {
            let _entered = cuda.enter()?;
            let decoded = cuda.stage("decode", || cuda.decode_lzw(&streams))?;
            cuda.wait().map(|()| decoded)
        })
    }) {
        let indices = Arc::new(indices);
        for (job, streams) in owners {
            let window = HeadStart {
                indices: indices.clone(),
                first_stream: streams.start,
                outcomes: outcomes[streams].to_vec(),
            };
            job.head_start = Some(Some(window));
        }
    }
}
