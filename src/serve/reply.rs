//! A job's result, as a response.

use std::fmt::Write;

use axum::Extension;
use axum::body::Bytes;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, VARY, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::{Backend, Outcome, Reservation, Warning, WarningKind};

/// Proxies commonly refuse a response whose headers are over 4 KiB together.
const MOST_WARNING_BYTES: usize = 2048;

const WIDTH: &str = "frameseam-width";
const HEIGHT: &str = "frameseam-height";
const FRAMES: &str = "frameseam-frames";
const DEVICE: &str = "frameseam-device";
const WARNINGS: &str = "frameseam-warnings";
/// What each header says.
pub(super) const HEADERS: [(&str, &str); 5] = [
    (WIDTH, "The width of the result's frames"),
    (HEIGHT, "Their height"),
    (FRAMES, "The number of frames in the file, or in a sheet"),
    (DEVICE, "Where the job ran: cpu, or cuda:N"),
    (WARNINGS, "If there are any, a JSON list of objects with a `kind` and a `message`"),
];

/// A warning, of a job's or of the service's own.
pub(super) struct Remark {
    pub kind: WarningKind,
    pub message: String,
}

impl From<&Warning> for Remark {
    fn from(warning: &Warning) -> Self {
        Self { kind: warning.kind(), message: warning.to_string() }
    }
}

/// Where a job ran. It stays in the response's extensions, for the log and the metrics.
#[derive(Clone, Copy)]
pub(super) struct Ran {
    pub backend: Backend,
    pub device: Option<u32>,
}

/// A file that counts against the budget until its last byte has been written, or never will be.
struct Held {
    file: Vec<u8>,
    _share: Reservation,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.file
    }
}

pub(super) struct Reply {
    file: Bytes,
    media_type: &'static str,
    /// Width, height and frames.
    shape: [usize; 3],
    ran: Ran,
    pub remarks: Vec<Remark>,
    pub follows_accept: bool,
}

impl Reply {
    /// `share` is what the job of `outcome` has reserved.
    pub fn new<T>(
        mut file: Vec<u8>,
        media_type: &'static str,
        outcome: &Outcome<T>,
        mut share: Reservation,
    ) -> Self {
        file.shrink_to_fit();
        share.shrink_to(file.len() as u64);
        Self {
            file: Bytes::from_owner(Held { file, _share: share }),
            media_type,
            shape: [outcome.width as usize, outcome.height as usize, outcome.frames],
            ran: Ran { backend: outcome.backend, device: outcome.device },
            remarks: outcome.warnings.iter().map(Remark::from).collect(),
            follows_accept: false,
        }
    }

    pub fn file(&self) -> &[u8] {
        &self.file
    }

    /// The same result in the file of `other`, which has been made from this one's.
    pub fn with_file_of(self, other: Self) -> Self {
        Self { file: other.file, media_type: other.media_type, ..self }
    }

    /// No cache may keep such a picture, since its file may be one that is still being written.
    pub fn is_damaged(&self) -> bool {
        self.remarks.iter().any(|remark| remark.kind == WarningKind::Damaged)
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let [width, height, frames] = self.shape.map(|number| number.to_string());
        let device = self.ran.device.map_or("cpu".into(), |device| format!("cuda:{device}"));
        let facts = [(WIDTH, width), (HEIGHT, height), (FRAMES, frames), (DEVICE, device)];
        let warnings = (!self.remarks.is_empty()).then(|| [(WARNINGS, header_of(&self.remarks))]);
        let kind = [(CONTENT_TYPE, self.media_type), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
        let vary = self.follows_accept.then_some([(VARY, "Accept")]);
        let caching = self.is_damaged().then_some([(CACHE_CONTROL, "no-store")]);
        (kind, facts, warnings, vary, caching, Extension(self.ran), self.file).into_response()
    }
}

fn name_of(kind: WarningKind) -> &'static str {
    match kind {
        WarningKind::Damaged => "damaged",
        WarningKind::ColoursReduced => "colours_reduced",
        WarningKind::ProtectionCrossed => "protection_crossed",
        WarningKind::EmptyMask => "empty_mask",
        WarningKind::Ignored => "ignored",
        WarningKind::GpuFailed => "gpu_failed",
        WarningKind::SubjectDamaged => "subject_damaged",
        WarningKind::FramesDropped => "frames_dropped",
        WarningKind::QualityReduced => "quality_reduced",
    }
}

/// JSON in printable ASCII. The first of each kind come first, and a last entry counts any that do
/// not fit.
fn header_of(remarks: &[Remark]) -> String {
    let earlier_alike =
        |at: usize| remarks[..at].iter().filter(|other| other.kind == remarks[at].kind).count();
    let mut order: Vec<usize> = (0..remarks.len()).collect();
    order.sort_by_cached_key(|&at| earlier_alike(at));
    let entry = |kind: &str, message: &str| ascii(&json!({ "kind": kind, "message": message }));
    let mut room = MOST_WARNING_BYTES;
    let mut entries = Vec::new();
    for Remark { kind, message } in order.into_iter().map(|at| &remarks[at]) {
        let entry = entry(name_of(*kind), message);
        if let Some(left) = room.checked_sub(entry.len() + 1) {
            room = left;
            entries.push(entry);
        }
    }
    if let left_out @ 1.. = remarks.len() - entries.len() {
        entries.push(entry("more", &format!("{left_out} more did not fit this header")));
    }
    format!("[{}]", entries.join(","))
}

fn ascii(json: &Value) -> String {
    let mut text = String::new();
    for unit in json.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => text.push(byte.into()),
            _ => _ = write!(text, "\\u{unit:04x}"),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_stay_text_and_fit_a_header() {
        let remark = |kind, message: String| Remark { kind, message };
        let odd = "é\r\nSet-Cookie: \"a\" \u{7f} 🙂";
        let mut remarks: Vec<_> =
            (0..99).map(|frame| remark(WarningKind::Damaged, format!("frame {frame}"))).collect();
        remarks.push(remark(WarningKind::Ignored, odd.into()));

        let header = header_of(&remarks);
        assert!(header.len() < 2200 && header.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        let entries: Vec<Value> = serde_json::from_str(&header).unwrap();
        assert_eq!(entries[1], json!({ "kind": "ignored", "message": odd }));
        let last = format!("{} more did not fit this header", 101 - entries.len());
        assert_eq!(entries[entries.len() - 1]["message"], last);
    }
}
