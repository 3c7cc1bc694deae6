//! Pipes, each with a thread of its own. A video is then read and written while it is worked on, and a
//! pipe that stalls cannot outlast the deadline.

use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, Sender};

use super::deadline::Deadline;

/// The most pieces that a thread holds. That is one batch of 1080p video.
const PIECES: usize = 192;
const PIECE_BYTES: usize = 128 << 10;

/// Reads ahead.
pub struct Reader {
    deadline: Deadline,
    /// Each piece, and how many bytes it holds.
    filled: Receiver<io::Result<(Vec<u8>, usize)>>,
    emptied: Sender<Vec<u8>>,
    piece: Vec<u8>,
    unread: Range<usize>,
}

impl Reader {
    pub fn new(mut pipe: impl Read + Send + 'static, deadline: Deadline) -> io::Result<Self> {
        let (give, filled) = mpsc::sync_channel(PIECES);
        let (emptied, spare) = mpsc::channel::<Vec<u8>>();
        std::thread::Builder::new().spawn(move || {
            loop {
                let mut piece = spare.try_recv().unwrap_or_default();
                piece.resize(PIECE_BYTES, 0);
                let read = match pipe.read(&mut piece) {
                    Ok(0) => return,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    read => read,
                };
                let has_failed = read.is_err();
                if give.send(read.map(|count| (piece, count))).is_err() || has_failed {
                    return;
                }
            }
        })?;
        Ok(Self { deadline, filled, emptied, piece: Vec::new(), unread: 0..0 })
    }
}

impl BufRead for Reader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty()
            && let Some((piece, count)) = self.deadline.receive(&self.filled)?.transpose()?
        {
            let _ = self.emptied.send(std::mem::replace(&mut self.piece, piece));
            self.unread = 0..count;
        }
        Ok(&self.piece[self.unread.clone()])
    }

    fn consume(&mut self, count: usize) {
        self.unread.start += count;
    }
}

impl Read for Reader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

/// Lets a pipe stand where a file could.
pub struct Unseekable<R>(pub R);

impl<R: Read> Read for Unseekable<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out)
    }
}

impl<R> Seek for Unseekable<R> {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Err(io::ErrorKind::NotSeekable.into())
    }
}

/// Writes behind. A failure shows in a later call, at the latest in `finish`.
pub struct Writer {
    deadline: Deadline,
    filled: Sender<Vec<u8>>,
    emptied: Receiver<io::Result<Vec<u8>>>,
    pieces: usize,
}

impl Writer {
    pub fn new(mut pipe: impl Write + Send + 'static, deadline: Deadline) -> io::Result<Self> {
        let (filled, to_write) = mpsc::channel::<Vec<u8>>();
        let (give, emptied) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            for piece in to_write {
                let written = pipe.write_all(&piece);
                let has_failed = written.is_err();
                if give.send(written.map(|()| piece)).is_err() || has_failed {
                    return;
                }
            }
        })?;
        Ok(Self { deadline, filled, emptied, pieces: 0 })
    }

    /// Waits until all is written, and closes the pipe.
    pub fn finish(self) -> io::Result<()> {
        drop(self.filled);
        while self.deadline.receive(&self.emptied)?.transpose()?.is_some() {}
        Ok(())
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut piece = match self.emptied.try_recv() {
            Ok(spare) => spare?,
            Err(_) if self.pieces < PIECES => {
                self.pieces += 1;
                Vec::new()
            }
            Err(_) => self.deadline.receive(&self.emptied)?.ok_or(io::ErrorKind::BrokenPipe)??,
        };
        let count = bytes.len().min(PIECE_BYTES);
        bytes[..count].clone_into(&mut piece);
        // A thread that has ended has left its reason.
        let _ = self.filled.send(piece);
        Ok(count)
    }

    /// Each piece is on its way already.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
