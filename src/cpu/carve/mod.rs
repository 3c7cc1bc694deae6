//! The twin of `kernels/carve/`.
//!
//! A picture is two halves that share its middle row, and each half goes to a thread. Both
//! energies look the same upside down, so the lower half is stored flipped and the same code
//! sweeps both towards the middle.

mod cell;
mod ends;
mod half;
mod jump;
mod pass;
mod sweep;

use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::frames::HostFrames;
use super::pixel::{channel, premultiply};
use crate::backend::params::{
    BAND, BARRED, WEIGHT_BYSTANDER, WEIGHT_DITHER, WEIGHT_MOST, WEIGHT_UNIT,
};
use crate::backend::{SeamSearch, seam_too_costly};
use crate::options::{Energy, Method};
use crate::pixels::{Picture, Rows};
use crate::runtime::{Result, Runtime};
use half::{Half, Seam};
use pass::{Candidate, PassRules};

/// Below this many pixels, a second thread costs a seam more than it saves.
const SPLIT_PIXELS: usize = 40_000;
/// A carve gives the thread pool back this often, so that other jobs get their turn.
const TURN: Duration = Duration::from_millis(4);

fn weight_of(guide: u32, column_cost: u16, y: usize, anchor: Option<u32>) -> u8 {
    let of_column = (u32::from(column_cost) + y as u32 * WEIGHT_DITHER % WEIGHT_UNIT) / WEIGHT_UNIT;
    let weight = (channel(guide, 0) / 2 + of_column).min(WEIGHT_MOST);
    let protect = channel(guide, 1) != 0;
    let remove = channel(guide, 2) != 0;
    (match anchor {
        Some(_) if remove => 0,
        _ if protect || anchor == Some(y as u32) => BARRED | WEIGHT_MOST,
        Some(_) => WEIGHT_BYSTANDER + weight / 2,
        None => weight,
    }) as u8
}

struct Carver {
    halves: [Half; 2],
    split: bool,
    rules: PassRules,
    /// The seams found so far.
    seams: u32,
    forced: bool,
}

impl Carver {
    fn new(
        frames: &HostFrames,
        frame: usize,
        search: &SeamSearch<'_, HostFrames>,
        split: bool,
        runtime: &Runtime<'_>,
    ) -> Result<Self> {
        let width = frames.shape.width as usize;
        let height = frames.shape.height as usize;
        // The row where the kernels' sweeps meet, if the picture has one.
        let band = BAND as usize;
        let middle = (height.div_ceil(band) / 2 * band).checked_sub(1).unwrap_or(height / 2);
        let half = |flipped: bool| {
            let rows = if flipped { height - middle } else { middle + 1 };
            let source_row =
                |i: usize| if flipped { (height - 1).saturating_sub(i) } else { i.min(height - 1) };
            let mut half =
                Half::new(width, rows, search.seams as usize, search.energy, search.turn);
            for i in 0..=rows {
                runtime.stop.check()?;
                let y = source_row(i);
                let guide =
                    search.guide.map_or(&[][..], |guide| guide.row(frame % guide.shape.count, y));
                let weight = |x: usize| {
                    let cost = search.column_costs.map_or(0, |costs| costs[frame * width + x]);
                    weight_of(guide.get(x).copied().unwrap_or(0), cost, y, search.anchor)
                };
                let weighed = if search.is_guided() { width } else { 0 };
                half.push(frames.row(frame, y), (0..weighed).map(weight));
            }
            Ok(half)
        };
        let (top, bottom): (Result<Half>, Result<Half>) =
            rayon::join(|| half(false), || half(true));
        let rules = PassRules::of(search, frames.shape);
        Ok(Self { halves: [top?, bottom?], split, rules, seams: 0, forced: false })
    }

    /// Runs `work` on each half, saying whether it is the flipped one.
    fn both(&mut self, work: impl Fn(&mut Half, bool) + Sync) {
        let [top, bottom] = &mut self.halves;
        if self.split {
            rayon::join(|| work(top, false), || work(bottom, true));
        } else {
            work(top, false);
            work(bottom, true);
        }
    }

    /// Traces the seams that a pass has chosen, the cheapest first. Says whether there are any.
    fn take(
        &mut self,
        chosen: &[Candidate],
        trace: impl Fn(&Half, usize, bool) -> Vec<u16> + Sync,
    ) -> bool {
        if chosen.is_empty() {
            return false;
        }
        let mut numbered: Vec<(u32, &Candidate)> = (self.seams..).zip(chosen).collect();
        numbered.sort_unstable_by_key(|(_, seam)| seam.starts);
        self.both(|half, flipped| {
            let seam = |&(order, seam): &(u32, &Candidate)| Seam {
                order,
                columns: trace(half, seam.starts[usize::from(flipped)].into(), flipped),
            };
            half.seams = numbered.iter().map(seam).collect();
        });
        Half::take_seams(&mut self.halves);
        self.seams += chosen.len() as u32;
        true
    }

    fn search_exact(&mut self, hard: bool) -> bool {
        let takes_several = self.rules.takes_several();
        self.both(|half, _| {
            half.cut();
            if takes_several { ends::sweep(half, hard) } else { sweep::sweep(half, hard) }
        });
        let chosen = self.rules.choose(sweep::meet(&self.halves, hard), self.seams);
        self.take(&chosen, |half, x, _| sweep::trace(half, x, hard))
    }

    fn search_ncsc(&mut self) -> bool {
        self.both(|half, flipped| {
            half.cut();
            jump::jump_pointers(half, flipped);
        });
        let chosen = self.rules.choose(jump::meet(&self.halves).into_iter(), self.seams);
        self.take(&chosen, jump::trace)
    }

    fn make_pass(&mut self, method: Method) -> Result<()> {
        if method == Method::Ncsc && self.search_ncsc() || self.search_exact(true) {
            return Ok(());
        }
        self.forced = true;
        self.search_exact(false).then_some(()).ok_or_else(seam_too_costly)
    }

    fn into_map(self) -> Vec<u16> {
        let [top, bottom] = self.halves;
        let width = top.pitch;
        let (mut map, lower) = rayon::join(|| top.into_map(), || bottom.into_map());
        map.reserve_exact(lower.len() - width);
        lower.chunks(width).rev().skip(1).for_each(|row| map.extend_from_slice(row));
        map
    }
}

pub(super) fn find_seams(
    frames: &HostFrames,
    search: &SeamSearch<'_, HostFrames>,
    runtime: &Runtime<'_>,
) -> Result<(Vec<Picture<u16>>, bool)> {
    let shape = frames.shape;
    let threads = runtime.workers.count();
    let mut maps = Vec::new();
    let mut forced = false;
    for first in (0..shape.count).step_by(threads) {
        let group = first..shape.count.min(first + threads);
        let split = 2 * group.len() <= threads && shape.pixels() >= SPLIT_PIXELS;
        let carvers =
            group.into_par_iter().map(|frame| Carver::new(frames, frame, search, split, runtime));
        let mut carvers: Vec<Carver> = runtime.workers.parallel(|| carvers.collect())?;
        while carvers.iter().any(|carver| carver.seams < search.seams) {
            let turn = |carver: &mut Carver| -> Result<()> {
                let start = Instant::now();
                let before = carver.seams;
                while carver.seams < search.seams && start.elapsed() < TURN {
                    runtime.stop.check()?;
                    carver.make_pass(search.method)?;
                }
                runtime.report.advance((carver.seams - before).into());
                Ok(())
            };
            match &mut carvers[..] {
                [only] if !split => turn(only)?,
                all => runtime
                    .workers
                    .parallel(|| rayon::scope(|_| all.par_iter_mut().try_for_each(turn)))?,
            }
        }
        for carver in carvers {
            forced |= carver.forced;
            maps.push(Picture::new(shape, runtime.workers.parallel(|| Ok(carver.into_map()))?));
        }
    }
    Ok((maps, forced))
}

/// What it costs to enter each pixel from above.
pub(crate) fn energy_picture(
    picture: &Picture,
    energy: Energy,
    runtime: &Runtime<'_>,
) -> Result<Picture> {
    let (width, height) = (picture.shape.width as usize, picture.shape.height as usize);
    let at = |x: usize, y: usize| premultiply(picture.line(y)[x]);
    let cost = |i: usize| {
        let around = |centre: usize, size: usize| {
            [centre.saturating_sub(1), centre, (centre + 1).min(size - 1)]
        };
        let columns = around(i % width, width);
        let rows = around(i / width, height);
        cell::Masks::of(energy, 0).above(cell::cell(energy, |v, u| at(columns[u], rows[v])))
    };
    let costs = (0..width * height).into_par_iter().map(cost);
    runtime.workers.parallel(|| Ok(Picture::new(picture.shape, costs.collect())))
}
