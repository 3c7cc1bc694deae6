//! Opens inputs, which may be files or pipes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result};
use frameseam::{Backend, Engine, Job, Outcome, Spool};

use crate::args::CommonArgs;
use crate::deadline::Deadline;
use crate::place::{is_standard, open_descriptor};

pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

pub type InputJob<'a> = Job<'a, &'a mut dyn ReadSeek>;

pub struct Input {
    reader: Box<dyn ReadSeek>,
    /// Where it begins, if it can be read again.
    start: Option<u64>,
    deadline: Deadline,
}

/// Runs a job on the first frame of a file that an option names, such as a mask.
pub fn read_first_frame<T>(
    path: &Path,
    args: &CommonArgs,
    finish: impl FnOnce(InputJob<'_>) -> frameseam::Result<Outcome<T>>,
) -> Result<T> {
    let engine = args.limits.engine().backend(Backend::Cpu).build()?;
    let mut file = Input::open(path, 1, Deadline::after(args.timeout))?;
    Ok(finish(file.job(&engine)?.range(..1))?.value)
}

impl Input {
    /// An input for so many jobs, which share a deadline. A pipe is spooled if there are several.
    pub fn open(path: &Path, jobs: usize, deadline: Deadline) -> Result<Self> {
        let path = path.to_owned();
        let open = move || if is_standard(&path) { open_descriptor(0) } else { File::open(path) };
        let open = || -> io::Result<Self> {
            let mut stream = deadline.open(open)?;
            Ok(if stream.is_file {
                Self { start: Some(stream.stream_position()?), reader: Box::new(stream), deadline }
            } else if jobs > 1 {
                Self { start: Some(0), reader: Box::new(Spool::new(stream)), deadline }
            } else {
                Self { start: None, reader: Box::new(stream), deadline }
            })
        };
        open().context("cannot read it")
    }

    /// A job on the input, from its start.
    pub fn job(&mut self, engine: &Engine) -> Result<InputJob<'_>> {
        let reader: &mut dyn ReadSeek = &mut *self.reader;
        let job = match self.start {
            Some(start) => {
                reader.seek(SeekFrom::Start(start)).context("cannot read it")?;
                engine.read_seekable(reader)
            }
            None => engine.read(reader),
        };
        Ok(self.deadline.left().into_iter().fold(job, Job::timeout))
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
