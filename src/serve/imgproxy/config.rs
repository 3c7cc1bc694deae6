//! What imgproxy's variables say of its URLs and their answers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{HeaderValue, StatusCode};
use regex_lite::Regex;
use tokio::sync::OnceCell;

use super::formats::Modern;
use super::options::Options;
use crate::Format;
use crate::serve::Shared;
use crate::serve::conditions::{Validation, digest};
use crate::serve::refusal::{Kind, Result};

pub(in crate::serve) struct Config {
    /// It is empty, or begins with a slash and does not end in one.
    pub path_prefix: String,
    pub health_path: Option<String>,
    pub(super) signature_bytes: usize,
    pub(super) trusted_signatures: Vec<String>,

    /// What parts an option's arguments.
    pub(super) separator: String,
    pub(super) defaults: Options,
    pub(super) presets: BTreeMap<String, String>,
    pub(super) takes_only_presets: bool,
    /// If it is empty, all are.
    pub(super) allowed_options: Vec<String>,
    pub(super) allows_security_options: bool,
    pub(super) takes_client_hints: bool,

    pub(super) base_url: String,
    pub(super) replacements: Vec<(Regex, String)>,
    /// Whether an encoded source is followed by a name for search engines.
    pub(super) ends_in_filename: bool,

    pub(super) processing: Processing,
    pub(super) watermark: Option<Picture>,
    pub(super) fallback: Option<Fallback>,
    pub(super) headers: Headers,
}

/// What shapes a result, and no URL can change.
#[derive(Debug)]
pub(super) struct Processing {
    pub quality: u8,
    pub modern: Modern,
    /// It is not empty.
    pub preferred: Vec<Format>,
    pub is_progressive: bool,
    pub png_colors: Option<u16>,
    pub linear_light: bool,
    pub watermark_opacity: f64,
}

pub(super) struct Headers {
    pub ttl: Duration,
    pub passes_caching_on: bool,
    pub validation: Validation,
    pub etag_buster: String,
    pub names_canonical: bool,
    pub allowed_origin: Option<HeaderValue>,
}

/// What stands in for an original that cannot be fetched.
pub(super) struct Fallback {
    pub picture: Picture,
    /// With `None` it is the error's.
    pub status: Option<StatusCode>,
    pub ttl: Duration,
}

/// A picture of the operator's. One that has a URL is fetched when it is first needed.
pub(super) struct Picture {
    /// Its URL, or a digest of it.
    pub name: String,
    pub file: OnceCell<Bytes>,
}

impl Picture {
    pub fn of_file(file: Vec<u8>) -> Self {
        Self { name: digest(&file), file: Bytes::from(file).into() }
    }

    pub fn at(url: String) -> Self {
        Self { name: url, file: OnceCell::new() }
    }

    pub async fn get(&self, what: &str, shared: &Arc<Shared>) -> Result<Bytes> {
        let fetch = async || {
            let location = shared.sources.of_operators_url(&self.name)?;
            let content = shared.sources.open(&location, Default::default()).await?.content;
            let content =
                content.ok_or_else(|| Kind::BAD_ORIGIN.because("the origin sent nothing"))?;
            // The copy gives the budget back, which is for what requests hold.
            Result::<_>::Ok(Bytes::copy_from_slice(&content.read(&shared.uploads, None).await?))
        };
        let file = self.file.get_or_try_init(fetch).await;
        file.cloned()
            .map_err(|it| Kind::INTERNAL.because(format_args!("cannot get {what}: {}", it.message)))
    }
}

impl Config {
    /// A source's URL after the first replacement that matches it, and with the base URL.
    pub(super) fn rewritten(&self, source: &str) -> String {
        let source = match self.replacements.iter().find(|(pattern, _)| pattern.is_match(source)) {
            Some((pattern, replacement)) => pattern.replace(source, replacement),
            None => source.into(),
        };
        match self.base_url.as_str() {
            base if source.starts_with(base) => source.into(),
            base if base.ends_with('/') => {
                format!("{base}{}", source.strip_prefix('/').unwrap_or(&source))
            }
            base => format!("{base}{source}"),
        }
    }
}
