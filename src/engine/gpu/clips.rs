//! Many jobs into one tensor in device memory.

use crate::backend::Transfer;
use crate::cuda::{Cuda, DeviceClips, DeviceElements, DeviceFrames, GpuPolicy};
use crate::engine::batch::HeadStarts;
use crate::engine::clips::unless_the_gpu_failed;
use crate::engine::input::Data;
use crate::engine::run::Opened;
use crate::engine::{Engine, Job, Outcome};
use crate::options::Clips;
use crate::runtime::Result;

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
        let tensor = DeviceClips::new(&self.cuda_for(&jobs, None)?, form, jobs.len())?;
        let packer = self.packer(&jobs, form, &tensor)?;
        let results = self.batch_by_number(jobs, HeadStarts::OfJpegs, |number, job| {
            job.with_opened(|job| packer.write(number, job))
        });
        let results = unless_the_gpu_failed(results)?;
        packer.clear_failed(&results)?;
        Ok((tensor, results))
    }

    /// For work on behalf of some jobs: on `device`, or else beside their inputs. It stops when the
    /// first of them would.
    pub(super) fn cuda_for(&self, jobs: &[Job<'_>], device: Option<u32>) -> Result<Cuda<'static>> {
        let choice = &self.0.choice;
        let beside = jobs.iter().find_map(device_input).map(|frames| choice.device_of(frames));
        let gpu = choice.require(device.or(beside.transpose()?))?;
        let stop = jobs.first().map(|job| job.spec.stop.clone()).unwrap_or_default();
        Cuda::new(gpu, self.runtime(stop), GpuPolicy::default())
    }

    pub(super) fn packer<'p>(
        &'p self,
        jobs: &[Job<'_>],
        form: &'p Clips,
        tensor: &'p DeviceClips,
    ) -> Result<Packer<'p>> {
        let elements =
            DeviceElements::new(&self.cuda_for(jobs, Some(tensor.device()))?, &form.elements())?;
        Ok(Packer { engine: self, form, elements, tensor })
    }
}

fn device_input<'a>(job: &Job<'a>) -> Option<&'a DeviceFrames> {
    match job.data()? {
        Data::Device(frames) => Some(frames),
        _ => None,
    }
}

/// Writes jobs' frames into a tensor.
pub(super) struct Packer<'p> {
    engine: &'p Engine,
    form: &'p Clips,
    elements: DeviceElements,
    tensor: &'p DeviceClips,
}

impl Packer<'_> {
    /// Runs a job into the clip `number`.
    pub fn write(&self, number: usize, job: Opened<'_>) -> Result<Outcome<()>> {
        job.run_on_gpu(Some(self.tensor.device()), |output| {
            self.form.check_made(output.header().shape())?;
            let cuda = output.backend.clone();
            let mut written = 0;
            while let Some(batch) = output.next(None)? {
                let place = (number, written);
                cuda.stage("pack", || {
                    self.tensor.write(&cuda, self.form, &self.elements, place, &batch.frames)
                })?;
                written += batch.delays.len();
            }
            cuda.wait()
        })
    }

    /// Zeroes the clips whose jobs have failed.
    pub fn clear_failed<T>(self, results: &[Result<T>]) -> Result<()> {
        if results.iter().all(Result::is_ok) {
            return Ok(());
        }
        let cuda = self.engine.cuda_for(&[], Some(self.tensor.device()))?;
        for (number, _) in results.iter().enumerate().filter(|(_, result)| result.is_err()) {
            self.tensor.clear(&cuda, self.form, number)?;
        }
        cuda.wait()
    }
}
