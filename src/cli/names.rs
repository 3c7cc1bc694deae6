//! Works out where outputs go, and in which format.

use std::ops::Deref;
use std::path::Path;

use clap::builder::PossibleValue;

use crate::Format;
use crate::request::{FileType, Output};
use crate::video::Container;

use super::message::Usage;
use super::pattern::Pattern;
use super::place::{is_standard, label};

/// The extensions of files that change their format in a folder. AVIF is among them since it may be
/// an animation, which is not written. The others are not written at all.
const OTHER_PHOTOS: [&str; 4] = ["heic", "heif", "hif", "avif"];
const OTHER_VIDEOS: [&str; 5] = ["mkv", "3gp", "3g2", "f4v", "qt"];

/// Where one output goes.
#[derive(Clone)]
pub struct Target {
    pattern: Pattern,
    /// Whether the user gave only its folder.
    pub is_in_folder: bool,
    /// Whether its extension is only a guess. The input's contents will choose JPEG, PNG or MP4.
    is_guess: bool,
}

/// The names of the file types, and their other spellings, which help leaves out.
pub fn file_types() -> impl Iterator<Item = PossibleValue> {
    let others = Format::ALIASES.iter().chain(Container::ALIASES);
    let hidden = others.map(|&name| PossibleValue::new(name).hide(true));
    FileType::names().map(PossibleValue::new).chain(hidden)
}

/// Where a job's result goes.
#[derive(Clone)]
pub struct Destination {
    pub target: Target,
    pub kind: FileType,
    pub uv: Option<Target>,
    /// Whether it is a picture of the work. That gets no overlay, no other timing and no sound.
    pub is_view: bool,
}

impl Destination {
    /// `kind` is the one that was asked for, if any was.
    pub fn new(target: Target, kind: Option<FileType>, uv: Option<&Path>) -> Result<Self, Usage> {
        if uv.and_then(format_of).is_some_and(|kind| kind != FileType::PNG) {
            return Err(Usage("--save-uv writes a 16-bit PNG, so give it a name with .png".into()));
        }
        let uv = uv.map(|uv| Target {
            pattern: target.with_text(uv),
            is_in_folder: false,
            is_guess: false,
        });
        let kind = target.format(kind)?;
        if matches!(kind, FileType::Video(_)) && target.is_numbered() {
            return Err(Usage(
                "a video is one file, so its name cannot hold a frame number".into(),
            ));
        }
        Ok(Self { kind, target, uv, is_view: false })
    }

    pub fn of_view(target: Target) -> Result<Self, Usage> {
        Ok(Self { is_view: true, ..Self::new(target, None, None)? })
    }

    /// Whether its format is yet to be chosen, by [`Self::with_kind`].
    pub fn awaits_format(&self) -> bool {
        self.target.is_guess
    }

    pub fn with_kind(&self, kind: FileType) -> Self {
        let target =
            Target { is_guess: false, ..self.target.with_extension(kind.facts().extension) };
        Self { target, kind, ..self.clone() }
    }

    /// What it may turn out to be.
    pub fn outputs(&self, is_sheet: bool) -> Vec<Output> {
        let picture =
            if is_sheet || self.target.is_numbered() { Output::Stills } else { Output::File };
        match self.kind {
            FileType::Own(format) if self.awaits_format() => {
                [format, Format::Jpeg, Format::Png].map(picture).into()
            }
            FileType::Own(format) => vec![picture(format)],
            FileType::Video(container) => vec![Output::Video(container)],
        }
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        [&self.target].into_iter().chain(&self.uv)
    }
}

/// A folder that outputs go into, under names that the program makes.
pub struct Folder<'a> {
    pub path: &'a Path,
    pub format: Option<FileType>,
    pub is_lossless: bool,
}

impl Folder<'_> {
    /// The file whose name follows the pattern `name`. Unless a format is named, it has the input's.
    pub fn file(&self, input: &Path, name: &str) -> Target {
        let is_kept = |&kind: &FileType| match kind {
            FileType::JPEG => !self.is_lossless,
            _ => !has_extension(input, &OTHER_PHOTOS),
        };
        let own = format_of(input).filter(is_kept);
        match input.extension() {
            Some(extension) if self.format.is_none() && own.is_some() => {
                self.target(input, name, &extension.to_string_lossy())
            }
            _ if self.format.is_none() && has_extension(input, &OTHER_VIDEOS) => {
                self.guess(input, name, FileType::MP4)
            }
            _ => self.in_new_format(input, name),
        }
    }

    /// A numbered still for each frame.
    pub fn frames(&self, input: &Path) -> Target {
        self.in_new_format(input, "%04d")
    }

    fn in_new_format(&self, input: &Path, name: &str) -> Target {
        if let Some(kind) = self.format.or(self.is_lossless.then_some(FileType::PNG)) {
            return self.target(input, name, kind.facts().extension);
        }
        let is_photo =
            has_extension(input, &OTHER_PHOTOS) || format_of(input) == Some(FileType::JPEG);
        self.guess(input, name, if is_photo { FileType::JPEG } else { FileType::PNG })
    }

    /// A good guess lets names that would clash be refused before any work.
    fn guess(&self, input: &Path, name: &str, kind: FileType) -> Target {
        Target { is_guess: true, ..self.target(input, name, kind.facts().extension) }
    }

    fn target(&self, input: &Path, name: &str, extension: &str) -> Target {
        let pattern = self.path.join(format!("{name}.{extension}"));
        Target { is_in_folder: true, ..Target::new(&pattern, input) }
    }
}

pub fn is_folder(path: &Path) -> bool {
    path.to_string_lossy().ends_with(std::path::is_separator) || path.is_dir()
}

impl Deref for Target {
    type Target = Pattern;

    fn deref(&self) -> &Pattern {
        &self.pattern
    }
}

impl Target {
    pub fn new(pattern: &Path, input: &Path) -> Self {
        Self { pattern: Pattern::new(pattern, input), is_in_folder: false, is_guess: false }
    }

    pub fn with_extension(&self, extension: &str) -> Self {
        Self { pattern: self.with_text(&self.text().with_extension(extension)), ..*self }
    }

    pub fn sized(&self, width: u32, height: u32) -> Self {
        Self { pattern: self.pattern.sized(width, height), ..*self }
    }

    /// Its folders may be made if a folder or a pattern was asked for.
    pub fn makes_folders(&self) -> bool {
        self.is_in_folder || self.has_fields() || self.is_numbered()
    }

    fn format(&self, given: Option<FileType>) -> Result<FileType, Usage> {
        let path = self.path();
        given.or_else(|| format_of(&path)).ok_or_else(|| {
            let name = if is_standard(&path) { "standard output".into() } else { label(&path) };
            Usage(format!(
                "cannot tell the format of {name}; give --format, or an extension among {}",
                FileType::names().collect::<Vec<_>>().join(", ")
            ))
        })
    }
}

fn has_extension(path: &Path, among: &[&str]) -> bool {
    path.extension().is_some_and(|own| among.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

fn format_of(path: &Path) -> Option<FileType> {
    FileType::named(path.extension()?.to_str()?)
}
