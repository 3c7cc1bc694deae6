//! The twin of `kernels/palettise.cu`.

use std::sync::Arc;

use rayon::prelude::*;

use super::frames::{HostFrames, TASK_ROWS};
use super::nearest::Nearest;
use super::pixel::{OPAQUE, channel, compose, difference, squared_distance};
use crate::backend::params::{
    CELL_DRAW, CELL_KEEP, COLOUR_SLOTS, ChangeBounds, DITHER_ERROR, DITHER_SMOOTH, FULL_LEEWAY,
    LEEWAY_SHIFT, Region, Tolerance,
};
use crate::backend::{Colours, Mapping, WithPrevious};
use crate::model::{Rect, Result, Row, Rows, Watch};

#[inline(always)]
fn binary_alpha(pixel: u32) -> u32 {
    if pixel >> 31 == 1 { pixel | OPAQUE } else { 0 }
}

fn scramble(v: u32) -> u32 {
    let v = (v ^ v >> 16).wrapping_mul(0x7feb_352d);
    let v = (v ^ v >> 15).wrapping_mul(0x846c_a68b);
    v ^ v >> 16
}

struct Pairs<'a> {
    batch: &'a WithPrevious<'a, HostFrames>,
    transparent: Vec<u32>,
}

impl<'a> Pairs<'a> {
    fn new(batch: &'a WithPrevious<'a, HostFrames>) -> Self {
        Self { batch, transparent: vec![0; batch.frames.shape.width as usize] }
    }

    /// A row, and the same row of the frame before.
    fn rows(&self, frame: usize, y: usize) -> (&[u32], &[u32]) {
        let before = match frame {
            0 => self.batch.previous.map_or(&self.transparent[..], |previous| previous.row(0, y)),
            _ => self.batch.frames.row(frame - 1, y),
        };
        (self.batch.frames.row(frame, y), before)
    }
}

pub(super) fn find_changes(
    batch: &WithPrevious<'_, HostFrames>,
    watch: &Watch<'_>,
) -> Result<Vec<ChangeBounds>> {
    let shape = batch.frames.shape;
    let pairs = Pairs::new(batch);
    let of_frame = |frame: usize| {
        let mut bounds =
            ChangeBounds { changed: Rect::EMPTY, vanished: Rect::EMPTY, opaque: Rect::EMPTY };
        for y in 0..shape.height as usize {
            let (now, before) = pairs.rows(frame, y);
            if std::ptr::eq(now, before) || now == before {
                continue;
            }
            watch.check()?;
            let both = now.iter().zip(before);
            bounds
                .changed
                .include(y, both.clone().map(|(&a, &b)| binary_alpha(a) != binary_alpha(b)));
            if both.clone().fold(0, |any, (a, b)| any | b & !a) >> 31 == 1 {
                bounds.vanished.include(y, both.map(|(a, b)| (b & !a) >> 31 == 1));
            }
        }
        if !bounds.vanished.is_empty() {
            bounds.opaque = opaque_part(batch.frames, frame);
        }
        Ok(bounds)
    };
    (0..shape.count).into_par_iter().map(of_frame).collect()
}

fn opaque_part(frames: &HostFrames, frame: usize) -> Rect {
    let mut part = Rect::EMPTY;
    // A canvas's untouched rows are all one.
    let mut blank: &[u32] = &[];
    for y in 0..frames.shape.height as usize {
        let row = frames.row(frame, y);
        if !std::ptr::eq(row, blank) {
            part.include(y, row.iter().map(|pixel| pixel >> 31 == 1));
            blank = if part.rows().contains(&y) { blank } else { row };
        }
    }
    part
}

/// A set that gives up at 257 colours.
struct ColourSet {
    slots: [u32; COLOUR_SLOTS as usize],
    colours: Vec<u32>,
}

impl ColourSet {
    fn insert(&mut self, colour: u32) {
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
    batch: &WithPrevious<'_, HostFrames>,
    regions: &[Region],
    sample_slots: u32,
    whole: bool,
    watch: &Watch<'_>,
) -> Result<Vec<Colours>> {
    let width = batch.frames.shape.width;
    let pairs = Pairs::new(batch);
    let of_frame = |(frame, region): (usize, &Region)| {
        let mut set = ColourSet { slots: [0; _], colours: Vec::new() };
        let (mut samples, mut pixels) = (vec![0u64; sample_slots as usize], 0);
        for y in region.rect.rows() {
            let (now, before) = pairs.rows(frame, y);
            let cleared = region.cleared.span(y);
            if !whole && cleared.is_empty() && std::ptr::eq(now, before) {
                continue;
            }
            watch.check()?;
            let seed = (y as u32 * width).wrapping_add((frame as u32).wrapping_mul(0x9e37_79b9));
            for x in region.rect.columns() {
                let colour = binary_alpha(now[x]).max(whole.into());
                if colour == 0
                    || !whole && colour == binary_alpha(before[x]) && !cleared.contains(&x)
                {
                    continue;
                }
                pixels += 1;
                set.insert(colour);
                let priority = scramble(seed.wrapping_add(x as u32));
                let sample = &mut samples[(priority & (sample_slots - 1)) as usize];
                *sample = (u64::from(priority) << 32 | u64::from(colour)).max(*sample);
            }
        }
        Ok(Colours::new(set.colours.len(), &set.colours, pixels, &samples))
    };
    regions.par_iter().enumerate().map(of_frame).collect()
}

/// Remembers recent answers, since pictures repeat their colours.
struct Finder<'a> {
    palettes: &'a [Nearest],
    /// The palette's number << 32 | the pixel, and the answer.
    recent: Vec<(u64, u32)>,
}

impl Finder<'_> {
    const BITS: u32 = 12;

    #[inline]
    fn nearest(&mut self, palette: usize, pixel: u32) -> u32 {
        let key = (palette as u64) << 32 | u64::from(pixel);
        let slot =
            &mut self.recent[(pixel.wrapping_mul(0x9e37_79b9) >> (32 - Self::BITS)) as usize];
        if slot.0 != key {
            *slot = (key, self.palettes[palette].find(pixel));
        }
        slot.1
    }
}

fn is_smooth(frames: &HostFrames, frame: usize, x: usize, y: usize, pixel: u32) -> bool {
    let close = |u: usize, v: usize| {
        difference(pixel, binary_alpha(frames.row(frame, v)[u])) <= DITHER_SMOOTH
    };
    close(x.saturating_sub(1), y)
        && close((x + 1).min(frames.shape.width as usize - 1), y)
        && close(x, y.saturating_sub(1))
        && close(x, (y + 1).min(frames.shape.height as usize - 1))
}

fn dither(
    palette: &[u32],
    pixel: u32,
    index: u32,
    (x, y): (usize, usize),
    mut nearest: impl FnMut(u32) -> u32,
) -> u32 {
    let near = palette[index as usize];
    let from_near = |colour: u32, c: u32| channel(colour, c) as i32 - channel(near, c) as i32;
    let beyond =
        compose(|c| (channel(near, c) as i32 + 3 * from_near(pixel, c)).clamp(0, 255) as u32, 255);
    let other = nearest(beyond) & 255;
    let far = palette[other as usize];
    let along: i32 = (0..3).map(|c| from_near(pixel, c) * from_near(far, c)).sum();
    let threshold =
        (0..2).fold(0, |t, bit| t << 2 | ((x ^ y) >> bit & 1) << 1 | y >> bit & 1) as u32;
    if along * 32 > (squared_distance(near, far) * (2 * threshold + 1)) as i32 {
        other
    } else {
        index
    }
}

#[inline(always)]
fn leeway_after(error: u32, tolerated: u32) -> u32 {
    if error >= tolerated {
        return 0;
    }
    (FULL_LEEWAY as f32 * (1.0 - (error as f32 / tolerated as f32).sqrt())) as u32
}

#[derive(Default)]
struct Shown<'a> {
    colour: u32,
    leeway: u32,
    cell: Option<&'a mut u16>,
}

impl Shown<'_> {
    fn of_state(state: u32) -> Self {
        match state {
            0 => Self::default(),
            _ => Self { colour: state | OPAQUE, leeway: !state >> 24, cell: None },
        }
    }

    fn state(&self) -> u32 {
        self.colour - (self.leeway << 24)
    }

    #[inline(always)]
    fn cut_leeway(&mut self, most: u32) {
        if self.leeway > most
            && let Some(cell) = &mut self.cell
        {
            **cell -= ((self.leeway - most) << LEEWAY_SHIFT) as u16;
            self.leeway = most;
        }
    }
}

pub(super) fn map_to_palette(
    screen: &mut [Row],
    batch: &WithPrevious<'_, HostFrames>,
    mappings: &[Mapping],
    tolerance: Tolerance,
    watch: &Watch<'_>,
) -> Result<Vec<u16>> {
    let (distinct, numbers) = Mapping::distinct_palettes(mappings);
    let palettes: Vec<Nearest> = distinct.iter().map(|palette| Nearest::new(palette)).collect();

    // Hand each row its own line of every frame's cells.
    let mut cells = vec![0; mappings.iter().map(|m| m.region.rect.area()).sum()];
    let mut lines: Vec<Vec<&mut [u16]>> = screen.iter().map(|_| Vec::new()).collect();
    let mut rest = &mut cells[..];
    for rect in mappings.iter().map(|m| m.region.rect) {
        for y in rect.rows() {
            lines[y].extend(rest.split_off_mut(..rect.width() as usize));
        }
    }

    let pairs = Pairs::new(batch);
    let finder = || Finder { palettes: &palettes, recent: vec![(0, 0); 1 << Finder::BITS] };
    let tolerated = tolerance.error;
    let rows = screen.par_iter_mut().zip(lines).enumerate().with_min_len(2 * TASK_ROWS);
    rows.try_for_each_init(finder, |finder, (y, (states, lines))| {
        let rects = mappings.iter().flat_map(|plan| [plan.region.rect, plan.region.cleared]);
        let touched = rects.filter(|rect| rect.rows().contains(&y)).fold(Rect::EMPTY, Rect::union);
        if touched.is_empty() {
            return Ok(());
        }
        let left = touched.left as usize;
        let states = &mut Arc::make_mut(states)[touched.columns()];
        let mut row: Vec<Shown<'_>> = states.iter().map(|&state| Shown::of_state(state)).collect();
        let mut lines = lines.into_iter();
        for (frame, (plan, &palette)) in mappings.iter().zip(&numbers).enumerate() {
            plan.region.cleared.span(y).for_each(|x| row[x - left] = Shown::default());
            let columns = plan.region.rect.span(y);
            let Some(line) = (!columns.is_empty()).then(|| lines.next()).flatten() else {
                continue;
            };
            let (now, before) = pairs.rows(frame, y);
            for (x, cell) in columns.zip(line) {
                let pixel = binary_alpha(now[x]);
                let shown = &mut row[x - left];
                *cell = CELL_KEEP as u16;
                if pixel == 0 {
                    continue;
                }
                let can_keep = shown.colour != 0 && plan.can_keep;
                let still = can_keep && pixel == binary_alpha(before[x]);
                let best = finder.nearest(palette, if still { shown.colour } else { pixel });
                let mut index = best & 255;
                if !still
                    && plan.dither
                    && best >> 8 > DITHER_ERROR
                    && is_smooth(batch.frames, frame, x, y, pixel)
                {
                    index =
                        dither(&plan.palette, pixel, index, (x, y), |p| finder.nearest(palette, p));
                }
                let colour = plan.palette[index as usize];
                let mut stays = || {
                    let error = squared_distance(pixel, shown.colour);
                    let leeway = leeway_after(error, tolerated);
                    let good_enough =
                        colour == shown.colour || error <= tolerated.max((best >> 8) + plan.slack);
                    let stays = good_enough && (shown.cell.is_some() || shown.leeway <= leeway);
                    if stays {
                        shown.cut_leeway(leeway);
                    }
                    stays
                };
                if !(still || can_keep && stays()) {
                    let leeway = leeway_after(squared_distance(pixel, colour), tolerated);
                    *cell = (CELL_DRAW | index | leeway << LEEWAY_SHIFT) as u16;
                    *shown = Shown { colour, leeway, cell: Some(cell) };
                } else if colour == shown.colour {
                    *cell = (CELL_KEEP | CELL_DRAW | index) as u16;
                }
            }
        }
        for (state, mut shown) in states.iter_mut().zip(row) {
            shown.cut_leeway(tolerance.lasting_leeway);
            *state = shown.state();
        }
        watch.check()
    })?;
    Ok(cells)
}
