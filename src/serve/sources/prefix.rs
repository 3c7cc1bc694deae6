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

/// As [`pattern`], for URLs that have been normalised. One that ends in a host or a bucket matches
/// only that, and no longer name that begins with it.
pub(super) fn of_allowed_source(text: &str) -> io::Result<Regex> {
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    match Url::parse(text) {
        Ok(url) if matches!(scheme, "http" | "https") => pattern(url.as_str()),
        _ if !rest.is_empty() && !rest.contains('/') => pattern(&format!("{text}/")),
        _ => pattern(text),
    }
}
