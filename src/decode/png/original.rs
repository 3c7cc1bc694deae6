//! The picture of a palette PNG as it is stored, for a writer that cannot make it smaller.

use std::io::{self, Read};

use flate2::bufread::ZlibDecoder;

use super::{chunks, in_header, words};
use crate::backend::Transfer;
use crate::decode::Bytes;
use crate::runtime::{Result, Runtime};
use crate::stream::{Batch, Boxed, Header, Stream};

/// The data of the chunks that make the picture.
pub(crate) struct Picture<'a> {
    pub header: &'a [u8],
    pub palette: &'a [u8],
    pub alphas: Option<&'a [u8]>,
    pub rows: Vec<&'a [u8]>,
}

impl<'a> Picture<'a> {
    /// `None` unless it is a still with a palette and no interlacing.
    pub fn of(png: &'a [u8]) -> Option<Self> {
        const INDEXED: u8 = 3;
        let first = |name: &[u8; 4]| in_header(png, name).next();
        let header = first(b"IHDR")?.data;
        let is_plain = matches!(header, [_, _, _, _, _, _, _, _, _, INDEXED, 0, 0, 0]);
        if !is_plain || first(b"acTL").is_some() || chunks(png).any(|chunk| chunk.is_corrupt()) {
            return None;
        }
        let rows = chunks(png).filter(|chunk| &chunk.name == b"IDAT").map(|chunk| chunk.data);
        let alphas = first(b"tRNS").map(|chunk| chunk.data);
        Some(Self { header, palette: first(b"PLTE")?.data, alphas, rows: rows.collect() })
    }

    /// Of its palette and its rows.
    pub fn bytes(&self) -> usize {
        self.palette.len() + self.rows.iter().map(|part| part.len()).sum::<usize>()
    }

    /// Whether any reader will take it, and its rows have nothing hidden after them.
    pub fn is_flawless(&self, runtime: &Runtime<'_>) -> Result<bool> {
        let Some([width, height]) = words(self.header) else { return Ok(false) };
        let bits = self.header[8];
        let colours = self.palette.len() / 3;
        let has_sound_palette = self.palette.len() == 3 * colours
            && (1..=1 << bits).contains(&colours)
            && self.alphas.is_none_or(|alphas| (1..=colours).contains(&alphas.len()));
        let row_bytes = 1 + (u64::from(width) * u64::from(bits)).div_ceil(8);
        let stream = self.rows.concat();
        let mut rows = ZlibDecoder::new(&stream[..]);
        for _ in 0..height {
            runtime.stop.check()?;
            if io::copy(&mut rows.by_ref().take(row_bytes), &mut io::sink()).ok() != Some(row_bytes)
            {
                return Ok(false);
            }
        }
        Ok(has_sound_palette && matches!(rows.read(&mut [0]), Ok(0)) && rows.get_ref().is_empty())
    }
}

/// The stream of a PNG's frame, which knows its file.
pub(in crate::decode) struct WithFile<'a, B: Transfer> {
    pub frames: Boxed<'a, B>,
    pub file: Bytes<'a>,
}

impl<B: Transfer> Stream<B> for WithFile<'_, B> {
    fn header(&self) -> &Header {
        self.frames.header()
    }

    fn original_png(&self) -> Option<&[u8]> {
        Some(&self.file)
    }

    fn next(&mut self, max: usize) -> Result<Option<Batch<B::Frames>>> {
        self.frames.next(max)
    }

    fn rewind(&mut self) -> Result<()> {
        self.frames.rewind()
    }
}
