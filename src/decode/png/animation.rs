//! Animated PNG. Each frame is decoded as a still, so damage to one costs no other, and the number
//! of frames need not be given beforehand.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use png::{DecodeOptions, Transformations};

use super::{Chunk, SIGNATURE, chunks, in_header, still, words};
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_KEEP, DISPOSE_RESTORE};
use crate::decode::layers::{Animation, Coded, Layer, Layers};
use crate::decode::still::Still;
use crate::decode::{Bytes, Listing};
use crate::pixels::{Delay, Depth, Pixmap, Rect, Timeline};
use crate::runtime::{Error, ErrorKind, Need, Result, Runtime};

const PALETTE_BYTES: usize = 3 * 256;

struct Apng {
    /// What `IHDR` says after the size.
    samples: [u8; 5],
    has_alpha: bool,
    /// The palette and the transparency, as chunks.
    shared: Vec<u8>,
    frames: Vec<Frame>,
    /// Where the compressed data lies in the file.
    pieces: Vec<Range<usize>>,
}

struct Frame {
    layer: Layer,
    /// Which of the pieces are its own.
    pieces: Range<usize>,
}

/// What an `fcTL` chunk says.
fn control(data: &[u8]) -> Option<(Layer, Delay)> {
    let [_, width, height, left, top, fraction] = words(data)?;
    let [disposal, blend] = *data[24..].first_chunk()?;
    let denominator = if fraction & 0xffff == 0 { 100 } else { fraction & 0xffff };
    let delay = Delay::from_file(Duration::from_secs((fraction >> 16).into()) / denominator);
    let layer = Layer {
        rect: Rect {
            left,
            top,
            right: left.saturating_add(width),
            bottom: top.saturating_add(height),
        },
        disposal: match disposal {
            1 => DISPOSE_CLEAR,
            2 => DISPOSE_RESTORE,
            _ => DISPOSE_KEEP,
        },
        blend: blend == 1,
    };
    Some((layer, delay))
}

/// A chunk whose CRC nobody will check.
fn put_chunk(file: &mut Vec<u8>, name: &[u8; 4], data: &[u8]) {
    for part in [&(data.len() as u32).to_be_bytes(), name, data, &[0; 4]] {
        file.extend_from_slice(part);
    }
}

/// If a PNG has more than its still to show, gives that and makes `listing` tell of it.
pub(in crate::decode) fn open<'a>(
    listing: &mut Listing,
    still: &Still<'a>,
    runtime: &Runtime<'_>,
) -> Result<Option<Animation<'a>>> {
    let png = &still.file[..];
    let header = |name: &[u8; 4]| in_header(png, name).next().map(|chunk| chunk.data);
    let Some([promised, plays]) = header(b"acTL").and_then(words) else { return Ok(None) };
    let Some(&samples) = header(b"IHDR").and_then(<[u8]>::last_chunk) else { return Ok(None) };
    let canvas = still.orientation.upright(listing.size);
    let has_alpha = !listing.color.no_alpha;
    let mut apng =
        Apng { samples, has_alpha, shared: Vec::new(), frames: Vec::new(), pieces: Vec::new() };
    for name in [b"PLTE", b"tRNS"] {
        let data = header(name).filter(|data| data.len() <= PALETTE_BYTES);
        data.inspect(|data| put_chunk(&mut apng.shared, name, data));
    }

    let mut timeline = Timeline { delays: Vec::new(), plays };
    let mut damage = None;
    let mut has_ended = false;
    for chunk in chunks(png) {
        match (&chunk.name, apng.frames.last_mut()) {
            (b"fcTL", _) => {
                let Some((layer, delay)) = control(chunk.data) else { break };
                runtime.limits.check_input(canvas.times(apng.frames.len() + 1))?;
                let pieces = apng.pieces.len()..apng.pieces.len();
                runtime.memory.push(&mut apng.frames, Frame { layer, pieces })?;
                runtime.memory.push(&mut timeline.delays, delay)?;
            }
            // A picture with no control chunk is the stand-in for viewers that do not animate.
            (b"IDAT" | b"fdAT", Some(frame)) => {
                runtime.memory.push(&mut apng.pieces, piece(png, chunk))?;
                frame.pieces.end += 1;
            }
            (name, _) => {
                has_ended = name == b"IEND";
                continue;
            }
        }
        runtime.stop.check()?;
        if damage.is_none() && chunk.is_corrupt() {
            damage = Some(format!("frame {} has a wrong CRC", apng.frames.len() - 1));
        }
    }
    let found = apng.frames.len();
    if found == 0 {
        return Ok(None);
    }
    // A writer that cannot go back, as on a pipe, promises none or all that there could be.
    let is_short =
        if matches!(promised, 0 | u32::MAX) { !has_ended } else { found < promised as usize };
    listing.damage =
        damage.or(is_short.then(|| format!("the file is cut off before frame {found}")));
    listing.format = "apng".into();
    listing.depth = Depth::Eight;
    listing.timeline = timeline;
    let bytes = |frame: &Frame| {
        let area = frame.layer.rect.intersection(canvas.rect()).area();
        (4 * area + apng.still_bytes(frame)) as u64
    };
    let decoding =
        Need::host(apng.frames.iter().map(bytes).fold(0, u64::max)) + still::scratch(canvas);
    let Still { file, orientation, .. } = still.clone();
    Ok(Some(Animation { file, layers: Arc::new(apng), orientation, decoding }))
}

/// Where a chunk's compressed data lies.
fn piece(png: &[u8], chunk: Chunk<'_>) -> Range<usize> {
    let sequence_bytes = if &chunk.name == b"fdAT" { chunk.data.len().min(4) } else { 0 };
    let at = chunk.data.as_ptr().addr() - png.as_ptr().addr();
    at + sequence_bytes..at + chunk.data.len()
}

impl Apng {
    /// The most that a frame has as a still.
    fn still_bytes(&self, frame: &Frame) -> usize {
        const CHUNK_BYTES: usize = 12;
        let pieces =
            self.pieces[frame.pieces.clone()].iter().map(|piece| CHUNK_BYTES + piece.len());
        pieces.sum::<usize>() + self.shared.len() + 4 * CHUNK_BYTES
    }
}

impl Layers for Apng {
    fn count(&self) -> usize {
        self.frames.len()
    }

    fn layer(&self, frame: usize) -> Layer {
        self.frames[frame].layer
    }

    fn has_alpha(&self, _: &[u8], _: usize) -> bool {
        self.has_alpha
    }

    fn coded<'a>(&self, file: &Bytes<'a>, frame: usize) -> Result<Coded<'a>> {
        let frame = &self.frames[frame];
        let rect = frame.layer.rect;
        let size = [rect.width(), rect.height()].map(u32::to_be_bytes).concat();
        let mut still = Vec::with_capacity(self.still_bytes(frame));
        still.extend_from_slice(SIGNATURE);
        put_chunk(&mut still, b"IHDR", &[&size[..], &self.samples].concat());
        still.extend_from_slice(&self.shared);
        for piece in &self.pieces[frame.pieces.clone()] {
            put_chunk(&mut still, b"IDAT", &file[piece.clone()]);
        }
        put_chunk(&mut still, b"IEND", &[]);
        Ok(Coded::Png(Bytes::owned(still)))
    }
}

/// The picture in a still that stands for a frame.
pub(in crate::decode) fn decode_frame(file: &[u8]) -> Result<Pixmap> {
    let mut options = DecodeOptions::default();
    options.set_ignore_crc(true);
    let reader = still::reader(file, options, Transformations::normalize_to_color8());
    reader.and_then(still::read).map_err(|error| Error::caused(ErrorKind::BadInput, error))
}
