//! The routes that run a job: on an upload, or on an original that the service reads itself.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, CONTENT_TYPE, VARY};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};

use super::access::{self, Grant};
use super::conditions::{Validation, list};
use super::job::{self, Accept, Parameters};
use super::refusal::{Kind, Refusal, Result};
use super::sources::Location;
use super::stored::{self, Order};
use super::upload::Incoming;
use super::{Shared, imgproxy};
use crate::request::Command;

/// The boundary of a multipart body. Any other body is the file itself.
fn boundary(headers: &HeaderMap) -> Result<Option<String>> {
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    match multer::parse_boundary(kind.unwrap_or_default()) {
        Ok(boundary) => Ok(Some(boundary)),
        Err(error @ multer::Error::NoBoundary) => Err(Kind::BAD_REQUEST.because(error)),
        Err(_) => Ok(None),
    }
}

pub(super) async fn of_upload(
    command: Command,
    State(shared): State<Arc<Shared>>,
    request: Request,
) -> Result<Response> {
    let (head, body) = request.into_parts();
    shared.settings.require_token(&head.headers)?;
    let mut parameters = shared.presets.expand(Parameters::of_query(head.uri.query())?)?;
    let accept = Accept::new(list(&head.headers, ACCEPT), &shared.auto_formats);
    let boundary = boundary(&head.headers)?;
    // Parts are copied out of their body.
    let copies = if boundary.is_some() { 2 } else { 1 };
    let body = shared.uploads.read(body, Incoming::upload(&shared.settings, copies)).await?;
    let reply = shared.run(move |worker| {
        // The body keeps the memory of its parts too, until the job has ended.
        match boundary {
            Some(boundary) => parameters.add_parts(body.clone(), boundary)?,
            None => parameters.add_file(body.clone()),
        }
        job::run(worker, command, parameters, &accept)
    });
    Ok(reply.await?.into_response())
}

/// By name, since a host may nest the routes under parameters of its own.
#[derive(serde::Deserialize)]
pub(super) struct File {
    path: Option<String>,
}

/// `GET /COMMAND/PATH`, or `GET /COMMAND?url=URL`.
pub(super) async fn of_original(
    command: Command,
    State(shared): State<Arc<Shared>>,
    file: Result<Path<File>, PathRejection>,
    head: Parts,
) -> Result<Response> {
    let settings = &shared.settings;
    let grant = settings.admit_to_own_route(&head.uri, &head.headers)?;
    let Path(File { path }) = file.map_err(|error| Kind::NOT_FOUND.because(error.body_text()))?;
    let mut parameters = Parameters::of_query(head.uri.query())?;
    let location = match (path, parameters.take("url")?) {
        (Some(path), None) => shared.sources.of_path(&path)?,
        (None, Some(url)) => shared.sources.of_url(&url)?,
        _ => {
            return Err(Refusal::options(
                "name the original by a path or by `url`, and not by both",
            ));
        }
    };
    if parameters.take("signature")?.is_some() && settings.keys.is_empty() {
        return Err(Refusal::options("the URL has a `signature`, but this service has no key"));
    }
    let time_left = parameters.take("expires")?.as_deref().map(time_left).transpose()?;
    if settings.only_presets && grant == Grant::Anyone {
        parameters.check_only_presets()?;
    }
    if let Some(options) = imgproxy::options_of_presets(&shared, command, &mut parameters, &head)? {
        return imgproxy::answer(&shared, location, options, time_left, &head.headers).await;
    }
    let parameters = shared.presets.expand(parameters)?;
    answer(&shared, command, location, parameters, time_left, &head.headers).await
}

fn time_left(expires: &str) -> Result<Duration> {
    let seconds =
        expires.parse().map_err(|_| Refusal::options("`expires`: expected seconds since 1970"))?;
    access::time_left(seconds, Kind::FORBIDDEN)
}

async fn answer(
    shared: &Arc<Shared>,
    command: Command,
    location: Location,
    mut parameters: Parameters,
    time_left: Option<Duration>,
    request: &HeaderMap,
) -> Result<Response> {
    let settings = &shared.settings;
    let accept = Accept::new(list(request, ACCEPT), &shared.auto_formats);
    let varies = parameters.depend_on_accept();
    parameters.withholds_metadata = !settings.allow_metadata;
    let job =
        format!("{command} {parameters:?} {:?} {:?}", varies.then_some(&accept), settings.fonts);
    let validation = Validation { by_tag: true, by_date: true };
    let order = Order { location, job, max_bytes: None, validation };
    let own = shared.clone();
    let answer = stored::answer(shared, order, request, async move |file, _| {
        parameters.add_file(file);
        own.run(move |worker| job::run(worker, command, parameters, &accept)).await
    });
    let response = answer.await?.into_response(settings.caching(time_left), request);
    Ok((varies.then_some([(VARY, "Accept")]), response).into_response())
}
