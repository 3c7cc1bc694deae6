//! One range of an answer's bytes. Safari plays a video only from a server that sends those.

use axum::body::{Body, Bytes};
use axum::http::header::{ACCEPT_RANGES, CONTENT_RANGE, IF_RANGE, RANGE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

/// `whole` has `file` as its body. It is sent as it is unless `request` asks for one range that lies in it.
pub(super) fn part_of(mut whole: Response, file: Bytes, request: &HeaderMap) -> Response {
    whole.headers_mut().insert(ACCEPT_RANGES, HeaderValue::from_static("bytes"));
    // Our tags are weak, so no `If-Range` can match.
    let header = request.get(RANGE).filter(|_| !request.contains_key(IF_RANGE));
    let parsed =
        header.and_then(|it| http_range_header::parse_range_header(it.to_str().ok()?).ok());
    let ranges = parsed.and_then(|ranges| ranges.validate(file.len() as u64).ok());
    let Some([range]) = ranges.as_deref() else { return whole };
    let place = format!("bytes {}-{}/{}", range.start(), range.end(), file.len());
    *whole.body_mut() = Body::from(file.slice(*range.start() as usize..=*range.end() as usize));
    (StatusCode::PARTIAL_CONTENT, [(CONTENT_RANGE, place)], whole).into_response()
}
