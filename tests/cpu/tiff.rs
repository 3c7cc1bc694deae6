//! TIFF as scanners and libvips write it. `tests/peers` has libtiff write many more kinds.

use common::*;

use common::tiff::file;

fn pixels(page: Page) -> Vec<Pixel> {
    in_srgb(&page.file()).pixels
}

fn greys<const N: usize>(levels: [u8; N]) -> [Pixel; N] {
    levels.map(|level| [level, level, level, 255])
}

#[test]
fn narrow_samples_fill_the_range_and_rows_start_on_bytes() {
    assert_eq!(pixels(Page::new((2, 2), 1, &[1], &[0x80, 0x40])), [WHITE, BLACK, BLACK, WHITE]);
    assert_eq!(pixels(Page::new((2, 1), 0, &[1], &[0x01]).tag(266, &[2])), [BLACK, WHITE]);
    assert_eq!(pixels(Page::new((3, 1), 1, &[2], &[0b0110_1100])), greys([85, 170, 255]));
    assert_eq!(pixels(Page::new((3, 1), 1, &[3], &[0b0011_1110, 0x80])), greys([36, 255, 182]));
    assert_eq!(pixels(Page::new((1, 2), 0, &[4], &[0x30, 0xf0])), greys([204, 0]));
    assert_eq!(pixels(Page::new((2, 1), 1, &[12], &[0x80, 0x0f, 0xff])), greys([128, 255]));
}

#[test]
fn signed_and_floating_samples_are_read() {
    assert_eq!(pixels(Page::new((2, 1), 1, &[8], &[0x80, 0x7f]).tag(339, &[2])), [BLACK, WHITE]);
    let floats = [0.2f32, -1.0, 7.0].map(f32::to_le_bytes).concat();
    assert_eq!(pixels(Page::new((3, 1), 1, &[32], &floats).tag(339, &[3])), greys([51, 0, 255]));
}

#[test]
fn a_palette_is_looked_up_whether_it_has_16_bits_or_8() {
    for scale in [257, 1] {
        let map = [0, 255, 0, 9, 0, 236, 0, 9, 0, 11, 255, 9].map(|level| level * scale);
        let page = Page::new((2, 1), 3, &[2], &[0b0110_0000]).tag(320, &map);
        assert_eq!(pixels(page), [[255, 236, 11, 255], BLUE]);
    }
}

#[test]
fn alpha_is_straight_premultiplied_undeclared_or_no_alpha_at_all() {
    let page = Page::new((1, 1), 2, &[8; 4], &[128, 64, 0, 128]);
    assert_eq!(pixels(page.clone().tag(338, &[1])), [[255, 128, 0, 128]]);
    assert_eq!(pixels(page.clone().tag(338, &[2])), [[128, 64, 0, 128]]);
    assert_eq!(pixels(page.clone()), [[128, 64, 0, 128]]);
    let outcome = cpu().job(&page.tag(338, &[0]).file()).frames().unwrap();
    assert!(outcome.value[0].pixels == [128, 64, 0, 255] && warning(&outcome).contains("channels"));
    let actual = pixels(Page::new((1, 1), 1, &[8; 2], &[100, 128]).tag(338, &[2]));
    assert_eq!(actual, [[100, 100, 100, 128]]);
}

#[test]
fn what_is_written_declares_its_alpha() {
    let straight_alpha = b"\x52\x01\x03\0\x01\0\0\0\x02\0";
    let colour = image::RgbaImage::from_fn(600, 500, |x, y| [x as u8, y as u8, 7, 128].into());
    let colour = image::DynamicImage::from(colour);
    for image in
        [colour.to_luma_alpha8().into(), colour.to_rgba16().into(), colour.to_rgb8().into(), colour]
    {
        let written = convert(&png_of(&image), Format::Tiff);
        assert_eq!(find(&written[..300], straight_alpha).is_some(), image.color().has_alpha());
        assert!(cpu().job(&written).image().unwrap().value == image);
        assert!(!image.color().has_color() || image::load_from_memory(&written).unwrap() == image);
    }
}

#[test]
fn tiled_planes_are_read_from_either_size_of_file() {
    let image = jpeg::photo(40, 21);
    let tile = |number: u32| {
        let (plane, left, top) = (number as usize / 6, number % 3 * 16, number / 3 % 2 * 16);
        let level = |x: u32, y: u32| image.at((left + x).min(39), (top + y).min(20))[plane];
        let difference =
            |x: u32, y: u32| level(x, y).wrapping_sub(if x > 0 { level(x - 1, y) } else { 0 });
        deflate(&(0..256).map(|at| difference(at % 16, at / 16)).collect::<Vec<_>>())
    };
    let page = Page::new((40, 21), 2, &[8; 3], &[]).tag(322, &[16]).tag(323, &[16]).tag(284, &[2]);
    let pages = [page.tag(259, &[8]).tag(317, &[2]).pieces((0..18).map(tile))];
    for is_big in [false, true] {
        assert_eq!(Image::decode(&file(&pages, is_big)), image);
    }
}

#[test]
fn each_lossless_compression_is_read() {
    let levels = [7, 7, 7, 1, 2, 3];
    let lzw = |mut encoder: weezl::encode::Encoder| encoder.encode(&levels).unwrap();
    let zstd =
        ruzstd::encoding::compress_to_vec(&levels[..], ruzstd::encoding::CompressionLevel::Fastest);
    let cases = [
        (32773, vec![254, 7, 128, 2, 1, 2, 3]),
        (5, lzw(weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8))),
        (5, lzw(weezl::encode::Encoder::new(weezl::BitOrder::Lsb, 8))),
        (32946, deflate(&levels)),
        (50000, zstd),
    ];
    for (compression, data) in cases {
        let actual = pixels(Page::new((3, 2), 1, &[8], &data).tag(259, &[compression]));
        assert_eq!(actual, greys(levels));
    }
}

#[test]
fn each_kind_of_fax_is_read() {
    // Two rows of 2 white pixels and 3 black.
    let (runs, end, same) = ("0111 10", "000000000001", "1 1");
    let cases = [
        (2, 0, format!("{runs} 00 {runs}")),
        (3, 0, format!("{end} {runs} {end} {runs} {end}")),
        (3, 1, format!("{end} 1 {runs} {end} 0 {same} {end}")),
        (4, 0, format!("001 {runs} {same} {end} {end}")),
    ];
    for (compression, options, codes) in cases {
        let bits: Vec<u8> = codes.bytes().filter(|&bit| bit != b' ').collect();
        let byte = |bits: &[u8]| bits.iter().zip(0..).map(|(bit, at)| (bit & 1) << (7 - at)).sum();
        let page = Page::new((5, 2), 0, &[1], &bits.chunks(8).map(byte).collect::<Vec<u8>>());
        let row = [WHITE, WHITE, BLACK, BLACK, BLACK];
        assert_eq!(pixels(page.tag(259, &[compression]).tag(292, &[options])), row.repeat(2));
    }
}

#[test]
fn ycbcr_is_read_plain_or_as_jpeg_with_shared_tables() {
    let plain = Page::new((2, 2), 6, &[8; 3], &[76, 76, 76, 76, 85, 255]);
    pixels(plain).into_iter().for_each(|pixel| assert_near(pixel, RED, 1));

    let jpeg = jpeg::Recipe::USUAL.write(&jpeg::photo(48, 32));
    let frame = find(&jpeg, b"\xff\xc0").unwrap();
    let page = Page::new((48, 32), 6, &[8; 3], &[b"\xff\xd8", &jpeg[frame..]].concat());
    let page = page.tag(259, &[7]).bytes(347, &[&jpeg[..frame], b"\xff\xd9"].concat());
    assert!(Image::decode(&page.file()).distance(&Image::decode(&jpeg)) <= 1);
}

#[test]
fn lab_becomes_srgb() {
    let shorts = [-1i16, 0, 0, -26_215, -5120, -5120].map(i16::to_le_bytes).concat();
    let floats = [100f32, 0.0, 0.0, 60.0, -20.0, -20.0].map(f32::to_le_bytes).concat();
    for (bits, kind, data) in
        [(8, 1, vec![255, 0, 0, 153, 236, 236]), (16, 2, shorts), (32, 3, floats)]
    {
        let seen = pixels(Page::new((2, 1), 8, &[bits; 3], &data).tag(339, &[kind]));
        assert_near(seen[0], WHITE, 1);
        assert_near(seen[1], [77, 156, 179, 255], 1);
    }
}

#[test]
fn a_damaged_strip_costs_only_itself() {
    let page = Page::new((2, 2), 1, &[8], &[]).tag(259, &[8]).tag(278, &[1]);
    let file = page.pieces([vec![9; 5], deflate(&[255; 2])]).file();
    assert_eq!(salvage(&file, "row 0").pixels, [BLACK, BLACK, WHITE, WHITE]);
}

#[test]
fn what_is_not_read_is_refused_by_name() {
    let page = Page::new((8, 8), 1, &[8], &[0; 64]);
    let large = Image::new(400, 400, |_, _| RED).encode(Format::Jpeg);
    let cases = [
        (page.clone().tag(259, &[34712]), "JPEG 2000"),
        (page.clone().tag(259, &[34925]), "LZMA"),
        (page.clone().tag(259, &[6]), "old-style JPEG"),
        (page.clone().tag(339, &[6]), "complex"),
        (page.clone().tag(262, &[32803]), "raw data"),
        (page.clone().tag(262, &[5]), "inks"),
        (page.clone().tag(262, &[3]), "palette"),
        (page.clone().tag(278, &[1]), "1 of 8 strips"),
        (Page::new((8, 8), 2, &[5, 6, 5], &[0; 128]), "different depths"),
        (page.tag(259, &[7]).pieces([large]), "400x400"),
    ];
    for (page, cause) in cases {
        let error = cpu().job(&page.file()).frames().unwrap_err();
        assert_error(&error, ErrorKind::BadInput, cause);
    }
}
