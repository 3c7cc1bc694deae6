//! Opens inputs, which may be files or pipes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result};
use frameseam::{Backend, Engine, Job, Limits, Outcome, Spool};

use crate::files::is_standard;

pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

pub type InputJob<'a> = Job<'a, &'a mut dyn ReadSeek>;

pub struct Input {
    reader: Box<dyn ReadSeek>,
    /// Where it begins, if it can be read again.
    start: Option<u64>,
}

/// As a file, it is not buffered twice, and it seeks if a file was redirected to it.
fn standard_input() -> io::Result<File> {
    #[cfg(unix)]
    let own = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let own = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    own.map(File::from)
}

/// Runs a job on the first frame of a file that an option names, such as a mask.
pub fn read_first_frame<T>(
    path: &Path,
    limits: Limits,
    finish: impl FnOnce(InputJob<'_>) -> frameseam::Result<Outcome<T>>,
) -> Result<T> {
    let engine = Engine::builder().backend(Backend::Cpu).limits(limits).build()?;
    let mut file = Input::open(path, 1)?;
    Ok(finish(file.job(&engine)?.range(..1))?.value)
}

impl Input {
    /// An input for so many jobs. A pipe is spooled if there are several.
    pub fn open(path: &Path, jobs: usize) -> Result<Self> {
        let open = || -> io::Result<Self> {
            let mut file = if is_standard(path) { standard_input()? } else { File::open(path)? };
            Ok(if file.metadata()?.is_file() {
                Self { start: Some(file.stream_position()?), reader: Box::new(file) }
            } else if jobs > 1 {
                Self { start: Some(0), reader: Box::new(Spool::new(file)) }
            } else {
                Self { start: None, reader: Box::new(file) }
            })
        };
        open().context("cannot read it")
    }

    /// A job on the input, from its start.
    pub fn job(&mut self, engine: &Engine) -> Result<InputJob<'_>> {
        let reader: &mut dyn ReadSeek = &mut *self.reader;
        let Some(start) = self.start else { return Ok(engine.read(reader)) };
        reader.seek(SeekFrom::Start(start)).context("cannot read it")?;
        Ok(engine.read_seekable(reader))
    }

    /// Reads up to one byte more than `most`.
    pub fn read(self, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.reader
            .take(most.saturating_add(1))
            .read_to_end(&mut bytes)
            .context("cannot read it")?;
        Ok(bytes)
    }
}
