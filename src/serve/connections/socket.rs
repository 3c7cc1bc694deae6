//! A socket with a deadline for writing, and a close that lets the client read a refusal.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

use super::activity::Activity;
use crate::serve::Settings;

/// A closing socket stops discarding what its client sends once nothing has come for this long.
const QUIET: Duration = Duration::from_millis(500);

pub(super) struct Socket {
    stream: TcpStream,
    activity: Arc<Activity>,
    write_timeout: Duration,
    body_timeout: Duration,
    /// It runs from the first write that has to wait until all is flushed, so a client gains nothing
    /// by reading a byte now and then.
    write_deadline: Option<Pin<Box<Sleep>>>,
    closing: Option<Closing>,
}

struct Closing {
    quiet: Pin<Box<Sleep>>,
    latest: Instant,
}

impl Socket {
    pub fn new(stream: TcpStream, activity: Arc<Activity>, settings: &Settings) -> Self {
        // It fails only if the client has gone, which the first read will find.
        _ = stream.set_nodelay(true);
        Self {
            stream,
            activity,
            write_timeout: settings.or_timeout(settings.write_timeout),
            body_timeout: settings.or_timeout(settings.body_timeout),
            write_deadline: None,
            closing: None,
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = ready!(Pin::new(&mut self.stream).poll_read(cx, buffer));
        self.activity.note_progress();
        Poll::Ready(read)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if let Poll::Ready(written) = Pin::new(&mut self.stream).poll_write_vectored(cx, pieces) {
            self.activity.note_progress();
            return Poll::Ready(written);
        }
        let timeout = self.write_timeout;
        let deadline = self.write_deadline.get_or_insert_with(|| Box::pin(sleep(timeout)));
        ready!(deadline.as_mut().poll(cx));
        let peer = self.stream.peer_addr().ok().map(tracing::field::display);
        tracing::warn!(peer, "an answer was dropped, since its client did not read it in time");
        // Or else the kernel would go on holding what it has of the answer.
        self.stream.set_zero_linger()?;
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    /// Otherwise hyper would copy each answer into a buffer that no budget counts.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.write_deadline = None;
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    /// To close with a body unread would reset the connection, and a client that was still sending
    /// would never see why it was refused. So the rest is read and discarded first.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { stream, closing, body_timeout, .. } = self.get_mut();
        let Closing { quiet, latest } = match closing {
            Some(closing) => closing,
            None => {
                ready!(Pin::new(&mut *stream).poll_shutdown(cx))?;
                let latest = Instant::now() + *body_timeout;
                closing.insert(Closing { quiet: Box::pin(sleep(QUIET)), latest })
            }
        };
        let mut bin = [0; 16 << 10];
        while Instant::now() < *latest {
            let mut bin = ReadBuf::new(&mut bin);
            match Pin::new(&mut *stream).poll_read(cx, &mut bin) {
                Poll::Pending => return quiet.as_mut().poll(cx).map(Ok),
                Poll::Ready(Ok(())) if !bin.filled().is_empty() => {
                    quiet.as_mut().reset(Instant::now() + QUIET);
                }
                Poll::Ready(_) => break,
            }
        }
        Poll::Ready(Ok(()))
    }
}
