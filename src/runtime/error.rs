//! Errors.
//!
//! A message puts an option in backticks, as `max_bytes` or `method=smart`, so that each front end can
//! spell it in its own way. A user's own text goes in double quotes.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed. It prints as one line that names the cause.
///
/// Where the cause is another error, such as a reader's, a writer's or a codec's,
/// [`source`](std::error::Error::source) gives that error itself.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// Whether a GPU's memory was full of what others hold.
    is_gpu_full: bool,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

// The source is only ever read.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

/// What a caller may want to tell apart, for instance to choose an HTTP status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is not a picture, or is damaged beyond use.
    BadInput,
    /// The options are wrong in themselves, or for this input or format.
    BadOptions,
    /// The output cannot be made as small as its [`max_bytes`](crate::Encoding::max_bytes).
    CannotFit,
    /// The job exceeds one of the engine's [`Limits`](crate::Limits).
    Limit,
    /// The job's [`Cancel`](crate::Cancel) was triggered.
    Cancelled,
    /// The job's deadline passed.
    TimedOut,
    /// The job does not fit the host's budget or a pool's cap, or the device is full. Later jobs may succeed.
    OutOfMemory,
    /// CUDA was asked for and cannot be started.
    NoDevice,
    /// A driver call failed. Later jobs may succeed.
    Device,
    /// The CUDA context is broken for the rest of the process's life.
    DeviceLost,
    /// The model of [`Subjects::Dinov2`](crate::Subjects::Dinov2) is missing or cannot be read.
    NoModel,
    /// The input could not be read, the output could not be written, or a callback failed.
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
        Self { kind, message, is_gpu_full: false, source: None }
    }

    /// An error that says what `source` says, and has it as its source.
    pub(crate) fn caused(
        kind: ErrorKind,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        let error = Self::new(kind, &source);
        Self { source: Some(Arc::new(source)), ..error }
    }

    /// An I/O error met while doing `what`. One of ours that passed through a reader or a writer
    /// comes out as it went in.
    pub(crate) fn io(what: &str, error: io::Error) -> Self {
        error
            .downcast()
            .unwrap_or_else(|error| Self::caused(ErrorKind::Io(error.kind()), error).about(what))
    }

    /// For a GPU whose memory, or whose pool, is full of what others hold.
    pub(crate) fn gpu_full(message: impl fmt::Display) -> Self {
        Self { is_gpu_full: true, ..Self::new(ErrorKind::OutOfMemory, message) }
    }

    /// Whether it tells of the GPU, and says nothing of the job that met it.
    pub(crate) fn is_of_gpu(&self) -> bool {
        use ErrorKind::{Device, DeviceLost, NoDevice};
        self.is_gpu_full || matches!(self.kind, NoDevice | Device | DeviceLost)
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
    #[doc(hidden)]
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::io("cannot write the output", error)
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
