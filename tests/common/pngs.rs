//! Pictures to write as PNG, and the parts of such a file.

use std::collections::HashSet;

use crate::{CLEAR, Image, Pixel, Rng, jpeg, png_chunk};

/// The colour types of a header.
pub const GREY: u8 = 0;
pub const RGB: u8 = 2;
pub const INDEXED: u8 = 3;
pub const RGBA: u8 = 6;

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

/// The colour type, and the bits of a sample.
pub fn kind(file: &[u8]) -> (u8, u8) {
    (file[25], file[24])
}

pub fn colours(image: &Image) -> usize {
    HashSet::<&Pixel>::from_iter(&image.pixels).len()
}

/// Each one's name and data.
pub fn chunks(file: &[u8]) -> Vec<(&[u8; 4], &[u8])> {
    let mut rest = file.strip_prefix(SIGNATURE).unwrap();
    let mut chunks = Vec::new();
    while let Some((length, after)) = rest.split_first_chunk() {
        let (name, after) = after.split_first_chunk().unwrap();
        let (data, after) = after.split_at(u32::from_be_bytes(*length) as usize);
        chunks.push((name, data));
        rest = &after[4..];
    }
    chunks
}

pub fn file_of(chunks: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
    let chunks = chunks.iter().flat_map(|(name, data)| png_chunk(name, data));
    SIGNATURE.iter().copied().chain(chunks).collect()
}

/// Frames with up to `count` colours, in which stretches repeat from near and far.
fn artwork(rng: &mut Rng, width: u32, height: u32, frames: u32, count: usize) -> Image {
    let has_alpha = rng.bool();
    let mut colour = || {
        let alpha = if has_alpha && rng.bool() { rng.u8(1..) } else { 255 };
        [rng.u8(..), rng.u8(..), rng.u8(..), alpha]
    };
    let palette = Vec::from_iter((0..count).map(|_| colour()));
    let area = (width * height) as usize;
    let total = area * frames as usize;
    let mut pixels: Vec<Pixel> = Vec::new();
    while pixels.len() < total {
        pixels.push(palette[rng.usize(..count)]);
        let anywhere = rng.usize(1..=pixels.len());
        let distance = rng.choice([1, 2, width as usize, area, anywhere]).unwrap();
        let longest = rng.choice([0, 0, 4, 30, 700]).unwrap();
        for _ in 0..rng.usize(..=longest) {
            pixels.push(pixels[pixels.len().saturating_sub(distance)]);
        }
    }
    pixels.truncate(total);
    Image { width, height, pixels }
}

/// Artwork, sprites, a photo or noise, with sides of up to `longest`.
pub fn any_frames(rng: &mut Rng, longest: u32, frames: u32) -> Image {
    let width = rng.u32(1..=longest);
    let height = rng.u32(1..=longest);
    match rng.u8(..6) {
        0..3 => {
            let count = rng.choice([1, 2, 3, 4, 5, 16, 17, 255, 256, 257, 2000]).unwrap();
            artwork(rng, width, height, frames, count)
        }
        3 => Image::sprites(rng, width, height, frames),
        4 => Image { height, ..jpeg::photo(width, height * frames) },
        _ => {
            let mut noise = Image::random(rng, width, height, frames);
            // An animation is read back with no colour under its transparent pixels.
            let hidden = noise.pixels.iter_mut().filter(|pixel| frames > 1 && pixel[3] == 0);
            hidden.for_each(|pixel| *pixel = CLEAR);
            noise
        }
    }
}
