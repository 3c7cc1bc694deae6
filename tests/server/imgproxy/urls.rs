//! URLs, signatures, presets and variables.

use base64::prelude::{BASE64_URL_SAFE, BASE64_URL_SAFE_NO_PAD, Engine};
use common::*;

use super::{Site, command_with};
use crate::origin::Origin;
use crate::signing::{now, signature};

const GRID: &str = "/w:40/plain/local:///grid.png";
/// `new` and `old`, with the salts `1` and `2`.
const KEYS: [&str; 2] = ["KEY=6e6577,6f6c64", "SALT=31,32"];

fn signed(path: &str) -> String {
    format!("/{}{path}", signature("new", "1", path))
}

#[test]
fn a_source_may_be_written_in_each_way() {
    let site = Site::new(&[]);
    site.put("a b@é.png", &super::grid().encode(Format::Png));
    let encoded = BASE64_URL_SAFE.encode("local:///a b@é.png");
    for source in [
        "plain/local:///a%20b%40%C3%A9.png@webp".into(),
        "plain/local%3A%2F%2F%2Fgrid.png%3Fv=2@webp?ignored".into(),
        "plain/local:/grid.png@webp".into(),
        format!("{encoded}.webp"),
        format!("{}/{}.webp", &encoded[..7], encoded[7..].trim_end_matches('=')),
    ] {
        let answer = site.get(&format!("/unsafe/f:gif/w:40/{source}"));
        assert_eq!(answer.header("content-type"), "image/webp", "{source}: {}", answer.text());
        assert_eq!(answer.image().size(), (40, 20));
    }
    assert_eq!(site.get("/_/plain/local:///grid.png").image().size(), (200, 100));
}

#[test]
fn a_wrong_url_is_a_404_that_says_why() {
    let site = Site::new(&[]);
    for (options, cause) in [
        ("nonsense:1", "`nonsense`: there is no such option"),
        ("brightness:1", "Pro"),
        ("g:obj:face", "not a gravity"),
        ("w:-1", "`w`: \"-1\" is not a number"),
        ("w:", "missing"),
        ("w:1:2", "too many"),
        ("dpr:0", "range"),
        ("dpr:NaN", "range"),
        ("bl:inf", "range"),
        ("q:101", "range"),
        ("rt:cover", "fill-down"),
        ("rot:45", "multiple of 90"),
        ("bg:red", "hex"),
        ("ex:1:sm", "smart"),
        ("g:fp:2:0", "range"),
        ("f:exe", "not one of"),
        ("fq:jpg", "missing"),
        ("pr:none", "no preset"),
        ("exp:1", "expired"),
    ] {
        site.ask(options, "grid.png").assert_refused(404, cause);
    }
    for target in [
        "/favicon.ico",
        "/_/",
        "/_/w:1",
        "/_/w:1/plain/",
        "/_/!!!",
        "/_/enc/abcd",
        "/_/plain/%ff",
        "/_/plain/local:///../a",
    ] {
        assert_eq!(site.get(target).status, 404, "{target}");
    }
    site.ask("f:jxl", "grid.png").assert_refused(422, "does not write jxl");
}

#[test]
fn a_signature_may_be_by_any_key_and_covers_the_whole_path() {
    let site = Site::new(&[KEYS[0], KEYS[1], "TRUSTED_SIGNATURES=friend"]);
    let good = signed(GRID);
    for target in [
        good.clone(),
        format!("/{}{GRID}", signature("old", "2", GRID)),
        format!("/friend{GRID}"),
        good.replace("w:", "w%3A").replace(":///", ":/"),
    ] {
        assert_eq!(site.get(&target).image().size(), (40, 20), "{target}");
    }
    let short = |bytes: usize| {
        let whole = BASE64_URL_SAFE_NO_PAD.decode(signature("new", "1", GRID)).unwrap();
        format!("/{}{GRID}", BASE64_URL_SAFE_NO_PAD.encode(&whole[..bytes]))
    };
    for forged in [
        format!("/unsafe{GRID}"),
        format!("/{}{GRID}", signature("new", "2", GRID)),
        good.replace("w:40", "w:41"),
        good.clone() + "@gif",
        short(8),
        "/_/nonsense:1/x".into(),
    ] {
        site.get(&forged).assert_refused(403, "signature");
    }
    let soon = site.get(&signed(&format!("/exp:{}{GRID}", now() + 600)));
    let seconds =
        soon.header("cache-control").trim_start_matches("max-age=").trim_end_matches(", public");
    assert!((400..=600).contains(&seconds.parse().unwrap()));

    let site = Site::new(&[
        KEYS[0],
        KEYS[1],
        "SIGNATURE_SIZE=8",
        "SECRET=word",
        "PATH_PREFIX=/img/",
        "HEALTH_CHECK_PATH=/up",
    ]);
    let status = |path: &str, secret: &str| {
        site.get(&format!("/img{path}\nAuthorization: Bearer {secret}")).status
    };
    assert_eq!(
        [
            status(&short(8), "word"),
            status(&short(8), "other"),
            status(&short(7), "word"),
            status(&good, "word")
        ],
        [200, 403, 403, 403]
    );
    assert_eq!(
        ["/img/health", "/img/up", "/health", "/up"].map(|it| site.get(it).status),
        [200, 200, 200, 404]
    );
}

#[test]
fn presets_apply_in_order_over_the_default() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "# Sizes\n\nloop = pr:loop:square/h:10\n").unwrap();
    let presets = [
        "PRESETS=default=w:80,square=rs:fill:30:30",
        &format!("PRESETS_PATH={}", file.path().display()),
    ];
    let site = Site::new(&presets);
    for (options, size) in [
        ("q:9", (80, 40)),
        ("pr:square", (30, 30)),
        ("w:9/pr:square", (30, 30)),
        ("pr:square/w:9", (9, 30)),
        ("pr:loop", (30, 10)),
    ] {
        assert_eq!(site.grid(options).size(), size, "{options}");
    }
    let site = Site::new(&[presets[0], "ONLY_PRESETS=true"]);
    assert_eq!(site.grid("default:square").size(), (30, 30));
    site.ask("w:9", "grid.png").assert_refused(404, "no preset \"w\"");
    assert_eq!(site.ask("square/w:9", "grid.png").status, 404);

    let site = Site::new(&[
        "PRESETS=a=rs,fill,30,30;b=w,9",
        "PRESETS_SEPARATOR=;",
        "ARGUMENTS_SEPARATOR=,",
        "ALLOWED_PROCESSING_OPTIONS=pr,h",
    ]);
    assert_eq!(site.grid("pr,a,b/h,7").size(), (9, 7));
    site.ask("height,7", "grid.png").assert_refused(404, "ALLOWED_PROCESSING_OPTIONS");
}

#[test]
fn a_url_cannot_loosen_a_limit_or_show_metadata_unasked() {
    let site =
        Site::new(&["MAX_SRC_RESOLUTION=0.1", "MAX_ANIMATION_FRAMES=6", "PRESETS=whole=raw:1"]);
    site.ask("w:9", "rocket.jpg").assert_refused(422, "MAX_SRC_RESOLUTION");
    site.ask("w:9", "orbit.gif").assert_refused(422, "0.12 megapixels");
    site.ask("w:9", "orbit.gif@png").file();
    site.ask("msr:9", "rocket.jpg").assert_refused(403, "ALLOW_SECURITY_OPTIONS");
    for options in ["raw:1", "sm:0", "skp:png"] {
        site.ask(options, "grid.png").assert_refused(403, "--allow-metadata");
    }
    assert_eq!(site.ask("pr:whole", "rocket.jpg").file(), ROCKET);

    let site =
        Site::new(&[KEYS[0], KEYS[1], "ALLOW_SECURITY_OPTIONS=true", "MAX_SRC_FILE_SIZE=99"]);
    let ask = |options: &str| site.get(&signed(&format!("/{options}/plain/local:///orbit.gif")));
    ask("w:9").assert_refused(422, "MAX_SRC_FILE_SIZE");
    assert_eq!(ask("raw:1").file(), ORBIT);
    assert_eq!(ask("msfs:0/maf:3/msr:0.01/mafr:0.02").header("frameseam-frames"), "3");
    ask("msfs:0/maf:3/mafr:0.01").assert_refused(422, "FRAME_RESOLUTION");
}

#[test]
fn the_services_own_routes_are_no_way_round() {
    let site = Site::new(&["ONLY_PRESETS=true"]);
    for request in [
        "GET /composite/grid.png",
        "GET /seamcarve?url=local:///grid.png",
        "POST /composite",
        "GET /metrics",
    ] {
        site.server.ask(request, b"").assert_refused(403, "closed");
    }
    let site = Site::new(&[KEYS[0], KEYS[1], "PRESETS=square=rs:fill:30:30"]);
    let own =
        |target: &str| site.get(&format!("{target}&signature={}", signature("new", "1", target)));
    assert_eq!(own("/composite/grid.png?width=40").image().size(), (40, 20));
    assert_eq!(
        own("/composite?url=local:///grid.png&preset=square&dpr=2").image().size(),
        (60, 60)
    );
    own("/composite/grid.png?preset=square&blur=2").assert_refused(400, "no parameter but");
    site.get("/composite/grid.png?width=40").assert_refused(403, "signature");
}

#[test]
fn a_source_is_rewritten_and_then_checked() {
    let origin = Origin::start();
    let url = origin.url();
    let variables = [
        format!("BASE_URL={url}"),
        "URL_REPLACEMENTS=old://*/=new/${1}-x/;other=never".into(),
        format!("ALLOWED_SOURCES={url}/new/"),
        "ALLOW_LOOPBACK_SOURCE_ADDRESSES=true".into(),
        "BASE64_URL_INCLUDES_FILENAME=true".into(),
        "USER_AGENT=bot/%current_version".into(),
    ];
    let site = Site::new(&variables.each_ref().map(String::as_str));
    for source in [
        "plain/old://a/b.jpg".into(),
        "plain//new/a-x/b.jpg".into(),
        format!("plain/{url}/new/a-x/b.jpg"),
        BASE64_URL_SAFE.encode("new/a-x/b.jpg") + "/puppy.jpg",
    ] {
        site.get(&format!("/_/w:9/{source}")).file();
        let head = &origin.asked()[0];
        assert!(
            head.starts_with("/new/a-x/b.jpg\n") && head.contains("user-agent: bot/0."),
            "{head}"
        );
    }
    site.get("/_/plain/b.jpg").assert_refused(404, "allowed sources");
    // The base's host cannot be made into a user's name.
    Site::new(&[&variables[0], &variables[3]]).get("/_/w:9/plain/%40127.0.0.1:1/a.jpg").file();
    assert!(origin.asked()[0].starts_with("/@127.0.0.1:1/a.jpg"));
    Site::new(&[]).get(&format!("/_/plain/{url}/a.jpg")).assert_refused(404, "loopback address");
    assert_eq!(origin.asked(), [""; 0]);
}

#[test]
fn a_variable_is_honoured_refused_or_reported() {
    let site = Site::with_flags(
        "--log off",
        &["USE_GCS=true", "SENTRY_DSN=secret", "QUALITY=70", "BIND=:1", "AVIF_SPEED="],
    );
    let log = site.server.log();
    assert_eq!(log.lines().count(), 2, "{log}");
    assert!(
        log.contains("IMGPROXY_USE_GCS has no effect")
            && log.contains("SENTRY_DSN")
            && !log.contains("secret")
    );
    let animated = format!(
        "WATERMARK_DATA={}",
        base64::prelude::BASE64_STANDARD.encode(timed(&[50, 50], |n| [n, 0, 0, 255]))
    );
    for (variable, cause) in [
        ("KEY=secret", "IMGPROXY_KEY must be in hex"),
        ("SALT=aa", "a key for each salt"),
        ("QUALITY=0", "IMGPROXY_QUALITY"),
        ("AUTO_WEBP=yes", "true or false"),
        ("PRESETS=a=ra:cubic", "the preset `a`"),
        ("PREFERRED_FORMATS=jxl", "does not write jxl"),
        ("WATERMARK_PATH=/no/such/file", "IMGPROXY_WATERMARK_PATH"),
        ("WATERMARK_DATA=AAAA", "the watermark"),
        (&animated, "must be a still"),
        ("PATH_PREFIX=/{a}", "expected a path"),
        ("NETWORK=unix", "only TCP"),
        ("ENV_LOCAL_FILE_PATH=/keys", "set them directly"),
    ] {
        let output = command_with("", &[variable]).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && said.contains(cause) && !said.contains("secret"),
            "{variable}: {said}"
        );
    }
    // imgproxy's own address is every interface's.
    let said = command_with("", &[]).env_remove("FRAMESEAM_BIND").output().unwrap().stderr;
    assert!(String::from_utf8(said).unwrap().contains("others can reach 0.0.0.0:"));
}

#[test]
fn the_manual_names_every_variable_and_option_that_is_read() {
    let manual = include_str!("../../../docs/imgproxy.md");
    let quoted = |source: &'static str| source.split('"').skip(1).step_by(2);
    let variables = include_str!("../../../src/serve/imgproxy/variables.rs");
    let is_name = |it: &&str| {
        it.len() > 2 && it.bytes().all(|it| matches!(it, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
    };
    let arms = include_str!("../../../src/serve/imgproxy/options.rs")
        .lines()
        .filter(|it| it.starts_with("            \"") && it.contains("=>"));
    let options = arms.flat_map(|line| quoted(line.split("=>").next().unwrap()));
    let names: Vec<&str> = quoted(variables).filter(is_name).chain(options).collect();
    assert!(names.len() > 140, "{}", names.len());
    let missing = Vec::from_iter(
        names.into_iter().filter(|name| !manual.contains(name.trim_start_matches("IMGPROXY_"))),
    );
    assert_eq!(missing, ["CARGO_PKG_VERSION"]);
}
