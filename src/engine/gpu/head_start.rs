//! Decodes the GIFs and the small JPEGs of a batch call together, since one alone leaves most of a GPU idle.

use std::sync::Arc;
use std::time::Duration;

use super::peek;
use crate::backend::{GifReading, LzwData, Transfer};
use crate::cuda::{Cuda, Gpu, GpuFrames, GpuPolicy, Indices, SeveralFrames};
use crate::decode::gif::{self, Window};
use crate::decode::{self, Selected, Source, jpeg};
use crate::engine::input::Data;
use crate::engine::{Engine, Job};
use crate::runtime::{Result, Stop, contain};
use crate::stream::USUAL_BATCH_BYTES;

/// One launch decodes about this many indices.
const LAUNCH_INDICES: usize = 4 * USUAL_BATCH_BYTES;

pub(in crate::engine) type HeadStart = decode::HeadStart<Indices, GpuFrames>;

/// The engine's GPU, if it has only one and that is running. Among several, the jobs would have to
/// follow what was decoded for them.
fn only_gpu(engine: &Engine) -> Option<&Arc<Gpu>> {
    let cards = &engine.0.choice.cards;
    cards.working().next().filter(|_| cards.only().is_some())
}

/// It waits for no memory, since the jobs can do without it.
fn start(engine: &Engine, gpu: &Arc<Gpu>) -> Result<Cuda<'static>> {
    let policy = GpuPolicy { patience: Duration::ZERO, ..GpuPolicy::default() };
    Cuda::new(gpu.claim(), engine.runtime(Stop::default()), policy)
}

/// The job's input, if it is a sound GIF for this engine.
fn open_gif<'a>(engine: &Engine, job: &Job<'a>) -> Option<Selected<'a>> {
    let Data::Encoded(bytes) = job.data()? else { return None };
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
pub(in crate::engine) fn decode_gifs_together(engine: &Engine, jobs: &mut [Job<'_>]) -> usize {
    let Some(gpu) = only_gpu(engine) else { return 0 };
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
        let cuda = start(engine, gpu)?;
        let decoded = cuda.stage("decode", || cuda.decode_lzw(&windows.concat()))?;
        cuda.wait().map(|()| decoded)
    });
    if let Ok((indices, outcomes)) = decoded {
        let indices = Arc::new(indices);
        let mut first_stream = 0;
        for (job, window) in jobs.iter_mut().zip(&windows).filter(|(_, window)| !window.is_empty())
        {
            let outcomes = outcomes[first_stream..][..window.len()].to_vec();
            let decoded =
                Window { indices: indices.clone(), first_stream, first_patch: 0, outcomes };
            job.spec.head_start = Some(HeadStart::Gif(decoded));
            first_stream += window.len();
        }
    }
    inputs.len()
}

/// How many of the first jobs seem to be for [`decode_jpegs_together`]. It reads no file.
pub(in crate::engine) fn leading_jpegs(engine: &Engine, jobs: &[Job<'_>]) -> usize {
    let is_jpeg = |job: &&Job<'_>| match job.data() {
        Some(Data::Encoded(file)) => peek::is_small_jpeg(file),
        Some(Data::File(path)) => path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("jpg") || it.eq_ignore_ascii_case("jpeg")),
        _ => false,
    };
    only_gpu(engine).map_or(0, |_| jobs.iter().take_while(is_jpeg).count())
}

/// If the engine's only GPU is running, decodes the small JPEGs among `jobs` in shared launches.
/// Whatever goes wrong here is left for each job to meet and report.
pub(in crate::engine) fn decode_jpegs_together(engine: &Engine, jobs: &mut [Job<'_>]) {
    let Some(gpu) = only_gpu(engine).filter(|_| jobs.len() > 1) else { return };
    _ = contain(|| {
        let cuda = start(engine, gpu)?;
        let mut frames = SeveralFrames::new(&cuda);
        let mut buffer = Vec::new();
        let mut taken = Vec::new();
        for (number, job) in jobs.iter().enumerate() {
            let file = peek::small_jpeg(engine, job, &mut buffer);
            let Some((selected, runtime)) = file.and_then(|file| peek::open(job, file)) else {
                continue;
            };
            let shrink = peek::shrink_factor(job, &selected.header, &runtime);
            if let Some((photo, shrink)) = selected.photo().zip(shrink)
                && frames.add(&photo.jpeg(shrink))?
            {
                taken.push((number, shrink));
            }
        }
        for ((number, shrink), frame) in taken.into_iter().zip(frames.finish()?) {
            jobs[number].spec.head_start =
                frame.map(|frame| HeadStart::Jpeg(jpeg::Decoded { frame, shrink }));
        }
        Ok(())
    });
}
