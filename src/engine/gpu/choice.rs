//! Chooses a backend for each job, and starts a GPU when that has become worth it.

use std::time::Duration;

use parking_lot::Mutex;

use super::DeviceFrames;
use super::cards::{Cards, Take};
use super::saving::saving;
use crate::cuda::{Claim, Gpu, GpuPolicy};
use crate::encode::Delivery;
use crate::engine::Backend;
use crate::engine::fallback::Failures;
use crate::engine::run::{Feed, Opened, needs_a_gpu};
use crate::ops::Plan;
use crate::runtime::{Error, ErrorKind, GpuSettings, GpuState, Kernels, Result, WarningKind};

/// Seconds that CUDA adds to a process, starting and ending.
const START: f64 = 0.36;

/// Where an engine's jobs may run.
pub(in crate::engine) struct Choice {
    backend: Backend,
    pub(super) cards: Cards,
    past: Mutex<Past>,
}

/// The jobs that have had a choice.
#[derive(Default)]
struct Past {
    jobs: usize,
    /// Seconds that a started GPU would have saved them.
    forgone: f64,
}

/// A GPU for a job.
pub(super) struct Place {
    pub gpu: Claim,
    pub policy: GpuPolicy,
    /// Whether another GPU, or the CPU, is left for the job if this one fails it.
    pub can_move: bool,
}

impl Place {
    fn only(gpu: Claim) -> Self {
        Self { gpu, policy: GpuPolicy::default(), can_move: false }
    }
}

impl Choice {
    pub fn new(backend: Backend, settings: GpuSettings) -> Self {
        Self { backend, cards: Cards::new(settings), past: Mutex::default() }
    }

    /// For a job that ends in host memory. `None` is the CPU.
    pub(super) fn choose(
        &self,
        job: &Opened<'_>,
        plan: &Plan,
        delivery: Delivery,
    ) -> Result<Option<Place>> {
        match (self.backend, &job.feed) {
            (Backend::Cuda, _) | (_, Feed::Device(..)) => self.choose_a_gpu(job, None).map(Some),
            (Backend::Cpu, _) => Ok(None),
            (Backend::Auto, _) => Ok(self.choose_the_quicker(job, plan, delivery)),
        }
    }

    /// For a job that cannot do without a GPU. `target` is the one that has its destination.
    pub(super) fn choose_a_gpu(&self, job: &Opened<'_>, target: Option<u32>) -> Result<Place> {
        match (self.input_device(job)?, target) {
            (Some(source), Some(target)) if source != target => Err(Error::options(format!(
                "the frames are on device {source}, but their target is on device {target}"
            ))),
            (Some(device), _) | (_, Some(device)) => self.require(Some(device)).map(Place::only),
            (None, None) => self.choose_any_gpu(job),
        }
    }

    fn input_device(&self, job: &Opened<'_>) -> Result<Option<u32>> {
        match job.feed {
            Feed::Device(frames, ..) => self.device_of(frames).map(Some),
            Feed::Host(_) => Ok(None),
        }
    }

    fn choose_any_gpu(&self, job: &Opened<'_>) -> Result<Place> {
        let Failures { devices: tried, last, .. } = &job.failures;
        let gpu = self.cards_if_allowed()?.least_busy(Take::Any, tried);
        let gpu = gpu.map_err(|error| last.clone().unwrap_or(error))?;
        warn_of_move(job, &gpu);
        if !self.cards.has_other_than(&[&tried[..], &[gpu.device()]].concat()) {
            return Ok(Place::only(gpu));
        }
        let policy = GpuPolicy { patience: Duration::ZERO, exact: !self.cards.are_alike() };
        Ok(Place { gpu, policy, can_move: true })
    }

    fn choose_the_quicker(
        &self,
        job: &Opened<'_>,
        plan: &Plan,
        delivery: Delivery,
    ) -> Option<Place> {
        let together = self.cards.settings.jobs_at_once;
        let saving = |has_teams: bool| saving(job, plan, delivery, together, has_teams);
        let usual = saving(true);
        if job.failures.last.is_none() && !self.is_worth_it(usual) {
            return None;
        }
        let failure = match self.cards.least_busy(Take::Working, &job.failures.devices) {
            Ok(gpu) => {
                let saved = if gpu.has_teams() { usual } else { saving(false) };
                // To wait longer than the GPU saves is to lose.
                if let Ok(saved) = Duration::try_from_secs_f64(saved) {
                    warn_of_move(job, &gpu);
                    let patience = GpuPolicy::default().patience.min(saved);
                    let policy = GpuPolicy { patience, exact: true };
                    return Some(Place { gpu, policy, can_move: true });
                }
                None
            }
            Err(error) => Some(error).filter(|error| !self.means_no_gpu(error)),
        };
        if let Some(cause) = job.failures.last.as_ref().or(failure.as_ref()) {
            let message = format!("the job ran on the CPU instead: {cause}");
            job.runtime.report.warn(WarningKind::GpuFailed, message);
        }
        None
    }

    /// To have no GPU is nothing to warn of.
    fn means_no_gpu(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::NoDevice && self.cards.started().next().is_none()
    }

    /// Whether a job that would save `saving` seconds should have a GPU, even if that must start.
    fn is_worth_it(&self, saving: f64) -> bool {
        let mut past = self.past.lock();
        past.jobs += 1;
        past.forgone += saving.max(0.0);
        // Jobs that have been announced are taken to be like those so far.
        let announced = self.cards.settings.expected_jobs as f64;
        let in_all = past.forgone * (announced / past.jobs as f64).max(1.0);
        saving > 0.0 && (in_all > START || self.cards.started().next().is_some())
    }

    fn cards_if_allowed(&self) -> Result<&Cards> {
        if self.backend == Backend::Cpu { Err(needs_a_gpu()) } else { Ok(&self.cards) }
    }

    /// That GPU, or any.
    pub(super) fn require(&self, device: Option<u32>) -> Result<Claim> {
        let cards = self.cards_if_allowed()?;
        device.map_or_else(|| cards.least_busy(Take::Any, &[]), |device| cards.numbered(device))
    }

    /// The GPU for jobs on `frames`. An only one also gets memory that the driver cannot place.
    pub(super) fn device_of(&self, frames: &DeviceFrames) -> Result<u32> {
        self.cards_if_allowed()?.only().map_or_else(|| frames.device(), Ok)
    }

    pub fn start(&self) -> Result<()> {
        self.cards.start_all(|_| Ok(()))
    }

    pub fn warm_up(&self, which: Kernels) -> Result<()> {
        let warm_all = || self.cards.start_all(|gpu| gpu.warm_up(which));
        match self.backend {
            Backend::Cpu => Ok(()),
            Backend::Cuda => warm_all(),
            Backend::Auto => {
                // Its jobs can do without, and `states` has the reason.
                _ = warm_all();
                Ok(())
            }
        }
    }

    #[cfg(feature = "cli")]
    pub fn load_remaining_kernels(&self) {
        for gpu in self.cards.working() {
            if let Err(error) = gpu.load_remaining_kernels() {
                self.cards.note_failure(gpu.device(), &error);
            }
        }
    }

    pub fn note_failure(&self, device: u32, error: &Error) {
        self.cards.note_failure(device, error);
    }

    pub fn working(&self) -> usize {
        self.cards.working().count()
    }

    pub fn health(&self) -> Result<()> {
        self.cards.health()
    }

    pub fn states(&self) -> Vec<GpuState> {
        self.cards.states()
    }

    pub fn trim(&self) {
        self.cards.started().for_each(|gpu| gpu.trim());
    }
}

fn warn_of_move(job: &Opened<'_>, to: &Gpu) {
    if let (Some(from), Some(cause)) = (job.failures.devices.last(), &job.failures.last) {
        let message = format!("the job moved from GPU {from} to GPU {}: {cause}", to.device());
        job.runtime.report.warn(WarningKind::GpuFailed, message);
    }
}
