//! Animated PNG. Each frame is decoded as a still, so damage to one costs no other, and the number
//! of frames need not be given beforehand.

use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use png::{ColorType, DecodeOptions, Transformations};

use super::{Chunk, SIGNATURE, chunks, in_header, words};
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_KEEP, DISPOSE_RESTORE};
use crate::decode::layers::{Layer, Layers};
use crate::decode::{Bytes, Listing};
use crate::model::{Delay, Depth, Error, ErrorKind, Limits, Rect, Result, Shape, Timeline};

pub(crate) struct Apng {
    canvas: Shape,
    /// What `IHDR` says after the size.
    samples: [u8; 5],
    /// The palette and the transparency, as chunks.
    shared: Vec<u8>,
    frames: Vec<Frame>,
}

struct Frame {
    rect: Rect,
    disposal: u32,
    blend: bool,
    /// Where the pieces of its compressed data lie in the file.
    pieces: Vec<Range<usize>>,
}

/// What an `fcTL` chunk says.
fn control(data: &[u8]) -> Option<(Frame, Delay)> {
    let [_, width, height, left, top, fraction] = words(data)?;
    let [disposal, blend] = *data[24..].first_chunk()?;
    let denominator = if fraction & 0xffff == 0 { 100 } else { fraction & 0xffff };
    let delay = Delay::from_file(Duration::from_secs((fraction >> 16).into()) / denominator);
    let frame = Frame {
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
        pieces: Vec::new(),
    };
    Some((frame, delay))
}

/// A chunk whose CRC nobody will check.
fn put_chunk(file: &mut Vec<u8>, name: &[u8; 4], parts: &[&[u8]]) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    file.extend([(length as u32).to_be_bytes(), *name].concat());
    parts.iter().for_each(|part| file.extend_from_slice(part));
    file.extend([0; 4]);
}

/// If a PNG has more than its still to show, gives that and makes `listing` tell of it.
pub(crate) fn open(listing: &mut Listing, png: &[u8], limits: &Limits) -> Result<Option<Apng>> {
    let header = |name: &[u8; 4]| in_header(png, name).next().map(|chunk| chunk.data);
    let Some([promised, plays]) = header(b"acTL").and_then(words) else { return Ok(None) };
    let Some((size, samples)) = header(b"IHDR").and_then(|data| words(data).zip(data.last_chunk()))
    else {
        return Ok(None);
    };
    let [width, height] = size;
    let canvas = Shape::still(width, height);
    let mut apng = Apng { canvas, samples: *samples, shared: Vec::new(), frames: Vec::new() };
    for name in [b"PLTE", b"tRNS"] {
        header(name).inspect(|data| put_chunk(&mut apng.shared, name, &[data]));
    }

    let mut timeline = Timeline { delays: Vec::new(), plays };
    let mut damage = None;
    let mut has_ended = false;
    for chunk in chunks(png) {
        match (&chunk.name, apng.frames.last_mut()) {
            (b"fcTL", _) => {
                let Some((frame, delay)) = control(chunk.data) else { break };
                limits.check_input(canvas.times(apng.frames.len() + 1))?;
                apng.frames.push(frame);
                timeline.delays.push(delay);
            }
            // A picture with no control chunk is the stand-in for viewers that do not animate.
            (b"IDAT" | b"fdAT", Some(frame)) => frame.pieces.push(piece(png, chunk)),
            (name, _) => {
                has_ended = name == b"IEND";
                continue;
            }
        }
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
    Ok(Some(apng))
}

/// Where a chunk's compressed data lies.
fn piece(png: &[u8], chunk: Chunk<'_>) -> Range<usize> {
    let sequence_bytes = if &chunk.name == b"fdAT" { chunk.data.len().min(4) } else { 0 };
    let at = chunk.data.as_ptr().addr() - png.as_ptr().addr();
    at + sequence_bytes..at + chunk.data.len()
}

pub(in crate::decode) fn layers(file: Bytes<'_>, apng: Arc<Apng>) -> Layers<'_> {
    Box::new((0..apng.frames.len()).map(move |frame| apng.layer(&file, &apng.frames[frame])))
}

impl Apng {
    fn layer(&self, file: &[u8], frame: &Frame) -> Result<Layer> {
        let Frame { rect, disposal, blend, ref pieces } = *frame;
        if self.canvas.rect().union(rect) != self.canvas.rect() {
            return Err(Error::input("it lies outside the canvas"));
        }
        let size = [rect.width(), rect.height()].map(u32::to_be_bytes).concat();
        let pieces: Vec<&[u8]> = pieces.iter().map(|piece| &file[piece.clone()]).collect();
        let mut still = SIGNATURE.to_vec();
        put_chunk(&mut still, b"IHDR", &[&size, &self.samples]);
        still.extend_from_slice(&self.shared);
        put_chunk(&mut still, b"IDAT", &pieces);
        put_chunk(&mut still, b"IEND", &[]);
        let rgba = decode(&still).map_err(|error| Error::caused(ErrorKind::BadInput, error))?;
        Ok(Layer { rect, rgba, blend, disposal })
    }
}

fn decode(still: &[u8]) -> std::result::Result<Vec<u8>, png::DecodingError> {
    let mut options = DecodeOptions::default();
    options.set_ignore_crc(true);
    let mut decoder = png::Decoder::new_with_options(Cursor::new(still), options);
    decoder.set_transformations(Transformations::normalize_to_color8() | Transformations::ALPHA);
    let mut reader = decoder.read_info()?;
    let mut samples = vec![0; reader.output_buffer_size().unwrap_or_default()];
    Ok(match reader.next_frame(&mut samples)?.color_type {
        ColorType::GrayscaleAlpha => samples
            .as_chunks()
            .0
            .iter()
            .flat_map(|&[grey, alpha]| [grey, grey, grey, alpha])
            .collect(),
        _ => samples,
    })
}
