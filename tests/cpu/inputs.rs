//! What is said of an input, and which inputs are taken.

use common::*;

fn has_alpha(file: &[u8]) -> bool {
    cpu().info(file).unwrap().has_alpha
}

#[test]
fn a_gif_has_alpha_only_if_a_frame_shows_it() {
    let holed = |patch: Patch| Patch { transparent: Some(3), ..patch };
    let full = || holed(Patch::row(0, &[0, 1, 2, 0]));
    for (patches, wanted) in [
        (vec![full()], false),
        (vec![full(), holed(Patch::row(0, &[3, 3, 1]))], false),
        (vec![full().dispose(2), full()], false),
        (vec![full(), Patch::row(1, &[1]).dispose(2), holed(Patch::row(0, &[3, 0, 3]))], false),
        (vec![holed(Patch::row(0, &[0, 3, 0, 0]))], true),
        (vec![Patch::row(0, &[0, 0, 0])], true),
        (vec![full().dispose(3), Patch::row(0, &[1])], true),
        (vec![full(), Patch::row(1, &[1]).dispose(2), holed(Patch::row(0, &[0, 3, 0]))], true),
    ] {
        assert_eq!(has_alpha(&Gif::strip(patches).bytes()), wanted);
    }
    for seed in 0..2000 {
        let gif = Gif::random(&mut Rng::with_seed(seed), 3);
        let shows_it = gif.model().pixels.iter().any(|pixel| pixel[3] == 0);
        let may_err = gif.patches.iter().any(|patch| patch.interlaced);
        let said = has_alpha(&gif.bytes());
        assert!(said == shows_it || said && may_err, "seed {seed}");
    }
}

#[test]
fn an_animated_webp_has_alpha_only_if_a_frame_may_show_it() {
    for (ground, wanted) in [(BLUE, false), (CLEAR, true)] {
        let film =
            Image::film(9, 9, 3, |x, y, frame| if x + y == 4 * frame { RED } else { ground });
        assert_eq!(has_alpha(&film.encode(Format::WebP)), wanted);
    }
}

#[test]
fn a_pngs_transparent_grey_is_masked_to_its_depth() {
    for (bits, row, clear) in
        [(1, 0b0100_0000, 0xffff), (2, 0b0010_0000, 0x00f6), (4, 0x09, 0x1239)]
    {
        let header = [0, 0, 0, 2, 0, 0, 0, 1, bits, 0, 0, 0, 0];
        let chunks = [
            png_chunk(b"IHDR", &header),
            png_chunk(b"tRNS", &u16::to_be_bytes(clear)),
            png_chunk(b"IDAT", &deflate(&[0, row])),
            png_chunk(b"IEND", &[]),
        ];
        let image = Image::decode(&[&b"\x89PNG\r\n\x1a\n"[..], &chunks.concat()].concat());
        assert_eq!([image.at(0, 0)[3], image.at(1, 0)[3]], [255, 0], "{bits} bits");
    }
}

#[test]
fn a_200_megapixel_photo_is_within_the_default_limits() {
    let mut photo = Image::new(16, 16, |_, _| RED).encode(Format::Jpeg);
    let sides = find(&photo, b"\xff\xc0").unwrap() + 5;
    photo[sides..sides + 4].copy_from_slice(&[12_240, 16_320].map(u16::to_be_bytes).concat());
    assert_eq!(cpu().job(&photo).dry_run().unwrap().width, 16_320);
}

#[test]
fn a_format_that_is_not_read_is_refused_by_its_name() {
    let avi = [&b"RIFF\0\0\0\0AVI LIST"[..], &[0; 9000]].concat();
    for (file, name) in [
        (&b"\xff\x0a\xfa\x7f"[..], "JPEG XL"),
        (b"\0\0\0\x0cJXL \r\n\x87\n", "JPEG XL"),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "SVG"),
        (
            b"<?xml version='1.0'?>\n<!-- a logo -->\n<svg xmlns='http://www.w3.org/2000/svg'/>",
            "SVG",
        ),
        (b"<!-- a logo -->\n<svg xmlns='http://www.w3.org/2000/svg'/>", "SVG"),
        (b"%PDF-1.7\n", "PDF"),
        (b"8BPS\0\x01", "PSD"),
        (b"v/1\x01\x02\0\0\0", "EXR"),
        (&avi, "AVI"),
        (b"some words", "not a picture"),
    ] {
        let error = cpu().job(file).frames().unwrap_err();
        assert_error(&error, ErrorKind::BadInput, name);
    }
    let engine = limited(|limits| limits.input_bytes = 5000);
    assert!(engine.read(&avi[..]).info().unwrap_err().to_string().contains("AVI"));
}
