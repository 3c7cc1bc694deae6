//! Reads uploads and originals into memory that counts against the engine's budget.
//!
//! An upload has no place in the queue until it is whole, so slow clients keep no job from a worker.
//! It has memory for what it has sent and not for what it claims, so they keep none from memory either.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Settings;
use super::refusal::{Kind, Refusal, Result, causes};
use crate::runtime::{ByteSize, Limit, told_apart};
use crate::{Engine, Reservation};

/// So much of a body is not counted until it ends. It is part of what any connection may hold.
const UNCOUNTED_BYTES: u64 = 64 << 10;
/// Inputs together keep to this part of the budget, or else they could leave none for jobs.
const INPUTS_PART: u64 = 4;
/// An input under this part of the budget is small. Small ones have half as much room again.
const SMALL_PART: u64 = 256;
/// A body's buffer is up to this many times as long as what has arrived, so that it is seldom copied.
/// Pages that are not yet written take no memory.
const BUFFER_LEAD: u64 = 32;
/// How often an input that waits for memory looks at the budget.
const POLL: Duration = Duration::from_millis(5);

pub(super) struct Uploads {
    engine: Engine,
    max_body: u64,
    patience: Duration,
    held: Arc<Mutex<Held>>,
}

/// What all inputs hold.
#[derive(Default)]
struct Held {
    bytes: u64,
    /// Whether one of them has gone past their part. One at a time may, or else they could all be
    /// halfway, and wait for each other.
    is_overdrawn: bool,
}

/// Bytes that count against the budget for as long as they live.
pub(super) struct Counted<M> {
    pub bytes: Vec<u8>,
    pub _memory: M,
}

impl<M> AsRef<[u8]> for Counted<M> {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Memory for an input, until this is dropped.
pub(super) struct Room {
    shares: Vec<Reservation>,
    bytes: u64,
    overdraws: bool,
    all: Arc<Mutex<Held>>,
}

impl Drop for Room {
    fn drop(&mut self) {
        let mut all = self.all.lock();
        all.bytes -= self.bytes;
        all.is_overdrawn &= !self.overdraws;
    }
}

impl Room {
    /// Bytes that keep this until they are dropped.
    pub fn holding(self, bytes: Vec<u8>) -> Bytes {
        Bytes::from_owner(Counted { bytes, _memory: self })
    }
}

/// A body that is to be read.
pub(super) struct Incoming {
    /// What it is called in an error.
    what: &'static str,
    deadline: Instant,
    /// A limit besides the service's own.
    max_bytes: Option<u64>,
    /// It reserves this many times its size.
    copies: u64,
    if_broken: Kind,
    if_late: Kind,
}

impl Incoming {
    pub fn upload(settings: &Settings, copies: u64) -> Self {
        Self {
            what: "the upload",
            deadline: Instant::now() + settings.or_timeout(settings.body_timeout),
            max_bytes: None,
            copies,
            if_broken: Kind::BAD_REQUEST,
            if_late: Kind::SLOW_UPLOAD,
        }
    }

    pub fn original(deadline: Instant, max_bytes: Option<u64>) -> Self {
        Self {
            what: "the original",
            deadline,
            max_bytes,
            copies: 1,
            if_broken: Kind::BAD_ORIGIN,
            if_late: Kind::SLOW_ORIGIN,
        }
    }

    async fn next_piece(&self, body: &mut Body) -> Result<Option<Bytes>> {
        let what = self.what;
        let late = || self.if_late.because(format_args!("{what} took too long"));
        // A body that is always ready would otherwise never time out.
        if Instant::now() > self.deadline {
            return Err(late());
        }
        match timeout_at(self.deadline, body.frame()).await.map_err(|_| late())? {
            Some(Ok(frame)) => Ok(Some(frame.into_data().unwrap_or_default())),
            Some(Err(error)) => {
                Err(self.if_broken.because(format_args!("cannot read {what}: {}", causes(&error))))
            }
            None => Ok(None),
        }
    }
}

impl Uploads {
    pub fn new(settings: &Settings, engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            max_body: settings.max_body,
            patience: settings.or_timeout(settings.queue_timeout),
            held: Arc::default(),
        }
    }

    /// `what` begins the sentence. `own_max` is a limit that imgproxy's options have set.
    fn check_length(&self, what: &str, bytes: u64, own_max: Option<u64>) -> Result<()> {
        let (max, name) = match own_max {
            Some(max) if max < self.max_body => (max, "IMGPROXY_MAX_SRC_FILE_SIZE"),
            _ => (self.max_body, "--max-body"),
        };
        let limit = Limit::bytes(max).check(bytes, format_args!("{what} has at least"));
        limit.map_err(|error| Kind::LIMIT.because(format_args!("{error} ({name})")))
    }

    pub async fn room_for_file(&self, bytes: u64, max_bytes: Option<u64>) -> Result<Room> {
        self.check_length("the file", bytes, max_bytes)?;
        self.room_for(bytes).await
    }

    fn empty_room(&self) -> Room {
        Room { shares: Vec::new(), bytes: 0, overdraws: false, all: self.held.clone() }
    }

    /// Waits until there is room for an input of `bytes`.
    async fn room_for(&self, bytes: u64) -> Result<Room> {
        let mut room = self.empty_room();
        self.grow(&mut room, bytes, bytes).await.map(|()| room)
    }

    /// Waits until `room` can grow to `bytes`, for an input that will need `in_the_end`.
    async fn grow(&self, room: &mut Room, bytes: u64, in_the_end: u64) -> Result<()> {
        let cap = self.engine.host_memory().cap;
        if in_the_end > cap {
            let [needed, cap] = told_apart(ByteSize(in_the_end), ByteSize(cap));
            let message =
                format!("the input needs {needed}, and the memory budget is {cap} (--max-memory)");
            return Err(Kind::OUT_OF_MEMORY.because(message));
        }
        let part = cap / INPUTS_PART;
        let part = if in_the_end <= cap / SMALL_PART { part + part / 2 } else { part };
        let grown = async {
            while !self.try_to_grow(room, bytes, part) {
                sleep(POLL).await;
            }
        };
        timeout(self.patience, grown).await.map_err(|_| {
            Kind::OUT_OF_MEMORY.because("other requests hold too much memory; try again")
        })
    }

    /// `part` is the most that all inputs may then hold.
    fn try_to_grow(&self, room: &mut Room, bytes: u64, part: u64) -> bool {
        let more = bytes - room.bytes;
        let mut all = self.held.lock();
        let overdraws = all.bytes + more > part && bytes > UNCOUNTED_BYTES;
        if overdraws && all.is_overdrawn && !room.overdraws {
            return false;
        }
        let Some(share) = self.engine.try_reserve(more) else { return false };
        all.bytes += more;
        all.is_overdrawn |= overdraws;
        room.shares.push(share);
        room.bytes = bytes;
        room.overdraws |= overdraws;
        true
    }

    /// The bytes keep their memory until they are dropped.
    pub async fn read(&self, mut body: Body, mut incoming: Incoming) -> Result<Bytes> {
        let Incoming { what, max_bytes, copies, .. } = incoming;
        let claimed = body.size_hint().exact();
        self.check_length(what, claimed.unwrap_or(0), max_bytes)?;
        let max = claimed.unwrap_or(self.max_body);
        let mut bytes = Vec::new();
        let mut room = self.empty_room();
        while let Some(piece) = incoming.next_piece(&mut body).await? {
            let length = (bytes.len() + piece.len()) as u64;
            self.check_length(what, length, max_bytes)?;
            if length > (room.bytes / copies).max(UNCOUNTED_BYTES) {
                let counted = (length + length / 2).min(max).max(length);
                let in_the_end = claimed.unwrap_or(counted).saturating_mul(copies);
                let asked = Instant::now();
                self.grow(&mut room, counted * copies, in_the_end).await?;
                incoming.deadline += asked.elapsed();
                if counted > bytes.capacity() as u64 {
                    let capacity = (BUFFER_LEAD * counted).min(max).max(counted);
                    bytes.try_reserve_exact(capacity as usize - bytes.len()).map_err(no_memory)?;
                }
            }
            bytes.extend_from_slice(&piece);
        }
        if room.bytes == 0 {
            room = self.room_for(bytes.len() as u64 * copies).await?;
        }
        Ok(room.holding(bytes))
    }
}

pub(super) fn no_memory(error: std::collections::TryReserveError) -> Refusal {
    Kind::OUT_OF_MEMORY.because(error)
}
