//! `--timeout`, for calls that may block for good, such as those on a pipe.
//!
//! Such a call is made on another thread, which is left behind if the time runs out.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

/// The most that one call on a pipe carries.
const PIECE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(timeout: Option<Duration>) -> Self {
        Self(timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    pub fn left(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }

    fn receive<T>(self, answers: &Receiver<T>) -> io::Result<T> {
        let answer = answers.recv_timeout(self.left().unwrap_or(Duration::MAX));
        answer.map_err(|_| io::Error::new(io::ErrorKind::TimedOut, "the job ran past its deadline"))
    }

    /// Waits for `work` until the time is up.
    pub fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        if self.0.is_none() {
            return Ok(work());
        }
        let (give, answers) = mpsc::channel();
        std::thread::Builder::new().spawn(move || give.send(work()))?;
        self.receive(&answers)
    }

    /// Opens a file. Even that waits, for a named pipe's other end.
    pub fn open(
        self,
        open: impl FnOnce() -> io::Result<File> + Send + 'static,
    ) -> io::Result<Stream> {
        let file = self.run(open)??;
        let is_file = file.metadata()?.is_file();
        if is_file || self.0.is_none() {
            return Ok(Stream { is_file, way: Way::Direct(file) });
        }
        let (calls, asked) = mpsc::channel();
        let (give, answers) = mpsc::channel();
        std::thread::Builder::new().spawn(move || serve(file, &asked, &give))?;
        Ok(Stream {
            is_file,
            way: Way::Relayed(Relay { deadline: self, calls, answers, buffer: Vec::new() }),
        })
    }
}

/// An open file or pipe, whose calls fail once its deadline has passed.
pub struct Stream {
    pub is_file: bool,
    way: Way,
}

enum Way {
    Direct(File),
    Relayed(Relay),
}

struct Relay {
    deadline: Deadline,
    calls: Sender<(Call, Vec<u8>)>,
    answers: Receiver<Answer>,
    /// It goes to the other thread with each call, and comes back.
    buffer: Vec<u8>,
}

type Call = fn(&mut File, &mut [u8]) -> io::Result<usize>;
type Answer = (io::Result<usize>, Vec<u8>);

fn serve(mut file: File, asked: &Receiver<(Call, Vec<u8>)>, give: &Sender<Answer>) {
    for (call, mut buffer) in asked {
        let _ = give.send((call(&mut file, &mut buffer), buffer));
    }
}

impl Relay {
    fn call(&mut self, call: Call) -> io::Result<usize> {
        self.calls.send((call, std::mem::take(&mut self.buffer))).map_err(io::Error::other)?;
        let (count, buffer) = self.deadline.receive(&self.answers).inspect_err(|_| {
            // A late answer must not be taken for that of the next call.
            self.answers = mpsc::channel().1;
        })?;
        self.buffer = buffer;
        count
    }
}

impl Read for Stream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match &mut self.way {
            Way::Direct(file) => file.read(out),
            Way::Relayed(relay) => {
                relay.buffer.resize(out.len().min(PIECE_BYTES), 0);
                let count = relay.call(|file, buffer| file.read(buffer))?;
                out[..count].copy_from_slice(&relay.buffer[..count]);
                Ok(count)
            }
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.way {
            Way::Direct(file) => file.write(bytes),
            Way::Relayed(relay) => {
                bytes[..bytes.len().min(PIECE_BYTES)].clone_into(&mut relay.buffer);
                relay.call(|file, buffer| file.write(buffer))
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Stream {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.way {
            Way::Direct(file) => file.seek(to),
            Way::Relayed(_) => Err(io::ErrorKind::NotSeekable.into()),
        }
    }
}
