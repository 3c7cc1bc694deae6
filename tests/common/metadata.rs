//! Colour profiles and EXIF, and ways to put them into files.

use std::io::Write;

use moxcms::ColorProfile;

use super::*;

pub fn adobe_rgb() -> Vec<u8> {
    with_fixed_date(&ColorProfile::new_adobe_rgb())
}

pub fn linear_grey() -> Vec<u8> {
    with_fixed_date(&ColorProfile::new_gray_with_gamma(1.0))
}

/// moxcms writes the present time into the header, so two calls could give different bytes.
fn with_fixed_date(profile: &ColorProfile) -> Vec<u8> {
    let mut icc = profile.encode().unwrap();
    icc[24..36].copy_from_slice([2000u16, 1, 1, 0, 0, 0].map(u16::to_be_bytes).as_flattened());
    icc
}

/// A profile that is a grid of its corners, whose Lab `corner` gives from which inputs are full.
pub fn grid_profile(space: &[u8; 4], corner: impl Fn(&[bool]) -> [i32; 3]) -> Vec<u8> {
    let inputs = if space == b"CMYK" { 4 } else { 3 };
    let straight: Vec<u8> = (0..=255).collect();
    let identity =
        [1u32, 0, 0, 0, 1, 0, 0, 0, 1].map(|weight| (weight << 16).to_be_bytes()).concat();
    let corners = (0..1 << inputs).flat_map(|at: usize| {
        let [l, a, b] =
            corner(&(0..inputs).rev().map(|bit| at >> bit & 1 == 1).collect::<Vec<_>>());
        [(l * 255 + 50) / 100, a + 128, b + 128].map(|level| level as u8)
    });
    let counts = vec![inputs as u8, 3, 2, 0];
    let table = [
        b"mft1\0\0\0\0".to_vec(),
        counts,
        identity,
        straight.repeat(inputs),
        corners.collect(),
        straight.repeat(3),
    ]
    .concat();
    let word = |number: usize| (number as u32).to_be_bytes();
    let start = [
        &word(144 + table.len())[..],
        &[0, 0, 0, 0, 2, 0x10, 0, 0],
        b"scnr",
        space,
        b"Lab ",
        &[0; 12],
        b"acsp",
        &[0; 88],
    ];
    [&start.concat()[..], &word(1), b"A2B0", &word(144), &word(table.len()), &table].concat()
}

/// A press whose cyan prints sRGB's blue and its magenta red, and whose black is not quite black.
pub fn odd_press() -> Vec<u8> {
    grid_profile(b"CMYK", |inks| match inks {
        [false, false, false, false] => [100, 0, 0],
        [true, false, false, false] => [30, 68, -112],
        [false, true, false, false] => [54, 81, 70],
        _ => [10, 0, 0],
    })
}

pub fn png_chunk(name: &[u8; 4], data: &[u8]) -> Vec<u8> {
    let named = [name, data].concat();
    [&(data.len() as u32).to_be_bytes()[..], &named, &crc32fast::hash(&named).to_be_bytes()]
        .concat()
}

/// Puts a chunk right after the header.
pub fn with_chunk(png: &[u8], name: &[u8; 4], data: &[u8]) -> Vec<u8> {
    [&png[..33], &png_chunk(name, data), &png[33..]].concat()
}

pub fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn with_profile(png: &[u8], profile: &[u8]) -> Vec<u8> {
    with_chunk(png, b"iCCP", &[&b"name\0\0"[..], &deflate(profile)].concat())
}

pub fn with_segment(jpeg: &[u8], marker: u8, parts: &[&[u8]]) -> Vec<u8> {
    let data = parts.concat();
    [&jpeg[..2], &[0xff, marker], &(data.len() as u16 + 2).to_be_bytes(), &data, &jpeg[2..]]
        .concat()
}

/// A WebP with a `VP8X` chunk, which gives its size again.
pub fn extended_webp(webp: &[u8]) -> Vec<u8> {
    if &webp[12..16] == b"VP8X" {
        return webp.to_vec();
    }
    let (width, height) = Image::decode(webp).size();
    let sides = [width, height].map(|side| (side - 1).to_le_bytes()[..3].to_vec()).concat();
    let length = (webp.len() as u32 + 10).to_le_bytes();
    [b"RIFF", &length[..], b"WEBPVP8X\x0a\0\0\0\0\0\0\0", &sides, &webp[12..]].concat()
}

pub fn with_webp_exif(webp: &[u8], exif: &[u8]) -> Vec<u8> {
    let webp = &extended_webp(webp)[..];
    let mut file = [webp, b"EXIF", &(exif.len() as u32).to_le_bytes(), exif].concat();
    let length = file.len() as u32 - 8;
    file[4..8].copy_from_slice(&length.to_le_bytes());
    file[find(webp, b"VP8X").unwrap() + 8] |= 8;
    file
}

pub fn exif(orientation: u8) -> Vec<u8> {
    Page::default().tag(274, &[orientation.into()]).file()
}

/// The profile in a PNG, JPEG, WebP or TIFF, as the `image` crate reads it.
pub fn profile_in(file: &[u8]) -> Option<Vec<u8>> {
    use image::ImageDecoder;
    let file = std::io::Cursor::new(file);
    if file.get_ref().starts_with(b"II") {
        return image::codecs::tiff::TiffDecoder::new(file).unwrap().icc_profile().unwrap();
    }
    let reader = image::ImageReader::new(file).with_guessed_format().unwrap();
    reader.into_decoder().unwrap().icc_profile().unwrap()
}
