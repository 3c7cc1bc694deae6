//! Where originals come from: a folder, the web, S3, or a source of the host's own.

mod addresses;
pub(super) mod folder;
mod own;
pub(super) mod prefix;
pub(super) mod s3;
mod web;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

pub use addresses::AddressKind;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
pub use own::Source;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex_lite::Regex;
use reqwest::Url;
use s3::S3;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};
use web::Web;

use super::Settings;
use super::refusal::{Kind, Refusal, Result};
use super::settings::invalid;
use super::upload::{Incoming, Uploads};

/// What must be escaped in a URL's path.
const IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// The schemes that need no source of the host's.
const BUILT_IN: [&str; 4] = ["local", "http", "https", "s3"];

/// An original that the service may read.
#[derive(Debug)]
pub(super) enum Location {
    /// Under the root.
    File(String),
    Web(Url),
    Object(s3::Object),
    Own {
        scheme: String,
        name: String,
    },
}

impl Location {
    /// The last name in its path.
    pub fn file_name(&self) -> String {
        let path = match self {
            Self::File(name) | Self::Own { name, .. } => name.into(),
            Self::Web(url) => percent_decode_str(url.path()).decode_utf8_lossy(),
            Self::Object(object) => (&object.key).into(),
        };
        path.rsplit('/').next().unwrap_or_default().into()
    }

    /// Its URL without any password, if it is on the web.
    pub fn public_url(&self) -> Option<Url> {
        let Self::Web(url) = self else { return None };
        let mut url = url.clone();
        url.set_username("").and(url.set_password(None)).ok().map(|()| url)
    }
}

/// An original whose headers have come.
pub(super) struct Original {
    pub headers: HeaderMap,
    /// `None` if it is the version that the conditions name.
    pub content: Option<Content>,
}

pub(super) enum Content {
    File(folder::File),
    /// With the fetch's deadline.
    Stream(Body, Instant),
}

pub(super) struct Sources {
    root: Option<PathBuf>,
    origin: Option<String>,
    allowed: Vec<Regex>,
    /// What parts a version from the name, in a URL that is not the web's. It may be empty.
    query_separator: String,
    web: Option<Web>,
    s3: Option<S3>,
    own: BTreeMap<String, Source>,
    timeout: Duration,
}

fn is_web(url: &str) -> bool {
    url.split_once("://")
        .is_some_and(|(it, _)| ["http", "https"].contains(&&*it.to_ascii_lowercase()))
}

/// An origin might follow such a name out of the folder that is allowed.
fn refuse_dots(path: &str) -> Result<()> {
    // Some servers drop what follows a semicolon.
    match path.split(['/', '\\', ';']).any(|name| name == "." || name == "..") {
        true => Err(Kind::BAD_SOURCE.because("a source's path may not have `.` or `..` as a name")),
        false => Ok(()),
    }
}

impl Sources {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        let named = || settings.origin.iter().chain(&settings.allowed_sources);
        if let Some(scheme) = settings.sources.keys().find(|it| BUILT_IN.contains(&it.as_str())) {
            return Err(invalid(format!("`{scheme}` is built in, so it cannot name a source")));
        }
        let uses_s3 = settings.s3.is_on || named().any(|url| url.starts_with("s3://"));
        let allowed = settings.allowed_sources.iter().map(|it| prefix::of_allowed_source(it));
        let sources = Self {
            root: settings.root.clone(),
            origin: settings
                .origin
                .clone()
                .map(|it| format!("{}/", it.strip_suffix('/').unwrap_or(&it))),
            allowed: allowed.collect::<io::Result<_>>()?,
            query_separator: settings.query_separator.clone(),
            web: named().next().map(|_| Web::new(settings)).transpose()?,
            s3: uses_s3.then(|| S3::new(settings)).transpose()?,
            own: settings.sources.clone(),
            timeout: settings.or_timeout(settings.fetch_timeout),
        };
        if let Some(origin) = &sources.origin {
            if is_web(origin) && origin.contains(['?', '#']) {
                return Err(invalid("the origin cannot have a query, since paths are added to it"));
            }
            sources.of_path("a/b").map_err(|it| invalid(format!("the origin: {}", it.message)))?;
        }
        Ok(sources)
    }

    /// What a route's path names: a file at the origin, or else under the root.
    pub fn of_path(&self, path: &str) -> Result<Location> {
        let Some(origin) = &self.origin else { return Ok(Location::File(path.into())) };
        refuse_dots(path)?;
        match is_web(origin) {
            true => self.locate(&format!("{origin}{}", utf8_percent_encode(path, IN_A_PATH)), ""),
            false => self.locate(&format!("{origin}{path}"), ""),
        }
    }

    /// What a client's URL names, if the allowed sources have it.
    pub fn of_url(&self, url: &str) -> Result<Location> {
        let location = self.of_operators_url(url)?;
        let normalised = if let Location::Web(url) = &location { url.as_str() } else { url };
        match self.allowed.iter().any(|prefix| prefix.is_match(normalised)) {
            true => Ok(location),
            false => {
                Err(Kind::BAD_SOURCE.because("the URL is not among this service's allowed sources"))
            }
        }
    }

    pub fn of_operators_url(&self, url: &str) -> Result<Location> {
        self.locate(url, &self.query_separator)
    }

    /// A URL of the web is escaped as usual. Any other has its name as it is.
    fn locate(&self, url: &str, query_separator: &str) -> Result<Location> {
        let refuse = |why: &str| Kind::BAD_SOURCE.because(why);
        if is_web(url) {
            let url = Url::parse(url)
                .map_err(|error| refuse(&format!("the source is no URL: {error}")))?;
            refuse_dots(&percent_decode_str(url.path()).decode_utf8_lossy())?;
            return Ok(Location::Web(url));
        }
        let (scheme, rest) = url.split_once("://").ok_or_else(|| refuse("the source is no URL"))?;
        let (name, query) = match rest.split_once(query_separator) {
            Some((name, query)) if !query_separator.is_empty() => (name, Some(query)),
            _ => (rest, None),
        };
        refuse_dots(name)?;
        match (scheme, &self.s3) {
            ("local", _) if self.root.is_some() => {
                Ok(Location::File(name.trim_start_matches('/').into()))
            }
            ("s3", Some(s3)) => s3.object(name, query).map(Location::Object),
            _ if self.own.contains_key(scheme) => {
                Ok(Location::Own { scheme: scheme.into(), name: rest.into() })
            }
            _ => Err(refuse(&format!("this service has no source for `{scheme}://`"))),
        }
    }

    /// `conditions` are the headers by which the origin may find that nothing has changed.
    pub async fn open(&self, location: &Location, conditions: HeaderMap) -> Result<Original> {
        let deadline = Instant::now() + self.timeout;
        let is_conditional = !conditions.is_empty();
        let off = || Kind::BAD_SOURCE.because("this service fetches nothing");
        let answered = async {
            let response = match location {
                Location::File(path) => return self.open_file(path.clone()).await,
                Location::Web(url) => {
                    self.web.as_ref().ok_or_else(off)?.get(url, conditions).await?
                }
                Location::Object(it) => {
                    self.s3.as_ref().ok_or_else(off)?.get(it, conditions).await?
                }
                Location::Own { scheme, name } => self.own[scheme].get(name, conditions).await,
            };
            Original::of_response(response, is_conditional, deadline)
        };
        let late = |_| Err(Kind::SLOW_ORIGIN.because("the origin took too long to answer"));
        timeout_at(deadline, answered).await.unwrap_or_else(late)
    }

    async fn open_file(&self, path: String) -> Result<Original> {
        let root = self.root.clone().unwrap_or_default();
        let file = spawn_blocking(move || folder::File::open(&root, &path)).await??;
        Ok(Original { headers: file.headers(), content: Some(Content::File(file)) })
    }
}

impl Original {
    fn of_response(response: Response, is_conditional: bool, deadline: Instant) -> Result<Self> {
        let (head, body) = response.into_parts();
        let status = head.status;
        let refusal = match status {
            StatusCode::OK | StatusCode::NON_AUTHORITATIVE_INFORMATION => {
                return Ok(Self {
                    headers: head.headers,
                    content: Some(Content::Stream(body, deadline)),
                });
            }
            StatusCode::NOT_MODIFIED if is_conditional => {
                return Ok(Self { headers: head.headers, content: None });
            }
            StatusCode::NOT_FOUND | StatusCode::GONE => {
                Kind::NOT_FOUND.because("the origin has no such file")
            }
            _ if status.is_redirection() => Kind::BAD_ORIGIN
                .because(format_args!("the origin redirects too often, or to nowhere ({status})")),
            _ => Kind::BAD_ORIGIN.because(format_args!("the origin answered {status}")),
        };
        Err(Refusal { origin_status: Some(status), ..refusal })
    }
}

impl Content {
    /// It counts against the budget of memory until it is dropped.
    pub async fn read(self, uploads: &Uploads, max_bytes: Option<u64>) -> Result<Bytes> {
        match self {
            Self::File(file) => {
                let room = uploads.room_for_file(file.length, max_bytes).await?;
                spawn_blocking(move || file.read().map(|bytes| room.holding(bytes))).await?
            }
            Self::Stream(body, deadline) => {
                uploads.read(body, Incoming::original(deadline, max_bytes)).await
            }
        }
    }
}
