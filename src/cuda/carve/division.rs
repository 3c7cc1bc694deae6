//! How a carve is divided among blocks, and among launches.

use crate::backend::params::{
    BAND, TABLE_STAGE_BANDS, TABLE_STRIP_OWNS, THREADS, WINDOW_HALO, WINDOW_OWNS,
};
use crate::cuda::tuning::{CarveTimes, Tuning};
use crate::pixels::Shape;

const WARPS: u32 = THREADS / 32;
/// A launch lasts about this many nanoseconds. Freeing memory waits for it, and so do other jobs'
/// kernels, and those jobs cannot stop meanwhile.
const LAUNCH_TIME: f64 = 30e6;
/// A card with a watchdog may be many times slower, and its display waits too.
const WATCHED_LAUNCH_TIME: f64 = 3e6;
/// A block visits the mailbox about once in this many pixels searched: every millisecond or so.
const POLL_PIXELS: usize = 2_000_000;

/// What there is to divide.
pub(super) struct Work {
    pub shape: Shape,
    pub ncsc: bool,
    pub forward: bool,
    pub weighed: bool,
    pub per_pass: u32,
}

impl Work {
    pub fn bands(&self) -> u32 {
        self.shape.height.div_ceil(BAND)
    }

    /// Those of the longer sweep.
    fn half_bands(&self) -> u32 {
        self.bands().div_ceil(2)
    }

    /// The columns that strips must cover. The first may start up to three early.
    fn span(&self) -> u32 {
        self.shape.width + 3
    }

    /// Tables serve the exact search by forward energy, and only single cuts mend them.
    fn may_use_tables(&self) -> bool {
        !self.ncsc && self.forward && self.per_pass == 1
    }

    /// The strips of both sweeps by tables.
    fn table_strips(&self) -> u32 {
        2 * self.span().div_ceil(TABLE_STRIP_OWNS)
    }

    /// For one picture: a block for each band to cut, and enough for the search.
    pub fn useful_blocks(&self) -> u32 {
        let windows = self.shape.width.div_ceil(WINDOW_OWNS);
        let searching = match self.ncsc {
            true => self.bands() * windows / (WARPS / 2),
            // One stage's blocks fetch while another's work.
            false if self.may_use_tables() && self.half_bands() > TABLE_STAGE_BANDS => {
                2 * self.table_strips()
            }
            false => 4 * windows,
        };
        self.bands().max(searching)
    }

    /// What the sweep by tables adds to a pass, with their mending.
    fn time_by_tables(&self, team: u32, times: &CarveTimes) -> u32 {
        let stages = self.half_bands().div_ceil(TABLE_STAGE_BANDS);
        let chain = times.table_fetch + stages * times.table_stage;
        let rounds = (stages * self.table_strips()).div_ceil(team);
        let sweep = chain.max(rounds.saturating_mul(times.table_fetch + times.table_stage));
        sweep.saturating_add(self.bands().div_ceil(team) * times.table_mending)
    }

    /// As many passes as fill a launch, when the pictures share `blocks` multiprocessors.
    fn passes(&self, blocks: u32, team: u32, watchdog: bool, times: &CarveTimes) -> u32 {
        let [start, row, pixel] = times.pass;
        let searched = self.shape.pixels() as f64 / f64::from(team);
        // Cutting several seams moves the whole picture, which takes as long as searching it.
        let visits = if self.per_pass > 1 { 2.0 } else { 1.0 };
        let one = start + row * f64::from(self.shape.height) + pixel * searched * visits;
        let rounds = (self.shape.count as u32 * team).div_ceil(blocks);
        let time = if watchdog { WATCHED_LAUNCH_TIME } else { LAUNCH_TIME };
        ((time / one) as u32 / rounds).max(1)
    }
}

/// See `CarveParams` for each of these.
pub(super) struct Division {
    pub team: u32,
    pub strips: Strips,
    pub by_tables: bool,
    pub radix: u32,
    pub passes: u32,
    pub poll_mask: u32,
}

impl Division {
    /// The quickest for `blocks` multiprocessors.
    pub fn choose(work: &Work, blocks: u32, watchdog: bool, tuning: &Tuning) -> Self {
        let times = &tuning.carve;
        let team = (blocks / work.shape.count as u32).max(1);
        let strips = Strips::choose(work, team, times);
        let bands = work.bands();
        let polled_passes = POLL_PIXELS * team as usize / work.shape.pixels();
        Self {
            team,
            strips,
            by_tables: work.may_use_tables()
                && work.time_by_tables(team, times) < strips.time(work, team, times),
            radix: if bands <= times.one_round_bands { bands } else { (bands - 1).isqrt() + 1 },
            passes: work.passes(blocks, team, watchdog, times),
            poll_mask: polled_passes.clamp(1, 64).next_power_of_two() as u32 - 1,
        }
    }
}

/// How the sweep from the pixels is divided: see `kernels/carve/sweep.cuh`.
#[derive(Clone, Copy)]
pub(super) struct Strips {
    pub count: u32,
    /// The most that one takes.
    warps: u32,
    pub halo: u32,
    pub stage_bands: u32,
}

impl Strips {
    fn time(&self, work: &Work, team: u32, times: &CarveTimes) -> u32 {
        let rounds = (2 * self.count).div_ceil(team);
        let weights = if work.weighed { times.band_weights } else { 0 };
        let bands = work.half_bands() * (times.band[self.warps as usize - 1] + weights);
        rounds.saturating_mul(bands + work.half_bands().div_ceil(self.stage_bands) * times.trade)
    }

    fn choose(work: &Work, team: u32, times: &CarveTimes) -> Self {
        let whole = Self {
            warps: work.span().div_ceil(WINDOW_OWNS),
            count: 1,
            halo: WINDOW_HALO,
            stage_bands: work.half_bands(),
        };
        let divided = (1..=WARPS).flat_map(|warps| {
            (1..=work.half_bands()).map_while(move |stage_bands| {
                let halo = WINDOW_HALO + (stage_bands - 1) * BAND;
                let owns = (warps * WINDOW_OWNS + 2 * WINDOW_HALO).checked_sub(2 * halo)?;
                (owns > 0).then(|| Self {
                    count: work.span().div_ceil(owns),
                    warps,
                    halo,
                    stage_bands,
                })
            })
        });
        let choices = (whole.warps <= WARPS).then_some(whole).into_iter().chain(divided);
        choices.min_by_key(|strips| strips.time(work, team, times)).unwrap_or(whole)
    }
}
