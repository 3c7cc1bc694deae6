//! Originals that are fetched. Every address here is loopback.

use common::*;
use frameseam::serve::axum::http::StatusCode;
use frameseam::serve::{Service, Settings, Source};

use crate::client::{Answer, Client, wait_until};
use crate::origin::{MODIFIED, Origin};
use crate::program::{Program, command};

fn fetching(flags: &str) -> (Program, Origin) {
    let origin = Origin::start();
    (Program::start(&format!("--origin {} --allow-address loopback {flags}", origin.url())), origin)
}

fn get(server: &Client, path: &str) -> Answer {
    server.ask(&format!("GET /composite/{path}?width=40"), b"")
}

fn by_url(server: &Client, url: &str) -> Answer {
    let query = form_urlencoded::Serializer::new(String::new()).append_pair("url", url).finish();
    server.ask(&format!("GET /composite?width=40&{query}"), b"")
}

#[test]
fn nothing_is_fetched_until_the_operator_says_so() {
    let origin = Origin::start();
    let url = format!("{}/a.jpg", origin.url());
    let server = Program::start("--root samples --allow-address loopback");
    assert_eq!(by_url(&server, &url).status, 405);
    server
        .ask(&format!("GET /composite/rocket.jpg?url={url}"), b"")
        .assert_refused(400, "not by both");
    server
        .ask(&format!("POST /composite?url={url}"), ROCKET)
        .assert_refused(400, "no option \"url\"");
    assert_eq!(origin.asked(), [""; 0]);
}

#[test]
fn loopback_is_refused_however_it_is_written() {
    let origin = Origin::start();
    let mut command = command("--allow-source * --allow-address private,link-local");
    // A proxy would dial in the service's place.
    let server =
        Program::of(command.env("http_proxy", origin.url()).env("ALL_PROXY", origin.url()));
    for host in [
        "127.0.0.1",
        "localhost",
        "LOCALHOST",
        "2130706433",
        "0x7f.1",
        "127.1",
        "[::ffff:127.0.0.1]",
        "[::1]",
        "a@127.0.0.1",
    ] {
        let answer = by_url(&server, &format!("http://{host}:{}/a.jpg", origin.port));
        answer.assert_refused(403, "--allow-address loopback");
    }
    for url in ["file:///etc/hostname", "ftp://127.0.0.1/a", "local:///a", "s3://bucket/a", "a.jpg"]
    {
        assert_eq!(by_url(&server, url).json()["kind"], "bad_source", "{url}");
    }
    assert_eq!(origin.asked(), [""; 0]);
}

#[test]
fn a_url_must_lie_under_an_allowed_source() {
    let origin = Origin::start();
    let (url, port) = (origin.url(), origin.port);
    let server = Program::start(&format!(
        "--allow-address loopback --allow-source {url}/public/,http://*host:{port}"
    ));
    for allowed in [format!("{url}/public/a.jpg?b=c"), format!("http://localhost:{port}/a.jpg")] {
        assert_eq!(by_url(&server, &allowed).image().size(), (40, 27));
    }
    assert!(origin.asked()[0].starts_with("/public/a.jpg?b=c\n"));
    for path in [
        "private/a",
        "publicly",
        "public/../a",
        "public/%2e%2e/a",
        "public/..%2fa",
        "public/..\\a",
        "public/..;/a",
    ] {
        assert_eq!(by_url(&server, &format!("{url}/{path}")).status, 403, "{path}");
    }
    for disguised in
        [format!("http://localhost:{port}@127.0.0.1:{port}/"), format!("{url}?localhost:{port}/")]
    {
        by_url(&server, &disguised).assert_refused(403, "allowed sources");
    }
    assert_eq!(origin.asked(), [""; 0]);
}

#[test]
fn a_path_stays_a_path_at_the_origin() {
    let (server, origin) = fetching("");
    get(&server, "a%20b/%C3%A9%3F%23%25.jpg").file();
    assert!(origin.asked()[0].starts_with("/a%20b/%C3%A9%3F%23%25.jpg\n"));
    get(&server, "a/%2e%2e/b").assert_refused(403, "`..`");
    assert_eq!(origin.asked(), [""; 0]);
}

#[test]
fn an_origin_that_fails_or_lies_gets_a_clear_error() {
    let (server, origin) = fetching("--max-body 4M");
    for (path, status, cause) in [
        ("status/404", 404, "no such file"),
        ("status/410", 404, "no such file"),
        ("status/403", 502, "403 Forbidden"),
        ("status/503", 502, "503 Service Unavailable"),
        ("status/206", 502, "206 Partial Content"),
        ("always-304", 502, "304 Not Modified"),
        ("hangs-up", 502, "connection closed"),
        ("claims-more", 502, "cannot read the original"),
        ("claims-a-terabyte", 413, "--max-body"),
        ("endless", 413, "--max-body"),
        ("packed/bomb", 413, "--max-body"),
        ("hops/11", 502, "redirects too often"),
        ("to/file~/etc/hostname", 502, ""),
        ("page", 422, ""),
    ] {
        let answer = get(&server, path);
        answer.assert_refused(status, cause);
        assert!(
            !answer.text().contains("secret") && !answer.text().contains(&origin.port.to_string())
        );
    }
    assert_eq!(get(&server, "packed").image().size(), (40, 27));
    let cut_short = get(&server, "claims-less");
    assert!(cut_short.header("frameseam-warnings").contains("damaged"));
    assert_eq!(cut_short.header("cache-control"), "no-store");
    wait_until("all memory is given back", || server.memory() == 0);
}

#[test]
fn redirects_are_followed_with_no_referrer_and_no_password() {
    let [first, second] = [Origin::start(), Origin::start()];
    let server = Program::start(&format!(
        "--origin http://me:word@localhost:{} --allow-address loopback",
        first.port
    ));
    assert_eq!(get(&server, "hops/10").image().size(), (40, 27));
    assert!(first.asked().iter().all(|head| head.contains("authorization: basic")));
    let server = Program::start("--allow-source * --allow-address loopback");
    by_url(
        &server,
        &format!("http://me:word@localhost:{}/to/http~127.0.0.1:{}/a", first.port, second.port),
    )
    .file();
    let head = &second.asked()[0];
    assert!(!head.contains("referer") && !head.contains("authorization"), "{head}");
}

#[test]
fn a_slow_origin_meets_the_deadline() {
    let (server, _origin) = fetching("--fetch-timeout 0.3");
    for path in ["silent", "stalls", "drips"] {
        get(&server, path).assert_refused(504, "too long");
    }
    assert_eq!(server.memory(), 0);
}

#[test]
fn a_fetch_holds_memory_for_what_has_come_and_no_worker() {
    let (server, _origin) = fetching("--workers 1 --queue 0");
    let waiting = server.send("GET /composite/stalls", b"");
    wait_until("its bytes count", || server.memory() >= 2 << 20);
    assert!(server.memory() <= 3 << 20);
    get(&server, "a.jpg").file();
    drop(waiting);
    wait_until("the fetch ends with its client", || server.memory() == 0);
}

#[test]
fn the_origins_validators_are_passed_on() {
    let (server, origin) = fetching("");
    let first = get(&server, "tagged");
    let tag = first.header("etag");
    assert_eq!(first.header("last-modified"), MODIFIED);
    let ask = |width: u32, header: &str| {
        server.ask(&format!("GET /composite/tagged?width={width}\n{header}"), b"")
    };

    let again = ask(40, &format!("If-None-Match: \"other\", {tag}"));
    assert_eq!((again.status, again.header("etag")), (304, tag));
    assert!(origin.asked()[1].contains("if-none-match: \"one\""));
    assert_eq!(ask(40, &format!("If-Modified-Since: {MODIFIED}")).status, 304);
    // That tag is another job's, and a date does not count beside a tag.
    assert_eq!(
        ask(41, &format!("If-None-Match: {tag}\nIf-Modified-Since: {MODIFIED}")).status,
        200
    );
    assert_eq!(ask(40, &format!("If-Match: {tag}")).status, 200);
    assert_eq!(ask(41, &format!("If-Match: {tag}")).status, 412);

    let untagged = get(&server, "a.jpg");
    assert_eq!([untagged.header("etag"), untagged.header("last-modified")], ["", ""]);
}

#[test]
fn identical_requests_share_a_job_which_outlives_the_first_of_them() {
    let (server, origin) = fetching("");
    let closed = origin.gate.lock().unwrap();
    let send = |accept: &str| {
        server.send(&format!("GET /composite/gated?width=40&format=auto\nAccept: {accept}"), b"")
    };
    let first = send("image/webp");
    wait_until("the first fetch", || origin.asked().len() == 1);
    let others: Vec<_> = (0..5).map(|_| send("image/webp")).collect();
    let unlike = send("image/jpeg");
    server.await_metric("shared_total", 5);
    drop(first);
    wait_until("the first has left", || server.answers(499) == 1);
    drop(closed);

    for other in others {
        assert_eq!(Answer::read(other).unwrap().header("content-type"), "image/webp");
    }
    assert_eq!(Answer::read(unlike).unwrap().header("content-type"), "image/jpeg");
    assert_eq!(origin.asked().len(), 1);
    Answer::read(send("image/webp")).unwrap().file();
    assert_eq!(origin.asked().len(), 1, "nothing is kept once a job has ended");
}

#[test]
fn a_host_supplies_a_source_of_its_own() {
    let albums = Source::new(|name, conditions| async move {
        match name.as_str() {
            "rocket" if conditions.contains_key("if-none-match") => Err(StatusCode::NOT_MODIFIED),
            "rocket" => Ok(([("etag", "\"1\"")], ROCKET)),
            "slow" => std::future::pending().await,
            _ => Err(StatusCode::NOT_FOUND),
        }
    });
    let mut settings = Settings::default();
    settings.sources.insert("albums".into(), albums);
    settings.origin = Some("albums://".into());
    settings.allowed_sources = vec!["albums://".into(), String::new()];
    settings.fetch_timeout = Some(Duration::from_millis(200));
    let service = Service::new(cpu(), settings).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let server = Client(listener.local_addr().unwrap());
    runtime.spawn(async move { service.run(listener, std::future::pending::<()>()).await });

    let answer = get(&server, "rocket");
    let again = format!("GET /composite/rocket?width=40\nIf-None-Match: {}", answer.header("etag"));
    assert_eq!(answer.image().size(), (40, 27));
    assert_eq!(server.ask(&again, b"").status, 304);
    assert_eq!(get(&server, "other").status, 404);
    assert_eq!(get(&server, "slow").status, 504);
    assert_eq!(by_url(&server, "albums://rocket").status, 200);
    by_url(&server, "http://127.0.0.1/a").assert_refused(403, "allowed sources");
}

#[test]
fn a_bad_source_is_refused_at_the_start() {
    for (flags, cause) in [
        ("--origin example.com", "the origin: the source is no URL"),
        ("--origin ftp://example.com/", "no source for `ftp://`"),
        ("--origin https://example.com/?a=b", "cannot have a query"),
        ("--allow-address public", "expected loopback, link-local or private"),
    ] {
        let said = command(flags).output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&said).contains(cause), "{flags}");
    }
}
