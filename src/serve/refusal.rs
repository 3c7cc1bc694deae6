//! Errors, as statuses and JSON.

use std::fmt::Display;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::request::Spelling;
use crate::{Error, ErrorKind};

/// A message may quote what the client sent, but not at any length.
const MAX_CHARACTERS: usize = 1000;

pub(super) type Result<T, E = Refusal> = std::result::Result<T, E>;

type AnyError = dyn std::error::Error + 'static;

/// What went wrong, for a client to tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Kind {
    pub name: &'static str,
    pub status: StatusCode,
}

macro_rules! kinds {
    ($($kind:ident = $name:literal, $status:ident;)+) => {
        $(pub const $kind: Self = Self { name: $name, status: StatusCode::$status };)+
        pub const ALL: &[Self] = &[$(Self::$kind),+];
    };
}

impl Kind {
    kinds! {
        BAD_OPTIONS = "bad_options", BAD_REQUEST;
        CANNOT_FIT = "cannot_fit", BAD_REQUEST;
        BAD_REQUEST = "bad_request", BAD_REQUEST;
        UNAUTHORIZED = "unauthorized", UNAUTHORIZED;
        FORBIDDEN = "forbidden", FORBIDDEN;
        BAD_SOURCE = "bad_source", FORBIDDEN;
        NOT_FOUND = "not_found", NOT_FOUND;
        BAD_METHOD = "bad_method", METHOD_NOT_ALLOWED;
        NOT_ACCEPTABLE = "not_acceptable", NOT_ACCEPTABLE;
        SLOW_UPLOAD = "slow_upload", REQUEST_TIMEOUT;
        CHANGED = "changed", PRECONDITION_FAILED;
        LIMIT = "limit", PAYLOAD_TOO_LARGE;
        BAD_INPUT = "bad_input", UNPROCESSABLE_ENTITY;
        INTERNAL = "internal", INTERNAL_SERVER_ERROR;
        NO_MODEL = "no_model", NOT_IMPLEMENTED;
        BAD_ORIGIN = "bad_origin", BAD_GATEWAY;
        BUSY = "busy", SERVICE_UNAVAILABLE;
        OUT_OF_MEMORY = "out_of_memory", SERVICE_UNAVAILABLE;
        NO_SPACE = "no_space", SERVICE_UNAVAILABLE;
        DEVICE_LOST = "device_lost", SERVICE_UNAVAILABLE;
        STOPPING = "stopping", SERVICE_UNAVAILABLE;
        TIMED_OUT = "timed_out", GATEWAY_TIMEOUT;
        SLOW_ORIGIN = "slow_origin", GATEWAY_TIMEOUT;
    }

    pub fn because(self, message: impl Display) -> Refusal {
        let mut message = message.to_string();
        if let Some((end, _)) = message.char_indices().nth(MAX_CHARACTERS) {
            message.replace_range(end.., "…");
        }
        Refusal { kind: self, message, is_of_source: false, origin_status: None }
    }
}

/// An answer that is an error. It also stays in the response's extensions, for the log.
#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub kind: Kind,
    pub message: String,
    /// Whether an original could not be had.
    pub is_of_source: bool,
    /// What the origin answered, if it did.
    pub origin_status: Option<StatusCode>,
}

/// An error, and then each of its causes.
pub(super) fn chain(error: &AnyError) -> impl Iterator<Item = &AnyError> {
    std::iter::successors(Some(error), |error| error.source())
}

/// An error with its causes, as one line.
pub(super) fn causes(error: &AnyError) -> String {
    let mut texts = Vec::from_iter(chain(error).map(ToString::to_string));
    texts.dedup();
    texts.join(": ")
}

impl Refusal {
    pub fn options(message: impl Display) -> Self {
        Kind::BAD_OPTIONS.because(message)
    }

    /// Puts the name of what failed before the message.
    pub fn about(self, subject: impl Display) -> Self {
        self.kind.because(format_args!("{subject}: {}", self.message))
    }

    pub async fn no_route() -> Self {
        Kind::NOT_FOUND.because("there is no such route; /openapi.json lists them")
    }

    pub async fn no_method(method: Method) -> Self {
        Kind::BAD_METHOD.because(format_args!("this route does not take {method}"))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::BadOptions => Kind::BAD_OPTIONS,
            ErrorKind::CannotFit => Kind::CANNOT_FIT,
            ErrorKind::BadInput => Kind::BAD_INPUT,
            ErrorKind::Limit => Kind::LIMIT,
            ErrorKind::TimedOut => Kind::TIMED_OUT,
            ErrorKind::OutOfMemory => Kind::OUT_OF_MEMORY,
            ErrorKind::DeviceLost => Kind::DEVICE_LOST,
            ErrorKind::Io(StorageFull | QuotaExceeded | FileTooLarge) => {
                tracing::error!("there is no room for temporary files: {error}");
                Kind::NO_SPACE
            }
            // The library's own words are for its caller, and may have a path of the server's.
            ErrorKind::NoModel => {
                tracing::warn!("{error}");
                return Kind::NO_MODEL.because("this server lacks the model of subjects=dinov2");
            }
            ErrorKind::Cancelled
            | ErrorKind::NoDevice
            | ErrorKind::Device
            | ErrorKind::Io(_)
            | ErrorKind::Internal => Kind::INTERNAL,
        };
        kind.because(Spelling::Parameters.spell(&error))
    }
}

impl From<tokio::task::JoinError> for Refusal {
    fn from(error: tokio::task::JoinError) -> Self {
        Kind::INTERNAL.because(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = json!({ "error": self.message, "kind": self.kind.name }).to_string() + "\n";
        let headers = [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")];
        let mut response = (self.kind.status, headers, body).into_response();
        let advice = match self.kind.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        let advice = advice.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(advice);
        response.extensions_mut().insert(self);
        response
    }
}
