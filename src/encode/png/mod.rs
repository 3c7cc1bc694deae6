//! PNG and APNG. The backend finds colours and changes, reduces them to a palette if that is wanted,
//! filters the rows and codes them. The host picks what is stored, fits the codes, and lays out the
//! file.

mod animation;
mod blocks;
mod compress;
mod file;
mod frames;
mod palette;
mod samples;
mod still;

use std::io::Write;

pub(super) use animation::write as animation;
pub(super) use compress::ROUND_BYTES;
pub(super) use still::still;

use super::{Encoding, Format, metadata_of};
use crate::backend::Backend;
use crate::decode::png::original;
use crate::runtime::{Error, Result};
use crate::stream::{Header, Output};

/// What comes from a palette stays one, whatever colours a resize has blended.
pub(super) fn with_default_colours(encoding: &Encoding, frames: &Header) -> Encoding {
    let stays_indexed = frames.color.indexed && frames.blended && !encoding.lossless;
    Encoding { colors: encoding.colors.or(stays_indexed.then_some(256)), ..*encoding }
}

/// A still or an animation, by the number of frames.
pub(super) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    if !output.header().is_still() {
        return animation(output, encoding, out);
    }
    let metadata = metadata_of(output, encoding);
    let batch = output.next(None)?.ok_or_else(|| Error::internal("no frame was made"))?;
    let file = still(&*output.backend, &batch.frames, encoding, &metadata)?;
    // A stream may have work to do at its end.
    output.next(None)?;
    // A palette PNG that is saved again unchanged must not grow.
    if !write_original(output, encoding, file.len() as u64 - 1, out)? {
        output.backend.runtime().stage("write", || Ok(out.write_all(&file)?))?;
    }
    Ok(())
}

/// Once `output` has been read: writes the input's own palette and compressed rows, if those will do
/// and make a file of no more than `max` bytes. Says whether it did.
pub(super) fn write_original<B: Backend>(
    output: &Output<'_, B>,
    encoding: &Encoding,
    max: u64,
    out: &mut dyn Write,
) -> Result<bool> {
    let input = output.original_png().filter(|_| encoding.format == Format::Png);
    let Some(input) = input.and_then(original::Picture::of) else { return Ok(false) };
    let has_too_many =
        encoding.colors.is_some_and(|max| input.palette.len() > 3 * usize::from(max));
    if has_too_many || input.bytes() as u64 > max {
        return Ok(false);
    }
    let mut copy = Vec::new();
    file::start_with(&mut copy, input.header, &metadata_of(output, encoding))?;
    file::chunk(&mut copy, b"PLTE", &[input.palette])?;
    if let Some(alphas) = input.alphas {
        file::chunk(&mut copy, b"tRNS", &[alphas])?;
    }
    file::chunk(&mut copy, b"IDAT", &input.rows)?;
    file::end(&mut copy)?;
    let will_do = copy.len() as u64 <= max && input.is_flawless(output.backend.runtime())?;
    if will_do {
        out.write_all(&copy)?;
    }
    Ok(will_do)
}
