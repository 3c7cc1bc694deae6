//! The one way in which files are saved: whole or not at all.
//!
//! A file is written with no name, given the owner and the mode of the one that it replaces, synced,
//! and only then renamed. [`Job::save`](crate::Job::save) does that for one file. The program uses
//! the parts, to save several together.

mod commit;
mod draft;
mod place;

use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;

pub use commit::{Commit, exit_between_commits};
pub use draft::{Draft, check_writable, unnamed_file};
pub use place::{Place, open_descriptor, resolve};

use crate::runtime::{Error, ErrorKind, Result};

/// Saves what `write` writes. A pipe or a device is written as it stands.
pub(crate) fn file<T>(name: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let unwritable =
        |error: io::Error| Error::io(&format!("cannot write {}", name.display()), error);
    let path = match Place::of(name).map_err(unwritable)? {
        place if place.is_stream() => return write(&mut place.open_stream().map_err(unwritable)?),
        _ => resolve(name).map_err(unwritable)?,
    };
    check_writable(&path).map_err(unwritable)?;
    let mut file = unnamed_file(path.parent().unwrap_or(&path)).map_err(unwritable)?;
    let value = write(&mut file)?;

    let drafts = [Draft { name: name.into(), path, file: Rc::new(file), part: None }];
    // A commit's errors name the file themselves.
    let failed = |error: io::Error| Error::caused(ErrorKind::Io(error.kind()), error);
    let mut commit = Commit::begin(&drafts).map_err(failed)?;
    commit.replace(0).map_err(failed)?;
    commit.finish();
    Ok(value)
}
