//! Files that are being written and have no name yet. A failure or a kill leaves nothing of them.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The contents of a file that is not yet in its place.
#[derive(Debug)]
pub struct Draft {
    /// As the user knows it.
    pub name: PathBuf,
    /// The same, [resolved](super::resolve).
    pub path: PathBuf,
    /// From [`unnamed_file`].
    pub file: Rc<File>,
    /// Its part of a file that it shares with other drafts.
    pub part: Option<Range<u64>>,
}

impl Draft {
    /// Puts its name in an error.
    pub(super) fn blame(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name.display()))
    }

    /// For a draft with a file of its own: makes that ready to take its place.
    pub(super) fn seal(&self) -> io::Result<()> {
        inherit_access(&self.file, &self.path)?;
        self.file.sync_all()
    }

    /// Gives a sealed draft's own file the name `staged`, and says whether the system allows that.
    pub(super) fn link(&self, staged: &Path) -> bool {
        self.part.is_none() && link(&self.file, staged).is_ok()
    }

    /// Copies it to a new file, which is yet to be synced. A file that it shares is cut short before it.
    pub(super) fn move_to(&self, staged: &Path) -> io::Result<()> {
        let mut copy = File::create_new(staged)?;
        inherit_access(&copy, &self.path)?;
        let part = self.part.clone().unwrap_or(0..u64::MAX);
        let mut file = &*self.file;
        file.seek(SeekFrom::Start(part.start))?;
        io::copy(&mut file.take(part.end - part.start), &mut copy)?;
        file.set_len(part.start)
    }
}

/// Refuses a file that may not be written, since renaming would replace even that.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if path.exists() {
        File::options().append(true).open(path)?;
    }
    Ok(())
}

/// Gives `file` the owner, the group and the mode of any file at `path`.
fn inherit_access(file: &File, path: &Path) -> io::Result<()> {
    let Ok(earlier) = fs::metadata(path) else { return Ok(()) };
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and others may set only a group that they are in.
        _ = fchown(file, Some(earlier.uid()), Some(earlier.gid()))
            .or_else(|_| fchown(file, None, Some(earlier.gid())));
    }
    file.set_permissions(earlier.permissions())
}

/// A file on `folder`'s disk. Where the system allows, it can be given a name later.
pub fn unnamed_file(folder: &Path) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Mode, OFlags};
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        // `tempfile` would make it private, and such that it cannot be linked.
        if let Ok(file) = rustix::fs::open(folder, flags, Mode::from(0o666)) {
            return Ok(file.into());
        }
    }
    folder.metadata()?;
    tempfile::tempfile_in(folder)
}

#[cfg(target_os = "linux")]
fn link(file: &File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD};
    let own = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    Ok(rustix::fs::linkat(CWD, own, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
