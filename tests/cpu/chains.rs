//! Jobs of several operations, at both depths.

use common::*;
use image::{DynamicImage, ImageBuffer, Rgba};

fn run(engine: &Engine, image: &Image, operations: &[Operation]) -> Image {
    Image::of(&engine.job(image.input()).then_all(operations.to_vec()).frames().unwrap().value)
}

fn one_by_one(image: &Image, operations: &[Operation]) -> Image {
    operations.chunks(1).fold(image.clone(), |image, operation| run(&cpu(), &image, operation))
}

#[test]
fn a_chain_gives_what_its_operations_give_one_by_one() {
    for (frames, temporal) in
        [(1, Temporal::Shared), (5, Temporal::Shared), (5, Temporal::PerFrame)]
    {
        for seed in 0..5 {
            let image = Image::random(&mut Rng::with_seed(seed), 60, 30, frames);
            let operations = crop_carve_enlarge_scale(temporal);
            let chained = run(&cpu(), &image, &operations);
            assert_eq!((chained.size(), chained.frames().len()), ((48, 32), frames as usize));
            assert_eq!(chained, one_by_one(&image, &operations), "{frames} {temporal} {seed}");
        }
    }
}

#[test]
fn a_chain_moves_frames_to_the_backend_and_back_once() {
    let job = cpu().job(ROCKET).then_all(crop_carve_enlarge_scale(Temporal::Shared));
    let timings = job.timed(true).frames().unwrap().timings;
    let stages: Vec<_> = timings.iter().map(|(stage, _)| *stage).collect();
    let expected = ["parse", "decode", "resize", "find seams", "apply seams", "download"];
    assert_eq!(stages, expected);
}

#[test]
fn later_operations_see_the_size_that_a_removal_or_a_view_leaves() {
    let image = Image::random(&mut Rng::with_seed(3), 40, 20, 3);
    let half = Length::Percent(50.0);
    let removal = Seamcarve::new().remove(Area::new(4, 0, 10, 20));
    let film = Seamcarve::new().width(44).view(View::Carving);
    for (first, width) in [(removal, 15), (film, 22)] {
        for second in [Composite::new().width(half).into(), Seamcarve::new().width(half).into()] {
            let operations = [first.clone().into(), second];
            let chained = run(&cpu(), &image, &operations);
            assert_eq!((chained.width, &chained), (width, &one_by_one(&image, &operations)));
        }
    }
}

#[test]
fn every_file_format_can_be_read_three_times_over() {
    let film = Image::decode(ORBIT);
    let carves = [150, 140].map(|width| Operation::from(Seamcarve::new().width(width)));
    for format in [Format::Gif, Format::Apng, Format::WebP] {
        let file = film.encode(format);
        let chained = cpu().job(&file).then_all(carves.clone()).frames().unwrap().value;
        assert_eq!(Image::of(&chained), one_by_one(&film, &carves), "{format}");
    }
}

#[test]
fn a_chain_is_checked_whole_before_any_work() {
    let carve = |width| Seamcarve::new().width(width);
    let refused = |engine: Engine, last: Operation| {
        let job = engine.job(ROCKET).then(carve(630)).then(last);
        job.on_progress(|_| panic!("work was done")).frames().unwrap_err().kind()
    };
    assert_eq!(refused(cpu(), Composite::new().width(u32::MAX).into()), ErrorKind::Limit);
    let outside = Composite::new().crop(Area::new(635, 0, 5, 5));
    assert_eq!(refused(cpu(), outside.into()), ErrorKind::BadOptions);

    // Each of these carves searches 2.7 million pixels.
    let engine = limited(|limits| limits.carve_work = 4_000_000);
    assert_eq!(engine.job(ROCKET).then(carve(630)).frames().unwrap().width, 630);
    assert_eq!(refused(engine, carve(620).into()), ErrorKind::Limit);
}

#[test]
fn a_seam_map_is_that_of_the_last_operation() {
    let (shrink, carve) = (Composite::new().width(64), Seamcarve::new().width(50));
    let chained = cpu().composite(ROCKET, &shrink).then(carve.clone()).seam_map().unwrap().value;
    let small = Image::of(&cpu().composite(ROCKET, &shrink).frames().unwrap().value);
    assert_eq!(chained, cpu().seamcarve(small.input(), &carve).seam_map().unwrap().value);
    let last_is_no_carve = cpu().seamcarve(ROCKET, &carve).then(shrink).seam_map();
    assert_eq!(last_is_no_carve.unwrap_err().kind(), ErrorKind::BadOptions);
}

fn deep(image: ImageBuffer<Rgba<u16>, Vec<u16>>, operations: &[Operation]) -> Vec<[u16; 4]> {
    let file = png_of(&image.into());
    let written = cpu().job(&file).then_all(operations.to_vec()).encode(Format::Png).unwrap().value;
    let Ok(DynamicImage::ImageRgba16(image)) = image::load_from_memory(&written) else { panic!() };
    image.pixels().map(|pixel| pixel.0).collect()
}

#[test]
fn a_deep_still_keeps_its_low_bits_through_a_chain() {
    let level = [0x1234, 0x5678, 0x9abc, 0xdef1];
    let flat = ImageBuffer::from_pixel(60, 30, Rgba(level));
    assert_eq!(deep(flat, &crop_carve_enlarge_scale(Temporal::Shared)), [level; 48 * 32]);
}

#[test]
fn deep_pixels_blend_at_full_depth() {
    let row = |pixels: &[[u16; 4]]| {
        ImageBuffer::from_raw(pixels.len() as u32, 1, pixels.concat()).unwrap()
    };
    let on_blue = Composite::new().background(Color::rgba(0, 0, 255, 255));
    assert_eq!(deep(row(&[[1000, 3, 0, 13_107]]), &[on_blue.into()]), [[200, 1, 52_428, 65_535]]);

    let pair = [[1000, 0, 0, 30_000], [2001, 0, 0, 10_000]];
    let mean = [1250, 0, 0, 20_000];
    let halve = Composite::new().width(1).filter(Filter::Area);
    assert_eq!(deep(row(&pair), &[halve.into()]), [mean]);
    assert_eq!(deep(row(&pair), &[Seamcarve::new().width(3).into()]), [pair[0], mean, pair[1]]);
}

#[test]
fn a_deep_still_rounds_to_8_bits_where_the_output_has_no_more() {
    let image = ImageBuffer::from_pixel(1, 1, Rgba([128, 129, 32_896, 65_535u16]));
    assert_eq!(Image::decode(&png_of(&image.into())).pixels, [[0, 1, 128, 255]]);
}
