//! Command lines for `ffmpeg` and `ffprobe`, and what their outcomes mean. No shell is involved, and
//! they may open nothing but files and pipes.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Container;
use super::finished::is_finished;
use super::process::Exit;
use super::scratch::Scratch;
use crate::runtime::{Error, Result, Runtime};

/// A command that says nothing but its errors.
pub(super) fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.args(["-v", "error"]).stdin(Stdio::null()).stdout(Stdio::null());
    command
}

/// A name that is taken for nothing but a file, whatever it holds.
fn url(path: &Path) -> OsString {
    let mut url = OsString::from("file:");
    url.push(path);
    url
}

/// The file's `format` is named, so that a playlist cannot pass for a video and name other files.
pub(super) fn add_input(command: &mut Command, path: &Path, format: &str) {
    command.args(["-protocol_whitelist", "file", "-f", format, "-i"]).arg(url(path));
}

/// Has the next input read from a key frame at or before this time of its own, in seconds.
pub(super) fn add_seek(command: &mut Command, time: f64) {
    command.args(["-noaccurate_seek", "-seek_timestamp", "1", "-ss", &format!("{time:.6}")]);
}

/// ffmpeg's name for what reads this kind of file.
pub(super) fn demuxer(container: Container) -> &'static str {
    match container {
        Container::Mp4 | Container::Mov => "mov",
        Container::WebM => "matroska",
    }
}

/// Ends a command with a new file, which it is to write in this `format`.
pub(super) fn add_output(command: &mut Command, format: &str) -> Result<Scratch> {
    let file = Scratch::new()?;
    command.args(["-y", "-f", format]).arg(url(&file.path));
    Ok(file)
}

impl Exit {
    /// For a program that read the input. Gives any errors that it got past.
    pub fn of_reading(self) -> Result<Option<String>> {
        self.failure.map_or(Ok(self.errors), |failure| Err(Error::input(failure)))
    }

    /// For a program that wrote `file`. Gives any errors that it got past.
    pub fn of_writing(self, file: &Scratch, container: Container) -> Result<Option<String>> {
        if let Some(failure) = self.failure {
            return Err(io::Error::other(failure).into());
        }
        // ffmpeg may exit with 0 when it could not write, so its status is not enough.
        match is_finished(&file.file, container)? {
            true => Ok(self.errors),
            false => Err(unfinished(self.errors)),
        }
    }
}

/// For a temporary file that ffmpeg has not written to its end.
pub(super) fn unfinished(errors: Option<String>) -> Error {
    let cause = errors.unwrap_or("the file is cut off".into());
    let message = format!(
        "ffmpeg could not finish the video in a temporary file (TMPDIR says where): {cause}"
    );
    io::Error::other(message).into()
}

/// Reports errors that ffmpeg got past in reading the input.
pub(super) fn report_damage(errors: Option<String>, runtime: &Runtime<'_>) -> Result<()> {
    errors.map_or(Ok(()), |errors| runtime.report.damaged(format!("ffmpeg found damage: {errors}")))
}
