//! The flags for effects, text, overlays, timing and budgets. `tests/video` has those that need ffmpeg.

use common::*;

use crate::{Folder, assert_failed};

fn with_squares() -> Folder {
    let folder = Folder::new();
    for (name, side, pixel) in
        [("white.png", 20, WHITE), ("red.png", 2, RED), ("blue.png", 2, BLUE)]
    {
        folder.write(name, &Image::new(side, side, |_, _| pixel).encode(Format::Png));
    }
    folder
}

#[test]
fn each_overlay_has_the_settings_that_follow_it_and_lies_on_the_result() {
    let folder = with_squares();
    folder.ok("composite white.png -o o.png --overlay red.png --overlay-at -1+3 --overlay blue.png --overlay-width 50% --overlay-at southeast --width 10");
    let image = folder.image("o.png");
    assert_eq!(image.bounds(|pixel| pixel == RED), [0, 3, 1, 5]);
    assert_eq!(image.bounds(|pixel| pixel == BLUE), [5, 5, 10, 10]);

    folder.ok("seamcarve white.png -o o.png --width 18 --overlay red.png --overlay-opacity 0.2");
    assert_eq!(folder.image("o.png").at(9, 9), [255, 204, 204, 255]);
}

#[test]
fn a_wrong_overlay_is_refused() {
    let folder = with_squares();
    folder.write("text.png", b"words");
    for (flags, status, cause) in [
        ("--overlay none.png", 1, "--overlay none.png"),
        ("--overlay text.png", 1, "--overlay text.png: not a picture"),
        ("--overlay-at north", 2, "--overlay"),
        ("--overlay red.png --overlay-at up", 2, "compass point"),
        (
            "--overlay red.png --overlay-width 1 --overlay-width 2",
            2,
            "--overlay-width is given twice",
        ),
    ] {
        folder.fails(&format!("composite white.png -o o.png {flags}"), status, cause);
    }
    folder.fails("composite white.png -o red.png --overlay red.png", 2, "would replace the input");
}

#[test]
fn inputs_are_joined_in_the_order_given() {
    let folder = with_squares();
    folder.ok("composite red.png blue.png red.png --join --delay 300 -o o.gif --plays 2");
    let file = folder.read("o.gif");
    assert_eq!(folder.image("o.gif").pixels, [[RED; 4], [BLUE; 4], [RED; 4]].concat());
    assert_eq!((delays_of(&file), cpu().info(&file).unwrap().plays), (vec![300; 3], 2));
    folder.fails("composite red.png none.png --join -o p.gif", 1, "none.png");
}

#[test]
fn timing_flags_work_together_in_both_commands() {
    let folder = Folder::new();
    let frames = folder.image("a.gif").frames();
    for command in ["composite", "seamcarve"] {
        folder.ok(&format!("{command} a.gif -o o.webp --speed 2 --reverse --sample 3"));
        assert_eq!(folder.image("o.webp").frames(), [23, 15, 7].map(|at| frames[at].clone()));
        assert_eq!(delays_of(&folder.read("o.webp")), [240; 3]);
    }
    folder.ok("composite a.gif -o frames/ --sample 5");
    assert_eq!(folder.list("frames").len(), 5);
    folder.fails("composite a.gif -o o.gif --speed 0", 2, "speed");
}

#[test]
fn a_budget_says_what_it_gave_up_or_how_near_it_came() {
    let folder = Folder::new();
    let said = String::from_utf8(folder.ok("composite r.jpg -o o.jpg --max-bytes 20kB").stderr);
    assert!(said.unwrap().contains("to fit in 20 kB, it has quality"));
    assert!((16_000..=20_000).contains(&folder.read("o.jpg").len()));
    folder.fails("composite a.gif -o o.gif --max-bytes 99", 1, "the smallest that was reached is");
}

#[test]
fn without_ffmpeg_a_video_says_what_to_install() {
    let folder = Folder::new();
    folder.write("v.mp4", b"\0\0\0\x10ftypisom\0\0\0\0");
    for line in ["composite v.mp4 -o o.gif", "composite a.gif -o o.webm", "info v.mp4"] {
        assert_failed(folder.command(line).env("PATH", "").output().unwrap(), 1, "install ffmpeg");
    }
    assert_eq!(folder.list("."), ["a.gif", "r.jpg", "v.mp4"]);
}

#[test]
fn flags_apply_in_the_order_that_the_help_and_the_manual_give() {
    let folder = with_squares();
    let mut flags = [
        "--width 4",
        "--invert",
        "--hue -120",
        "--pad 1,2",
        "--background blue",
        "--overlay red.png",
    ];
    for command in ["composite", "seamcarve"] {
        for _ in 0..2 {
            flags.reverse();
            let height = if command == "seamcarve" { " --height 4" } else { "" };
            let said = folder
                .ok(&format!("{command} white.png -o o.png {}{height}", flags.join(" ")))
                .stderr;
            let square = |side: u32, pixel: Pixel| Image::new(side, side, |_, _| pixel);
            let wanted = Image::new(8, 6, |_, _| BLUE).with(&square(4, BLACK), 2, 1).with(
                &square(2, RED),
                3,
                2,
            );
            assert_eq!(
                (folder.image("o.png"), String::from_utf8(said).unwrap()),
                (wanted, String::new())
            );
        }
        let help = String::from_utf8(folder.ok(&format!("{command} --help")).stdout).unwrap();
        let order =
            help.split("however they are given:\n").nth(1).unwrap().split("\n\n").next().unwrap();
        let order = Vec::from_iter(order.lines().map(str::trim)).join("\n");
        assert!(
            include_str!("../../docs/composite.md").replace('`', "").contains(&order),
            "{order}"
        );
    }
}

#[test]
fn each_text_has_the_settings_that_follow_it() {
    let folder = with_squares();
    folder.write("a.ttf", font::BUILT_IN);
    folder.ok("composite white.png -o o.png --width 200 --text -H- --text-at north --text-color red --text H --font a.ttf --text-color blue --text-at south --text-size 40");
    let image = folder.image("o.png");
    assert!(
        image.bounds(|pixel| pixel == RED)[3] < 40 && image.bounds(|pixel| pixel == BLUE)[1] > 140
    );
    for (flags, status, cause) in [
        ("--text-size 9", 2, "--text-size needs --text"),
        ("--text a --font red.png", 1, "--font red.png: it is not a TrueType"),
        ("--text a --text-box 9", 2, "like 600x200"),
        (&format!("--text {}", "a".repeat(2001)), 2, "--text: it has 2001 characters"),
        ("--blur 2000", 2, "--blur: expected a number from 0 to 1000"),
        ("--pad 1,2,3,4,5", 2, "--pad"),
        ("--trim 256", 2, "--trim"),
        ("--gravity 120%,0", 2, "0% to 100%"),
    ] {
        folder.fails(&format!("composite white.png -o o.png {flags}"), status, cause);
    }
}

#[test]
fn info_gives_placeholders_if_it_is_asked() {
    let folder = with_squares();
    let said = |line: &str| String::from_utf8(folder.ok(line).stdout).unwrap();
    assert!(said("info red.png --placeholders").contains("dominant_color: #ff0000"));
    assert!(said("info red.png --placeholders --json").contains(r#""blurhash":"L"#));
    assert!(!said("info red.png --json").contains("hash"));
}

#[test]
fn effects_leave_the_background_of_a_smart_resize_as_it_is() {
    let folder = Folder::new();
    folder.ok("seamcarve r.jpg -o o.png --width 60 --aspect 1:4 --method smart --no-crop --grayscale --background red");
    let image = folder.image("o.png");
    let [red, green, blue, _] = image.at(30, 120);
    assert_eq!((image.at(30, 0), [red, green]), (RED, [blue; 2]));
}
