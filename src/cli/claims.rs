//! Refuses an output that would replace an input, or another output.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::message::Usage;
use super::names::Target;
use super::place::{self, Place, label};
use super::similar::SimilarNames;

/// Tells a file from every other, by whichever name it is reached: through a mount, or in other
/// letter case. A file with several links has none, since to replace one name loses nothing.
type Identity = (u64, u64);

#[cfg(unix)]
fn identity(file: &Metadata) -> Option<Identity> {
    use std::os::unix::fs::MetadataExt;
    (file.is_file() && file.nlink() == 1).then(|| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<Identity> {
    None
}

/// Files, each with the input that it is or that it is made from.
#[derive(Default)]
struct Files {
    by_place: HashMap<Place, PathBuf>,
    by_identity: HashMap<Identity, PathBuf>,
    identities: HashMap<Place, Identity>,
}

impl Files {
    fn add_identity(&mut self, place: &Place, input: &Path) {
        if let Some(identity) = place.metadata().ok().as_ref().and_then(identity) {
            self.by_identity.insert(identity, input.into());
            self.identities.insert(place.clone(), identity);
        }
    }

    fn with_identity_of(&self, place: &Place) -> Option<&PathBuf> {
        self.by_identity.get(&identity(&place.metadata().ok()?)?)
    }

    fn get(&self, place: &Place) -> Option<&PathBuf> {
        self.by_place.get(place).or_else(|| self.with_identity_of(place))
    }
}

/// The files that a run reads, and those that it writes.
pub struct Claims {
    read: Files,
    written: Mutex<Files>,
}

impl Claims {
    pub fn new<'p>(inputs: impl Iterator<Item = &'p Path>) -> Self {
        let mut read = Files::default();
        for input in inputs {
            let Ok(place) = place::of_input(input) else { continue };
            if place.metadata().is_ok_and(|found| found.is_file()) {
                read.add_identity(&place, input);
                read.by_place.insert(place, input.into());
            }
        }
        Self { read, written: Mutex::default() }
    }

    /// Before any work: refuses what the names of `outputs` already show. Each comes with its input.
    /// A path that cannot be resolved is left to fail when it is written.
    pub fn foresee(&self, outputs: &[(&Path, &Target)]) -> Result<(), Usage> {
        let mut foreseen = HashMap::new();
        let inputs = SimilarNames::new(self.read.by_place.keys());
        for &(input, target) in outputs.iter().filter(|(_, target)| !target.awaits_size()) {
            let Ok(place) = place::of_output(&target.frame(0)) else { continue };
            let name = target.path();
            self.protect_inputs(&place, &name)?;
            for frame in inputs.frames_of(target, &place) {
                if let Ok(place) = place::of_output(&target.frame(frame)) {
                    self.protect_inputs(&place, &name)?;
                }
            }
            if let Some(other) = foreseen.insert(place, input) {
                return Err(collision(other, input, &name));
            }
        }
        Ok(())
    }

    /// Takes a place for one of `input`'s outputs, which the user knows by `name`.
    pub fn claim(&self, input: &Path, place: &Place, name: &Path) -> Result<(), Usage> {
        self.protect_inputs(place, name)?;
        let mut written = self.written.lock();
        if let Some(other) = written.get(place) {
            return Err(collision(other, input, name));
        }
        written.by_place.insert(place.clone(), input.into());
        if place.is_stream() {
            // The file that it is redirected to must not be replaced.
            written.add_identity(place, input);
        }
        Ok(())
    }

    /// Just before a claimed file is put in its place, where things may have changed meanwhile.
    pub fn confirm(&self, input: &Path, place: &Place, name: &Path) -> Result<(), Usage> {
        self.protect_inputs(place, name)?;
        let written = self.written.lock();
        written.with_identity_of(place).map_or(Ok(()), |other| Err(collision(other, input, name)))
    }

    /// Once it is there.
    pub fn note_written(&self, input: &Path, place: &Place) {
        self.written.lock().add_identity(place, input);
    }

    /// Gives up the places of an input that has written nothing.
    pub fn withdraw(&self, places: impl Iterator<Item = Place>) {
        let mut written = self.written.lock();
        for place in places {
            // The numbers of its files will go to others.
            if let Some(identity) = written.identities.remove(&place) {
                written.by_identity.remove(&identity);
            }
            written.by_place.remove(&place);
        }
    }

    fn protect_inputs(&self, place: &Place, name: &Path) -> Result<(), Usage> {
        self.read.get(place).map_or(Ok(()), |given| {
            let (name, given) = (name.display(), label(given));
            Err(Usage(format!(
                "{name} would replace the input {given}; give --overwrite if that is meant"
            )))
        })
    }
}

fn collision(first: &Path, second: &Path, name: &Path) -> Usage {
    let name = name.display();
    Usage(match first == second {
        true => format!(
            "two outputs of {} would both be {name}; give them different names, with {{width}}x{{height}} for several sizes",
            label(first)
        ),
        false => format!(
            "{} and {} would both be written to {name}; use --overlay to put one on the other, or --join to make one animation. For separate outputs, give a folder/ or a pattern with {{name}}, and inputs with different names",
            label(first),
            label(second)
        ),
    })
}
