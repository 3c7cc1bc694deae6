//! Opens inputs: files or pipes, of pictures or of video.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use frameseam::video::{Container, Video};
use frameseam::{
    Backend, Encoding, Engine, Format, Info, Job, Limits, Outcome, Spool, Subsampling, Warning,
};

use crate::args::CommonArgs;
use crate::deadline::Deadline;
use crate::join::Part;
use crate::pipe::{self, Unseekable};
use crate::place::{self, Place, is_standard, open_descriptor};

const UNREADABLE: &str = "cannot read it";
const Y4M_START: &[u8; Container::SIGNATURE_BYTES as usize] = b"YUV4MPEG";

pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

pub type InputJob<'a> = Job<'a, &'a mut dyn ReadSeek>;

/// What the reading of one input keeps to.
#[derive(Clone, Copy)]
pub struct Terms {
    pub deadline: Deadline,
    pub limits: Limits,
}

impl Terms {
    /// Its time starts now.
    pub fn of(args: &CommonArgs) -> Self {
        Self { deadline: Deadline::after(args.timeout), limits: args.limits.limits() }
    }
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
    terms: Terms,
}

/// Runs a job on the first frame of a file that an option names, such as a mask.
pub fn read_first_frame<T>(
    path: &Path,
    args: &CommonArgs,
    finish: impl FnOnce(InputJob<'_>) -> frameseam::Result<Outcome<T>>,
) -> Result<T> {
    let engine = args.limits.engine().backend(Backend::Cpu).build()?;
    let mut file = Input::open(path, 1, Terms::of(args))?;
    Ok(finish(file.job(&engine)?.range(..1))?.value)
}

/// Reads as much as it takes to tell a video file, and says whether it is one.
fn read_start(reader: &mut impl Read) -> io::Result<(Vec<u8>, Option<Container>)> {
    let mut start = Vec::new();
    reader.take(Container::SIGNATURE_BYTES).read_to_end(&mut start)?;
    reader
        .take(Container::bytes_to_tell(&start).saturating_sub(Container::SIGNATURE_BYTES))
        .read_to_end(&mut start)?;
    let container = Container::of(&start);
    Ok((start, container))
}

impl Input {
    /// An input for so many jobs, which share a deadline. A pipe is spooled if there are several.
    pub fn open(path: &Path, jobs: usize, terms: Terms) -> Result<Self> {
        let own = path.to_owned();
        let open = move || if is_standard(&own) { open_descriptor(0) } else { File::open(own) };
        // Even opening waits, for a named pipe's other end.
        let file = terms.deadline.run(open).flatten().context(UNREADABLE)?;
        let input = match file.metadata().context(UNREADABLE)?.is_file() {
            true => Self::of_file(file, path, terms),
            false => Self::of_pipe(file, jobs, terms),
        };
        input.context(UNREADABLE)
    }

    pub fn joined(parts: Vec<Part>, delay: Duration, terms: Terms) -> Self {
        Self { source: Source::Joined(parts, delay), is_picture: false, terms }
    }

    fn of_file(mut file: File, path: &Path, terms: Terms) -> Result<Self> {
        let start = file.stream_position()?;
        let (signature, container) = read_start(&mut file)?;
        file.seek(SeekFrom::Start(start))?;
        let Some(container) = container else {
            return Ok(Self {
                source: Source::Seekable(Box::new(file), start),

                is_picture: signature != Y4M_START,
                terms,
            });
        };
        // Another process would not find our descriptors by their names.
        let video = match place::of_input(path)? {
            Place::Path(path) => Video::of_file(&path, container),
            Place::Descriptor(_) => Video::of_pipe(file, container, &terms.limits)?,
        };
        Ok(Self::of_video(video, terms))
    }

    fn of_pipe(pipe: File, jobs: usize, terms: Terms) -> Result<Self> {
        pipe::widen(&pipe);
        let mut pipe = pipe::Reader::new(pipe, terms.deadline)?;
        let (start, container) = read_start(&mut pipe)?;
        let is_picture = start != Y4M_START;
        let pipe = Cursor::new(start).chain(pipe);
        let source = match container {
            Some(container) => {
                return Ok(Self::of_video(Video::of_pipe(pipe, container, &terms.limits)?, terms));
            }
            None if jobs > 1 => Source::Seekable(Box::new(Spool::new(pipe)), 0),
            None => Source::Pipe(Box::new(Unseekable(pipe))),
        };
        Ok(Self { source, is_picture, terms })
    }

    fn of_video(video: Video, terms: Terms) -> Self {
        Self { source: Source::Video(video), is_picture: false, terms }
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
        Ok(self.terms.deadline.left().into_iter().fold(job, Job::timeout))
    }

    /// Reads up to one byte more than an input may have. A video file gives none.
    pub fn read(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Source::Seekable(reader, _) | Source::Pipe(reader) = self.source {
            let most = self.terms.limits.input_bytes;
            reader.take(most.saturating_add(1)).read_to_end(&mut bytes).context(UNREADABLE)?;
        }
        Ok(bytes)
    }

    /// As [`Self::read`], with a video file made into one that the library reads. Gives the warnings of that.
    pub fn read_animation(
        mut self,
        engine: &Engine,
        is_strict: bool,
    ) -> Result<(Vec<u8>, Vec<Warning>)> {
        if self.video().is_none() {
            return Ok((self.read()?, Vec::new()));
        }
        // Y4M is much quicker to make, but has no alpha.
        let encoding = match self.job(engine)?.info()?.has_alpha {
            true => Encoding::new(Format::Apng),
            false => Encoding::new(Format::Y4m).subsampling(Subsampling::Quarter),
        };
        let made = self.job(engine)?.strict(is_strict).encode(encoding)?;
        Ok((made.value, made.warnings))
    }
}
