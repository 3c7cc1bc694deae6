//! Errors and warnings.

use std::{fmt, io};

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a job failed. It prints as one line that names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What a caller may want to tell apart, for instance to choose an HTTP status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is not a picture, or is damaged beyond use.
    BadInput,
    /// The options are wrong in themselves, or for this input or format.
    BadOptions,
    /// The job exceeds one of the engine's [`Limits`](crate::Limits).
    Limit,
    /// The job's [`Cancel`](crate::Cancel) was triggered.
    Cancelled,
    /// The job's deadline passed.
    TimedOut,
    /// The job does not fit under a memory cap, or the device is full. Later jobs may succeed.
    OutOfMemory,
    /// CUDA was asked for and cannot be started.
    NoDevice,
    /// A driver call failed. Later jobs may succeed.
    Device,
    /// The CUDA context is broken for the rest of the process's life.
    DeviceLost,
    /// The output could not be written.
    Io(io::ErrorKind),
    /// A fault in this crate or a codec.
    Internal,
}

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        // Codecs' messages may span lines.
        let message = message.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        Self { kind, message }
    }

    pub(crate) fn input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::BadInput, message)
    }

    pub(crate) fn options(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::BadOptions, message)
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// Puts the name of what failed before the message.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{subject}: {}", self.message))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), format!("cannot write the output: {error}"))
    }
}

/// Runs `work`, and turns a panic in it, such as a codec's, into an error.
pub(crate) fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Error::internal(format!("internal error: {text}")))
    })
}

/// Something that went less than perfectly in a job that still gave a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub(crate) kind: WarningKind,
    pub(crate) message: String,
}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// Part of the input could not be decoded. [`Job::strict`](crate::Job::strict) makes this an error.
    Damaged,
    /// A frame has more colours than GIF can hold.
    ColoursReduced,
    /// Seams had to cross a protected area.
    ProtectionCrossed,
    /// A mask marks no pixel.
    EmptyMask,
}

impl Warning {
    /// What the warning is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
