//! Temporary files that ffmpeg can open.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use crate::runtime::{Error, Result};

pub(super) struct Scratch {
    pub file: File,
    pub path: PathBuf,
    /// On Linux it has no name of its own, so not even a kill leaves it behind.
    #[cfg(not(target_os = "linux"))]
    _name: tempfile::TempPath,
}

fn unavailable(error: io::Error) -> Error {
    Error::io("a video needs a temporary file (TMPDIR says where)", error)
}

impl Scratch {
    #[cfg(target_os = "linux")]
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().map_err(unavailable)?;
        let number = std::os::fd::AsRawFd::as_raw_fd(&file);
        Ok(Self { path: format!("/proc/{}/fd/{number}", std::process::id()).into(), file })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn new() -> Result<Self> {
        let (file, name) = tempfile::NamedTempFile::new().map_err(unavailable)?.into_parts();
        Ok(Self { file, path: name.to_path_buf(), _name: name })
    }

    pub fn bytes(&self) -> Result<u64> {
        Ok(self.file.metadata()?.len())
    }
}
