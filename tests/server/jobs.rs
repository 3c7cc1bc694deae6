//! Parameters, parts, formats, warnings and errors.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Command;

use common::*;
use serde_json::{Value, json};

use crate::client::Answer;
use crate::program::{Program, command};

/// Runs the program on these files, and gives the one named `out`.
fn by_the_program(line: &str, files: &[(&str, &[u8])], out: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let mut program = Command::new(env!("CARGO_BIN_EXE_frameseam"));
    let program = program.args(line.split_whitespace()).arg("--backend=cpu").current_dir(&folder);
    let output = program.output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    std::fs::read(folder.path().join(out)).unwrap()
}

fn small_photo() -> Vec<u8> {
    let options = Composite::new().width(96);
    cpu().composite(ROCKET, &options).encode(Format::Png).unwrap().value
}

fn mask(left: u32) -> Vec<u8> {
    Image::new(96, 64, |x, _| if (left..left + 6).contains(&x) { WHITE } else { BLACK })
        .encode(Format::Png)
}

#[test]
fn a_query_gives_what_the_same_flags_do() {
    let server = Program::start("");
    for (job, file, query) in [
        ("composite", ROCKET, "width=120&aspect=4:5&gravity=north&quality=60&format=jpeg"),
        ("composite", ROCKET, "crop=200x100+5+5&rotate=90&flip=vertical&no_enlarge&format=png"),
        ("composite", ORBIT, "frame=3&width=50%&height=99&fit=contain&background=red&format=webp"),
        ("composite", ORBIT, "frames=2..&step=2&speed=2&reverse&plays=3&colors=8&format=gif"),
        ("composite", ORBIT, "sample=5&fps=30000/1001&subsampling=420&format=y4m"),
        ("composite", ORBIT, "sheet&columns=6&padding=1&width=20&format=png"),
        ("seamcarve", ORBIT, "width=150&energy=backward&rigidity=5&lossy=30&format=gif"),
        ("seamcarve", ROCKET, "width=630&protect=9x9+1+1&protect=auto&remove=3x9+99+0&format=bmp"),
        ("seamcarve", ROCKET, "aspect=1:1&method=smart&max_bytes=20000&format=jpeg"),
    ] {
        let flag = |pair: &str| match pair.split_once('=') {
            Some((name, value)) => format!(" --{}={value}", name.replace('_', "-")),
            None => format!(" --{}", pair.replace('_', "-")),
        };
        let flags: String = query.split('&').map(flag).collect();
        let want = by_the_program(&format!("{job} in -o out{flags}"), &[("in", file)], "out");
        assert!(server.ask(&format!("POST /{job}?{query}"), file).file() == want, "{query}");
    }
}

#[test]
fn parts_carry_masks_maps_overlays_and_files_to_join() {
    let server = Program::start("");
    let (photo, left, right) = (small_photo(), mask(10), mask(70));
    let files = [("in", &photo[..]), ("left", &left), ("right", &right), ("orbit", ORBIT)];
    let same = |flags: &str, request: &str, parts: &[(&str, &[u8])]| {
        let want = by_the_program(&format!("{flags} -o o.png"), &files, "o.png");
        let parts = [&[("file", &photo[..])], parts].concat();
        assert!(server.ask_in_parts(request, &parts).file() == want, "{flags}");
    };
    same(
        "seamcarve in --width 70 --protect left --protect 9x9+40+0 --remove right",
        "POST /seamcarve",
        &[("protect", &left), ("protect", b"9x9+40+0"), ("remove", &right), ("width", b"70")],
    );
    same(
        "composite in --aspect 1:2 --gravity smart --importance right",
        "POST /composite?aspect=1:2&gravity=smart",
        &[("importance", &right)],
    );
    same(
        "composite in --overlay orbit --overlay-at southeast+2+2 --overlay-width 30 \
         --overlay left --overlay-opacity 0.5 --sample 3",
        "POST /composite?overlay_at=southeast+2+2&sample=3",
        &[
            ("overlay", ORBIT),
            ("overlay_width", b"30"),
            ("overlay", &left),
            ("overlay_opacity", b"0.5"),
        ],
    );
    let join = "POST /composite?join&delay=250&format=png";
    same("composite in left --join --delay 250", join, &[("file", &left)]);

    let map = server.ask("POST /seamcarve?width=60&output=seam_map", &photo).file();
    same("seamcarve in --width 80", "POST /seamcarve?width=80", &[("use_map", &map)]);
}

#[test]
fn the_answer_may_be_what_the_program_saves_beside_its_result() {
    let server = Program::start("");
    let photo = small_photo();
    let line = "seamcarve in -o o.png --width 80 --save-uv uv.png --save-seams seams.png";
    for (name, query) in [("uv.png", "output=uv"), ("seams.png", "view=seams")] {
        let want = by_the_program(line, &[("in", &photo)], name);
        assert!(server.ask(&format!("POST /seamcarve?width=80&{query}"), &photo).file() == want);
    }
    let want = by_the_program("composite in -o sheet.png --sheet", &[("in", ORBIT)], "sheet.json");
    assert!(server.ask("POST /composite?output=atlas", ORBIT).file() == want);

    let info = server.ask("POST /composite?output=info&width=64", ROCKET);
    let want = json!({"format": "jpeg", "width": 640, "height": 427, "frames": 1, "plays": 1, "delays_ms": [100], "has_alpha": false});
    assert_eq!((info.json(), info.header("frameseam-height")), (want, "43"));
}

#[test]
fn a_chain_follows_the_routes_operation_and_names_parts() {
    let server = Program::start("");
    let (photo, hole) = (small_photo(), mask(10));
    let dot = Image::new(2, 2, |_, _| RED).encode(Format::Png);
    let chain = json!([
        {"seamcarve": {"remove": ["@hole"], "height": 60}},
        {"overlay": {"overlay": "@dot", "overlay_at": "+0+0"}},
        {"composite": {"rotate": 180}},
    ]);
    let chain = chain.to_string();
    let parts = [("file", &photo[..]), ("chain", chain.as_bytes()), ("hole", &hole), ("dot", &dot)];
    let image = server.ask_in_parts("POST /composite?flip=vertical&color=srgb", &parts).image();
    assert_eq!((image.size(), image.at(89, 59), image.count(RED)), ((90, 60), RED, 4));

    let long = Value::from(vec![json!({"composite": {}}); 31]).to_string();
    let parts = [("file", ORBIT), ("chain", long.as_bytes())];
    assert_eq!(server.ask_in_parts("POST /composite", &parts).image(), Image::decode(ORBIT));
    let longer = long.replace('[', r#"[{"retime": {}},"#);
    for (chain, status, cause) in [
        (&longer[..], 413, "over 32 operations"),
        ("[{", 400, "`chain`: EOF"),
        (r#"[{"blur": {}}]"#, 400, "link 1 of the chain: \"blur\" is not one of"),
        (r#"[{"retime": {}}, {"composite": {"wdith": 1}}]"#, 400, "link 2 of the chain: there is"),
        (r#"[{"overlay": {"overlay": "@logo"}}]"#, 400, "no part \"logo\""),
        (r#"[{"overlay": {"overlay": "samples/orbit.gif"}}]"#, 400, "names a file"),
    ] {
        let parts = [("file", ORBIT), ("chain", chain.as_bytes())];
        server.ask_in_parts("POST /composite", &parts).assert_refused(status, cause);
    }
}

#[test]
fn an_error_is_json_that_names_its_cause() {
    let server = Program::start("--max-frame-pixels 20000 --model-dir samples");
    for (request, status, cause) in [
        ("POST /composite?wdith=9", 400, "did you mean `width`?"),
        ("POST /composite?method=ncsc", 400, "no option \"method\""),
        ("POST /composite?width=wide", 400, "`width`: "),
        ("POST /composite?quality=101", 400, "`quality`: expected a whole number from 1 to 100"),
        ("POST /composite?strict=maybe", 400, "`strict`: expected true or false"),
        ("POST /composite?format=heic", 400, "webm, auto"),
        ("POST /composite?columns=3", 400, "`columns` needs `sheet`"),
        ("POST /composite?delay=3", 400, "`delay` needs `join`"),
        ("POST /composite?overlay_width=3", 400, "`overlay_width` needs `overlay`"),
        ("POST /composite?overlay=samples/orbit.gif", 400, "names a file"),
        ("POST /composite?file=samples/orbit.gif", 400, "names a file"),
        ("POST /seamcarve?protect=samples/orbit.gif", 400, "names a file"),
        ("POST /seamcarve?use_map=samples/orbit.gif", 400, "names a file"),
        ("POST /seamcarve?model_dir=samples", 400, "no option \"model_dir\""),
        ("POST /seamcarve?save_map=map.png", 400, "no option \"save_map\""),
        ("POST /seamcarve?width=99&method=smart&subjects=dinov2", 501, "lacks the model"),
        ("POST /composite\nContent-Type: multipart/form-data", 400, "boundary"),
        ("POST /composite\nContent-Type: multipart/form-data; boundary=x", 400, "malformed"),
        ("POST /nothing", 404, "no such route"),
        ("GET /composite/orbit.gif", 404, "no such route"),
        ("PUT /composite", 405, "PUT"),
    ] {
        server.ask(request, ORBIT).assert_refused(status, cause);
    }
    server.ask("POST /composite", ROCKET).assert_refused(413, "640x427");
    let too_small = server.ask("POST /composite?max_bytes=9", ORBIT);
    too_small.assert_refused(400, "cannot be made to fit");
    assert_eq!(too_small.json()["kind"], "cannot_fit");
    for (parts, status, cause) in [
        (&[("protect", ORBIT)][..], 400, "no part named `file`"),
        (&[("file", ORBIT), ("file", ORBIT)], 400, "need `join`"),
        (&[("file", ORBIT), ("mask", ORBIT)], 400, "no option \"mask\""),
        (&[("file", ORBIT), ("remove", ROCKET)], 413, "`remove`: "),
        (&[("file", ORBIT), ("protect", b"no picture")], 422, "`protect`: "),
    ] {
        server.ask_in_parts("POST /seamcarve", parts).assert_refused(status, cause);
    }
}

#[test]
fn warnings_come_in_a_header() {
    let server = Program::start("");
    assert_eq!(server.ask("POST /composite?lossy=0", ROCKET).header("frameseam-warnings"), "");
    let answer = server.ask("POST /composite?quality=50", &ORBIT[..ORBIT.len() / 2]);
    let warnings: Vec<Value> = serde_json::from_str(answer.header("frameseam-warnings")).unwrap();
    let idle = "`quality` has no effect on gif; it is for webp, avif, jpeg";
    assert_eq!(warnings[0]["kind"], "damaged");
    assert_eq!(warnings.last(), Some(&json!({ "kind": "ignored", "message": idle })));
    assert_eq!((answer.status, answer.header("frameseam-device")), (200, "cpu"));
}

#[test]
fn a_body_may_come_in_chunks_up_to_the_limit() {
    let server = Program::start("--max-body 600K");
    let in_chunks = |file: &[u8]| {
        let mut stream = server.connect();
        let head =
            "POST /composite HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n";
        stream.write_all(head.as_bytes()).unwrap();
        for chunk in file.chunks(9999).chain([&[][..]]) {
            let length = format!("{:x}\r\n", chunk.len());
            stream.write_all(&[length.as_bytes(), chunk, b"\r\n"].concat()).unwrap();
        }
        Answer::read(stream).unwrap()
    };
    let flat = |height| Image::new(400, height, |_, _| RED);
    assert_eq!(in_chunks(&flat(300).encode(Format::Bmp)).image(), flat(300));
    in_chunks(&flat(9000).encode(Format::Bmp)).assert_refused(413, "limit is 600 KiB (--max-body)");
    // A client that sends all before it reads still learns why.
    server
        .ask("POST /composite", &vec![0; 30 << 20])
        .assert_refused(413, "limit is 600 KiB (--max-body)");
}

#[test]
fn the_described_defaults_change_nothing() {
    let server = Program::start("");
    let description = server.ask("GET /openapi.json", b"").json();
    for job in ["composite", "seamcarve"] {
        let all = description["paths"][format!("/{job}")]["post"]["parameters"].as_array().unwrap();
        let pair = |parameter: &Value| {
            let default = parameter["schema"].get("default")?;
            Some(format!("{}={default}&", parameter["name"]).replace('"', ""))
        };
        let query: String = all.iter().filter_map(pair).collect();
        let answer = server.ask(&format!("POST /{job}?{query}"), ORBIT);
        assert!(query.contains("overlay_at=") && answer.header("frameseam-warnings").is_empty());
        assert!(answer.file() == server.ask(&format!("POST /{job}"), ORBIT).file());
    }
}

/// The long flags in a command's help, as parameters would be named.
fn flags_of(mut command: Command) -> BTreeSet<String> {
    let help = String::from_utf8(command.arg("--help").output().unwrap().stdout).unwrap();
    let flags = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
    flags.map(|flag| flag.replace('-', "_")).collect()
}

#[test]
fn every_flag_of_a_job_is_in_the_description() {
    let description = Program::start("--root samples").ask("GET /openapi.json", b"").json();
    let the_servers = flags_of(command(""));
    for job in ["composite", "seamcarve"] {
        let post = &description["paths"][format!("/{job}")]["post"];
        let form = &post["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"];
        let names = post["parameters"].as_array().unwrap().iter().map(|it| it["name"].as_str());
        let names = names.flatten().chain(form.as_object().unwrap().keys().map(String::as_str));
        let names: BTreeSet<&str> = names.collect();

        let mut program = Command::new(env!("CARGO_BIN_EXE_frameseam"));
        program.arg(job);
        let flags = flags_of(program);
        let names_an_output = |flag: &str| flag.starts_with("save_") || flag == "atlas";
        let missing = flags.difference(&the_servers).map(String::as_str);
        let missing = missing.filter(|flag| !names.contains(flag) && !names_an_output(flag));
        assert_eq!(missing.collect::<Vec<_>>(), ["overwrite", "timings"]);
        assert!(description["paths"][format!("/{job}/{{path}}")]["get"].is_object());
    }
}
