//! Originals over HTTP and HTTPS.
//!
//! An address is judged at the two places from which the client gets one to dial: in the resolver for a
//! name, and in the URL for a literal address. So a name cannot change its answer in between.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{self, HeaderMap};
use axum::response::Response;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, ClientBuilder, RequestBuilder, Url};

use super::addresses::{self, AddressKind, Refused};
use crate::serve::Settings;
use crate::serve::refusal::{Kind, Refusal, Result, causes, chain};

pub(super) struct Web {
    client: Client,
    allowed: Allowed,
}

#[derive(Clone)]
struct Allowed(Arc<[AddressKind]>);

impl Allowed {
    fn check_literal(&self, url: &Url) -> Result<(), Refused> {
        addresses::check_literal(url.host_str().unwrap_or_default(), &self.0)
    }
}

impl Resolve for Allowed {
    fn resolve(&self, name: Name) -> Resolving {
        let kinds = self.0.clone();
        Box::pin(async move {
            let check = |it: &SocketAddr| addresses::check(it.ip(), &kinds);
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let (allowed, refused): (Vec<_>, Vec<_>) = found.partition(|it| check(it).is_ok());
            if allowed.is_empty() {
                refused.iter().try_for_each(check)?;
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

impl Web {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        let allowed = Allowed(settings.allowed_addresses[..].into());
        let redirects = Policy::custom({
            let allowed = allowed.clone();
            let max = settings.max_redirects;
            move |attempt: Attempt<'_>| match allowed.check_literal(attempt.url()) {
                Err(refused) => attempt.error(refused),
                Ok(()) if attempt.previous().len() > max => attempt.stop(),
                Ok(()) => attempt.follow(),
            }
        });
        // A proxy would dial for us, out of sight. A referrer would show the next host a signed URL.
        let builder = Client::builder().no_proxy().referer(false);
        let client = build(builder.dns_resolver(allowed.clone()).redirect(redirects), settings)?;
        Ok(Self { client, allowed })
    }

    pub async fn get(&self, url: &Url, conditions: HeaderMap) -> Result<Response> {
        self.allowed.check_literal(url).map_err(|refused| Kind::BAD_SOURCE.because(refused))?;
        send(|| self.client.get(url.clone()).headers(conditions.clone())).await
    }
}

pub(super) fn build(builder: ClientBuilder, settings: &Settings) -> io::Result<Client> {
    builder
        .user_agent(&settings.user_agent)
        .build()
        .map_err(|error| io::Error::other(format!("cannot set up fetching: {}", causes(&error))))
}

pub(super) async fn send(request: impl Fn() -> RequestBuilder) -> Result<Response> {
    let sent = match request().send().await {
        // An origin may close an idle connection just as it is used again.
        Err(error) if error.is_request() && !error.is_connect() => request().send().await,
        sent => sent,
    };
    Ok(http::Response::from(sent.map_err(unreachable)?).map(Body::new))
}

/// It leaves the URL out, which may hold the operator's host or password.
fn unreachable(error: reqwest::Error) -> Refusal {
    let error = error.without_url();
    let refused = chain(&error).find_map(<dyn Error>::downcast_ref::<Refused>);
    match refused {
        Some(refused) => Kind::BAD_SOURCE.because(refused),
        None => {
            Kind::BAD_ORIGIN.because(format_args!("cannot reach the origin: {}", causes(&error)))
        }
    }
}
