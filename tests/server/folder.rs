//! `--root`.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::fs::{CWD, FileType, Mode};

use crate::program::Program;
use common::*;

#[test]
fn only_files_under_the_root_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let (root, secret) = (folder.path().join("root"), folder.path().join("secret.gif"));
    fs::create_dir_all(root.join("a b")).unwrap();
    fs::create_dir(folder.path().join("root2")).unwrap();
    for file in [&secret, &root.join("a b/é?.gif"), &folder.path().join("root2/near.gif")] {
        fs::write(file, ORBIT).unwrap();
    }
    for (target, link) in [
        ("a b/é?.gif".as_ref(), "inner.gif"),
        ("../secret.gif".as_ref(), "relative.gif"),
        (secret.as_path(), "absolute.gif"),
        ("..".as_ref(), "up"),
        ("relative.gif".as_ref(), "twice.gif"),
        ("circle".as_ref(), "circle"),
    ] {
        symlink(target, root.join(link)).unwrap();
    }
    rustix::fs::mknodat(CWD, root.join("pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let server = Program::start(&format!("--root {}", root.display()));

    for path in ["composite/a%20b/%C3%A9%3F.gif", "seamcarve/inner.gif"] {
        assert_eq!(server.ask(&format!("GET /{path}?width=156"), b"").image().width, 156);
    }
    let absolute = secret.to_str().unwrap();
    for path in [
        "../secret.gif",
        "%2e%2e/secret.gif",
        "..%2Fsecret.gif",
        "a%20b/../../secret.gif",
        "../root2/near.gif",
        absolute,
        &absolute.replace('/', "%2F"),
        "relative.gif",
        "absolute.gif",
        "up/secret.gif",
        "up/root/inner.gif",
        "twice.gif",
        "circle",
        "pipe",
        "a%20b",
        "inner.gif%00",
        "missing.gif",
    ] {
        server.ask(&format!("GET /composite/{path}"), b"").assert_refused(404, "there is no file");
    }
    assert_eq!(server.ask("GET /composite/%ff", b"").status, 404);
    server.assert_healthy();
}

#[test]
fn a_tag_holds_until_the_file_the_query_or_the_format_changes() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("a"), ROCKET).unwrap();
    let server = Program::start(&format!("--root {} --max-body 200K", root.path().display()));
    let get = |rest: &str| server.ask(&format!("GET /composite/a?{rest}"), b"");

    let first = get("width=40&format=auto");
    let tag = first.header("etag");
    let again = get(&format!("width=40&format=auto\nIf-None-Match: \"other\", {tag}"));
    assert_eq!((first.status, again.status), (200, 304));
    for answer in [&first, &again] {
        let headers = ["etag", "cache-control", "vary"].map(|name| answer.header(name));
        assert_eq!(headers, [tag, "public, max-age=3600", "Accept"]);
    }
    for other in ["width=41&format=auto", "width=40&format=auto\nAccept: image/webp"] {
        assert_eq!(get(&format!("{other}\nIf-None-Match: {tag}")).status, 200);
    }
    fs::write(root.path().join("a"), ORBIT).unwrap();
    assert_eq!(get(&format!("width=40&format=auto\nIf-None-Match: {tag}")).image().height, 30);

    assert_eq!(get("width=40").header("vary"), "");
    assert_eq!(get("width=0").header("etag"), "");
    fs::write(root.path().join("a"), [0; 300_000]).unwrap();
    get("").assert_refused(413, "300 kB");
}

fn serving(files: &[(&str, &[u8])], flags: &str) -> (Program, tempfile::TempDir) {
    let root = tempfile::Builder::new().prefix(".root").tempdir().unwrap();
    for (name, bytes) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    (Program::start(&format!("--root {} {flags}", root.path().display())), root)
}

#[test]
fn hidden_files_are_not_served() {
    let (server, _root) =
        serving(&[(".a", ORBIT), (".b/c", ORBIT), ("d/.e", ORBIT), ("d/f.g", ORBIT)], "");
    for path in [".a", "%2ea", ".b/c", "d/.e", "d%2F.e", "d/../.a", ".b/../d/f.g"] {
        server.ask(&format!("GET /composite/{path}"), b"").assert_refused(404, "there is no file");
    }
    assert_eq!(server.ask("GET /composite/d/f.g", b"").status, 200);
}

#[test]
fn a_stored_files_metadata_is_the_operators_to_give() {
    let photo = with_segment(ROCKET, 0xe1, &[b"http://ns.adobe.com/xap/1.0/\0<a>my street</a>"]);
    for (flags, is_given) in [("", false), ("--allow-metadata", true)] {
        let (server, _root) = serving(&[("a", &photo)], flags);
        let stored = server.ask("GET /composite/a?width=9&keep_metadata", b"");
        assert_eq!(stored.header("frameseam-warnings").contains("--allow-metadata"), !is_given);
        assert_eq!(find(&stored.file(), b"my street").is_some(), is_given);
        let own = server.ask("POST /composite?width=9&keep_metadata", &photo).file();
        assert!(find(&own, b"my street").is_some());
    }
}

#[test]
fn a_damaged_picture_may_not_be_cached() {
    let (server, _root) = serving(&[("a", &ROCKET[..9000])], "");
    let answer = server.ask("GET /composite/a?width=9", b"");
    let headers = ["cache-control", "etag", "last-modified"].map(|name| answer.header(name));
    assert_eq!((answer.status, headers), (200, ["no-store", "", ""]));
}

#[test]
fn conditions_on_the_date_and_the_tag_are_heeded() {
    const DATE: &str = "Sun, 09 Sep 2001 01:46:40 GMT";
    const EARLIER: &str = "Sun, 09 Sep 2001 01:46:39 GMT";
    let (server, root) = serving(&[("a", ORBIT)], "");
    let modified = std::time::UNIX_EPOCH + Duration::from_millis(1_000_000_000_500);
    fs::File::open(root.path().join("a")).unwrap().set_modified(modified).unwrap();
    let first = server.ask("GET /composite/a", b"");
    assert_eq!(first.header("last-modified"), DATE);
    let tag = first.header("etag");
    for (headers, status) in [
        (format!("If-Modified-Since: {DATE}"), 304),
        (format!("If-Modified-Since: {EARLIER}"), 200),
        ("If-Modified-Since: yesterday".into(), 200),
        (format!("If-Modified-Since: {DATE}\nIf-None-Match: \"other\""), 200),
        (format!("If-Match: {tag}"), 200),
        ("If-Match: *".into(), 200),
        ("If-Match: \"other\"".into(), 412),
        (format!("If-Unmodified-Since: {DATE}"), 200),
        (format!("If-Unmodified-Since: {EARLIER}"), 412),
    ] {
        let actual = server.ask(&format!("GET /composite/a\n{headers}"), b"").status;
        assert_eq!(actual, status, "{headers}");
    }
}
