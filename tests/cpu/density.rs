//! Pixels that are not square, and DPI.

use common::*;

/// Of 8x4, with its top half black.
fn scan(dpi: [u32; 2]) -> Page {
    let page = Page::new((8, 4), 1, &[8], &[[0; 16], [255; 16]].concat());
    page.fraction(282, dpi[0]).fraction(283, dpi[1])
}

fn png(per_unit: [u32; 2], unit: u8) -> Vec<u8> {
    let data = [&per_unit.map(u32::to_be_bytes).concat()[..], &[unit]].concat();
    with_chunk(&Image::new(8, 4, |_, _| RED).encode(Format::Png), b"pHYs", &data)
}

fn jpeg([across, down]: [u16; 2], unit: u8) -> Vec<u8> {
    let mut file = Image::new(8, 4, |_, _| RED).encode(Format::Jpeg);
    file[13..18]
        .copy_from_slice(&[&[unit][..], &across.to_be_bytes(), &down.to_be_bytes()].concat());
    file
}

fn bmp(per_metre: [u32; 2]) -> Vec<u8> {
    let mut file = Image::new(8, 4, |_, _| RED).encode(Format::Bmp);
    file[38..46].copy_from_slice(&per_metre.map(u32::to_le_bytes).concat());
    file
}

#[test]
fn pixels_are_made_square_by_stretching_the_coarser_side() {
    for (file, size) in [
        (scan([200, 100]).file(), (8, 8)),
        (scan([100, 200]).file(), (16, 4)),
        (scan([200, 100]).tag(274, &[6]).file(), (8, 8)),
        (scan([100, 200]).tag(274, &[6]).file(), (4, 16)),
        (png([8000, 4000], 1), (8, 8)),
        (with_chunk(&png([4000, 8000], 1), b"eXIf", &exif(6)), (4, 16)),
        (jpeg([200, 100], 1), (8, 8)),
        (bmp([8000, 4000]), (8, 8)),
        // Nearly square, senseless, and bare ratios that no viewer heeds.
        (scan([300, 301]).file(), (8, 4)),
        (scan([300, 1]).file(), (8, 4)),
        (scan([0, 0]).file(), (8, 4)),
        (png([16, 9], 0), (8, 4)),
        (jpeg([16, 9], 0), (8, 4)),
    ] {
        let info = cpu().info(&file).unwrap();
        assert_eq!([Image::decode(&file).size(), (info.width, info.height)], [size; 2]);
    }
    let fax = Image::decode(&scan([200, 100]).file());
    assert_eq!([fax.at(0, 2), fax.at(0, 5)], [BLACK, WHITE]);
}

#[test]
fn pages_overlays_and_far_smaller_copies_have_square_pixels_too() {
    let fax = scan([200, 100]);
    let fine = Page::new((8, 8), 1, &[8], &[9; 64]);
    let pages = cpu().job(&tiff::file(&[fax.clone(), fine], false)).range(0..).frames().unwrap();
    assert_eq!((pages.width, pages.height, pages.frames, pages.warnings), (8, 8, 2, vec![]));

    let ground = Image::new(8, 8, |_, _| RED);
    let laid = cpu().job(ground.input()).then(Overlay::new(fax.file())).frames().unwrap();
    assert_eq!(Image::of(&laid.value).count(RED), 0);

    let mut photo =
        Image::new(1024, 512, |_, y| if y < 256 { BLACK } else { WHITE }).encode(Format::Jpeg);
    photo[13..18].copy_from_slice(&[1, 0, 200, 0, 100]);
    let small =
        Image::of(&cpu().composite(&photo, &Composite::new().width(16)).frames().unwrap().value);
    assert_eq!((small.size(), small.at(8, 3), small.at(8, 12)), ((16, 16), BLACK, WHITE));
}

#[test]
fn dpi_is_kept_with_the_metadata_and_only_then() {
    let dpi_in_jpeg = |file: &[u8]| {
        let file = convert(file, Encoding::new(Format::Jpeg).keep_metadata(true));
        (file[13], [14, 16].map(|at| u16::from_be_bytes([file[at], file[at + 1]])))
    };
    let sources = [
        scan([300, 300]).file(),
        scan([300, 150]).file(),
        png([11_811; 2], 1),
        jpeg([300; 2], 1),
        bmp([11_811; 2]),
    ];
    for (number, source) in sources.iter().enumerate() {
        for format in
            [Format::Jpeg, Format::Png, Format::Apng, Format::WebP, Format::Avif, Format::Tiff]
        {
            let kept = convert(source, Encoding::new(format).keep_metadata(true));
            assert_eq!(dpi_in_jpeg(&kept), (1, [300; 2]), "{number} {format}");
            assert_eq!(Image::decode(&kept).size(), Image::decode(source).size());
            assert_eq!(dpi_in_jpeg(&convert(source, format)), (0, [1; 2]), "{number} {format}");
        }
    }
}
