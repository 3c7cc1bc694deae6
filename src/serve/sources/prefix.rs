//! Patterns for the start of a URL, in which `*` stands for anything but a slash.

use std::io;

use regex_lite::{Regex, escape};
use reqwest::Url;

use crate::serve::settings::invalid;

/// Each `*` is a group.
pub(in crate::serve) fn pattern(text: &str) -> io::Result<Regex> {
    let pieces = Vec::from_iter(text.split('*').map(escape));
    Regex::new(&format!("^{}", pieces.join("([^/]*)"))).map_err(invalid)
}

/// A prefix that ends in a host or a bucket gets a slash, so that no longer name begins with it.
pub(in crate::serve) fn closed(prefix: &str) -> String {
    let (_, rest) = prefix.split_once("://").unwrap_or_default();
    if rest.is_empty() || rest.contains('/') { prefix.into() } else { format!("{prefix}/") }
}

/// As [`pattern`], for URLs that have been normalised.
pub(super) fn of_allowed_source(text: &str) -> io::Result<Regex> {
    match Url::parse(text) {
        Ok(url) if super::is_web(text) => pattern(url.as_str()),
        _ => pattern(&closed(text)),
    }
}
