//! Fills in `{name}`, `{width}`, `{height}` and `%d` in an output's name, which need not be UTF-8.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

const NAME: &str = "{name}";
const WIDTH: &str = "{width}";
const HEIGHT: &str = "{height}";

#[derive(Clone)]
pub struct Pattern {
    text: PathBuf,
    /// The input's file name, or `stdin`.
    input: PathBuf,
    /// What `{width}` and `{height}` stand for, once the output has been made.
    size: Option<(u32, u32)>,
}

/// A file's name round its `%d` or `%04d`.
struct Numbering<'a> {
    before: &'a [u8],
    digits: usize,
    after: &'a [u8],
}

fn numbering(name: &[u8]) -> Option<Numbering<'_>> {
    (0..name.len()).find_map(|at| {
        let (digits, after) = match &name[at..] {
            [b'%', b'd', after @ ..] | [b'%', b'0', b'd', after @ ..] => (0, after),
            [b'%', b'0', digit @ b'0'..=b'9', b'd', after @ ..] => (digit - b'0', after),
            _ => return None,
        };
        Some(Numbering { before: &name[..at], digits: digits.into(), after })
    })
}

fn from_bytes(bytes: Vec<u8>) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    String::from_utf8_lossy(&bytes).into_owned().into()
}

impl Pattern {
    pub fn new(text: &Path, input: &Path) -> Self {
        let name = input.file_name().filter(|_| input.as_os_str() != "-");
        Self { text: text.into(), input: name.unwrap_or("stdin".as_ref()).into(), size: None }
    }

    /// Another pattern for the same input.
    pub fn with_text(&self, text: &Path) -> Self {
        Self { text: text.into(), ..self.clone() }
    }

    pub fn text(&self) -> &Path {
        &self.text
    }

    pub fn sized(&self, width: u32, height: u32) -> Self {
        Self { size: Some((width, height)), ..self.clone() }
    }

    fn mentions(&self, field: &str) -> bool {
        self.text.to_string_lossy().contains(field)
    }

    /// Whether the name cannot be told until the output has been made.
    pub fn awaits_size(&self) -> bool {
        self.size.is_none() && (self.mentions(WIDTH) || self.mentions(HEIGHT))
    }

    pub fn has_fields(&self) -> bool {
        [NAME, WIDTH, HEIGHT].iter().any(|field| self.mentions(field))
    }

    fn numbering(&self) -> Option<Numbering<'_>> {
        numbering(self.text.file_name()?.as_encoded_bytes())
    }

    pub fn is_numbered(&self) -> bool {
        self.numbering().is_some()
    }

    /// What is filled in is not read again, so it stays text.
    fn fill_with(&self, mut rest: &[u8], name: &OsStr) -> Vec<u8> {
        let mut fields = vec![(NAME, name.as_encoded_bytes().to_vec())];
        if let Some((width, height)) = self.size {
            fields.extend(
                [(WIDTH, width), (HEIGHT, height)]
                    .map(|(field, side)| (field, side.to_string().into())),
            );
        }
        let mut filled = Vec::new();
        while !rest.is_empty() {
            let field = fields.iter().find(|(field, _)| rest.starts_with(field.as_bytes()));
            let (length, value) =
                field.map_or((1, &rest[..1]), |(field, value)| (field.len(), value));
            filled.extend_from_slice(value);
            rest = &rest[length..];
        }
        filled
    }

    fn fill(&self, text: &[u8]) -> Vec<u8> {
        self.fill_with(text, self.input.file_stem().unwrap_or_default())
    }

    /// An input such as `...gif` must not make a step to another folder. There it keeps its
    /// extension.
    fn fill_part(&self, part: &OsStr) -> OsString {
        let part = part.as_encoded_bytes();
        let filled = self.fill(part);
        from_bytes(match &filled[..] {
            b"." | b".." => self.fill_with(part, self.input.as_os_str()),
            _ => filled,
        })
    }

    /// With any `%d` still in it.
    pub fn path(&self) -> PathBuf {
        let path: PathBuf = self.text.iter().map(|part| self.fill_part(part)).collect();
        // Only a pattern that is itself `-` means standard output.
        if path.as_os_str() == "-" && self.has_fields() { "./-".into() } else { path }
    }

    pub fn frame(&self, frame: usize) -> PathBuf {
        let Some(Numbering { before, digits, after }) = self.numbering() else {
            return self.path();
        };
        let name = [self.fill(before), format!("{frame:0digits$}").into(), self.fill(after)];
        self.path().with_file_name(from_bytes(name.concat()))
    }

    /// What a frame's file name has before its number, and after it.
    pub fn around_number(&self) -> Option<[Vec<u8>; 2]> {
        self.numbering()
            .map(|Numbering { before, after, .. }| [self.fill(before), self.fill(after)])
    }
}
