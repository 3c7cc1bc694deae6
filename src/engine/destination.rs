//! Where a job's frames go.

use std::io::{self, Write};
use std::time::Duration;

use rayon::prelude::*;

use super::Outcome;
use super::chain::Chain;
use super::ending::{Ending, file_allowance};
use super::fallback::{Resumable, Retry};
use super::run::Opened;
use crate::backend::Backend;
use crate::encode::{self, Atlas, Encoding, Format};
use crate::options::Sheet;
use crate::pixels::{Frame, Importance, SeamMap, Shape};
use crate::runtime::{Error, Result, Runtime};

/// Defines [`Destination::receive`]. The body is the same for all, but a default one would be generic.
macro_rules! receive_here {
    ($a:lifetime) => {
        fn receive(self, job: super::run::Opened<$a>) -> Result<super::Outcome<Self::Value>> {
            job.run(self)
        }
    };
}
pub(super) use receive_here;

pub(super) trait Destination<'a>: Sized {
    type Value;

    /// Runs the job. Generic code must come this way, or every stage of both backends would be compiled
    /// again in each crate that calls it.
    fn receive(self, job: Opened<'a>) -> Result<Outcome<Self::Value>>;

    fn ending(&self) -> Ending;

    /// A result that goes on using the GPU keeps the copy of its job, in case the GPU fails later.
    fn keep(_value: &mut Self::Value, _retry: Retry<'a>) {}

    /// Gives the result, and the size and number of the frames in it. If a GPU fails, this is
    /// called again for another device, and must not deliver anything twice.
    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<(Self::Value, Shape)>;
}

/// One file, streamed to a writer.
pub(super) struct File<'w>(pub Encoding, pub Resumable<'w>);

impl<'a> Destination<'a> for File<'_> {
    type Value = ();

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::File(self.0)
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<((), Shape)> {
        let mut output = chain.open()?;
        self.1.restart();
        encode::write(&mut output, &self.0, &mut self.1)?;
        Ok(((), output.made()))
    }
}

/// One file, in memory.
pub(super) struct Bytes(pub Encoding);

impl<'a> Destination<'a> for Bytes {
    type Value = Vec<u8>;

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Bytes(self.0)
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<(Vec<u8>, Shape)> {
        let backend = chain.backend.clone();
        let mut output = chain.open()?;
        let reserved = file_allowance(output.header()) as usize;
        let mut file = Capped { bytes: Vec::new(), reserved, runtime: backend.runtime() };
        if self.0.format == Format::Rgba {
            output.limits.check_held(output.header().shape().bytes())?;
        }
        encode::write(&mut output, &self.0, &mut file)?;
        Ok((file.bytes, output.made()))
    }
}

/// A vector that stops growing at the limit on results in memory, and at the budget.
struct Capped<'w> {
    bytes: Vec<u8>,
    /// It may grow this far before it reserves more.
    reserved: usize,
    runtime: &'w Runtime<'w>,
}

impl Write for Capped<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.bytes.len() + bytes.len();
        self.runtime.limits.check_held(length).map_err(io::Error::other)?;
        if length > self.reserved {
            let room = length.max(self.reserved + self.reserved / 2);
            self.runtime.memory.reserve((room - self.reserved) as u64).map_err(io::Error::other)?;
            self.bytes.try_reserve_exact(room - self.bytes.len())?;
            self.reserved = room;
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A file for each frame, handed to a callback.
pub(super) struct Stills<'c> {
    pub encoding: Encoding,
    pub each: &'c mut dyn FnMut(usize, &[u8]) -> Result<()>,
    /// The number of frames that the callback has had.
    pub given: usize,
}

impl<'a> Destination<'a> for Stills<'_> {
    type Value = ();

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Stills(self.encoding)
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<((), Shape)> {
        let mut output = chain.open()?;
        encode::write_stills(&mut output, &self.encoding, &mut |frame, file| {
            if frame == self.given {
                (self.each)(frame, file)?;
                self.given += 1;
            }
            Ok(())
        })?;
        Ok(((), output.made()))
    }
}

/// It is written only once every frame has reached the host.
pub(super) struct SpriteSheet<'w>(pub Sheet, pub Encoding, pub &'w mut dyn Write);

impl<'a> Destination<'a> for SpriteSheet<'_> {
    type Value = Atlas;

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Sheet(self.0, self.1)
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<(Atlas, Shape)> {
        let mut output = chain.open()?;
        let atlas = encode::sheet::write(&mut output, self.0, &self.1, self.2)?;
        Ok((atlas, output.made()))
    }
}

/// Every frame, in host memory.
pub(super) struct Frames;

impl<'a> Destination<'a> for Frames {
    type Value = Vec<Frame>;

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Frames
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<(Vec<Frame>, Shape)> {
        let backend = chain.backend.clone();
        let limits = backend.runtime().limits;
        let mut output = chain.open()?;
        let shape = output.header().shape();
        limits.check_held(shape.bytes())?;
        let is_live = output.header().is_live();
        let mut frames = Vec::new();
        output.download(|batch| {
            let count = batch.delays.len();
            limits.check_held(shape.times(batch.first + count).bytes())?;
            if is_live {
                backend.runtime().memory.reserve(shape.times(count).at(4))?;
            }
            backend.runtime().workers.parallel(|| {
                frames.par_extend((0..count).into_par_iter().map(|frame| batch.frame(frame)));
                Ok(())
            })
        })?;
        Ok((frames, output.made()))
    }
}

/// Every frame, back to back in host memory, and their delays.
pub(super) struct Packed;

impl<'a> Destination<'a> for Packed {
    type Value = (Vec<u8>, Vec<Duration>);

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Frames
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<(Self::Value, Shape)> {
        let backend = chain.backend.clone();
        let runtime = backend.runtime();
        let mut output = chain.open()?;
        let (limits, header) = (output.limits, output.header().clone());
        limits.check_held(header.shape().bytes())?;
        let mut pixels = vec![0; header.count().unwrap_or(0) * header.size.bytes()];
        let mut delays = Vec::new();
        output.download(|batch| {
            delays.extend(batch.delays.iter().map(|delay| delay.played));
            let place = batch.first * header.size.bytes()..delays.len() * header.size.bytes();
            if let Some(missing @ 1..) = place.end.checked_sub(pixels.len()) {
                limits.check_held(place.end)?;
                runtime.memory.grow(&mut pixels, missing)?;
                pixels.resize(place.end, 0);
            }
            batch.copy_to(&mut pixels[place], runtime)
        })?;
        pixels.truncate(output.made().bytes());
        Ok(((pixels, delays), output.made()))
    }
}

/// One frame, as a picture of the `image` crate.
pub(super) struct Image;

impl<'a> Destination<'a> for Image {
    type Value = image::DynamicImage;

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Image
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<(Self::Value, Shape)> {
        let mut output = chain.open()?;
        let header = output.header().clone();
        Ending::Image.check(header.count())?;
        output.limits.check_held(header.size.bytes() * header.depth.words())?;
        let batch = output.download_next()?.ok_or_else(|| Error::internal("no frame was made"))?;
        Ok((encode::to_image(&*batch.rows, &header.color)?, output.made()))
    }
}

/// The seams of the last operation.
pub(super) struct Map;

impl<'a> Destination<'a> for Map {
    type Value = SeamMap;

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::SeamMap
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<(SeamMap, Shape)> {
        chain.seam_map()
    }
}

/// What matters in a picture.
pub(super) enum Weights {
    /// As the last operation would find it.
    Found,
    /// As the result's own grey levels say.
    Shown,
}

impl<'a> Destination<'a> for Weights {
    type Value = Importance;

    receive_here!('a);

    fn ending(&self) -> Ending {
        Ending::Importance
    }

    fn deliver<B: Backend + 'a>(&mut self, chain: Chain<'a, B>) -> Result<(Importance, Shape)> {
        match self {
            Self::Found => chain.importance(),
            Self::Shown => chain.weights(),
        }
    }
}
