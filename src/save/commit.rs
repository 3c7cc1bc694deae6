//! Puts finished files in their places: all of them, or after any failure none.
//!
//! They first get names in a hidden folder beside their places. That also keeps the files that they
//! replace, until the last is in. Only a kill in those moments can leave such a folder behind.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::{Mutex, MutexGuard};
use tempfile::TempDir;

use super::Draft;

/// Files that are synced at the same time share the file system's wait for its journal.
const SYNCING_THREADS: usize = 16;

/// One commit runs at a time.
static TURN: Mutex<()> = Mutex::new(());

/// Ends the process, once no commit is halfway.
pub fn exit_between_commits(status: i32) -> ! {
    let _turn = TURN.lock();
    std::process::exit(status)
}

/// Dropping it before it is finished undoes it.
#[derive(Debug)]
pub struct Commit<'d> {
    drafts: &'d [Draft],
    /// Each draft's hidden name.
    staged: Vec<PathBuf>,
    /// By the folder that each is in.
    hidden: HashMap<PathBuf, TempDir>,
    /// In the order that they were made.
    new_folders: Vec<PathBuf>,
    /// Each place that has been written, and where its earlier file is kept.
    replaced: Vec<(PathBuf, Option<PathBuf>)>,
    _turn: MutexGuard<'static, ()>,
}

impl<'d> Commit<'d> {
    /// Puts every draft on the disk under a hidden name, with the owner and the mode of any file that
    /// it is to replace.
    pub fn begin(drafts: &'d [Draft]) -> io::Result<Self> {
        // This is the slow part, so it does not keep other commits waiting.
        for draft in drafts.iter().filter(|draft| draft.part.is_none()) {
            draft.seal().map_err(|error| draft.blame(error))?;
        }
        let mut commit = Self {
            drafts,
            staged: Vec::new(),
            hidden: HashMap::new(),
            new_folders: Vec::new(),
            replaced: Vec::new(),
            _turn: TURN.lock(),
        };
        let mut copies = Vec::new();
        // The last come first, so that a shared file can shrink as it is copied.
        for (number, draft) in drafts.iter().enumerate().rev() {
            let hidden = commit.hidden_in(draft.path.parent().unwrap_or(&draft.path));
            let staged = hidden.map_err(|error| draft.blame(error))?.join(number.to_string());
            if !draft.link(&staged) {
                draft.move_to(&staged).map_err(|error| draft.blame(error))?;
                copies.push(staged.clone());
            }
            commit.staged.push(staged);
        }
        commit.staged.reverse();
        sync_all(&copies).map_err(|error| drafts[0].blame(error))?;
        Ok(commit)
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

    /// Puts the draft with this number in its place.
    pub fn replace(&mut self, number: usize) -> io::Result<()> {
        let draft = &self.drafts[number];
        self.rename(&self.staged[number].clone(), &draft.path).map_err(|error| draft.blame(error))
    }

    fn rename(&mut self, staged: &Path, path: &Path) -> io::Result<()> {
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

    /// Puts the earlier files back. Any that cannot go back stays hidden, and the error says where.
    pub fn undo(&mut self) -> io::Result<()> {
        let mut stranded = Vec::new();
        for (path, kept) in self.replaced.drain(..).rev() {
            match kept {
                None => drop(fs::remove_file(path)),
                Some(kept) if fs::rename(&kept, &path).is_ok() => {}
                Some(kept) => {
                    stranded.push(format!("what was {} is now {}", path.display(), kept.display()));
                }
            }
        }
        if stranded.is_empty() {
            return Ok(());
        }
        self.hidden.values_mut().for_each(|hidden| hidden.disable_cleanup(true));
        Err(io::Error::other(stranded.join(", and ")))
    }

    /// Keeps what has been put in place.
    pub fn finish(mut self) {
        self.replaced.clear();
        self.new_folders.clear();
    }
}

fn sync_all(files: &[PathBuf]) -> io::Result<()> {
    let sync = |files: &[PathBuf]| {
        files.iter().try_for_each(|file| File::options().append(true).open(file)?.sync_all())
    };
    if files.len() <= 1 {
        return sync(files);
    }
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for share in files.chunks(files.len().div_ceil(SYNCING_THREADS)) {
            threads.push(std::thread::Builder::new().spawn_scoped(scope, move || sync(share))?);
        }
        let mut results = threads.into_iter().map(|thread| thread.join());
        results
            .try_for_each(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

impl Drop for Commit<'_> {
    fn drop(&mut self) {
        if let Err(stranded) = self.undo() {
            tracing::error!("{stranded}");
        }
        self.hidden.clear();
        self.new_folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
