//! Where a job's frames go.

use std::io::{self, Write};

use rayon::prelude::*;

use super::Producer;
use crate::backend::Backend;
use crate::encode::{self, Atlas};
use crate::model::{Encoding, Error, Format, Frame, Limits, Result, SeamMap};

pub(super) trait Delivery: Sized {
    type Value;

    /// Whether whole frames must reach the host.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    fn downloads(&self) -> bool {
        true
    }

    /// Refuses, before any work, an output of so many frames that cannot be delivered.
    fn check(&self, _frames: usize) -> Result<()> {
        Ok(())
    }

    fn deliver<B: Backend>(self, producer: &mut Producer<'_, B>) -> Result<Self::Value>;

    #[cfg(feature = "cuda")]
    const NEEDS_GPU: bool = false;

    #[cfg(feature = "cuda")]
    fn deliver_from_gpu(
        self,
        producer: &mut Producer<'_, crate::cuda::Cuda<'_>>,
    ) -> Result<Self::Value> {
        self.deliver(producer)
    }
}

pub(super) struct Stream<'a>(pub Encoding, pub &'a mut dyn Write);

impl Delivery for Stream<'_> {
    type Value = ();

    fn downloads(&self) -> bool {
        self.0.format != Format::Gif
    }

    fn check(&self, frames: usize) -> Result<()> {
        self.0.check(frames)
    }

    fn deliver<B: Backend>(self, producer: &mut Producer<'_, B>) -> Result<()> {
        encode::write(producer, &self.0, self.1)
    }
}

pub(super) struct Bytes(pub Encoding);

/// A vector that stops growing at the limit on results in memory.
struct Capped<'a>(Vec<u8>, &'a Limits, Result<()>);

impl Write for Capped<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.2 = self.1.check_held(self.0.len() + bytes.len());
        self.2.clone().map_err(io::Error::other)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Delivery for Bytes {
    type Value = Vec<u8>;

    fn downloads(&self) -> bool {
        self.0.format != Format::Gif
    }

    fn check(&self, frames: usize) -> Result<()> {
        self.0.check(frames)
    }

    fn deliver<B: Backend>(self, producer: &mut Producer<'_, B>) -> Result<Vec<u8>> {
        let mut out = Capped(Vec::new(), producer.limits, Ok(()));
        if self.0.format == Format::Rgba {
            producer.limits.check_held(producer.shape.bytes())?;
        }
        let written = encode::write(producer, &self.0, &mut out);
        out.2.and(written).map(|()| out.0)
    }
}

pub(super) struct Stills<'a>(pub Encoding, pub &'a mut dyn FnMut(usize, &[u8]) -> io::Result<()>);

impl Delivery for Stills<'_> {
    type Value = ();

    fn check(&self, _: usize) -> Result<()> {
        self.0.check(1)
    }

    fn deliver<B: Backend>(self, producer: &mut Producer<'_, B>) -> Result<()> {
        encode::write_stills(producer, &self.0, self.1)
    }
}

pub(super) struct Sheet<'a>(pub crate::model::Sheet, pub Encoding, pub &'a mut dyn Write);

impl Delivery for Sheet<'_> {
    type Value = Atlas;

    fn check(&self, _: usize) -> Result<()> {
        self.1.check(1)
    }

    fn deliver<B: Backend>(self, producer: &mut Producer<'_, B>) -> Result<Atlas> {
        self.0.write(producer, &self.1, self.2)
    }
}

pub(super) struct Frames;

impl Delivery for Frames {
    type Value = Vec<Frame>;

    fn deliver<B: Backend>(self, producer: &mut Producer<'_, B>) -> Result<Vec<Frame>> {
        producer.limits.check_held(producer.shape.bytes())?;
        let (shape, delays, mut frames) =
            (producer.shape.times(1), producer.timeline.durations(), Vec::new());
        producer.download(|rows, first| {
            frames.par_extend((0..rows.shape().count).into_par_iter().map(|frame| {
                let mut pixels = Vec::with_capacity(shape.bytes());
                rows.pieces(frame).for_each(|piece| pixels.extend_from_slice(piece));
                Frame {
                    width: shape.width,
                    height: shape.height,
                    delay: delays[first + frame],
                    pixels,
                }
            }));
            Ok(())
        })?;
        Ok(frames)
    }
}

pub(super) struct Map;

impl Delivery for Map {
    type Value = SeamMap;

    fn downloads(&self) -> bool {
        false
    }

    fn deliver<B: Backend>(self, producer: &mut Producer<'_, B>) -> Result<SeamMap> {
        use crate::carve::Carved::{Shared, Still};
        match producer.carved {
            Some(Still(_) | Shared) => SeamMap::of(producer.backend, &producer.steps),
            _ => Err(Error::options(
                "a seam map needs a carve whose frames share their seams, and no view",
            )),
        }
    }
}

#[cfg(feature = "cuda")]
pub(super) struct OnDevice;

#[cfg(feature = "cuda")]
impl Delivery for OnDevice {
    type Value = crate::DeviceFrames;
    const NEEDS_GPU: bool = true;

    fn deliver<B: Backend>(self, _: &mut Producer<'_, B>) -> Result<Self::Value> {
        Err(Error::options("device frames need a GPU"))
    }

    fn deliver_from_gpu(
        self,
        producer: &mut Producer<'_, crate::cuda::Cuda<'_>>,
    ) -> Result<Self::Value> {
        use crate::backend::Frames;
        let cuda = producer.backend;
        let all = cuda.allocate(producer.shape)?;
        let mut room = all.clone();
        while let Some(frames) = producer.next(Some(&room))? {
            cuda.place(&frames, &room)?;
            room = room.slice(frames.shape().count..room.shape().count);
        }
        cuda.export(all, producer.timeline.clone())
    }
}
