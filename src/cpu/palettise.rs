//! The twin of `kernels/palettise.cu`.

use std::sync::Arc;

use rayon::prelude::*;

use super::changes::binary_alpha;
use super::dither::{contrast_at, dither};
use super::frames::{HostFrames, TASK_ROWS};
use super::nearest::Nearest;
use super::pixel::{OPAQUE, squared_distance};
use crate::backend::params::{
    CELL_DRAW, CELL_KEEP, DITHER_ERROR, DITHER_SMOOTH, FULL_LEEWAY, HARD_EDGE, LEEWAY_SHIFT,
    Tolerance,
};
use crate::backend::{Alpha, Cells, Mapping, distinct};
use crate::pixels::{Rect, Row};
use crate::runtime::{Result, Runtime};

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
    fn cut_leeway(&mut self, max: u32) {
        if self.leeway > max
            && let Some(cell) = &mut self.cell
        {
            **cell -= ((self.leeway - max) << LEEWAY_SHIFT) as u16;
            self.leeway = max;
        }
    }
}

pub(super) fn map_to_palette(
    screen: &mut [Row],
    mappings: &[Mapping<HostFrames>],
    tolerance: Tolerance,
    runtime: &Runtime<'_>,
) -> Result<Vec<Cells<Vec<u16>>>> {
    let (distinct, numbers) = distinct(mappings.iter().map(|mapping| &mapping.palette[..]));
    let palettes: Vec<Nearest> = distinct.iter().map(|palette| Nearest::new(palette)).collect();

    // Hand each row its own line of every frame's cells.
    let mut cells = vec![0; mappings.iter().map(|m| m.drawing.rect.area()).sum()];
    let mut lines: Vec<Vec<&mut [u16]>> = screen.iter().map(|_| Vec::new()).collect();
    let mut rest = &mut cells[..];
    for rect in mappings.iter().map(|m| m.drawing.rect) {
        for y in rect.rows() {
            lines[y].extend(rest.split_off_mut(..rect.width() as usize));
        }
    }

    let finder = || Finder { palettes: &palettes, recent: vec![(0, 0); 1 << Finder::BITS] };
    let tolerated = tolerance.error;
    let rows = screen.par_iter_mut().zip(lines).enumerate().with_min_len(2 * TASK_ROWS);
    rows.try_for_each_init(finder, |finder, (y, (states, lines))| {
        let rects = mappings.iter().flat_map(|plan| [plan.drawing.rect, plan.drawing.cleared]);
        let touched = rects.filter(|rect| rect.rows().contains(&y)).fold(Rect::EMPTY, Rect::union);
        if touched.is_empty() {
            return Ok(());
        }
        let left = touched.left as usize;
        let states = &mut Arc::make_mut(states)[touched.columns()];
        let mut row: Vec<Shown<'_>> = states.iter().map(|&state| Shown::of_state(state)).collect();
        let mut lines = lines.into_iter();
        for (plan, &palette) in mappings.iter().zip(&numbers) {
            plan.drawing.cleared.span(y).for_each(|x| row[x - left] = Shown::default());
            let columns = plan.drawing.rect.span(y);
            let Some(line) = (!columns.is_empty()).then(|| lines.next()).flatten() else {
                continue;
            };
            let (now, before) = plan.drawing.rows(y);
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
                let contrast = || contrast_at(&plan.drawing.frame, x, y, pixel, Alpha::Binary);
                let mut index = best & 255;
                if !still && plan.dither && best >> 8 > DITHER_ERROR && contrast() <= DITHER_SMOOTH
                {
                    index =
                        dither(&plan.palette, pixel, index, (x, y), |p| finder.nearest(palette, p));
                }
                if let Some(stand_ins) = &plan.stand_ins
                    && !still
                    && stand_ins[index as usize] != index
                    && contrast() >= HARD_EDGE
                {
                    index = stand_ins[index as usize];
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
                    if !plan.restores {
                        *shown = Shown { colour, leeway, cell: Some(cell) };
                    }
                } else if colour == shown.colour {
                    *cell = (CELL_KEEP | CELL_DRAW | index) as u16;
                }
            }
        }
        for (state, mut shown) in states.iter_mut().zip(row) {
            shown.cut_leeway(tolerance.lasting_leeway);
            *state = shown.state();
        }
        runtime.stop.check()
    })?;
    Ok(Cells::of_each(cells, mappings.iter().map(|mapping| mapping.drawing.rect)))
}
