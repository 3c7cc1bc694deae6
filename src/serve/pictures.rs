//! The routes that run a job: on an upload, or on a file under the root.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH, VARY};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};

use super::Shared;
use super::folder::Original;
use super::job::{self, Accept, Parameters, Task, Worker};
use super::refusal::{Kind, Refusal, Result};
use super::upload::Upload;

/// The items of a header that is a list, which may come on several lines.
fn list(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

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
    task: Task,
    State(shared): State<Arc<Shared>>,
    request: Request,
) -> Result<Response> {
    let (head, body) = request.into_parts();
    let mut parameters = Parameters::of_query(head.uri.query())?;
    let accept = Accept::new(list(&head.headers, ACCEPT));
    let boundary = boundary(&head.headers)?;
    // Parts are copied out of their body.
    let copies = if boundary.is_some() { 2 } else { 1 };
    let Upload { bytes, rooms } = shared.uploads.read(body, copies).await?;
    run(shared, task, accept, move || {
        match boundary {
            Some(boundary) => parameters.add_parts(bytes, boundary)?,
            None => parameters.add_file(bytes),
        }
        Ok((parameters, rooms))
    })
    .await
}

pub(super) async fn of_file(
    task: Task,
    State(shared): State<Arc<Shared>>,
    path: std::result::Result<Path<File>, PathRejection>,
    head: Parts,
) -> Result<Response> {
    let Path(File { path }) = path.map_err(|error| Kind::NOT_FOUND.because(error.body_text()))?;
    let mut parameters = Parameters::of_query(head.uri.query())?;
    let accept = Accept::new(list(&head.headers, ACCEPT));
    let root = shared.settings.root.clone().unwrap_or_default();
    let original = tokio::task::spawn_blocking(move || Original::open(&root, &path)).await;
    let original = original.map_err(|error| Kind::INTERNAL.because(error))??;

    let varies = parameters.follow_accept();
    let etag = original.etag((task, head.uri.to_string(), varies.then_some(&accept)));
    let is_current = list(&head.headers, IF_NONE_MATCH)
        .any(|tag| tag == "*" || tag.trim_start_matches("W/") == etag.trim_start_matches("W/"));
    let caching = [(ETAG, etag), (CACHE_CONTROL, shared.settings.caching().to_owned())];
    if is_current {
        let vary = varies.then_some([(VARY, "Accept")]);
        return Ok((StatusCode::NOT_MODIFIED, caching, vary, ()).into_response());
    }

    shared.uploads.check_length("the file", original.length)?;
    let mut rooms = Vec::new();
    shared.uploads.add_room(original.length, &mut rooms).await?;
    let response = run(shared, task, accept, move || {
        parameters.add_file(Bytes::from(original.read()?));
        Ok((parameters, rooms))
    });
    Ok((caching, response.await?).into_response())
}

/// By name, since a host may nest the routes under parameters of its own.
#[derive(serde::Deserialize)]
pub(super) struct File {
    path: String,
}

/// Runs a job once a worker is free. `gather` runs there too, and gives the job's parameters, with
/// the memory that they have.
async fn run<M>(
    shared: Arc<Shared>,
    task: Task,
    accept: Accept,
    gather: impl FnOnce() -> Result<(Parameters, M)> + Send + 'static,
) -> Result<Response> {
    let engine = shared.engine.clone();
    let timeout = shared.settings.job_timeout();
    let work = move |cancel| {
        let (parameters, _memory) = gather()?;
        let vary = parameters.follow_accept().then_some([(VARY, "Accept")]);
        let reply = job::run(Worker::new(engine, cancel, timeout), task, parameters, &accept)?;
        Ok::<_, Refusal>((vary, reply).into_response())
    };
    shared.queue.run(work).await
}
