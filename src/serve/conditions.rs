//! Conditional requests, in the order of RFC 9110, section 13.2.2.

use std::time::{SystemTime, UNIX_EPOCH};

use axum::http::header::{
    ETAG, IF_MATCH, IF_MODIFIED_SINCE, IF_NONE_MATCH, IF_UNMODIFIED_SINCE, LAST_MODIFIED,
};
use axum::http::{HeaderMap, HeaderName};
use axum::response::AppendHeaders;
use httpdate::HttpDate;

use super::refusal::{Kind, Result};

/// The items of a header that is a list, which may come on several lines.
pub(super) fn list(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

/// What tells one version of an answer from another.
pub(super) struct Validators {
    etag: String,
    modified: Option<HttpDate>,
}

impl Validators {
    pub fn new(etag: String, modified: Option<SystemTime>) -> Self {
        // HTTP has no date before 1970, and an answer may not claim one in the future.
        let modified = modified.map(|time| time.min(SystemTime::now()).max(UNIX_EPOCH).into());
        Self { etag, modified }
    }

    pub fn headers(self) -> AppendHeaders<Vec<(HeaderName, String)>> {
        let modified = self.modified.map(|date| (LAST_MODIFIED, date.to_string()));
        AppendHeaders([(ETAG, self.etag)].into_iter().chain(modified).collect())
    }

    /// Whether the client has this version already. Refuses a request that is for another only.
    pub fn are_known_to(&self, request: &HeaderMap) -> Result<bool> {
        let is_wanted = self.matches(request, IF_MATCH);
        if is_wanted.or_else(|| self.is_unchanged_since(request, IF_UNMODIFIED_SINCE))
            == Some(false)
        {
            return Err(
                Kind::CHANGED.because("the file is not the version that the request asks for")
            );
        }
        let is_known = self.matches(request, IF_NONE_MATCH);
        Ok(is_known
            .or_else(|| self.is_unchanged_since(request, IF_MODIFIED_SINCE))
            .unwrap_or(false))
    }

    /// `None` if there is no such header. Every tag is weak, so `If-Match` compares weakly too.
    fn matches(&self, request: &HeaderMap, name: HeaderName) -> Option<bool> {
        let own = self.etag.trim_start_matches("W/");
        let is_own = |tag: &str| tag == "*" || tag.trim_start_matches("W/") == own;
        request.contains_key(&name).then(|| list(request, name).any(is_own))
    }

    /// `None` if there is no such header, or it holds no date.
    fn is_unchanged_since(&self, request: &HeaderMap, name: HeaderName) -> Option<bool> {
        let date: HttpDate = request.get(name)?.to_str().ok()?.parse().ok()?;
        Some(self.modified? <= date)
    }
}
