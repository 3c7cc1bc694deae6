//! WebP's container, round the chunks of its pictures.

use std::io::{self, Seek, Write};

use crate::backend::Backend;
use crate::cpu::pixel::triples;
use crate::decode::webp::{
    ANIMATED, HAS_ALPHA, HAS_EXIF, HAS_PROFILE, HAS_XMP, REPLACES, chunk, header,
};
use crate::encode::delta::Placement;
use crate::encode::metadata::OutputMetadata;
use crate::encode::{Encoding, metadata_of, spool};
use crate::pixels::Shape;
use crate::runtime::{Error, Result};
use crate::stream::{Output, Temporary};

/// What comes before the pictures, and what comes after.
fn surroundings(size: Shape, mut flags: u8, metadata: &OutputMetadata) -> [Vec<u8>; 2] {
    let mut optional = |name: &[u8; 4], flag: u8, data: &[u8]| {
        if data.is_empty() {
            return Vec::new();
        }
        flags |= flag;
        chunk(name, data)
    };
    let profile = optional(b"ICCP", HAS_PROFILE, metadata.profile());
    let exif = optional(b"EXIF", HAS_EXIF, &metadata.exif_bytes());
    let xmp = optional(b"XMP ", HAS_XMP, &metadata.xmp);
    // An opaque still with no metadata needs no header.
    let header = if flags == 0 { Vec::new() } else { header(flags, size.width, size.height) };
    [[b"WEBP".to_vec(), header, profile].concat(), [exif, xmp].concat()]
}

pub(super) fn still(
    size: Shape,
    chunks: &[u8],
    has_alpha: bool,
    metadata: &OutputMetadata,
) -> Vec<u8> {
    let [before, after] = surroundings(size, if has_alpha { HAS_ALPHA } else { 0 }, metadata);
    chunk(b"RIFF", &[&before, chunks, &after].concat())
}

/// The file's length comes first, so the rest waits here.
pub(super) struct Animation {
    body: Temporary,
    after: Vec<u8>,
}

impl Animation {
    pub fn start<B: Backend>(output: &Output<'_, B>, encoding: &Encoding) -> Result<Self> {
        let header = output.header();
        let mut body = spool(header, output.backend.runtime());
        let [before, after] =
            surroundings(header.size, ANIMATED | HAS_ALPHA, &metadata_of(output, encoding));
        body.write_all(&before)?;
        let plays = u16::try_from(header.plays).unwrap_or(u16::MAX);
        body.write_all(&chunk(b"ANIM", &[&[0; 4][..], &plays.to_le_bytes()].concat()))?;
        Ok(Self { body, after })
    }

    pub fn add(&mut self, placement: &Placement, chunks: &[u8]) -> Result<()> {
        let Placement { milliseconds, rect, blend, .. } = *placement;
        let delay = milliseconds.min(0xff_ffff) as u32;
        let mut fields =
            triples(&[rect.left / 2, rect.top / 2, rect.width() - 1, rect.height() - 1, delay]);
        fields.push(if blend { 0 } else { REPLACES });
        Ok(self.body.write_all(&chunk(b"ANMF", &[&fields, chunks].concat()))?)
    }

    pub fn finish(self, out: &mut dyn Write) -> Result<()> {
        let Self { mut body, after } = self;
        body.write_all(&after)?;
        let length = u32::try_from(body.stream_position()?)
            .map_err(|_| Error::options("the output is over WebP's 4 GiB"))?;
        out.write_all(&[*b"RIFF", length.to_le_bytes()].concat())?;
        body.rewind()?;
        io::copy(&mut body, out)?;
        Ok(())
    }
}
