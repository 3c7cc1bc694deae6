//! No run loses a file, and none outlasts its deadline or its memory.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Output, Stdio};
use std::time::Instant;

use common::*;

use crate::{Folder, PROGRAM, assert_failed, endless};

impl Folder {
    fn path(&self, name: impl AsRef<std::path::Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// `$0` is the program.
    pub fn shell(&self, script: &str) -> Output {
        let arguments = ["-c", script, PROGRAM];
        Command::new("sh").args(arguments).current_dir(self.0.path()).output().unwrap()
    }

    /// Starts a command on a piped video, and returns once it has begun that many outputs. It then
    /// waits for more of the video.
    fn midway(&self, line: &str, outputs: usize) -> (Child, ChildStdin) {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        input.write_all(&Video::small(1000).bytes()).unwrap();
        let folder = self.0.path().canonicalize().unwrap();
        let is_output = |file: &PathBuf| file.starts_with(&folder) && !file.exists();
        let open = || fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().flatten();
        let begun = || open().flat_map(|link| link.path().read_link()).filter(is_output).count();
        let start = Instant::now();
        while begun() < outputs {
            assert!(start.elapsed() < Duration::from_secs(60));
            std::thread::sleep(Duration::from_millis(1));
        }
        (child, input)
    }

    fn sheet_named_in(&self, atlas: &str) -> String {
        let atlas: serde_json::Value = serde_json::from_slice(&self.read(atlas)).unwrap();
        atlas["meta"]["image"].as_str().unwrap().into()
    }
}

#[test]
fn no_spelling_of_an_input_is_taken_for_an_output() {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("deep/er")).unwrap();
    for (target, link) in [("a.gif", "link.gif"), ("deep/er", "short"), ("new/../a.gif", "far.gif")]
    {
        symlink(target, folder.path(link)).unwrap();
    }
    for output in
        ["new/../{name}.gif", "link.gif", "far.gif", "short/../../a.gif", "x/../{name}.gif"]
    {
        let line = format!("composite a.gif -o {output} --width 5");
        folder.fails(&line, 2, "would replace the input");
    }
    folder.fails("composite link.gif -o a.gif", 2, "would replace the input");
    for script in ["- -o a.gif < a.gif", "a.gif -o /dev/fd/3 --format gif 3>> a.gif"] {
        let output = folder.shell(&format!("\"$0\" composite {script}"));
        assert_failed(output, 2, "would replace the input");
    }
    symlink("a.gif", folder.path("f7.png")).unwrap();
    folder.fails("composite a.gif -o f%d.png", 1, "f7.png would replace the input");
    assert_eq!(folder.read("a.gif"), ORBIT);

    // Another name for the same data is not the input.
    fs::hard_link(folder.path("a.gif"), folder.path("twin.gif")).unwrap();
    folder.ok("composite a.gif -o twin.gif --width 5");
    assert_eq!((folder.read("a.gif"), folder.image("twin.gif").width), (ORBIT.into(), 5));
}

#[test]
fn numbered_outputs_never_replace_each_other() {
    let folder = Folder::new();
    folder.write("a1.gif", ORBIT);
    let output = folder.command("composite a.gif a1.gif -o out/{name}%d.png").output().unwrap();
    assert_failed(output, 1, "would both be written");
    assert_eq!(folder.list("out").len(), 24);
    folder.fails("composite a.gif -o f%d.png --save-uv f20.png", 1, "would both be f20.png");
}

#[test]
fn an_output_that_comes_to_name_an_input_meanwhile_is_not_written() {
    let folder = Folder::new();
    fs::create_dir(folder.path("out")).unwrap();
    let (child, input) = folder.midway("composite - -o out/a.gif --importance a.gif", 1);
    fs::remove_dir(folder.path("out")).unwrap();
    symlink(".", folder.path("out")).unwrap();
    drop(input);
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(1));
    assert_eq!((folder.read("a.gif"), folder.list(".").len()), (ORBIT.into(), 3));
}

#[test]
fn a_descriptor_is_written_where_it_stands() {
    let folder = Folder::new();
    for (output, redirect) in [("/dev/stdout", "1"), ("/proc/self/fd/1", "1"), ("/dev/fd/5", "5")] {
        folder.write("log", b"HEAD");
        let script =
            format!("\"$0\" composite a.gif -o {output} --format png --sheet {redirect}>> log");
        assert!(folder.shell(&script).status.success());
        assert!(folder.read("log").starts_with(b"HEAD\x89PNG"), "{output}");
    }
    let line = "composite a.gif -o - --format png --sheet --atlas /dev/stdout";
    folder.fails(line, 2, "would both be");
    for outputs in ["-o - --atlas log", "-o log --atlas -"] {
        folder.write("log", b"HEAD");
        let script = format!("\"$0\" composite a.gif {outputs} --format png --sheet >> log");
        assert_failed(folder.shell(&script), 1, "would both be");
        assert!(folder.read("log").starts_with(b"HEAD"), "{outputs}");
    }
}

#[test]
fn a_failure_at_the_last_moment_puts_every_file_back() {
    let folder = Folder::new();
    for name in ["3.png", "900.png", "uv.png"] {
        folder.write(name, b"earlier");
    }
    let (child, input) = folder.midway("composite - -o %d.png --save-uv uv.png", 12);
    fs::create_dir(folder.path("10.png")).unwrap();
    let before = folder.list(".");
    drop(input);
    assert_failed(child.wait_with_output().unwrap(), 1, "cannot write 10.png");
    assert_eq!(folder.list("."), before);
    assert!(["3.png", "900.png", "uv.png"].iter().all(|name| folder.read(name) == b"earlier"));

    folder.fails("composite a.gif -o 3.png --sheet --atlas no/atlas.json", 1, "no/atlas.json");
    folder.fails("composite a.gif -o f%d.png --save-uv no/uv.png", 1, "no/uv.png");
    folder.fails("seamcarve r.jpg -o no/o.png --width 639 --save-seams 3.png", 1, "no/o.png");
    assert_eq!(folder.read("3.png"), b"earlier");
}

#[test]
fn files_get_the_usual_permissions_or_keep_their_own() {
    let folder = Folder::new();
    for name in ["1.png", "21.png"] {
        folder.write(name, b"");
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(0o604)).unwrap();
    }
    assert!(folder.shell("umask 027; \"$0\" composite a.gif -o %d.png").status.success());
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["0.png", "1.png", "20.png", "21.png"].map(mode), [0o640, 0o604, 0o640, 0o604]);
    assert_eq!(folder.image("21.png"), Image::decode(ORBIT).frames()[21]);
}

#[test]
fn an_inputs_name_stays_in_its_patterns_folder() {
    let folder = Folder::new();
    for name in ["...gif", "..gif", "-.gif"] {
        folder.write(name, ORBIT);
    }
    folder.ok("composite ...gif ..gif -o out/{name}/%d.png --frame 0");
    folder.ok("composite ..gif -o out/.{name}/x.png --frame 0");
    assert_eq!(folder.list("out"), ["...gif", "..gif"]);
    assert!(folder.ok("composite ./-.gif -o {name} --format gif").stdout.is_empty());
    assert_eq!(folder.image("-").width, 160);
}

#[test]
fn names_need_not_be_utf_8() {
    let folder = Folder::new();
    let name = OsStr::from_bytes;
    fs::write(folder.path(name(b"\xe9.gif")), ORBIT).unwrap();
    for (pattern, made) in [
        (&b"\xff{name}/\xfe{width}_%02d.png"[..], &b"\xff\xe9/\xfe160_23.png"[..]),
        (b"\xfd/", b"\xfd/0023.png"),
    ] {
        let mut command = folder.command("composite -o");
        assert!(command.args([name(pattern), name(b"\xe9.gif")]).status().unwrap().success());
        assert!(folder.path(name(made)).is_file());
    }
}

#[test]
fn an_atlas_names_its_sheet_from_where_it_lies() {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("data/deep")).unwrap();
    symlink("data/deep", folder.path("short")).unwrap();
    for (sheet, atlas, expected) in [
        ("art/{name}.png", "a.json", "art/a.png"),
        ("art/{name}.png", "data/a.json", "../art/a.png"),
        ("data/s.png", "short/a.json", "../s.png"),
    ] {
        folder.ok(&format!("composite a.gif -o {sheet} --sheet --atlas {atlas} --width 8"));
        assert_eq!(folder.sheet_named_in(atlas), expected);
    }
}

#[test]
fn a_deadline_ends_a_wait_on_any_pipe() {
    let folder = Folder::new();
    folder.write("long.gif", &endless());
    assert!(folder.shell("mkfifo pipe").status.success());
    for line in [
        "composite - -o o.gif",
        "composite pipe -o o.gif",
        "composite a.gif -o pipe --format gif",
        "composite long.gif -o - --format rgba",
        "seamcarve r.jpg -o o.png --protect pipe",
    ] {
        let mut command = folder.command(&format!("{line} --timeout 0.3"));
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let _open = (child.stdin.take(), child.stdout.take());
        assert_failed(child.wait_with_output().unwrap(), 1, "deadline");
    }
}

#[test]
fn a_deadline_is_for_all_of_an_inputs_outputs_together() {
    let folder = Folder::new();
    // Each takes a small part of the time, and all take many times as long.
    let widths: Vec<String> = (641..1400).map(|width| width.to_string()).collect();
    let line = format!(
        "seamcarve r.jpg -o {{width}}.png --width {} --amount 0 --timeout 1",
        widths.join(",")
    );
    folder.fails(&line, 1, "deadline");
}

#[test]
fn memory_is_bounded_by_a_flag_or_by_the_process_limits() {
    let folder = Folder::new();
    let line = "composite r.jpg -o o.png --width 9000 --max-memory 64M";
    folder.fails(line, 1, "64 MiB (--max-memory)");
    let script = "ulimit -d 409600; RAYON_NUM_THREADS=2 \"$0\" composite r.jpg -o o.png --width 16000 --backend cpu";
    assert_failed(folder.shell(script), 1, "budget of 300 MiB");
}

#[test]
fn inputs_that_fit_the_budget_only_alone_all_succeed() {
    let folder = Folder::new();
    let file = Image::new(1500, 1500, |_, _| RED).encode(Format::Tiff);
    for number in 0..6 {
        folder.write(&format!("{number}.tif"), &file);
    }
    folder.ok("composite 0.tif 1.tif 2.tif 3.tif 4.tif 5.tif -o out/ --width 9 --max-memory 30M");
    assert_eq!(folder.list("out").len(), 6);
}

#[test]
fn every_file_that_is_replaced_keeps_its_owner_and_its_mode() {
    use std::os::unix::fs::{MetadataExt, chown};
    let folder = Folder::new();
    folder.ok("composite a.gif -o out/");
    // The later frames of a run take another way to their places than the first.
    let paths = ["out/0000.png", "out/0023.png"].map(|name| folder.path(name));
    for path in &paths {
        // Only root can give a file away. Anyone else then checks that it stays their own.
        _ = chown(path, Some(1234), Some(4321));
        fs::set_permissions(path, fs::Permissions::from_mode(0o640)).unwrap();
    }
    let access = || {
        paths
            .each_ref()
            .map(|path| path.metadata().map(|it| (it.uid(), it.gid(), it.mode())).unwrap())
    };
    let before = access();
    folder.ok("composite a.gif -o out/ --width 8");
    assert_eq!((access(), folder.image("out/0023.png").width), (before, 8));
}
