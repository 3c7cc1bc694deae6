//! Opens inputs: files or pipes, of pictures or of video.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use frameseam::{Backend, Engine, Info, Job, Limits, Outcome, Spool};

use crate::args::CommonArgs;
use crate::deadline::Deadline;
use crate::join::Part;
use crate::pipe::{self, Unseekable};
use crate::place::{self, Place, is_standard, open_descriptor};
use crate::video::{Container, Decoder, SIGNATURE_BYTES, Video};

const UNREADABLE: &str = "cannot read it";
const Y4M_START: &[u8; SIGNATURE_BYTES as usize] = b"YUV4MPEG";

pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

pub type InputJob<'a> = Job<'a, &'a mut dyn ReadSeek>;

/// What the reading of one input keeps to.
#[derive(Clone, Copy)]
pub struct Terms {
    pub deadline: Deadline,
    pub limits: Limits,
    pub is_strict: bool,
}

impl Terms {
    /// Its time starts now.
    pub fn of(args: &CommonArgs) -> Self {
        Self {
            deadline: Deadline::after(args.timeout),
            limits: args.limits.limits(),
            is_strict: args.decoding.value("strict") == true,
        }
    }
}

enum Source {
    /// With where it begins.
    Seekable(Box<dyn ReadSeek>, u64),
    /// It can be read only once.
    Pipe(Box<dyn ReadSeek>),
    /// With the delay of the stills among them.
    Joined(Vec<Part>, Duration),
}

pub struct Input {
    source: Source,
    /// If it is a video file.
    pub video: Option<Rc<Video>>,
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
    reader.take(SIGNATURE_BYTES).read_to_end(&mut start)?;
    reader
        .take(Container::bytes_to_tell(&start).saturating_sub(SIGNATURE_BYTES))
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
        let input =
            terms.deadline.run(open).flatten().and_then(|file| match file.metadata()?.is_file() {
                true => Self::of_file(file, path, terms),
                false => Self::of_pipe(file, jobs, terms),
            });
        input.context(UNREADABLE)
    }

    pub fn joined(parts: Vec<Part>, delay: Duration, terms: Terms) -> Self {
        Self { source: Source::Joined(parts, delay), video: None, is_picture: false, terms }
    }

    fn of_file(mut file: File, path: &Path, terms: Terms) -> io::Result<Self> {
        let start = file.stream_position()?;
        let (signature, container) = read_start(&mut file)?;
        file.seek(SeekFrom::Start(start))?;
        let Some(container) = container else {
            return Ok(Self {
                source: Source::Seekable(Box::new(file), start),
                video: None,
                is_picture: signature != Y4M_START,
                terms,
            });
        };
        // Another process would not find our descriptors by their names.
        let video = match place::of_input(path)? {
            Place::Path(path) => Video::of_file(&path, container, terms),
            Place::Descriptor(_) => Video::of_pipe(file, container, terms),
        };
        Ok(Self::of_video(video?, terms))
    }

    fn of_pipe(pipe: File, jobs: usize, terms: Terms) -> io::Result<Self> {
        pipe::widen(&pipe);
        let mut pipe = pipe::Reader::new(pipe, terms.deadline)?;
        let (start, container) = read_start(&mut pipe)?;
        let is_picture = start != Y4M_START;
        let pipe = Cursor::new(start).chain(pipe);
        let source = match container {
            Some(container) => {
                return Ok(Self::of_video(Video::of_pipe(pipe, container, terms)?, terms));
            }
            None if jobs > 1 => Source::Seekable(Box::new(Spool::new(pipe)), 0),
            None => Source::Pipe(Box::new(Unseekable(pipe))),
        };
        Ok(Self { source, video: None, is_picture, terms })
    }

    fn of_video(video: Video, terms: Terms) -> Self {
        let video = Rc::new(video);
        let source = Source::Seekable(Box::new(Decoder::new(video.clone())), 0);
        Self { source, video: Some(video), is_picture: false, terms }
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
        };
        Ok(self.terms.deadline.left().into_iter().fold(job, Job::timeout))
    }

    /// Reads up to one byte more than an input may have. A video gives its Y4M.
    pub fn read(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Source::Seekable(reader, _) | Source::Pipe(reader) = self.source {
            let most = self.terms.limits.input_bytes;
            reader.take(most.saturating_add(1)).read_to_end(&mut bytes).context(UNREADABLE)?;
        }
        Ok(bytes)
    }

    /// What has gone less than perfectly in decoding a video, since this was last asked.
    pub fn take_warnings(&self) -> Vec<String> {
        self.video.as_ref().map(|video| video.warnings.take()).unwrap_or_default()
    }
}
