//! Further pictures in an input are frames, or a warning.

use common::*;
use image::ImageFormat::{Bmp, Jpeg, Png, Pnm, Qoi, WebP};

use common::tiff::file;

const LEVELS: [u8; 3] = [0, 80, 255];

fn page(level: u8) -> Page {
    Page::new((2, 2), 1, &[8], &[level; 4])
}

fn levels(job: Job<'_, impl Sized>) -> Vec<u8> {
    let outcome = job.frames().unwrap();
    assert_eq!(outcome.warnings, []);
    outcome.value.iter().map(|frame| frame.pixels[0]).collect()
}

#[test]
fn pages_and_piped_pictures_are_frames_when_frames_are_named() {
    let piped = |format| {
        let one = |level: u8| {
            let mut file = std::io::Cursor::new(Vec::new());
            image::RgbImage::from_pixel(2, 2, [level; 3].into())
                .write_to(&mut file, format)
                .unwrap();
            file.into_inner()
        };
        LEVELS.map(one).concat()
    };
    let mut inputs = [Png, Jpeg, Pnm, Bmp, Qoi, WebP].map(piped).to_vec();
    inputs.push(LEVELS.map(|level| page(level).file()).concat());
    inputs.push(file(&LEVELS.map(page), false));
    inputs.push(LEVELS.map(|level| [&b"P6\n1 1\n255\n"[..], &[level; 3]].concat()).concat());
    inputs.push(LEVELS.map(|level| format!("P2\n1 1\n255\n{level}\n")).concat().into());
    for input in inputs {
        let outcome = cpu().job(&input).encode(Format::Jpeg).unwrap();
        assert!(warning(&outcome).contains("first of 3 pages"));
        assert_eq!(levels(cpu().job(&input).range(0..)), LEVELS);
        assert_eq!(levels(cpu().read(&input[..]).range(1..2)), [80]);
        assert_eq!(levels(cpu().job(&input).range(0..).step(2)), [0, 255]);
    }
}

#[test]
fn a_pyramids_levels_are_no_pages() {
    let smaller = Page::new((1, 1), 1, &[8], &[9]).tag(254, &[1]);
    assert_eq!(levels(cpu().job(&file(&[smaller.clone(), page(80), smaller], false))), [80]);
}

#[test]
fn pages_meet_in_srgb_if_their_spaces_differ_and_end_where_their_size_changes() {
    let mixed = file(&[page(64).bytes(34675, &linear_grey()), page(64)], false);
    assert_eq!(levels(cpu().job(&mixed).range(0..)), [137, 64]);

    let uneven = file(&[page(1), page(2), Page::new((1, 1), 1, &[8], &[9])], false);
    let outcome = cpu().job(&uneven).range(0..).frames().unwrap();
    assert!(outcome.frames == 2 && warning(&outcome).contains("page 2"));
    assert_eq!(levels(cpu().job(&uneven).range(2..)), [9]);
}

#[test]
fn a_second_animation_is_reported() {
    for (file, said) in
        [(ORBIT.to_vec(), "several GIFs"), (convert(ORBIT, Format::Apng), "2 pages")]
    {
        assert!(warning(&cpu().job(&file.repeat(2)).range(0..).frames().unwrap()).contains(said));
    }
}
