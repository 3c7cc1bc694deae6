//! A source that a host supplies.

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

/// A source of originals of your own, such as a database. Put it in [`Settings::sources`](crate::serve::Settings::sources).
///
/// ```
/// use frameseam::serve::axum::http::StatusCode;
/// use frameseam::serve::{Settings, Source};
///
/// let albums = Source::new(|name, _conditions| async move {
///     match name.as_str() {
///         "rocket" => Ok(([("etag", "\"1\"")], &include_bytes!("../../../samples/rocket.jpg")[..])),
///         _ => Err(StatusCode::NOT_FOUND),
///     }
/// });
/// let mut settings = Settings::default();
/// settings.sources.insert("albums".into(), albums);
/// // GET /composite/rocket now reads albums://rocket.
/// settings.origin = Some("albums://".into());
/// ```
#[derive(Clone)]
pub struct Source(Arc<dyn Fn(String, HeaderMap) -> BoxFuture<'static, Response> + Send + Sync>);

impl Source {
    /// `get` answers as an origin on the web would: with 200 and the file, which may be a stream, or with
    /// 404 or another error. `ETag` and `Last-Modified` are passed on.
    ///
    /// It is given all that follows `://`, which is a client's text. It is also given any `If-None-Match`
    /// or `If-Modified-Since`, to which it may answer 304. The deadline and the limits of a fetch apply.
    pub fn new<Answer: Future<Output: IntoResponse> + Send + 'static>(
        get: impl Fn(String, HeaderMap) -> Answer + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |name, conditions| {
            get(name, conditions).map(IntoResponse::into_response).boxed()
        }))
    }

    pub(super) async fn get(&self, name: &str, conditions: HeaderMap) -> Response {
        self.0(name.into(), conditions).await
    }
}
