//! Plays APNG and WebP animations, whose frames are RGBA layers with partial alpha.
//!
//! Frames share the rows that no layer has changed, so a frame costs what it draws.

use std::rc::Rc;
use std::sync::Arc;

use rayon::prelude::*;

use super::Bytes;
use super::transparency::ClearArea;
use crate::backend::Pixels;
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_RESTORE};
use crate::cpu::pixel;
use crate::pixels::{Depth, Orientation, Pixmap, Raster, Rect, Row, Selection, Shape, blank_rows};
use crate::runtime::{Need, Result, Runtime};
use crate::stream::{Boxed, Header, Picked};

/// Pixels to a rayon task, at least.
const TASK_PIXELS: usize = 1 << 15;

/// Where and how one frame draws.
#[derive(Clone, Copy)]
pub(super) struct Layer {
    pub rect: Rect,
    /// Laid over the canvas, not put in its place.
    pub blend: bool,
    pub disposal: u32,
}

/// A format's frames.
pub(super) trait Layers: Send + Sync {
    fn count(&self) -> usize;
    fn layer(&self, frame: usize) -> Layer;
    /// Whether a frame's picture may have transparent pixels.
    fn has_alpha(&self, file: &[u8], frame: usize) -> bool;
    /// A frame's picture, as a still's file.
    fn still(&self, file: &[u8], frame: usize) -> Vec<u8>;
    /// The picture in such a file, which must be of `size`.
    fn decode(&self, still: &[u8], size: Shape) -> Result<Pixmap>;
}

#[derive(Clone)]
pub(crate) struct Animation<'a> {
    pub(super) file: Bytes<'a>,
    pub(super) layers: Arc<dyn Layers>,
    pub(super) orientation: Orientation,
    /// What the most costly layer takes to decode.
    pub(super) decoding: Need,
}

impl<'a> Animation<'a> {
    pub(super) fn need(&self, header: &Header) -> Need {
        // The canvas, and what its last layer's disposal will put back.
        let stored = self.orientation.upright(header.size).times(header.batch_frames() + 2);
        let turned = header.frames_in_hand(1) * u64::from(self.orientation.transposes);
        self.decoding + Need::host(Need::frames(stored, Depth::Eight).on_cpu) + turned
    }

    /// By its headers alone. `size` is the upright one.
    pub(super) fn may_show_transparency(&self, size: Shape) -> bool {
        let mut clear = ClearArea::new(self.orientation.upright(size));
        (0..self.layers.count()).any(|frame| {
            let Layer { rect, blend, disposal } = self.layers.layer(frame);
            let Some(covered) = clear.draw(rect, disposal) else { return true };
            self.layers.has_alpha(&self.file, frame) && !(blend && covered.is_empty())
        })
    }

    /// The pixels that its first `count` frames draw.
    pub(super) fn drawn(&self, count: usize) -> f64 {
        (0..count).map(|frame| self.layers.layer(frame).rect.area() as f64).sum()
    }

    pub(super) fn stream<B: Pixels + 'a>(
        self,
        backend: Rc<B>,
        header: Header,
        selection: Selection,
    ) -> Boxed<'a, B> {
        let orientation = self.orientation;
        let size = orientation.upright(header.size);
        let mut player = Player::new(self, size);
        let mut cache = B::RowCache::default();
        Box::new(Picked::new(header, selection, move |wanted: &[usize]| {
            let runtime = backend.runtime();
            let rows = runtime.stage("decode", || player.frames(wanted, runtime))?;
            let frames = backend.stage("upload", || backend.upload_rows(size, &rows))?;
            backend.with_cache(&mut cache, || super::transpose(&*backend, frames, orientation))
        }))
    }
}

/// The canvas has the animation's flips, but is yet to be transposed.
struct Player<'a> {
    animation: Animation<'a>,
    size: Shape,
    canvas: Vec<Row>,
    disposal: Disposal,
    /// The next frame.
    frame: usize,
}

/// What is done once the last frame has been shown.
enum Disposal {
    Keep,
    Clear(Rect),
    Restore(Vec<Row>),
}

impl<'a> Player<'a> {
    fn new(animation: Animation<'a>, size: Shape) -> Self {
        Self { animation, size, canvas: blank_rows(size), disposal: Disposal::Keep, frame: 0 }
    }

    /// `wanted` is in order. If it begins with a frame that has been passed, play starts again.
    fn frames(&mut self, wanted: &[usize], runtime: &Runtime<'_>) -> Result<Vec<Vec<Row>>> {
        if wanted[0] < self.frame {
            *self = Self::new(self.animation.clone(), self.size);
        }
        let rows = |&frame: &usize| {
            while self.frame <= frame {
                self.advance(runtime)?;
            }
            Ok(self.canvas.clone())
        };
        wanted.iter().map(rows).collect()
    }

    /// Draws the next frame. One that cannot be decoded leaves the canvas as it is.
    fn advance(&mut self, runtime: &Runtime<'_>) -> Result<()> {
        runtime.stop.check()?;
        match std::mem::replace(&mut self.disposal, Disposal::Keep) {
            Disposal::Keep => {}
            Disposal::Clear(rect) => self.change(rect, runtime, |_, _, new| new.fill(0))?,
            Disposal::Restore(rows) => self.canvas = rows,
        }
        let frame = self.frame;
        self.frame += 1;
        let layer = self.animation.layers.layer(frame);
        let whole = self.size.rect();
        if layer.rect.is_empty() || whole.union(layer.rect) != whole {
            return runtime.report.damaged(format!("frame {frame} lies outside the canvas"));
        }
        match self.decode(frame, layer.rect, runtime)? {
            Ok(pixmap) => self.draw(layer, pixmap.raster(), runtime),
            Err(cause) if frame == 0 => Err(cause.about("cannot decode the first frame")),
            Err(cause) => runtime.report.damaged(format!("frame {frame}: {cause}")),
        }
    }

    /// The outer error is the job's, and the inner one the frame's.
    fn decode(&self, frame: usize, rect: Rect, runtime: &Runtime<'_>) -> Result<Result<Pixmap>> {
        let layers = self.animation.layers.clone();
        let still = layers.still(&self.animation.file, frame);
        let size = Shape::still(rect.width(), rect.height());
        let work = rect.area().max(still.len());
        runtime.workers.abandonable(work, move || Ok(layers.decode(&still, size)))
    }

    fn draw(&mut self, layer: Layer, picture: Raster<'_>, runtime: &Runtime<'_>) -> Result<()> {
        let orientation = self.animation.orientation;
        let rect = orientation.flip(layer.rect, self.size);
        let picture = picture.flipped(orientation);
        self.disposal = match layer.disposal {
            DISPOSE_CLEAR => Disposal::Clear(rect),
            DISPOSE_RESTORE => Disposal::Restore(self.canvas.clone()),
            _ => Disposal::Keep,
        };
        self.change(rect, runtime, |y, old, new| {
            picture.read_row(y, new);
            for (above, &below) in new.iter_mut().zip(old) {
                *above = pixel::over(*above, if layer.blend { below } else { 0 });
            }
        })
    }

    /// `paint` gets the number of a row of `rect` and its pixels, and fills in their new values.
    fn change(
        &mut self,
        rect: Rect,
        runtime: &Runtime<'_>,
        paint: impl Fn(usize, &[u32], &mut [u32]) + Sync,
    ) -> Result<()> {
        let change_row = |new: &mut Vec<u32>, (y, row): (usize, &mut Row)| {
            paint(y, &row[rect.columns()], new);
            if row[rect.columns()] != new[..] {
                Arc::make_mut(row)[rect.columns()].copy_from_slice(new);
            }
            runtime.stop.check()
        };
        let width = rect.width() as usize;
        let rows = self.canvas[rect.rows()].par_iter_mut().enumerate();
        let rows = rows.with_min_len(TASK_PIXELS.div_ceil(width));
        runtime.workers.parallel(|| rows.try_for_each_init(|| vec![0; width], change_row))
    }
}
