//! GIF. The host walks the blocks, and the backend decodes and composites the patches.

mod blocks;

use std::rc::Rc;
use std::sync::Arc;

use blocks::Patch;
pub(super) use blocks::{Gif, open};

use super::transparency::ClearArea;
use crate::backend::params::LzwOutcome;
use crate::backend::{Draw, Frames, GifReading, LzwData};
use crate::cpu::lzw;
use crate::pixels::{Rect, Selection, Shape};
use crate::runtime::{KIB, Need, Result, Runtime};
use crate::stream::{Batch, Header, MAX_BATCH_FRAMES, Stream};

/// A window of patches is decoded at once: as many indices as a batch has bytes, and up to this
/// many patches.
const WINDOW_PATCHES: usize = 1024;

pub(crate) fn is_gif(bytes: &[u8]) -> bool {
    bytes.starts_with(b"GIF8")
}

/// As many of `patches` as make one window.
pub(crate) fn window<'a>(
    patches: impl Iterator<Item = LzwData<'a>>,
    header: &Header,
) -> Vec<LzwData<'a>> {
    let mut used = 0;
    let fits = |patch: &LzwData<'_>| {
        used += patch.pixels;
        used == patch.pixels || used <= header.usual_batch_bytes()
    };
    patches.take(WINDOW_PATCHES).take_while(fits).collect()
}

impl Gif<'_> {
    pub(super) fn need(&self, header: &Header) -> Need {
        let areas = || self.data(0..self.patches.len()).map(|patch| patch.pixels);
        let window = areas().fold(header.usual_batch_bytes(), usize::max).min(areas().sum());
        let palettes = 2 * KIB * self.patches.len().min(WINDOW_PATCHES) as u64;
        Need::host((window + self.copied_bytes) as u64 + palettes) + header.frames_in_hand(1)
    }

    /// Whether any frame has a transparent pixel. Only the patches that decide that are decoded,
    /// which is seldom more than the first.
    pub(super) fn shows_transparency(&self, size: Shape, runtime: &Runtime<'_>) -> Result<bool> {
        let mut clear = ClearArea::new(size);
        for (number, patch) in self.patches.iter().enumerate() {
            let Some(covered) = clear.draw(patch.rect, patch.disposal) else { return Ok(true) };
            let may_have_holes = patch.transparent.is_some() || patch.cut_off;
            if may_have_holes
                && !covered.is_empty()
                && runtime.memory.scoped(|| self.has_holes(number, covered, runtime))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a patch draws nothing somewhere in `area`, which it covers.
    fn has_holes(&self, number: usize, area: Rect, runtime: &Runtime<'_>) -> Result<bool> {
        let Patch { rect, transparent, interlaced, .. } = self.patches[number];
        let data: Vec<LzwData<'_>> = self.data(number..number + 1).collect();
        runtime.memory.reserve((data[0].pixels + data[0].bytes) as u64)?;
        let mut indices = vec![0; data[0].pixels];
        let outcomes = lzw::decode_all(&data, vec![&mut indices], runtime)?;
        if (outcomes[0].decoded as usize) < rect.area() {
            return Ok(true);
        }
        let inside =
            Rect::at(area.left - rect.left, area.top - rect.top, area.width(), area.height());
        // An interlaced patch has its rows in another order, so all of them count.
        let counts = |y: usize| interlaced || inside.rows().contains(&y);
        let mut rows =
            indices.chunks(rect.width() as usize).enumerate().filter(|&(y, _)| counts(y));
        Ok(transparent
            .is_some_and(|hole| rows.any(|(_, row)| row[inside.columns()].contains(&hole))))
    }
}

/// Decoded patches.
pub(crate) struct Window<I> {
    /// These may hold other files' patches too.
    pub indices: Arc<I>,
    /// The first patch's place among the indices, and in its file.
    pub first_stream: usize,
    pub first_patch: usize,
    pub outcomes: Vec<LzwOutcome>,
}

impl<I> Window<I> {
    fn end(&self) -> usize {
        self.first_patch + self.outcomes.len()
    }
}

pub(super) struct Reader<'a, B: GifReading> {
    backend: Rc<B>,
    gif: Gif<'a>,
    header: Header,
    /// The patches after which a frame is wanted, in order.
    shown: Vec<usize>,
    window: Option<Window<B::Indices>>,
    canvas: Option<B::Canvas>,
    /// The patches drawn so far, and how many of them were kept as frames.
    drawn: usize,
    given: usize,
}

impl<'a, B: GifReading> Reader<'a, B> {
    pub fn new(
        backend: Rc<B>,
        gif: Gif<'a>,
        header: Header,
        selection: Selection,
        window: Option<Window<B::Indices>>,
    ) -> Self {
        let shown = selection.numbers().collect();
        Self { backend, gif, header, shown, window, canvas: None, drawn: 0, given: 0 }
    }

    /// The first patch that no frame needs.
    fn end(&self) -> usize {
        self.shown.last().map_or(0, |last| last + 1)
    }

    fn read(&mut self, max: usize, room: Option<&B::Frames>) -> Result<Option<Batch<B::Frames>>> {
        while self.drawn < self.end() {
            let window = self.take_window()?;
            let frames = self.draw(&window, max, room)?;
            self.window = Some(window);
            let count = frames.shape().count;
            if count > 0 {
                let delays = self.header.delays(self.given..self.given + count);
                self.given += count;
                return Ok(Some(Batch { frames, delays }));
            }
        }
        Ok(None)
    }

    /// The window that holds the next patch.
    fn take_window(&mut self) -> Result<Window<B::Indices>> {
        let first_patch = self.drawn;
        let holds_it = |held: &Window<_>| (held.first_patch..held.end()).contains(&first_patch);
        if let Some(window) = self.window.take().filter(holds_it) {
            return Ok(window);
        }
        let patches = window(self.gif.data(first_patch..self.end()), &self.header);
        let (indices, outcomes) =
            self.backend.stage("decode", || self.backend.decode_lzw(&patches))?;
        Ok(Window { indices: Arc::new(indices), first_stream: 0, first_patch, outcomes })
    }

    /// Draws patches until `max` are kept, or the window ends. It may be that none is kept.
    fn draw(
        &mut self,
        window: &Window<B::Indices>,
        max: usize,
        room: Option<&B::Frames>,
    ) -> Result<B::Frames> {
        let backend = &*self.backend;
        let mut draws = Vec::new();
        let mut count = 0;
        while count < max && self.drawn < self.end().min(window.end()) {
            let patch = &self.gif.patches[self.drawn];
            let in_window = self.drawn - window.first_patch;
            let outcome = window.outcomes[in_window];
            if let Some(cause) = patch.damage(outcome) {
                backend.runtime().report.damaged(format!("frame {}: {cause}", self.drawn))?;
            }
            let shown = self.shown[self.given + count] == self.drawn;
            draws.push(Draw {
                rect: patch.rect,
                transparent: patch.transparent,
                disposal: patch.disposal,
                interlaced: patch.interlaced,
                palette: self.gif.palette(patch),
                stream: window.first_stream + in_window,
                decoded: outcome.decoded,
                shown,
            });
            count += usize::from(shown);
            self.drawn += 1;
        }
        let shape = self.header.size.times(count);
        let canvas = match &mut self.canvas {
            Some(canvas) => canvas,
            none => none.insert(backend.new_canvas(shape)?),
        };
        let room = room.map(|room| room.slice(0..count));
        backend
            .stage("composite", || backend.composite(canvas, shape, &draws, &window.indices, room))
    }
}

impl<B: GifReading> Stream<B> for Reader<'_, B> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn keep_only(&mut self, numbers: &[usize]) -> bool {
        self.shown = numbers.iter().map(|&number| self.shown[number]).collect();
        true
    }

    fn original_gif(&self) -> Option<Vec<&[u8]>> {
        // A frame whose time has been cut no longer has the file's delay.
        let delays = self.header.all_delays()?;
        let is_uncut = delays.iter().all(|delay| delay.hundredths.is_some());
        (is_uncut && delays.len() == self.gif.patches.len()).then(|| self.gif.without_extras())
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        self.read(max, None)
    }

    fn next_into(&mut self, _: usize, room: &B::Frames) -> Result<Option<Batch<B::Frames>>> {
        self.read(MAX_BATCH_FRAMES, Some(room))
    }

    fn rewind(&mut self) -> Result<()> {
        self.canvas = None;
        self.drawn = 0;
        self.given = 0;
        Ok(())
    }
}
