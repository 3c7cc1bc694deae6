//! Orientation wherever it is written, and metadata that is kept or dropped.

use common::*;

const CARRIERS: [Format; 6] =
    [Format::Jpeg, Format::Png, Format::Apng, Format::WebP, Format::Avif, Format::Tiff];
const XMP: &[u8] =
    br#"<x:xmpmeta><rdf:Description tiff:Orientation="6" dc:title="Dawn"/></x:xmpmeta>"#;
const IPTC: &[u8] = b"\x1c\x02\x78\0\x08Caption!";
const PLACE: &[u8] = b"WGS-84 somewhere";
const NOTE: &[u8] = b"a maker's note";
const THUMBNAIL: &[u8] = b"the thumbnail";
const NOTE_OFFSET: usize = 300;

/// Big-endian EXIF with an orientation, a width, a place, a maker's note and a thumbnail.
fn camera_exif() -> Vec<u8> {
    let directory = |entries: &[(u16, u16, usize, usize)], next: u32| {
        let entry = |&(tag, kind, count, value): &(u16, u16, usize, usize)| {
            [(u32::from(tag) << 16 | u32::from(kind)), count as u32, value as u32]
                .map(u32::to_be_bytes)
                .concat()
        };
        [
            vec![0, entries.len() as u8],
            entries.iter().flat_map(entry).collect(),
            next.to_be_bytes().into(),
        ]
        .concat()
    };
    let parts = [
        (0, b"MM\0*\0\0\0\x08".to_vec()),
        (8, directory(&[(274, 3, 1, 6 << 16), (34665, 4, 1, 100), (34853, 4, 1, 150)], 200)),
        (100, directory(&[(37500, 7, NOTE.len(), NOTE_OFFSET), (40962, 4, 1, 48)], 0)),
        (150, directory(&[(18, 2, PLACE.len(), 250)], 0)),
        (200, directory(&[(513, 4, 1, 350), (514, 4, 1, THUMBNAIL.len())], 0)),
        (250, PLACE.to_vec()),
        (NOTE_OFFSET, NOTE.to_vec()),
        (350, THUMBNAIL.to_vec()),
    ];
    parts.into_iter().fold(Vec::new(), |mut exif, (at, part)| {
        exif.resize(at, 0);
        [exif, part].concat()
    })
}

fn camera_jpeg() -> Vec<u8> {
    let file = jpeg::photo(48, 32).encode(Format::Jpeg);
    let file =
        with_segment(&file, 0xed, &[b"Photoshop 3.0\08BIM\x04\x04\0\0\0\0\0\x0d", IPTC, &[0]]);
    let file = with_segment(&file, 0xe1, &[b"http://ns.adobe.com/xap/1.0/\0", XMP]);
    with_segment(&file, 0xe1, &[b"Exif\0\0", &camera_exif()])
}

fn keeping(format: Format) -> Encoding {
    Encoding::new(format).keep_metadata(true)
}

#[test]
fn every_orientation_is_applied_in_every_format_and_in_animations() {
    let film = Image::film(5, 3, 2, |x, y, frame| [x as u8 * 50, y as u8 * 99, frame as u8, 255]);
    let still = &film.frames()[0];
    let deep: Vec<u8> = still.pixels.as_flattened().iter().flat_map(|&level| [level; 2]).collect();
    for orientation in 1..=8 {
        let exif = exif(orientation);
        for image in [still, &film] {
            let png = image.encode(Format::Png);
            let (start, end) = png.split_at(png.len() - 12);
            let webp = image.encode(Format::WebP);
            let files = [
                with_chunk(&png, b"eXIf", &exif),
                [start, &png_chunk(b"eXIf", &exif), end].concat(),
                with_webp_exif(&webp, &exif),
                with_webp_exif(&webp, &[b"Exif\0\0", &exif[..]].concat()),
            ];
            let wanted: Vec<Image> =
                image.frames().iter().map(|frame| frame.oriented(orientation)).collect();
            for file in files {
                assert_eq!(Image::decode(&file).frames(), wanted, "{orientation}");
                assert_eq!(cpu().info(&file).unwrap().width, wanted[0].width);
            }
        }
        let tiff = Page::new((5, 3), 2, &[16; 4], &deep).tag(274, &[orientation.into()]);
        assert_eq!(Image::decode(&tiff.file()), still.oriented(orientation));
    }
}

#[test]
fn metadata_is_dropped_by_default() {
    for format in CARRIERS {
        let written = convert(&camera_jpeg(), format);
        for part in [PLACE, NOTE, b"Dawn", IPTC, b"iptc"] {
            assert_eq!(find(&written, part), None, "{format}");
        }
    }
}

#[test]
fn kept_metadata_passes_through_every_format_and_says_upright() {
    for format in CARRIERS {
        let camera = camera_jpeg();
        let outcome =
            cpu().composite(&camera, &Composite::new().width(16)).encode(keeping(format)).unwrap();
        assert_eq!(Image::decode(&outcome.value).size(), (16, 24), "{format}");
        let holds_iptc = !matches!(format, Format::WebP | Format::Avif);
        assert!(if holds_iptc {
            outcome.warnings.is_empty()
        } else {
            warning(&outcome).contains("IPTC")
        });

        let back = convert(&outcome.value, keeping(Format::Jpeg));
        let exif = find(&back, b"Exif\0\0").unwrap() + 6;
        assert_eq!(find(&back, NOTE), Some(exif + NOTE_OFFSET), "{format}");
        let upright = b"\x01\x12\0\x03\0\0\0\x01\0\x01";
        let new_width = b"\xa0\x02\0\x04\0\0\0\x01\0\0\0\x10";
        for part in [PLACE, upright, new_width, br#"tiff:Orientation="1" dc:title="Dawn""#] {
            assert!(find(&back, part).is_some(), "{format}: {}", part.escape_ascii());
        }
        assert_eq!(find(&back, IPTC).is_some(), holds_iptc);
        assert_eq!(find(&outcome.value, THUMBNAIL), None);
    }
}

#[test]
fn stills_that_are_made_side_by_side_keep_their_order_and_their_warning() {
    let film = Image::random(&mut Rng::with_seed(1), 20, 12, 11).encode(Format::Apng);
    let xmp = [&b"XML:com.adobe.xmp\0\0\0\0\0"[..], &[b' '; 70_000]].concat();
    let film = with_chunk(&film, b"iTXt", &xmp);
    for format in [Format::Jpeg, Format::Png, Format::Avif] {
        let [one, several] = [1, 4].map(|threads| {
            let engine = Engine::builder().backend(Backend::Cpu).threads(threads).build().unwrap();
            let mut files = Vec::new();
            let keep = |number: usize, file: &[u8]| {
                files.push((number, file.to_vec()));
                Ok(())
            };
            let warnings = engine.job(&film).for_each(keeping(format), keep).unwrap().warnings;
            (files, warnings)
        });
        assert!(one == several && one.0.len() == 11, "{format}");
        assert_eq!(several.1.len(), usize::from(format == Format::Jpeg));
    }
}

#[test]
fn metadata_that_cannot_be_kept_is_reported() {
    let png = jpeg::photo(8, 8).encode(Format::Png);
    let long =
        with_chunk(&png, b"iTXt", &[&b"XML:com.adobe.xmp\0\0\0\0\0"[..], &[b' '; 70_000]].concat());
    let extended = with_segment(&camera_jpeg(), 0xe1, &[b"http://ns.adobe.com/xmp/extension/\0"]);
    for (file, cause) in [
        (long, "too large"),
        (extended, "extended XMP"),
        (with_chunk(&png, b"eXIf", b"?"), "broken EXIF"),
    ] {
        assert!(warning(&cpu().job(&file).encode(keeping(Format::Jpeg)).unwrap()).contains(cause));
    }
}

#[test]
fn xmp_no_longer_claims_a_video_or_a_gain_map() {
    let kept = |xmp: &str| {
        let parts = [&b"http://ns.adobe.com/xap/1.0/\0"[..], xmp.as_bytes()];
        let photo = metadata::with_segment(ROCKET, 0xe1, &parts);
        let outcome =
            cpu().job(&photo).encode(Encoding::new(Format::Jpeg).keep_metadata(true)).unwrap();
        (String::from_utf8_lossy(&outcome.value).into_owned(), outcome.warnings)
    };
    let xmp = r#"<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="r"><rdf:Description
        xmlns:Cam="http://ns.google.com/photos/1.0/camera/" xmlns:dc="d" dc:a='say "hi" &amp; go'
        xmlns:C="http://ns.google.com/photos/1.0/container/" Cam:MotionPhoto="1" Cam:BurstID="7"
        xmlns:g="http://ns.adobe.com/hdr-gain-map/1.0/" g:Version="1.0">
        <Cam:MicroVideoOffset>99</Cam:MicroVideoOffset><dc:rights>Mine &amp; é</dc:rights>
        <C:Directory><rdf:Seq><rdf:li><C:Item Mime="video/mp4" Semantic="GainMap"/></rdf:li></rdf:Seq></C:Directory>
        </rdf:Description></rdf:RDF></x:xmpmeta>"#;
    let (file, warnings) = kept(xmp);
    assert_eq!(warnings, []);
    for gone in ["MotionPhoto", "MicroVideo", "g:Version", "video/mp4", "GainMap", "rdf:Seq"] {
        assert!(!file.contains(gone), "{gone}");
    }
    for stays in [
        r#"Cam:BurstID="7""#,
        "<dc:rights>Mine &amp; é</dc:rights>",
        "say &quot;hi&quot; &amp; go",
        "</x:xmpmeta>",
    ] {
        assert!(file.contains(stays), "{stays}");
    }
    let (file, warnings) = kept(&xmp.replace("</dc:rights>", ""));
    assert!(!file.contains("MotionPhoto") && warnings[0].to_string().contains("broken XMP"));
}
