//! Plays APNG and WebP animations, whose frames are RGBA layers with partial alpha.

use super::{Content, apng, webp};
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_RESTORE};
use crate::cpu::pixel;
use crate::model::{Error, Picture, Rect, Result, Shape, Watch};

pub(super) struct Layer {
    pub rect: Rect,
    pub rgba: Vec<u8>,
    /// Laid over the canvas, not put in its place.
    pub blend: bool,
    pub disposal: u32,
}

/// An animation's layers in order. An error is the cause, in words.
pub(super) type Layers<'a> = Box<dyn Iterator<Item = std::result::Result<Layer, String>> + 'a>;

pub(crate) struct Player<'a> {
    layers: Layers<'a>,
    canvas: Picture,
    /// What the last frame's disposal puts back.
    pending: Option<(Rect, Vec<u32>)>,
    frame: usize,
}

impl<'a> Player<'a> {
    /// `None` for content that is not made of layers.
    pub fn new(content: &'a Content<'a>, shape: Shape) -> Result<Option<Self>> {
        let layers = match content {
            Content::Apng(bytes) => apng::layers(bytes)?,
            Content::WebP(frames) => webp::layers(frames),
            _ => return Ok(None),
        };
        Ok(Some(Self { layers, canvas: Picture::blank(shape), pending: None, frame: 0 }))
    }

    /// The next frame. One that cannot be decoded leaves the canvas as it is.
    pub fn next(&mut self, watch: &Watch<'_>) -> Result<&Picture> {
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
                return Err(Error::input(format!("cannot decode the first frame: {cause}")));
            }
            Some(Err(cause)) => watch.damaged(format!("frame {}: {cause}", self.frame))?,
            None => {}
        }
        self.frame += 1;
        Ok(&self.canvas)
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
