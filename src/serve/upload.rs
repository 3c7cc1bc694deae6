//! Reads inputs into memory that counts against the engine's budget.
//!
//! An upload has no place in the queue until it is whole, so slow clients keep no job from a worker.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Settings;
use super::refusal::{Kind, Refusal, Result};
use crate::{Engine, Reservation};

/// A body gets room for all that it claims only once it has sent this much.
const EARNEST_BYTES: u64 = 64 << 10;
/// Larger inputs together keep to this part of the budget, or else they could leave none for jobs.
const PART: u64 = 4;
/// How often an input that waits for memory looks at the budget.
const POLL: Duration = Duration::from_millis(5);

pub(super) struct Uploads {
    engine: Engine,
    max_body: u64,
    body_timeout: Duration,
    patience: Duration,
    /// The inputs' part of the budget, in units of `EARNEST_BYTES`.
    part: Arc<Semaphore>,
    units: u32,
}

/// Memory for an input, until this is dropped.
pub(super) struct Room {
    _share: Reservation,
    units: OwnedSemaphorePermit,
}

/// A body, and the memory that it has.
pub(super) struct Upload {
    pub bytes: Bytes,
    pub rooms: Vec<Room>,
}

impl Uploads {
    pub fn new(settings: &Settings, engine: &Engine) -> Self {
        let units = engine.host_memory().cap / PART / EARNEST_BYTES;
        let units = u32::try_from(units).unwrap_or(u32::MAX);
        Self {
            engine: engine.clone(),
            max_body: settings.max_body,
            body_timeout: settings.or_timeout(settings.body_timeout),
            patience: settings.or_timeout(settings.queue_timeout),
            part: Arc::new(Semaphore::new(units as usize)),
            units,
        }
    }

    /// `what` begins the sentence.
    pub fn check_length(&self, what: &str, bytes: u64) -> Result<()> {
        let most = self.max_body;
        if bytes > most {
            let message = format!("{what} has at least {bytes} bytes, over the limit of {most}");
            return Err(Kind::LIMIT.because(message));
        }
        Ok(())
    }

    /// Waits until `bytes` more are free, for an input that has `rooms` already. One that is larger
    /// than the inputs' part goes alone.
    pub async fn add_room(&self, bytes: u64, rooms: &mut Vec<Room>) -> Result<()> {
        let cap = self.engine.host_memory().cap;
        if bytes > cap {
            let message = format!("the input needs {bytes} bytes, over the memory budget of {cap}");
            return Err(Kind::OUT_OF_MEMORY.because(message));
        }
        let held: usize = rooms.iter().map(|room| room.units.num_permits()).sum();
        let units = (bytes / EARNEST_BYTES).min(u64::from(self.units) - held as u64) as u32;
        let room = async {
            let units = self.part.clone().acquire_many_owned(units).await.ok()?;
            loop {
                match self.engine.try_reserve(bytes) {
                    Some(share) => return Some(Room { _share: share, units }),
                    None => sleep(POLL).await,
                }
            }
        };
        let room = timeout(self.patience, room).await.ok().flatten().ok_or_else(|| {
            Kind::OUT_OF_MEMORY.because("other requests hold too much memory; try again")
        })?;
        rooms.push(room);
        Ok(())
    }

    /// Reads a body, with room for so many `copies` of it.
    pub async fn read(&self, mut body: Body, copies: u64) -> Result<Upload> {
        let claimed = body.size_hint().exact();
        self.check_length("the body", claimed.unwrap_or(0))?;
        let mut deadline = Instant::now() + self.body_timeout;
        let (mut bytes, mut rooms) = (Vec::new(), Vec::new());
        // The length that there is room for.
        let mut reserved = 0;
        while let Some(piece) = next_piece(&mut body, deadline).await? {
            let length = (bytes.len() + piece.len()) as u64;
            self.check_length("the body", length)?;
            if length > reserved.max(EARNEST_BYTES) {
                let wanted = claimed.unwrap_or(2 * length).clamp(length, self.max_body);
                let asked = Instant::now();
                self.add_room((wanted - reserved).saturating_mul(copies), &mut rooms).await?;
                deadline += asked.elapsed();
                bytes.try_reserve_exact(wanted as usize - bytes.len()).map_err(no_memory)?;
                reserved = wanted;
            }
            bytes.extend_from_slice(&piece);
        }
        if reserved == 0 {
            self.add_room(bytes.len() as u64 * copies, &mut rooms).await?;
        }
        Ok(Upload { bytes: bytes.into(), rooms })
    }
}

pub(super) fn no_memory(error: std::collections::TryReserveError) -> Refusal {
    Kind::OUT_OF_MEMORY.because(error)
}

async fn next_piece(body: &mut Body, deadline: Instant) -> Result<Option<Bytes>> {
    match timeout_at(deadline, body.frame()).await {
        Ok(Some(Ok(frame))) => Ok(Some(frame.into_data().unwrap_or_default())),
        Ok(None) => Ok(None),
        Ok(Some(Err(error))) => {
            Err(Kind::BAD_REQUEST.because(format_args!("cannot read the body: {error}")))
        }
        Err(_) => Err(Kind::SLOW_UPLOAD.because("the upload took too long")),
    }
}
