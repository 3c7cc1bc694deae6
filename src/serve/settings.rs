//! How a service is set up.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use axum::http::HeaderValue;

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
    /// Bytes of a body, or of a file under `root`. Default: 32 MiB.
    pub max_body: u64,
    /// Connections that are open at once. One more ends the one that has waited longest for its
    /// client. Default: 1,024.
    pub max_connections: usize,
    /// How long a job may run, and each of the next four that is not set. Default: 30 seconds.
    pub timeout: Duration,
    /// How long a request's headers may take to come, and so how long an idle connection is kept.
    pub header_timeout: Option<Duration>,
    /// How long its body may take.
    pub body_timeout: Option<Duration>,
    /// How long it may wait for memory to hold its body, and again for a worker.
    pub queue_timeout: Option<Duration>,
    /// How long its client may take to read the answer.
    pub write_timeout: Option<Duration>,
    /// How long the requests in hand may take once the service is stopped. By default only their
    /// own deadlines bound that.
    pub drain_timeout: Option<Duration>,
    /// The folder whose files a GET may resize. Default: none.
    pub root: Option<PathBuf>,
    /// The `Cache-Control` of such an answer. Default: `max-age=3600`, and `public` too if there is
    /// no token.
    pub cache_control: Option<String>,
    /// The bearer token that jobs and metrics want. Default: none.
    pub token: Option<String>,
    /// Names besides `localhost` that a request's `Host` and `Origin` may have; `*` allows any.
    /// Default: none. The headers are checked if any name is given. They are also checked if there is
    /// no token and the service runs its own listener on loopback.
    pub allowed_hosts: Vec<String>,
    /// Whether a request may have the metadata of a file under `root`, location included. Default: no.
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
            drain_timeout: None,
            root: None,
            cache_control: None,
            token: None,
            allowed_hosts: Vec::new(),
            allow_metadata: false,
            allow_video: false,
            fonts: Vec::new(),
            allow_font_uploads: false,
            auto_formats: None,
        }
    }
}

impl Settings {
    /// One of the times that follow `timeout`.
    pub(super) fn or_timeout(&self, own: Option<Duration>) -> Duration {
        own.unwrap_or(self.timeout).min(LONGEST)
    }

    pub(super) fn job_timeout(&self) -> Duration {
        self.or_timeout(None)
    }

    pub(super) fn caching(&self) -> &str {
        // `public` would let a shared cache give anyone what only the token's holder could ask for.
        let usual = if self.token.is_some() { "max-age=3600" } else { "public, max-age=3600" };
        self.cache_control.as_deref().unwrap_or(usual)
    }

    pub(super) fn auto_formats(&self, engine: &Engine) -> Vec<Format> {
        let has_gpu = engine.gpus().iter().any(|gpu| gpu.failure.is_none());
        // The CPU takes longer over an AVIF than over a WebP.
        let usual = AUTO_FORMATS.into_iter().filter(|&format| has_gpu || format != Format::Avif);
        self.auto_formats.clone().unwrap_or_else(|| usual.collect())
    }

    pub(super) fn checked(self) -> io::Result<Self> {
        let refuse = |why: &str| Err(io::Error::new(io::ErrorKind::InvalidInput, why));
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
        if HeaderValue::from_str(self.caching()).is_err() {
            return refuse("the cache control is not fit for a header");
        }
        if let Some(root) = &self.root {
            super::folder::open_root(root).map_err(|error| {
                io::Error::new(error.kind(), format!("cannot open {}: {error}", root.display()))
            })?;
        }
        Ok(self)
    }
}
