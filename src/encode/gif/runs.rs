//! Trims a mapped frame to what it draws, and divides it into runs that compress side by side.

use gif::DisposalMethod;

use super::file::Described;
use super::palettes::Choice;
use crate::backend::params::CellRow;
use crate::backend::{Cells, Coding};
use crate::encode::Encoding;
use crate::pixels::{Delay, Rect};

/// A run's time goes by its codes. In photos about every edge makes one, and where all is flat a
/// GPU takes as long over this many cells.
const CELLS_PER_EDGE: usize = 16;
/// The edges in a run, which about fill a table. Half as many would make files 3% larger, and twice
/// as many 1% smaller.
const RUN_EDGES: usize = 4096;
/// With loss or few colours a code spans several edges, so runs that short would end with their
/// tables part empty, and make such files 3 to 5% larger. Longer ones than this gain under 1%.
const SMALL_FILE_RUN_EDGES: usize = 4 * RUN_EDGES;

pub(super) fn run_edges(encoding: &Encoding) -> usize {
    let is_small = encoding.lossy > 0 || encoding.palette_size().is_some();
    if is_small { SMALL_FILE_RUN_EDGES } else { RUN_EDGES }
}

/// A frame that has been mapped.
pub(super) struct MappedFrame {
    pub delay: Delay,
    pub rect: Rect,
    pub disposal: DisposalMethod,
    pub choice: Choice,
    pub may_merge: bool,
}

/// The part of some rows that may not be left as it is.
fn drawn_part(rows: &[CellRow]) -> Rect {
    let part = |(row, y): (&CellRow, u32)| Rect {
        left: row.left.into(),
        top: y,
        right: row.right.into(),
        bottom: y + 1,
    };
    rows.iter().zip(0..).map(part).filter(|part| !part.is_empty()).fold(Rect::EMPTY, Rect::union)
}

/// Divides `rect` into whole rows with about equal work.
fn runs(rect: Rect, rows: &[CellRow], run_edges: usize) -> Vec<Rect> {
    let work = |y: usize| rect.width() as usize + CELLS_PER_EDGE * usize::from(rows[y].edges);
    let all: usize = rect.rows().map(work).sum();
    let each = all.div_ceil(all.div_ceil(CELLS_PER_EDGE * run_edges));
    let mut runs = Vec::new();
    let mut top = rect.top;
    let mut done = 0;
    for y in rect.rows() {
        done += work(y);
        if done >= all.min(each * (runs.len() + 1)) {
            let bottom = y as u32 + 1;
            runs.push(Rect { top, bottom, ..rect });
            top = bottom;
        }
    }
    runs
}

impl MappedFrame {
    /// `rows` are those of its `cells`.
    pub fn divide<S>(
        self,
        cells: &Cells<S>,
        rows: &[CellRow],
        run_edges: usize,
    ) -> (Described, Coding<S>) {
        // A disposal wipes the whole rectangle.
        let inner = match self.disposal {
            DisposalMethod::Background => Rect::at(0, 0, cells.width, cells.height),
            _ => drawn_part(rows),
        };
        let idle = self.may_merge && inner.is_empty();
        let inner = inner.or_one_pixel();
        let first_colour = u32::from(self.choice.has_transparent());
        let highest = rows.iter().map(|row| u32::from(row.highest)).fold(0, u32::max);
        let coding = Coding {
            runs: runs(inner, rows, run_edges).into_iter().map(|run| cells.part(run)).collect(),
            palette: self.choice.colours.clone(),
            first_colour,
            min_code_size: (highest + first_colour).max(3).ilog2() + 1,
        };
        let left = self.rect.left + inner.left;
        let top = self.rect.top + inner.top;
        let rect = Rect::at(left, top, inner.width(), inner.height());
        let Self { delay, disposal, choice, .. } = self;
        (Described { delay, rect, disposal, choice, idle }, coding)
    }
}
