//! Damaged and unusual APNGs and WebPs, and mutations of the other formats that have parsers here.

use common::*;

use common::heif::{self, Item};

fn film() -> Image {
    Image::film(8, 8, 4, |x, y, frame| [x as u8 * 30, y as u8 * 30, frame as u8 * 60, 255])
}

#[test]
fn an_apng_with_no_frame_count_plays_whole() {
    let file = film().encode(Format::Apng);
    let at = find(&file, b"acTL").unwrap() - 4;
    for count in [0, u32::MAX] {
        let control = png_chunk(b"acTL", &[count.to_be_bytes(), [0; 4]].concat());
        let piped = [&file[..at], &control, &file[at + control.len()..]].concat();
        assert_eq!(Image::decode(&piped), film());
        let last = memchr::memmem::rfind(&piped, b"fcTL").unwrap() - 4;
        assert_eq!(salvage(&piped[..last], "cut off").frames(), film().frames()[..3]);
    }
}

#[test]
fn a_wrong_crc_in_any_frame_is_damage() {
    let file = film().encode(Format::Apng);
    let ends = memchr::memmem::find_iter(&file, b"fcTL").skip(1).chain(find(&file, b"IEND"));
    for (frame, next_chunk) in ends.enumerate() {
        let mut file = file.clone();
        file[next_chunk - 5] ^= 1;
        assert_eq!(salvage(&file, &format!("frame {frame} has a wrong CRC")), film());
    }
}

#[test]
fn a_wrong_length_in_a_webp_is_damage() {
    let file = film().encode(Format::WebP);
    let third = memchr::memmem::find_iter(&file, b"ANMF").nth(2).unwrap();
    let with = |at: usize, change: i32| {
        let length = i32::from_le_bytes(*file[at..].first_chunk().unwrap()) + change;
        [&file[..at], &length.to_le_bytes(), &file[at + 4..]].concat()
    };
    for change in [-6, 2, 30, 1 << 20] {
        assert_eq!(salvage(&with(third + 4, change), "length").frames()[..2], film().frames()[..2]);
    }
    assert_eq!(salvage(&with(4, third as i32 - file.len() as i32), "length"), film());
    assert_eq!(Image::decode(&with(4, 8 - file.len() as i32)), film());
}

#[test]
fn mutated_containers_and_labels_give_a_result_or_a_clear_error() {
    let png = jpeg::photo(9, 7).encode(Format::Png);
    let ramp: Vec<u8> = (0..=255).collect();
    let mut files = vec![
        with_chunk(&film().encode(Format::Apng), b"eXIf", &exif(6)).repeat(2),
        with_webp_exif(&film().encode(Format::WebP), &exif(6)),
        convert(&with_profile(&png, &adobe_rgb()), Format::Tiff),
        Page::new((8, 8), 5, &[8; 4], &ramp).bytes(34675, &odd_press()).file(),
        Page::new((7, 5), 6, &[8; 3], &ramp).tag(530, &[4, 2]).file(),
        Page::new((9, 9), 0, &[1], &ramp[40..]).tag(259, &[4]).file(),
        Page::new((9, 9), 0, &[1], &ramp[40..]).tag(259, &[3]).tag(292, &[1]).file(),
        Page::new((9, 7), 6, &[8; 3], &convert(&png, Format::Jpeg)).tag(259, &[7]).file(),
        Page::new((3, 3), 1, &[16; 2], &deflate(&ramp))
            .tag(259, &[8])
            .tag(317, &[3])
            .tag(339, &[3])
            .tag(322, &[8])
            .tag(323, &[8])
            .file(),
    ];
    for (sample, ..) in heif::SAMPLES {
        let tile = Item::of(sample, 64);
        files.push(heif::file(&[tile.clone().with(b"irot", &[1]), tile.clone().alpha()]));
        files.push(heif::file(&[vec![Item::grid(100, 90)], vec![tile; 4]].concat()));
    }
    let engine = Engine::builder().backend(Backend::Cpu).limits(tight_limits()).build().unwrap();
    let encoding = Encoding::new(Format::Png).keep_metadata(true);
    let rounds =
        std::env::var("FRAMESEAM_TEST_PERCENT").map_or(100, |percent| percent.parse().unwrap());
    for (number, file) in files.iter().enumerate() {
        for seed in 0..3 * rounds {
            let file = mutate(&mut Rng::with_seed(seed), file);
            if let Err(error) = engine.job(&file).color(ColorMode::Srgb).encode(encoding) {
                let is_clear = matches!(error.kind(), ErrorKind::BadInput | ErrorKind::Limit);
                assert!(is_clear, "file {number}, seed {seed}: {error}");
            }
        }
    }
}
