//! What a backend offers, as a few small traits. Everything above them is written once.
//!
//! A value of a backend is one job's use of it. Calls may return before their work is done; those
//! that give the host a result wait for it.

mod gif;
mod jpeg;
mod lzw_write;
mod network;
mod palette;
pub mod params;
mod pixels;
mod seams;
mod transfer;

pub(crate) use gif::{Draw, GifReading, LzwData, expand_palette};
pub(crate) use jpeg::{Bits, FromJpeg, HuffmanCodes, Jpeg, JpegReading, JpegWriting, ZIGZAG};
pub(crate) use lzw_write::{Cells, Coding, LzwWriting};
pub(crate) use network::{Factors, Networks, Tensor};
pub(crate) use palette::{Colours, Drawing, Fitting, GifWriting, Mapping, distinct, mean_colours};
pub(crate) use pixels::Pixels;
pub(crate) use seams::{CheckedMap, MapFault, SeamSearch, Seams, Summary, seam_too_costly};
pub(crate) use transfer::{Frames, Transfer};

/// Everything that a job may need.
pub(crate) trait Backend:
    Pixels + Seams + Networks + GifReading + GifWriting + JpegReading + JpegWriting
{
}

impl<B: Pixels + Seams + Networks + GifReading + GifWriting + JpegReading + JpegWriting> Backend
    for B
{
}
