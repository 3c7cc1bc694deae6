//! Runs `ffmpeg` and `ffprobe`. No shell is involved, and they may open nothing but files and pipes.

use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::Container;
use super::finished::is_finished;
use super::scratch::Scratch;
use crate::model::{Error, ErrorKind, POLL, Result, Watch};

/// This much of what a program says is kept, and this many lines of it are passed on.
const LOG_BYTES: usize = 16 << 10;
const QUOTED_LINES: usize = 3;
/// A program that has closed its standard error ends a moment later.
const EXIT_POLL: Duration = Duration::from_micros(200);

static RUNNING: Mutex<Vec<Weak<Mutex<Child>>>> = Mutex::new(Vec::new());

/// For a process that is about to exit: ends every ffmpeg that it has started, and starts no more.
/// One that works from file to file would otherwise go on to its end.
pub fn stop_programs() {
    let running = RUNNING.lock();
    for child in running.iter().filter_map(Weak::upgrade) {
        let _ = child.lock().kill();
    }
    std::mem::forget(running);
}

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

/// A pipe for frames. A large one wakes both ends less often, and one that cannot grow is only slower.
pub(super) fn pipe() -> Result<(PipeReader, PipeWriter)> {
    let ends = io::pipe().map_err(|error| Error::io("cannot make a pipe", error))?;
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&ends.0, 1 << 20);
    Ok(ends)
}

/// Starts a thread for calls that may block, which the job can then give up on.
pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name("frameseam-video".into()).spawn(work);
    thread.map(drop).map_err(|error| Error::io("cannot start a thread", error))
}

/// Waits for a message until the job is stopped. `None` once there will be no more.
pub(super) fn receive<T>(messages: &Receiver<T>, watch: &Watch<'_>) -> Result<Option<T>> {
    loop {
        watch.check()?;
        match messages.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) => {}
            message => return Ok(message.ok()),
        }
    }
}

/// Dropping it ends the program.
pub(super) struct Process {
    child: Arc<Mutex<Child>>,
    program: String,
    /// The start of its standard error. That needs no disk, which may be what is full.
    log: Arc<Mutex<Vec<u8>>>,
    /// It has no messages, and is closed once the log is whole.
    logging: Receiver<()>,
}

/// How a program ended.
pub(super) struct Exit {
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// Its first errors. It may have got past them.
    pub errors: Option<String>,
}

impl Process {
    /// Takes the command, since that holds the program's ends of any pipes open.
    pub fn start(mut command: Command) -> Result<Self> {
        let program = command.get_program().to_string_lossy().into_owned();
        let mut running = RUNNING.lock();
        let mut child = command.stderr(Stdio::piped()).spawn().map_err(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                return Error::io(&format!("cannot start {program}"), error);
            }
            let message = format!(
                "MP4, MOV and WebM need ffmpeg, and there is no `{program}` on the PATH; install \
                 it, as by `apt install ffmpeg` or from https://ffmpeg.org"
            );
            Error::new(ErrorKind::Io(io::ErrorKind::NotFound), message)
        })?;
        let errors = child.stderr.take();
        let child = Arc::new(Mutex::new(child));
        running.retain(|earlier| earlier.strong_count() > 0);
        running.push(Arc::downgrade(&child));
        drop(running);

        let log = Arc::new(Mutex::new(Vec::new()));
        let (open, logging) = mpsc::channel();
        let process = Self { child, program, log: log.clone(), logging };
        spawn(move || {
            let _open = open;
            let Some(mut errors) = errors else { return };
            let mut piece = [0; 4096];
            while let Ok(count @ 1..) = errors.read(&mut piece) {
                let mut log = log.lock();
                let room = LOG_BYTES - log.len();
                log.extend(&piece[..count.min(room)]);
            }
        })?;
        Ok(process)
    }

    /// The whole lines that it has written to its standard error so far.
    pub fn log(&self) -> String {
        let log = self.log.lock();
        let end = log.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        String::from_utf8_lossy(&log[..end]).into_owned()
    }

    /// What makes it forget its errors so far, from any thread.
    pub fn log_eraser(&self) -> impl FnOnce() + Send + use<> {
        let log = self.log.clone();
        move || log.lock().clear()
    }

    /// Its first errors so far, on one line.
    pub fn errors(&self) -> Option<String> {
        let log = self.log();
        let lines: Vec<&str> = log.lines().take(QUOTED_LINES).map(without_speaker).collect();
        (!lines.is_empty()).then(|| lines.join("; "))
    }

    pub fn finish(&mut self, watch: &Watch<'_>) -> Result<Exit> {
        receive(&self.logging, watch)?;
        let status = loop {
            if let Some(status) = self.child.lock().try_wait()? {
                break status;
            }
            watch.check()?;
            std::thread::sleep(EXIT_POLL);
        };
        let errors = self.errors();
        let failure = (!status.success()).then(|| match &errors {
            Some(errors) => format!("{} failed: {errors}", self.program),
            None => format!("{} failed with {status}", self.program),
        });
        Ok(Exit { failure, errors })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut child = self.child.lock();
        let _ = child.kill();
        let _ = child.wait();
    }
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
pub(super) fn report_damage(errors: Option<String>, watch: &Watch<'_>) -> Result<()> {
    errors.map_or(Ok(()), |errors| watch.damaged(format!("ffmpeg found damage: {errors}")))
}

/// A line without its `[h264 @ 0x55d0]`.
fn without_speaker(line: &str) -> &str {
    let rest = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    rest.map_or(line.trim(), |(_, rest)| without_speaker(rest))
}
