//! Decodes the GIFs of a batch call together, since one alone leaves most of a GPU idle.

use std::sync::Arc;
use std::time::Duration;

use crate::backend::{GifReading, LzwData, Transfer};
use crate::cuda::{Cuda, GpuPolicy, Indices};
use crate::decode::gif::{self, Window};
use crate::decode::{Selected, Source};
use crate::engine::input::Data;
use crate::engine::job::Given;
use crate::engine::{Engine, Input, Job};
use crate::runtime::{Stop, contain};
use crate::stream::USUAL_BATCH_BYTES;

/// One launch decodes about this many indices.
const LAUNCH_INDICES: usize = 4 * USUAL_BATCH_BYTES;

pub(in crate::engine) type HeadStart = Window<Indices>;

/// The job's input, if it is a sound GIF for this engine.
fn open_gif<'a>(engine: &Engine, job: &Job<'a>) -> Option<Selected<'a>> {
    let Given::Input(Input { data: Data::Encoded(bytes), .. }) = job.given else { return None };
    if !gif::is_gif(bytes) || !Arc::ptr_eq(&job.spec.engine.0, &engine.0) {
        return None;
    }
    let runtime = engine.runtime(Stop::default());
    let source = Source::of_bytes(bytes, &runtime).ok()?;
    source.select(job.spec.decoding.selection().ok()?, &runtime).ok()
}

fn first_window<'s>(selected: &'s Selected<'_>) -> Vec<LzwData<'s>> {
    selected.lzw_data().map(|patches| gif::window(patches, &selected.header)).unwrap_or_default()
}

/// If the engine's only GPU is running, decodes the GIFs among the first of `jobs` in one launch. Gives how many
/// jobs it has looked at. Whatever goes wrong here is left for each job to meet and report.
pub(in crate::engine) fn decode_together(engine: &Engine, jobs: &mut [Job<'_>]) -> usize {
    let cards = &engine.0.choice.cards;
    // Among several, the jobs would have to follow their indices to this one.
    let Some(gpu) = cards.working().next().filter(|_| cards.only().is_some()) else { return 0 };
    let mut inputs = Vec::new();
    let mut indices = 0;
    for job in jobs.iter() {
        let input = open_gif(engine, job);
        indices += input.iter().flat_map(first_window).map(|patch| patch.pixels).sum::<usize>();
        inputs.push(input);
        if indices >= LAUNCH_INDICES {
            break;
        }
    }
    if inputs.iter().flatten().count() < 2 {
        return inputs.len();
    }
    let windows: Vec<_> =
        inputs.iter().map(|input| input.as_ref().map(first_window).unwrap_or_default()).collect();
    let decoded = contain(|| {
        let policy = GpuPolicy { patience: Duration::ZERO, ..GpuPolicy::default() };
        let cuda = Cuda::new(gpu.claim(), engine.runtime(Stop::default()), policy)?;
        let decoded = cuda.stage("decode", || cuda.decode_lzw(&windows.concat()))?;
        cuda.wait().map(|()| decoded)
    });
    if let Ok((indices, outcomes)) = decoded {
        let indices = Arc::new(indices);
        let mut first_stream = 0;
        for (job, window) in jobs.iter_mut().zip(&windows).filter(|(_, window)| !window.is_empty())
        {
            let outcomes = outcomes[first_stream..][..window.len()].to_vec();
            job.spec.head_start =
                Some(Window { indices: indices.clone(), first_stream, first_patch: 0, outcomes });
            first_stream += window.len();
        }
    }
    inputs.len()
}
