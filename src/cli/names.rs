//! Works out the names of outputs, and refuses those that clash.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use frameseam::Format;

use crate::Usage;
use crate::files::{is_standard, label};

/// Where one output goes.
#[derive(Clone)]
pub struct Target {
    pub path: PathBuf,
    /// Its folders may be made, because a folder or a pattern was asked for.
    pub make_folders: bool,
    /// Where `%04d` stands in the file's name: the text before and after it, and its digits.
    numbering: Option<(OsString, String, usize)>,
}

pub fn is_folder(path: &Path) -> bool {
    path.to_string_lossy().ends_with(std::path::is_separator) || path.is_dir()
}

/// Finds `%d` or `%04d` in a file's name.
fn numbering(name: &str) -> Option<(&str, &str, usize)> {
    name.match_indices('%').find_map(|(at, _)| {
        let (digits, after) = name[at + 1..].split_once('d')?;
        let valid = digits.len() <= 2
            && !digits.starts_with(|c| c != '0')
            && digits.bytes().all(|digit| digit.is_ascii_digit());
        valid.then(|| (&name[..at], after, digits.parse().unwrap_or(0)))
    })
}

fn stem(input: &Path) -> &OsStr {
    input.file_stem().filter(|_| !is_standard(input)).unwrap_or("stdin".as_ref())
}

impl Target {
    /// Fills in a pattern's `{name}` from `input`, and its `{width}`.
    pub fn new(pattern: &Path, input: &Path, width: &str) -> Self {
        let Some(text) = pattern.to_str() else { return Self::plain(pattern.into(), false) };
        let fill = |text: &str| {
            text.replace("{width}", width)
                .split("{name}")
                .map(OsStr::new)
                .collect::<Vec<_>>()
                .join(stem(input))
        };
        let name = pattern.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let numbering = numbering(name).map(|(before, after, digits)| {
            (fill(before), fill(after).to_string_lossy().into(), digits)
        });
        let path = PathBuf::from(fill(text));
        Self { make_folders: path != pattern || numbering.is_some(), path, numbering }
    }

    pub fn plain(path: PathBuf, make_folders: bool) -> Self {
        Self { path, make_folders, numbering: None }
    }

    /// The file in `folder` that is named after `input`, with `suffix` added.
    pub fn in_folder(folder: &Path, input: &Path, suffix: &str, format: Option<Format>) -> Self {
        let own = input.extension().filter(|_| format.is_none() && format_of(input).is_some());
        let mut name = stem(input).to_owned();
        name.push(format!("{suffix}."));
        name.push(own.map_or_else(
            || format.unwrap_or(Format::Png).to_string().replace("jpeg", "jpg").into(),
            OsStr::to_owned,
        ));
        Self::plain(folder.join(name), true)
    }

    pub fn is_numbered(&self) -> bool {
        self.numbering.is_some()
    }

    pub fn frame(&self, frame: usize) -> PathBuf {
        let Some((before, after, digits)) = &self.numbering else { return self.path.clone() };
        let mut name = before.clone();
        name.push(format!("{frame:0digits$}{after}"));
        self.path.with_file_name(name)
    }

    /// Whether one of its numbered files could be `path`, which is resolved.
    fn could_be(&self, path: &Path) -> bool {
        let Some((before, after, _)) = &self.numbering else { return false };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let frame = name
            .strip_prefix(&*before.to_string_lossy())
            .and_then(|rest| rest.strip_suffix(after)?.parse().ok());
        frame.is_some_and(|frame| resolve(&self.frame(frame)) == path)
    }

    pub fn format(&self, given: Option<Format>) -> Result<Format, Usage> {
        given.or_else(|| format_of(&self.path)).ok_or_else(|| {
            let name =
                if is_standard(&self.path) { "standard output".into() } else { label(&self.path) };
            Usage(format!(
                "cannot tell the format of {name}; give --format, or an extension among {}",
                Format::NAMES.join(", ")
            ))
        })
    }
}

fn format_of(path: &Path) -> Option<Format> {
    path.extension()?.to_str()?.parse().ok()
}

/// One spelling for each file, even one that is yet to be made.
fn resolve(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        match (absolute.parent(), absolute.file_name()) {
            (Some(folder), Some(name)) => resolve(folder).join(name),
            _ => absolute,
        }
    })
}

/// Refuses two outputs of one name, and an output that would replace one of `read`.
pub fn check(outputs: &[(&Path, &Target)], read: &[&Path]) -> Result<(), Usage> {
    let read: HashMap<PathBuf, &Path> = read
        .iter()
        .filter(|path| !is_standard(path) && path.is_file())
        .map(|&path| (resolve(path), path))
        .collect();
    let mut taken: HashMap<PathBuf, &Path> = HashMap::new();
    for &(input, target) in outputs {
        let path = resolve(&target.frame(0));
        let name = target.path.display();
        let numbered =
            || read.iter().find(|(path, _)| target.could_be(path)).map(|(_, given)| given);
        if let Some(given) = read.get(&path).or_else(|| target.is_numbered().then(numbered)?) {
            return Err(Usage(format!(
                "{name} would replace the input {}; give --overwrite if that is meant",
                given.display()
            )));
        }
        match taken.insert(path, input) {
            Some(other) if other == input => {
                return Err(Usage(format!(
                    "two outputs of {} would both be {name}; name them apart, with {{width}} for several widths",
                    label(input)
                )));
            }
            Some(other) => {
                return Err(Usage(format!(
                    "{} and {} would both be written to {name}; use a folder/ or {{name}}, and inputs of different names",
                    label(other),
                    label(input)
                )));
            }
            None => {}
        }
    }
    Ok(())
}
