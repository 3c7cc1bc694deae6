//! The router in other servers.

#[allow(dead_code)]
#[path = "../../examples/server.rs"]
mod example;

use std::future::pending;

use common::*;
use frameseam::serve::axum::{self, Router, routing::get};
use frameseam::serve::{Service, Settings};
use tokio::runtime::Runtime;

use crate::client::Client;

#[test]
fn the_example_serves_its_own_route_and_ours() {
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let server = Client(listener.local_addr().unwrap());
    runtime.spawn(example::serve(listener, pending::<()>()));

    assert_eq!(server.ask("GET /about", b"").status, 200);
    assert_eq!(server.ask("POST /composite?width=50%25", ORBIT).image().size(), (80, 60));
    server.ask("POST /composite?width=6000", ORBIT).assert_refused(413, "limit is 25 million");
    server.ask("POST /composite\nHost: other.example", ORBIT).assert_refused(403, "other.example");
}

#[test]
fn the_router_nests_in_a_host_with_state_parameters_and_a_fallback() {
    let mut settings = Settings::default();
    settings.root = Some("samples".into());
    let service = Service::new(cpu(), settings).unwrap();
    let app = Router::new()
        .route("/", get(async |name: axum::extract::State<&'static str>| name.0))
        .nest("/{tenant}/images", service.router())
        .fallback("the host's own")
        .with_state("the host");
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let server = Client(listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, app).into_future());

    assert_eq!(server.ask("POST /a/images/composite?width=8", ORBIT).image().size(), (8, 6));
    assert_eq!(server.ask("GET /a/images/composite/orbit.gif?width=8", b"").image().size(), (8, 6));
    assert!(server.ask("GET /a/images", b"").text().starts_with("<!doctype html>"));
    assert_eq!(server.ask("GET /", b"").text(), "the host");
    assert_eq!(server.ask("GET /a/images/other", b"").text(), "the host's own");
}
