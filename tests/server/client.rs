//! A client that can also misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};

use serde_json::Value;

use common::*;

/// A test fails, and does not hang, if something takes this long.
pub const PATIENCE: Duration = Duration::from_secs(120);
const BOUNDARY: &str = "between-the-parts";
/// A job on `ROCKET` that runs for seconds.
pub const SLOW: &str = "POST /seamcarve?width=5000&height=4000";

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let pause = Duration::from_millis(10);
    let tries = PATIENCE.as_millis() / pause.as_millis();
    assert!((0..tries).any(|_| holds() || (std::thread::sleep(pause), false).1), "{what}");
}

pub struct Answer {
    pub status: u16,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Answer {
    /// `None` if the connection ends before it is whole.
    pub fn read(stream: impl Read) -> Option<Self> {
        let mut stream = BufReader::new(stream);
        let mut lines = stream.by_ref().lines().map_while(Result::ok);
        let status = lines.next()?.split(' ').nth(1)?.parse().ok()?;
        let header = |line: String| line.split_once(": ").map(|(a, b)| (a.into(), b.into()));
        let headers: HashMap<String, String> = lines.map_while(header).collect();
        let length = headers.get("content-length").filter(|_| status != 304);
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut body).ok()?;
        Some(Self { status, headers, body })
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    pub fn json(&self) -> Value {
        assert_eq!(self.header("content-type"), "application/json");
        serde_json::from_slice(&self.body).unwrap()
    }

    #[track_caller]
    pub fn file(self) -> Vec<u8> {
        assert_eq!(self.status, 200, "{}", self.text());
        self.body
    }

    #[track_caller]
    pub fn image(self) -> Image {
        Image::decode(&self.file())
    }

    #[track_caller]
    pub fn assert_refused(&self, status: u16, cause: &str) {
        assert_eq!(self.status, status, "{cause}: {:.200}", self.text());
        let json = self.json();
        assert!(json["error"].as_str().unwrap().contains(cause), "{json}");
        assert!(json["kind"].is_string() && self.header("cache-control") == "no-store");
    }
}

/// A request is its method and target, and then any header lines.
#[derive(Clone, Copy)]
pub struct Client(pub SocketAddr);

impl Client {
    pub fn connect(self) -> TcpStream {
        let stream = TcpStream::connect(self.0).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    pub fn head(request: &str, length: usize) -> String {
        let (line, headers) = request.split_once('\n').unwrap_or((request, ""));
        let headers: String = headers.lines().map(|header| format!("{header}\r\n")).collect();
        let host = if headers.contains("Host: ") { "" } else { "Host: localhost\r\n" };
        format!("{line} HTTP/1.1\r\n{host}{headers}Content-Length: {length}\r\n\r\n")
    }

    /// Sends the start of a body that claims `length` bytes.
    pub fn begin(self, request: &str, length: usize, start: &[u8]) -> TcpStream {
        let mut stream = self.connect();
        stream.write_all(&[Self::head(request, length).as_bytes(), start].concat()).unwrap();
        stream
    }

    pub fn send(self, request: &str, body: &[u8]) -> TcpStream {
        self.begin(request, body.len(), body)
    }

    pub fn ask(self, request: &str, body: &[u8]) -> Answer {
        Answer::read(self.send(request, body)).expect(request)
    }

    pub fn ask_in_parts(self, request: &str, parts: &[(&str, &[u8])]) -> Answer {
        let mut body = Vec::new();
        for (name, bytes) in parts {
            let head = format!("--{BOUNDARY}\r\nContent-Disposition: form-data; name=\"{name}\"");
            body.extend([head.as_bytes(), b"\r\n\r\n", bytes, b"\r\n"].concat());
        }
        body.extend(format!("--{BOUNDARY}--\r\n").bytes());
        self.ask(
            &format!("{request}\nContent-Type: multipart/form-data; boundary={BOUNDARY}"),
            &body,
        )
    }

    #[track_caller]
    pub fn assert_healthy(self) {
        assert_eq!(self.ask("GET /health", b"").file(), b"ok\n");
    }

    /// The value of the sample with that name, after `frameseam_`, and those labels.
    pub fn metric(self, sample: &str) -> Option<u64> {
        let start = format!("frameseam_{sample} ");
        let text = self.ask("GET /metrics", b"").text();
        text.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
    }

    /// How many requests to `/composite` have been answered with this status.
    pub fn answers(self, status: u16) -> u64 {
        let text = self.ask("GET /metrics", b"").text();
        let labels = format!("status=\"{status}\"}} ");
        let of_jobs = text
            .lines()
            .filter(|line| line.starts_with("frameseam_responses_total{route=\"/composite"));
        of_jobs.filter_map(|line| line.split_once(&labels)?.1.parse::<u64>().ok()).sum()
    }

    pub fn await_metric(self, sample: &str, value: u64) {
        wait_until(sample, || self.metric(sample) == Some(value));
    }

    /// Waits until a `SLOW` job runs. Before that it is briefly among the quick ones.
    pub fn await_slow_job(self) {
        wait_until("a slow job", || self.memory() > 100 << 20);
    }

    /// How much of the budget is in use.
    pub fn memory(self) -> u64 {
        self.metric(r#"memory_bytes{pool="host",state="in_use"}"#).unwrap()
    }
}
