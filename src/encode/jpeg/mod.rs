//! JPEG. The backend quantises the picture, counts each scan's symbols and codes them. The host fits
//! Huffman tables to the counts, and puts the file round the scans.

mod codes;
mod file;
mod quality;

use std::ops::RangeInclusive;

use super::metadata::{OutputMetadata, background};
use crate::backend::params::JpegWriteFormat;
use crate::backend::{Backend, Frames};
use crate::encode::Encoding;
use crate::runtime::{Error, Result};
use codes::ScanCodes;
use file::{File, Samples};
use quality::Quantiser;

/// A file's scans, each as a component and its values. One with DC values has every component.
type Script = [(u32, RangeInclusive<u32>)];
const BASELINE: &Script = &[(0, 0..=63)];
/// Each block's mean comes first, then coarse shapes, then colour, and at last fine detail.
const PROGRESSIVE: &Script = &[(0, 0..=0), (0, 1..=5), (1, 1..=63), (2, 1..=63), (0, 6..=63)];

/// The file of one frame. It is grey if the input was, and the job has added no colour.
pub(super) fn file<B: Backend>(
    backend: &B,
    frame: &B::Frames,
    encoding: &Encoding,
    metadata: &OutputMetadata,
) -> Result<Vec<u8>> {
    let (_, subsampling) = encoding.quality_and_subsampling();
    let write = |samples: Samples| with_samples(backend, frame, encoding, metadata, samples);
    backend.stage("encode", || {
        if metadata.color.may_be_grey()
            && let Some(file) = write(Samples::Grey)?
        {
            return Ok(file);
        }
        write(Samples::Colour(subsampling))?
            .ok_or_else(|| Error::internal("a JPEG lost its colour"))
    })
}

/// `None` if the samples are grey, and the frame is not.
fn with_samples<B: Backend>(
    backend: &B,
    frame: &B::Frames,
    encoding: &Encoding,
    metadata: &OutputMetadata,
    samples: Samples,
) -> Result<Option<Vec<u8>>> {
    let size = frame.shape();
    let quantisers = Quantiser::both(encoding.lossy_quality(), samples);
    let format = JpegWriteFormat {
        quantisers: quantisers.each_ref().map(|quantiser| quantiser.for_backend),
        mcu_blocks: samples.mcu_blocks(),
        background: background(encoding, &metadata.color),
    };
    let Some(blocks) = backend.quantise_jpeg(frame, &format)? else { return Ok(None) };

    let mut file = File::start(metadata, backend.runtime());
    file.frame_header(size, samples, &quantisers, encoding.progressive);
    let script = if encoding.progressive { PROGRESSIVE } else { BASELINE };
    for (component, values) in script.iter().filter(|(component, _)| samples.has(*component)) {
        let scan = format.scan(size, *component, values.clone());
        let codes = ScanCodes::fitted(&backend.count_jpeg_symbols(&blocks, &scan)?);
        file.start_scan(samples, &scan, &codes);
        backend.code_jpeg_scan(&blocks, &scan, &codes.by_symbol, &mut |bits| file.add(bits))?;
        file.end_scan();
    }
    Ok(Some(file.finish()))
}
