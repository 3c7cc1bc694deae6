//! Keeps other sites' pages away from a service that has no token.
//!
//! A browser lets any page send requests to loopback. By pointing its own name at loopback, a page
//! can read the answers too. Either way the request carries the page's name, in `Origin` or in `Host`.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AsHeaderName, HOST, ORIGIN, REFERER};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri};
use axum::middleware::Next;
use axum::response::Response;

use super::Shared;
use super::refusal::{Kind, Result};

const ANY: &str = "*";

/// In the extensions of a request whose listener is bound to loopback.
#[derive(Clone, Copy)]
pub(super) struct OnLoopback;

/// Whether it can stand among the allowed hosts.
pub(super) fn is_name(name: &str) -> bool {
    name == ANY || name.parse::<Authority>().is_ok_and(|authority| authority.host() == name)
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

fn is_loopback(host: &str) -> bool {
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    host == "localhost"
        || host.ends_with(".localhost")
        || address(&host).is_some_and(|address| address.to_canonical().is_loopback())
}

fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<String> {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

fn authority_of(url: &str) -> Option<Authority> {
    url.parse::<Uri>().ok().filter(|url| url.scheme().is_some())?.authority().cloned()
}

struct Allowed<'s> {
    names: &'s [String],
    is_on_loopback: bool,
}

impl Allowed<'_> {
    fn names(&self, authority: &Authority) -> bool {
        self.names.iter().any(|name| name.eq_ignore_ascii_case(authority.host()))
    }

    fn trusts(&self, page: &Authority) -> bool {
        is_loopback(page.host()) || self.names(page)
    }

    /// A bare address is no page's own name, and health checks come by one.
    fn answers_as(&self, host: &Authority) -> bool {
        self.trusts(host) || !self.is_on_loopback && address(host.host()).is_some()
    }

    fn check(&self, headers: &HeaderMap) -> Result<()> {
        let refuse = |what: &str| {
            Err(Kind::FORBIDDEN.because(format_args!(
                "{what} is not allowed; the service's --allow-host names those that are"
            )))
        };
        let given_host = text(headers, HOST);
        let host: Option<Authority> = given_host.as_ref().and_then(|host| host.parse().ok());
        if let Some(given) =
            given_host.filter(|_| !host.as_ref().is_some_and(|it| self.answers_as(it)))
        {
            return refuse(&format!("the host `{given}`"));
        }
        if let Some(origin) = text(headers, ORIGIN) {
            let is_allowed = |page: Authority| self.trusts(&page) || Some(page) == host;
            return match authority_of(&origin).is_some_and(is_allowed) {
                true => Ok(()),
                false => refuse(&format!("the origin `{origin}`")),
            };
        }
        // A picture in a page is fetched with no `Origin`. Any site may show one from a named host.
        let is_embedded = text(headers, "sec-fetch-site").is_some_and(|site| site == "cross-site")
            && text(headers, "sec-fetch-dest").is_none_or(|place| place != "document");
        let page = text(headers, REFERER).and_then(|page| authority_of(&page));
        let is_allowed = host.is_some_and(|host| self.names(&host))
            || page.is_some_and(|page| self.trusts(&page));
        if is_embedded && !is_allowed { refuse("another site's page") } else { Ok(()) }
    }
}

pub(super) async fn refuse_foreign(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let names = &shared.settings.allowed_hosts;
    let is_on_loopback = request.extensions().get::<OnLoopback>().is_some();
    let is_unguarded = is_on_loopback && !shared.settings.is_guarded();
    if (is_unguarded || !names.is_empty()) && !names.iter().any(|name| name == ANY) {
        Allowed { names, is_on_loopback }.check(request.headers())?;
    }
    Ok(next.run(request).await)
}
