//! The GIF writer. The backend finds what changed and its colours, fits palettes, maps pixels to
//! them and compresses the result. The host picks rectangles, disposals and which palette serves,
//! and lays out the file.

mod disposal;
mod file;
mod one_palette;
mod palettes;
mod runs;
mod stand_ins;
mod writer;

use std::io::{self, Seek, Write};
use std::sync::Arc;

pub(super) use palettes::union;
pub(super) use writer::{MAX_WAITING_FRAMES, gathered, max_waiting_cells};
use writer::{Writer, Written};

use super::spool;
use super::still::HostEncoder;
use crate::backend::{Backend, Transfer};
use crate::cpu::Cpu;
use crate::encode::{Encoding, Format};
use crate::pixels::{Delay, Rows};
use crate::runtime::Result;
use crate::stream::{Batch, Header, Output, Timing};

/// The parts of a GIF file that shows just what is asked for.
fn original<'o, B: Backend>(
    output: &'o Output<'_, B>,
    encoding: &Encoding,
) -> Option<Vec<&'o [u8]>> {
    output
        .original_gif()
        .filter(|_| encoding.format == Format::Gif && encoding.palette_size().is_none())
}

/// Once `output` has been read: writes the input itself, if that will do and has no more than `max`
/// bytes. Says whether it did.
pub(super) fn write_original<B: Backend>(
    output: &Output<'_, B>,
    encoding: &Encoding,
    max: u64,
    out: &mut dyn Write,
) -> Result<bool> {
    let Some(parts) = original(output, encoding) else { return Ok(false) };
    let length: usize = parts.iter().map(|part| part.len()).sum();
    if length as u64 > max || output.backend.runtime().report.has_seen_damage() {
        return Ok(false);
    }
    parts.iter().try_for_each(|part| out.write_all(part))?;
    Ok(true)
}

/// With a palette of a set size, `output` is read twice.
pub(super) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let backend = output.backend.clone();
    let header = output.header().clone();
    let runtime = backend.runtime();
    let has_original = original(output, encoding).is_some();
    let mut encode = |out: &mut dyn Write| {
        let palettes =
            encoding.palette_size().map(|size| one_palette::fit(output, size)).transpose()?;
        Writer::new(&*backend, encoding, &header, palettes, out)?.write(|| output.next(None))
    };
    if !has_original {
        let Written { frames, reduced } = encode(out)?;
        reduced.report(runtime);
        output.count_as(frames);
        return Ok(());
    }

    // A GIF that is saved again unchanged must not grow, so the smaller of the two is written.
    let mut file = spool(&header, runtime);
    let Written { frames, reduced } = encode(&mut file)?;
    if write_original(output, encoding, file.stream_position()?, out)? {
        return Ok(());
    }
    reduced.report(runtime);
    output.count_as(frames);
    file.rewind()?;
    io::copy(&mut file, out)?;
    Ok(())
}

pub(super) fn still(encoder: &HostEncoder, rows: &dyn Rows, frame: usize) -> Result<Vec<u8>> {
    let HostEncoder { encoding, runtime, .. } = encoder;
    let picture = &rows.picture(frame);
    let cpu = Cpu::new(Arc::new(runtime.detached()));
    let delays = vec![Delay::DEFAULT];
    let header = Header::new(picture.shape, Timing::Listed(delays.clone().into()), 1);
    let mut batch = Some(Batch { frames: cpu.upload_picture(picture)?, delays });
    let mut file = Vec::new();
    Writer::new(&cpu, encoding, &header, None, &mut file)?.write(|| Ok(batch.take()))?;
    Ok(file)
}
