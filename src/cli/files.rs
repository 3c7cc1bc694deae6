//! Writes outputs so that a failure or Ctrl-C leaves nothing behind.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use parking_lot::Mutex;

/// Temporary files and new folders that are not yet wanted. Whoever holds the lock may change them.
static UNFINISHED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn label(path: &Path) -> String {
    if is_standard(path) { "standard input".into() } else { path.display().to_string() }
}

/// A folder goes only if it is empty.
fn discard(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
}

/// Removes whatever is unfinished. A folder sorts before its contents.
fn clean_up(unfinished: &mut BTreeSet<PathBuf>) {
    std::mem::take(unfinished).iter().rev().for_each(|path| discard(path));
}

/// Cleans up when the run ends, however it ends.
pub struct CleanUp(());

impl CleanUp {
    pub fn new() -> Result<Self> {
        ctrlc::set_handler(|| {
            // The lock is kept, so that no file is made between this and the exit.
            let mut unfinished = UNFINISHED.lock();
            clean_up(&mut unfinished);
            std::process::exit(130);
        })?;
        // A file-size limit then fails the write, and does not kill the process.
        #[cfg(unix)]
        signal_hook::flag::register(
            signal_hook::consts::SIGXFSZ,
            std::sync::Arc::<std::sync::atomic::AtomicBool>::default(),
        )?;
        Ok(Self(()))
    }
}

impl Drop for CleanUp {
    fn drop(&mut self) {
        clean_up(&mut UNFINISHED.lock());
    }
}

/// Rust's `Stdout` looks for line ends in everything that it writes.
fn standard_output() -> io::Result<Box<dyn Write>> {
    #[cfg(unix)]
    return Ok(Box::new(File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?)));
    #[cfg(not(unix))]
    Ok(Box::new(io::stdout()))
}

/// One input's outputs. They appear together on [`Self::commit`], or not at all.
#[derive(Default)]
pub struct Outputs {
    /// Each temporary file and its final name.
    staged: Vec<(PathBuf, PathBuf)>,
}

impl Outputs {
    pub fn create(&mut self, path: &Path, make_folders: bool) -> io::Result<Box<dyn Write>> {
        let named =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        self.open(path, make_folders).map_err(named)
    }

    fn open(&mut self, path: &Path, make_folders: bool) -> io::Result<Box<dyn Write>> {
        if is_standard(path) {
            return standard_output();
        }
        // A device or a pipe must not be replaced; opening a folder gives the right error.
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Ok(Box::new(File::options().write(true).open(path)?));
        }
        if existing.is_some() {
            // Renaming would replace even a file that may not be written.
            File::options().append(true).open(path)?;
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let mut unfinished = UNFINISHED.lock();
        if make_folders {
            unfinished.extend(
                folder.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned),
            );
            fs::create_dir_all(folder)?;
        }
        folder.metadata()?;
        let create = |name: &Path| File::create_new(name);
        let (file, temporary) =
            tempfile::Builder::new().prefix(".frameseam-").make_in(folder, create)?.keep()?;
        unfinished.insert(temporary.clone());
        self.staged.push((temporary, path));
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Box::new(file))
    }

    pub fn commit(&mut self) -> Result<()> {
        let mut unfinished = UNFINISHED.lock();
        for (temporary, path) in &self.staged {
            fs::rename(temporary, path)
                .with_context(|| format!("cannot write {}", path.display()))?;
            unfinished.remove(temporary);
        }
        self.staged.clear();
        Ok(())
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        let mut unfinished = UNFINISHED.lock();
        for (temporary, _) in &self.staged {
            discard(temporary);
            unfinished.remove(temporary);
        }
    }
}
