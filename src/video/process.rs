//! A running program, its errors, and the pipes and threads that serve it. Every wait ends if the
//! job is stopped.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use crate::runtime::{Error, ErrorKind, POLL, Result, Runtime};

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

fn no_pipe(error: io::Error) -> Error {
    Error::io("cannot make a pipe", error)
}

/// A pipe for frames. A large one wakes both ends less often, and one that cannot grow is only slower.
pub(super) fn pipe() -> Result<(PipeReader, PipeWriter)> {
    let ends = io::pipe().map_err(no_pipe)?;
    widen_pipe(&ends.0);
    Ok(ends)
}

/// A larger pipe wakes both ends less often. One that cannot grow is only slower.
#[cfg(target_os = "linux")]
pub fn widen_pipe(pipe: &impl std::os::fd::AsFd) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
}

#[cfg(not(target_os = "linux"))]
pub fn widen_pipe<T>(_: &T) {}

/// Starts a thread for calls that may block, which the job can then give up on.
pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name("frameseam-video".into()).spawn(work);
    thread.map(drop).map_err(|error| Error::io("cannot start a thread", error))
}

/// Waits for a message until the job is stopped. `None` once there will be no more.
pub(super) fn receive<T>(messages: &Receiver<T>, runtime: &Runtime<'_>) -> Result<Option<T>> {
    loop {
        runtime.stop.check()?;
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
    /// How its command names files. Errors leave those out, since a temporary one means nothing to a user.
    urls: Vec<String>,
    /// The start of its standard error. That needs no disk, which may be what is full.
    log: Arc<Mutex<Vec<u8>>>,
    /// It has no messages, and is closed once the log is whole.
    logging: Receiver<()>,
}

/// Makes a [`Process`] forget its errors so far. It writes a mark into the program's own standard
/// error, since some of those errors may still be in that pipe.
pub(super) struct LogEraser {
    log: PipeWriter,
    erased: Receiver<()>,
}

/// ffmpeg never logs this byte.
const ERASING_MARK: u8 = 0;

impl LogEraser {
    pub fn erase(mut self) {
        if self.log.write_all(&[ERASING_MARK]).is_ok() {
            let _ = self.erased.recv();
        }
    }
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
    pub fn start(command: Command) -> Result<Self> {
        Self::with_log_eraser(command).map(|(process, _)| process)
    }

    /// The program cannot be finished until the eraser has been used or dropped.
    pub fn with_log_eraser(mut command: Command) -> Result<(Self, LogEraser)> {
        let (mut errors, its_end) = io::pipe().map_err(no_pipe)?;
        command.stderr(its_end.try_clone().map_err(no_pipe)?);
        let program = command.get_program().to_string_lossy().into_owned();
        let arguments = command.get_args().map(|it| it.to_string_lossy().into_owned());
        let urls = arguments.filter(|it| it.starts_with("file:")).collect();
        let mut running = RUNNING.lock();
        let child = command.spawn().map_err(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                return Error::io(&format!("cannot start {program}"), error);
            }
            let message = format!(
                "MP4, MOV and WebM need ffmpeg, and there is no `{program}` on the PATH; install \
                 it, as by `apt install ffmpeg` or from https://ffmpeg.org"
            );
            Error::new(ErrorKind::Io(io::ErrorKind::NotFound), message)
        })?;
        let child = Arc::new(Mutex::new(child));
        running.retain(|earlier| earlier.strong_count() > 0);
        running.push(Arc::downgrade(&child));
        drop(running);

        let log = Arc::new(Mutex::new(Vec::new()));
        let (open, logging) = mpsc::channel();
        let (confirm, erased) = mpsc::channel();
        let process = Self { child, program, urls, log: log.clone(), logging };
        spawn(move || {
            let _open = open;
            let mut piece = [0; 4096];
            while let Ok(count @ 1..) = errors.read(&mut piece) {
                let mut log = log.lock();
                let room = LOG_BYTES - log.len();
                log.extend(&piece[..count.min(room)]);
                if let Some(mark) = memchr::memchr(ERASING_MARK, &piece[..count]) {
                    *log = piece[mark + 1..count].into();
                    let _ = confirm.send(());
                }
            }
        })?;
        Ok((process, LogEraser { log: its_end, erased }))
    }

    /// The whole lines that it has written to its standard error so far.
    pub fn log(&self) -> String {
        let log = self.log.lock();
        let end = log.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        String::from_utf8_lossy(&log[..end]).into_owned()
    }

    /// Its first errors so far, on one line.
    pub fn errors(&self) -> Option<String> {
        let unnamed = |log: String, url: &String| {
            log.replace(&format!("{url}: "), "").replace(url, "the file")
        };
        let log = self.urls.iter().fold(self.log(), unnamed);
        let lines: Vec<&str> = log.lines().take(QUOTED_LINES).map(without_speaker).collect();
        (!lines.is_empty()).then(|| lines.join("; "))
    }

    pub fn finish(&mut self, runtime: &Runtime<'_>) -> Result<Exit> {
        receive(&self.logging, runtime)?;
        let status = loop {
            if let Some(status) = self.child.lock().try_wait()? {
                break status;
            }
            runtime.stop.check()?;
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

/// A line without its `[h264 @ 0x55d0]`.
fn without_speaker(line: &str) -> &str {
    let rest = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    rest.map_or(line.trim(), |(_, rest)| without_speaker(rest))
}
