//! The routes that run a job: on an upload, or on a file under the root.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE, VARY};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};

use super::conditions::{Validators, list};
use super::folder::Original;
use super::job::{self, Accept, Parameters, Worker};
use super::refusal::{Kind, Result};
use super::reply::Reply;
use super::upload::Upload;
use super::{Shared, ranges};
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
    let mut parameters = Parameters::of_query(head.uri.query())?;
    let accept = Accept::new(list(&head.headers, ACCEPT), &shared.auto_formats);
    let boundary = boundary(&head.headers)?;
    // Parts are copied out of their body.
    let copies = if boundary.is_some() { 2 } else { 1 };
    let Upload { bytes, room } = shared.uploads.read(body, copies).await?;
    let reply = run(&shared, command, accept, move || {
        match boundary {
            Some(boundary) => parameters.add_parts(bytes, boundary)?,
            None => parameters.add_file(bytes),
        }
        Ok((parameters, room))
    });
    Ok(reply.await?.into_response())
}

pub(super) async fn of_file(
    command: Command,
    State(shared): State<Arc<Shared>>,
    path: Result<Path<File>, PathRejection>,
    head: Parts,
) -> Result<Response> {
    let Path(File { path }) = path.map_err(|error| Kind::NOT_FOUND.because(error.body_text()))?;
    let mut parameters = Parameters::of_query(head.uri.query())?;
    let accept = Accept::new(list(&head.headers, ACCEPT), &shared.auto_formats);
    let root = shared.settings.root.clone().unwrap_or_default();
    let original = tokio::task::spawn_blocking(move || Original::open(&root, &path)).await;
    let original = original.map_err(|error| Kind::INTERNAL.because(error))??;

    let varies = parameters.depend_on_accept();
    parameters.withholds_metadata = !shared.settings.allow_metadata;
    let settings = (parameters.withholds_metadata, &shared.settings.fonts);
    let request = (command, head.uri.to_string(), varies.then_some(&accept), settings);
    let validators = Validators::new(original.etag(request), original.modified);
    let caching = [(CACHE_CONTROL, shared.settings.caching().to_owned())];
    if validators.are_known_to(&head.headers)? {
        let vary = varies.then_some([(VARY, "Accept")]);
        return Ok(
            (StatusCode::NOT_MODIFIED, validators.headers(), caching, vary, ()).into_response()
        );
    }

    shared.uploads.check_length("the file", original.length)?;
    let room = shared.uploads.room_for(original.length).await?;
    let reply = run(&shared, command, accept, move || {
        parameters.add_file(Bytes::from(original.read()?));
        Ok((parameters, room))
    });
    Ok(match reply.await? {
        reply if reply.is_damaged() => reply.into_response(),
        reply if reply.is_video() => {
            let file = reply.shared_file();
            ranges::part_of(
                (validators.headers(), caching, reply).into_response(),
                file,
                &head.headers,
            )
        }
        reply => (validators.headers(), caching, reply).into_response(),
    })
}

/// By name, since a host may nest the routes under parameters of its own.
#[derive(serde::Deserialize)]
pub(super) struct File {
    path: String,
}

/// Runs a job once a worker is free. `gather` runs there too, and gives the job's parameters, with
/// the memory that they have.
async fn run<M>(
    shared: &Shared,
    command: Command,
    accept: Accept,
    gather: impl FnOnce() -> Result<(Parameters, M)> + Send + 'static,
) -> Result<Reply> {
    let engine = shared.engine.clone();
    let timeout = shared.settings.job_timeout();
    let policy = shared.policy.clone();
    let work = move |turn| {
        let (parameters, _memory) = gather()?;
        job::run(Worker::new(engine, turn, timeout, policy), command, parameters, &accept)
    };
    shared.queue.run(work).await
}
