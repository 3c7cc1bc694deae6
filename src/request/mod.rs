//! Turns names and values into jobs, for the program, the service and Python. All three accept,
//! refuse and warn alike, because they share this code. It does no I/O.
//!
//! 1. A [`Syntax`] lists the options of one call. It parses names and values into [`Arguments`].
//! 2. A [`Draft`] makes operations of those, and lists the files that they name.
//! 3. The front end reads each file, which gives a [`Request`].
//! 4. The front end applies that to a job on its input, and asks it which options had no effect.
//! 5. A [`Spelling`] writes the options in each message as the front end's users know them.

#![allow(missing_docs, reason = "it is no part of the library's interface")]

mod arguments;
mod describe;
mod draft;
mod engine;
mod file_type;
mod files;
mod parameter;
mod settings;
mod spelling;
mod syntax;
mod unused;

pub use arguments::Arguments;
pub use describe::{Description, default_format, uv_png};
pub use draft::{Draft, Joining, ORDER};
pub use engine::EngineOptions;
pub use file_type::FileType;
pub use files::{Attachment, FileKind};
pub use parameter::{Given, Kind, Parameter, strings};
pub use settings::Request;
pub use spelling::Spelling;
pub use syntax::{Command, Syntax};
pub use unused::Output;
