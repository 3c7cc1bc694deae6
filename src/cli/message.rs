//! What the program says on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use crate::request::Spelling;
use crate::{Error, Warning};

/// A mistake on the command line, as opposed to a job that failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

impl From<Error> for Usage {
    fn from(error: Error) -> Self {
        Self(Spelling::Flags.spell(&error))
    }
}

/// Writes a line to standard error, which may be closed.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stderr().lock(), "frameseam: {line}");
}

pub fn describe_warning(warning: &Warning) -> String {
    format!("warning: {}", Spelling::Flags.spell(warning))
}

/// An error and its causes, on one line. The library's errors already name theirs.
pub fn describe_error(error: &anyhow::Error) -> String {
    let others = error.chain().take_while(|cause| !cause.is::<Error>()).map(ToString::to_string);
    let own = error.chain().find_map(|cause| cause.downcast_ref::<Error>());
    others.chain(own.map(|own| Spelling::Flags.spell(own))).collect::<Vec<_>>().join(": ")
}
