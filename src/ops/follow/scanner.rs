//! What glances alone can tell: where the cuts are, which frames get a look, and what has changed by
//! then. It needs no backend, so it can run on another thread.

use super::glance::{Change, Cuts, Glance};
use super::oddness::oddness;
use crate::ops::importance::Grid;
use crate::pixels::Delay;

/// Seconds from one look to the next, at least. It is a little under a tenth, so that rounding does
/// not put a look off by a frame.
const LOOK_INTERVAL: f64 = 0.095;

pub(super) enum Look {
    /// Noise alone must not sway what is found, or a still scene could drift.
    Unchanged,
    /// `change` is `None` for the first of a shot.
    Fresh { oddness: Grid, change: Option<Change> },
}

/// Of one frame.
pub(super) struct Scan {
    /// When it begins and ends, in seconds.
    pub time: f64,
    pub end: f64,
    /// Whether it is the first after a cut.
    pub is_cut: bool,
    pub look: Option<Look>,
}

#[derive(Default)]
pub(super) struct Scanner {
    cuts: Cuts,
    /// When the next frame begins.
    time: f64,
    last_look: f64,
    /// Of this shot's last fresh look.
    seen: Option<Glance>,
}

impl Scanner {
    /// Takes the next frame.
    pub fn scan(&mut self, glance: Glance, delay: Delay) -> Scan {
        let time = self.time;
        self.time += delay.nanos() as f64 * 1e-9;
        let is_cut = self.cuts.precedes(&glance);
        if is_cut {
            self.seen = None;
        }
        let is_due = self.seen.is_none() || time >= self.last_look + LOOK_INTERVAL;
        let look = is_due.then(|| self.look(glance, time));
        Scan { time, end: self.time, is_cut, look }
    }

    fn look(&mut self, glance: Glance, time: f64) -> Look {
        self.last_look = time;
        let change = self.seen.as_ref().map(|seen| glance.since(seen));
        if change.as_ref().is_some_and(Change::is_nothing) {
            return Look::Unchanged;
        }
        Look::Fresh { oddness: oddness(&self.seen.insert(glance).0), change }
    }
}
