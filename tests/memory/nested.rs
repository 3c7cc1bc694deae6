//! Small files that hide much: inside containers, in their metadata, or in what an output repeats.

use common::*;
use serde_json::json;

use crate::child::{MIB, Task};
use crate::inputs::{ICON, Kind};
use common::heif::{self, Item};

fn small() -> Image {
    Image::new(16, 16, |x, y| [x as u8 * 16, y as u8 * 16, 0, 255])
}

fn refuses(file: &[u8], kind: &str, cause: &str) {
    let message = Task::new(file).budget(64 * MIB).is_refused(kind, cause);
    assert!(message.contains(cause), "{message}");
}

/// A lossy WebP of 16x16 whose coded picture says that it is of 16,000x16,000.
fn swollen(webp: &[u8]) -> Vec<u8> {
    let at = find(webp, b"\x9d\x01\x2a").unwrap() + 3;
    [&webp[..at], &[16_000_u16.to_le_bytes(); 2].concat(), &webp[at + 4..]].concat()
}

#[test]
fn a_picture_may_not_be_larger_than_what_holds_it() {
    let jpeg = Kind::Jpeg.claim(&small().encode(Format::Jpeg), 28_000, 28_000);
    let tiff = Page::new((16, 16), 6, &[8; 3], &jpeg).tag(259, &[7]).file();
    refuses(&tiff, "BadInput", "28000x28000");

    let lossy = Encoding::new(Format::WebP).quality(50);
    let webp = swollen(&extended_webp(&small().encode(lossy)));
    refuses(&webp, "BadInput", "16000x16000");
    let tiff = Page::new((16, 16), 2, &[8; 3], &webp).tag(259, &[50_001]).file();
    refuses(&tiff, "BadInput", "16000x16000");
    let film = Image::film(16, 16, 2, |_, _, frame| [frame as u8 * 99, 0, 0, 128]);
    refuses(&swollen(&film.encode(lossy)), "BadInput", "16000x16000");
}

#[test]
fn a_frame_that_is_larger_than_its_canvas_is_not_decoded() {
    let flat = Image::film(4000, 4000, 2, |_, _, frame| [frame as u8, 0, 0, 255]);
    let file = Kind::AnimatedWebP.claim(&flat.encode(Format::WebP), 16, 16);
    assert!(Task::new(&file).succeeds("frames of 4000x4000").reserved < 8 * MIB);
    assert_eq!(salvage(&file, "outside the canvas").count(CLEAR), 2 * 16 * 16);
}

#[test]
fn the_tables_of_a_lossless_webp_count_against_the_budget() {
    // A picture of one pixel, whose one square asks for the last of 65,536 sets of codes.
    let lone = |symbol: u32| [(0b101, 3), (symbol, 8)];
    let mut fields = vec![(0x2f, 8), (0, 32), (0b100, 3), (0, 3), (0, 1)];
    fields.extend([255, 255, 0, 0, 0].into_iter().flat_map(lone));
    let data = pack_bits(&fields);
    let chunk =
        |name: &[u8], data: &[u8]| [name, &(data.len() as u32).to_le_bytes(), data].concat();
    let file = chunk(b"RIFF", &[&b"WEBP"[..], &chunk(b"VP8L", &data)].concat());
    refuses(&file, "OutOfMemory", "needs 1.88 GB");
    let tiff = Page::new((1, 1), 2, &[8; 3], &file).tag(259, &[50_001]).file();
    refuses(&tiff, "BadInput", "65,536 sets");
}

#[test]
fn a_zstandard_strip_is_decoded_no_further_than_its_rows() {
    // A window of 128 MiB, and then blocks that each repeat a byte 131,072 times.
    let strip = [b"\x28\xb5\x2f\xfd\0\x88".to_vec(), b"\x02\0\x10\x07".repeat(2000)].concat();
    let tiff = Page::new((16, 16), 1, &[8], &strip).tag(259, &[50_000]).file();
    refuses(&tiff, "BadInput", "more than");
}

#[test]
fn a_profile_counts_against_the_budget_in_a_png_and_in_an_icon() {
    let png = with_profile(&small().encode(Format::Png), &vec![0; 30 << 20]);
    refuses(&png, "OutOfMemory", "budget");
    refuses(&[ICON, &png].concat(), "OutOfMemory", "budget");

    let wide = with_profile(&small().encode(Format::Png), &adobe_rgb());
    assert_eq!(in_srgb(&[ICON, &wide].concat()), in_srgb(&wide));
}

#[test]
fn heif_boxes_cannot_multiply_what_is_inside_them() {
    for (sample, ..) in heif::SAMPLES {
        // 65,025 tiles of 64x64, for a picture of 256x256.
        let grid = Item::new(b"grid", &[0, 0, 254, 254, 1, 0, 1, 0]).link(b"dimg", &[2; 255 * 255]);
        refuses(&heif::file(&[grid, Item::of(sample, 64)]), "BadInput", "not of the size");

        let file = heif::file(&[Item::of(sample, 64)]);
        let at = find(&file, b"iloc").unwrap();
        let with = |at: usize, byte: u8| [&file[..at], &[byte], &file[at + 1..]].concat();
        refuses(&with(at + 8, 0), "BadInput", "extents");
        refuses(&with(at + 15, 2), "BadInput", "cut from other items");
    }
    let mut repeated = Item::of(heif::SAMPLES[2].0, 64);
    repeated.data = repeated.data.repeat(50);
    refuses(&heif::file(&[repeated]), "BadInput", "50 frames");
}

#[test]
fn thin_pictures_take_no_more_than_their_pixels() {
    for (from, to) in [((1, 30_000), (30_000, 1)), ((1 << 17, 1), (1, 1 << 15))] {
        let file = Image::new(from.0, from.1, |_, _| RED).encode(Format::Png);
        let stretch = json!([{"composite": {"width": to.0, "height": to.1, "fit": "fill"}}]);
        Task::new(&file).operations(stretch).budget(128 * MIB).succeeds("thin");
    }
}

#[test]
fn the_frames_that_a_video_repeats_count_as_frames() {
    let frames = [10, 990].map(|delay| Frame::new(1, 1, Duration::from_millis(delay), vec![9; 4]));
    let write = |most| {
        let mut file = Vec::new();
        let job = limited(|limits| limits.frames = most).job(Input::frames(&frames));
        (job.write(Format::Y4m, &mut file).err().map(|error| error.kind()), file.is_empty())
    };
    assert_eq!([write(100), write(99)], [(None, false), (Some(ErrorKind::Limit), true)]);
}

#[test]
fn a_large_profile_counts_once_for_each_still() {
    let mut profile = adobe_rgb();
    profile.resize(100_000, 0);
    let film = Image::film(4, 4, 10, |_, _, frame| [frame as u8, 0, 0, 255]).encode(Format::Apng);
    let file = with_profile(&film, &profile);
    for format in [Format::Jpeg, Format::Png] {
        let write = |most| {
            let mut stills = 0;
            let count = |_, _: &[u8]| {
                stills += 1;
                Ok(())
            };
            let result =
                limited(|limits| limits.input_bytes = most).job(&file).for_each(format, count);
            (result.err().map(|error| error.kind()), stills)
        };
        assert_eq!([write(1_000_000), write(999_999)], [(None, 10), (Some(ErrorKind::Limit), 0)]);
    }
}
