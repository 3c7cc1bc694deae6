//! What the ffmpeg on the `PATH` can do. Builds differ in their codecs, and versions in their flags.

use std::io::{self, Seek};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::ffmpeg;
use super::process::Process;
use super::scratch::Scratch;
use crate::runtime::{Error, ErrorKind, Result, Runtime};

/// That of ffmpeg 5.1.
const TIMING_VERSION: [u32; 2] = [59, 27];

static KNOWN: OnceLock<Abilities> = OnceLock::new();

pub(super) struct Abilities {
    /// The names of encoders and decoders, of those codecs that have a choice.
    encoders: Vec<String>,
    decoders: Vec<String>,
    /// Whether it has `-fps_mode`, and can set a packet's duration. Ubuntu 22.04's has neither.
    pub has_timing_flags: bool,
}

/// ffmpeg takes a while to start, so it is asked ahead of time, and once in a process.
pub(super) struct Question(Option<(Process, Scratch)>);

impl Question {
    pub fn ask() -> Result<Self> {
        if KNOWN.get().is_some() {
            return Ok(Self(None));
        }
        let list = Scratch::new()?;
        // Unless it is told to be quiet, it gives its libraries' versions too.
        let mut command = Command::new("ffmpeg");
        command.arg("-codecs").stdin(Stdio::null()).stdout(list.file.try_clone()?);
        Ok(Self(Some((Process::start(command)?, list))))
    }

    pub fn answer(&mut self, runtime: &Runtime<'_>) -> Result<&'static Abilities> {
        let Some((mut process, mut list)) = self.0.take() else {
            return KNOWN
                .get()
                .ok_or_else(|| Error::internal("ffmpeg was not asked for its codecs"));
        };
        if let Some(failure) = process.finish(runtime)?.failure {
            return Err(Error::new(ErrorKind::Io(io::ErrorKind::Other), failure));
        }
        list.file.rewind()?;
        let list = io::read_to_string(list.file)?;
        if !list.ends_with('\n') {
            return Err(ffmpeg::unfinished(None));
        }
        Ok(KNOWN.get_or_init(|| Abilities::parse(&list, &process.log())))
    }
}

impl Abilities {
    /// A line of the list may end in `(encoders: libx264 libopenh264)`. One of the banner is
    /// `libavformat    59. 27.100 / 59. 27.100`.
    fn parse(list: &str, banner: &str) -> Self {
        let names = |heading: &str| {
            let groups = list.split(heading).skip(1).filter_map(|rest| rest.split(')').next());
            groups.flat_map(str::split_whitespace).map(str::to_owned).collect()
        };
        let version = banner.lines().find_map(|line| {
            let numbers = line.trim().strip_prefix("libavformat")?;
            let mut numbers = numbers.split('.').map(|number| number.trim().parse().ok());
            Some([numbers.next()??, numbers.next()??])
        });
        Self {
            encoders: names("(encoders:"),
            decoders: names("(decoders:"),
            has_timing_flags: version.is_none_or(|version| version >= TIMING_VERSION),
        }
    }

    pub fn has_encoder(&self, name: &str) -> bool {
        self.encoders.iter().any(|known| known == name)
    }

    pub fn has_decoder(&self, name: &str) -> bool {
        self.decoders.iter().any(|known| known == name)
    }
}
