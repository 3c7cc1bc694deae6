//! A GET of an original, in either dialect: its conditions, its fetch, and its job.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header::{CACHE_CONTROL, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};

use super::conditions::{Conditions, Validation, Validators};
use super::refusal::{Kind, Refusal, Result};
use super::reply::Reply;
use super::sources::Location;
use super::{Shared, ranges};

pub(super) struct Order {
    pub location: Location,
    /// All else that decides the answer.
    pub job: String,
    /// A limit on the original, besides the service's own.
    pub max_bytes: Option<u64>,
    pub validation: Validation,
}

#[derive(Clone)]
pub(super) struct Answer {
    /// `None` if the client has it already.
    pub reply: Option<Reply>,
    pub validators: Validators,
    /// The headers of the original.
    pub original: Arc<HeaderMap>,
}

/// `work` makes the reply of the original and its headers.
pub(super) async fn answer<Work: Future<Output = Result<Reply>> + Send>(
    shared: &Arc<Shared>,
    order: Order,
    request: &HeaderMap,
    work: impl FnOnce(Bytes, Arc<HeaderMap>) -> Work + Send + 'static,
) -> Result<Answer> {
    let Order { location, job, max_bytes, validation } = order;
    let job = format!("{location:?} {job}");
    let conditions = Conditions::new(request, &job, validation);
    let key = format!("{job} {:?}", conditions.request);
    let own = shared.clone();
    let flight = async move {
        let asked = conditions.for_origin();
        let asked_tag = asked.get(IF_NONE_MATCH).cloned();
        let mut opened = own.sources.open(&location, asked).await.map_err(of_source)?;
        // An origin need not repeat the tag with its 304.
        if let Some(tag) = asked_tag.filter(|_| opened.content.is_none()) {
            opened.headers.insert(ETAG, tag);
        }
        let validators = conditions.validators(&opened.headers);
        let original = Arc::new(opened.headers);
        let reply = match opened.content {
            Some(content) if !conditions.are_met_by(&validators)? => {
                let file = content.read(&own.uploads, max_bytes).await.map_err(of_source)?;
                Some(work(file, original.clone()).await?)
            }
            _ => None,
        };
        Ok(Answer { reply, validators, original })
    };
    shared.flights.share(key, flight).await
}

/// Marks an error of a fetch as the source's, unless the fault is the service's own.
fn of_source(refusal: Refusal) -> Refusal {
    Refusal {
        is_of_source: !matches!(refusal.kind, Kind::OUT_OF_MEMORY | Kind::INTERNAL),
        ..refusal
    }
}

impl Answer {
    /// `caching` is its `Cache-Control`, unless the picture is damaged.
    pub fn into_response(self, caching: String, request: &HeaderMap) -> Response {
        let headers = (self.validators.headers(), [(CACHE_CONTROL, caching)]);
        match self.reply {
            None => (StatusCode::NOT_MODIFIED, headers, ()).into_response(),
            Some(reply) if reply.is_damaged() => reply.into_response(),
            Some(reply) if reply.is_sent_in_ranges() => {
                let file = reply.shared_file();
                ranges::part_of((headers, reply).into_response(), file, request)
            }
            Some(reply) => (headers, reply).into_response(),
        }
    }
}
