//! Baseline JPEG. The backend codes the scan, and the host puts the file round it.

mod file;
mod tables;

use super::labels::{Labels, background};
use crate::backend::params::JpegWriteFormat;
use crate::backend::{Backend, Frames};
use crate::model::{Encoding, Result, Subsampling};
use crate::stream::{Batch, Output};
use file::{File, Samples};
use tables::Tables;

const USUAL_QUALITY: u8 = 92;
/// From this quality on, halving the colour would lose more than quantising does.
const FULL_COLOUR_QUALITY: u8 = 90;

/// Hands each frame to `each`, with its number, as a file of its own.
pub(super) fn write_each<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    labels: &Labels,
    each: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
) -> Result<()> {
    let backend = output.backend.clone();
    let mut number = 0;
    while let Some(Batch { frames, .. }) = output.next(None)? {
        for at in 0..frames.shape().count {
            let file = file(&*backend, &frames.slice(at..at + 1), encoding, labels)?;
            backend.watch().stage("write", || each(number, &file))?;
            number += 1;
        }
    }
    Ok(())
}

/// The file of one frame. It is grey if the input was, and the job has added no colour.
pub(super) fn file<B: Backend>(
    backend: &B,
    frame: &B::Frames,
    encoding: &Encoding,
    labels: &Labels,
) -> Result<Vec<u8>> {
    let quality = encoding.quality.unwrap_or(USUAL_QUALITY);
    let usual =
        if quality < FULL_COLOUR_QUALITY { Subsampling::Quarter } else { Subsampling::Full };
    let tables = Tables::both(quality);
    let background = background(encoding, &labels.color);
    let write = |samples: Samples| {
        let format = JpegWriteFormat {
            tables: tables.each_ref().map(Tables::for_backend),
            mcu_blocks: samples.mcu_blocks(),
            background,
        };
        let mut file = File::start(frame.shape(), samples, &tables, labels, backend.watch());
        let loses_colour = backend.encode_jpeg(frame, &format, &mut |bits| file.add(bits))?;
        Ok((file.finish(), loses_colour))
    };
    backend.stage("encode", || {
        if labels.color.may_be_grey()
            && let (file, false) = write(Samples::Grey)?
        {
            return Ok(file);
        }
        write(Samples::Colour(encoding.subsampling.unwrap_or(usual))).map(|(file, _)| file)
    })
}
