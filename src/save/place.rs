//! What a path really names, whether or not that exists yet.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};

/// As many symbolic links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// One spelling for each thing that can be written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// One that the process was given open, such as standard output.
    Descriptor(u32),
    /// It is absolute, and has no link and no `..` in it.
    Path(PathBuf),
}

impl Place {
    /// What `path` names.
    pub fn of(path: &Path) -> io::Result<Self> {
        let real = resolve(path)?;
        Ok(descriptor(&real).map_or(Self::Path(real), Self::Descriptor))
    }

    /// Of what is there now.
    pub fn metadata(&self) -> io::Result<Metadata> {
        match self {
            Self::Descriptor(number) => fs::metadata(format!("/dev/fd/{number}")),
            Self::Path(path) => fs::metadata(path),
        }
    }

    /// Whether it is written as it stands, where a file would be replaced.
    pub fn is_stream(&self) -> bool {
        matches!(self, Self::Descriptor(_)) || self.metadata().is_ok_and(|found| !found.is_file())
    }

    /// Opening a folder gives the right error.
    pub fn open_stream(&self) -> io::Result<File> {
        match self {
            Self::Descriptor(number) => open_descriptor(*number),
            Self::Path(path) => File::options().write(true).open(path),
        }
    }
}

/// Follows links as the system would, but for a last one that stands for a descriptor. Folders that
/// do not exist are taken as if they had been made.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    let mut rest = std::path::absolute(path)?;
    let mut links = 0;
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return Ok(real) };
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            _ => real.push(part),
        }
        rest = parts.as_path().to_owned();
        let is_descriptor = rest.as_os_str().is_empty() && descriptor(&real).is_some();
        if let (false, Ok(target)) = (is_descriptor, fs::read_link(&real)) {
            links += 1;
            if links > MAX_LINKS {
                return Err(io::Error::other("its symbolic links go round in a circle"));
            }
            real.pop();
            rest = target.join(rest);
        }
    }
}

fn descriptor(real: &Path) -> Option<u32> {
    let folder = real.parent().filter(|folder| folder.ends_with("fd"))?;
    let is_own = folder == Path::new("/dev/fd")
        || folder.starts_with(format!("/proc/{}", std::process::id()));
    real.file_name()?.to_str()?.parse().ok().filter(|_| is_own)
}

/// As files, the standard streams are not buffered twice, and keep their place in whatever they
/// were redirected to.
pub fn open_descriptor(number: u32) -> io::Result<File> {
    #[cfg(unix)]
    use std::os::fd::AsFd as Borrow;
    #[cfg(windows)]
    use std::os::windows::io::AsHandle as Borrow;

    fn duplicate(stream: impl Borrow) -> io::Result<File> {
        #[cfg(unix)]
        return stream.as_fd().try_clone_to_owned().map(File::from);
        #[cfg(windows)]
        stream.as_handle().try_clone_to_owned().map(File::from)
    }
    match number {
        0 => duplicate(io::stdin()),
        1 => duplicate(io::stdout()),
        2 => duplicate(io::stderr()),
        _ => File::options().append(true).open(format!("/dev/fd/{number}")),
    }
}
