//! The answer's format, if the request names none or `auto`.

use common::*;

use crate::program::Program;
use common::heif::{Item, SAMPLES, file};

const CHROME: &str = "image/avif,image/webp,image/apng,image/svg+xml,image/*,*/*;q=0.8";

#[test]
fn a_photo_with_no_format_named_becomes_a_jpeg_unless_it_has_alpha() {
    let server = Program::start("");
    let heic = SAMPLES[0].0;
    let cutout = file(&[Item::of(heic, 64), Item::of(heic, 64).alpha()]);
    for (file, query, want) in [
        (heic, "", "jpeg"),
        (heic, "lossless", "png"),
        (heic, "sample=2", "png"),
        (&cutout, "", "png"),
        (ROCKET, "lossless", "png"),
        (&convert(ROCKET, Format::WebP), "", "webp"),
        (&convert(ROCKET, Format::Avif), "", "jpeg"),
    ] {
        let answer = server.ask(&format!("POST /composite?{query}"), file);
        assert_eq!(answer.header("content-type"), format!("image/{want}"), "{query}");
    }
}

#[test]
fn auto_follows_accept_and_the_picture() {
    let server = Program::start("");
    let holed = Image::new(8, 8, |x, _| if x < 4 { CLEAR } else { BLUE }).encode(Format::Png);
    let heic = SAMPLES.iter().find(|(_, format, _)| *format == "heic").unwrap().0;
    for (file, query, accept, want) in [
        (ROCKET, "", CHROME, "webp"),
        (ORBIT, "", "image/webp", "webp"),
        (ROCKET, "&width=17000&height=2&fit=fill", CHROME, "jpeg"),
        (ROCKET, "", "*/*", "jpeg"),
        (heic, "", "", "jpeg"),
        (ROCKET, "", "image/webp;q=0, image/*", "jpeg"),
        (ROCKET, "", "image/jpeg;q=0.5, IMAGE/PNG", "jpeg"),
        (&holed, "", "image/gif ; q=0.5, IMAGE/PNG ;q=0.4", "gif"),
        (ROCKET, "", "image/jpeg ;q=0, */*", "png"),
        (ROCKET, "&lossless", "*/*", "png"),
        (ROCKET, "&sample=2", "*/*", "gif"),
        (&holed, "", "*/*", "png"),
        (ORBIT, "", "*/*", "gif"),
        (ORBIT, "", "image/png, image/jpeg", "png"),
        (ORBIT, "&frame=0", "image/jpeg", "jpeg"),
    ] {
        let answer =
            server.ask(&format!("POST /composite?format=auto{query}\nAccept: {accept}"), file);
        assert_eq!(answer.header("content-type"), format!("image/{want}"), "{accept} {query}");
        assert_eq!(answer.header("vary"), "Accept");
    }
    let webp = server.ask("POST /composite?format=auto\nAccept: image/webp", ROCKET).file();
    assert!(webp.len() < ROCKET.len());
    let refused = server.ask("POST /composite?format=auto\nAccept: image/jpeg", ORBIT);
    refused.assert_refused(406, "none of image/webp, image/png, image/gif");
}

#[test]
fn auto_takes_avif_for_still_photos_and_keeps_to_the_operators_formats() {
    const FIREFOX: &str = "image/avif,image/webp,image/png,image/*;q=0.8,*/*;q=0.5";
    let chart = Image::new(60, 40, |x, y| if y > x { BLACK } else { WHITE }).encode(Format::Png);
    let photo = jpeg::photo(60, 40);
    let cutout = Image::new(60, 40, |x, y| if x < 9 { CLEAR } else { photo.at(x, y) });
    let [photo, cutout] = [photo, cutout].map(|image| image.encode(Format::Png));
    let all = "avif,webp,jpeg,png,gif";
    for (formats, file, query, accept, want) in [
        (all, ROCKET, "", CHROME, "avif"),
        (all, &cutout, "", FIREFOX, "avif"),
        (all, ROCKET, "", "image/webp,*/*", "webp"),
        (all, ROCKET, "", "image/*", "jpeg"),
        (all, ROCKET, "&lossless", CHROME, "webp"),
        (all, ROCKET, "&width=33000&height=2&fit=fill", CHROME, "jpeg"),
        (all, &chart, "", CHROME, "webp"),
        (all, &chart, "", "image/avif,image/png;q=0.5", "png"),
        (all, ORBIT, "", "image/avif,image/gif", "gif"),
        ("webp,avif", ROCKET, "", CHROME, "webp"),
        ("jpeg,avif,png", &photo, "", CHROME, "jpeg"),
        ("jpeg,avif,png", &cutout, "", CHROME, "avif"),
        ("jpeg,avif,png", &chart, "", CHROME, "png"),
    ] {
        let server = Program::start(&format!("--auto-formats {formats}"));
        let answer =
            server.ask(&format!("POST /composite?format=auto{query}\nAccept: {accept}"), file);
        assert_eq!(answer.header("content-type"), format!("image/{want}"), "{formats} {accept}");
    }
    let stills_only = Program::start("--auto-formats avif,jpeg");
    stills_only.ask("POST /composite?format=auto", ORBIT).assert_refused(406, "name a format");
    let mut settings = serve::Settings::default();
    settings.auto_formats = Some(vec![Format::Tiff]);
    assert!(
        serve::Service::new(cpu(), settings).is_err_and(|it| it.to_string().contains("avif, webp"))
    );
}

#[test]
fn under_auto_a_quality_looks_the_same_as_avif_and_takes_fewer_bytes() {
    let server = Program::start("--auto-formats avif,webp");
    let photo = Image::decode(ASTRONAUT);
    for query in ["", "&quality=30", "&quality=80", "&quality=92"] {
        let [avif, webp] = ["avif", "webp"].map(|format| {
            server
                .ask(
                    &format!("POST /composite?format=auto{query}\nAccept: image/{format}"),
                    ASTRONAUT,
                )
                .file()
        });
        let gain =
            vp8::psnr(&Image::decode(&avif), &photo) - vp8::psnr(&Image::decode(&webp), &photo);
        assert!(avif.len() < webp.len() && gain.abs() < 1.5, "{query}: {gain} dB");
    }
}

#[test]
fn auto_codes_photos_lossily_and_graphics_without_loss_whatever_they_came_as() {
    let server = Program::start("");
    // It has an alpha channel, and makes no use of it.
    let photo = Image::decode(ROCKET);
    let chart = Image::new(300, 200, |x, y| if x % 7 == 0 || y > x { BLACK } else { WHITE });
    for format in [Format::Png, Format::Tiff, Format::WebP] {
        for accept in [CHROME, "*/*"] {
            let ask = |image: &Image| {
                server
                    .ask(
                        &format!("POST /composite?format=auto\nAccept: {accept}"),
                        &image.encode(format),
                    )
                    .file()
            };
            assert!(cpu().info(&ask(&photo)).unwrap().is_lossy, "{format} {accept}");
            assert_eq!(Image::decode(&ask(&chart)), chart, "{format} {accept}");
        }
    }
}

#[test]
fn auto_gives_little_more_than_the_gif_would() {
    let server = Program::start("");
    let mut rng = Rng::with_seed(1);
    let photo = Image::decode(ROCKET).resize(&cpu(), &Composite::new().width(200));
    let pan = Image::film(160, 120, 12, |x, y, frame| photo.at(x + 3 * frame, y));
    // Two corners change, so a lossy WebP would code all that lies between them again.
    let blinking = Image::film(200, 130, 30, |x, y, frame| match (x, y) {
        (..4, ..4) | (196.., 126..) => [RED, BLUE][frame as usize % 2],
        _ => photo.at(x, y),
    });
    let gifs = [pan, blinking, Image::sprites(&mut rng, 150, 150, 20)]
        .map(|film| film.encode(Encoding::new(Format::Gif)));
    for (number, gif) in gifs.iter().map(Vec::as_slice).chain([ORBIT]).enumerate() {
        let ask = |rest: &str| {
            server.ask(&format!("POST /composite?width=70%25&format={rest}"), gif).file()
        };
        let plain = ask("gif");
        for accept in [CHROME, "image/webp"] {
            let auto = ask(&format!("auto\nAccept: {accept}"));
            let most = if accept == CHROME { plain.len() } else { plain.len() * 3 / 2 };
            assert!(auto.len() <= most, "{number} {accept}: {} for {}", auto.len(), plain.len());
            assert_eq!(delays_of(&auto).iter().sum::<u64>(), delays_of(gif).iter().sum::<u64>());
        }
    }
}

#[test]
fn auto_keeps_frames_that_are_too_quick_for_a_gif() {
    let quick = timed(&[16; 12], |frame| [frame * 20, 0, 0, 255]);
    let answer =
        Program::start("").ask(&format!("POST /composite?format=auto\nAccept: {CHROME}"), &quick);
    assert_eq!(delays_of(&answer.file()), [16; 12]);
}

#[test]
fn a_200_megapixel_photo_is_within_the_default_limits() {
    let mut photo = Image::new(16, 16, |_, _| RED).encode(Format::Jpeg);
    let size = find(&photo, b"\xff\xc0").unwrap() + 5;
    photo[size..size + 4].copy_from_slice(&[12_240, 16_320].map(u16::to_be_bytes).concat());
    let actual = Program::start("").ask("POST /composite?width=400", &photo).image().size();
    assert_eq!(actual, (400, 300));
}

#[test]
fn the_header_has_the_number_of_frames_in_the_file() {
    let server = Program::start("");
    let with_pauses = timed(&[50; 6], |frame| [frame / 3 * 200, 0, 0, 255]);
    for (query, frames) in [
        ("width=8&format=gif", 2),
        ("width=8&format=gif&colors=4", 2),
        ("format=y4m&fps=100", 30),
        ("format=webp&fps=10", 3),
    ] {
        let answer = server.ask(&format!("POST /composite?{query}"), &with_pauses);
        assert_eq!(answer.header("frameseam-frames"), frames.to_string(), "{query}");
        assert_eq!(delays_of(&answer.file()).len(), frames, "{query}");
    }
}
