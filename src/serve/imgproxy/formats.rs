//! The formats that imgproxy names, and how it chooses a result's.

use std::str::FromStr;

use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use file_format::FileFormat;

use crate::Format;
use crate::encode::Timing;
use crate::serve::conditions::list;
use crate::serve::job::Accept;
use crate::serve::refusal::{Kind, Result};

const NAMES: [&str; 11] =
    ["jpeg", "png", "webp", "avif", "gif", "tiff", "bmp", "ico", "svg", "heic", "jxl"];

/// One of imgproxy's formats, not all of which are written here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileKind(&'static str);

impl FromStr for FileKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let name = match text.as_str() {
            "jpg" => "jpeg",
            "apng" => "png",
            "tif" => "tiff",
            "heif" => "heic",
            name => name,
        };
        let known = NAMES.into_iter().find(|&known| known == name);
        known.map(Self).ok_or_else(|| format!("{text:?} is not one of {}", NAMES.join(", ")))
    }
}

impl FileKind {
    pub const SVG: Self = Self("svg");

    /// By its bytes, and with its media type.
    pub fn of_file(file: &[u8]) -> (Option<Self>, String) {
        let found = FileFormat::from_bytes(file);
        (found.extension().parse().ok(), found.media_type().into())
    }

    pub fn of_format(format: Format) -> Option<Self> {
        format.name().parse().ok()
    }

    pub fn format(self) -> Result<Format> {
        let unwritten =
            |_| Kind::BAD_INPUT.because(format_args!("this service does not write {}", self.0));
        self.0.parse().map_err(unwritten)
    }
}

/// The formats that a client is sent if its `Accept` names them, the better first.
#[derive(Clone, Debug, Default)]
pub struct Modern {
    /// For a URL that names no format.
    pub automatic: Vec<Format>,
    /// For any URL.
    pub enforced: Vec<Format>,
}

impl Modern {
    pub fn accepted_by(&self, request: &HeaderMap) -> Self {
        let accept = Accept::new(list(request, ACCEPT), &self.automatic);
        let accepted =
            |all: &[Format]| all.iter().copied().filter(|&it| accept.takes(it)).collect();
        Self { automatic: accepted(&self.automatic), enforced: accepted(&self.enforced) }
    }
}

pub fn holds_animation(format: Format) -> bool {
    format.facts().timing != Timing::Still && format != Format::Png
}

/// What is known of a result before its format is chosen.
pub struct Needs {
    pub source: Option<Format>,
    pub is_animated: bool,
    pub has_alpha: bool,
}

impl Needs {
    /// `preferred` is not empty.
    pub fn choose(&self, named: Option<Format>, modern: &Modern, preferred: &[Format]) -> Format {
        let moves = |format: &Format| !self.is_animated || holds_animation(*format);
        let first_of = |formats: &[Format]| formats.iter().copied().find(moves);
        if let Some(named) = named {
            return first_of(&modern.enforced).unwrap_or(named);
        }
        let shows_all =
            |format: &Format| moves(format) && !(self.has_alpha && *format == Format::Jpeg);
        first_of(&modern.automatic)
            .or(self.source.filter(|own| preferred.contains(own)))
            .or(preferred.iter().copied().find(shows_all))
            .unwrap_or(preferred[0])
    }
}
