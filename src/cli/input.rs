//! Opens inputs: files or pipes, of pictures or of video.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::video::{Container, Video};
use crate::{Engine, Info, Job, Limits, Spool};
use anyhow::{Context, Result, ensure};

use super::deadline::Deadline;
use super::join::{Part, ReadSeek};
use super::pipe::{self, Unseekable};
use super::place::{self, Place, is_standard, label, open_descriptor};

const UNREADABLE: &str = "cannot read it";
const Y4M_START: &[u8; Container::SIGNATURE_BYTES as usize] = b"YUV4MPEG";

pub type InputJob<'a> = Job<'a, &'a mut dyn ReadSeek>;

/// The time and the size that reading one input may take.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub deadline: Deadline,
    pub limits: Limits,
}

enum Source {
    /// With where it begins.
    Seekable(Box<dyn ReadSeek>, u64),
    /// It can be read only once.
    Pipe(Box<dyn ReadSeek>),
    /// With the delay of the stills among them.
    Joined(Vec<Part>, Duration),
    Video(Video),
}

pub struct Input {
    source: Source,
    /// Whether it is one picture or animation, whose headers can be read without going through all frames.
    is_picture: bool,
    bounds: Bounds,
}

/// Reads as much as it takes to tell a video file, and says whether it is one.
fn read_start(reader: &mut impl Read) -> io::Result<(Vec<u8>, Option<Container>)> {
    let mut start = Vec::new();
    let container = Container::of_stream(|bytes| {
        reader.take(bytes - start.len() as u64).read_to_end(&mut start).map(|_| start.clone())
    })?;
    Ok((start, container))
}

impl Input {
    /// An input that `jobs` jobs will read, within one deadline. For several, a pipe is kept in a file.
    pub fn open(path: &Path, jobs: usize, bounds: Bounds) -> Result<Self> {
        let own = path.to_owned();
        let open = move || if is_standard(&own) { open_descriptor(0) } else { File::open(own) };
        // Even opening waits, for a named pipe's other end.
        let file = bounds.deadline.run(open).flatten().context(UNREADABLE)?;
        let input = match file.metadata().context(UNREADABLE)?.is_file() {
            true => Self::of_file(file, path, bounds),
            false => Self::of_pipe(file, jobs, bounds),
        };
        input.context(UNREADABLE)
    }

    /// Each file's headers are read here first, so that an error can give its name.
    pub fn joined(
        paths: &[PathBuf],
        delay: Duration,
        engine: &Engine,
        bounds: Bounds,
    ) -> Result<Self> {
        let part = |path: &Path| -> Result<Part> {
            let mut input = Self::open(path, 1, bounds)?;
            ensure!(
                input.video().is_none(),
                "--join takes pictures and animations, not video files"
            );
            if path.is_file() && !is_standard(path) {
                input.job(engine)?.info()?;
                return Ok(Part::File(path.into(), None));
            }
            let bytes = input.read()?;
            engine.info(&bytes)?;
            Ok(Part::Piped(Cursor::new(bytes)))
        };
        let parts = paths.iter().map(|path| part(path).with_context(|| label(path)));
        let source = Source::Joined(parts.collect::<Result<_>>()?, delay);
        Ok(Self { source, is_picture: false, bounds })
    }

    fn of_file(mut file: File, path: &Path, bounds: Bounds) -> Result<Self> {
        let start = file.stream_position()?;
        let (signature, container) = read_start(&mut file)?;
        file.seek(SeekFrom::Start(start))?;
        let Some(container) = container else {
            return Ok(Self {
                source: Source::Seekable(Box::new(file), start),
                is_picture: signature != Y4M_START,
                bounds,
            });
        };
        // Another process would not find our descriptors by their names.
        let video = match place::of_input(path)? {
            Place::Path(path) => Video::of_file(&path, container),
            Place::Descriptor(_) => Video::of_pipe(file, container, &bounds.limits)?,
        };
        Ok(Self::of_video(video, bounds))
    }

    fn of_pipe(pipe: File, jobs: usize, bounds: Bounds) -> Result<Self> {
        crate::video::widen_pipe(&pipe);
        let mut pipe = pipe::Reader::new(pipe, bounds.deadline)?;
        let (start, container) = read_start(&mut pipe)?;
        let is_picture = start != Y4M_START;
        let pipe = Cursor::new(start).chain(pipe);
        let source = match container {
            Some(container) => {
                let video = Video::of_pipe(pipe, container, &bounds.limits)?;
                return Ok(Self::of_video(video, bounds));
            }
            None if jobs > 1 => Source::Seekable(Box::new(Spool::new(pipe)), 0),
            None => Source::Pipe(Box::new(Unseekable(pipe))),
        };
        Ok(Self { source, is_picture, bounds })
    }

    fn of_video(video: Video, bounds: Bounds) -> Self {
        Self { source: Source::Video(video), is_picture: false, bounds }
    }

    /// If it is a video file.
    pub fn video(&self) -> Option<&Video> {
        match &self.source {
            Source::Video(video) => Some(video),
            _ => None,
        }
    }

    /// What its headers say, if it is a picture or an animation. Jobs can still read it afterwards.
    pub fn picture_info(&mut self, engine: &Engine) -> Result<Option<Info>> {
        if !self.is_picture {
            return Ok(None);
        }
        if let Source::Pipe(pipe) = &mut self.source {
            let pipe = std::mem::replace(pipe, Box::new(io::empty()));
            self.source = Source::Seekable(Box::new(Spool::new(pipe)), 0);
        }
        Ok(Some(self.job(engine)?.info()?))
    }

    /// A job on the input, from its start.
    pub fn job(&mut self, engine: &Engine) -> Result<InputJob<'_>> {
        let job = match &mut self.source {
            Source::Seekable(reader, start) => {
                reader.seek(SeekFrom::Start(*start)).context(UNREADABLE)?;
                engine.read_seekable(&mut **reader as &mut dyn ReadSeek)
            }
            Source::Pipe(reader) => engine.read(&mut **reader as &mut dyn ReadSeek),
            Source::Joined(parts, delay) => {
                engine.join(parts.iter_mut().map(Part::rewound), *delay)
            }
            Source::Video(video) => video.job(engine),
        };
        Ok(match self.bounds.deadline.left() {
            Some(time) => job.timeout(time),
            None => job,
        })
    }

    /// Reads up to one byte more than an input may have. A video file gives none.
    pub fn read(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Source::Seekable(reader, _) | Source::Pipe(reader) = self.source {
            let max = self.bounds.limits.input_bytes;
            reader.take(max.saturating_add(1)).read_to_end(&mut bytes).context(UNREADABLE)?;
        }
        Ok(bytes)
    }
}
