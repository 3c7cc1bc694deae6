//! Works out the names of outputs, and refuses those that clash.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use frameseam::Format;
use parking_lot::Mutex;

use crate::Usage;
use crate::files::{is_standard, label};

/// Where one output goes.
#[derive(Clone)]
pub struct Target {
    pattern: PathBuf,
    /// What `{name}` stands for.
    stem: OsString,
    /// What `{width}` and `{height}` stand for, once the output has been made.
    size: Option<(u32, u32)>,
    is_in_folder: bool,
}

/// Where a job's result goes.
pub struct Destination {
    pub target: Target,
    pub format: Format,
    pub uv: Option<Target>,
}

impl Destination {
    /// `format` is the one that was asked for, if any was.
    pub fn new(target: Target, format: Option<Format>, uv: Option<&Path>) -> Result<Self, Usage> {
        if uv.and_then(format_of).is_some_and(|format| format != Format::Png) {
            return Err(Usage("--save-uv writes a 16-bit PNG, so give it a name with .png".into()));
        }
        let uv = uv.map(|uv| Target { pattern: uv.into(), is_in_folder: false, ..target.clone() });
        Ok(Self { format: target.format(format)?, target, uv })
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        [&self.target].into_iter().chain(&self.uv)
    }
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
    pub fn new(pattern: &Path, input: &Path) -> Self {
        Self { pattern: pattern.into(), stem: stem(input).into(), size: None, is_in_folder: false }
    }

    /// The file in `folder` whose name follows the pattern `name`. Its extension is that of
    /// `format`, or else the input's.
    pub fn in_folder(folder: &Path, input: &Path, name: &str, format: Option<Format>) -> Self {
        let extension = match input.extension().filter(|_| format_of(input).is_some()) {
            Some(own) if format.is_none() => own.to_string_lossy().into(),
            _ => format.unwrap_or(Format::Png).to_string().replace("jpeg", "jpg"),
        };
        Self { is_in_folder: true, ..Self::new(&folder.join(format!("{name}.{extension}")), input) }
    }

    pub fn with_extension(&self, extension: &str) -> Self {
        Self { pattern: self.pattern.with_extension(extension), ..self.clone() }
    }

    pub fn sized(&self, width: u32, height: u32) -> Self {
        Self { size: Some((width, height)), ..self.clone() }
    }

    fn mentions(&self, field: &str) -> bool {
        self.pattern.to_string_lossy().contains(field)
    }

    /// Whether its name cannot be told until the output has been made.
    pub fn awaits_size(&self) -> bool {
        self.size.is_none() && (self.mentions("{width}") || self.mentions("{height}"))
    }

    pub fn is_pattern(&self) -> bool {
        ["{name}", "{width}", "{height}"].iter().any(|field| self.mentions(field))
    }

    /// Its folders may be made if a folder or a pattern was asked for.
    pub fn makes_folders(&self) -> bool {
        self.is_in_folder || self.is_pattern() || self.is_numbered()
    }

    /// The input's name goes in last, so that it stays text.
    fn fill(&self, text: &str) -> OsString {
        let text = self.size.map_or(text.into(), |(width, height)| {
            text.replace("{width}", &width.to_string()).replace("{height}", &height.to_string())
        });
        text.split("{name}").map(OsStr::new).collect::<Vec<_>>().join(&self.stem)
    }

    pub fn path(&self) -> PathBuf {
        let fill = |part: &OsStr| part.to_str().map_or(part.into(), |text| self.fill(text));
        self.pattern.iter().map(fill).collect()
    }

    fn numbering(&self) -> Option<(&str, &str, usize)> {
        numbering(self.pattern.file_name()?.to_str()?)
    }

    pub fn is_numbered(&self) -> bool {
        self.numbering().is_some()
    }

    pub fn frame(&self, frame: usize) -> PathBuf {
        let Some((before, after, digits)) = self.numbering() else { return self.path() };
        self.path().with_file_name(self.fill(&format!("{before}{frame:0digits$}{after}")))
    }

    /// Whether one of its numbered files could be `path`, which is resolved.
    fn could_be(&self, path: &Path) -> bool {
        let Some((before, after, _)) = self.numbering() else { return false };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let frame = name
            .strip_prefix(&*self.fill(before).to_string_lossy())
            .and_then(|rest| rest.strip_suffix(&*self.fill(after).to_string_lossy())?.parse().ok());
        frame.is_some_and(|frame| resolve(&self.frame(frame)) == path)
    }

    fn format(&self, given: Option<Format>) -> Result<Format, Usage> {
        let path = self.path();
        given.or_else(|| format_of(&path)).ok_or_else(|| {
            let name = if is_standard(&path) { "standard output".into() } else { label(&path) };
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

/// The files that a run reads, and those that it has promised to its outputs.
pub struct Claims {
    /// Each file by its resolved path, with the path that was given.
    read: HashMap<PathBuf, PathBuf>,
    /// Each output by its resolved path, with its input.
    taken: Mutex<HashMap<PathBuf, PathBuf>>,
}

impl Claims {
    pub fn new<'p>(read: impl Iterator<Item = &'p Path>) -> Self {
        let files = read.filter(|path| !is_standard(path) && path.is_file());
        Self {
            read: files.map(|path| (resolve(path), path.into())).collect(),
            taken: Mutex::default(),
        }
    }

    /// Refuses a second output of one name, and an output that would replace a file that is read.
    pub fn claim(&self, input: &Path, target: &Target) -> Result<(), Usage> {
        let path = resolve(&target.frame(0));
        let name = target.path();
        let name = name.display();
        let numbered =
            || self.read.iter().find(|(path, _)| target.could_be(path)).map(|(_, given)| given);
        if let Some(given) = self.read.get(&path).or_else(|| target.is_numbered().then(numbered)?) {
            return Err(Usage(format!(
                "{name} would replace the input {}; give --overwrite if that is meant",
                given.display()
            )));
        }
        match self.taken.lock().insert(path, input.into()) {
            Some(other) if other == input => Err(Usage(format!(
                "two outputs of {} would both be {name}; name them apart, with {{width}}x{{height}} for several sizes",
                label(input)
            ))),
            Some(other) => Err(Usage(format!(
                "{} and {} would both be written to {name}; use a folder/ or {{name}}, and inputs of different names",
                label(&other),
                label(input)
            ))),
            None => Ok(()),
        }
    }
}
