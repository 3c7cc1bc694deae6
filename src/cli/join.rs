//! `--join`: all inputs as one.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use frameseam::Engine;

use crate::args::CommonArgs;
use crate::input::{Input, ReadSeek, Terms};
use crate::place::{is_standard, label};

pub enum Part {
    /// It is open only while it is read, since there may be thousands.
    File(PathBuf, Option<File>),
    Piped(Cursor<Vec<u8>>),
}

/// Each file's headers are read here first, so that an error can give its name.
pub fn open(args: &CommonArgs, engine: &Engine, terms: Terms) -> Result<Input> {
    let part = |path: &Path| -> Result<Part> {
        let mut input = Input::open(path, 1, terms)?;
        ensure!(input.video().is_none(), "--join takes pictures and animations, not video files");
        if path.is_file() && !is_standard(path) {
            input.job(engine)?.info()?;
            return Ok(Part::File(path.into(), None));
        }
        let bytes = input.read()?;
        engine.info(&bytes)?;
        Ok(Part::Piped(Cursor::new(bytes)))
    };
    let parts = args.inputs.iter().map(|path| part(path).with_context(|| label(path)));
    Ok(Input::joined(parts.collect::<Result<_>>()?, Duration::from_millis(args.delay), terms))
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
