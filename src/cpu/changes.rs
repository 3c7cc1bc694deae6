//! The twin of `kernels/changes.cu`.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::frames::{HostFrames, TASK_ROWS};
use super::pixel::{OPAQUE, perceived};
use super::quantise::Point;
use crate::backend::params::{COLOUR_SLOTS, Changes, SAMPLE_SLOTS, SPACED_PIXELS};
use crate::backend::{Alpha, Colours, Drawing};
use crate::pixels::{Rect, Rows};
use crate::runtime::{Result, Runtime};

/// A row of a GIF's greatest width.
static TRANSPARENT: [u32; 1 << 16] = [0; _];

#[inline(always)]
pub(super) fn binary_alpha(pixel: u32) -> u32 {
    if pixel >> 31 == 1 { pixel | OPAQUE } else { 0 }
}

impl Alpha {
    /// The twin of `pixel_in`.
    #[inline(always)]
    pub(super) fn apply(self, pixel: u32) -> u32 {
        match self {
            Self::Binary => binary_alpha(pixel),
            Self::Straight => pixel,
            Self::Perceived if pixel >> 24 == 0 => 0,
            Self::Perceived => perceived(pixel),
        }
    }
}

impl Drawing<HostFrames> {
    /// A row, and the same row of what it is drawn on. If that is nothing, a GIF's is all there.
    #[inline]
    pub(super) fn rows(&self, y: usize) -> (&[u32], &[u32]) {
        let now = self.frame.row(0, y);
        let nothing = &TRANSPARENT[..now.len().min(TRANSPARENT.len())];
        (now, self.before.as_ref().map_or(nothing, |before| before.row(0, y)))
    }

    /// Calls `each` with the column and the colour of every pixel that it draws in row `y`.
    #[inline(always)]
    fn for_drawn(&self, y: usize, mut each: impl FnMut(usize, u32)) {
        let (now, before) = self.rows(y);
        let cleared = self.cleared.span(y);
        if cleared.is_empty() && std::ptr::eq(now, before) {
            return;
        }
        for x in self.rect.columns() {
            let colour = self.alpha.apply(now[x]);
            let was = before.get(x).map_or(0, |&pixel| self.alpha.apply(pixel));
            if colour != 0 && (colour != was || cleared.contains(&x)) {
                each(x, colour);
            }
        }
    }
}

/// Grows `bounds` to hold the `hits` among some `columns` of row `y`.
#[inline(always)]
fn include(
    bounds: &mut Rect,
    columns: &Range<usize>,
    y: usize,
    hits: impl DoubleEndedIterator<Item = bool> + ExactSizeIterator + Clone,
) {
    let mut own = Rect::EMPTY;
    own.include(y, hits);
    *bounds =
        bounds.union(Rect::at(columns.start as u32 + own.left, own.top, own.width(), own.height()));
}

simd! {
    fn compare_row(drawing: &Drawing<HostFrames>, y: usize, changes: &mut Changes) {
        match drawing.alpha {
            Alpha::Binary => compare_as(binary_alpha, drawing, y, changes),
            Alpha::Straight => compare_as(|pixel| pixel, drawing, y, changes),
            Alpha::Perceived => compare_as(|pixel| Alpha::Perceived.apply(pixel), drawing, y, changes),
        }
    }
}

#[inline(always)]
fn compare_as(
    seen: impl Fn(u32) -> u32 + Copy,
    drawing: &Drawing<HostFrames>,
    y: usize,
    changes: &mut Changes,
) {
    let (now, before) = drawing.rows(y);
    let columns = &drawing.rect.columns();
    let both = now[columns.clone()].iter().zip(&before[columns.clone()]);
    let differ = both.clone().map(|(&now, &before)| seen(now) != seen(before));
    let pixels: u32 = differ.clone().map(u32::from).sum();
    if pixels == 0 {
        return;
    }
    changes.pixels += pixels;
    include(&mut changes.changed, columns, y, differ);
    let vanish = both.map(|(&now, &before)| (seen(now) != seen(before)) & (seen(now) < OPAQUE));
    if vanish.clone().map(u32::from).sum::<u32>() > 0 {
        include(&mut changes.vanished, columns, y, vanish);
    }
}

fn opaque_part(drawing: &Drawing<HostFrames>) -> Rect {
    let columns = drawing.rect.columns();
    let mut part = Rect::EMPTY;
    // A canvas's untouched rows are all one.
    let mut blank: &[u32] = &[];
    for y in drawing.rect.rows() {
        let row = drawing.frame.row(0, y);
        if !std::ptr::eq(row, blank) {
            include(
                &mut part,
                &columns,
                y,
                row[columns.clone()].iter().map(|&pixel| drawing.alpha.apply(pixel) != 0),
            );
            blank = if part.rows().contains(&y) { blank } else { row };
        }
    }
    part
}

pub(super) fn find_changes(
    drawings: &[Drawing<HostFrames>],
    runtime: &Runtime<'_>,
) -> Result<Vec<Changes>> {
    let of_frame = |drawing: &Drawing<HostFrames>| {
        let none = Rect::EMPTY;
        let mut changes = Changes { changed: none, vanished: none, opaque: none, pixels: 0 };
        for y in drawing.rect.rows() {
            let (now, before) = drawing.rows(y);
            if !std::ptr::eq(now, before) {
                runtime.stop.check()?;
                compare_row(drawing, y, &mut changes);
            }
        }
        if !changes.vanished.is_empty() {
            changes.opaque = opaque_part(drawing);
        }
        Ok(changes)
    };
    drawings.par_iter().map(of_frame).collect()
}

/// A set that gives up at 257 colours. It takes no notice of 0.
pub(super) struct ColourSet {
    slots: [u32; COLOUR_SLOTS as usize],
    pub colours: Vec<u32>,
}

impl ColourSet {
    pub fn new() -> Self {
        Self { slots: [0; _], colours: Vec::new() }
    }

    #[inline]
    pub fn insert(&mut self, colour: u32) {
        let mut slot = (colour.wrapping_mul(0x9e37_79b9) >> 23) as usize;
        while self.colours.len() <= 256 && self.slots[slot] != colour {
            if self.slots[slot] == 0 {
                self.slots[slot] = colour;
                return self.colours.push(colour);
            }
            slot = (slot + 1) % self.slots.len();
        }
    }
}

pub(super) fn find_colours(
    drawings: &[Drawing<HostFrames>],
    whole: bool,
    runtime: &Runtime<'_>,
) -> Result<Vec<Colours>> {
    let of_frame = |drawing: &Drawing<HostFrames>| {
        let mut set = ColourSet::new();
        let mut pixels = 0;
        let mut take = |colour: u32| {
            pixels += 1;
            set.insert(colour);
        };
        for y in drawing.rect.rows() {
            runtime.stop.check()?;
            if whole {
                let row = &drawing.frame.row(0, y)[drawing.rect.columns()];
                row.iter().for_each(|&pixel| take(drawing.alpha.apply(pixel).max(1)));
            } else {
                drawing.for_drawn(y, |_, colour| take(colour));
            }
        }
        Ok(Colours::new(set.colours.len(), &set.colours, pixels))
    };
    drawings.par_iter().map(of_frame).collect()
}

pub(super) fn is_colourful(drawing: &Drawing<HostFrames>) -> bool {
    let rect = drawing.rect;
    let across = rect.width() as usize;
    let mut set = ColourSet::new();
    for i in 0..SPACED_PIXELS as usize {
        let at = rect.area() * i / SPACED_PIXELS as usize;
        let (now, before) = drawing.rows(rect.top as usize + at / across);
        let x = rect.left as usize + at % across;
        if before.get(x) != Some(&now[x]) {
            set.insert(now[x]);
        }
    }
    set.colours.len() > 256
}

fn scramble(v: u32) -> u32 {
    let v = (v ^ v >> 16).wrapping_mul(0x7feb_352d);
    let v = (v ^ v >> 15).wrapping_mul(0x846c_a68b);
    v ^ v >> 16
}

pub(crate) struct Sample {
    /// See `SAMPLE_SLOTS`.
    slots: Vec<AtomicU64>,
    /// The drawings so far.
    earlier: u32,
    points: OnceLock<Vec<Point>>,
}

impl Sample {
    pub(super) fn new() -> Self {
        let slots = (0..SAMPLE_SLOTS).map(|_| AtomicU64::new(0)).collect();
        Self { slots, earlier: 0, points: OnceLock::new() }
    }

    pub(super) fn add(
        &mut self,
        drawings: &[Drawing<HostFrames>],
        runtime: &Runtime<'_>,
    ) -> Result<()> {
        let of_row = |drawing: &Drawing<HostFrames>, number: u32, y: usize| {
            let seed = number.wrapping_mul(0x9e37_79b9);
            let seed = seed.wrapping_add(y as u32 * drawing.frame.shape.width);
            drawing.for_drawn(y, |x, colour| {
                let priority = scramble(seed.wrapping_add(x as u32));
                let bid = u64::from(priority) << 32 | u64::from(colour);
                let slot = &self.slots[(priority % SAMPLE_SLOTS) as usize];
                if bid > slot.load(Relaxed) {
                    slot.fetch_max(bid, Relaxed);
                }
            });
            runtime.stop.check()
        };
        drawings.par_iter().enumerate().try_for_each(|(i, drawing)| {
            let number = self.earlier.wrapping_add(i as u32);
            let rows = drawing.rect.rows().into_par_iter().with_min_len(8 * TASK_ROWS);
            rows.try_for_each(|y| of_row(drawing, number, y))
        })?;
        self.earlier = self.earlier.wrapping_add(drawings.len() as u32);
        self.points.take();
        Ok(())
    }

    /// Its distinct colours.
    pub(super) fn points(&self) -> &[Point] {
        self.points.get_or_init(|| {
            let colours = self.slots.iter().map(|slot| slot.load(Relaxed) as u32);
            let mut colours: Vec<u32> = colours.filter(|&colour| colour != 0).collect();
            colours.sort_unstable();
            let point = |same: &[u32]| Point { colour: same[0], count: same.len() as u32 };
            colours.chunk_by(|a, b| a == b).map(point).collect()
        })
    }
}
