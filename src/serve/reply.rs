//! A job's result, as a response.

use std::borrow::Cow;

use axum::Extension;
use axum::body::Bytes;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, VARY, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};

use super::upload::Counted;
use super::warnings::header_of;
use crate::request::Spelling;
use crate::{Backend, Container, Outcome, Reservation, Warning, WarningKind};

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

/// Where a job ran. It stays in the response's extensions, for the log and the metrics.
#[derive(Clone, Copy)]
pub(super) struct Ran {
    pub backend: Backend,
    pub device: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Reply {
    /// It counts against the budget until its last byte has been written, or never will be.
    file: Bytes,
    media_type: Cow<'static, str>,
    /// Its width, height and frames, and where it was made. An original that is passed on has none.
    made: Option<([usize; 3], Ran)>,
    pub warnings: Vec<Warning>,
    pub depends_on_accept: bool,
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
        let shape = [outcome.width as usize, outcome.height as usize, outcome.frames];
        Self {
            file: Bytes::from_owner(Counted { bytes: file, _memory: share }),
            media_type: media_type.into(),
            made: Some((shape, Ran { backend: outcome.backend, device: outcome.device })),
            warnings: outcome.warnings.clone(),
            depends_on_accept: false,
        }
    }

    pub fn of_original(file: Bytes, media_type: String) -> Self {
        Self {
            file,
            media_type: media_type.into(),
            made: None,
            warnings: Vec::new(),
            depends_on_accept: false,
        }
    }

    pub fn file(&self) -> &[u8] {
        &self.file
    }

    pub fn shared_file(&self) -> Bytes {
        self.file.clone()
    }

    /// A video is, and so is an original, which may be one.
    pub fn is_sent_in_ranges(&self) -> bool {
        self.made.is_none()
            || Container::ALL.iter().any(|it| it.facts().media_type == self.media_type)
    }

    /// The same result in the file of `other`, which has been made from this one's.
    pub fn with_file_of(self, other: Self) -> Self {
        Self { file: other.file, media_type: other.media_type, ..self }
    }

    /// No cache may keep such a picture, since its file may be one that is still being written.
    pub fn is_damaged(&self) -> bool {
        self.warnings.iter().any(|warning| warning.kind == WarningKind::Damaged)
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let facts = self.made.map(|(shape, ran)| {
            let [width, height, frames] = shape.map(|number| number.to_string());
            let device = ran.device.map_or("cpu".into(), |device| format!("cuda:{device}"));
            ([(WIDTH, width), (HEIGHT, height), (FRAMES, frames), (DEVICE, device)], Extension(ran))
        });
        let spell =
            |warning: &Warning| (name_of(warning.kind), Spelling::Parameters.spell(warning));
        let warnings: Vec<_> = self.warnings.iter().map(spell).collect();
        let warnings = (!warnings.is_empty()).then(|| [(WARNINGS, header_of(&warnings))]);
        let kind = [(CONTENT_TYPE, &*self.media_type), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
        let vary = self.depends_on_accept.then_some([(VARY, "Accept")]);
        let caching = self.is_damaged().then_some([(CACHE_CONTROL, "no-store")]);
        (kind, facts, warnings, vary, caching, self.file).into_response()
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
