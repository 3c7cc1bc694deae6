//! The token, the environment, the log and the metrics.

use std::process::{Command, Stdio};

use crate::program::{Program, command};
use common::*;

fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success() && output.stdout.is_empty());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn it_does_not_start_where_others_can_reach_it_without_a_token_or_a_flag() {
    // An address for documentation, which no machine has: past the check, it cannot be bound.
    let elsewhere = |flags: &str| command(&format!("--bind 192.0.2.1:0 {flags}"));
    assert!(refusal(&mut elsewhere("")).contains("set FRAMESEAM_TOKEN"));
    assert!(refusal(elsewhere("").env("FRAMESEAM_NO_TOKEN", "0")).contains("set FRAMESEAM_TOKEN"));
    assert!(refusal(&mut elsewhere("--no-token")).contains("cannot bind"));
    assert!(refusal(elsewhere("").env("FRAMESEAM_TOKEN", "t")).contains("cannot bind"));
    assert!(refusal(command("").env("FRAMESEAM_TOKEN", "")).contains("not empty"));
    assert!(refusal(&mut command("--root README.md")).contains("cannot open README.md"));
}

#[test]
fn jobs_and_metrics_want_the_token() {
    let server = Program::of(command("--root samples").env("FRAMESEAM_TOKEN", "s3cret"));
    for request in
        ["POST /composite", "POST /seamcarve", "GET /composite/orbit.gif", "GET /metrics"]
    {
        let with = |header: &str| server.ask(&format!("{request}\nAuthorization: {header}"), ORBIT);
        let bare = server.ask(request, ORBIT);
        bare.assert_refused(401, "Authorization: Bearer");
        assert_eq!(bare.header("www-authenticate"), "Bearer");
        with("Bearer s3cre").assert_refused(401, "wrong");
        with("Basic s3cret").assert_refused(401, "Bearer");
        let answer = with("bearer s3cret");
        assert!(answer.status == 200 && !answer.header("cache-control").contains("public"));
    }
    for open in ["GET /", "GET /health", "GET /openapi.json"] {
        assert_eq!(server.ask(open, b"").status, 200);
    }
    server.await_log("/openapi.json");
    assert!(!server.log().contains("s3cre"));
}

#[test]
fn every_flag_is_a_variable_too() {
    let help = String::from_utf8(command("-h").output().unwrap().stdout).unwrap();
    let flags = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
    let variables: Vec<String> =
        flags.map(|flag| format!("FRAMESEAM_{}", flag.to_uppercase().replace('-', "_"))).collect();
    // The origin's value is hidden, since it may hold a password.
    let end = |name: &str| if name == "FRAMESEAM_ORIGIN" { ']' } else { '=' };
    let is_listed = |name: &String| help.contains(&format!("{name}{}", end(name)));
    assert!(variables.len() > 25 && variables.iter().all(is_listed), "{help}");

    let mut command = command("--max-frames 30");
    command.env("FRAMESEAM_MAX_FRAMES", "1").env("FRAMESEAM_MAX_OUTPUT_BYTES", "1K");
    let server = Program::of(&mut command);
    server
        .ask("POST /composite", ORBIT)
        .assert_refused(413, "limit is 1024 bytes (--max-output-bytes)");
}

#[test]
fn each_request_is_logged_and_counted() {
    let server = Program::start("");
    server.ask("POST /composite?width=8", ORBIT).file();
    server.ask("POST /seamcarve?a%0Ab=1", ORBIT);
    server.ask("GET /elsewhere", b"");
    server.await_log("status=404");
    let log = server.log();
    let lines: Vec<&str> = log.lines().filter(|line| line.contains("peer=127.0.0.1:")).collect();
    assert!(lines[0].contains(r#"method=POST uri="/composite?width=8" status=200 ms="#), "{log}");
    assert!(lines[0].ends_with("backend=cpu") && lines[1].contains(r#"option \"a\\nb\""#), "{log}");

    for labels in [
        r#"route="/composite",backend="cpu",device="none",status="200""#,
        r#"route="/seamcarve",backend="none",device="none",status="400""#,
        r#"route="none",backend="none",device="none",status="404""#,
    ] {
        server.await_metric(&format!("responses_total{{{labels}}}"), 1);
    }
    let latency = r#"response_seconds_count{route="/composite",backend="cpu",device="none"}"#;
    server.await_metric(latency, 1);
}

#[test]
fn a_log_that_nobody_reads_holds_nothing_up() {
    let unused = tempfile::NamedTempFile::new().unwrap();
    let mut server = Program::with_log(command("").stderr(Stdio::piped()), unused);
    let long = format!("GET /health?{}", "x".repeat(3000));
    assert!((0..200).all(|_| server.ask(&long, b"").status == 200));
    server.terminate();
    assert_eq!(server.exit_code(), Some(0));
}

#[test]
fn other_sites_pages_cannot_reach_a_service_that_has_no_token() {
    let embedded = "Sec-Fetch-Site: cross-site\nSec-Fetch-Dest: image";
    // The headers, and whether they pass: with no flag, and with two names allowed.
    let cases = [
        ("Host: 127.0.0.1:80".to_owned(), true, true),
        ("Host: [::1]:80\nOrigin: http://[::1]:80".into(), true, true),
        ("Origin: http://localhost:3000".into(), true, true),
        ("Sec-Fetch-Site: cross-site\nSec-Fetch-Dest: document".into(), true, true),
        ("Host: IMG.example:8443".into(), false, true),
        ("Origin: https://www.example".into(), false, true),
        (format!("{embedded}\nReferer: https://www.example/page"), false, true),
        (format!("{embedded}\nHost: img.example"), false, true),
        ("Host: other.example".into(), false, false),
        ("Host: localhost.other.example".into(), false, false),
        ("Host: 0.0.0.0".into(), false, false),
        ("Origin: https://other.example".into(), false, false),
        ("Origin: null".into(), false, false),
        (embedded.into(), false, false),
    ];
    let servers = ["", "--allow-host img.example --allow-host www.example", "--allow-host *"]
        .map(Program::start);
    for (headers, by_default, if_named) in cases {
        for (server, passes) in servers.iter().zip([by_default, if_named, true]) {
            let status = server.ask(&format!("POST /composite\n{headers}"), ORBIT).status;
            assert_eq!(status, if passes { 200 } else { 403 }, "{headers}");
        }
    }
    let guarded = Program::of(command("").env("FRAMESEAM_TOKEN", "t"));
    assert_eq!(guarded.ask("GET /health\nHost: other.example", b"").status, 200);
    let mistaken = command("--allow-host https://www.example").output().unwrap();
    assert!(String::from_utf8(mistaken.stderr).unwrap().contains("no scheme or port"));
}
