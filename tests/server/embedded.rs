//! The router in other servers. The example's flags, routes, statuses and metrics are released.

#[allow(dead_code)]
#[path = "../../examples/server.rs"]
mod example;

use std::future::pending;

use clap::Parser;
use frameseam::serve::axum::{self, Router, routing::get};
use frameseam::serve::{Service, Settings};
use tokio::runtime::Runtime;

use crate::client::{Answer, Client, SLOW};
use crate::common::{ORBIT, ROCKET, cpu};

fn start_example(flags: &str) -> (Client, Runtime) {
    let line = format!("server --bind 127.0.0.1:0 --backend cpu {flags}");
    let flags = example::Flags::parse_from(line.split_whitespace());
    let runtime = Runtime::new().unwrap();
    let (address, serving) = runtime.block_on(example::start(flags, pending::<()>())).unwrap();
    runtime.spawn(serving);
    (Client(address), runtime)
}

#[test]
fn both_jobs_are_served() {
    let (server, _runtime) = start_example("--max-memory 1000000000");
    let gif = server.ask("POST /composite?width=50%25&fit=fill&filter=area&lossy=9", ORBIT);
    let jpeg = "POST /seamcarve?width=600&method=ncsc&temporal=shared&protect_auto=false";
    let jpeg = server.ask(jpeg, ROCKET);
    assert!(gif.body.starts_with(b"GIF89a") && jpeg.body.starts_with(b"\xff\xd8"));
    assert_eq!([gif.image().size(), jpeg.image().size()], [(80, 60), (600, 427)]);
    server.assert_healthy();
    server.await_metric("requests_total{status=\"200\"}", 2);
    server.await_metric("request_seconds_bucket{le=\"+Inf\"}", 2);
    assert_eq!(server.ask("GET /about", b"").status, 200);
}

#[test]
fn mistakes_get_their_own_statuses() {
    let (server, _runtime) = start_example("--max-body 10000 --timeout 1");
    for (request, body, status) in [
        ("POST /composite?width=0", ORBIT, 400),
        ("POST /composite?wdith=9", ORBIT, 400),
        ("POST /composite?width=9&width=9", ORBIT, 400),
        ("POST /composite?format=jpeg", ORBIT, 400),
        ("POST /nothing", ORBIT, 404),
        ("GET /seamcarve", b"", 405),
        ("POST /composite", &ROCKET[..10_001], 413),
        ("POST /composite?width=60000", ORBIT, 413),
        ("POST /seamcarve", b"not a picture", 422),
        ("POST /seamcarve?width=3000&height=2000&temporal=per-frame&frames=..3", ORBIT, 504),
    ] {
        assert_eq!(server.ask(request, body).status, status, "{request}");
    }
    assert_eq!(Answer::read(server.begin("POST /composite", 99, b"GIF")).unwrap().status, 408);
}

#[test]
fn a_full_queue_answers_503_and_a_client_that_leaves_frees_its_place() {
    let (server, _runtime) = start_example("--workers 1 --queue 0 --timeout 600");
    let slow = server.send(SLOW, ROCKET);
    server.await_metric("requests_in_flight", 1);
    assert_eq!(server.ask("POST /composite", ORBIT).status, 503);
    drop(slow);
    server.await_metric("cancelled_total", 1);
    server.await_metric("requests_in_flight", 0);
    assert_eq!(server.ask("POST /composite", ORBIT).status, 200);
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
