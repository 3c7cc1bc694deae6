//! Formats, headers and statuses.

use common::*;

use super::Site;
use crate::client::wait_until;
use crate::origin::{MODIFIED, Origin};

const LOOPBACK: &str = "ALLOW_LOOPBACK_SOURCE_ADDRESSES=true";
const BROWSER: &str = "Accept: image/avif,image/webp,*/*";

#[test]
fn the_format_is_chosen_as_imgproxy_chooses() {
    let animated = "MAX_ANIMATION_FRAMES=5";
    let clear = Image::new(9, 9, |x, _| if x < 4 { CLEAR } else { RED }).encode(Format::WebP);
    for (variables, options, name, made, frames) in [
        (&[][..], "w:9", "rocket.jpg", "jpeg", 1),
        (&[], "w:9", "orbit.gif", "gif", 1),
        (&[], "w:9", "clear.webp", "png", 1),
        (&[], "bg:fff", "clear.webp", "jpeg", 1),
        (&[], "f:tif", "grid.png", "tiff", 1),
        (&[animated], "w:9", "orbit.gif", "gif", 5),
        (&[animated], "f:png", "orbit.gif", "png", 1),
        (&[animated, "PREFERRED_FORMATS=jpeg,webp"], "w:9", "orbit.gif", "webp", 5),
        (&["AUTO_WEBP=true"], "w:9", "grid.png", "webp", 1),
        (&["AUTO_WEBP=true"], "f:png", "grid.png", "png", 1),
        (&["AUTO_WEBP=true", "ENABLE_AVIF_DETECTION=true"], "w:9", "orbit.gif", "avif", 1),
        (&["ENFORCE_WEBP=true", "ENFORCE_AVIF=true", animated], "f:gif", "orbit.gif", "webp", 5),
        (&["ENFORCE_WEBP=true", "AUTO_AVIF=true"], "f:png", "grid.png", "webp", 1),
    ] {
        let site = Site::new(variables);
        site.put("clear.webp", &clear);
        let answer = site.ask(options, &format!("{name}\n{BROWSER}"));
        let got = [
            answer.header("content-type"),
            answer.header("frameseam-frames"),
            answer.header("frameseam-warnings"),
        ];
        assert_eq!(
            got,
            [&format!("image/{made}"), &frames.to_string(), ""],
            "{variables:?} {options} {name}"
        );
    }
    let site = Site::new(&["ENFORCE_AVIF=true", "ENABLE_CLIENT_HINTS=true"]);
    let answer = site.ask("pd:1", "grid.png\nAccept: */*\nSec-CH-Width: 80\nDPR: 2");
    assert_eq!(answer.header("content-type"), "image/png");
    assert_eq!(answer.header("vary"), "Accept, Sec-CH-DPR, DPR, Sec-CH-Width, Width");
    assert_eq!(answer.image().size(), (84, 44));
}

#[test]
fn a_files_name_stays_text() {
    let site = Site::new(&[]);
    for (options, disposition) in [
        ("f:jpg", "inline; filename=\"grid.jpg\""),
        ("fn:my%20cat/att:1", "attachment; filename=\"my cat.png\""),
        ("fn:Y2F0:1", "inline; filename=\"cat.png\""),
        (
            "fn:a%22%0D%0Ab%2F%C3%A9",
            "inline; filename=\"a___b__.png\"; filename*=UTF-8''a%5F%5F%5Fb%5F%C3%A9%2Epng",
        ),
    ] {
        assert_eq!(site.ask(options, "grid.png").header("content-disposition"), disposition);
    }
}

#[test]
fn an_original_may_be_sent_as_it_is_and_runs_no_script() {
    let origin = Origin::start();
    let site = Site::with_flags("--allow-metadata", &[LOOPBACK, "SKIP_PROCESSING_FORMATS=gif"]);
    let svg =
        br#"<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"><script>1</script></svg>"#;
    site.put("a.svg", svg);
    for (answer, media_type, file) in [
        (site.ask("w:9", "orbit.gif"), "image/gif", ORBIT),
        (site.ask("w:9/skp:jpg", "rocket.jpg@jpeg"), "image/jpeg", ROCKET),
        (site.ask("w:9/raw:1", "rocket.jpg@png"), "image/jpeg", ROCKET),
        (site.ask("w:9", "a.svg"), "image/svg+xml", svg),
        (
            site.get(&format!("/_/raw:1/plain/{}/page", origin.url())),
            "text/html",
            b"<script>1</script>",
        ),
    ] {
        assert_eq!(
            [answer.header("content-type"), answer.header("content-security-policy")],
            [media_type, "script-src 'none'"]
        );
        assert!(answer.file() == file);
    }
    assert_eq!(site.ask("w:8", "orbit.gif@png").image().size(), (8, 6));
    assert_eq!(site.ask("w:8", "a.svg@png").status, 422);
    let part = site.ask("raw:1", "rocket.jpg\nRange: bytes=2-5");
    assert_eq!((part.status, &part.body[..]), (206, &ROCKET[2..6]));
}

#[test]
fn an_origins_failure_has_imgproxys_status() {
    let origin = Origin::start();
    let site = Site::new(&[
        LOOPBACK,
        "DOWNLOAD_TIMEOUT=1",
        "MAX_REDIRECTS=1",
        "MAX_SRC_FILE_SIZE=1000000",
        "ALLOW_ORIGIN=*",
    ]);
    let statuses = [
        ("status/404", 404),
        ("status/403", 403),
        ("status/500", 502),
        ("hangs-up", 500),
        ("silent", 504),
    ];
    for (path, status) in statuses.into_iter().chain([
        ("hops/1", 200),
        ("hops/2", 404),
        ("page", 422),
        ("endless", 422),
    ]) {
        let answer = site.get(&format!("/_/w:9/plain/{}/{path}", origin.url()));
        assert_eq!(
            (answer.status, answer.header("access-control-allow-origin")),
            (status, "*"),
            "{path}"
        );
    }
    assert_eq!(
        site.server.ask("OPTIONS /_/w:9/x", b"").header("access-control-allow-methods"),
        "GET, OPTIONS"
    );
}

#[test]
fn a_full_queue_is_a_429_and_a_late_job_a_503() {
    let site = Site::with_flags(
        "--threads 2 --queue 0 --timeout 2 --max-carve-work 1000000000000",
        &["WORKERS=1", "MAX_ANIMATION_FRAMES=24"],
    );
    // It needs about ten times its deadline.
    let carve = "s:100:3000:1/sc:exact:temporal:per-frame";
    let slow = |number: u32| format!("GET /_/cb:{number}/{carve}/plain/local:///orbit.gif");
    let first = site.server.send(&slow(1), b"");
    let second = site.server.send(&slow(2), b"");
    let mut statuses = [first, second].map(|it| crate::client::Answer::read(it).unwrap().status);
    statuses.sort();
    assert_eq!(statuses, [429, 503]);
    wait_until("the log", || site.server.log().contains("status=503"));
}

#[test]
fn caching_follows_the_variables() {
    let origin = Origin::start();
    let target = format!("/_/w:9/plain/{}/tagged", origin.url());
    let site = Site::new(&[LOOPBACK]);
    let usual = site.get(&target);
    assert_eq!(
        [usual.header("cache-control"), usual.header("last-modified")],
        ["max-age=31536000, public", MODIFIED]
    );
    let again = format!("{target}\nIf-None-Match: {}", usual.header("etag"));
    assert_eq!(site.get(&again).status, 304);
    for change in ["ETAG_BUSTER=2", "QUALITY=70", "PRESETS=default=bl:1", "USE_ETAG=false"] {
        assert_eq!(Site::new(&[LOOPBACK, change]).get(&again).status, 200, "{change}");
    }
    assert_eq!(Site::new(&[LOOPBACK, "TTL=0"]).get(&target).header("cache-control"), "no-cache");

    let site = Site::new(&[
        LOOPBACK,
        "CACHE_CONTROL_PASSTHROUGH=true",
        "USE_LAST_MODIFIED=false",
        "SET_CANONICAL_HEADER=true",
    ]);
    let passed = site.get(&target.replace("://", "://me:word%40"));
    assert_eq!(
        [passed.header("cache-control"), passed.header("last-modified")],
        ["max-age=77", ""]
    );
    assert_eq!(passed.header("link"), format!("<{}/tagged>; rel=\"canonical\"", origin.url()));
}

#[test]
fn a_fallback_stands_in_only_for_what_cannot_be_fetched() {
    let origin = Origin::start();
    let fallback = format!("FALLBACK_IMAGE_URL={}/a.jpg", origin.url());
    let site =
        Site::new(&[LOOPBACK, &fallback, "FALLBACK_IMAGE_TTL=5", "ALLOWED_SOURCES=local://"]);
    for _ in 0..2 {
        let answer = site.ask("w:40", "missing.png");
        assert_eq!(
            [answer.header("fallback-image"), answer.header("cache-control")],
            ["1", "max-age=5, public"]
        );
        assert_eq!(answer.image().size(), (40, 27));
    }
    assert_eq!(origin.asked().len(), 1);
    site.ask("nonsense:1", "missing.png").assert_refused(404, "nonsense");
    site.get("/_/plain/http://127.0.0.1/a").assert_refused(404, "allowed sources");

    let variables = ["FALLBACK_IMAGE_PATH=samples/orbit.gif", "FALLBACK_IMAGE_HTTP_CODE=0"];
    let site = Site::with_flags("--max-memory 40M", &variables);
    site.put("large.png", &vec![0; 41 << 20]);
    site.ask("w:40", "large.png").assert_refused(503, "--max-memory");
    let answer = site.ask("w:40", "missing.png");
    assert_eq!((answer.status, answer.header("content-type")), (404, "image/gif"));
}
