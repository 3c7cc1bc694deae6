//! What the options make of a picture.

use base64::prelude::{BASE64_STANDARD, Engine};
use common::heif::{self, Item};
use common::*;

use super::{Site, grid};

#[test]
fn sizes_follow_imgproxys_rules() {
    let site = Site::new(&["ALLOW_SECURITY_OPTIONS=true"]);
    for (options, size) in [
        ("w:60", (60, 30)),
        ("w:600", (200, 100)),
        ("s:600:0:1", (600, 300)),
        ("rs::60:60", (60, 30)),
        ("rs:fill:60:60", (60, 60)),
        ("rs:fill:150:150", (150, 100)),
        ("rs:fill-down:150:150", (100, 100)),
        ("rs:force:60:0", (60, 100)),
        ("rs:force:30:70", (30, 70)),
        ("rs:auto:60:40", (60, 40)),
        ("rs:auto:40:60", (40, 20)),
        ("rs:fit:60:60:0:1", (60, 60)),
        ("rs:fit:400:400/exar:1", (200, 200)),
        ("w:20/mw:40", (20, 20)),
        ("h:10/mw:40", (40, 10)),
        ("z:0.5:0.25", (100, 25)),
        ("w:30/z:2/pd:1", (62, 32)),
        ("w:30/dpr:2/pd:1", (64, 34)),
        ("w:150/dpr:2/pd:3", (208, 108)),
        ("w:400/dpr:0.5", (200, 100)),
        ("w:400/dpr:0.5/ex:1", (200, 50)),
        ("pd:1:2", (204, 102)),
        ("pd:::3", (200, 103)),
        ("c:0.25:0", (50, 100)),
        ("c:999:30/h:15", (100, 15)),
        ("rot:-90/w:10", (10, 20)),
        ("mrd:70/rs:fit:700:1400:1:1", (35, 70)),
        ("w:20000/h:1/rt:force/el:1/f:webp", (16383, 1)),
    ] {
        assert_eq!(site.grid(options).size(), size, "{options}");
    }
}

#[test]
fn gravity_says_which_part_is_kept_and_where_it_lies() {
    let site = Site::new(&[]);
    for (options, [left, top]) in [
        ("c:40:20", [80, 40]),
        ("c:40:20/g:soea:5:7", [155, 73]),
        ("c:40:20:nowe:0.1:0.5/g:so", [20, 50]),
        ("c:40:20:ce:-10:999", [70, 80]),
        ("c:40:20:fp:0.25:1", [30, 80]),
        ("rs:fill:40:100/g:ea:6", [154, 0]),
        ("c:100:0:ea/rs:fill:40:100/g:we:6", [106, 0]),
        ("rs:fill:20:50/dpr:2/g:we:6", [12, 0]),
    ] {
        assert_eq!(site.grid(options).at(0, 0), [left, top, 0, 255], "{options}");
    }
    // At half the size, a pixel is the mean of two columns and two rows.
    assert_near(site.grid("rs:fill:20:50/g:we:6").at(4, 10), [20, 20, 0, 255], 1);
    assert_near(site.grid("rs:fill:20:10/mh:50/g:soea").at(4, 4), [168, 88, 0, 255], 1);

    let extended = site.grid("s:300:120/ex:1:soea:4:2/pd:1:0:0:3/bg:00f");
    assert_eq!(extended, Image::new(303, 121, |_, _| BLUE).with(&grid(), 99, 19));
    assert_eq!(site.grid("pd:1").at(0, 0), CLEAR);
    assert_near(site.ask("pd:20", "grid.png@jpg").image().at(0, 0), WHITE, 1);
}

#[test]
fn a_turn_comes_before_a_flip_and_both_before_a_crop() {
    let site = Site::new(&[]);
    for (options, orientation) in [
        ("fl:1", 2),
        ("fl:1:1", 3),
        ("fl::1", 4),
        ("rot:90/fl:1", 5),
        ("rot:450", 6),
        ("rot:90/fl:1:1", 8),
    ] {
        let turned = grid().oriented(orientation);
        assert_eq!(site.grid(options), turned, "{options}");
        assert_eq!(site.grid(&format!("{options}/c:9:9:nowe:3:4")).at(0, 0), turned.at(3, 4));
    }
    site.put("sideways.jpg", &jpeg::oriented(ROCKET, 6));
    assert_eq!(site.ask("w:40", "sideways.jpg").image().size(), (40, 60));
    assert_eq!(site.ask("w:40/ar:0", "sideways.jpg").image().size(), (40, 27));
}

#[test]
fn any_options_together_give_a_picture_or_a_clear_refusal() {
    let site = Site::with_flags(
        "--max-output-pixels 1000000",
        &["ALLOW_SECURITY_OPTIONS=1", "MAX_ANIMATION_FRAMES=2", &watermark()],
    );
    let forms = "rs:fit:N:N rs:fill:N:N rs:fill-down:N:N rs:force:N:N rs:auto:N:N mw:N mh:N z:F:F dpr:F el:1 ex:1:so:F:N \
                 exar:1:fp:0.3:1 g:sm g:noea:N:F g:fp:1:0 c:N:F c:N:N:sm t:N::1 pd:N:0 rot:90 fl:1 bl:F sh:F pix:N bg:123 \
                 wm:0.5:re:N:F:F wm:1:soea:-N:F:F sc:exact sc:smart f:webp mb:N";
    let forms: Vec<&str> = forms.split(' ').collect();
    let mut made = 0;
    for (seed, mut rng) in seeded(400) {
        let mut options = String::from("mrd:300");
        for _ in 0..rng.usize(1..7) {
            options += "/";
            for letter in forms[rng.usize(..forms.len())].chars() {
                match letter {
                    'N' => {
                        options += &rng
                            .choice([0, 1, 2, 7, 33, 100, 199, 450, u32::MAX])
                            .unwrap()
                            .to_string()
                    }
                    'F' => options += rng.choice(["0.001", "0.3", "1", "1.7", "9", "1e9"]).unwrap(),
                    _ => options.push(letter),
                }
            }
        }
        let answer = site.ask(&options, rng.choice(["grid.png", "orbit.gif"]).unwrap());
        if answer.status == 200 {
            // Each margin and the picture are rounded on their own.
            let (width, height) = answer.image().size();
            assert!(width.max(height) <= 302, "{seed}: {options} gave {width}x{height}");
            made += 1;
        } else {
            assert!(
                answer.status == 422 && answer.json()["kind"] == "limit",
                "{seed}: {options}: {}",
                answer.text()
            );
        }
    }
    assert!(made > 350, "{made}");
}

#[test]
fn a_trim_goes_by_the_top_left_or_by_its_colour() {
    let site = Site::new(&[]);
    let framed = |border: Pixel| {
        Image::new(60, 40, |_, _| border).with(&Image::new(20, 10, |_, _| RED), 10, 25)
    };
    site.put("white.png", &framed(WHITE).encode(Format::Png));
    site.put("clear.png", &framed(CLEAR).encode(Format::Png));
    site.put(
        "deep.png",
        &png_of(
            &image::load_from_memory(&framed(BLUE).encode(Format::Png)).unwrap().to_rgb16().into(),
        ),
    );
    for (options, name, size) in [
        ("t:10", "white.png", (20, 10)),
        ("t:10::1", "white.png", (40, 10)),
        ("t:10:::1/h:15", "white.png", (10, 15)),
        ("t:10/rot:90/c:0:0.5", "white.png", (10, 10)),
        ("t:10:000", "white.png", (60, 40)),
        ("t:0:ff00ff", "clear.png", (20, 10)),
        ("t:0:00f", "deep.png", (20, 10)),
    ] {
        assert_eq!(site.ask(options, name).image().size(), size, "{options}");
    }
    assert_eq!(site.ask("t:0", "clear.png").image().count(RED), 200);
}

#[test]
fn smart_gravity_and_seamcarve_keep_the_subject() {
    let site = Site::new(&[]);
    let subject = Image::new(30, 30, |x, y| if (x / 3 + y / 3) % 2 == 0 { RED } else { BLUE });
    site.put(
        "a.png",
        &Image::new(300, 120, |_, _| [120, 120, 120, 255])
            .with(&subject, 250, 80)
            .encode(Format::Png),
    );
    for (options, size) in [
        ("rs:fill:80:120/g:sm", (80, 120)),
        ("c:60:60:sm", (60, 60)),
        ("s:80:120/sc:exact:protect:30x30+250+80/pd:1/bg:000", (82, 122)),
    ] {
        let result = site.ask(options, "a.png").image();
        assert_eq!((result.size(), result.count(RED)), (size, 450), "{options}");
    }
    assert_eq!(site.ask("rs:fill:80:120", "a.png").image().count(RED), 0);
    assert_eq!(site.ask("s:50:50/sc:smart", "rocket.jpg").image().size(), (50, 50));
    site.ask("s:50:50/sc:exact:protect:mask.png", "a.png")
        .assert_refused(422, "no parameter names a file");
}

/// 20x10, and blue.
fn watermark() -> String {
    format!(
        "WATERMARK_DATA={}",
        BASE64_STANDARD.encode(Image::new(20, 10, |_, _| BLUE).encode(Format::Png))
    )
}

#[test]
fn a_watermark_is_placed_scaled_and_repeated() {
    let site = Site::new(&[&watermark()]);
    let mark = |width: u32| Image::new(width, width / 2, |_, _| BLUE);
    assert_eq!(site.grid("wm:1"), grid().with(&mark(20), 90, 46));
    assert_eq!(site.grid("wm:1:soea:5:0.1"), grid().with(&mark(20), 175, 80));
    assert_eq!(site.grid("wm:1:nowe:0:0:0.5"), grid().with(&mark(100), 0, 0));
    assert_eq!(site.grid("wm:1:nowe:3:4/w:100/dpr:2"), grid().with(&mark(20), 6, 8));
    assert_eq!(site.grid("wm:1/wm:0"), grid());
    assert_eq!(site.grid("wm:1:re").count(BLUE), 200 * 100);
    let is_marked = |x: u32, y: u32| (x + 10) % 25 < 20 && (y + 14) % 20 < 10;
    let plain = grid();
    assert_eq!(
        site.grid("wm:1:re:5:10"),
        Image::new(200, 100, |x, y| if is_marked(x, y) { BLUE } else { plain.at(x, y) })
    );

    let faint = Site::new(&[&watermark(), "WATERMARK_OPACITY=0.5"]);
    assert_near(faint.grid("wm:0.5:nowe").at(0, 0), [0, 0, 64, 255], 1);
    assert!(
        Site::new(&[])
            .ask("wm:1", "grid.png")
            .header("frameseam-warnings")
            .contains("the service has none")
    );
}

#[test]
fn effects_and_quality_are_the_services_own() {
    let site = Site::with_flags("", &["QUALITY=60", "FORMAT_QUALITY=webp=50"]);
    let plain = crate::program::Program::start("");
    for (options, query) in [
        ("bl:2/sh:1/pix:3", "blur=2&sharpen=1&pixelate=3&quality=60"),
        ("q:30/fq:jpg:90", "quality=30"),
        ("fq:png:5:jpeg:90", "quality=90"),
        ("f:webp", "format=webp&quality=50"),
        ("f:avif", "format=avif&quality=63"),
        ("mb:1", "quality=10"),
    ] {
        let own = plain
            .ask(&format!("POST /composite?width=64&filter=lanczos&color=srgb&{query}"), ROCKET);
        assert!(
            site.ask(&format!("w:64/{options}"), "rocket.jpg").file() == own.file(),
            "{options}"
        );
    }
    assert!((4000..=6000).contains(&site.ask("mb:6000", "rocket.jpg").file().len()));
}

#[test]
fn only_the_copyright_is_kept_of_the_metadata() {
    let text_tag = |tag: u16, at: u32| {
        [&tag.to_le_bytes()[..], &[2, 0, 8, 0, 0, 0], &at.to_le_bytes()].concat()
    };
    let exif = [
        &b"II*\0\x08\0\0\0\x02\0"[..],
        &text_tag(272, 38),
        &text_tag(33432, 46),
        b"\0\0\0\0secret1\0rights1\0",
    ]
    .concat();
    let xmp = r#"<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:GPSLatitude="secret2">
        <dc:rights><rdf:Alt><rdf:li xml:lang="x-default">rights2</rdf:li></rdf:Alt></dc:rights><dc:title>secret3</dc:title>
        </rdf:Description></rdf:RDF></x:xmpmeta>"#;
    let iptc = b"8BIM\x04\x04\0\0\0\0\0\x18\x1c\x02\x5a\0\x07secret4\x1c\x02\x74\0\x07rights3";
    let file = with_segment(ROCKET, 0xe1, &[b"Exif\0\0", &exif]);
    let file = with_segment(&file, 0xe1, &[b"http://ns.adobe.com/xap/1.0/\0", xmp.as_bytes()]);
    let site = Site::with_flags("--allow-metadata", &[]);
    site.put("a.jpg", &with_segment(&file, 0xed, &[b"Photoshop 3.0\0", iptc]));
    for (options, counts) in
        [("w:9", [3, 0]), ("f:webp", [2, 0]), ("kcr:0", [0, 0]), ("sm:0", [3, 4])]
    {
        let file = site.ask(options, "a.jpg").file();
        let count = |word: &str| {
            (1..=4).filter(|n| find(&file, format!("{word}{n}").as_bytes()).is_some()).count()
        };
        assert_eq!([count("rights"), count("secret")], counts, "{options}");
    }
}

#[test]
fn profiles_depth_and_thumbnails_follow_their_options() {
    let site = Site::new(&[]);
    let profile = adobe_rgb();
    site.put("wide.png", &with_profile(&grid().encode(Format::Png), &profile));
    assert_eq!(profile_in(&site.ask("w:9", "wide.png").file()), None);
    assert_eq!(profile_in(&site.ask("scp:0", "wide.png").file()), Some(profile));

    let deep =
        image::ImageBuffer::from_fn(40, 40, |x, y| image::Rgb([x as u16 * 999, y as u16 * 777, 5]));
    site.put("deep.png", &png_of(&image::DynamicImage::ImageRgb16(deep)));
    assert_eq!(pngs::kind(&site.ask("w:30", "deep.png").file()), (pngs::RGB, 8));
    assert_eq!(pngs::kind(&site.ask("w:30/ph:1", "deep.png").file()), (pngs::RGB, 16));

    let tile = || Item::of(heif::SAMPLES[0].0, 64);
    site.put("a.heic", &heif::file(&[tile(), tile().with(b"clap", &CLAP).link(b"thmb", &[1])]));
    assert_eq!(site.ask("eth:0", "a.heic").image().size(), (64, 64));
    assert_eq!(site.ask("eth:1", "a.heic").image().size(), (32, 32));
    assert_eq!(site.grid("eth:1"), grid());
}

#[test]
#[ignore = "needs a GPU or the stand-in driver"]
fn a_gpu_makes_the_same_files() {
    let variables = [&watermark()[..], "MAX_ANIMATION_FRAMES=3"];
    let sites =
        ["--backend cpu", "--backend cuda"].map(|flags| Site::with_flags(flags, &variables));
    for options in [
        "wm:0.5:re:3:7:0.1/w:90",
        "t:40:00f:1/rot:90/h:50",
        "c:60:60:sm/pd:3/f:webp",
        "s:40:50:0:1/sc:exact/f:avif",
    ] {
        for name in ["grid.png", "rocket.jpg", "orbit.gif"] {
            let [on_cpu, on_gpu] = sites.each_ref().map(|site| site.ask(options, name));
            assert_eq!(on_gpu.header("frameseam-device"), "cuda:0", "{}", on_gpu.text());
            assert!(on_cpu.file() == on_gpu.file(), "{options} {name}");
        }
    }
}

/// Keeps the middle 32x32 pixels.
const CLAP: [u8; 32] =
    *b"\0\0\0\x20\0\0\0\x01\0\0\0\x20\0\0\0\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x01";
