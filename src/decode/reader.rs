//! An input that comes a piece at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::Spool;
use crate::runtime::{Error, Result, Runtime};

/// A file is read in pieces of this size, with a check for cancellation between them.
const PIECE_BYTES: usize = 4 << 20;
/// An input of unknown length first gets this much room.
const FIRST_BYTES: usize = 64 << 10;

pub(crate) trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

pub(crate) enum Reader<'a> {
    Pipe(Box<dyn Read + 'a>),
    Seekable(Box<dyn ReadSeek + 'a>),
}

fn unreadable(error: io::Error) -> Error {
    Error::io("cannot read the input", error)
}

/// Checks for cancellation before every read, since a slow pipe may take many to fill one piece.
struct Watched<'r, 'w> {
    reader: &'r mut dyn Read,
    runtime: &'r Runtime<'w>,
}

impl Read for Watched<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.runtime.stop.check().map_err(io::Error::other)?;
        let max = buffer.len().min(PIECE_BYTES);
        self.reader.read(&mut buffer[..max])
    }
}

impl Reader<'_> {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::io("cannot open the input", error))?;
        let is_regular = file.metadata().map_err(unreadable)?.is_file();
        Ok(if is_regular { Self::Seekable(Box::new(file)) } else { Self::Pipe(Box::new(file)) })
    }

    fn watched<'r, 'w>(&'r mut self, runtime: &'r Runtime<'w>) -> Watched<'r, 'w> {
        let reader: &mut dyn Read = match self {
            Self::Pipe(reader) => reader,
            Self::Seekable(reader) => reader,
        };
        Watched { reader, runtime }
    }

    /// All that is left. Reading it ends if the job is stopped.
    pub fn rest<'r>(&'r mut self, runtime: &'r Runtime<'_>) -> impl Read {
        self.watched(runtime)
    }

    /// Up to `count` of the next bytes, which are then still to be read.
    pub fn peek(&mut self, count: u64, runtime: &Runtime<'_>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append(count, &mut bytes, runtime)?;
        match self {
            Self::Pipe(pipe) => {
                let rest = std::mem::replace(pipe, Box::new(io::empty()));
                *pipe = Box::new(io::Cursor::new(bytes.clone()).chain(rest));
            }
            Self::Seekable(_) => self.go_back(bytes.len() as u64)?,
        }
        Ok(bytes)
    }

    /// Adds up to `count` bytes to `bytes`, and says whether there were that many.
    pub fn append(
        &mut self,
        count: u64,
        bytes: &mut Vec<u8>,
        runtime: &Runtime<'_>,
    ) -> Result<bool> {
        let read = self.watched(runtime).take(count).read_to_end(bytes);
        Ok(read.map_err(unreadable)? as u64 == count)
    }

    /// Fills `bytes`, or as many as there are, and says how many. [`Self::append`] would first clear
    /// them, and `read_exact` would not count them.
    pub fn fill(&mut self, bytes: &mut [u8], runtime: &Runtime<'_>) -> Result<usize> {
        let mut filled = 0;
        while filled < bytes.len() {
            match self.watched(runtime).read(&mut bytes[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(unreadable(error)),
            }
        }
        Ok(filled)
    }

    /// Adds all that is left to `bytes`, and reserves the memory for it.
    pub fn append_rest(&mut self, bytes: &mut Vec<u8>, runtime: &Runtime<'_>) -> Result<()> {
        let left = self.left().map_err(unreadable)?;
        runtime.limits.check_held_input(left.unwrap_or(0).saturating_add(bytes.len() as u64))?;
        // The end shows only when there is room for a byte that does not come.
        let mut wanted = left.map_or(FIRST_BYTES, |left| (left as usize).saturating_add(1));
        loop {
            runtime.memory.grow(bytes, wanted)?;
            let allowed = runtime.limits.input_bytes.saturating_add(1) - bytes.len() as u64;
            let room = (bytes.capacity() - bytes.len()) as u64;
            let has_more = self.append(room.min(allowed), bytes, runtime)?;
            runtime.limits.check_held_input(bytes.len() as u64)?;
            if !has_more {
                return Ok(());
            }
            wanted = FIRST_BYTES;
        }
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
