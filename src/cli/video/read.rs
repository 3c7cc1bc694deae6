//! A video file, as a stream of Y4M.

use std::cell::RefCell;
use std::io::{self, BufRead, Chain, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use frameseam::ColorMatrix;
use serde::Deserialize;

use super::Container;
use super::ffmpeg::{self, Process, Scratch};
use crate::input::Terms;
use crate::pipe;

/// Makes HDR into BT.709, with a page's white where ITU-R BT.2408 has it.
const TONE_MAPPING: &str = "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,\
    tonemap=mobius:param=0.6:desat=0,zscale=t=iec61966-2-1:m=bt709:r=tv,format=yuv420p,";
/// Makes pixels square, and picks the nearest of the kinds of Y4M that the library reads.
const TO_Y4M: &str = "scale=round(iw*sar):ih,setsar=1,format=yuv420p|yuv422p|yuv444p";

/// What `ffprobe` says of a stream.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Track {
    codec_type: String,
    codec_name: String,
    width: u32,
    height: u32,
    pix_fmt: String,
    color_space: String,
    color_transfer: String,
    tags: serde_json::Map<String, serde_json::Value>,
    disposition: Disposition,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Disposition {
    attached_pic: u8,
}

impl Track {
    fn is_hdr(&self) -> bool {
        matches!(&self.color_transfer[..], "smpte2084" | "arib-std-b67")
    }

    fn has_alpha(&self) -> bool {
        let has_plane = ["yuva", "gbrap", "argb", "rgba", "bgra", "abgr"]
            .iter()
            .any(|kind| self.pix_fmt.starts_with(kind));
        has_plane
            || self
                .tags
                .iter()
                .any(|(name, value)| name.eq_ignore_ascii_case("alpha_mode") && value == "1")
    }

    /// That of the Y4M. Players take a video that names none for BT.709 if it has high definition.
    fn matrix(&self) -> ColorMatrix {
        match &self.color_space[..] {
            _ if self.is_hdr() => ColorMatrix::Bt709,
            _ if !self.pix_fmt.starts_with("yuv") => ColorMatrix::Bt601,
            "bt709" | "smpte240m" => ColorMatrix::Bt709,
            "bt2020nc" | "bt2020c" => ColorMatrix::Bt2020,
            "" | "unknown" if self.width >= 1280 || self.height > 576 => ColorMatrix::Bt709,
            _ => ColorMatrix::Bt601,
        }
    }
}

pub struct Video {
    path: PathBuf,
    pub container: Container,
    picture: Track,
    /// The codec of each track of sound.
    pub sounds: Vec<String>,
    /// Those that are yet to be shown.
    pub warnings: RefCell<Vec<String>>,
    terms: Terms,
    _copy: Option<Scratch>,
}

impl Video {
    pub fn of_file(path: &Path, container: Container, terms: Terms) -> io::Result<Self> {
        #[derive(Deserialize)]
        struct Probe {
            streams: Vec<Track>,
        }
        let mut report = Scratch::new()?;
        let mut command = ffmpeg::command("ffprobe");
        command.args(["-show_streams", "-of", "json"]).stdout(report.file.try_clone()?);
        command.arg("-max_pixels").arg(most_pixels(terms));
        ffmpeg::add_input(&mut command, path, container);
        Process::start(&mut command, terms.deadline)?.finish()?;
        report.file.rewind()?;
        let Probe { streams } = serde_json::from_reader(io::BufReader::new(report.file))?;

        let (sounds, others): (Vec<Track>, Vec<Track>) =
            streams.into_iter().partition(|track| track.codec_type == "audio");
        let picture = others
            .into_iter()
            .find(|track| track.codec_type == "video" && track.disposition.attached_pic == 0);
        let picture = picture.ok_or_else(|| io::Error::other("it has no video track"))?;
        let warning =
            picture.has_alpha().then(|| "the video's transparency is left out".to_owned());
        Ok(Self {
            path: path.into(),
            container,
            picture,
            sounds: sounds.into_iter().map(|track| track.codec_name).collect(),
            warnings: RefCell::new(warning.into_iter().collect()),
            terms,
            _copy: None,
        })
    }

    /// A video's index may come last, so all of it is kept in a temporary file.
    pub fn of_pipe(pipe: impl Read, container: Container, terms: Terms) -> io::Result<Self> {
        let mut copy = Scratch::new()?;
        let most = terms.limits.stream_bytes;
        if io::copy(&mut pipe.take(most.saturating_add(1)), &mut copy.file)? > most {
            return Err(io::Error::other(format!("the video is over the limit of {most} bytes")));
        }
        let video = Self::of_file(&copy.path, container, terms)?;
        Ok(Self { _copy: Some(copy), ..video })
    }

    pub(super) fn add_as_input(&self, command: &mut Command) {
        ffmpeg::add_input(command, &self.path, self.container);
    }

    fn decode(&self) -> io::Result<Running> {
        let (from_ffmpeg, its_end) = io::pipe()?;
        pipe::widen(&from_ffmpeg);
        let mut command = ffmpeg::command("ffmpeg");
        command.arg("-max_pixels").arg(most_pixels(self.terms));
        self.add_as_input(&mut command);
        let tone_mapping = if self.picture.is_hdr() { TONE_MAPPING } else { "" };
        command.args(["-map", "0:V:0", "-vf", &[tone_mapping, TO_Y4M].concat()]);
        command.args(["-f", "yuv4mpegpipe", "pipe:1"]).stdout(its_end);
        let process = Process::start(&mut command, self.terms.deadline)?;
        // It holds the pipe open.
        drop(command);

        // ffmpeg's header does not say which matrix the planes are in.
        let mut frames = pipe::Reader::new(from_ffmpeg, self.terms.deadline)?;
        let mut header = Vec::new();
        frames.read_until(b'\n', &mut header)?;
        if header.pop().is_some() {
            header.extend(format!(" XCOLORMATRIX={}\n", self.picture.matrix()).bytes());
        }
        Ok(Running { stream: Cursor::new(header).chain(frames), process, position: 0 })
    }
}

/// For ffmpeg, which allocates a frame before the library hears of its size. It counts the padding
/// that codecs add, so this is only a bound, and the library holds the limit itself.
fn most_pixels(terms: Terms) -> String {
    terms.limits.frame_pixels.saturating_mul(2).clamp(1 << 20, i32::MAX as u64).to_string()
}

struct Running {
    stream: Chain<Cursor<Vec<u8>>, pipe::Reader>,
    process: Process,
    position: u64,
}

/// To go back, it decodes the video again. That spares a second pass its temporary file.
pub struct Decoder {
    video: Rc<Video>,
    running: Option<Running>,
    position: u64,
}

impl Decoder {
    pub fn new(video: Rc<Video>) -> Self {
        Self { video, running: None, position: 0 }
    }
}

impl Read for Decoder {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.running.take_if(|running| running.position > self.position);
        let running = match &mut self.running {
            Some(running) => running,
            none => none.insert(self.video.decode()?),
        };
        let behind = self.position - running.position;
        running.position += io::copy(&mut (&mut running.stream).take(behind), &mut io::sink())?;
        let count = running.stream.read(out)?;
        running.position += count as u64;
        self.position += count as u64;
        if count == 0
            && !out.is_empty()
            && let Some(said) = running.process.finish()?
        {
            let damage = ffmpeg::damage(&said);
            if self.video.terms.is_strict || self.position == 0 {
                return Err(io::Error::other(damage));
            }
            self.video.warnings.borrow_mut().push(damage);
        }
        Ok(count)
    }
}

impl Seek for Decoder {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(_) => None,
        };
        self.position = position.ok_or(io::ErrorKind::Unsupported)?;
        Ok(self.position)
    }
}
