//! The bearer token.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;

use super::Shared;
use super::refusal::{Kind, Result};

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

pub(super) async fn require(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    if let Some(wanted) = &shared.settings.token {
        let given = bearer(request.headers()).ok_or_else(|| {
            Kind::UNAUTHORIZED.because("this route wants the header `Authorization: Bearer TOKEN`")
        })?;
        if !bool::from(given.as_bytes().ct_eq(wanted.as_bytes())) {
            return Err(Kind::UNAUTHORIZED.because("the token is wrong"));
        }
    }
    Ok(next.run(request).await)
}
