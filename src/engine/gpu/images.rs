//! Many stills into one tensor, on a GPU. Small JPEGs go there in shared launches, and any other
//! picture as a job of its own. Both ways give the same bytes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::cards::Take;
use super::peek;
use crate::cuda::{Claim, Cuda, DeviceClips, GpuPolicy, ImageTarget, ImageWriter};
use crate::engine::images::{Placed, key_of_file};
use crate::engine::{Engine, Job, Outcome};
use crate::options::{Clips, ColorMode, Elements, Images};
use crate::pixels::{Conversion, Space, Transform};
use crate::runtime::{Result, Runtime, contain};
use crate::stream::Header;

/// The most threads that make JPEGs ready. By default the driver runs only 8 streams side by side.
const MAX_WORKERS: usize = 8;
/// Each of them has at least this many.
const WORKER_JOBS: usize = 8;
/// The most jobs that a thread takes and launches at once. A launch lasts about as long for a few.
const TURN_JOBS: usize = 24;
/// How many profiles a thread remembers to be sRGB's.
const KNOWN_PROFILES: usize = 8;

/// For each job, its outcome if shared launches have written its image.
type Done = Vec<Option<Outcome<Transform>>>;

impl Engine {
    /// As [`Self::images`], on one GPU and into a new tensor there. It needs the `cuda` feature.
    ///
    /// # Errors
    /// As for [`Self::images`], and `NoDevice` if there is no GPU.
    pub fn device_images<'a>(
        &self,
        jobs: impl IntoIterator<Item = Job<'a>>,
        form: &Images,
    ) -> Result<(DeviceClips, Vec<Result<Outcome<Transform>>>)> {
        let jobs = Vec::from_iter(jobs);
        let form = self.images_for(&jobs, form)?;
        let cuda = self.cuda_for(&jobs, None)?;
        let tensor = DeviceClips::new(&cuda, &form.as_clips(), jobs.len())?;
        drop(cuda);
        self.fill_images(jobs, &form, &tensor).map(|results| (tensor, results))
    }

    /// As [`Self::device_images`], over an earlier tensor or into your own memory, by
    /// [`DeviceClips::from_raw_mut`]. It is complete on return.
    ///
    /// # Errors
    /// As for [`Self::device_images`].
    pub fn write_device_images<'a>(
        &self,
        jobs: impl IntoIterator<Item = Job<'a>>,
        form: &Images,
        tensor: &mut DeviceClips,
    ) -> Result<Vec<Result<Outcome<Transform>>>> {
        let jobs = Vec::from_iter(jobs);
        let form = self.images_for(&jobs, form)?;
        tensor.make_ready(
            &self.cuda_for(&jobs, Some(tensor.device()))?,
            &form.as_clips(),
            jobs.len(),
        )?;
        self.fill_images(jobs, &form, tensor)
    }

    fn fill_images(
        &self,
        jobs: Vec<Job<'_>>,
        form: &Images,
        tensor: &DeviceClips,
    ) -> Result<Vec<Placed>> {
        let gpu = || self.0.choice.require(Some(tensor.device()));
        let done = write_together(self, &jobs, form, ImageTarget::Device(tensor), &gpu);
        if done.iter().all(Option::is_some) {
            return Ok(done.into_iter().flatten().map(Ok).collect());
        }
        let clips = form.as_clips();
        let packer = self.packer(&jobs, &clips, tensor)?;
        let results =
            self.place_the_rest(jobs, done, form, |number, job| packer.write(number, job))?;
        packer.clear_failed(&results).map(|()| results)
    }
}

/// If a GPU is running, has it make what images it can in shared launches, and gives each to `take`.
pub(in crate::engine) fn images_to_host(
    engine: &Engine,
    jobs: &[Job<'_>],
    form: &Images,
    take: &(dyn Fn(usize, &[u8]) + Sync),
) -> Done {
    let choice = &engine.0.choice;
    if choice.working() == 0 {
        return vec![None; jobs.len()];
    }
    let gpu = || choice.cards.least_busy(Take::Working, &[]);
    write_together(engine, jobs, form, ImageTarget::Host(take), &gpu)
}

fn write_together(
    engine: &Engine,
    jobs: &[Job<'_>],
    form: &Images,
    target: ImageTarget<'_>,
    gpu: &(dyn Fn() -> Result<Claim> + Sync),
) -> Done {
    let done = Mutex::new(vec![None; jobs.len()]);
    let Some(first) = jobs.first().filter(|_| form.filtering().filter.is_fixed()) else {
        return done.into_inner();
    };
    let clips = form.as_clips();
    let elements = clips.elements();
    let runtime = engine.runtime(first.spec.stop.clone());
    let workers = jobs.len().div_ceil(WORKER_JOBS).min(MAX_WORKERS).min(runtime.workers.count());
    // All turns are equal, so that no thread ends with a launch for a few pictures.
    let turn = jobs.len().div_ceil(jobs.len().div_ceil(TURN_JOBS).next_multiple_of(workers));
    let batch =
        Batch { engine, jobs, taken: AtomicUsize::new(0), turn, form, clips, elements, target };
    let work = |_: usize| {
        let written = contain(|| {
            let policy = GpuPolicy { patience: Duration::ZERO, ..GpuPolicy::default() };
            batch.work(&Cuda::new(gpu()?, runtime.clone(), policy)?)
        });
        // After an error, each of this thread's jobs runs by itself, and meets it there if it lasts.
        let mut done = done.lock();
        written.into_iter().flatten().for_each(|(number, outcome)| done[number] = Some(outcome));
    };
    _ = runtime.workers.parallel(|| {
        (0..workers).into_par_iter().with_max_len(1).for_each(work);
        Ok(())
    });
    done.into_inner()
}

/// What the threads share.
struct Batch<'b, 'a> {
    engine: &'b Engine,
    jobs: &'b [Job<'a>],
    taken: AtomicUsize,
    /// How many are taken at once.
    turn: usize,
    form: &'b Images,
    clips: Clips,
    elements: Elements,
    target: ImageTarget<'b>,
}

/// What one thread keeps from job to job.
struct Worker<'w> {
    writer: ImageWriter<'w, 'static>,
    device: u32,
    file: Vec<u8>,
    /// To find that a profile changes nothing takes longer than all else that the host does for a picture.
    srgb_profiles: Vec<Space>,
}

impl Batch<'_, '_> {
    /// Takes jobs until none is left. Gives those whose images it has written.
    fn work(&self, cuda: &Cuda<'static>) -> Result<Vec<(usize, Outcome<Transform>)>> {
        let writer =
            ImageWriter::new(cuda, &self.clips, &self.elements, self.form.ground(), self.target);
        let mut worker =
            Worker { writer, device: cuda.device(), file: Vec::new(), srgb_profiles: Vec::new() };
        let mut written = Vec::new();
        let firsts = std::iter::repeat_with(|| self.taken.fetch_add(self.turn, Relaxed));
        for first in firsts.take_while(|&first| first < self.jobs.len()) {
            for number in first..self.jobs.len().min(first + self.turn) {
                written.extend(self.add(number, &mut worker)?.map(|outcome| (number, outcome)));
            }
            worker.writer.launch()?;
        }
        let refused = worker.writer.finish()?;
        written.retain(|(number, _)| !refused.contains(number));
        Ok(written)
    }

    /// `None` if the job must run by itself.
    fn add(&self, number: usize, worker: &mut Worker<'_>) -> Result<Option<Outcome<Transform>>> {
        let job = &self.jobs[number];
        let spec = &job.spec;
        if !spec.operations.is_empty() || spec.wants_uv || spec.report.on_progress.is_some() {
            return Ok(None);
        }
        let Some(file) = peek::small_jpeg(self.engine, job, &mut worker.file) else {
            return Ok(None);
        };
        let Some((selected, runtime)) = peek::open(job, file) else { return Ok(None) };
        let header = &selected.header;
        let keeps_colours = spec.decoding.color == ColorMode::Keep
            || is_srgb(header, &mut worker.srgb_profiles, &runtime);
        let transform = self.form.transform(number, header.size, || key_of_file(file));
        let (true, Ok(transform), Some(photo)) = (keeps_colours, transform, selected.photo())
        else {
            return Ok(None);
        };
        let size = self.form.frame();
        let Some(resize) = transform.layout(size).fixed(self.form.filtering()) else {
            return Ok(None);
        };
        let added = worker.writer.add(number, &photo.jpeg(1), resize, transform.is_flipped)?;
        // Its own job warns of any other pictures in the file.
        let is_whole = added.is_some_and(|added| added.fills_file || photo.pages() == 1);
        Ok(is_whole.then(|| Outcome::new((transform, size), Some(worker.device), &runtime)))
    }
}

/// Whether a conversion to sRGB would change nothing. `known` has profiles for which that is so.
fn is_srgb(header: &Header, known: &mut Vec<Space>, runtime: &Runtime<'_>) -> bool {
    let space = &header.color.space;
    if space.is_untagged() || known.contains(space) {
        return true;
    }
    let (conversion, warnings) =
        runtime.report.collect_warnings(|| Conversion::or_warn(space, header.depth, runtime));
    let is_srgb = conversion.is_none() && warnings.is_empty();
    if is_srgb && known.len() < KNOWN_PROFILES {
        known.push(space.clone());
    }
    is_srgb
}
