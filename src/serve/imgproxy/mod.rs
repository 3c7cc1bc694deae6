//! imgproxy's URLs. They become parameters of `composite` and `seamcarve`, once the original's size is known.
//!
//! `url` reads one into `options`, `geometry` and `formats` say what imgproxy would make of an original,
//! and `translation` says that in the service's own parameters, which `job` runs.

mod arguments;
mod config;
mod environment;
mod formats;
mod geometry;
mod headers;
mod job;
mod options;
mod region;
mod translation;
mod url;
mod variables;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_DISPOSITION,
    CONTENT_SECURITY_POLICY, LINK, VARY,
};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};
pub(super) use config::Config;
use config::Picture;
use headers::{Disposition, with_imgproxys_status};
use job::Task;
use options::Options;
use url::Reader;

use super::Shared;
use super::access::{self, Grant};
use super::job::Parameters;
use super::refusal::{Kind, Refusal, Result};
use super::settings::invalid;
use super::sources::Location;
use super::stored::{self, Answer, Order};
use crate::Engine;
use crate::request::Command;

fn config(shared: &Shared) -> Result<&Arc<Config>> {
    shared
        .settings
        .imgproxy
        .as_ref()
        .ok_or_else(|| Kind::INTERNAL.because("imgproxy's URLs are off"))
}

/// Refuses a watermark or a fallback that is no picture, before any request needs it.
pub(super) fn check_pictures(config: &Config, engine: &Engine) -> io::Result<()> {
    let frames = |what: &str, picture: Option<&Picture>| match picture.and_then(|it| it.file.get())
    {
        Some(file) => match engine.job(&file[..]).info() {
            Ok(info) => Ok(info.delays.len()),
            Err(error) => Err(invalid(format!("{what}: {error}"))),
        },
        None => Ok(0),
    };
    if frames("the watermark", config.watermark.as_ref())? > 1 {
        return Err(invalid("the watermark is an animation, and must be a still"));
    }
    frames("the fallback image", config.fallback.as_ref().map(|it| &it.picture)).map(drop)
}

/// The route of every such URL.
pub(super) async fn route(State(shared): State<Arc<Shared>>, head: Parts) -> Result<Response> {
    let config = config(&shared)?;
    let answered = match head.method {
        Method::OPTIONS => Ok(().into_response()),
        _ => of_url(&shared, config, &head).await.map_err(with_imgproxys_status),
    };
    let sharing = config.headers.allowed_origin.clone().map(|origin| {
        ([(ACCESS_CONTROL_ALLOW_ORIGIN, origin)], [(ACCESS_CONTROL_ALLOW_METHODS, "GET, OPTIONS")])
    });
    Ok((sharing, answered).into_response())
}

async fn of_url(shared: &Arc<Shared>, config: &Config, head: &Parts) -> Result<Response> {
    let settings = &shared.settings;
    let whole = head.uri.path().trim_start_matches('/');
    let Some((signature, sent)) = whole.find('/').map(|end| whole.split_at(end)) else {
        return Err(Kind::NOT_FOUND
            .because("there is no such route; imgproxy's are /SIGNATURE/OPTIONS/SOURCE"));
    };
    let written = url::as_written(sent);
    let is_signed = || {
        config.trusted_signatures.iter().any(|trusted| access::is_same(signature, trusted))
            || [sent, &written]
                .iter()
                .any(|path| settings.has_signed(path, signature, config.signature_bytes))
    };
    let grant = settings.admit(&head.headers, is_signed)?;
    let mut reader = Reader::new(config, &head.headers)?;
    let source = reader.path(&written, grant == Grant::Trusted || settings.allow_metadata)?;
    let location = shared.sources.of_url(&source)?;
    answer(shared, location, reader.options, None, &head.headers).await
}

/// For a request to `/composite` whose `preset` is not one of the service's own, but imgproxy's.
pub(super) fn options_of_presets(
    shared: &Shared,
    command: Command,
    parameters: &mut Parameters,
    head: &Parts,
) -> Result<Option<Options>> {
    let Some(config) = &shared.settings.imgproxy else { return Ok(None) };
    let is_imgproxys = |name: &str| config.presets.contains_key(name) && !shared.presets.has(name);
    if command != Command::Composite
        || !parameters.text("preset").is_some_and(|it| it.split(',').all(is_imgproxys))
    {
        return Ok(None);
    }
    let mut reader = Reader::new(config, &head.headers)?;
    parameters
        .take("preset")?
        .unwrap_or_default()
        .split(',')
        .try_for_each(|name| reader.preset(name))?;
    for name in ["dpr", "format"] {
        if let Some(value) = parameters.take(name)? {
            let set = reader.options.set(name, arguments::Arguments::new(vec![&value]));
            set.map_err(|why| Refusal::options(format!("`{name}`: {why}")))?;
        }
    }
    match parameters.is_empty() {
        true => Ok(Some(reader.options)),
        false => Err(Refusal::options(
            "one of imgproxy's presets goes with no parameter but `dpr` and `format`",
        )),
    }
}

/// `time_left` is that of a URL which expires by other means than `options`.
pub(super) async fn answer(
    shared: &Arc<Shared>,
    location: Location,
    mut options: Options,
    time_left: Option<Duration>,
    request: &HeaderMap,
) -> Result<Response> {
    let config = config(shared)?;
    let own_time =
        options.expires.take().map(|time| access::time_left(time, Kind::NOT_FOUND)).transpose()?;
    let time_left = own_time.into_iter().chain(time_left).min();
    let disposition = Disposition::new(&options, &location.file_name());
    let canonical = location.public_url().filter(|_| config.headers.names_canonical);
    let max_bytes = Some(options.limits.file_bytes).filter(|&max| max > 0 && !options.is_raw);
    let task = Arc::new(Task::new(shared, config, options, request).await?);
    let order =
        Order { location, job: task.identity(), max_bytes, validation: config.headers.validation };
    let work = {
        let (task, shared) = (task.clone(), shared.clone());
        async move |file, headers: Arc<HeaderMap>| task.run(&shared, file, &headers).await
    };
    let respond = |answer: Answer, ttl: Duration| {
        let caching = headers::caching(&shared.settings, config, ttl, &answer.original, time_left);
        answer.into_response(caching, request)
    };
    let response = match (stored::answer(shared, order, request, work).await, &config.fallback) {
        (Ok(answer), _) => respond(answer, config.headers.ttl),
        (Err(refusal), Some(fallback)) if refusal.is_of_source && !task.is_raw() => {
            let file = fallback.picture.get("the fallback image", shared).await?;
            let original = Arc::new(HeaderMap::new());
            let reply = Some(task.run(shared, file, &original).await?);
            let response =
                respond(Answer { reply, validators: Default::default(), original }, fallback.ttl);
            let status =
                fallback.status.unwrap_or(with_imgproxys_status(refusal.clone()).kind.status);
            // The log then says why.
            (status, [("fallback-image", "1")], axum::Extension(refusal), response).into_response()
        }
        (Err(refusal), _) => return Err(refusal),
    };
    let headers = (
        [(CONTENT_DISPOSITION, disposition.header(response.headers()))],
        // An original that is sent as it is may be an SVG or a page.
        [(CONTENT_SECURITY_POLICY, "script-src 'none'")],
        headers::vary(config).map(|names| [(VARY, names)]),
        canonical.map(|url| [(LINK, format!("<{url}>; rel=\"canonical\""))]),
    );
    Ok((headers, response).into_response())
}
