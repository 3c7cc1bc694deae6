//! Every command and flag in the manual.

#![cfg(feature = "cli")]

use std::path::Path;
use std::process::{Command, Output};

use crate::{ORBIT, ROCKET, ROCKET_40, ROCKET_MAP};

const LIMITS: &str = "--max-input-bytes 99999 --max-frame-pixels 99999 --max-frames 99 \
    --max-total-pixels 9999999 --max-output-pixels 999999 --max-carve-work 999999999";
const COMMON: &str = "--overwrite --quality 80 --lossy 20 --no-dither --fps 12.5 --strict \
    --background white --backend cpu --device 0 --lzw host --timeout 600 --timings";

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("a.gif", ORBIT), ("r.png", ROCKET), ("map.png", ROCKET_MAP)] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn run(folder: &Path, line: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_frameseam"));
    command.args(line.split_whitespace()).current_dir(folder).output().unwrap()
}

#[test]
fn every_flag_is_taken() {
    let folder = folder();
    let jobs = [
        (
            "composite a.gif --output 1.png --format PNG --width 50% --height 40 --fit cover \
             --filter lanczos --edge border --crop 0,0,90,90 --frames 2..=9 --step 2",
            (45, 40),
        ),
        ("composite a.gif -o 2.png --frame 3 --format jpg", (160, 120)),
        ("composite a.gif -o 3.png --sheet --columns 12 --padding 1 --atlas 3.json", (1931, 241)),
        (
            "seamcarve r.png -o 4.png --height 30 --aspect 4/3 --method ncsc --energy backward \
             --protect auto --protect 4x4+20+9 --remove 2x9+1+1 --restore-size --amount 50% \
             --scale-first --temporal per-frame",
            (40, 30),
        ),
        (
            "seamcarve r.png -o {width}.png --width 5,90% --save-map m.png --save-energy e.png \
             --save-seams s.png --save-animation c.gif",
            (5, 32),
        ),
    ];
    for (number, (job, size)) in (1..).zip(jobs) {
        let output = run(folder.path(), &format!("{job} {COMMON} {LIMITS}"));
        assert!(output.status.success(), "{job}: {}", String::from_utf8_lossy(&output.stderr));
        let file = std::fs::read(folder.path().join(format!("{number}.png"))).unwrap();
        let info = frameseam::Engine::new().info(&file).unwrap();
        assert_eq!((info.width, info.height), size, "{job}");
    }
    assert!(run(folder.path(), "devices").status.success());
    assert!(run(folder.path(), "completions zsh").status.success());
    let info = run(folder.path(), &format!("info r.png --json {LIMITS}")).stdout;
    let expected = r#"{"format":"png","width":48,"height":32,"frames":1,"plays":1,"delays_ms":[100],"has_alpha":false}"#;
    assert_eq!(String::from_utf8(info).unwrap().trim(), expected);
}

#[test]
fn every_flag_is_there() {
    const OF_ALL: &str = "max-carve-work max-frame-pixels max-frames max-input-bytes max-memory max-output-pixels \
    max-total-pixels";
    const OF_JOBS: &str = "aspect backend background color color-matrix colors delay device format fps frame frames \
    height importance join keep-metadata lossy lzw max-bytes model-dir no-dither overlay \
    overlay-at overlay-opacity overlay-width overwrite plays quality reverse sample save-uv \
    speed step strict subjects subsampling temporal timeout timings width";
    const OF_COMPOSITE: &str =
        "atlas columns crop edge filter fit flip gravity no-enlarge padding rotate sheet";
    const OF_SEAMCARVE: &str = "amount energy method protect ramp remove restore-size rigidity save-animation save-energy \
    save-map save-seams scale-first seams-per-pass use-map";
    const OF_SERVE: &str = "backend bind body-timeout cache-control device dinov2 drain-timeout header-timeout log lzw \
    max-body max-connections max-device-memory max-output-bytes max-pinned-memory model-dir \
    no-token queue queue-timeout root threads timeout workers write-timeout";
    for (command, lists) in [
        ("composite", [OF_ALL, OF_JOBS, OF_COMPOSITE]),
        ("seamcarve", [OF_ALL, OF_JOBS, OF_SEAMCARVE]),
        ("serve", [OF_ALL, OF_SERVE, ""]),
        ("info", [OF_ALL, "json", ""]),
    ] {
        let help =
            String::from_utf8(run(".".as_ref(), &format!("{command} --help")).stdout).unwrap();
        let flags: Vec<&str> = help
            .lines()
            .filter_map(|line| line.trim().strip_prefix("--")?.split(' ').next())
            .collect();
        for flag in lists.iter().flat_map(|list| list.split_whitespace()) {
            assert!(flags.contains(&flag), "{command} --{flag}");
        }
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = folder();
    for flags in [
        "composite --quality 0",
        "composite --quality 101",
        "composite --lossy 256",
        "composite --step 0",
        "composite --frames 3..3",
        "composite --frame 1 --step 2",
        "composite --frame 1 --frames 1..2",
        "composite --columns 2",
        "composite --sheet --columns 0",
        "composite --fit nowhere",
        "composite --background nothing",
        "seamcarve --amount 2",
        "seamcarve --aspect 0:1",
        "seamcarve --restore-size",
        "seamcarve --use-map map.png --protect auto",
        "seamcarve --aspect 1:1 --width 9 --height 9",
    ] {
        assert_eq!(run(folder.path(), &format!("{flags} r.png -o o.png")).status.code(), Some(2));
    }
}

#[test]
fn a_stored_seam_map_gives_the_picture_that_it_gave() {
    let line = "seamcarve r.png -o - --format png --width 40 --use-map map.png";
    let written = run(folder().path(), line).stdout;
    let actual = image::load_from_memory(&written).unwrap();
    assert_eq!(actual, image::load_from_memory(ROCKET_40).unwrap());
}
