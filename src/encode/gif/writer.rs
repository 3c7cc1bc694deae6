//! Takes batches of frames through the GIF writer's steps.

use std::io::Write;

use gif::DisposalMethod;

use super::disposal::{Disposals, Placed};
use super::file::{Described, File};
use super::palettes::{Origin, Palettes};
use super::runs::{MappedFrame, run_edges};
use super::stand_ins::StandIns;
use crate::backend::params::{FULL_LEEWAY, LASTING_LEEWAY, Tolerance};
use crate::backend::{Cells, GifWriting, Mapping};
use crate::encode::Encoding;
use crate::runtime::{Result, Runtime, WarningKind};
use crate::stream::{Batch, Header, MAX_BATCH_FRAMES, Timing};

/// The squared colour error that each unit of `lossy` allows.
const LOSSY_ERROR: u32 = 6;
/// While at most `1 / SPARSE` of the frames' area changes, small batches are gathered.
const SPARSE: usize = 4;
/// Mapped frames wait to be compressed together, up to this many of them.
pub(in crate::encode) const MAX_WAITING_FRAMES: usize = 4 * MAX_BATCH_FRAMES;

/// The header with the largest batches that the writer gathers. Each of its steps makes a GPU wait
/// for the host, which would be most of the time for frames in which little changes.
pub(in crate::encode) fn gathered(header: &Header) -> Header {
    header.with_own_batches()
}

/// The cells that wait to be compressed together. A GPU takes as long over a few as over millions.
pub(in crate::encode) fn max_waiting_cells(header: &Header) -> usize {
    if header.is_live() { 0 } else { header.usual_batch_bytes() / 8 }
}

/// What there is to say of a finished file.
pub(super) struct Written {
    /// Fewer than it was given, if some changed nothing.
    pub frames: usize,
    pub reduced: Reduced,
}

/// The frames whose own colours did not fit.
#[derive(Default)]
pub(super) struct Reduced {
    count: usize,
    first: usize,
    last: usize,
}

impl Reduced {
    fn add(&mut self, frame: usize) {
        if self.count == 0 {
            self.first = frame;
        }
        self.last = frame;
        self.count += 1;
    }

    pub fn report(&self, runtime: &Runtime<'_>) {
        let Self { count, first, last } = self;
        let frames = match count {
            0 => return,
            1 => format!("frame {first} draws"),
            _ => format!("{count} frames, from frame {first} to frame {last}, draw"),
        };
        let message = format!("{frames} more colours than GIF's 256, so they were reduced");
        runtime.report.warn(WarningKind::ColoursReduced, message);
    }
}

pub(super) struct Writer<'a, B: GifWriting> {
    backend: &'a B,
    encoding: &'a Encoding,
    header: &'a Header,
    palettes: Palettes,
    stand_ins: StandIns,
    screen: B::Screen,
    /// The number of frames that have been mapped, and those that wait to be compressed.
    mapped: usize,
    mapped_frames: Vec<MappedFrame>,
    cells: Vec<Cells<B::CellStore>>,
    compressing: Option<(Vec<Described>, B::Compressing)>,
    file: File<'a>,
    reduced: Reduced,
}

impl<'a, B: GifWriting> Writer<'a, B> {
    pub fn new(
        backend: &'a B,
        encoding: &'a Encoding,
        header: &'a Header,
        palettes: Option<Palettes>,
        out: &'a mut dyn Write,
    ) -> Result<Self> {
        Ok(Self {
            backend,
            encoding,
            header,
            palettes: palettes.unwrap_or_default(),
            stand_ins: StandIns::default(),
            screen: backend.new_screen(header.size)?,
            mapped: 0,
            mapped_frames: Vec::new(),
            cells: Vec::new(),
            compressing: None,
            file: File::new(out, header),
            reduced: Reduced::default(),
        })
    }

    pub fn write(
        mut self,
        mut next: impl FnMut() -> Result<Option<Batch<B::Frames>>>,
    ) -> Result<Written> {
        let mut disposals = Disposals::new();
        let max = gathered(self.header).batch_frames() / self.header.batch_frames();
        let mut wanted = 1;
        let mut read = 0;
        let mut is_last = false;
        while !is_last {
            let mut batches = Vec::new();
            let first = read;
            // Once all frames have come, asking again shows that they have.
            while !is_last && (batches.len() < wanted || Some(read) == self.header.count()) {
                let batch = next()?;
                is_last = batch.is_none();
                read += batch.as_ref().map_or(0, |batch| batch.delays.len());
                batches.extend(batch);
            }
            if !batches.is_empty() {
                let changed = disposals.add(self.backend, &batches)?;
                let is_sparse = changed * SPARSE <= (read - first) * self.header.size.pixels();
                wanted = if is_sparse { max.max(1) } else { 1 };
            }
            drop(batches);
            self.map(disposals.place(self.backend, is_last)?, is_last)?;
            let cells: usize = self.cells.iter().map(Cells::count).sum();
            if is_last
                || cells > max_waiting_cells(self.header)
                || self.mapped_frames.len() >= MAX_WAITING_FRAMES
            {
                self.compress()?;
            }
        }
        self.collect()?;
        let Self { backend, file, mut palettes, reduced, .. } = self;
        let frames = backend.runtime().stage("write", || file.finish(&mut palettes))?;
        Ok(Written { frames, reduced })
    }

    fn tolerated_error(&self) -> u32 {
        u32::from(self.encoding.lossy) * LOSSY_ERROR
    }

    fn map(&mut self, frames: Vec<Placed<B::Frames>>, is_last: bool) -> Result<()> {
        if frames.is_empty() {
            return Ok(());
        }
        let backend = self.backend;
        let blended = self.header.blended;
        let origin = match blended {
            true => Origin::Blended { whole: is_last && self.mapped == 0 },
            false => Origin::Source,
        };
        let drawings: Vec<_> = frames.iter().map(|frame| frame.drawing.clone()).collect();
        let choices = self.palettes.choose(backend, &drawings, origin)?;
        let may_merge = blended && !matches!(self.header.timing, Timing::Even(..));
        let mut mappings = Vec::new();
        for (Placed { drawing, delay, disposal }, choice) in frames.into_iter().zip(choices) {
            if !choice.exact && !blended && self.palettes.only.is_none() {
                self.reduced.add(self.mapped);
            }
            self.mapped += 1;
            let rect = drawing.rect;
            mappings.push(Mapping {
                drawing,
                palette: choice.colours.clone(),
                stand_ins: (blended && choice.is_for_graphics())
                    .then(|| self.stand_ins.of(&choice.colours)),
                can_keep: choice.has_transparent(),
                dither: !self.encoding.no_dither && !choice.exact,
                slack: choice.slack(),
                restores: disposal == DisposalMethod::Previous,
            });
            self.mapped_frames.push(MappedFrame { delay, rect, disposal, choice, may_merge });
        }
        let lasting_leeway = if is_last { FULL_LEEWAY } else { LASTING_LEEWAY };
        let tolerance = Tolerance { error: self.tolerated_error(), lasting_leeway };
        let map = || backend.map_to_palette(&mut self.screen, &mappings, tolerance);
        self.cells.extend(backend.stage("map to palette", map)?);
        Ok(())
    }

    /// Starts on the frames that wait, once the last lot is in the file.
    fn compress(&mut self) -> Result<()> {
        self.collect()?;
        let backend = self.backend;
        let tolerance = self.tolerated_error();
        let cells = std::mem::take(&mut self.cells);
        let start = || {
            let rows = backend.survey_rows(&cells)?;
            let mut rows = &rows[..];
            let divide = |(mapped_frame, cells): (MappedFrame, &Cells<_>)| {
                let own = rows.split_off(..cells.height as usize).unwrap_or_default();
                mapped_frame.divide(cells, own, run_edges(self.encoding))
            };
            let (described, codings) = self.mapped_frames.drain(..).zip(&cells).map(divide).unzip();
            Ok((described, backend.start_compressing(codings, tolerance)?))
        };
        self.compressing = Some(backend.runtime().stage("compress", start)?);
        Ok(())
    }

    fn collect(&mut self) -> Result<()> {
        let Some((described, compressing)) = self.compressing.take() else { return Ok(()) };
        let runtime = self.backend.runtime();
        let data = runtime.stage("compress", || self.backend.finish_compressing(compressing))?;
        runtime
            .stage("write", || self.file.add(described.into_iter().zip(data), &mut self.palettes))
    }
}
