//! Finds the files that a numbered pattern could name, without trying the pattern on each.

use std::path::Path;

use super::pattern::Pattern;
use super::place::Place;

/// A folder and a name in it.
type Key<'a> = (&'a Path, Vec<u8>);

/// Some files, in two orders: by their names, and by their names backwards.
pub struct SimilarNames<'a> {
    by_start: Vec<Key<'a>>,
    by_end: Vec<Key<'a>>,
}

fn backwards(name: &[u8]) -> Vec<u8> {
    name.iter().rev().copied().collect()
}

fn key(place: &Place) -> Option<Key<'_>> {
    let Place::Path(path) = place else { return None };
    Some((path.parent()?, path.file_name()?.as_encoded_bytes().into()))
}

/// Those of the sorted `keys` that lie in `folder` and begin with `start`.
fn starting_with<'k, 'a>(keys: &'k [Key<'a>], folder: &Path, start: &[u8]) -> &'k [Key<'a>] {
    let keys = &keys[keys.partition_point(|(own, name)| (*own, &name[..]) < (folder, start))..];
    &keys[..keys.partition_point(|(own, name)| *own == folder && name.starts_with(start))]
}

impl<'a> SimilarNames<'a> {
    pub fn new(files: impl Iterator<Item = &'a Place>) -> Self {
        let mut by_start: Vec<Key<'a>> = files.filter_map(key).collect();
        let mut by_end: Vec<Key<'a>> =
            by_start.iter().map(|(folder, name)| (*folder, backwards(name))).collect();
        by_start.sort_unstable();
        by_end.sort_unstable();
        Self { by_start, by_end }
    }

    /// The frames of `pattern` whose names are among these files. `first` is its first frame's place.
    pub fn frames_of(&self, pattern: &Pattern, first: &Place) -> Vec<usize> {
        let (Some([before, after]), Some((folder, _))) = (pattern.around_number(), key(first))
        else {
            return Vec::new();
        };
        let same_start = starting_with(&self.by_start, folder, &before);
        let same_end = starting_with(&self.by_end, folder, &backwards(&after));
        let frame = |name: &[u8]| {
            let digits = name.strip_prefix(&before[..])?.strip_suffix(&after[..])?;
            str::from_utf8(digits).ok()?.parse().ok()
        };
        if same_start.len() <= same_end.len() {
            same_start.iter().filter_map(|(_, name)| frame(name)).collect()
        } else {
            same_end.iter().filter_map(|(_, name)| frame(&backwards(name))).collect()
        }
    }
}
