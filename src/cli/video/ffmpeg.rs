//! Runs `ffmpeg` and `ffprobe`. No shell is involved, and they may open nothing but files.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::Container;
use crate::deadline::Deadline;

/// So much of what a program has said is passed on.
const SAID_BYTES: u64 = 4096;
const SAID_LINES: usize = 3;
const POLL: Duration = Duration::from_millis(2);

/// A name that is taken for nothing but a file, whatever it holds.
pub fn url(path: &Path) -> OsString {
    let mut url = OsString::from("file:");
    url.push(path);
    url
}

/// A temporary file that another process can open.
pub struct Scratch {
    pub file: File,
    pub path: PathBuf,
    /// On Linux it has no name of its own, so not even a kill leaves it behind.
    #[cfg(not(target_os = "linux"))]
    _name: tempfile::TempPath,
}

impl Scratch {
    #[cfg(target_os = "linux")]
    pub fn new() -> io::Result<Self> {
        let file = temporary_file()?;
        let number = std::os::fd::AsRawFd::as_raw_fd(&file);
        Ok(Self { path: format!("/proc/{}/fd/{number}", std::process::id()).into(), file })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn new() -> io::Result<Self> {
        let (file, name) = tempfile::NamedTempFile::new()?.into_parts();
        Ok(Self { file, path: name.to_path_buf(), _name: name })
    }
}

fn temporary_file() -> io::Result<File> {
    tempfile::tempfile().map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("a video needs a temporary file (TMPDIR says where): {error}"),
        )
    })
}

/// A command that says nothing but its errors.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.args(["-v", "error"]).stdin(Stdio::null()).stdout(Stdio::null());
    command
}

/// Its kind is named, so that a playlist cannot pass for a video and name other files.
pub fn add_input(command: &mut Command, path: &Path, container: Container) {
    let kind = if container == Container::WebM { "matroska" } else { "mov" };
    command.args(["-protocol_whitelist", "file", "-f", kind, "-i"]).arg(url(path));
}

/// Dropping it ends the program.
pub struct Process {
    pub child: Child,
    program: String,
    /// The start of its errors, once it has ended. They need no disk, which may be what is full.
    said: Receiver<Vec<u8>>,
    deadline: Deadline,
}

impl Process {
    pub fn start(command: &mut Command, deadline: Deadline) -> io::Result<Self> {
        let program = command.get_program().to_string_lossy().into_owned();
        let mut child = command.stderr(Stdio::piped()).spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other(format!(
                "MP4, MOV and WebM need ffmpeg, and there is no `{program}` on the PATH; install it, \
                 as by `apt install ffmpeg` or from https://ffmpeg.org"
            )),
            _ => io::Error::other(format!("cannot start {program}: {error}")),
        })?;
        let errors = child.stderr.take();
        let (tell, said) = mpsc::channel();
        let process = Self { child, program, said, deadline };
        std::thread::Builder::new().spawn(move || {
            let Some(mut errors) = errors else { return };
            let mut start = Vec::new();
            _ = errors.by_ref().take(SAID_BYTES).read_to_end(&mut start);
            _ = io::copy(&mut errors, &mut io::sink());
            _ = tell.send(start);
        })?;
        Ok(process)
    }

    /// Waits for its end. If it has succeeded, gives any errors that it got past.
    pub fn finish(&mut self) -> io::Result<Option<String>> {
        let status = loop {
            if let Some(status) = self.child.try_wait()? {
                break status;
            }
            self.deadline.check()?;
            std::thread::sleep(POLL);
        };
        let said = self.deadline.receive(&self.said)?.unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        let said =
            said.lines().take(SAID_LINES).map(without_speaker).collect::<Vec<_>>().join("; ");
        let program = &self.program;
        match status.success() {
            true => Ok((!said.is_empty()).then_some(said)),
            false if said.is_empty() => {
                Err(io::Error::other(format!("{program} failed with {status}")))
            }
            false => Err(io::Error::other(format!("{program} failed: {said}"))),
        }
    }
}

/// The warning for errors that ffmpeg got past.
pub fn damage(said: &str) -> String {
    format!("ffmpeg found damage: {said}")
}

/// A line without its `[h264 @ 0x55d0]`.
fn without_speaker(line: &str) -> &str {
    let rest = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    rest.map_or(line.trim(), |(_, rest)| without_speaker(rest))
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
