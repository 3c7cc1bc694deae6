//! An engine's GPUs: starts them, keeps track of their failures, and finds the least busy.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::cuda::{self, Claim, Gpu};
use crate::runtime::{Error, ErrorKind, GpuSettings, GpuState, Result};

/// A GPU that has failed is passed over for this long, and then tried again.
const PAUSE: Duration = Duration::from_secs(5);
/// One that had no memory for a job comes last for this long. That says little about the next job.
const FULL_FOR: Duration = Duration::from_secs(1);

/// A GPU, which may be yet to start.
struct Card {
    device: u32,
    gpu: OnceLock<Arc<Gpu>>,
    last_failure: Mutex<Option<(Instant, Error)>>,
    last_full: Mutex<Option<Instant>>,
}

impl Card {
    fn new(device: u32) -> Self {
        let gpu = OnceLock::new();
        Self { device, gpu, last_failure: Mutex::default(), last_full: Mutex::default() }
    }

    fn start(&self, settings: &GpuSettings) -> Result<&Arc<Gpu>> {
        if let Some(gpu) = self.gpu.get() {
            return Ok(gpu);
        }
        let gpu = Gpu::start(self.device, settings).inspect_err(|why| self.note_failure(why))?;
        *self.last_failure.lock() = None;
        Ok(self.gpu.get_or_init(|| Arc::new(gpu)))
    }

    fn note_failure(&self, error: &Error) {
        let earlier = self.last_failure.lock().replace((Instant::now(), error.clone()));
        // One that cannot start would say so again after each pause.
        if earlier.is_none_or(|(_, earlier)| earlier.to_string() != error.to_string()) {
            tracing::info!("GPU {} is passed over: {error}", self.device);
        }
    }

    fn loss(&self) -> Option<Error> {
        self.gpu.get()?.health().err()
    }

    /// Why it is out of order.
    fn failure(&self) -> Option<Error> {
        let last = self.last_failure.lock().clone();
        self.loss().or(last.filter(|(when, _)| when.elapsed() < PAUSE).map(|(_, error)| error))
    }

    /// A job goes to the card with the least.
    fn rank(&self) -> impl Ord + use<> {
        let is_full = self.last_full.lock().is_some_and(|when| when.elapsed() < FULL_FOR);
        let gpu = self.gpu.get();
        let jobs = gpu.map_or(0, |gpu| gpu.jobs());
        (self.failure().is_some(), is_full, jobs, gpu.is_none())
    }
}

/// Which GPUs a job would take.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Take {
    /// Only one that is in order, since it has the CPU too.
    Working,
    /// If need be, one that has just failed another job.
    Any,
}

pub(super) struct Cards {
    pub settings: GpuSettings,
    /// To count the machine's GPUs starts the driver, so this waits until one is wanted.
    list: OnceLock<Vec<Card>>,
    /// Held from a look at the GPUs' jobs to a claim, and so while a GPU starts.
    choosing: Mutex<()>,
}

impl Cards {
    pub fn new(settings: GpuSettings) -> Self {
        Self { settings, list: OnceLock::new(), choosing: Mutex::new(()) }
    }

    fn list(&self) -> &[Card] {
        self.list.get_or_init(|| match &self.settings.devices {
            Some(devices) => devices.iter().copied().map(Card::new).collect(),
            // If there is none, starting the first says why.
            None => (0..cuda::start().unwrap_or(1)).map(Card::new).collect(),
        })
    }

    /// As [`Self::list`], but it starts nothing.
    fn known(&self) -> &[Card] {
        self.list.get().map_or(&[], Vec::as_slice)
    }

    /// The number of the GPU, if there is just one.
    pub fn only(&self) -> Option<u32> {
        if let [card] = self.list() { Some(card.device) } else { None }
    }

    pub fn started(&self) -> impl Iterator<Item = &Arc<Gpu>> {
        self.known().iter().filter_map(|card| card.gpu.get())
    }

    /// Those that have started and are in order.
    pub fn working(&self) -> impl Iterator<Item = &Arc<Gpu>> {
        let in_order = self.known().iter().filter(|card| card.failure().is_none());
        in_order.filter_map(|card| card.gpu.get())
    }

    /// Whether a GPU that is none of `these` may be in order.
    pub fn has_other_than(&self, these: &[u32]) -> bool {
        self.list().iter().any(|card| !these.contains(&card.device) && card.failure().is_none())
    }

    /// Whether all are known to be of one generation, and so filter alike.
    pub fn are_alike(&self) -> bool {
        let capability = |card: &Card| card.gpu.get().map(|gpu| gpu.capability());
        self.list().windows(2).all(|pair| capability(&pair[0]) == capability(&pair[1]))
    }

    /// Starts them all, and does `prepare` on each. It fails if none is left, or if one that was
    /// named is missing or unfit.
    pub fn start_all(&self, prepare: impl Fn(&Gpu) -> Result<()>) -> Result<()> {
        let _choosing = self.choosing.lock();
        let failure = |card: &Card| match card.start(&self.settings) {
            Ok(gpu) => prepare(gpu).inspect_err(|why| card.note_failure(why)).err(),
            Err(error) => Some(error),
        };
        let failures: Vec<Error> = self.list().iter().filter_map(failure).collect();
        let is_none_left = failures.len() == self.list().len();
        let were_named = self.settings.devices.is_some();
        let is_fatal =
            |why: &Error| is_none_left || were_named && why.kind() == ErrorKind::NoDevice;
        failures.into_iter().find(is_fatal).map_or(Ok(()), Err)
    }

    /// The least busy GPU that is not among those `tried`. It is started if it has to be.
    pub fn least_busy(&self, take: Take, tried: &[u32]) -> Result<Claim> {
        let _choosing = self.choosing.lock();
        let untried = self.list().iter().filter(|card| !tried.contains(&card.device));
        let mut cards: Vec<&Card> = untried.collect();
        cards.sort_by_cached_key(|card| card.rank());
        let mut first_failure = None;
        for card in cards {
            let failure = if take == Take::Working { card.failure() } else { card.loss() };
            match failure.map_or_else(|| card.start(&self.settings), Err) {
                Ok(gpu) => return Ok(gpu.claim()),
                Err(error) => first_failure = first_failure.or(Some(error)),
            }
        }
        Err(first_failure.unwrap_or_else(|| Error::new(ErrorKind::Device, "no other GPU is left")))
    }

    /// The GPU that holds a job's device memory.
    pub fn numbered(&self, device: u32) -> Result<Claim> {
        let _choosing = self.choosing.lock();
        let card = self.list().iter().find(|card| card.device == device).ok_or_else(|| {
            Error::options(format!(
                "the frames are on device {device}, which the engine does not use"
            ))
        })?;
        card.start(&self.settings).map(Gpu::claim)
    }

    /// Notes that a GPU has failed a job.
    pub fn note_failure(&self, device: u32, error: &Error) {
        for card in self.list().iter().filter(|card| card.device == device) {
            match error.kind() {
                ErrorKind::OutOfMemory => *card.last_full.lock() = Some(Instant::now()),
                _ => card.note_failure(error),
            }
        }
    }

    /// Fails if a GPU is lost, and no other could take its jobs.
    pub fn health(&self) -> Result<()> {
        let is_left = |card: &Card| match card.gpu.get() {
            Some(gpu) => gpu.health().is_ok(),
            None => card.last_failure.lock().is_none(),
        };
        match self.known().iter().find_map(Card::loss) {
            Some(loss) if !self.known().iter().any(is_left) => Err(loss),
            _ => Ok(()),
        }
    }

    pub fn states(&self) -> Vec<GpuState> {
        let state = |card: &Card| {
            let (jobs, memory, failure) = match card.gpu.get() {
                Some(gpu) => (gpu.jobs(), gpu.stats(), card.failure()),
                None => (0, Default::default(), Some(card.last_failure.lock().clone()?.1)),
            };
            Some(GpuState { device: card.device, jobs, memory, failure })
        };
        self.known().iter().filter_map(state).collect()
    }
}
