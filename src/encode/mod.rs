//! A stream to the bytes of files.

mod atlas;
mod avif;
mod budget;
mod channels;
mod delta;
mod encoding;
mod format;
mod gif;
mod huffman;
mod jpeg;
mod metadata;
pub mod need;
mod png;
mod prefix;
mod seam_map;
pub mod sheet;
mod steps;
mod still;
mod tiff;
mod webp;
mod xmp;
mod y4m;

use std::io::{BufWriter, Write};
use std::sync::Arc;

pub use atlas::Atlas;
pub use avif::expected_av1_planes;
pub(crate) use budget::{cannot_fit, warn_of_reduction};
pub(crate) use channels::to_image;
pub use encoding::Encoding;
pub use format::{Container, Format};
pub(crate) use format::{Delivery, Facts, Timing};
use metadata::OutputMetadata;
pub(crate) use metadata::background;
use rayon::prelude::*;
use still::HostEncoder;
pub use webp::expected_vp8_planes;

use crate::backend::{Backend, Frames};
use crate::cpu::Cpu;
use crate::pixels::{Rows, Shape};
use crate::runtime::{Limits, Result, Runtime};
use crate::stream::{Batch, Header, HostBatch, Output, Temporary};

/// Writes all frames as one file.
pub(crate) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let header = output.header();
    encoding.check(header.count())?;
    let encoding = &for_frames(encoding, header)?;
    if encoding.takes_passes_over(output.header()) {
        budget::write(output, encoding, out)?;
        return Ok(out.flush()?);
    }
    write_once(output, encoding, out)
}

/// Checks that the format holds frames of this size, and fills in the defaults that depend on them.
fn for_frames(encoding: &Encoding, header: &Header) -> Result<Encoding> {
    encoding.format.check_size(header.size)?;
    Ok(encoding.for_frames(header))
}

/// As [`write`], whatever the file's size.
fn write_once<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    match encoding.row().animation_for(output.header()) {
        Some(animation) => (animation.write)(output, encoding, &mut out)?,
        None => {
            let once = Encoding { max_bytes: None, ..*encoding };
            write_stills(output, &once, &mut |_, file| Ok(out.write_all(file)?))?;
        }
    }
    Ok(out.flush()?)
}

fn write_rgba<B: Backend>(
    output: &mut Output<'_, B>,
    _: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let backend = output.backend.clone();
    let live = output.header().is_live();
    output.download(|HostBatch { rows, .. }| {
        for frame in 0..rows.shape().count {
            let mut pieces = rows.pieces(frame);
            let write = || Ok(pieces.try_for_each(|piece| out.write_all(piece))?);
            backend.runtime().stage("write", write)?;
        }
        flush_if(live, out)
    })
}

/// Hands each frame to `each`, with its number, as a file of its own.
pub(crate) fn write_stills<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    each: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
) -> Result<()> {
    let backend = output.backend.clone();
    let runtime = backend.runtime();
    let encoding = &for_frames(encoding, output.header())?;
    if encoding.format == Format::Rgba && !encoding.takes_passes() {
        return output.download(|HostBatch { rows, first, .. }| {
            (0..rows.shape().count).try_for_each(|frame| {
                runtime.stop.check()?;
                match rows.pieces(frame).collect::<Vec<_>>()[..] {
                    [whole] => each(first + frame, whole),
                    ref pieces => each(first + frame, &pieces.concat()),
                }
            })
        });
    }
    let metadata = Arc::new(metadata_of(output, encoding));
    let limits = output.limits;
    let metadata_bytes = metadata.bytes();
    check_copies(metadata_bytes, output.header().shape().count, &limits)?;
    let each = &mut |frame: usize, file: &[u8]| {
        check_copies(metadata_bytes, frame + 1, &limits)?;
        each(frame, file)
    };
    let Some(encoder) = HostEncoder::new(encoding, &metadata, runtime) else {
        return on_backend(output, encoding, &metadata, each);
    };
    output.download(|HostBatch { rows, first, .. }| {
        let encoder = encoder.clone();
        let encode = move |rows: &dyn Rows, frame: usize| encoder.frame(rows, frame);
        in_parallel(runtime, &rows, encode, |frame, file| each(first + frame, &file))
    })
}

/// As [`write_stills`], for files that are made of frames where they lie.
fn on_backend<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    metadata: &OutputMetadata,
    each: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
) -> Result<()> {
    let backend = output.backend.clone();
    let at_once = stills_at_once(output.header(), encoding, backend.runtime().workers.count());
    let mut number = 0;
    while let Some(Batch { frames, delays }) = output.next(None)? {
        for first in (0..delays.len()).step_by(at_once) {
            let some = frames.slice(first..delays.len().min(first + at_once));
            let files = match encoding.one_pass_encoder::<B>() {
                Some(encode) => backend
                    .encode_each(&some, |own, frame| encode(own, frame, encoding, metadata))?,
                None => vec![budget::still(output, some, encoding)?],
            };
            for file in files {
                backend.runtime().stage("write", || each(number, &file))?;
                number += 1;
            }
        }
    }
    Ok(())
}

/// How many frames [`on_backend`] encodes before it writes any. A search for a size takes one.
fn stills_at_once(header: &Header, encoding: &Encoding, threads: usize) -> usize {
    encoding.one_pass_encoder::<Cpu<'_>>().map_or(1, |_| header.batch_frames().min(threads))
}

/// The file of a picture that has been made of the frames of `output`. No `HostEncoder` takes it.
fn file_on_backend<B: Backend>(
    output: &Output<'_, B>,
    picture: B::Frames,
    encoding: &Encoding,
    metadata: &OutputMetadata,
) -> Result<Vec<u8>> {
    match encoding.one_pass_encoder::<B>() {
        Some(encode) => encode(&output.backend, &picture, encoding, metadata),
        None => budget::still(output, picture, encoding),
    }
}

/// A large profile could otherwise make a small animation fill a disk with its stills.
fn check_copies(metadata_bytes: usize, stills: usize, limits: &Limits) -> Result<()> {
    /// Ordinary profiles and EXIF are smaller, and cost a still less than its pixels may.
    const USUAL_BYTES: usize = 64 << 10;
    if metadata_bytes <= USUAL_BYTES || stills == 1 {
        return Ok(());
    }
    let subject =
        format_args!("copied into {stills} stills, the input's profile and metadata take");
    limits.input().check(metadata_bytes as u64 * stills as u64, subject)
}

fn metadata_of<B: Backend>(output: &Output<'_, B>, encoding: &Encoding) -> OutputMetadata {
    OutputMetadata::new(output.header(), output.header().size, encoding, output.backend.runtime())
}

/// How many frames of a batch are encoded before any is written. It bounds the results that are held.
fn round(batch: Shape, threads: usize) -> usize {
    batch.count.min(4 * threads)
}

/// Encodes a batch's frames side by side, and hands them to `write` in order.
fn in_parallel<T: Send + 'static>(
    runtime: &Runtime<'_>,
    rows: &Arc<dyn Rows>,
    encode: impl Fn(&dyn Rows, usize) -> Result<T> + Send + Sync + 'static,
    mut write: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    let shape = rows.shape();
    let encode = Arc::new(encode);
    let round = round(shape, runtime.workers.count());
    for first in (0..shape.count).step_by(round) {
        let frames = first..shape.count.min(first + round);
        let pixels = shape.pixels() * frames.len();
        let rows = rows.clone();
        let encode = encode.clone();
        let detached = runtime.detached();
        let work = move || {
            let one = |frame: usize| detached.stop.check().and_then(|()| encode(&*rows, frame));
            detached
                .workers
                .parallel(|| frames.into_par_iter().map(one).collect::<Result<Vec<T>>>())
        };
        let encoded = runtime.stage("encode", || runtime.workers.abandonable(pixels, work))?;
        runtime.stage("write", || {
            (first..).zip(encoded).try_for_each(|(frame, item)| write(frame, item))
        })?;
    }
    Ok(())
}

/// Sends a live stream's output on at once, since more of it may be long in coming.
fn flush_if(live: bool, out: &mut dyn Write) -> Result<()> {
    if live { Ok(out.flush()?) } else { Ok(()) }
}

/// Room for the frames of a file whose header cannot be written until they all are: in memory at
/// first, and then in a temporary file. A live stream gets little, so that its memory stays flat.
fn spool(header: &Header, runtime: &Runtime<'_>) -> Temporary {
    Temporary::new(spooled_bytes(header), runtime)
}

fn spooled_bytes(header: &Header) -> usize {
    if header.is_live() { 256 << 10 } else { header.usual_batch_bytes() / 4 }
}
