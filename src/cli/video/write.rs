//! A stream of Y4M, as a video file that browsers and phones play.

use std::io::{self, Seek, Write};
use std::process::Command;
use std::rc::Rc;

use frameseam::{ColorMatrix, Encoding, Subsampling};

use super::ffmpeg::{self, Process, Scratch};
use super::finished::is_finished;
use super::{Container, Video};
use crate::deadline::Deadline;
use crate::pipe;

/// If none is given. Flat colours then keep to a level or two.
const USUAL_QUALITY: u64 = 80;

/// How a file's colours are coded. Its primaries are always BT.709's, which are also sRGB's.
#[derive(Clone, Copy)]
pub struct Colors {
    matrix: ColorMatrix,
    /// ffmpeg's names for that matrix, and for the curve.
    space: &'static str,
    curve: &'static str,
}

impl Colors {
    pub const OF_VIDEO: Self = Self { matrix: ColorMatrix::Bt709, space: "bt709", curve: "bt709" };
    /// As in a JPEG. Without a GPU, Chromium shows BT.709's pure blues and greens 12 levels off,
    /// which a video is spared by having few of them.
    pub const OF_PICTURES: Self =
        Self { matrix: ColorMatrix::Bt601, space: "smpte170m", curve: "iec61966-2-1" };

    /// What the library is to write.
    pub fn encoding(self, y4m: Encoding) -> Encoding {
        y4m.color_matrix(self.matrix).subsampling(Subsampling::Full)
    }
}

pub struct Settings {
    pub container: Container,
    /// From 1 to 100.
    pub quality: Option<u64>,
    pub colors: Colors,
    /// Where the sound comes from.
    pub sound: Option<Rc<Video>>,
}

impl Settings {
    fn add_codecs(&self, command: &mut Command) {
        let loss = 100 - self.quality.unwrap_or(USUAL_QUALITY);
        // x264's rate factor stops short of 0, which is a profile that few can play.
        let (video, rate_factor, sound, kept_sounds) = match self.container {
            Container::WebM => (
                "libvpx-vp9 -b:v 0 -cpu-used 4 -row-mt 1",
                10 + loss * 53 / 100,
                "libopus",
                ["opus", "vorbis"],
            ),
            _ => (
                "libx264 -preset fast -movflags +faststart",
                10 + loss * 41 / 100,
                "aac",
                ["aac", "mp3"],
            ),
        };
        command
            .args(["-map", "0:v", "-c:v"])
            .args(video.split(' '))
            .args(["-crf", &rate_factor.to_string()]);
        if let Some(video) = &self.sound {
            let can_copy = video.sounds.iter().all(|codec| kept_sounds.contains(&codec.as_str()));
            command.args(["-map", "1:a", "-c:a", if can_copy { "copy" } else { sound }]);
        }
    }

    /// 4:2:0 needs even sides, so an odd one has its last pixels twice.
    fn add_picture(&self, command: &mut Command, [width, height]: [u32; 2]) {
        let Colors { space, curve, .. } = self.colors;
        let [right, bottom] = [width % 2, height % 2];
        let filters = format!(
            "setparams=range=tv:colorspace={space}:color_primaries=bt709:color_trc={curve},\
             pad=iw+{right}:ih+{bottom},fillborders=right={right}:bottom={bottom}:mode=smear,\
             scale=flags=area+accurate_rnd,format=yuv420p"
        );
        command.args(["-vf", &filters, "-color_range", "tv", "-colorspace", space]);
        command.args(["-color_primaries", "bt709", "-color_trc", curve]);
    }
}

/// Takes the Y4M of [`Colors::encoding`]. The file waits in a temporary one, since its index comes
/// first but is made last.
pub struct Encoder {
    settings: Settings,
    deadline: Deadline,
    file: Scratch,
    /// The Y4M's first line, until that is whole. It gives the size.
    header: Vec<u8>,
    running: Option<(Process, pipe::Writer)>,
}

impl Encoder {
    pub fn new(settings: Settings, deadline: Deadline) -> io::Result<Self> {
        Ok(Self { settings, deadline, file: Scratch::new()?, header: Vec::new(), running: None })
    }

    fn start(&self) -> io::Result<(Process, pipe::Writer)> {
        let header = String::from_utf8_lossy(&self.header);
        let side =
            |tag: char| header.split(' ').find_map(|word| word.strip_prefix(tag)?.parse().ok());
        let size = side('W').zip(side('H')).ok_or(io::ErrorKind::InvalidData)?;

        let (its_end, to_ffmpeg) = io::pipe()?;
        pipe::widen(&to_ffmpeg);
        let mut command = ffmpeg::command("ffmpeg");
        command
            .args(["-protocol_whitelist", "pipe", "-f", "yuv4mpegpipe", "-i", "pipe:0"])
            .stdin(its_end);
        self.settings.sound.iter().for_each(|video| video.add_as_input(&mut command));
        self.settings.add_picture(&mut command, size.into());
        self.settings.add_codecs(&mut command);
        command
            .args(["-y", "-f", self.settings.container.name()])
            .arg(ffmpeg::url(&self.file.path));
        let process = Process::start(&mut command, self.deadline)?;
        let mut frames = pipe::Writer::new(to_ffmpeg, self.deadline)?;
        frames.write_all(&self.header)?;
        Ok((process, frames))
    }

    /// Copies the finished file to `out`. Gives any errors that ffmpeg got past.
    pub fn finish(mut self, out: &mut dyn Write) -> io::Result<Option<String>> {
        let (mut process, frames) = self.running.ok_or(io::ErrorKind::UnexpectedEof)?;
        let sent = frames.finish();
        let said = process.finish()?;
        // ffmpeg may exit with 0 when it could not write, so its status is not enough. Without sound
        // it has read only our frames, so any error was in the writing.
        let has_failed = said.is_some() && self.settings.sound.is_none();
        if has_failed || !is_finished(&mut self.file.file, self.settings.container)? {
            let cause = said.unwrap_or("the file is cut off".into());
            return Err(io::Error::other(format!(
                "ffmpeg could not finish the video in a temporary file (TMPDIR says where): {cause}"
            )));
        }
        sent.map_err(io::Error::other)?;
        self.file.file.rewind()?;
        io::copy(&mut self.file.file, out)?;
        Ok(said.as_deref().map(ffmpeg::damage))
    }
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some((process, frames)) = &mut self.running else {
            let line = bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
            self.header.extend(line);
            if line.ends_with(b"\n") {
                self.running = Some(self.start()?);
            }
            return Ok(line.len());
        };
        // If it has stopped reading, it knows why.
        frames
            .write(bytes)
            .map_err(|error| process.finish().err().unwrap_or(io::Error::other(error)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
