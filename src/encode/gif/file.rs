//! Lays compressed frames out as a GIF file.

use std::io::Write;
use std::mem::ManuallyDrop;

use gif::{DisposalMethod, Encoder, EncodingError, Frame, Repeat};

use super::palettes::{Choice, Palettes};
use crate::cpu::pixel::triples;
use crate::encode::flush_if;
use crate::pixels::{Clock, Delay, Rect, Shape};
use crate::runtime::{Error, ErrorKind, Result};
use crate::stream::Header;

/// The global palette comes first in the file, so frames are held back while it may still grow,
/// up to this many bytes of them. A live stream's are not.
const HELD_BYTES: usize = 1 << 20;

/// All that the file says of a frame, but for its data.
pub(super) struct Described {
    pub delay: Delay,
    pub rect: Rect,
    pub disposal: DisposalMethod,
    pub choice: Choice,
    /// It changes nothing, and may give its time to the frame before.
    pub idle: bool,
}

impl Described {
    fn frame(&self, delay: u16, data: Vec<u8>) -> Frame<'static> {
        Frame {
            delay,
            left: self.rect.left as u16,
            top: self.rect.top as u16,
            width: self.rect.width() as u16,
            height: self.rect.height() as u16,
            dispose: self.disposal,
            transparent: self.choice.has_transparent().then_some(0),
            palette: (!self.choice.global).then(|| triples(&self.choice.table())),
            buffer: data.into(),
            ..Frame::default()
        }
    }
}

fn gif_error(error: EncodingError) -> Error {
    match error {
        EncodingError::Io(error) => error.into(),
        other => Error::caused(ErrorKind::Internal, other),
    }
}

pub(super) struct File<'a> {
    /// The output, until the header is written to it, and then its encoder.
    out: Option<&'a mut dyn Write>,
    /// Dropping it would end the file as if it were whole. It holds no memory.
    encoder: Option<ManuallyDrop<Encoder<&'a mut dyn Write>>>,
    size: Shape,
    plays: u32,
    live: bool,
    clock: Clock,
    held: Vec<Frame<'static>>,
    /// The frames that have been written.
    written: usize,
}

impl<'a> File<'a> {
    pub fn new(out: &'a mut dyn Write, header: &Header) -> Self {
        Self {
            out: Some(out),
            encoder: None,
            size: header.size,
            plays: header.plays,
            live: header.is_live(),
            clock: Clock::new(100.0),
            held: Vec::new(),
            written: 0,
        }
    }

    fn hundredths(&mut self, delay: Delay) -> u16 {
        let ticks = self.clock.ticks(delay).min(0xffff);
        delay.hundredths.unwrap_or(ticks as u16)
    }

    pub fn add(
        &mut self,
        frames: impl Iterator<Item = (Described, Vec<u8>)>,
        palettes: &mut Palettes,
    ) -> Result<()> {
        for (described, data) in frames {
            let delay = self.hundredths(described.delay);
            // Delays under 2 do not add up, since browsers stretch them.
            let takes_over = |last: &&mut Frame<'_>| {
                described.idle
                    && last.dispose == DisposalMethod::Keep
                    && last.delay.min(delay) >= 2
                    && last.delay.checked_add(delay).is_some()
            };
            match self.held.last_mut().filter(takes_over) {
                Some(last) => last.delay += delay,
                None => self.held.push(described.frame(delay, data)),
            }
        }
        let held: usize =
            self.held.iter().map(|frame| frame.buffer.len() + size_of::<Frame<'_>>()).sum();
        if self.live || self.encoder.is_some() || held > HELD_BYTES {
            self.flush(palettes, 1)?;
        }
        Ok(())
    }

    /// Writes all but the last `keep` frames.
    fn flush(&mut self, palettes: &mut Palettes, keep: usize) -> Result<()> {
        if let Some(out) = self.out.take() {
            let (width, height) = (self.size.width as u16, self.size.height as u16);
            let encoder = Encoder::new(out, width, height, &triples(&palettes.fix_global()));
            let encoder = self.encoder.insert(ManuallyDrop::new(encoder.map_err(gif_error)?));
            match self.plays {
                1 => Ok(()),
                0 => encoder.set_repeat(Repeat::Infinite),
                plays => {
                    encoder.set_repeat(Repeat::Finite(u16::try_from(plays - 1).unwrap_or(u16::MAX)))
                }
            }
            .map_err(gif_error)?;
        }
        let Some(encoder) = &mut self.encoder else { return Ok(()) };
        let count = self.held.len().saturating_sub(keep);
        self.written += count;
        for frame in self.held.drain(..count) {
            encoder.write_lzw_pre_encoded_frame(&frame).map_err(gif_error)?;
        }
        flush_if(self.live, encoder.get_mut())
    }

    /// Gives the number of frames in the file.
    pub fn finish(mut self, palettes: &mut Palettes) -> Result<usize> {
        self.flush(palettes, 0)?;
        if let Some(encoder) = self.encoder {
            ManuallyDrop::into_inner(encoder).into_inner().map_err(gif_error)?;
        }
        Ok(self.written)
    }
}
