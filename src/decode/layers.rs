//! Plays APNG and WebP animations, whose frames are RGBA layers with partial alpha.

use std::rc::Rc;
use std::sync::Arc;

use super::still::on_host;
use super::transparency::ClearArea;
use super::{Bytes, png, turn, webp};
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_RESTORE, Layering};
use crate::backend::{LayerDrawing, Pixels, PlaneReading};
use crate::pixels::{Depth, Orientation, Rect, Selection, Shape};
use crate::runtime::{Error, ErrorKind, Need, Result, Runtime};
use crate::stream::{Boxed, Header, Picked};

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
    /// A frame's picture, which has the size of its layer.
    fn coded<'a>(&self, file: &Bytes<'a>, frame: usize) -> Result<Coded<'a>>;
}

pub(super) enum Coded<'a> {
    /// A whole still.
    Png(Bytes<'a>),
    /// The chunks of one picture.
    WebP(Bytes<'a>),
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
        // A layer, the canvas, and what its last layer's disposal will put back.
        let stored = self.orientation.upright(header.size).times(header.batch_frames() + 3);
        let turns = u64::from(self.orientation.flips()) + u64::from(self.orientation.transposes);
        self.decoding + Need::frames(stored, Depth::Eight) + header.frames_in_hand(1) * turns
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

    pub(super) fn stream<B: LayerDrawing + PlaneReading + Pixels + 'a>(
        self,
        backend: Rc<B>,
        header: Header,
        selection: Selection,
    ) -> Boxed<'a, B> {
        let orientation = self.orientation;
        let size = orientation.upright(header.size);
        let mut player = Player { backend: backend.clone(), animation: self, size, next: None };
        let mut cache = B::RowCache::default();
        Box::new(Picked::new(header, selection, move |wanted: &[usize]| {
            let scenes = wanted.iter().map(|&frame| player.scene(frame)).collect::<Result<_>>()?;
            let frames = backend.scene_frames(size, scenes)?;
            backend.with_cache(&mut cache, || turn(&*backend, frames, orientation))
        }))
    }
}

/// The canvas is as it is stored, and not yet upright.
struct Player<'a, B: LayerDrawing> {
    backend: Rc<B>,
    animation: Animation<'a>,
    size: Shape,
    /// `None` before the first frame.
    next: Option<Next<B::Scene>>,
}

/// A frame, and what it will be drawn on.
struct Next<S> {
    frame: usize,
    scene: S,
    /// This part of the scene is yet to be made transparent.
    cleared: Rect,
}

impl<B: LayerDrawing + PlaneReading + Pixels> Player<'_, B> {
    /// If that frame has been passed, play starts again.
    fn scene(&mut self, frame: usize) -> Result<B::Scene> {
        let mut next = match self.next.take().filter(|next| next.frame <= frame) {
            Some(next) => next,
            None => Next {
                frame: 0,
                scene: self.backend.transparent_scene(self.size)?,
                cleared: Rect::EMPTY,
            },
        };
        while next.frame < frame {
            (_, next) = self.draw(next)?;
        }
        let (shown, next) = self.draw(next)?;
        self.next = Some(next);
        Ok(shown)
    }

    /// Gives what a frame shows. One that cannot be decoded leaves the canvas as it is.
    fn draw(
        &self,
        Next { frame, scene, cleared }: Next<B::Scene>,
    ) -> Result<(B::Scene, Next<B::Scene>)> {
        let Layer { rect, blend, disposal } = self.animation.layers.layer(frame);
        let picture = self.picture(frame, rect)?;
        let drawn = if picture.is_some() { rect } else { Rect::EMPTY };
        let restored = (disposal == DISPOSE_RESTORE).then(|| scene.clone());
        let how = Layering { cleared, drawn, blends: blend.into() };
        let shown = self
            .backend
            .stage("composite", || self.backend.draw_layer(scene, picture.as_ref(), how))?;
        let (scene, cleared) = match restored {
            Some(before) => (before, cleared),
            None => (shown.clone(), if disposal == DISPOSE_CLEAR { drawn } else { Rect::EMPTY }),
        };
        Ok((shown, Next { frame: frame + 1, scene, cleared }))
    }

    /// `None` if it is damaged.
    fn picture(&self, frame: usize, rect: Rect) -> Result<Option<B::Frames>> {
        let report = &self.backend.runtime().report;
        let whole = self.size.rect();
        if rect.is_empty() || whole.union(rect) != whole {
            return report.damaged(format!("frame {frame} lies outside the canvas")).map(|()| None);
        }
        match self.decode(frame, rect) {
            Err(cause) if cause.kind() != ErrorKind::BadInput => Err(cause),
            Err(cause) if frame == 0 => Err(cause.about("cannot decode the first frame")),
            Err(cause) => report.damaged(format!("frame {frame}: {cause}")).map(|()| None),
            Ok(picture) => Ok(Some(picture)),
        }
    }

    fn decode(&self, frame: usize, rect: Rect) -> Result<B::Frames> {
        let backend = &*self.backend;
        match self.animation.layers.coded(&self.animation.file, frame)? {
            Coded::Png(file) => {
                let decode = |file: &[u8], _: &Runtime<'_>| png::animation::decode_frame(file);
                let pixmap = on_host(&file, rect.area(), backend.runtime(), decode)?;
                backend.stage("upload", || backend.upload_pixmap(pixmap))
            }
            Coded::WebP(chunks) => {
                match webp::picture::load(backend, &chunks, Orientation::default())? {
                    (_, Some(damage)) => Err(Error::input(damage)),
                    (picture, None) => Ok(picture),
                }
            }
        }
    }
}
