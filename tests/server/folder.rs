//! `--root`.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::fs::{CWD, FileType, Mode};

use crate::common::{ORBIT, ROCKET};
use crate::program::Program;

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
    get("").assert_refused(413, "the file has at least 300000 bytes");
}
