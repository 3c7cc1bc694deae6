//! Conditional requests, in the order of RFC 9110, section 13.2.2.
//!
//! An answer's tag is a digest of its job, a dot, and its original's own tag. So the origin can be asked
//! whether that has changed, and the service need remember nothing.

use std::time::{SystemTime, UNIX_EPOCH};

use axum::http::header::{
    ETAG, IF_MATCH, IF_MODIFIED_SINCE, IF_NONE_MATCH, IF_UNMODIFIED_SINCE, LAST_MODIFIED,
};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::response::AppendHeaders;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use httpdate::HttpDate;
use sha2::{Digest, Sha256};

use super::refusal::{Kind, Result};

const NAMES: [HeaderName; 4] = [IF_MATCH, IF_UNMODIFIED_SINCE, IF_NONE_MATCH, IF_MODIFIED_SINCE];
/// An origin's longer tag is not passed on, since proxies bound an answer's headers.
const MAX_TAG_BYTES: usize = 256;

/// The items of a header that is a list, which may come on several lines.
pub(super) fn list(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

/// A short stand-in for `bytes`, which is the same in every build.
pub(super) fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}

/// As an HTTP date, which is neither before 1970 nor in the future.
pub(super) fn date_of(time: SystemTime) -> HttpDate {
    time.min(SystemTime::now()).max(UNIX_EPOCH).into()
}

fn date(headers: &HeaderMap, name: HeaderName) -> Option<HttpDate> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

/// Which of an original's validators its answers have.
#[derive(Clone, Copy)]
pub(super) struct Validation {
    pub by_tag: bool,
    pub by_date: bool,
}

/// What a request says of the version that it has or wants.
pub(super) struct Conditions {
    pub request: HeaderMap,
    /// The digest with which this job's tags begin.
    job: String,
    validation: Validation,
}

/// What tells one version of an answer from another. The tag is weak, since the backends may differ by 2 levels.
#[derive(Clone, Default)]
pub(super) struct Validators {
    etag: Option<String>,
    modified: Option<HttpDate>,
}

impl Validators {
    pub fn headers(self) -> AppendHeaders<Vec<(HeaderName, String)>> {
        let etag = self.etag.map(|tag| (ETAG, format!("W/{tag}")));
        let modified = self.modified.map(|date| (LAST_MODIFIED, date.to_string()));
        AppendHeaders(etag.into_iter().chain(modified).collect())
    }
}

impl Conditions {
    /// `job` is all that decides the answer, but for the original's version.
    pub fn new(request: &HeaderMap, job: &str, validation: Validation) -> Self {
        let own = request.iter().filter(|(name, _)| NAMES.contains(name));
        Self {
            request: own.map(|(name, value)| (name.clone(), value.clone())).collect(),
            job: digest(format!("{} {job}", env!("CARGO_PKG_VERSION"))),
            validation,
        }
    }

    /// The original's tag, if the client has an answer that this job has made.
    fn known_original(&self) -> Option<HeaderValue> {
        list(&self.request, IF_NONE_MATCH).find_map(|tag| {
            let (job, original) = tag.trim_start_matches("W/").trim_matches('"').split_once('.')?;
            HeaderValue::from_bytes(&BASE64.decode(original).ok().filter(|_| job == self.job)?).ok()
        })
    }

    /// The headers to which an origin answers 304 only if the client's version still holds.
    pub fn for_origin(&self) -> HeaderMap {
        let has = |name: HeaderName| self.request.contains_key(name);
        let condition = if has(IF_MATCH) || has(IF_UNMODIFIED_SINCE) {
            None
        } else if has(IF_NONE_MATCH) {
            self.known_original().filter(|_| self.validation.by_tag).map(|tag| (IF_NONE_MATCH, tag))
        } else {
            let since = self.request.get(IF_MODIFIED_SINCE).filter(|_| self.validation.by_date);
            since.map(|date| (IF_MODIFIED_SINCE, date.clone()))
        };
        condition.into_iter().collect()
    }

    /// Of the answer that is made from an original with these headers.
    pub fn validators(&self, original: &HeaderMap) -> Validators {
        let tag =
            original.get(ETAG).filter(|tag| self.validation.by_tag && tag.len() <= MAX_TAG_BYTES);
        let modified = date(original, LAST_MODIFIED).filter(|_| self.validation.by_date);
        Validators {
            etag: tag.map(|tag| format!("\"{}.{}\"", self.job, BASE64.encode(tag))),
            modified: modified.map(|date| date_of(date.into())),
        }
    }

    /// Whether the client has this version already. Refuses a request that is for another only.
    pub fn are_met_by(&self, Validators { etag, modified }: &Validators) -> Result<bool> {
        // Each gives `None` if there is no such header. Every tag is weak, so `If-Match` compares weakly too.
        let matches = |name: HeaderName| {
            let is_own =
                |tag: &str| tag == "*" || Some(tag.trim_start_matches("W/")) == etag.as_deref();
            self.request.contains_key(&name).then(|| list(&self.request, name).any(is_own))
        };
        let is_unchanged_since =
            |name: HeaderName| Some((*modified)? <= date(&self.request, name)?);
        if matches(IF_MATCH).or_else(|| is_unchanged_since(IF_UNMODIFIED_SINCE)) == Some(false) {
            return Err(
                Kind::CHANGED.because("the file is not the version that the request asks for")
            );
        }
        Ok(matches(IF_NONE_MATCH)
            .or_else(|| is_unchanged_since(IF_MODIFIED_SINCE))
            .unwrap_or(false))
    }
}
