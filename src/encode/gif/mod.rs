//! The GIF writer. For each batch the backend finds what changed and its colours, the host picks
//! rectangles, disposals and palettes, the backend maps pixels to them, and the thread pool
//! compresses the result while the next batch is made.

mod file;
mod lzw;
mod palettes;
mod quantise;

use std::io::Write;

use file::{Compressed, File, Plan};
use palettes::{Origin, Palettes};
use rayon::prelude::*;

use crate::backend::params::{ChangeBounds, Region};
use crate::backend::{Backend, Frames, Mapping, Transfer, WithPrevious};
use crate::cpu::Cpu;
use crate::job::Producer;
use crate::model::{Encoding, Picture, Rect, Result, Shape, Task, Timeline, WarningKind};

/// Colour samples for a whole batch, and the fewest for a frame.
const BATCH_SAMPLES: usize = 1 << 16;
const FRAME_SAMPLES: usize = 512;
/// The squared colour error that each unit of `lossy` allows.
const LOSSY_ERROR: u32 = 6;

struct Writer<'a, B: Backend> {
    backend: &'a B,
    encoding: &'a Encoding,
    blends: bool,
    file: File<'a>,
    palettes: Palettes,
    /// The last frame that was mapped, and what its disposal wipes.
    previous: Option<B::Frames>,
    cleared: Rect,
    shown: Option<B::Screen>,
    mapped: usize,
    /// Frames whose own colours did not fit.
    reduced: Vec<usize>,
    compressing: Option<Task<Vec<Compressed>>>,
}

pub(super) fn write<B: Backend>(
    producer: &mut Producer<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let writer = Writer::new(
        producer.backend,
        encoding,
        producer.blends,
        File::new(out, producer.shape, &producer.timeline),
    );
    writer.write(|| producer.next(None))
}

pub(super) fn still(picture: &Picture, encoding: &Encoding) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    let cpu = Cpu::new(Default::default());
    let mut frames = Some(cpu.upload_picture(picture)?);
    Writer::new(&cpu, encoding, false, File::new(&mut out, picture.shape, &Timeline::still()))
        .write(|| Ok(frames.take()))?;
    Ok(out)
}

fn last<F: Frames>(frames: &F) -> F {
    frames.slice(frames.shape().count - 1..frames.shape().count)
}

impl<'a, B: Backend> Writer<'a, B> {
    fn new(backend: &'a B, encoding: &'a Encoding, blends: bool, file: File<'a>) -> Self {
        let palettes = Palettes::default();
        Self {
            backend,
            encoding,
            blends,
            file,
            palettes,
            previous: None,
            cleared: Rect::EMPTY,
            shown: None,
            mapped: 0,
            reduced: Vec::new(),
            compressing: None,
        }
    }

    /// A frame's disposal depends on the frame after it, so each batch waits for the next.
    fn write(mut self, mut next: impl FnMut() -> Result<Option<B::Frames>>) -> Result<()> {
        let mut waiting: Option<(B::Frames, Vec<ChangeBounds>)> = None;
        loop {
            let previous = waiting.as_ref().map(|(frames, _)| last(frames));
            let compare = |frames: B::Frames| {
                let batch = WithPrevious { frames: &frames, previous: previous.as_ref() };
                let bounds =
                    self.backend.stage("find changes", || self.backend.find_changes(&batch))?;
                Result::Ok((frames, bounds))
            };
            let coming = next()?.map(compare).transpose()?;
            if let Some((frames, bounds)) = waiting {
                self.add(
                    &frames,
                    &bounds,
                    coming.as_ref().map_or(Rect::EMPTY, |(_, bounds)| bounds[0].vanished),
                )?;
            }
            waiting = coming;
            if waiting.is_none() {
                self.collect()?;
                self.report_reduced();
                return self.file.finish(&mut self.palettes);
            }
        }
    }

    /// Only a disposal can make a pixel transparent again. So a frame's rectangle also covers what
    /// vanishes in the next, which then redraws whatever else was wiped.
    fn regions(&mut self, bounds: &[ChangeBounds], vanishes_next: Rect) -> Vec<(Region, bool)> {
        let vanishing = bounds.iter().skip(1).map(|next| next.vanished).chain([vanishes_next]);
        let region = |(own, vanishing): (&ChangeBounds, Rect)| {
            let drawn = if self.cleared.is_empty() {
                own.changed
            } else {
                own.changed.union(self.cleared).intersection(own.opaque)
            };
            let (rect, wipes) = (drawn.union(vanishing).or_one_pixel(), !vanishing.is_empty());
            let cleared =
                std::mem::replace(&mut self.cleared, if wipes { rect } else { Rect::EMPTY });
            (Region { rect, cleared }, wipes)
        };
        bounds.iter().zip(vanishing).map(region).collect()
    }

    fn add(
        &mut self,
        frames: &B::Frames,
        bounds: &[ChangeBounds],
        vanishes_next: Rect,
    ) -> Result<()> {
        let (backend, Shape { count, .. }) = (self.backend, frames.shape());
        let (regions, wipes): (Vec<Region>, Vec<bool>) =
            self.regions(bounds, vanishes_next).into_iter().unzip();
        let previous = self.previous.replace(last(frames));
        let batch = WithPrevious { frames, previous: previous.as_ref() };

        let largest = regions.iter().map(|region| region.rect.area()).fold(0, usize::max);
        let slots =
            (BATCH_SAMPLES / count).min(2 * largest).max(FRAME_SAMPLES).next_power_of_two() as u32;
        let colours = backend
            .stage("find colours", || backend.find_colours(&batch, &regions, slots, false))?;
        // 256 colours leave no index for transparency, so they must cover the whole rectangle.
        let full = colours
            .iter()
            .any(|frame| frame.exact.as_ref().is_some_and(|exact| exact.len() == 256));
        let whole =
            if full { backend.find_colours(&batch, &regions, 1, true)? } else { Vec::new() };
        let origin = if self.blends {
            Origin::Blended { whole: count == self.file.shape.count }
        } else {
            Origin::Source
        };
        let opaque = |frame: usize| whole.get(frame).is_some_and(|whole| whole.exact.is_some());
        let choices = backend.watch().stage("palettes", || {
            self.palettes.choose(&colours, opaque, origin, backend.watch())
        })?;

        let tolerance = u32::from(self.encoding.lossy) * LOSSY_ERROR;
        let (mut mappings, mut plans) = (Vec::new(), Vec::new());
        for ((choice, region), wipes) in choices.into_iter().zip(regions).zip(wipes) {
            self.reduced.extend((!choice.exact && !self.blends).then_some(self.mapped));
            self.mapped += 1;
            mappings.push(Mapping {
                region,
                palette: choice.colours.clone(),
                can_keep: choice.has_transparent(),
                dither: !self.encoding.no_dither && !choice.exact,
                slack: (!choice.exact || tolerance > 0).then_some(choice.slack() + tolerance),
            });
            plans.push(Plan {
                rect: region.rect,
                wipes,
                choice,
                tolerance,
                may_merge: self.blends,
            });
        }
        let cells = backend.stage("map to palette", || {
            let screen = match &mut self.shown {
                Some(screen) => screen,
                None => self.shown.insert(backend.new_screen(frames.shape())?),
            };
            backend.map_to_palette(screen, &batch, &mappings)
        })?;

        self.collect()?;
        let stop = backend.watch().detached();
        self.compressing = Some(backend.watch().threads.start(move || {
            let mut rest = &cells[..];
            let work: Vec<_> = plans
                .into_iter()
                .filter_map(|plan| Some((rest.split_off(..plan.rect.area())?, plan)))
                .collect();
            work.into_par_iter()
                .with_max_len(1)
                .map(|(cells, plan)| plan.compress(cells, &stop))
                .collect()
        }));
        Ok(())
    }

    fn report_reduced(&self) {
        let frames = match self.reduced[..] {
            [] => return,
            [only] => format!("frame {only} draws"),
            [first, .., last] => {
                format!("{} frames, from frame {first} to frame {last}, draw", self.reduced.len())
            }
        };
        let message = format!("{frames} more colours than GIF's 256, so they were reduced");
        self.backend.watch().warn(WarningKind::ColoursReduced, message);
    }

    fn collect(&mut self) -> Result<()> {
        let (Some(compressing), watch) = (self.compressing.take(), self.backend.watch()) else {
            return Ok(());
        };
        let frames = watch.stage("compress", || watch.wait(compressing))?;
        watch.stage("write", || self.file.add(frames, &mut self.palettes))
    }
}
