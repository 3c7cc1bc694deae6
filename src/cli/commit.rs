//! Puts finished files in their places: all of them, or after any failure none.
//!
//! They first get names in a hidden folder beside their places. That also keeps the files that they
//! replace, until the last is in. Only a kill in those moments can leave such a folder behind.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use parking_lot::{Mutex, MutexGuard};
use tempfile::TempDir;

use crate::outputs::Held;

/// One commit runs at a time, and an interrupt waits for it.
static TURN: Mutex<()> = Mutex::new(());

pub fn handle_signals() -> anyhow::Result<()> {
    ctrlc::set_handler(|| {
        let _turn = TURN.lock();
        std::process::exit(130);
    })?;
    // A file-size limit then fails the write, and does not kill the process.
    #[cfg(unix)]
    signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::<std::sync::atomic::AtomicBool>::default(),
    )?;
    Ok(())
}

/// On `folder`'s disk. Where the system allows, it can be given a name later.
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

/// Dropping it before it is finished undoes it.
pub struct Commit {
    /// By the folder that each is in.
    hidden: HashMap<PathBuf, TempDir>,
    /// In the order that they were made.
    new_folders: Vec<PathBuf>,
    /// Each place that has been written, and where its earlier file is kept.
    replaced: Vec<(PathBuf, Option<PathBuf>)>,
    staged: usize,
    _turn: MutexGuard<'static, ()>,
}

impl Commit {
    pub fn begin() -> Self {
        let _turn = TURN.lock();
        Self {
            hidden: HashMap::new(),
            new_folders: Vec::new(),
            replaced: Vec::new(),
            staged: 0,
            _turn,
        }
    }

    fn hidden_in(&mut self, folder: &Path) -> io::Result<&Path> {
        if !self.hidden.contains_key(folder) {
            let missing: Vec<&Path> =
                folder.ancestors().take_while(|folder| !folder.exists()).collect();
            self.new_folders.extend(missing.into_iter().rev().map(Path::to_owned));
            fs::create_dir_all(folder)?;
            let hidden = tempfile::Builder::new().prefix(".frameseam-").tempdir_in(folder)?;
            self.hidden.insert(folder.into(), hidden);
        }
        Ok(self.hidden[folder].path())
    }

    /// Gives an output a hidden name. A file that it shares is cut short before it.
    pub fn stage(&mut self, Held { path, file, part, .. }: &Held) -> io::Result<PathBuf> {
        self.staged += 1;
        let number = self.staged.to_string();
        let staged = self.hidden_in(path.parent().unwrap_or(path))?.join(number);
        if part.is_some() || link(file, &staged).is_err() {
            let part = part.clone().unwrap_or(0..u64::MAX);
            let mut file = &**file;
            file.seek(SeekFrom::Start(part.start))?;
            io::copy(&mut file.take(part.end - part.start), &mut File::create_new(&staged)?)?;
            file.set_len(part.start)?;
        }
        if let Ok(existing) = fs::metadata(path) {
            fs::set_permissions(&staged, existing.permissions())?;
        }
        Ok(staged)
    }

    pub fn replace(&mut self, staged: &Path, path: &Path) -> io::Result<()> {
        let kept = path.is_file().then(|| staged.with_extension("earlier"));
        if let Some(kept) = &kept {
            // With a second name, the place is never empty.
            fs::hard_link(path, kept).or_else(|_| fs::rename(path, kept))?;
        }
        let renamed = fs::rename(staged, path);
        if renamed.is_ok() || kept.is_some() {
            self.replaced.push((path.into(), kept));
        }
        renamed
    }

    pub fn finish(mut self) {
        self.replaced.clear();
        self.new_folders.clear();
    }
}

impl Drop for Commit {
    fn drop(&mut self) {
        for (path, kept) in self.replaced.drain(..).rev() {
            match kept {
                None => drop(fs::remove_file(path)),
                Some(kept) if fs::rename(&kept, &path).is_ok() => {}
                Some(kept) => {
                    self.hidden.values_mut().for_each(|hidden| hidden.disable_cleanup(true));
                    crate::say(format_args!(
                        "what was {} is now {}",
                        path.display(),
                        kept.display()
                    ));
                }
            }
        }
        self.hidden.clear();
        self.new_folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
