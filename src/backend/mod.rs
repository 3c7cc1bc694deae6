//! What a backend offers, as a few small traits. Everything above them is written once.
//!
//! A value of a backend is one job's use of it. Calls may return before their work is done; those
//! that give the host a result wait for it.

mod av1;
mod bool_writer;
mod digits;
mod gif;
pub mod hevc;
mod jpeg;
pub mod key_frame;
mod layers;
mod lzw_write;
mod network;
mod palette;
pub mod params;
mod pixels;
mod planes;
mod png;
mod seams;
mod transfer;
mod vp8;
pub mod vp8_tables;

pub(crate) use av1::{AV1_FIRST_RANGE, Av1Settings, Av1Writing, av1_positions, av1_sides};
pub(crate) use bool_writer::{BoolWriter, partition_bytes};
pub(crate) use digits::Digits;
pub(crate) use gif::{Draw, GifReading, LzwData, expand_palette};
pub(crate) use jpeg::{
    Bits, BySymbol, FromJpeg, HuffmanCodes, Jpeg, JpegReading, JpegWriting, ZIGZAG,
};
pub(crate) use key_frame::KeyFrame;
pub(crate) use layers::LayerDrawing;
pub(crate) use lzw_write::{Cells, Coding, LzwWriting};
pub(crate) use network::{Factors, Networks, Tensor};
pub(crate) use palette::{
    Alpha, Colours, Drawing, Fitting, GifWriting, Mapping, by_popularity, distinct, mean_colours,
};
pub(crate) use pixels::{Pixels, Survey};
pub(crate) use planes::{Mosaic, PlaneReading, Planes};
pub(crate) use png::{Bands, PngWriting, SampleLayout, Scanlines};
pub(crate) use seams::{CheckedMap, MapFault, SeamSearch, Seams, Summary, seam_too_costly};
pub(crate) use transfer::{Frames, Transfer};
pub(crate) use vp8::{Patch, Patches, Vp8Header, Vp8Writing, squares_in};

/// Everything that a job may need.
pub(crate) trait Backend:
    Pixels
    + Seams
    + Networks
    + GifReading
    + GifWriting
    + JpegReading
    + JpegWriting
    + LayerDrawing
    + PlaneReading
    + PngWriting
    + Vp8Writing
    + Av1Writing
{
}

impl<
    B: Pixels
        + Seams
        + Networks
        + GifReading
        + GifWriting
        + JpegReading
        + JpegWriting
        + LayerDrawing
        + PlaneReading
        + PngWriting
        + Vp8Writing
        + Av1Writing,
> Backend for B
{
}
