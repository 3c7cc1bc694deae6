//! Paths on the command line, where `-` is a standard stream.

use std::io;
use std::path::{Path, PathBuf};

pub use crate::save::{Place, open_descriptor, resolve};

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn label(path: &Path) -> String {
    if is_standard(path) { "standard input".into() } else { path.display().to_string() }
}

pub fn of_input(path: &Path) -> io::Result<Place> {
    if is_standard(path) { Ok(Place::Descriptor(0)) } else { Place::of(path) }
}

pub fn of_output(path: &Path) -> io::Result<Place> {
    if is_standard(path) { Ok(Place::Descriptor(1)) } else { Place::of(path) }
}

/// The way from one resolved folder to a resolved file.
pub fn relative(file: &Path, folder: &Path) -> PathBuf {
    let shared = file.iter().zip(folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    up.chain(file.iter().skip(shared)).collect()
}
