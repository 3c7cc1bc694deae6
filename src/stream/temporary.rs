//! Bytes that wait: in memory at first, and then in a temporary file that counts against the budget.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use tempfile::SpooledTempFile;

use crate::runtime::{Error, Runtime, TemporaryShare};

/// It must be written from start to end before it is read.
pub(crate) struct Temporary {
    file: SpooledTempFile,
    in_memory: u64,
    length: u64,
    share: Arc<TemporaryShare>,
}

impl Temporary {
    /// It stays in memory up to `in_memory` bytes.
    pub fn new(in_memory: usize, runtime: &Runtime<'_>) -> Self {
        let file = tempfile::spooled_tempfile(in_memory);
        Self { file, in_memory: in_memory as u64, length: 0, share: runtime.temporary.clone() }
    }

    fn on_disk(&self, length: u64) -> u64 {
        if length > self.in_memory { length } else { 0 }
    }
}

fn of_file(error: io::Error) -> io::Error {
    let what = "cannot use a temporary file (TMPDIR says where)";
    io::Error::new(error.kind(), Error::io(what, error))
}

impl Write for Temporary {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.length + bytes.len() as u64;
        self.share
            .take(self.on_disk(length) - self.on_disk(self.length))
            .map_err(io::Error::other)?;
        self.length = length;
        self.file.write_all(bytes).map_err(of_file)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Temporary {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.file.read(out).map_err(of_file)
    }
}

impl Seek for Temporary {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to).map_err(of_file)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        self.share.give_back(self.on_disk(self.length));
    }
}
