//! The service on two cards of the stand-in driver.

#![cfg(feature = "cuda")]

use crate::client::Answer;
use crate::program::{Program, command};
use common::*;

const HALVE: &str = "POST /composite?width=80";

fn start(failure: &str) -> Program {
    assert!(std::env::var_os("STAND_IN").is_some(), "these tests are run by tests/stand-in/run");
    Program::of(command("--backend cuda --device all").env("STAND_IN_FAIL", failure))
}

#[test]
#[ignore = "needs the stand-in driver"]
fn no_request_is_lost_when_one_of_two_cards_is() {
    let server = start("cuLaunchKernel@1 700 30");
    let want = Program::start("").ask(HALVE, ORBIT).file();
    let mut answers: Vec<Answer> = Vec::new();
    for _ in 0..4 {
        let asked: Vec<_> = (0..6).map(|_| server.send(HALVE, ORBIT)).collect();
        server.assert_healthy();
        answers.extend(asked.into_iter().map(|stream| Answer::read(stream).unwrap()));
    }
    assert!(answers.iter().all(|answer| answer.body == want));
    let moved = |answer: &Answer| answer.header("frameseam-warnings").contains("GPU 1 to GPU 0");
    assert!(answers.iter().any(moved));

    let up = [0, 1].map(|device| server.metric(&format!("gpu_up{{device=\"{device}\"}}")));
    assert_eq!(up, [Some(1), Some(0)]);
    let on_first = answers.iter().filter(|it| it.header("frameseam-device") == "cuda:0").count();
    let sample = r#"responses_total{route="/composite",backend="cuda",device="0",status="200"}"#;
    server.await_metric(sample, on_first as u64);
}

#[test]
#[ignore = "needs the stand-in driver"]
fn with_a_gpu_auto_prefers_avif() {
    let request = "POST /composite?width=40&format=auto\nAccept: image/webp,image/avif";
    assert_eq!(start("").ask(request, ROCKET).header("content-type"), "image/avif");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn health_fails_once_both_are_lost() {
    let server = start("cuLaunchKernel 700");
    server.ask(HALVE, ORBIT).assert_refused(503, "must be restarted");
    server.ask("GET /health", b"").assert_refused(503, "must be restarted");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn it_is_not_ready_until_its_kernels_are_loaded() {
    let server = start("cuModuleGetFunction@0 999");
    assert_eq!(server.ask(HALVE, ORBIT).header("frameseam-device"), "cuda:1");
    let mut command = command("--backend cuda --device all");
    let output = command.env("STAND_IN_FAIL", "cuModuleGetFunction 999").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.stdout.is_empty() && said.contains("could not find a kernel"), "{said}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn the_carving_kernels_load_unasked_once_it_is_ready() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/ptx")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let others = names.filter(|name| name.ends_with(".ptx") && !name.starts_with("carve_")).count();
    let server = start(&format!("cuLibraryLoadData@1 999 {others}"));
    server.await_log("GPU 1 is passed over");
    server.await_log("gpus=[0, 1]");
}

/// A driver answers with this code once the process has begun to exit.
#[test]
#[ignore = "needs the stand-in driver"]
fn a_clean_stop_logs_no_failure() {
    let mut server = start("cuLibraryUnload 4");
    server.ask(HALVE, ORBIT).file();
    server.terminate();
    assert_eq!(server.exit_code(), Some(0));
    let log = server.log();
    assert!(log.contains("stopping") && !log.contains("WARN"), "{log}");
}
