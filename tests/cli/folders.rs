//! Files whose names the program makes.

use common::*;

use crate::Folder;

#[test]
#[cfg(feature = "heic")]
fn a_photo_with_no_format_named_becomes_a_jpeg_unless_it_has_alpha() {
    use common::heif::{Item, SAMPLES, file};
    let folder = Folder::new();
    let heic = SAMPLES[0].0;
    folder.write("photo.heic", heic);
    folder.write("upload", heic);
    folder.write("cutout.heic", &file(&[Item::of(heic, 64), Item::of(heic, 64).alpha()]));
    folder.write("drawing.avif", &Image::new(4, 4, |_, _| RED).encode(Format::Png));
    let all = "photo.heic upload cutout.heic drawing.avif r.jpg";
    for (line, names) in [
        (
            format!("composite {all} --quality 70"),
            "cutout.png drawing.png photo.jpg r.jpg upload.jpg",
        ),
        (
            format!("composite {all} --lossless"),
            "cutout.png drawing.png photo.png r.png upload.png",
        ),
        ("composite photo.heic".into(), "0000.jpg"),
        ("composite r.jpg --lossless".into(), "0000.png"),
        ("seamcarve photo.heic --width 60".into(), "photo.jpg"),
        ("seamcarve photo.heic --width 60 --ramp".into(), "photo.png"),
    ] {
        assert_eq!(folder.ok(&format!("{line} -o out/")).stderr, b"", "{line}");
        assert_eq!(folder.list("out").join(" "), names, "{line}");
        for name in names.split(' ') {
            let actual = folder.read(&format!("out/{name}")).starts_with(b"\xff\xd8");
            assert_eq!(actual, name.ends_with("jpg"));
        }
        std::fs::remove_dir_all(folder.0.path().join("out")).unwrap();
    }

    let mut command = folder.command("composite - -o piped/");
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), heic).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.list("piped"), ["0000.jpg"]);
}

#[test]
fn a_format_that_was_not_named_spares_the_file_beside_the_input() {
    let folder = Folder::new();
    folder.write("photo.upload", &folder.read("r.jpg"));
    folder.write("photo.jpg", b"mine");
    folder.fails("seamcarve photo.upload --width 630 -o ./", 1, "would replace photo.jpg");
    assert_eq!(folder.read("photo.jpg"), b"mine");
    folder.ok("seamcarve photo.upload --width 630 -o ./ --overwrite");
    assert!(folder.read("photo.jpg").starts_with(b"\xff\xd8"));

    folder.write("r.png", b"mine");
    for line in ["seamcarve r.jpg --width 630 --lossless", "composite r.jpg --sheet"] {
        folder.fails(&format!("{line} -o ./"), 1, "would replace r.png");
    }
    assert_eq!(folder.read("r.png"), b"mine");
    folder.ok("seamcarve r.jpg --width 630 -o ./ --format png");
}

#[test]
fn an_atlas_that_was_not_named_replaces_only_an_earlier_one() {
    let folder = Folder::new();
    for name in ["package.json", "160.json"] {
        folder.write(name, br#"{"name": "mine", "meta": {"app": "another"}}"#);
    }
    let line = "composite a.gif -o package.png --sheet --overwrite";
    folder.fails(line, 2, "would replace package.json");
    folder.fails("composite a.gif -o {width}.png --sheet", 1, "would replace 160.json");
    assert!(folder.read("160.json").starts_with(br#"{"name": "mine""#));

    folder.ok("composite a.gif -o package.png --sheet --atlas package.json");
    let first = folder.read("package.json");
    folder.ok("composite a.gif -o package.png --sheet --columns 2");
    assert!(folder.read("package.json") != first);
}

#[test]
fn frames_that_are_left_from_an_earlier_run_get_a_warning() {
    let folder = Folder::new();
    let said = |line: &str| String::from_utf8(folder.ok(line).stderr).unwrap();
    assert_eq!([said("composite a.gif -o out/"), said("composite a.gif -o out/")], ["", ""]);
    assert!(said("composite a.gif -o out/ --step 2").contains("12 files from out/0012.png on"));
    assert_eq!(folder.list("out").len(), 24);
}

#[test]
fn a_numbered_output_spares_the_inputs_among_many_similar_names() {
    let folder = Folder::new();
    let file = Image::new(4, 4, |_, _| RED).encode(Format::Png);
    let inputs = ["b.png", "b_x.png", "b_7.png", "7_b.png", "c.png"];
    inputs.iter().for_each(|name| folder.write(name, &file));
    let line = format!("composite {} -o", inputs.join(" "));
    folder.fails(&format!("{line} {{name}}_%d.png"), 2, "the input b_7.png");
    folder.fails(&format!("{line} %d_{{name}}.png"), 2, "the input 7_b.png");
    folder.ok(&format!("{line} out/{{name}}_%d.png"));
}

#[test]
fn an_animation_goes_to_a_folder_frame_by_frame_in_every_still_format() {
    let folder = Folder::new();
    for extension in ["png", "jpg", "tiff", "bmp", "avif"] {
        folder.ok(&format!("composite a.gif --format {extension} -o {extension}/"));
        let names: Vec<_> = (0..24).map(|frame| format!("{frame:04}.{extension}")).collect();
        assert_eq!(folder.list(extension), names);
    }
    for extension in ["gif", "webp"] {
        folder.ok(&format!("composite a.gif --format {extension} -o {extension}/"));
        assert_eq!(folder.list(extension), [format!("a.{extension}")]);
    }
}
