//! Holds one input's outputs until all are made.
//!
//! They are written to files that have no name, so a run that fails or is killed leaves nothing.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::rc::Rc;

use crate::save::{self, Commit, Draft};
use anyhow::{Context, Result};

use super::claims::Claims;
use super::deadline::Deadline;
use super::pipe;
use super::place::{self, Place};

/// The number of outputs that get a file each, which is renamed and not copied. The rest share one,
/// since a process has a limit on open files.
const OWN_FILES: usize = 16;

pub struct Outputs<'a> {
    claims: &'a Claims,
    input: &'a Path,
    deadline: Deadline,
    held: Vec<Draft>,
    shared: Option<Rc<File>>,
    /// Whether any has gone to a stream, which cannot be undone.
    pub has_streamed: bool,
}

impl<'a> Outputs<'a> {
    pub fn new(claims: &'a Claims, input: &'a Path, deadline: Deadline) -> Self {
        Self { claims, input, deadline, held: Vec::new(), shared: None, has_streamed: false }
    }

    /// Claims an output's place, and has `write` write it.
    pub fn write<T>(
        &mut self,
        name: &Path,
        makes_folders: bool,
        write: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        let unwritable = || format!("cannot write the output: {}", name.display());
        let place = place::of_output(name).with_context(unwritable)?;
        self.claims.claim(self.input, &place, name)?;
        let path = match place {
            Place::Path(ref path) if !place.is_stream() => path.clone(),
            _ => {
                self.has_streamed = true;
                // Even opening waits, for a named pipe's other end.
                let stream = self.deadline.run(move || place.open_stream()).flatten();
                let stream = stream.with_context(unwritable)?;
                crate::video::widen_pipe(&stream);
                let mut stream = pipe::Writer::new(stream, self.deadline)?;
                let value = write(&mut stream);
                let finished = stream.finish().context("cannot write the output");
                return value.and_then(|value| finished.map(|()| value));
            }
        };
        let (file, start) = self.file_for(&path, makes_folders).with_context(unwritable)?;
        let value = write(&mut &*file);
        let part = start.map(|start| (&*file).stream_position().map(|end| start..end));
        self.held.push(Draft {
            name: name.into(),
            path,
            part: part.transpose().with_context(unwritable)?,
            file,
        });
        value
    }

    /// Also gives where the output starts, if the file is shared.
    fn file_for(
        &mut self,
        path: &Path,
        makes_folders: bool,
    ) -> io::Result<(Rc<File>, Option<u64>)> {
        save::check_writable(path)?;
        let mut folders = path.ancestors().skip(1);
        let folder = folders.find(|folder| !makes_folders || folder.exists()).unwrap_or(path);
        if self.held.len() < OWN_FILES {
            return Ok((Rc::new(save::unnamed_file(folder)?), None));
        }
        // The shared file may lie elsewhere, so it does not show that the folder is there.
        folder.metadata()?;
        let shared = match &self.shared {
            Some(shared) => shared,
            None => self.shared.insert(Rc::new(save::unnamed_file(folder)?)),
        };
        Ok((shared.clone(), Some((&**shared).stream_position()?)))
    }

    /// Puts every output in its place, or none.
    pub fn commit(mut self) -> Result<()> {
        let mut commit = Commit::begin(&self.held)?;
        if let Err(error) = self.replace_all(&mut commit) {
            return Err(match commit.undo() {
                Ok(()) => error,
                Err(stranded) => error.context(stranded),
            });
        }
        commit.finish();
        self.held.clear();
        Ok(())
    }

    fn replace_all(&self, commit: &mut Commit<'_>) -> Result<()> {
        for (number, Draft { name, path, .. }) in self.held.iter().enumerate() {
            let now =
                place::resolve(name).with_context(|| format!("cannot write {}", name.display()))?;
            if now != *path {
                anyhow::bail!(
                    "{} began to point to another file while the output was being made",
                    name.display()
                );
            }
            let place = Place::Path(now);
            self.claims.confirm(self.input, &place, name)?;
            commit.replace(number)?;
            self.claims.note_written(self.input, &place);
        }
        Ok(())
    }
}

impl Drop for Outputs<'_> {
    fn drop(&mut self) {
        self.claims.withdraw(self.held.drain(..).map(|held| Place::Path(held.path)));
    }
}
