//! The GIF writer. For each batch the backend finds what changed and its colours, the host picks
//! rectangles, disposals and palettes, the backend maps pixels to them, and the thread pool
//! compresses the result while the next batch is made.

mod file;
mod lzw;
mod one_palette;
mod palettes;
mod quantise;

use std::io::{self, Seek, Write};
use std::sync::Arc;

use file::{Compressed, File, Plan};
use palettes::{Choice, Origin, Palettes};
use rayon::prelude::*;

use super::spool;
use crate::backend::params::{ChangeBounds, FULL_LEEWAY, LASTING_LEEWAY, Region, Tolerance};
use crate::backend::{Backend, Colours, Frames, GifWriting, Mapping, Transfer, WithPrevious};
use crate::cpu::Cpu;
use crate::model::{Delay, Encoding, Format, Picture, Rect, Result, Task, WarningKind, Watch};
use crate::stream::{Batch, Header, Output, Timing};

/// Colour samples for a whole batch, and the fewest for a frame.
const BATCH_SAMPLES: usize = 1 << 16;
const FRAME_SAMPLES: usize = 512;
/// The squared colour error that each unit of `lossy` allows.
const LOSSY_ERROR: u32 = 6;

struct Writer<'a, B: GifWriting> {
    backend: &'a B,
    encoding: &'a Encoding,
    header: &'a Header,
    file: File<'a>,
    palettes: Palettes,
    /// The last frame that was mapped, and what its disposal wipes.
    previous: Option<B::Frames>,
    cleared: Rect,
    screen: B::Screen,
    mapped: usize,
    reduced: Reduced,
    compressing: Option<Task<Vec<Compressed>>>,
}

/// The frames whose own colours did not fit.
#[derive(Default)]
struct Reduced {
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

    fn report(&self, watch: &Watch<'_>) {
        let Self { count, first, last } = self;
        let frames = match count {
            0 => return,
            1 => format!("frame {first} draws"),
            _ => format!("{count} frames, from frame {first} to frame {last}, draw"),
        };
        let message = format!("{frames} more colours than GIF's 256, so they were reduced");
        watch.warn(WarningKind::ColoursReduced, message);
    }
}

/// The parts of a GIF file that shows just what is asked for.
fn original<'o, B: Backend>(
    output: &'o Output<'_, B>,
    encoding: &Encoding,
) -> Option<Vec<&'o [u8]>> {
    output
        .original_gif()
        .filter(|_| encoding.format == Format::Gif && encoding.palette_size().is_none())
}

/// Once `output` has been read: writes the input itself, if that will do and has no more than `most`
/// bytes. Says whether it did.
pub(super) fn write_original<B: Backend>(
    output: &Output<'_, B>,
    encoding: &Encoding,
    most: u64,
    out: &mut dyn Write,
) -> Result<bool> {
    let Some(parts) = original(output, encoding) else { return Ok(false) };
    let length: usize = parts.iter().map(|part| part.len()).sum();
    if length as u64 > most || output.backend.watch().has_seen_damage() {
        return Ok(false);
    }
    parts.iter().try_for_each(|part| out.write_all(part))?;
    Ok(true)
}

/// With a palette of a set size, `output` is read twice.
pub(super) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let backend = output.backend.clone();
    let header = output.header().clone();
    let watch = backend.watch();
    let has_original = original(output, encoding).is_some();
    let mut encode = |out: &mut dyn Write| {
        let palettes =
            encoding.palette_size().map(|size| one_palette::fit(output, size)).transpose()?;
        let writer = Writer::new(&*backend, encoding, &header, out)?;
        Writer { palettes: palettes.unwrap_or_default(), ..writer }.write(|| output.next(None))
    };
    if !has_original {
        return encode(out).map(|reduced| reduced.report(watch));
    }

    // A GIF that is saved again unchanged must not grow, so the smaller of the two is written.
    let mut file = spool(&header);
    let reduced = encode(&mut file)?;
    if write_original(output, encoding, file.stream_position()?, out)? {
        return Ok(());
    }
    reduced.report(watch);
    file.rewind()?;
    io::copy(&mut file, out)?;
    Ok(())
}

pub(super) fn still(picture: &Picture, encoding: &Encoding, stop: &Watch<'_>) -> Result<Vec<u8>> {
    let cpu = Cpu::new(Arc::new(stop.detached()));
    let delays = vec![Delay::DEFAULT];
    let header = Header::new(picture.shape, Timing::Listed(delays.clone().into()), 1);
    let mut batch = Some(Batch { frames: cpu.upload_picture(picture)?, delays });
    let mut file = Vec::new();
    Writer::new(&cpu, encoding, &header, &mut file)?.write(|| Ok(batch.take()))?;
    Ok(file)
}

fn last<F: Frames>(frames: &F) -> F {
    frames.slice(frames.shape().count - 1..frames.shape().count)
}

/// A batch, and what changes in each of its frames.
struct Compared<F> {
    batch: Batch<F>,
    bounds: Vec<ChangeBounds>,
}

impl<'a, B: GifWriting> Writer<'a, B> {
    fn new(
        backend: &'a B,
        encoding: &'a Encoding,
        header: &'a Header,
        out: &'a mut dyn Write,
    ) -> Result<Self> {
        Ok(Self {
            backend,
            encoding,
            header,
            file: File::new(out, header),
            palettes: Palettes::default(),
            previous: None,
            cleared: Rect::EMPTY,
            screen: backend.new_screen(header.size)?,
            mapped: 0,
            reduced: Reduced::default(),
            compressing: None,
        })
    }

    /// A frame's disposal depends on the frame after it, so each batch waits for the next.
    fn write(
        mut self,
        mut next: impl FnMut() -> Result<Option<Batch<B::Frames>>>,
    ) -> Result<Reduced> {
        let mut coming = next()?.map(|batch| self.compare(batch, None)).transpose()?;
        while let Some(current) = coming {
            let previous = last(&current.batch.frames);
            coming = next()?.map(|batch| self.compare(batch, Some(&previous))).transpose()?;
            self.add(&current, coming.as_ref())?;
        }
        self.collect()?;
        self.file.finish(&mut self.palettes)?;
        Ok(self.reduced)
    }

    fn compare(
        &self,
        batch: Batch<B::Frames>,
        previous: Option<&B::Frames>,
    ) -> Result<Compared<B::Frames>> {
        let frames = WithPrevious { frames: &batch.frames, previous };
        let bounds = self.backend.stage("find changes", || self.backend.find_changes(&frames))?;
        Ok(Compared { batch, bounds })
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
            let rect = drawn.union(vanishing).or_one_pixel();
            let wipes = !vanishing.is_empty();
            let cleared =
                std::mem::replace(&mut self.cleared, if wipes { rect } else { Rect::EMPTY });
            (Region { rect, cleared }, wipes)
        };
        bounds.iter().zip(vanishing).map(region).collect()
    }

    fn add(
        &mut self,
        compared: &Compared<B::Frames>,
        next: Option<&Compared<B::Frames>>,
    ) -> Result<()> {
        let backend = self.backend;
        let vanishes_next = next.map_or(Rect::EMPTY, |next| next.bounds[0].vanished);
        let Compared { batch: Batch { frames, delays }, bounds } = compared;
        let (regions, wipes): (Vec<Region>, Vec<bool>) =
            self.regions(bounds, vanishes_next).into_iter().unzip();
        let previous = self.previous.replace(last(frames));
        let batch = WithPrevious { frames, previous: previous.as_ref() };
        let choices = self.choose_palettes(&batch, &regions)?;

        let tolerance = Tolerance {
            error: u32::from(self.encoding.lossy) * LOSSY_ERROR,
            lasting_leeway: if next.is_some() { LASTING_LEEWAY } else { FULL_LEEWAY },
        };
        let blended = self.header.blended;
        let mut mappings = Vec::new();
        let mut plans = Vec::new();
        for (frame, choice) in choices.into_iter().enumerate() {
            if !choice.exact && !blended && self.palettes.only.is_none() {
                self.reduced.add(self.mapped);
            }
            self.mapped += 1;
            mappings.push(Mapping {
                region: regions[frame],
                palette: choice.colours.clone(),
                can_keep: choice.has_transparent(),
                dither: !self.encoding.no_dither && !choice.exact,
                slack: choice.slack(),
            });
            plans.push(Plan {
                delay: delays[frame],
                rect: regions[frame].rect,
                wipes: wipes[frame],
                choice,
                tolerance: tolerance.error,
                may_merge: blended && !matches!(self.header.timing, Timing::Even(..)),
            });
        }
        let cells = backend.stage("map to palette", || {
            backend.map_to_palette(&mut self.screen, &batch, &mappings, tolerance)
        })?;

        self.collect()?;
        let stop = backend.watch().detached();
        self.compressing =
            Some(backend.watch().threads.start(move || compress(plans, &cells, &stop)));
        Ok(())
    }

    fn choose_palettes(
        &mut self,
        batch: &WithPrevious<'_, B::Frames>,
        regions: &[Region],
    ) -> Result<Vec<Choice>> {
        let backend = self.backend;
        let count = regions.len();
        if let Some(only) = &self.palettes.only {
            return Ok(vec![only.clone(); count]);
        }
        let largest = regions.iter().map(|region| region.rect.area()).fold(0, usize::max);
        let slots =
            (BATCH_SAMPLES / count).min(2 * largest).max(FRAME_SAMPLES).next_power_of_two() as u32;
        let colours =
            backend.stage("find colours", || backend.find_colours(batch, regions, slots, false))?;
        // 256 colours leave no index for transparency, so they must cover the whole rectangle.
        let is_full =
            |frame: &Colours| frame.exact.as_ref().is_some_and(|exact| exact.len() == 256);
        let whole = match colours.iter().any(is_full) {
            true => backend.find_colours(batch, regions, 1, true)?,
            false => Vec::new(),
        };
        let opaque = |frame: usize| whole.get(frame).is_some_and(|whole| whole.exact.is_some());
        let origin = match self.header.blended {
            true => Origin::Blended { whole: self.header.count() == Some(count) },
            false => Origin::Source,
        };
        let palettes = &mut self.palettes;
        let watch = backend.watch();
        watch.stage("palettes", || {
            watch.parallel(|| palettes.choose(&colours, opaque, origin, watch))
        })
    }

    fn collect(&mut self) -> Result<()> {
        let Some(compressing) = self.compressing.take() else { return Ok(()) };
        let watch = self.backend.watch();
        let frames = watch.stage("compress", || watch.wait(compressing))?;
        watch.stage("write", || self.file.add(frames, &mut self.palettes))
    }
}

/// Compresses a batch's frames side by side. It runs on the pool.
fn compress(plans: Vec<Plan>, mut cells: &[u16], stop: &Watch<'_>) -> Result<Vec<Compressed>> {
    let with_cells = |plan: Plan| Some((cells.split_off(..plan.rect.area())?, plan));
    let work: Vec<_> = plans.into_iter().filter_map(with_cells).collect();
    work.into_par_iter().with_max_len(1).map(|(cells, plan)| plan.compress(cells, stop)).collect()
}
