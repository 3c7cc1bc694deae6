//! SIGTERM.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::client::{Answer, Client, SLOW, wait_until};
use crate::program::Program;
use common::*;

#[test]
fn requests_in_hand_are_finished_and_later_ones_are_told() {
    let mut server = Program::start("--workers 1 --timeout 600");
    let slow = server.send(SLOW, ROCKET);
    server.await_slow_job();
    // These count as slow jobs too, so they wait.
    let carve = "POST /seamcarve?width=2400&height=1600&scale_first&remove=1x1+0+0";
    let queued: Vec<_> = (0..8).map(|_| server.send(carve, ROCKET)).collect();
    let mut uploading = server.begin("POST /composite", ORBIT.len(), &ORBIT[..99]);
    let (_silent, _kept_alive) = (server.connect(), server.send("GET /health", b""));
    server.await_metric("requests_in_flight", 9);

    server.terminate();
    server.await_log("stopping");
    server.ask("GET /health", b"").assert_refused(503, "stopping");
    server.ask("POST /composite", ORBIT).assert_refused(503, "stopping");
    std::thread::sleep(Duration::from_millis(500));
    uploading.write_all(&ORBIT[99..]).unwrap();
    drop(slow);

    for stream in queued {
        let answer = Answer::read(stream).unwrap();
        assert_eq!(answer.header("connection"), "close");
        assert_eq!(answer.image().width, 2400);
    }
    assert_eq!(Answer::read(uploading).unwrap().image().width, 160);
    assert_eq!(server.exit_code(), Some(0));
}

#[test]
fn busy_clients_lose_no_request() {
    let mut server = Program::start("");
    let answered = AtomicUsize::new(0);
    let request =
        [Client::head("POST /composite?width=80", ORBIT.len()).as_bytes(), ORBIT].concat();
    let keep_asking = |mut stream: std::net::TcpStream| loop {
        stream.write_all(&request).unwrap();
        let answer = Answer::read(&stream).unwrap();
        assert_eq!(answer.status, 200);
        answered.fetch_add(1, Relaxed);
        if answer.header("connection") == "close" {
            break;
        }
    };
    std::thread::scope(|scope| {
        for stream in (0..8).map(|_| server.connect()) {
            scope.spawn(|| keep_asking(stream));
        }
        wait_until("a load", || answered.load(Relaxed) > 50);
        server.terminate();
    });
    assert_eq!(server.exit_code(), Some(0));
    assert_eq!(server.log().matches("status=200").count(), answered.into_inner());
}

#[test]
fn the_drain_ends_at_its_deadline_or_a_second_signal() {
    for (flags, code) in [("--drain-timeout 0.3", 1), ("", 130)] {
        let mut server = Program::start(&format!("--timeout 600 {flags}"));
        let slow = server.send(SLOW, ROCKET);
        server.await_metric("requests_in_flight", 1);
        server.terminate();
        server.await_log("stopping");
        if flags.is_empty() {
            server.terminate();
        }
        assert_eq!(server.exit_code(), Some(code));
        assert!(Answer::read(slow).is_none());
        assert_eq!(server.log().contains("the time to drain ran out"), code == 1);
    }
}

#[test]
fn it_goes_on_serving_for_a_while_after_sigterm() {
    let mut server = Program::start("--stop-delay 600");
    server.terminate();
    server.await_log("serving for 600s more");
    server.assert_healthy();
    assert_eq!(server.ask("POST /composite", ORBIT).status, 200);
    server.terminate();
    assert_eq!(server.exit_code(), Some(130));

    let mut server = Program::start("--stop-delay 0.2");
    server.terminate();
    assert_eq!(server.exit_code(), Some(0));
}
