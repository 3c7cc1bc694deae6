//! Starts the example server and drives it over loopback.

#![cfg(feature = "cli")]

mod common;
#[allow(dead_code)]
#[path = "../examples/server.rs"]
mod server;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use clap::Parser;
use common::{Image, ORBIT, ROCKET};

struct Server(SocketAddr, #[allow(dead_code)] tokio::runtime::Runtime);

impl Server {
    fn start(flags: &str) -> Self {
        let settings = server::Flags::parse_from(
            format!("server --bind 127.0.0.1:0 --backend cpu {flags}").split_whitespace(),
        );
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let (address, serving) =
            runtime.block_on(server::start(settings, std::future::pending::<()>())).unwrap();
        runtime.spawn(serving);
        Self(address, runtime)
    }

    fn send(&self, request: &str, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(self.0).unwrap();
        let head = format!(
            "{request} HTTP/1.1\r\nHost: test\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream
    }

    fn ask(&self, request: &str, body: &[u8]) -> (u16, Vec<u8>) {
        let mut answer = Vec::new();
        // A refusal may reset the connection after it has been sent.
        let _ = self.send(request, body).read_to_end(&mut answer);
        let body = answer.windows(4).position(|window| window == b"\r\n\r\n").unwrap() + 4;
        (String::from_utf8_lossy(&answer[9..12]).parse().unwrap(), answer[body..].to_vec())
    }

    fn await_metric(&self, line: &str) {
        let shown = || {
            String::from_utf8(self.ask("GET /metrics", b"").1)
                .unwrap()
                .lines()
                .any(|shown| shown == line)
        };
        let appears = (0..6000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            shown()
        });
        assert!(appears, "{line}");
    }
}

#[test]
fn both_jobs_are_served() {
    let server = Server::start("");
    let (gif, jpeg) = (
        server.ask("POST /composite?width=50%25", ORBIT),
        server.ask("POST /seamcarve?width=600&method=ncsc", ROCKET),
    );
    assert!(gif.1.starts_with(b"GIF89a") && jpeg.1.starts_with(b"\xff\xd8"));
    assert_eq!(
        (gif.0, Image::decode(&gif.1).size(), jpeg.0, Image::decode(&jpeg.1).size()),
        (200, (80, 60), 200, (600, 427))
    );
    assert_eq!(server.ask("GET /health", b""), (200, b"ok\n".to_vec()));
    server.await_metric("frameseam_requests_total{status=\"200\"} 2");
}

#[test]
fn mistakes_get_their_own_statuses() {
    let server = Server::start("--max-body 10000");
    for (request, body, status) in [
        ("POST /composite?width=0", ORBIT, 400),
        ("POST /composite?wdith=9", ORBIT, 400),
        ("POST /composite?format=jpeg", ORBIT, 400),
        ("POST /nothing", ORBIT, 404),
        ("GET /seamcarve", b"", 405),
        ("POST /composite", &ROCKET[..10_001], 413),
        ("POST /composite?width=60000", ORBIT, 413),
        ("POST /seamcarve", b"not a picture", 422),
    ] {
        assert_eq!(server.ask(request, body).0, status, "{request}");
    }
}

#[test]
fn a_full_queue_answers_503_and_a_client_that_leaves_frees_its_place() {
    let server = Server::start("--workers 1 --queue 0 --timeout 600");
    let slow = server.send("POST /seamcarve?width=5000&height=4000", ROCKET);
    server.await_metric("frameseam_requests_in_flight 1");
    assert_eq!(server.ask("POST /composite", ORBIT).0, 503);
    drop(slow);
    server.await_metric("frameseam_cancelled_total 1");
    server.await_metric("frameseam_requests_in_flight 0");
    assert_eq!(server.ask("POST /composite", ORBIT).0, 200);
}
