//! Lets a pipe be read again.

use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use crate::runtime::Error;

/// Makes a reader seekable over what it has given so far, by keeping a copy: up to 64 MiB in
/// memory, and beyond that in a temporary file. Use it to run several jobs on one pipe. One job
/// that needs two passes spools by itself.
///
/// ```
/// use std::io::Seek;
/// use frameseam::{Engine, Spool};
///
/// let engine = Engine::new();
/// let mut input = Spool::new(std::fs::File::open("samples/orbit.gif")?);
/// let info = engine.read_seekable(&mut input).info()?;
/// input.rewind()?;
/// assert_eq!(engine.read_seekable(&mut input).frames()?.frames, info.delays.len());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Spool<R> {
    reader: R,
    copy: SpooledTempFile,
    length: u64,
    position: u64,
}

impl<R: Read> Spool<R> {
    /// Reads nothing yet.
    pub fn new(reader: R) -> Self {
        Self::with_memory(reader, 64 << 20)
    }

    pub(super) fn with_memory(reader: R, bytes: usize) -> Self {
        Self { reader, copy: tempfile::spooled_tempfile(bytes), length: 0, position: 0 }
    }
}

fn of_copy(error: io::Error) -> io::Error {
    let what = "cannot keep the input in a temporary file (TMPDIR says where)";
    io::Error::new(error.kind(), Error::io(what, error))
}

impl<R: Read> Read for Spool<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if self.position < self.length {
            self.copy.read(buffer).map_err(of_copy)?
        } else {
            let count = self.reader.read(buffer)?;
            self.copy.write_all(&buffer[..count]).map_err(of_copy)?;
            self.length += count as u64;
            count
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl<R> Seek for Spool<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(_) => None,
        };
        let Some(position) = position.filter(|&position| position <= self.length) else {
            let message = "a spool seeks only among the bytes that it has given";
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        };
        self.position = self.copy.seek(SeekFrom::Start(position)).map_err(of_copy)?;
        Ok(self.position)
    }
}
