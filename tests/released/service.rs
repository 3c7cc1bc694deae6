//! The service's routes, parameters, headers and metrics in the manual.

#![cfg(feature = "serve")]

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use frameseam::serve::{Service, Settings, axum, termination};

use crate::ORBIT;

/// The whole answer, as text.
fn ask(address: SocketAddr, request: &str, body: &[u8]) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    let length = body.len();
    let head = format!(
        "{request} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n"
    );
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).unwrap();
    String::from_utf8_lossy(&answer).into()
}

#[test]
fn the_routes_answer_as_the_manual_says() -> std::io::Result<()> {
    let _ = termination;
    let mut settings = Settings::default();
    settings.root = Some("samples".into());
    let service = Service::new(frameseam::Engine::new(), settings)?;
    let app = axum::Router::new().nest("/images", service.router());
    let runtime = tokio::runtime::Runtime::new()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let address = listener.local_addr()?;
    runtime
        .spawn(async move { service.run_app(app, listener, std::future::pending::<()>()).await });

    let facts = "frameseam-width frameseam-height frameseam-frames frameseam-device";
    let metrics = "responses_total response_seconds requests_in_flight cancelled_total memory_bytes \
        memory_budget_bytes memory_peak_bytes";
    let chain = "chain=[%7B%22composite%22:%7B%22width%22:24%7D%7D]";
    for (request, status, words) in [
        ("POST /composite?width=50%25&format=auto&no_enlarge=true", 200, facts),
        (&format!("POST /composite?{chain}&sheet&quality=9"), 200, "image/png frameseam-warnings"),
        ("POST /composite?output=info", 200, "has_alpha frames"),
        ("POST /composite?output=atlas", 200, "application/json"),
        ("POST /composite?output=uv", 200, "image/png"),
        ("POST /seamcarve?width=150&output=seam_map&protect=auto", 200, "image/png"),
        ("POST /seamcarve?width=150&view=energy", 200, "image/gif"),
        ("POST /composite?wdith=9", 400, "bad_options"),
        ("GET /composite/orbit.gif?width=9", 200, "etag public, max-age=3600"),
        ("GET /seamcarve/none.gif", 404, "not_found"),
        ("GET /openapi.json", 200, "3.1"),
        ("GET /health", 200, "ok"),
        ("GET /metrics", 200, metrics),
    ] {
        let body = if request.starts_with("POST") { ORBIT } else { b"" };
        let answer = ask(address, &request.replacen('/', "/images/", 1), body);
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{request}: {answer:.300}");
        for word in words.split_whitespace() {
            assert!(answer.contains(word), "{request}: {word}");
        }
    }
    Ok(())
}
