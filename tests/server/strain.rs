//! Clients that stall, leave or flood. Health answers throughout.

use std::io::{Read, Write};
use std::net::TcpStream;

use common::*;

use crate::client::{Answer, SLOW, wait_until};
use crate::program::Program;

const MIB: u64 = 1 << 20;
/// Of `ROCKET`, 24 MB: more than a kernel's buffers take.
const LARGE: &str = "POST /composite?width=3000&height=2000&fit=fill&format=rgba";
const LARGE_BYTES: u64 = 24_000_000;

/// Waits for the server to end the connection, and gives what came before.
fn rest_of(mut stream: TcpStream) -> Vec<u8> {
    let mut rest = Vec::new();
    if let Err(error) = stream.read_to_end(&mut rest) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    rest
}

fn half_a_head(server: &Program) -> TcpStream {
    let mut stream = server.connect();
    stream.write_all(b"POST /composite HTTP/1.1\r\nHost: te").unwrap();
    stream
}

#[test]
fn headers_that_never_end_are_cut_off() {
    let server = Program::start("--header-timeout 1 --timeout 600");
    let (silent, halted) = (server.connect(), half_a_head(&server));
    let mut dripping = half_a_head(&server);
    wait_until("the end of a drip", || {
        server.assert_healthy();
        dripping.write_all(b"x").is_err()
    });
    assert!(rest_of(silent).is_empty() && rest_of(halted).is_empty());
    let huge = format!("GET /health\nCookie: {}", "x".repeat(300_000));
    assert_eq!(server.ask(&huge, b"").status, 431);
}

#[test]
fn stalled_clients_keep_nobody_from_a_connection_or_a_worker() {
    let server = Program::start("--max-connections 16 --workers 2 --queue 0 --timeout 600");
    let _working = server.send(SLOW, ROCKET);
    server.await_metric("requests_in_flight", 1);
    let mut stalled = Vec::new();
    for _ in 0..50 {
        stalled.push(half_a_head(&server));
        stalled.push(server.begin("POST /composite", 30 << 20, b"GIF89a"));
        server.assert_healthy();
    }
    assert_eq!(server.ask("POST /composite", ORBIT).status, 200);
    assert!(rest_of(stalled.swap_remove(0)).is_empty());
    // The oldest connection of all was waiting for the server, and so was kept.
    let actual = ["requests_in_flight", "cancelled_total"].map(|it| server.metric(it));
    assert_eq!(actual, [Some(1), Some(0)]);
}

#[test]
fn a_body_that_stalls_gets_408_and_gives_its_memory_back() {
    let server = Program::start("--body-timeout 2");
    let stalled = server.begin("POST /composite", 9 << 20, &[0; 100_000]);
    let leaving = server.begin("POST /composite", 1 << 20, &[0; 100_000]);
    // Each has memory for what it has sent and up to half as much again, and not for what it claims.
    wait_until("both uploads' memory", || (200_000..=300_000).contains(&server.memory()));
    drop(leaving);
    Answer::read(stalled).unwrap().assert_refused(408, "took too long");
    wait_until("no memory", || server.memory() == 0);
}

#[test]
fn a_request_does_not_wait_for_a_worker_past_its_deadline_or_its_client() {
    let server = Program::start("--workers 1 --queue-timeout 0.3 --timeout 600");
    let slow = server.send(SLOW, ROCKET);
    server.await_slow_job();
    let refused = server.ask(SLOW, ROCKET);
    refused.assert_refused(503, "waited too long");
    assert_eq!(refused.header("retry-after"), "1");
    drop(slow);
    server.await_log("status=499");
    server.await_metric("requests_in_flight", 0);
    wait_until("no memory", || server.memory() == 0);
}

#[test]
fn a_job_stops_at_its_deadline_or_when_its_client_leaves() {
    Program::start("--timeout 0.5").ask(SLOW, ROCKET).assert_refused(504, "deadline");

    let server = Program::start("--timeout 600");
    let slow = server.send(SLOW, ROCKET);
    server.await_slow_job();
    drop(slow);
    server.await_metric("cancelled_total", 1);
    server.await_metric("requests_in_flight", 0);
}

#[test]
fn an_unread_answer_counts_against_the_budget_until_it_is_read_or_left() {
    let server = Program::start("--max-memory 200M --timeout 600");
    let mut unread = Vec::new();
    for count in 1..=3 {
        unread.push(server.send(LARGE, ROCKET));
        wait_until("the answers' memory", || server.memory() == count * LARGE_BYTES);
        server.assert_healthy();
    }
    assert_eq!(Answer::read(unread.remove(0)).unwrap().file().len() as u64, LARGE_BYTES);
    drop(unread);
    wait_until("no memory", || server.memory() == 0);
}

#[test]
fn an_answer_that_is_read_too_slowly_or_never_is_dropped() {
    let server = Program::start("--write-timeout 1 --timeout 600");
    let (never, mut slowly) = (server.send(LARGE, ROCKET), server.send(LARGE, ROCKET));
    let mut read = 0;
    while let Ok(count @ 1..) = slowly.read(&mut [0; 32 << 10]) {
        read += count as u64;
        std::thread::sleep(Duration::from_millis(20));
        server.assert_healthy();
    }
    server.await_log("did not read it in time");
    // The other job may still be running.
    wait_until("both answers", || server.answers(200) == 2);
    wait_until("no memory", || server.memory() == 0);
    assert!(read < LARGE_BYTES && (rest_of(never).len() as u64) < LARGE_BYTES);
}

#[cfg(target_os = "linux")]
#[test]
fn a_flood_of_small_bombs_stays_within_the_budget() {
    const BUDGET: u64 = 192 * MIB;
    /// What `docs/memory.md` leaves uncounted, for the program and for 24 connections.
    const BESIDES: u64 = 40 * MIB;
    let flat = Image::new(3000, 3000, |_, _| RED).encode(Format::Png);
    let mut vast = ORBIT.to_vec();
    vast[6..10].fill(0xff);
    let masks = [[("file", &flat[..])].as_slice(), &[("protect", &flat[..]); 30]].concat();

    let server = Program::start("--max-memory 192M --queue 4 --timeout 20 --write-timeout 0.2");
    let bomb = |kind: usize| match kind % 6 {
        0 => server.ask("POST /composite?width=10", &flat).status,
        1 => server.ask("POST /composite", &vast).status,
        2 => server.ask("POST /composite?width=7000&format=rgba", ORBIT).status,
        3 => server.ask("POST /seamcarve?width=2990", &flat).status,
        4 => server.ask_in_parts("POST /seamcarve?width=2990", &masks).status,
        _ => {
            let mut unread = server.send(LARGE, ROCKET);
            let mut start = [0; 12];
            unread.read_exact(&mut start).unwrap();
            std::thread::sleep(Duration::from_millis(300));
            str::from_utf8(&start[9..]).unwrap().parse().unwrap()
        }
    };
    let statuses: Vec<u16> = std::thread::scope(|scope| {
        let client = |first: usize| scope.spawn(move || [bomb(first), bomb(first + 1)]);
        let clients: Vec<_> = (0..24).map(client).collect();
        wait_until("the flood's end", || {
            server.assert_healthy();
            clients.iter().all(|client| client.is_finished())
        });
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    assert!(statuses.iter().all(|status| [200, 413, 503, 504].contains(status)), "{statuses:?}");
    assert!([200, 413, 503].iter().all(|status| statuses.contains(status)), "{statuses:?}");
    assert!((BUDGET / 2..=BUDGET).contains(&server.metric("memory_peak_bytes").unwrap()));
    assert!(server.peak() <= BUDGET + BESIDES, "{} MiB", server.peak() / MIB);
    wait_until("no memory", || server.memory() == 0);
    assert_eq!(server.ask("POST /composite", ORBIT).status, 200);
}

#[test]
fn a_job_that_only_others_memory_holds_up_gives_way() {
    let server = Program::start("--max-memory 150M --timeout 600");
    let mut unread = Vec::new();
    while server.answers(503) == 0 {
        unread.push(server.send(LARGE, ROCKET));
        // Each of these gives memory back, so that the budget never seems to have stalled.
        wait_until("its answer", || {
            assert_eq!(server.ask("POST /composite", b"no picture").status, 422);
            server.answers(200) + server.answers(503) == unread.len() as u64
        });
    }
    Answer::read(unread.pop().unwrap()).unwrap().assert_refused(503, "hold too much of the budget");
    assert!(!unread.is_empty());
    assert_eq!(server.ask("POST /composite", ORBIT).status, 200);
}

#[test]
fn large_uploads_take_turns_and_leave_room_for_jobs() {
    let server = Program::start("--max-memory 64M");
    let file = Image::new(1500, 1000, |_, _| RED).encode(Format::Bmp);
    std::thread::scope(|scope| {
        for _ in 0..24 {
            scope.spawn(|| {
                assert_eq!(server.ask("POST /composite?width=9", &file).image().width, 9)
            });
        }
    });
}

#[test]
fn stalled_uploads_have_no_memory_for_what_they_only_claim() {
    const SENT: usize = 70_000;
    let server = Program::start("--max-memory 256M --timeout 600");
    let _stalled = [(); 30].map(|()| server.begin("POST /composite", 30 << 20, &[0; SENT]));
    wait_until("their memory", || server.memory() >= 30 * SENT as u64);
    assert!(server.memory() < 4 * MIB);
    assert_eq!(server.ask("POST /composite?width=9", ROCKET).image().width, 9);
}

#[test]
fn stalled_uploads_that_fill_the_inputs_part_leave_room_for_a_small_one() {
    // Two of these fit in the inputs' 64 MiB, and the third overdraws.
    const SENT: u64 = 22 * MIB;
    let server = Program::start("--max-memory 256M --timeout 600");
    let _stalled = [(); 3].map(|()| {
        let before = server.memory();
        let upload = server.begin("POST /composite", 30 << 20, &vec![0; SENT as usize]);
        // Until its last byte is counted it may grow again, overdraw, and make the next one wait.
        wait_until("its memory", || server.memory() >= before + SENT);
        upload
    });
    assert_eq!(server.ask("POST /composite?width=9", ROCKET).image().width, 9);
}

#[test]
fn quick_jobs_pass_slow_ones() {
    let server = Program::start("--workers 2 --queue 4 --timeout 600");
    let vast = "POST /composite?width=4000&format=webp";
    let mut slow = Vec::new();
    for (count, (request, file)) in (1..).zip([(SLOW, ROCKET), (vast, ORBIT)].repeat(3)) {
        slow.push(server.send(request, file));
        server.await_metric("requests_in_flight", count);
    }
    let photo = Image::decode(ROCKET).encode(Format::Png);
    assert_eq!(server.ask("POST /composite?width=9", &photo).image().width, 9);
    server.ask(SLOW, ROCKET).assert_refused(503, "the queue is full");
    assert_eq!(server.metric("requests_in_flight"), Some(6));
    drop(slow);
    server.await_metric("requests_in_flight", 0);
}

#[test]
fn temporary_files_have_a_budget_and_a_full_disk_is_told() {
    let reversed = "POST /composite?width=1200&reverse&format=gif";
    let server = Program::start("--max-temporary-bytes 5M");
    server.ask(reversed, ORBIT).assert_refused(413, "temporary files");

    // A limit on a file's size stands for a full disk.
    let mut limited = std::process::Command::new("sh");
    let line = "ulimit -f 2000; exec $0 serve --bind 127.0.0.1:0 --backend cpu --log warn";
    let server = Program::of(limited.args(["-c", line, env!("CARGO_BIN_EXE_frameseam")]));
    server.ask(reversed, ORBIT).assert_refused(503, "temporary file");
    server.await_log("no room for temporary files");
    assert_eq!(server.ask("POST /composite?reverse", ORBIT).status, 200);
}
