//! Plays APNG and WebP animations, whose frames are RGBA layers with partial alpha.

use std::sync::Arc;

use super::png::animation::{self as apng, Apng};
use super::{Bytes, webp};
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_RESTORE};
use crate::cpu::pixel;
use crate::model::{Picture, Rect, Result, Shape, Watch};

pub(super) struct Layer {
    pub rect: Rect,
    pub rgba: Vec<u8>,
    /// Laid over the canvas, not put in its place.
    pub blend: bool,
    pub disposal: u32,
}

/// An animation's layers in order.
pub(super) type Layers<'a> = Box<dyn Iterator<Item = Result<Layer>> + 'a>;

#[derive(Clone)]
pub(crate) enum Animation<'a> {
    Apng(Bytes<'a>, Arc<Apng>),
    WebP(Bytes<'a>, Arc<[webp::WebPFrame]>),
}

/// Gives an animation's frames by their numbers.
pub(super) struct Player<'a> {
    animation: Animation<'a>,
    size: Shape,
    playing: Option<Playback<'a>>,
}

impl<'a> Player<'a> {
    pub fn new(animation: Animation<'a>, size: Shape) -> Self {
        Self { animation, size, playing: None }
    }

    /// `wanted` is in order. If it begins with a frame that has been passed, play starts again.
    pub fn pictures(&mut self, wanted: &[usize], watch: &Watch<'_>) -> Result<Vec<Picture>> {
        let playback = match self.playing.take().filter(|playback| playback.frame <= wanted[0]) {
            Some(playback) => playback,
            None => self.start(),
        };
        let playback = self.playing.insert(playback);
        let picture = |&frame: &usize| {
            while playback.frame <= frame {
                playback.advance(watch)?;
            }
            Ok(playback.canvas.clone())
        };
        wanted.iter().map(picture).collect()
    }

    fn start(&self) -> Playback<'a> {
        let layers = match &self.animation {
            Animation::Apng(bytes, frames) => apng::layers(bytes.clone(), frames.clone()),
            Animation::WebP(bytes, frames) => webp::layers(bytes.clone(), frames.clone()),
        };
        Playback { layers, canvas: Picture::blank(self.size), pending: None, frame: 0 }
    }
}

struct Playback<'a> {
    layers: Layers<'a>,
    canvas: Picture,
    /// What the last frame's disposal puts back.
    pending: Option<(Rect, Vec<u32>)>,
    /// The next frame.
    frame: usize,
}

impl Playback<'_> {
    /// Draws the next frame. One that cannot be decoded leaves the canvas as it is.
    fn advance(&mut self, watch: &Watch<'_>) -> Result<()> {
        watch.check()?;
        if let Some((rect, pixels)) = self.pending.take() {
            for (y, line) in rect.rows().zip(pixels.chunks_exact(rect.width() as usize)) {
                self.canvas.line_mut(y)[rect.columns()].copy_from_slice(line);
            }
        }
        let whole = self.canvas.shape.rect();
        match self.layers.next() {
            Some(Ok(layer)) if !layer.rect.is_empty() && whole.union(layer.rect) == whole => {
                self.draw(&layer)
            }
            Some(Ok(_)) => {
                watch.damaged(format!("frame {} lies outside the canvas", self.frame))?
            }
            Some(Err(cause)) if self.frame == 0 => {
                return Err(cause.about("cannot decode the first frame"));
            }
            Some(Err(cause)) => watch.damaged(format!("frame {}: {cause}", self.frame))?,
            None => {}
        }
        self.frame += 1;
        Ok(())
    }

    fn draw(&mut self, layer: &Layer) {
        let rect = layer.rect;
        let under =
            || rect.rows().flat_map(|y| &self.canvas.line(y)[rect.columns()]).copied().collect();
        self.pending = match layer.disposal {
            DISPOSE_CLEAR => Some((rect, vec![0; rect.area()])),
            DISPOSE_RESTORE => Some((rect, under())),
            _ => None,
        };
        for (y, line) in rect.rows().zip(layer.rgba.chunks_exact(4 * rect.width() as usize)) {
            for (below, bytes) in
                self.canvas.line_mut(y)[rect.columns()].iter_mut().zip(line.as_chunks().0)
            {
                let above = u32::from_le_bytes(*bytes);
                *below = pixel::over(above, if layer.blend { *below } else { 0 });
            }
        }
    }
}
