//! Errors, as statuses and JSON.

use std::fmt::Display;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::{Error, ErrorKind};

/// A message may quote what the client sent, but not at any length.
const MOST_CHARACTERS: usize = 1000;

pub(super) type Result<T> = std::result::Result<T, Refusal>;

/// What went wrong, for a client to tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Kind {
    pub name: &'static str,
    pub status: StatusCode,
}

impl Kind {
    pub const BAD_OPTIONS: Self = Self::new("bad_options", StatusCode::BAD_REQUEST);
    pub const BAD_REQUEST: Self = Self::new("bad_request", StatusCode::BAD_REQUEST);
    pub const UNAUTHORIZED: Self = Self::new("unauthorized", StatusCode::UNAUTHORIZED);
    pub const FORBIDDEN: Self = Self::new("forbidden", StatusCode::FORBIDDEN);
    pub const NOT_FOUND: Self = Self::new("not_found", StatusCode::NOT_FOUND);
    pub const BAD_METHOD: Self = Self::new("bad_method", StatusCode::METHOD_NOT_ALLOWED);
    pub const NOT_ACCEPTABLE: Self = Self::new("not_acceptable", StatusCode::NOT_ACCEPTABLE);
    pub const SLOW_UPLOAD: Self = Self::new("slow_upload", StatusCode::REQUEST_TIMEOUT);
    pub const CHANGED: Self = Self::new("changed", StatusCode::PRECONDITION_FAILED);
    pub const LIMIT: Self = Self::new("limit", StatusCode::PAYLOAD_TOO_LARGE);
    pub const BAD_INPUT: Self = Self::new("bad_input", StatusCode::UNPROCESSABLE_ENTITY);
    pub const INTERNAL: Self = Self::new("internal", StatusCode::INTERNAL_SERVER_ERROR);
    pub const NO_MODEL: Self = Self::new("no_model", StatusCode::NOT_IMPLEMENTED);
    pub const BUSY: Self = Self::new("busy", StatusCode::SERVICE_UNAVAILABLE);
    pub const OUT_OF_MEMORY: Self = Self::new("out_of_memory", StatusCode::SERVICE_UNAVAILABLE);
    pub const NO_SPACE: Self = Self::new("no_space", StatusCode::SERVICE_UNAVAILABLE);
    pub const DEVICE_LOST: Self = Self::new("device_lost", StatusCode::SERVICE_UNAVAILABLE);
    pub const STOPPING: Self = Self::new("stopping", StatusCode::SERVICE_UNAVAILABLE);
    pub const TIMED_OUT: Self = Self::new("timed_out", StatusCode::GATEWAY_TIMEOUT);

    pub const ALL: [Self; 19] = [
        Self::BAD_OPTIONS,
        Self::BAD_REQUEST,
        Self::UNAUTHORIZED,
        Self::FORBIDDEN,
        Self::NOT_FOUND,
        Self::BAD_METHOD,
        Self::NOT_ACCEPTABLE,
        Self::SLOW_UPLOAD,
        Self::CHANGED,
        Self::LIMIT,
        Self::BAD_INPUT,
        Self::INTERNAL,
        Self::NO_MODEL,
        Self::BUSY,
        Self::OUT_OF_MEMORY,
        Self::NO_SPACE,
        Self::DEVICE_LOST,
        Self::STOPPING,
        Self::TIMED_OUT,
    ];

    const fn new(name: &'static str, status: StatusCode) -> Self {
        Self { name, status }
    }

    pub fn because(self, message: impl Display) -> Refusal {
        let mut message = message.to_string();
        if let Some((end, _)) = message.char_indices().nth(MOST_CHARACTERS) {
            message.replace_range(end.., "…");
        }
        Refusal { kind: self, message }
    }
}

/// An answer that is an error. It also stays in the response's extensions, for the log.
#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub kind: Kind,
    pub message: String,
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
            ErrorKind::Io(_) if error.to_string().contains("model.safetensors") => {
                tracing::warn!("{error}");
                return Kind::NO_MODEL.because("this server lacks the model of subjects=dinov2");
            }
            _ => Kind::INTERNAL,
        };
        kind.because(error)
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
