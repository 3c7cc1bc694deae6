//! Brings a source's whole frames onto a backend, a batch at a time.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use image::DynamicImage;

use crate::backend::params::LzwOutcome;
use crate::backend::{Backend, Draw, Frames, LzwData};
use crate::decode::gif::Gif;
use crate::decode::layers::Player;
use crate::decode::{Content, Source, still};
use crate::model::{
    DeepPicture, Error, Limits, Picture, PixelFormat, Raster, Result, Selection, Shape,
};

/// A window of patches is decoded at once: up to this many indices, and this many patches.
pub(super) const WINDOW_INDICES: usize = 64 << 20;
const WINDOW_PATCHES: usize = 1024;

/// Decoded patches. `indices` is a backend's `Indices`, and may hold other files' too.
#[derive(Clone)]
pub(crate) struct HeadStart {
    pub indices: Arc<dyn Any + Send + Sync>,
    pub first_stream: usize,
    pub outcomes: Vec<LzwOutcome>,
}

/// The data of the window that begins with the first of `patches`.
pub(super) fn window<'a>(gif: &Gif<'a>, patches: Range<usize>) -> Vec<LzwData<'a>> {
    let streams = gif.patches[patches].iter().take(WINDOW_PATCHES).map(|patch| gif.data(patch));
    let mut used = 0;
    let fits = |stream: &LzwData<'_>| {
        used += stream.pixels;
        used == stream.pixels || used <= WINDOW_INDICES
    };
    streams.take_while(fits).collect()
}

pub(crate) struct Reader<'a, B: Backend> {
    backend: &'a B,
    source: &'a Source<'a>,
    selection: Selection,
    limits: &'a Limits,
    /// The next source frame.
    next: usize,
    player: Option<Player<'a>>,
    canvas: Option<B::Canvas>,
    /// The window in hand, and its first patch.
    window: Option<(HeadStart, usize)>,
    /// A still's samples, if they have more than 8 bits.
    pub deep: Option<DeepPicture>,
    #[cfg(feature = "cuda")]
    pub import: Box<dyn Fn(&crate::DeviceFrames, &[usize]) -> Result<B::Frames> + 'a>,
}

impl<'a, B: Backend> Reader<'a, B> {
    pub(super) fn new(
        backend: &'a B,
        source: &'a Source<'a>,
        selection: Selection,
        limits: &'a Limits,
        head_start: Option<HeadStart>,
    ) -> Result<Self> {
        let window =
            head_start.filter(|window| window.indices.is::<B::Indices>()).map(|window| (window, 0));
        let player = Player::new(&source.content, source.shape)?;
        Ok(Self {
            backend,
            source,
            selection,
            limits,
            next: 0,
            player,
            canvas: None,
            window,
            deep: None,
            #[cfg(feature = "cuda")]
            import: Box::new(|_, _| {
                Err(Error::options("the CPU backend cannot read device frames"))
            }),
        })
    }

    /// The size and number of all the frames that will be read.
    pub fn shape(&self) -> Shape {
        self.source.shape.times(self.selection.count())
    }

    pub fn rewind(&mut self) -> Result<()> {
        (self.next, self.canvas) = (0, None);
        self.window.take_if(|(_, first)| *first > 0);
        self.player = Player::new(&self.source.content, self.source.shape)?;
        Ok(())
    }

    /// Up to `most` more frames. A GIF's are made at the start of `into`, if that is given.
    pub fn read(&mut self, most: usize, into: Option<&B::Frames>) -> Result<Option<B::Frames>> {
        let (backend, Selection { start, end, step }) = (self.backend, self.selection);
        if self.next >= end {
            return Ok(None);
        }
        if let Content::Gif(gif) = &self.source.content {
            return self.read_gif(gif, most, into).map(Some);
        }
        let first = start + self.next.saturating_sub(start).next_multiple_of(step);
        let wanted = (first..end).step_by(step).take(most);
        let (one, count) = (self.source.shape.times(1), wanted.len());
        let upload = |rgba: &[u8]| {
            let raster = |bytes| Raster::packed(one, PixelFormat::Rgba, bytes);
            let rasters: Vec<_> = rgba.chunks(one.bytes()).map(raster).collect();
            backend.stage("upload", || backend.upload(&rasters))
        };
        let read_to = first + (count - 1) * step + 1;
        let frames = match (&self.source.content, &mut self.player) {
            (_, Some(player)) => {
                let mut rgba = Vec::with_capacity(one.times(count).bytes());
                backend.stage("decode", || {
                    (self.next..read_to).try_for_each(|frame| {
                        let picture = player.next(backend.watch())?;
                        rgba.extend_from_slice(if self.selection.keeps(frame) {
                            picture.bytes()
                        } else {
                            &[]
                        });
                        Ok(())
                    })
                })?;
                upload(&rgba)?
            }
            (Content::Rgba(pixels), _) => {
                let frame = |n: usize| &pixels[n * one.bytes()..][..one.bytes()];
                match step {
                    1 => upload(&pixels[first * one.bytes()..read_to * one.bytes()])?,
                    _ => upload(&wanted.map(frame).collect::<Vec<_>>().concat())?,
                }
            }
            #[cfg(feature = "cuda")]
            (Content::Device(frames), _) => (self.import)(frames, &wanted.collect::<Vec<_>>())?,
            (Content::Still(bytes), _) => {
                match backend
                    .stage("decode", || still::decode(bytes, one, self.limits, backend.watch()))?
                {
                    image if (image.width(), image.height()) != one.size() => {
                        return Err(Error::input(
                            "the picture is not of the size that its header gives",
                        ));
                    }
                    DynamicImage::ImageRgba16(image) => {
                        let deep = self
                            .deep
                            .insert(Picture::new(one, bytemuck::cast_slice(&image).to_vec()));
                        upload(super::deep::to_8_bits(deep).bytes())?
                    }
                    image => upload(image.as_bytes())?,
                }
            }
            _ => return Err(Error::internal("the source has no reader")),
        };
        self.next = read_to;
        Ok(Some(frames))
    }

    fn read_gif(
        &mut self,
        gif: &Gif<'_>,
        most: usize,
        into: Option<&B::Frames>,
    ) -> Result<B::Frames> {
        let backend = self.backend;
        loop {
            let (window, first) = match self
                .window
                .take()
                .filter(|(window, first)| self.next < first + window.outcomes.len())
            {
                Some(held) => self.window.insert(held),
                None => {
                    let streams = window(gif, self.next..self.selection.end);
                    let (indices, outcomes) =
                        backend.stage("decode", || backend.decode_lzw(&streams))?;
                    self.window.insert((
                        HeadStart { indices: Arc::new(indices), first_stream: 0, outcomes },
                        self.next,
                    ))
                }
            };
            let (mut draws, mut count) = (Vec::new(), 0);
            while count < most && self.next < self.selection.end.min(*first + window.outcomes.len())
            {
                let (patch, outcome) =
                    (&gif.patches[self.next], window.outcomes[self.next - *first]);
                if let Some(cause) = patch.damage(outcome) {
                    backend.watch().damaged(format!("frame {}: {cause}", self.next))?;
                }
                let (shown, stream) =
                    (self.selection.keeps(self.next), window.first_stream + self.next - *first);
                draws.push(Draw {
                    rect: patch.rect,
                    transparent: patch.transparent,
                    disposal: patch.disposal,
                    interlaced: patch.interlaced,
                    palette: gif.palette(patch),
                    stream,
                    decoded: outcome.decoded,
                    shown,
                });
                count += usize::from(shown);
                self.next += 1;
            }
            let indices = window
                .indices
                .downcast_ref()
                .ok_or_else(|| Error::internal("indices of another backend"))?;
            let (shape, into) =
                (self.source.shape.times(count), into.map(|frames| frames.slice(0..count)));
            let frames = backend.stage("composite", || {
                let canvas = match &mut self.canvas {
                    Some(canvas) => canvas,
                    None => self.canvas.insert(backend.new_canvas(shape)?),
                };
                backend.composite(canvas, shape, &draws, indices, into)
            })?;
            if count > 0 {
                return Ok(frames);
            }
        }
    }
}
