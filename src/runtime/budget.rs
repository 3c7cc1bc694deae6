//! Shares host memory among jobs.
//!
//! Nothing is allocated here. A job says what it will hold before it allocates that, and waits
//! until the budget has room.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::runtime::{ByteSize, Error, ErrorKind, POLL, PoolStats, Result, Stop, told_apart};

/// A job stops waiting once no memory has come back for this long.
const PATIENCE: Duration = Duration::from_secs(10);
/// Or once no job has run for this long. What callers hold may be waiting for this very job, and all
/// behind it would wait too.
const IDLE_PATIENCE: Duration = Duration::from_secs(1);
/// A job learns its need only once it holds its input. Lest inputs leave no room for any job to
/// start, a large one waits while it and other large ones would have over this part of the budget.
const INPUTS_PART: u64 = 8;
const LARGE_INPUT_PART: u64 = 1024;

#[derive(Debug)]
pub(crate) struct Budget {
    cap: u64,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    in_use: u64,
    /// The part of that which is held by jobs that have yet to start.
    opening: u64,
    /// The part that callers hold, outside any job.
    lent: u64,
    peak: u64,
    /// How many times memory has come back.
    returns: u64,
    /// The jobs that are waiting, in the order that they came.
    line: VecDeque<Request>,
    tickets: u64,
}

impl State {
    /// One that holds memory, and is not waiting for more.
    fn has_a_running_job(&self) -> bool {
        self.line.iter().map(|waiting| waiting.held).sum::<u64>() + self.lent < self.in_use
    }
}

#[derive(Clone, Copy, Debug)]
struct Request {
    ticket: u64,
    held: u64,
    wanted: u64,
    is_opening: bool,
    lets_others_pass: bool,
}

impl Budget {
    pub fn new(cap: u64) -> Self {
        Self { cap, state: Mutex::default(), changed: Condvar::new() }
    }

    pub fn stats(&self) -> PoolStats {
        let State { in_use, peak, .. } = *self.state.lock();
        PoolStats { cap: self.cap, in_use, peak, ..PoolStats::default() }
    }

    fn take(&self, account: &Account, wanted: u64, stop: &Stop) -> Result<()> {
        let held = account.held();
        if held.saturating_add(wanted) > self.cap {
            return Err(self.refusal(held.saturating_add(wanted), "which is over"));
        }
        let mut state = self.state.lock();
        state.tickets += 1;
        let request = Request {
            ticket: state.tickets,
            held,
            wanted,
            is_opening: account.is_opening(),
            lets_others_pass: account.lets_others_pass.load(Relaxed),
        };
        if !self.may_go(&state, request) {
            state.line.push_back(request);
            let waited = self.wait(&mut state, request, stop);
            state.line.retain(|other| other.ticket != request.ticket);
            self.changed.notify_all();
            waited?;
        }
        state.in_use += wanted;
        state.opening += if request.is_opening { wanted } else { 0 };
        state.peak = state.peak.max(state.in_use);
        Ok(())
    }

    /// A job that holds nothing waits its turn, so that small ones cannot starve a large one. Any
    /// other goes as soon as it fits, since those before it may be waiting for it to end. Jobs in the
    /// background keep only each other waiting.
    fn may_go(&self, state: &State, request: Request) -> bool {
        let is_in_the_way = |other: &&Request| request.lets_others_pass || !other.lets_others_pass;
        let first = state.line.iter().find(is_in_the_way);
        let is_first = first.is_none_or(|first| first.ticket == request.ticket);
        let would_crowd = request.is_opening
            && request.wanted > self.cap / LARGE_INPUT_PART
            && state.opening > self.cap / LARGE_INPUT_PART
            && state.opening + request.wanted > self.cap / INPUTS_PART;
        self.fits(state, request) && (request.held > 0 || is_first && !would_crowd)
    }

    fn fits(&self, state: &State, request: Request) -> bool {
        request.wanted <= self.cap - state.in_use
    }

    fn wait(&self, state: &mut MutexGuard<'_, State>, request: Request, stop: &Stop) -> Result<()> {
        let mut last_return = (state.returns, Instant::now());
        let mut last_busy = Instant::now();
        while !self.may_go(state, request) {
            stop.check()?;
            if state.has_a_running_job() {
                last_busy = Instant::now();
            }
            if state.returns != last_return.0 {
                last_return = (state.returns, Instant::now());
            }
            let has_stalled = last_return.1.elapsed() > PATIENCE;
            if has_stalled && self.fits(state, request) {
                // It has waited only for its turn, behind a job that is not moving.
                break;
            }
            let is_in_vain = last_busy.elapsed() > IDLE_PATIENCE && !self.fits(state, request);
            if has_stalled || is_in_vain || self.must_yield(state, request) {
                return Err(
                    self.refusal(request.held + request.wanted, "but other jobs hold too much of")
                );
            }
            self.changed.wait_for(state, POLL);
        }
        Ok(())
    }

    /// If every job that holds memory is waiting for more, the last of them must give up.
    fn must_yield(&self, state: &State, request: Request) -> bool {
        let holders = || state.line.iter().filter(|other| other.held > 0);
        holders().map(|other| other.held).sum::<u64>() == state.in_use
            && holders().next_back().is_some_and(|last| last.ticket == request.ticket)
            && !state.line.iter().any(|&other| self.may_go(state, other))
    }

    fn give_back(&self, account: &Account, bytes: u64) {
        let mut state = self.state.lock();
        // A caller's reservation may have given some back already.
        let bytes = bytes.min(account.held());
        account.held.fetch_sub(bytes, Relaxed);
        state.opening -= if account.is_opening() { bytes } else { 0 };
        state.in_use -= bytes;
        let still_lent = account.lent.load(Relaxed).min(account.held());
        state.lent -= account.lent.swap(still_lent, Relaxed) - still_lent;
        state.returns += 1;
        self.changed.notify_all();
    }

    fn refusal(&self, needed: u64, relation: &str) -> Error {
        let [needed, cap] = told_apart(ByteSize(needed), ByteSize(self.cap));
        let message = format!(
            "the job needs {needed} of memory, {relation} the budget of {cap} (`max_memory`)"
        );
        Error::new(ErrorKind::OutOfMemory, message)
    }
}

/// What one job holds of a budget. Only the job's own thread adds to it. Work that may outlive the
/// job shares it, so that the memory comes back when the last of that work has ended.
pub(crate) struct Account {
    budget: Arc<Budget>,
    held: AtomicU64,
    /// The part of that which has passed to the job's caller.
    lent: AtomicU64,
    started: AtomicBool,
    refused: AtomicBool,
    lets_others_pass: AtomicBool,
}

/// An account with no bound, for work that is no job.
impl Default for Account {
    fn default() -> Self {
        Self::new(Arc::new(Budget::new(u64::MAX)))
    }
}

impl Account {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self {
            budget,
            held: AtomicU64::new(0),
            lent: AtomicU64::new(0),
            started: AtomicBool::new(false),
            refused: AtomicBool::new(false),
            lets_others_pass: AtomicBool::new(false),
        }
    }

    /// One that holds `bytes` for no job, if they are free now.
    pub fn holding(budget: Arc<Budget>, bytes: u64) -> Option<Self> {
        let mut state = budget.state.lock();
        if bytes > budget.cap - state.in_use {
            return None;
        }
        state.in_use += bytes;
        state.lent += bytes;
        state.peak = state.peak.max(state.in_use);
        drop(state);
        let [held, lent] = [bytes; 2].map(AtomicU64::new);
        Some(Self {
            budget,
            held,
            lent,
            started: true.into(),
            refused: false.into(),
            lets_others_pass: false.into(),
        })
    }

    /// Gives back all but `bytes`, which the caller of its job then holds.
    pub fn lend(&self, bytes: u64) {
        self.start();
        self.give_back(self.held().saturating_sub(bytes));
        let mut state = self.budget.state.lock();
        let held = self.held();
        state.lent += held - self.lent.swap(held, Relaxed);
    }

    pub fn let_others_pass(&self) {
        self.lets_others_pass.store(true, Relaxed);
    }

    pub fn held(&self) -> u64 {
        self.held.load(Relaxed)
    }

    /// Tells a lack of host memory from a GPU's, which the CPU could make up for.
    pub fn has_been_refused(&self) -> bool {
        self.refused.load(Relaxed)
    }

    /// How much more it could hold, if it had the budget to itself.
    pub fn room(&self) -> u64 {
        self.budget.cap - self.held()
    }

    fn is_opening(&self) -> bool {
        !self.started.load(Relaxed)
    }

    pub(super) fn add(&self, bytes: u64, stop: &Stop) -> Result<()> {
        if bytes > 0 {
            self.budget
                .take(self, bytes, stop)
                .inspect_err(|_| self.refused.store(true, Relaxed))?;
            self.held.fetch_add(bytes, Relaxed);
        }
        Ok(())
    }

    /// Says that the job has all that it knows it needs.
    pub fn start(&self) {
        let mut state = self.budget.state.lock();
        if !self.started.swap(true, Relaxed) {
            state.opening -= self.held();
            self.budget.changed.notify_all();
        }
    }

    pub fn give_back(&self, bytes: u64) {
        if bytes > 0 {
            self.budget.give_back(self, bytes);
        }
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.give_back(self.held());
    }
}
