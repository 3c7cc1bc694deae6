//! Margins, text and video, where the service has rules of its own. `tests/video` has it run ffmpeg.

use common::*;

use crate::program::{Program, command};

#[test]
fn percentages_may_stand_in_a_query_as_they_are_typed() {
    let server = Program::start("");
    let query = "crop=50%x90%+10%+5%&gravity=30%,60%&aspect=1&radius=50%&pad=1,2&format=png";
    let options = Composite::new().crop(Area::percent(10.0, 5.0, 50.0, 90.0)).focal_point(0.3, 0.6);
    let options = options.aspect(1.0, 1.0).radius(Length::Percent(50.0)).pad(1, 2, 1, 2);
    let wanted = cpu().composite(ASTRONAUT, &options).encode(Format::Png).unwrap().value;
    assert!(server.ask(&format!("POST /composite?{query}"), ASTRONAUT).file() == wanted);
}

#[test]
fn auto_keeps_round_corners() {
    let server = Program::start("");
    for (query, wanted) in [("radius=9", "image/png"), ("radius=9&background=red", "image/jpeg")] {
        let answer = server
            .ask(&format!("POST /composite?width=40&format=auto&{query}\nAccept: */*"), ROCKET);
        assert_eq!(answer.header("content-type"), wanted);
    }
}

#[test]
fn text_stays_text_in_a_warning() {
    let server = Program::start("");
    let answer = server.ask("POST /composite?text=%E4%BD%A0%0D%0AX-Own:+1", ROCKET);
    let warnings: serde_json::Value =
        serde_json::from_str(answer.header("frameseam-warnings")).unwrap();
    assert!(
        warnings[0]["message"].as_str().unwrap().contains("'你'")
            && answer.header("x-own").is_empty()
    );
    server
        .ask(&format!("POST /composite?{}", "text=a&".repeat(32)), ROCKET)
        .assert_refused(413, "operations");
}

#[test]
fn fonts_are_the_operators_unless_uploads_are_allowed() {
    let parts = [("file", ROCKET), ("font", font::BUILT_IN)];
    let request = "POST /composite?text=Hello";
    let server = Program::start("");
    server.ask_in_parts(request, &parts).assert_refused(400, "--allow-font-uploads");
    let chain = br#"[{"text": {"text": "a", "font": [[0, 1, 0, 0]]}}]"#;
    server
        .ask_in_parts(request, &[("file", ROCKET), ("chain", chain)])
        .assert_refused(400, "a part of");
    let built_in = server.ask(request, ROCKET).file();
    assert!(
        Program::start("--allow-font-uploads").ask_in_parts(request, &parts).file() == built_in
    );

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.ttf");
    std::fs::write(&path, font::halved()).unwrap();
    assert!(
        Program::start(&format!("--font {}", path.display())).ask(request, ROCKET).file()
            != built_in
    );
    let failed = command("--font samples/rocket.jpg").output().unwrap();
    assert!(String::from_utf8(failed.stderr).unwrap().contains("rocket.jpg: it is not a TrueType"));
}

#[test]
fn video_needs_its_flag() {
    let server = Program::start("");
    let video = &b"\0\0\0\x10ftypisom\0\0\0\0"[..];
    server.ask("POST /composite", video).assert_refused(422, "--allow-video");
    server.ask("POST /composite?format=webm", ORBIT).assert_refused(400, "--allow-video");
    for option in ["overlay", "importance"] {
        let answer = server.ask_in_parts("POST /composite", &[("file", ORBIT), (option, video)]);
        answer.assert_refused(422, "--allow-video");
    }
}
