//! One of the files that `--join` makes a single input of.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::PathBuf;

pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

pub enum Part {
    /// It is open only while it is read, since there may be thousands.
    File(PathBuf, Option<File>),
    Piped(Cursor<Vec<u8>>),
}

impl Part {
    pub fn rewound(&mut self) -> &mut dyn ReadSeek {
        match self {
            Self::File(_, open) => *open = None,
            Self::Piped(bytes) => bytes.set_position(0),
        }
        self
    }

    fn reader(&mut self) -> io::Result<&mut dyn ReadSeek> {
        Ok(match self {
            Self::File(_, Some(file)) => file,
            Self::File(path, closed) => closed.insert(File::open(path)?),
            Self::Piped(bytes) => bytes,
        })
    }
}

impl Read for Part {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.reader()?.read(out)?;
        if let (0, false, Self::File(_, open)) = (count, out.is_empty(), self) {
            *open = None;
        }
        Ok(count)
    }
}

impl Seek for Part {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.reader()?.seek(to)
    }
}
