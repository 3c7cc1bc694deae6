//! The program, as a user runs it.

#![cfg(feature = "cli")]

mod effects;
mod folders;
#[cfg(target_os = "linux")]
mod safety;

use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Output, Stdio};

use common::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_frameseam");

/// A folder that holds `a.gif` and `r.jpg`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("a.gif", ORBIT);
        folder.write("r.jpg", ROCKET);
        folder
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn image(&self, name: &str) -> Image {
        Image::decode(&self.read(name))
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.path().join(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(line.split(' ')).current_dir(self.0.path());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn ok(&self, line: &str) -> Output {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }

    /// The command fails with one line that holds `cause`, and leaves the folder as it was.
    fn fails(&self, line: &str, status: i32, cause: &str) {
        let before = self.list(".");
        assert_failed(self.command(line).output().unwrap(), status, cause);
        assert_eq!(self.list("."), before, "{line}");
    }
}

fn assert_failed(output: Output, status: i32, cause: &str) {
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(status), "{}: {said}", output.status);
    assert!(said.lines().count() == 1, "{}: {said}", output.status);
    assert!(said.contains(cause), "{}: {said}", output.status);
}

/// Takes minutes to write, and no time to make.
fn endless() -> Vec<u8> {
    Gif { size: (1500, 1500), ..Gif::strip(vec![Patch::row(0, &[1]); 10_000]) }.bytes()
}

#[test]
fn frames_go_to_a_folder_a_pattern_or_a_pipe() {
    let (folder, expected) = (Folder::new(), Image::decode(ORBIT));
    folder.ok("composite a.gif -o frames/");
    folder.ok("composite a.gif -o {name}/f_%03d.png --frames 2..=3");
    assert_eq!(folder.list("frames").len(), 24);
    assert_eq!(folder.image("frames/0023.png"), expected.frames()[23].clone());
    assert_eq!(folder.list("a"), ["f_000.png", "f_001.png"]);
    assert_eq!(folder.image("a/f_001.png"), expected.frames()[3].clone());

    let mut child =
        folder.command("composite - -o - --format rgba").stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(ORBIT).unwrap();
    assert!(child.wait_with_output().unwrap().stdout == expected.pixels.concat());
}

#[test]
fn a_piped_video_gives_what_its_file_gives() {
    let (folder, video) = (Folder::new(), Video::small(50).bytes());
    folder.write("v.y4m", &video);
    for (job, outputs) in [
        ("composite IN -o OUT.gif --width 8", &[".gif"][..]),
        ("seamcarve IN -o OUT.gif --width 12", &[".gif"]),
        ("seamcarve IN -o OUT.y4m --width 12 --temporal per-frame", &[".y4m"]),
        (
            "seamcarve IN -o OUT{width}.webp --width 9,12 --save-map OUT.png",
            &["9.webp", "12.webp", ".png"],
        ),
    ] {
        folder.ok(&job.replace("IN", "v.y4m").replace("OUT", "file"));
        let line = job.replace("IN", "-").replace("OUT", "pipe");
        let mut child = folder.command(&line).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&video).unwrap();
        assert!(child.wait().unwrap().success(), "{line}");
        for end in outputs {
            let [piped, saved] = ["pipe", "file"].map(|name| folder.read(&format!("{name}{end}")));
            assert!(piped == saved, "{line}");
        }
    }
    assert_eq!(folder.image("pipe.y4m").frames().len(), 50);
    let line = "composite v.y4m -o o.gif --max-input-bytes 5000";
    folder.fails(line, 1, "limit is 5000 bytes (--max-input-bytes)");
    folder.write("cut.y4m", &video[..video.len() - 9]);
    folder.fails("composite cut.y4m -o o.gif --strict", 1, "frame 49: the stream is cut off");
}

#[test]
fn frames_come_out_while_the_pipe_is_still_open() {
    let folder = Folder::new();
    let mut child =
        folder.command("composite - -o - --format rgba").stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, video) = (child.stdin.take().unwrap(), Video::small(8).bytes());
    input.write_all(&video).unwrap();
    let mut frames = vec![0; 8 * 16 * 12 * 4];
    child.stdout.as_mut().unwrap().read_exact(&mut frames).unwrap();
    assert_eq!(frames, Image::decode(&video).pixels.concat());
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_sheet_gets_its_atlas() {
    let folder = Folder::new();
    folder.ok("composite a.gif -o s.png --sheet --columns 6 --padding 2 --width 25%");
    let atlas: serde_json::Value = serde_json::from_slice(&folder.read("s.json")).unwrap();
    assert_eq!(folder.image("s.png").size(), (250, 126));
    assert_eq!(atlas["meta"]["image"], "s.png");
}

#[test]
fn bad_input_gets_one_line_and_leaves_nothing() {
    let folder = Folder::new();
    folder.write("empty.gif", b"");
    folder.write("text.png", b"words, not a picture");
    for command in ["composite", "seamcarve"] {
        folder.fails(&format!("{command} missing.gif -o o.png"), 1, "missing.gif: cannot read it");
        folder.fails(&format!("{command} empty.gif -o o.png"), 1, "empty");
        folder.fails(&format!("{command} text.png -o new/"), 1, "not a picture");
        folder.fails(&format!("{command} r.jpg -o o.png --width 0"), 2, "more than 0");
        let line = format!("{command} r.jpg -o nowhere/o.png");
        folder.fails(&line, 1, "cannot write the output: nowhere/o.png");
        folder.fails(&format!("{command} r.jpg -o o.xyz"), 2, "--format");
        let line = format!("{command} a.gif -o o.gif --max-frames 3");
        folder.fails(&line, 1, "limit is 3 (--max-frames)");
    }
    let line = "seamcarve r.jpg -o o.png --protect a.gif";
    folder.fails(line, 1, "r.jpg: the mask is 160x120 but the picture is 640x427");
    if devices().is_err() {
        folder.fails("composite a.gif -o o.gif --backend cuda", 1, "use the CPU backend");
    }
}

#[test]
fn a_failure_keeps_the_file_that_was_there() {
    let folder = Folder::new();
    folder.write("cut.gif", &ORBIT[..ORBIT.len() - 30]);
    folder.fails("composite cut.gif -o a.gif --strict", 1, "frame 23");
    assert_eq!(folder.read("a.gif"), ORBIT);
}

#[test]
fn a_bad_file_does_not_stop_the_rest() {
    let folder = Folder::new();
    folder.write("UPPER.JPG", ROCKET);
    for (command, out) in [("composite", "c"), ("seamcarve", "s")] {
        let line = format!("{command} a.gif missing.gif UPPER.JPG -o {out}/ --width 90%");
        assert_failed(folder.command(&line).output().unwrap(), 1, "missing.gif");
        assert_eq!(folder.list(out), ["UPPER.JPG", "a.gif"]);
        assert_eq!(folder.image(&format!("{out}/UPPER.JPG")).width, 576);
    }
}

#[test]
fn a_png_that_holds_jpeg_data_is_read() {
    let folder = Folder::new();
    folder.write("wrong.png", ROCKET);
    folder.ok("seamcarve wrong.png -o out.png --width 630");
    assert!(folder.read("out.png").starts_with(b"\x89PNG"));
    assert!(folder.image("out.png").size() == (630, 427));
}

#[test]
fn clashes_are_refused_before_any_work() {
    let folder = Folder::new();
    folder.write("a.png", ROCKET);
    folder.write("f7.png", ROCKET);
    let line = "composite a.gif r.jpg -o o.png";
    folder.fails(line, 2, "--overlay to put one on the other, or --join");
    folder.fails("composite a.gif a.png -o out/ --format webp", 2, "would both be written");
    folder.fails("composite r.jpg a.gif -o ./", 2, "would replace the input");
    folder.fails("composite f7.png -o f%d.png", 2, "would replace the input");
    folder.fails("seamcarve r.jpg -o a.png --protect a.png", 2, "would replace the input");
    folder.fails("seamcarve r.jpg -o o.png --width 500,600", 2, "{width}");
    folder.ok("composite a.gif -o ./a.gif --width 80 --overwrite");
    assert_eq!(folder.image("a.gif").width, 80);
}

#[test]
fn several_widths_a_map_and_views_come_from_one_run() {
    let folder = Folder::new();
    folder.ok("seamcarve r.jpg -o w{width}.png --width 630,620 --save-map m.png --save-energy e.png --save-seams s.jpg --save-animation c.gif");
    folder.ok("seamcarve r.jpg -o alone.png --width 630");
    folder.ok("seamcarve r.jpg -o reused.png --width 630 --use-map m.png");
    assert!(folder.read("w630.png") == folder.read("alone.png"));
    assert!(folder.read("reused.png") == folder.read("alone.png"));
    let names = ["w620.png", "m.png", "e.png", "s.jpg", "c.gif"];
    assert_eq!(names.map(|name| folder.image(name).width), [620, 640, 640, 640, 640]);
}

#[test]
fn info_devices_timings_help_and_completions_speak() {
    let folder = Folder::new();
    let text = |line| String::from_utf8(folder.ok(line).stdout).unwrap();
    let expected = serde_json::json!({ "format": "gif", "width": 160, "height": 120, "frames": 24, "plays": 0, "delays_ms": vec![60; 24], "has_alpha": true });
    assert_eq!(text("info a.gif --json").parse::<serde_json::Value>().unwrap(), expected);
    assert!(text("info r.jpg").contains("640") && text("devices").contains("cpu: "));
    assert!(text("seamcarve --help").contains("Examples:"));
    assert!(text("completions bash").contains("--temporal"));
    let timed = folder.ok("seamcarve r.jpg -o o.jpg --width 639 --timings");
    assert!(find(&timed.stderr, b"find seams").is_some());
}

#[test]
fn a_closed_pipe_ends_the_run() {
    let folder = Folder::new();
    folder.write("long.gif", &endless());
    let mut child = folder.command("composite long.gif -o - --format rgba").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    assert_failed(child.wait_with_output().unwrap(), 1, "cannot write");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_leaves_nothing() {
    let folder = Folder::new();
    folder.fails("composite a.gif -o /dev/full --format gif", 1, "No space left");
    let script = "ulimit -f 8; exec \"$0\" composite r.jpg -o new/";
    assert_failed(folder.shell(script), 1, "cannot write");
    assert_eq!(folder.list("."), ["a.gif", "r.jpg"]);
}

#[test]
#[cfg(unix)]
fn an_interrupt_or_a_kill_leaves_nothing() {
    let folder = Folder::new();
    for (signal, status) in [("INT", Some(130)), ("KILL", None)] {
        let mut child =
            folder.command("composite - -o deep/er/").stdin(Stdio::piped()).spawn().unwrap();
        // Once a pipe has taken this much, hundreds of stills have been made.
        let mut input = child.stdin.take().unwrap();
        input.write_all(&Video::small(2000).bytes()).unwrap();
        let kill = format!("kill -{signal} {}", child.id());
        Command::new("sh").args(["-c", &kill]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), status);
        assert_eq!(folder.list("."), ["a.gif", "r.jpg"]);
    }
}

#[test]
fn names_hold_the_size_that_each_output_turns_out_to_have() {
    let folder = Folder::new();
    folder.write("{width}.jpg", ROCKET);
    folder.ok("composite r.jpg -o a/{name}_{width}x{height}.jpg --aspect 1:1,4:5,9:16");
    folder.ok("composite {width}.jpg -o a/{name}_{height}.png --width 10% --height 99");
    folder.ok("composite r.jpg -o a/ --aspect 1:2,2:1 --width 20");
    folder.ok("seamcarve r.jpg -o a/{width}.png --remove 5x99+9+9");
    let names =
        "635.png r-20x10.jpg r-20x40.jpg r_240x427.jpg r_342x427.jpg r_427x427.jpg {width}_43.png";
    assert_eq!(folder.list("a").join(" "), names);
    assert_eq!(folder.image("a/r_342x427.jpg").size(), (342, 427));

    folder.ok("composite a.gif -o {height}/%d.png --width 50% --frames ..2");
    folder.ok("composite a.gif -o one.png --width 50% --frame 1");
    assert!(folder.list("60").len() == 2 && folder.read("60/1.png") == folder.read("one.png"));
    folder.ok("composite a.gif -o s{width}.png --width 16 --sheet");
    assert!(String::from_utf8(folder.read("s16.json")).unwrap().contains("s16.png"));

    folder.write("640.jpg", ROCKET);
    folder.fails("composite 640.jpg -o {width}.jpg", 1, "would replace the input");
    folder.fails("composite r.jpg -o b/{height}.jpg --aspect 1:1,4:5", 1, "would both be b/427");
    folder.fails("composite r.jpg -o o.jpg --aspect 1:1,4:5", 2, "{width}x{height}");
}

#[test]
fn each_output_has_its_uv_map() {
    let folder = Folder::new();
    folder.ok("seamcarve r.jpg -o {width}.jpg --width 630,620 --save-uv uv{width}.png");
    for width in [630, 620] {
        let uv = image::load_from_memory(&folder.read(&format!("uv{width}.png"))).unwrap();
        assert_eq!(uv.as_rgb16().unwrap().dimensions(), (width, 427));
    }
    folder.fails("seamcarve r.jpg -o o.jpg --width 630 --save-uv uv.jpg", 2, "16-bit PNG");
    folder.fails("seamcarve r.jpg -o {width}.jpg --width 9,8 --save-uv uv.png", 2, "both be uv");
}

#[test]
fn several_ratios_come_from_one_analysis_and_are_as_each_would_be_alone() {
    let folder = Folder::new();
    for command in ["composite r.jpg --gravity smart", "seamcarve r.jpg --method smart"] {
        let said =
            folder.ok(&format!("{command} --aspect 1:1,9:16 -o {{width}}.png --timings")).stderr;
        assert_eq!(String::from_utf8(said).unwrap().matches("faces").count(), 1);
        folder.ok(&format!("{command} --aspect 9:16 -o alone.png"));
        assert!(folder.read("240.png") == folder.read("alone.png"));
        assert_eq!(folder.image("427.png").size(), (427, 427));
    }
}

#[test]
fn an_importance_map_says_what_to_keep() {
    let folder = Folder::new();
    let map = Image::new(8, 1, |x, _| if x == 7 { WHITE } else { BLACK });
    folder.write("map.png", &map.encode(Format::Png));
    folder.ok("composite r.jpg -o smart.png --aspect 1:2 --gravity smart --importance map.png");
    folder.ok("composite r.jpg -o east.png --aspect 1:2 --gravity east");
    assert!(folder.read("smart.png") == folder.read("east.png"));
    folder.fails("seamcarve r.jpg -o o.png --importance no.png", 1, "--importance no.png");
    folder.fails("seamcarve r.jpg -o map.png --importance map.png", 2, "would replace the input");
}

#[test]
#[cfg(feature = "dinov2")]
fn a_model_that_cannot_be_fetched_is_not_kept_and_the_error_says_what_to_do() {
    let folder = Folder::new();
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", hub.local_addr().unwrap());
    let line = "seamcarve r.jpg -o o.png --width 99 --method smart --subjects dinov2";
    let command = |offline: &str| {
        let mut command = folder.command(line);
        let variables =
            [("HF_HUB_CACHE", "cache"), ("HF_ENDPOINT", &endpoint), ("HF_HUB_OFFLINE", offline)];
        command.env_clear().envs(variables).spawn().unwrap()
    };
    assert_failed(command("1").wait_with_output().unwrap(), 1, "--model-dir");
    for (status, cause) in [("200 OK", "what came is not the model"), ("404 Not Found", "404")] {
        let child = command("0");
        let (mut client, _) = hub.accept().unwrap();
        let lines = std::io::BufRead::lines(std::io::BufReader::new(&client)).map(Result::unwrap);
        let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        assert!(request[0].starts_with("GET /facebook/dinov2-small/resolve/"));
        write!(client, "HTTP/1.1 {status}\r\ncontent-length: 2\r\n\r\nno").unwrap();
        assert_failed(child.wait_with_output().unwrap(), 1, cause);
    }
    assert_eq!(folder.list("."), ["a.gif", "r.jpg"]);
    let model = model::tiny_model();
    folder.ok(&format!("{line} --model-dir {}", model.path().display()));
}

#[test]
fn options_are_taken_as_people_type_them() {
    let folder = Folder::new();
    folder.ok("composite r.jpg -o 1.JPG --width 60px --height 40PX --fit Cover --gravity CENTRE --filter LANCZOS --crop 90X80+1+1 --subsampling 4:4:4 --color sRGB --backend CPU");
    folder.ok("seamcarve 1.JPG -o 2.png --aspect 1X1 --method NCSC --protect AUTO");
    assert_eq!([folder.image("1.JPG").size(), folder.image("2.png").size()], [(60, 40), (40, 40)]);
    let video = folder.ok("composite a.gif -o - --format Y4M --fps 30000/1001").stdout;
    assert!(video.starts_with(b"YUV4MPEG2 W160 H120 F30000:1001 "));
    folder.fails("composite a.gif -o o.y4m --fps 30/0", 2, "30000/1001");
    folder.fails("composite a.gif -o o.gif --fit corver", 2, "cover");
}

#[test]
fn a_flag_that_cannot_affect_the_output_gets_a_warning() {
    let folder = Folder::new();
    let said = |line: &str| String::from_utf8(folder.ok(line).stderr).unwrap();
    for (line, warning) in [
        ("composite a.gif -o o.gif --quality 50", "--quality has no effect on gif"),
        ("composite a.gif -o o.webp --lossy 30", "--lossy has no effect on webp"),
        ("composite r.jpg -o o.bmp --keep-metadata", "--keep-metadata has no effect on bmp"),
        ("seamcarve r.jpg -o o.png --background red", "--background has no effect on png"),
        ("composite r.jpg -o o.png --width 9 --fit cover", "--fit has no effect"),
        ("composite r.jpg -o o.png --filter nearest", "--filter and --edge have no effect"),
    ] {
        assert!(said(line).contains(warning), "{line}");
    }
    assert_eq!(said("composite a.gif -o o.gif --lossy 30 --background red"), "");
    assert_eq!(said("composite a.gif r.jpg -o out/ --format webp --quality 50"), "");
}
