//! The headers and the statuses of imgproxy's answers.

use std::time::{Duration, SystemTime};

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, EXPIRES};
use axum::http::{HeaderMap, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::Config;
use super::options::Options;
use crate::request::FileType;
use crate::serve::Settings;
use crate::serve::conditions::list;
use crate::serve::refusal::{Kind, Refusal};
use crate::serve::settings::caching_within;

/// Proxies bound an answer's headers, and an escaped character may take 12 bytes.
const MAX_NAME_CHARACTERS: usize = 200;

/// The same error, with the status that imgproxy has for it.
pub(super) fn with_imgproxys_status(refusal: Refusal) -> Refusal {
    let status = match (refusal.kind, refusal.origin_status) {
        (_, Some(own)) if own.is_client_error() => own,
        (_, Some(own)) if own.is_server_error() => StatusCode::BAD_GATEWAY,
        (_, Some(_)) | (Kind::BAD_SOURCE, _) => StatusCode::NOT_FOUND,
        (Kind::BAD_ORIGIN, _) => StatusCode::INTERNAL_SERVER_ERROR,
        (Kind::LIMIT | Kind::BAD_OPTIONS | Kind::CANNOT_FIT, _) => StatusCode::UNPROCESSABLE_ENTITY,
        (Kind::BUSY, _) => StatusCode::TOO_MANY_REQUESTS,
        (Kind::TIMED_OUT, _) => StatusCode::SERVICE_UNAVAILABLE,
        (kind, _) => kind.status,
    };
    Refusal { kind: Kind { status, ..refusal.kind }, ..refusal }
}

/// The value of `Cache-Control`. `original` has the origin's headers.
pub(super) fn caching(
    settings: &Settings,
    config: &Config,
    ttl: Duration,
    original: &HeaderMap,
    time_left: Option<Duration>,
) -> String {
    let for_a_time = |time: Duration| match time.as_secs() {
        0 => "no-cache".into(),
        // A shared cache would give anyone what only the token's holder could ask for.
        seconds if settings.token.is_some() && settings.keys.is_empty() => {
            format!("max-age={seconds}")
        }
        seconds => format!("max-age={seconds}, public"),
    };
    let of_origin = || {
        let own = Vec::from_iter(list(original, CACHE_CONTROL)).join(", ");
        if !own.is_empty() {
            return Some(own);
        }
        let expires = httpdate::parse_http_date(original.get(EXPIRES)?.to_str().ok()?).ok()?;
        Some(for_a_time(expires.duration_since(SystemTime::now()).unwrap_or_default()))
    };
    let passed_on = config.headers.passes_caching_on.then(of_origin).flatten();
    let usual = || settings.cache_control.clone().unwrap_or_else(|| for_a_time(ttl));
    caching_within(&passed_on.unwrap_or_else(usual), time_left)
}

/// The request's headers that may change the answer.
pub(super) fn vary(config: &Config) -> Option<String> {
    let accept = (!config.processing.modern.automatic.is_empty()).then_some("Accept");
    let hints = config.takes_client_hints.then_some("Sec-CH-DPR, DPR, Sec-CH-Width, Width");
    Some(Vec::from_iter(accept.into_iter().chain(hints)).join(", ")).filter(|it| !it.is_empty())
}

/// How a browser is to save an answer.
pub(super) struct Disposition {
    is_attachment: bool,
    stem: String,
    /// The original's, with its dot.
    extension: String,
}

impl Disposition {
    /// `own_name` is the original's.
    pub fn new(options: &Options, own_name: &str) -> Self {
        let (stem, extension) = own_name.split_at(own_name.rfind('.').unwrap_or(own_name.len()));
        let stem =
            options.filename.as_deref().unwrap_or(if stem.is_empty() { "image" } else { stem });
        Self {
            is_attachment: options.is_attachment,
            stem: stem.into(),
            extension: extension.into(),
        }
    }

    /// The value of `Content-Disposition`, for an answer with these headers.
    pub fn header(&self, answer: &HeaderMap) -> String {
        let is_own = |it: &FileType| {
            answer.get(CONTENT_TYPE).is_some_and(|kind| kind == it.facts().media_type)
        };
        let made = FileType::all().find(is_own).map(|it| format!(".{}", it.facts().extension));
        let extension = made.as_ref().unwrap_or(&self.extension);
        let cut = |text: &str| text.chars().take(MAX_NAME_CHARACTERS).collect::<String>();
        let name = cut(&self.stem) + &cut(extension);
        let name = name.replace(|it: char| it.is_control() || "/\\\"".contains(it), "_");
        let kind = if self.is_attachment { "attachment" } else { "inline" };
        let in_ascii = name.replace(|it: char| !it.is_ascii(), "_");
        match name.is_ascii() {
            true => format!("{kind}; filename=\"{name}\""),
            false => {
                let escaped = utf8_percent_encode(&name, NON_ALPHANUMERIC);
                format!("{kind}; filename=\"{in_ascii}\"; filename*=UTF-8''{escaped}")
            }
        }
    }
}
