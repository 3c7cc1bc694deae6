//! An input that comes a piece at a time.

use std::io::{self, Read, Seek, SeekFrom};

use super::Spool;
use crate::model::{Error, ErrorKind, Limits, Result, Watch};

/// A file is read in pieces of this size, with a look at the watch between them.
const PIECE_BYTES: u64 = 4 << 20;

pub(crate) trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

pub(crate) enum Reader<'a> {
    Pipe(Box<dyn Read + 'a>),
    Seekable(Box<dyn ReadSeek + 'a>),
}

fn unreadable(error: io::Error) -> Error {
    Error::io("cannot read the input", error)
}

impl Reader<'_> {
    /// Adds up to `count` bytes to `bytes`, and says whether there were that many.
    pub fn append(&mut self, count: u64, bytes: &mut Vec<u8>) -> Result<bool> {
        let read = match self {
            Self::Pipe(reader) => reader.take(count).read_to_end(bytes),
            Self::Seekable(reader) => reader.take(count).read_to_end(bytes),
        };
        Ok(read.map_err(unreadable)? as u64 == count)
    }

    /// Adds all that is left to `bytes`, or enough to show that it is over the limit.
    pub fn append_rest(
        &mut self,
        bytes: &mut Vec<u8>,
        limits: &Limits,
        watch: &Watch<'_>,
    ) -> Result<()> {
        if let Some(left) = self.left().map_err(unreadable)? {
            limits.check_held_input(left.saturating_add(bytes.len() as u64))?;
            bytes.try_reserve_exact(left as usize).map_err(|error| {
                Error::caused(ErrorKind::OutOfMemory, error).about("cannot hold the input")
            })?;
        }
        while let Some(allowed) = limits.input_bytes.checked_sub(bytes.len() as u64)
            && self.append(PIECE_BYTES.min(allowed.saturating_add(1)), bytes)?
        {
            watch.check()?;
        }
        Ok(())
    }

    /// The number of bytes to come, if the reader can tell.
    fn left(&mut self) -> io::Result<Option<u64>> {
        let Self::Seekable(reader) = self else { return Ok(None) };
        let here = reader.stream_position()?;
        let Ok(end) = reader.seek(SeekFrom::End(0)) else { return Ok(None) };
        reader.seek(SeekFrom::Start(here))?;
        Ok(Some(end.saturating_sub(here)))
    }

    /// The same reader, able to come back to this place.
    pub fn rewindable(self) -> Self {
        match self {
            Self::Pipe(pipe) => Self::Seekable(Box::new(Spool::with_memory(pipe, 0))),
            seekable => seekable,
        }
    }

    pub fn go_back(&mut self, bytes: u64) -> Result<()> {
        match self {
            Self::Pipe(_) => Err(Error::internal("a pipe was rewound, but had not been spooled")),
            Self::Seekable(reader) => reader.seek_relative(-(bytes as i64)).map_err(unreadable),
        }
    }
}
