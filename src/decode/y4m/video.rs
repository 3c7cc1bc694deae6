//! Walks a YUV4MPEG2 stream's frames, and counts them against the limits.
//!
//! The `y4m` crate is not used: it cannot tell a stream that is cut off from one that has ended.

use super::tags::Tags;
use crate::decode::listing::no_frame;
use crate::decode::{Listing, Reader};
use crate::options::ColorMatrix;
use crate::pixels::{Info, Shape, Timeline};
use crate::runtime::{Error, Limits, Result, Runtime};

pub(crate) const SIGNATURE: &[u8] = b"YUV4MPEG2";
const FRAME_MARKER: &[u8] = b"FRAME";
/// A line of tags is never near this long.
const LONGEST_LINE: usize = 4096;

pub(crate) struct Video<'a> {
    reader: Reader<'a>,
    pub(super) tags: Tags,
    pub(super) frame_bytes: usize,
    limits: Limits,
    /// The frames read so far, and their bytes.
    pub(super) frames: usize,
    bytes: u64,
    ended: bool,
    /// Whether what is read is also kept in a temporary file.
    is_spooled: bool,
}

/// How the reading of a line went.
enum Line {
    Whole,
    CutOff,
    TooLong,
}

/// Reads on until `line` ends with a line end. Reading further could wait on a pipe for nothing.
fn finish_line(reader: &mut Reader<'_>, line: &mut Vec<u8>, runtime: &Runtime<'_>) -> Result<Line> {
    while line.last() != Some(&b'\n') {
        if line.len() >= LONGEST_LINE {
            return Ok(Line::TooLong);
        }
        if !reader.append(1, line, runtime)? {
            return Ok(Line::CutOff);
        }
    }
    Ok(Line::Whole)
}

impl<'a> Video<'a> {
    /// `reader` has just given the signature. `rewinds` says whether the frames will be read again.
    pub fn open(mut reader: Reader<'a>, rewinds: bool, runtime: &Runtime<'_>) -> Result<Self> {
        let mut line = Vec::new();
        let tags = match finish_line(&mut reader, &mut line, runtime)? {
            Line::Whole => Tags::parse(&line)?,
            Line::CutOff => return Err(Error::input("the Y4M is cut off in its header")),
            Line::TooLong => return Err(Error::input("the Y4M header has no end")),
        };
        let limits = runtime.limits.for_video();
        limits.check_input(tags.yuv.size)?;
        let is_spooled = rewinds && matches!(reader, Reader::Pipe(_));
        let reader = if rewinds { reader.rewindable() } else { reader };
        let frame_bytes = tags.yuv.format().bytes();
        let video = Self {
            reader,
            tags,
            frame_bytes,
            limits,
            frames: 0,
            bytes: 0,
            ended: false,
            is_spooled,
        };
        limits.check_input(video.squared_size()).map(|()| video)
    }

    pub fn overrule_matrix(&mut self, matrix: ColorMatrix) {
        self.tags.overrule_matrix(matrix);
    }

    /// The frames' size once their pixels are square.
    pub fn squared_size(&self) -> Shape {
        let size = self.tags.yuv.size;
        self.tags.density.map_or(size, |density| density.squared(size))
    }

    /// Puts the next frame in `planes`, and says whether there was one. Damage ends the stream.
    pub(super) fn read(&mut self, planes: &mut Vec<u8>, runtime: &Runtime<'_>) -> Result<bool> {
        runtime.stop.check()?;
        if self.ended {
            return Ok(false);
        }
        let damage = match self.read_frame(planes, runtime)? {
            Found::Frame => {
                self.frames += 1;
                return Ok(true);
            }
            Found::End => None,
            Found::Damage(cause) => Some(format!("frame {}: {cause}", self.frames)),
        };
        self.ended = true;
        if self.frames == 0 {
            return Err(no_frame(damage.as_deref()));
        }
        damage.map_or(Ok(()), |damage| runtime.report.damaged(damage))?;
        Ok(false)
    }

    fn read_frame(&mut self, planes: &mut Vec<u8>, runtime: &Runtime<'_>) -> Result<Found> {
        let cut_off = || Found::Damage("the stream is cut off".into());
        let mut line = Vec::new();
        let long_enough = self.reader.append(FRAME_MARKER.len() as u64 + 1, &mut line, runtime)?;
        let marked = line.iter().zip(FRAME_MARKER).all(|(found, wanted)| found == wanted);
        let line_end = match long_enough && marked {
            true => finish_line(&mut self.reader, &mut line, runtime)?,
            false => Line::CutOff,
        };
        self.bytes += line.len() as u64;
        match line_end {
            _ if line.is_empty() => return Ok(Found::End),
            _ if !marked => return Ok(Found::Damage("it does not begin with FRAME".into())),
            Line::TooLong => return Ok(Found::Damage("its header has no end".into())),
            Line::CutOff => return Ok(cut_off()),
            Line::Whole => {}
        }

        self.limits.check_input(self.tags.yuv.size.times(self.frames + 1))?;
        self.limits.check_stream(self.bytes + self.frame_bytes as u64, self.is_spooled)?;
        if planes.len() != self.frame_bytes {
            *planes = vec![0; self.frame_bytes];
        }
        let filled = self.reader.fill(planes, runtime)?;
        self.bytes += filled as u64;
        Ok(if filled == planes.len() { Found::Frame } else { cut_off() })
    }

    pub(super) fn can_rewind(&self) -> bool {
        matches!(self.reader, Reader::Seekable(_))
    }

    pub(super) fn rewind(&mut self) -> Result<()> {
        self.reader.go_back(self.bytes)?;
        self.frames = 0;
        self.bytes = 0;
        self.ended = false;
        Ok(())
    }

    /// Reads to the end, since nothing else tells a video's length.
    pub fn info(mut self, runtime: &Runtime<'_>) -> Result<Info> {
        runtime.memory.reserve(self.frame_bytes as u64)?;
        let mut planes = Vec::new();
        while self.read(&mut planes, runtime)? {}
        let delays = (0..self.frames).map(|frame| self.tags.rate.delay_of(frame..frame + 1));
        let timeline = Timeline::looping(delays.collect());
        Ok(Info {
            has_alpha: self.tags.yuv.has_alpha,
            is_lossy: true,
            ..Listing::new("y4m", self.squared_size(), timeline).info()
        })
    }
}

/// What stood where a frame should.
enum Found {
    Frame,
    End,
    Damage(String),
}
