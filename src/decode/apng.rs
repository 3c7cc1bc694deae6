//! Animated PNG.

use std::io::Cursor;
use std::time::Duration;

use png::{BlendOp, ColorType, DisposeOp, Transformations};

use super::layers::{Layer, Layers};
use super::{Bytes, Listing};
use crate::backend::params::{DISPOSE_CLEAR, DISPOSE_KEEP, DISPOSE_RESTORE};
use crate::model::{Delay, Error, ErrorKind, Limits, Rect, Result, Shape, Timeline};

/// Each chunk of a PNG, as its name and as much of its data as is there.
pub(crate) fn chunks(png: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8])> {
    let mut rest = png.get(8..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (length, tail) = rest.split_first_chunk()?;
        let (name, tail) = tail.split_first_chunk()?;
        let length = u32::from_be_bytes(*length) as usize;
        rest = tail.get(length + 4..).unwrap_or_default();
        Some((*name, &tail[..length.min(tail.len())]))
    })
}

/// The listing of a PNG's animation, if it has more than the still to show.
pub(super) fn open(still: &Listing, bytes: &[u8], limits: &Limits) -> Result<Option<Listing>> {
    let header = || chunks(bytes).take_while(|(name, _)| name != b"IDAT");
    let control = (still.format == "png").then(|| header().find(|(name, _)| name == b"acTL"));
    let Some((_, &[a, b, c, d, e, f, g, h])) = control.flatten() else { return Ok(None) };
    let promised = u32::from_be_bytes([a, b, c, d]) as usize;
    let info = reader(Bytes::Borrowed(bytes))?.info().size();
    let shape = Shape::still(info.0, info.1);

    let mut timeline = Timeline { delays: Vec::new(), plays: u32::from_be_bytes([e, f, g, h]) };
    for (_, control) in chunks(bytes).filter(|(name, _)| name == b"fcTL").take(promised) {
        let Some(&[a, b, c, d]) = control.get(20..24) else { break };
        let denominator = match u16::from_be_bytes([c, d]) {
            0 => 100,
            given => given.into(),
        };
        timeline.delays.push(Delay::from_file(
            Duration::from_secs(u16::from_be_bytes([a, b]).into()) / denominator,
        ));
        limits.check_input(shape.times(timeline.delays.len()))?;
    }
    let found = timeline.delays.len();
    if found == 0 {
        return Ok(None);
    }
    Ok(Some(Listing {
        color: still.color.clone(),
        damage: (found < promised).then(|| format!("the file is cut off before frame {found}")),
        ..Listing::new("apng", shape, timeline)
    }))
}

type Reader<'a> = png::Reader<Cursor<Bytes<'a>>>;

fn reader(bytes: Bytes<'_>) -> Result<Reader<'_>> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    // The png crate counts each frame's row buffer against its limit and never gives it back, so
    // the chunks that could inflate are skipped and the limit is lifted.
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.set_limits(png::Limits { bytes: usize::MAX });
    decoder.set_transformations(Transformations::normalize_to_color8() | Transformations::ALPHA);
    decoder.read_info().map_err(|error| {
        Error::caused(ErrorKind::BadInput, error).about("cannot decode the picture")
    })
}

pub(super) fn layers(bytes: Bytes<'_>) -> Result<Layers<'_>> {
    let mut reader = reader(bytes)?;
    let mut buffer = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let mut failed = false;
    Ok(Box::new(std::iter::from_fn(move || {
        let layer = (!failed).then(|| next_layer(&mut reader, &mut buffer))?;
        failed = layer.is_err();
        Some(layer.map_err(|error| Error::caused(ErrorKind::BadInput, error)))
    })))
}

fn next_layer(
    reader: &mut Reader<'_>,
    buffer: &mut [u8],
) -> std::result::Result<Layer, png::DecodingError> {
    loop {
        let frame = reader.next_frame(buffer)?;
        // A picture with no control chunk is the stand-in for viewers that do not animate.
        let Some(control) = reader.info().frame_control else { continue };
        let data = &buffer[..frame.buffer_size()];
        let rgba = match frame.color_type {
            ColorType::GrayscaleAlpha => {
                data.chunks_exact(2).flat_map(|p| [p[0], p[0], p[0], p[1]]).collect()
            }
            _ => data.to_vec(),
        };
        return Ok(Layer {
            rect: Rect::at(control.x_offset, control.y_offset, frame.width, frame.height),
            rgba,
            blend: control.blend_op == BlendOp::Over,
            disposal: match control.dispose_op {
                DisposeOp::None => DISPOSE_KEEP,
                DisposeOp::Background => DISPOSE_CLEAR,
                DisposeOp::Previous => DISPOSE_RESTORE,
            },
        });
    }
}
