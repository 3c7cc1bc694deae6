//! Signed URLs, presets and `dpr`, on the service's own routes.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use common::*;
use hmac::{Hmac, KeyInit, Mac};

use crate::program::{Program, command};

pub fn signature(key: &str, salt: &str, text: &str) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).unwrap();
    BASE64_URL_SAFE_NO_PAD.encode(mac.chain_update(salt).chain_update(text).finalize().into_bytes())
}

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

fn signed(key: &str, target: &str) -> String {
    let mark = if target.contains('?') { '&' } else { '?' };
    format!("GET {target}{mark}signature={}", signature(key, "", target))
}

fn with_keys(flags: &str) -> std::process::Command {
    let mut command = command(&format!("--root samples {flags}"));
    command.env("FRAMESEAM_KEY", format!("{},{}", hex::encode("new"), hex::encode("old")));
    command
}

#[test]
fn with_a_key_a_stranger_can_order_only_what_is_signed() {
    let server = Program::of(&mut with_keys("--allow-source local://"));
    let target = "/composite/rocket.jpg?width=40";
    for key in ["new", "old"] {
        assert_eq!(
            server.ask(&format!("{}\nHost: cdn.example", signed(key, target)), b"").image().size(),
            (40, 27)
        );
    }
    server.ask(&signed("new", "/composite/rocket.jpg"), b"").file();
    server.ask(&signed("new", "/composite?url=local:///rocket.jpg"), b"").file();

    let good = signed("new", target);
    for forged in [
        format!("GET {target}"),
        format!("GET {target}&signature="),
        signed("other", target),
        good.replace("40", "41"),
        good.replace("rocket", "coffee"),
        good.replace("composite", "seamcarve"),
        good.replace("?", "?blur=9&"),
        format!("{good}&blur=9"),
        good.replace('&', "?"),
        signed("new", "/composite/rocket.jpg").replace('?', "&"),
        good[..good.len() - 11].into(),
        "GET /composite/missing.jpg".into(),
    ] {
        server.ask(&forged, b"").assert_refused(403, "signature");
    }
    server
        .ask(&signed("new", "/composite?width=40").replace("GET", "POST"), ROCKET)
        .assert_refused(403, "closed");
    server.ask("GET /metrics", b"").assert_refused(403, "closed");
    server.assert_healthy();
}

#[test]
fn the_token_opens_all_and_metrics_may_have_their_own_address() {
    let server =
        Program::of(with_keys("--metrics-bind 127.0.0.1:0").env("FRAMESEAM_TOKEN", "word"));
    for request in ["GET /composite/rocket.jpg", "POST /composite", "GET /metrics"] {
        assert!([401, 403].contains(&server.ask(request, b"").status));
        server.ask(&format!("{request}\nAuthorization: Bearer word"), ORBIT).file();
    }
    server.ask(&signed("new", "/composite/rocket.jpg"), b"").file();

    server.await_log("/metrics\n");
    let log = server.log();
    let address = log.split("metrics are on http://").nth(1).unwrap().split('/').next().unwrap();
    let metrics = crate::client::Client(address.parse().unwrap());
    assert_eq!(metrics.answers(200), 3);
    assert_eq!(metrics.ask("GET /composite/rocket.jpg", b"").status, 404);
}

#[test]
fn a_url_expires_and_no_cache_outlasts_it() {
    let server = Program::of(&mut with_keys(""));
    let until = |time: u64| {
        server.ask(&signed("new", &format!("/composite/rocket.jpg?expires={time}")), b"")
    };
    until(now() - 1).assert_refused(403, "expired");
    let (soon, late) = (until(now() + 600), until(u64::MAX));
    let seconds = soon.header("cache-control").strip_prefix("public, max-age=").unwrap();
    assert!((400..=600).contains(&seconds.parse().unwrap()));
    assert_eq!(late.header("cache-control"), "public, max-age=3600");
    assert_eq!(soon.header("etag"), late.header("etag"));
}

#[test]
fn keys_must_be_sound() {
    for (key, salt, cause) in [
        ("", "", "empty"),
        ("secret", "", "must be in hex"),
        ("aa,", "", "empty"),
        ("aa", "bb,cc", "for each salt"),
    ] {
        let output =
            command("").env("FRAMESEAM_KEY", key).env("FRAMESEAM_SALT", salt).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.contains(cause) && !said.contains("secret"), "{said}");
    }
    let server = Program::start("--root samples");
    server.ask(&signed("new", "/composite/rocket.jpg"), b"").assert_refused(400, "no key");
}

const PRESETS: &str =
    "--root samples --preset thumb=width=40&height=30&fit=cover --preset webp=format=webp&width=20";

#[test]
fn presets_lie_under_the_requests_own_parameters() {
    let server = Program::start(PRESETS);
    let ask = |query: &str| server.ask(&format!("GET /composite/rocket.jpg?{query}"), b"");
    assert_eq!(ask("preset=thumb").file(), ask("width=40&height=30&fit=cover").file());
    assert_eq!(ask("preset=thumb,webp").image().size(), (20, 30));
    assert_eq!(ask("height=10&preset=webp,thumb").image().size(), (40, 10));
    assert_eq!(
        server.ask("POST /composite?preset=webp", ORBIT).header("content-type"),
        "image/webp"
    );
    ask("preset=other").assert_refused(400, "no preset \"other\"");

    let changed = Program::start("--root samples --preset thumb=width=41");
    assert_ne!(
        changed.ask("GET /composite/rocket.jpg?preset=thumb", b"").header("etag"),
        ask("preset=thumb").header("etag")
    );
    let said = command("--preset a=widht=4").output().unwrap().stderr;
    assert!(String::from_utf8(said).unwrap().contains("did you mean `width`"));
}

#[test]
fn only_presets_leaves_a_stranger_few_jobs() {
    let server = Program::start(&format!("{PRESETS} --only-presets"));
    let ask = |query: &str| server.ask(&format!("GET /composite/rocket.jpg?{query}"), b"");
    assert_eq!(ask("preset=thumb&dpr=1.5").image().size(), (60, 45));
    for query in [
        "",
        "width=40",
        "preset=thumb&width=41",
        "preset=thumb&dpr=1.01",
        "preset=thumb,webp",
        "dpr=2",
    ] {
        ask(query).assert_refused(403, "one `preset`");
    }
    server.ask("POST /composite?preset=thumb", ROCKET).assert_refused(403, "closed");
}

#[test]
fn dpr_multiplies_the_outputs_lengths_and_not_the_inputs() {
    let server = Program::start("");
    let ask = |route: &str| server.ask(&format!("POST /{route}"), ROCKET);
    for (dense, same) in [
        (
            "composite?dpr=2&crop=300x200+10+10&width=50&pad=1,2&radius=4&blur=0.6&text=A1&text_size=12&text_at=south+0+3",
            "composite?crop=300x200+10+10&width=100&pad=2,4&radius=8&blur=1.2&text=A1&text_size=24&text_at=south+0+6",
        ),
        (
            "composite?dpr=1.5&width=10%25&radius=25%25&pixelate=3",
            "composite?width=15%25&radius=25%25&pixelate=5",
        ),
        (
            "seamcarve?dpr=2&width=30&height=30&scale_first",
            "seamcarve?width=60&height=60&scale_first",
        ),
    ] {
        assert!(ask(dense).file() == ask(same).file(), "{dense}");
    }
    ask("composite?dpr=2").assert_refused(400, "needs `width` or `height`");
    for dpr in ["0", "-1", "9", "NaN", "two"] {
        ask(&format!("composite?width=9&dpr={dpr}"))
            .assert_refused(400, "`dpr`: expected a number");
    }
}
