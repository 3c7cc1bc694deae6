//! An origin on loopback, which can also misbehave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use common::*;

pub const MODIFIED: &str = "Tue, 01 Sep 2020 10:00:00 GMT";

pub struct Origin {
    pub port: u16,
    /// The head of each request, in lower case but for its target.
    asked: Arc<Mutex<Vec<String>>>,
    /// `/gated` waits while this is held.
    pub gate: Arc<Mutex<()>>,
}

fn send(mut to: &TcpStream, head: &str, body: &[u8]) {
    let head = format!("HTTP/1.1 {}\r\nConnection: close\r\n\r\n", head.replace('\n', "\r\n"));
    _ = to.write_all(&[head.as_bytes(), body].concat());
}

fn send_whole(to: &TcpStream, head: &str, body: &[u8]) {
    send(to, &format!("{head}\nContent-Length: {}", body.len()), body);
}

fn await_hang_up(mut stream: &TcpStream) {
    _ = stream.read(&mut [0]);
}

fn answer(stream: &TcpStream, target: &str, head: &str, gate: &Mutex<()>) {
    let (name, argument) = target[1..].split_once('/').unwrap_or((&target[1..], ""));
    let claim = |bytes: usize| format!("200 OK\nContent-Length: {bytes}");
    match name {
        "tagged"
            if head.contains("if-none-match: \"one\"") || head.contains("if-modified-since") =>
        {
            send(stream, "304 Not Modified", b"")
        }
        "tagged" => {
            let head = format!(
                "200 OK\nETag: \"one\"\nLast-Modified: {MODIFIED}\nCache-Control: max-age=77"
            );
            send_whole(stream, &head, ROCKET)
        }
        "always-304" => send(stream, "304 Not Modified", b""),
        "status" => send_whole(stream, &format!("{argument} Failed"), b"the origin's own secret"),
        "hops" if argument == "0" => send_whole(stream, "200 OK", ROCKET),
        "hops" => {
            let next = argument.parse::<u32>().unwrap() - 1;
            send_whole(stream, &format!("302 Found\nLocation: /hops/{next}"), b"")
        }
        "to" => send_whole(
            stream,
            &format!("307 Elsewhere\nLocation: {}", argument.replace('~', "://")),
            b"",
        ),
        "silent" => await_hang_up(stream),
        "hangs-up" => {}
        "stalls" => {
            send(stream, &claim(30 << 20), &vec![0; 2 << 20]);
            await_hang_up(stream)
        }
        "drips" => {
            send(stream, &claim(ROCKET.len()), b"");
            for byte in ROCKET.chunks(1).take_while(|byte| { stream }.write_all(byte).is_ok()) {
                std::thread::sleep(Duration::from_millis(20 * byte.len() as u64));
            }
        }
        "claims-more" => send(stream, &claim(ROCKET.len() + 1), ROCKET),
        "claims-less" => send(stream, &claim(ROCKET.len() / 2), ROCKET),
        "claims-a-terabyte" => send(stream, &claim(1 << 40), ROCKET),
        "endless" => {
            send(stream, "200 OK", b"");
            while { stream }.write_all(&[0; 1 << 16]).is_ok() {}
        }
        "gated" => {
            drop(gate.lock());
            send_whole(stream, "200 OK", ROCKET)
        }
        "packed" => {
            let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            packed
                .write_all(&if argument == "bomb" { vec![0; 9 << 20] } else { ROCKET.into() })
                .unwrap();
            send_whole(stream, "200 OK\nContent-Encoding: gzip", &packed.finish().unwrap())
        }
        "page" => send_whole(stream, "200 OK\nContent-Type: text/html", b"<script>1</script>"),
        _ => send_whole(stream, "200 OK", ROCKET),
    }
}

impl Origin {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = Self {
            port: listener.local_addr().unwrap().port(),
            asked: Arc::default(),
            gate: Arc::default(),
        };
        let (asked, gate) = (origin.asked.clone(), origin.gate.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (asked, gate) = (asked.clone(), gate.clone());
                std::thread::spawn(move || {
                    let mut lines = BufReader::new(&stream).lines().map_while(std::io::Result::ok);
                    let target = lines.next().unwrap().split(' ').nth(1).unwrap().to_owned();
                    let headers: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                    let head = format!("{target}\n{}", headers.join("\n").to_lowercase());
                    asked.lock().unwrap().push(head.clone());
                    answer(&stream, &target, &head, &gate);
                });
            }
        });
        origin
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The requests since this was last called.
    pub fn asked(&self) -> Vec<String> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}
