//! Many jobs into one tensor in device memory.

use crate::backend::Transfer;
use crate::cuda::{Cuda, DeviceClips, DeviceFrames, GpuPolicy};
use crate::engine::batch::Gifs;
use crate::engine::clips::unless_the_gpu_failed;
use crate::engine::input::Data;
use crate::engine::job::Given;
use crate::engine::run::Opened;
use crate::engine::{Engine, Input, Job, Outcome};
use crate::options::Clips;
use crate::runtime::{Result, Stop};

impl Engine {
    /// As [`Self::clips`], on one GPU and into a new tensor there. It needs the `cuda` feature.
    ///
    /// # Errors
    /// As for [`Self::clips`], and `NoDevice` if there is no GPU.
    pub fn device_clips<'a>(
        &self,
        jobs: impl IntoIterator<Item = Job<'a>>,
        form: &Clips,
    ) -> Result<(DeviceClips, Vec<Result<Outcome<()>>>)> {
        let jobs = self.jobs_for(jobs, form)?;
        let choice = &self.0.choice;
        let beside = jobs.iter().find_map(device_input).map(|frames| choice.device_of(frames));
        let gpu = choice.require(beside.transpose()?)?;
        // It waits at a pool's cap on behalf of the jobs, so it stops when the first of them would.
        let stop = jobs.first().map(|job| job.spec.stop.clone()).unwrap_or_default();
        let tensor = Cuda::new(gpu, self.runtime(stop), GpuPolicy::default())
            .and_then(|cuda| DeviceClips::new(&cuda, form, jobs.len()))?;

        let results = self.batch_by_number(jobs, Gifs::Apart, |number, job| {
            job.with_opened(|job| write_clip(job, form, &tensor, number))
        });
        let results = unless_the_gpu_failed(results)?;

        if results.iter().any(Result::is_err) {
            let gpu = choice.require(Some(tensor.device()))?;
            let cuda = Cuda::new(gpu, self.runtime(Stop::default()), GpuPolicy::default())?;
            for (number, _) in results.iter().enumerate().filter(|(_, result)| result.is_err()) {
                tensor.clear(&cuda, number)?;
            }
            cuda.wait()?;
        }
        Ok((tensor, results))
    }
}

fn device_input<'a>(job: &Job<'a>) -> Option<&'a DeviceFrames> {
    match job.given {
        Given::Input(Input { data: Data::Device(frames), .. }) => Some(frames),
        _ => None,
    }
}

fn write_clip(
    job: Opened<'_>,
    form: &Clips,
    tensor: &DeviceClips,
    number: usize,
) -> Result<Outcome<()>> {
    job.run_on_gpu(Some(tensor.device()), |output| {
        form.check_made(output.header().shape())?;
        let cuda = output.backend.clone();
        let mut written = 0;
        while let Some(batch) = output.next(None)? {
            cuda.stage("pack", || tensor.write(&cuda, number, written, &batch.frames))?;
            written += batch.delays.len();
        }
        cuda.wait()
    })
}
