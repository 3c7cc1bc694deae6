//! Baseline JPEG. The backend codes the scan, and the host puts the file round it.

mod file;
mod tables;

use super::metadata::{OutputMetadata, background};
use crate::backend::params::JpegWriteFormat;
use crate::backend::{Backend, Frames};
use crate::encode::Encoding;
use crate::runtime::Result;
use file::{File, Samples};
use tables::Tables;

/// The file of one frame. It is grey if the input was, and the job has added no colour.
pub(super) fn file<B: Backend>(
    backend: &B,
    frame: &B::Frames,
    encoding: &Encoding,
    metadata: &OutputMetadata,
) -> Result<Vec<u8>> {
    let (quality, subsampling) = encoding.quality_and_subsampling();
    let tables = Tables::both(quality);
    let background = background(encoding, &metadata.color);
    let write = |samples: Samples| {
        let format = JpegWriteFormat {
            tables: tables.each_ref().map(Tables::for_backend),
            mcu_blocks: samples.mcu_blocks(),
            background,
        };
        let mut file = File::start(frame.shape(), samples, &tables, metadata, backend.runtime());
        let loses_colour = backend.encode_jpeg(frame, &format, &mut |bits| file.add(bits))?;
        Ok((file.finish(), loses_colour))
    };
    backend.stage("encode", || {
        if metadata.color.may_be_grey()
            && let (file, false) = write(Samples::Grey)?
        {
            return Ok(file);
        }
        write(Samples::Colour(subsampling)).map(|(file, _)| file)
    })
}
