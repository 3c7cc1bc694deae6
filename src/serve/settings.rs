//! How a service is set up.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderValue;

use super::sources::s3::S3Settings;
use super::{AddressKind, SigningKey, Source, imgproxy};
use crate::{Engine, Format};

/// What browsers show, from the smallest files up.
const AUTO_FORMATS: [Format; 5] =
    [Format::Avif, Format::WebP, Format::Jpeg, Format::Png, Format::Gif];
/// A longer time is as good as none, and could overflow a clock.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// What a [`Service`](super::Service) admits, and how long it waits. The limits of a job and the
/// budget of memory are its engine's.
///
/// It is not `Debug`, so that the token cannot reach a log.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Quick jobs that run at once, and likewise slow ones. Default: 16 for each GPU, and 16 with none.
    pub workers: Option<u16>,
    /// Requests of either kind that may wait for a worker. Default: 64.
    pub queue: u16,
    /// Bytes of a body, or of an original. Default: 32 MiB.
    pub max_body: u64,
    /// Connections that are open at once. One more ends the one that has waited longest for its
    /// client. Default: 1,024.
    pub max_connections: usize,
    /// How long a job may run, and each of the next five that is not set. Default: 30 seconds.
    pub timeout: Duration,
    /// How long a request's headers may take to come, and so how long an idle connection is kept.
    pub header_timeout: Option<Duration>,
    /// How long its body may take.
    pub body_timeout: Option<Duration>,
    /// How long it may wait for memory to hold its body, and again for a worker.
    pub queue_timeout: Option<Duration>,
    /// How long its client may take to read the answer.
    pub write_timeout: Option<Duration>,
    /// How long an original may take to fetch, from the first connection to its last byte.
    pub fetch_timeout: Option<Duration>,
    /// How long the requests in hand may take once the service is stopped. By default only their
    /// own deadlines bound that.
    pub drain_timeout: Option<Duration>,
    /// The folder whose files a GET may resize. Default: none.
    pub root: Option<PathBuf>,
    /// The URL under which a GET's path is fetched instead, such as `https://example.com/photos/` or
    /// `s3://bucket/`. Default: none.
    pub origin: Option<String>,
    /// How the URLs may begin that a GET names by its parameter `url`. `*` stands for anything but a
    /// slash. Default: none, so that no request can name one.
    pub allowed_sources: Vec<String>,
    /// The kinds of address that may be dialled for an original, besides public ones. Default: none.
    pub allowed_addresses: Vec<AddressKind>,
    /// Sources of your own, each under the scheme of its URLs. Default: none.
    pub sources: BTreeMap<String, Source>,
    /// The `Cache-Control` of an answer to a GET. Default: `max-age=3600`, and `public` too if there is
    /// no token.
    pub cache_control: Option<String>,
    /// The bearer token that jobs and metrics want. Default: none.
    pub token: Option<String>,
    /// If there are any, a GET needs a signature by one of them or the token, and all else needs the
    /// token. Default: none.
    pub keys: Vec<SigningKey>,
    /// Queries such as `width=200&format=auto`, under the names by which the parameter `preset` asks
    /// for them. Default: none.
    pub presets: BTreeMap<String, String>,
    /// Whether a request with no token and no signature may ask for a preset and nothing else. Default: no.
    pub only_presets: bool,
    /// Names besides `localhost` that a request's `Host` and `Origin` may have; `*` allows any.
    /// Default: none. The headers are checked if any name is given. They are also checked if there is
    /// no token or key and the service runs its own listener on loopback.
    pub allowed_hosts: Vec<String>,
    /// Whether a request may have the metadata of an original, location included. Default: no.
    pub allow_metadata: bool,
    /// Whether a request may send or ask for MP4, MOV or WebM, for which it starts `ffmpeg`. Default: no.
    pub allow_video: bool,
    /// Font files for every text, in the order in which they are tried. Default: only the built-in font.
    pub fonts: Vec<PathBuf>,
    /// Whether a request may bring fonts of its own. One that is made to do harm can take gigabytes and
    /// minutes, outside every limit. Default: no.
    pub allow_font_uploads: bool,
    /// The formats that `format=auto` may answer with. Where several suit a picture and a client alike,
    /// the first is taken. Default: AVIF if the engine has a GPU, and then WebP, JPEG, PNG and GIF.
    pub auto_formats: Option<Vec<Format>>,

    // Only imgproxy's variables set the rest.
    pub(super) imgproxy: Option<Arc<imgproxy::Config>>,
    /// A bearer token that a GET needs as well as its signature.
    pub(super) secret: Option<String>,
    pub(super) s3: S3Settings,
    pub(super) max_redirects: usize,
    pub(super) user_agent: String,
    pub(super) query_separator: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            workers: None,
            queue: 64,
            max_body: 32 << 20,
            max_connections: 1024,
            timeout: Duration::from_secs(30),
            header_timeout: None,
            body_timeout: None,
            queue_timeout: None,
            write_timeout: None,
            fetch_timeout: None,
            drain_timeout: None,
            root: None,
            origin: None,
            allowed_sources: Vec::new(),
            allowed_addresses: Vec::new(),
            sources: BTreeMap::new(),
            cache_control: None,
            token: None,
            keys: Vec::new(),
            presets: BTreeMap::new(),
            only_presets: false,
            allowed_hosts: Vec::new(),
            allow_metadata: false,
            allow_video: false,
            fonts: Vec::new(),
            allow_font_uploads: false,
            auto_formats: None,
            imgproxy: None,
            secret: None,
            s3: S3Settings::default(),
            max_redirects: 10,
            user_agent: concat!("frameseam/", env!("CARGO_PKG_VERSION")).into(),
            query_separator: "?".into(),
        }
    }
}

pub(super) fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why.to_string())
}

/// The same `Cache-Control`, but that no cache keeps the answer once its URL has expired.
pub(super) fn caching_within(caching: &str, time_left: Option<Duration>) -> String {
    let Some(left) = time_left.map(|time| time.as_secs()) else { return caching.into() };
    let shortened = |directive: &str| match directive.split_once('=') {
        Some((name, _)) if name.starts_with("stale-") => None,
        Some((name @ ("max-age" | "s-maxage"), seconds)) => {
            Some(format!("{name}={}", seconds.parse().unwrap_or(0).min(left)))
        }
        _ => Some(directive.into()),
    };
    let lower = caching.to_ascii_lowercase();
    let mut directives = Vec::from_iter(lower.split(',').map(str::trim).filter_map(shortened));
    if !lower.contains("max-age") {
        directives.push(format!("max-age={left}"));
    }
    directives.join(", ")
}

impl Settings {
    /// One of the times that follow `timeout`.
    pub(super) fn or_timeout(&self, own: Option<Duration>) -> Duration {
        own.unwrap_or(self.timeout).min(LONGEST)
    }

    pub(super) fn job_timeout(&self) -> Duration {
        self.or_timeout(None)
    }

    /// `time_left` is until the URL expires.
    pub(super) fn caching(&self, time_left: Option<Duration>) -> String {
        // `public` would let a shared cache give anyone what only the token's holder could ask for.
        let usual = if self.token.is_some() { "max-age=3600" } else { "public, max-age=3600" };
        caching_within(self.cache_control.as_deref().unwrap_or(usual), time_left)
    }

    /// Whether a GET's path can name an original.
    pub(super) fn has_paths(&self) -> bool {
        self.root.is_some() || self.origin.is_some()
    }

    pub(super) fn auto_formats(&self, engine: &Engine) -> Vec<Format> {
        let has_gpu = engine.gpus().iter().any(|gpu| gpu.failure.is_none());
        // The CPU takes longer over an AVIF than over a WebP.
        let usual = AUTO_FORMATS.into_iter().filter(|&format| has_gpu || format != Format::Avif);
        self.auto_formats.clone().unwrap_or_else(|| usual.collect())
    }

    pub(super) fn checked(mut self) -> io::Result<Self> {
        // An empty prefix would match every URL.
        self.allowed_sources.retain(|prefix| !prefix.is_empty());
        let refuse = |why: &str| Err(invalid(why));
        if self.workers == Some(0) || self.max_connections == 0 {
            return refuse("a service needs at least one worker and one connection");
        }
        let is_sendable = |token: &str| token.bytes().all(|byte| byte.is_ascii_graphic());
        if self.token.as_deref().is_some_and(|token| token.is_empty() || !is_sendable(token)) {
            return refuse("the token must be printable ASCII, with no spaces, and not empty");
        }
        if let Some(name) = self.allowed_hosts.iter().find(|name| !super::hosts::is_name(name)) {
            return refuse(&format!(
                "an allowed host is a name, with no scheme or port, not `{name}`"
            ));
        }
        let is_shown = |formats: &Vec<Format>| formats.iter().all(|it| AUTO_FORMATS.contains(it));
        if self.auto_formats.as_ref().is_some_and(|it| it.is_empty() || !is_shown(it)) {
            return refuse(
                "the formats for `auto` must be one or more of avif, webp, jpeg, png and gif",
            );
        }
        if HeaderValue::from_str(&self.caching(None)).is_err() {
            return refuse("the cache control is not fit for a header");
        }
        if let Some(root) = &self.root {
            super::sources::folder::open_root(root).map_err(|error| {
                io::Error::new(error.kind(), format!("cannot open {}: {error}", root.display()))
            })?;
        }
        Ok(self)
    }
}
