//! Frames to files.

mod apng;
mod delta;
mod gif;
mod sheet;
mod still;
mod webp;
mod y4m;

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use rayon::prelude::*;
pub use sheet::Atlas;

use crate::backend::Backend;
use crate::job::Producer;
use crate::model::{Encoding, Format, Result, Rows, Watch};

/// Writes all of a job's frames as one file.
pub(crate) fn write<B: Backend>(
    producer: &mut Producer<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let (shape, watch) = (producer.shape, producer.backend.watch());
    encoding.check(shape.count)?;
    encoding.format.check_size(shape)?;
    let mut out = BufWriter::with_capacity(1 << 16, out);
    match encoding.format {
        Format::Gif => gif::write(producer, encoding, &mut out)?,
        Format::Y4m => y4m::write(producer, encoding, &mut out)?,
        Format::Rgba => producer.download(|rows, _| {
            let frame = |frame: usize| {
                watch.stage("write", || {
                    Ok(rows.pieces(frame).try_for_each(|piece| out.write_all(piece))?)
                })
            };
            (0..rows.shape().count).try_for_each(frame)
        })?,
        Format::WebP if shape.count > 1 => webp::write(producer, encoding, &mut out)?,
        Format::Apng => apng::write(producer, &mut out)?,
        Format::Png if shape.count > 1 => apng::write(producer, &mut out)?,
        _ => write_stills(producer, encoding, &mut |_, file| out.write_all(file))?,
    }
    Ok(out.flush()?)
}

/// Hands each of a job's frames to `each` as a file of its own.
pub(crate) fn write_stills<B: Backend>(
    producer: &mut Producer<'_, B>,
    encoding: &Encoding,
    each: &mut dyn FnMut(usize, &[u8]) -> io::Result<()>,
) -> Result<()> {
    let (watch, color, encoding) =
        (producer.backend.watch(), Arc::new(producer.color.clone()), *encoding);
    encoding.format.check_size(producer.shape)?;
    if matches!(encoding.format, Format::Png | Format::Tiff)
        && let Some(deep) = producer.deep()?
    {
        let pixels = deep.shape.pixels();
        let file = watch.stage("encode", || {
            watch.abandonable(pixels, move || still::encode_deep(&deep, &encoding, &color))
        })?;
        return Ok(each(0, &file)?);
    }
    producer.download(|rows, first| {
        if encoding.format == Format::Rgba {
            return (0..rows.shape().count).try_for_each(|frame| {
                watch.check()?;
                Ok(match rows.pieces(frame).collect::<Vec<_>>()[..] {
                    [whole] => each(first + frame, whole),
                    ref pieces => each(first + frame, &pieces.concat()),
                }?)
            });
        }
        let color = color.clone();
        let encode = move |rows: &dyn Rows, frame: usize| {
            still::encode(rows.picture(frame), &encoding, &color)
        };
        in_parallel(watch, &rows, encode, |frame, file| Ok(each(first + frame, &file)?))
    })
}

/// Encodes a batch's frames side by side, and hands them to `write` in order.
fn in_parallel<T: Send + 'static>(
    watch: &Watch<'_>,
    rows: &Arc<dyn Rows>,
    encode: impl Fn(&dyn Rows, usize) -> Result<T> + Send + Sync + 'static,
    mut write: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    // Small rounds bound both the results held and the work left running after a cancellation.
    let (shape, round, encode) = (rows.shape(), 4 * rayon::current_num_threads(), Arc::new(encode));
    for first in (0..shape.count).step_by(round) {
        let (frames, rows, encode) =
            (first..shape.count.min(first + round), rows.clone(), encode.clone());
        let pixels = shape.pixels() * frames.len();
        let work = move || {
            frames.into_par_iter().map(|frame| encode(&*rows, frame)).collect::<Result<Vec<T>>>()
        };
        let encoded = watch.stage("encode", || watch.abandonable(pixels, work))?;
        watch.stage("write", || {
            (first..).zip(encoded).try_for_each(|(frame, item)| write(frame, item))
        })?;
    }
    Ok(())
}
