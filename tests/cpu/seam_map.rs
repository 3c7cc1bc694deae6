//! Seam maps and views.

use common::*;

fn image() -> Image {
    Image::random(&mut Rng::with_seed(11), 30, 20, 1)
}

fn map(options: &Seamcarve) -> Result<SeamMap> {
    Ok(cpu().seamcarve(image().input(), options).seam_map()?.value)
}

#[test]
fn a_map_marks_exactly_the_pixels_that_go() {
    for options in
        [Seamcarve::new().width(18), Seamcarve::new().remove(Area::new(4, 2, 3, 15)).width(20)]
    {
        let (map, image) = (map(&options).unwrap(), image());
        let numbered = image.pixels.iter().zip(map.numbers());
        let kept = numbered.filter(|(_, number)| **number == 0).map(|(pixel, _)| *pixel);
        assert_eq!(kept.collect::<Vec<_>>(), image.carve(&cpu(), &options).pixels);
    }
}

#[test]
fn one_map_serves_every_smaller_change() {
    let (across, down) =
        (map(&Seamcarve::new().width(18)).unwrap(), map(&Seamcarve::new().height(12)).unwrap());
    let sizes = [18, 25, 30, 40].map(|width| (Seamcarve::new().width(width), &across));
    for (options, map) in sizes.into_iter().chain([(Seamcarve::new().height(15), &down)]) {
        let stored = SeamMap::from_png(&map.to_png().unwrap(), &Limits::default()).unwrap();
        let carved = image().carve(&cpu(), &options.clone().reuse(&stored));
        assert_eq!(carved, image().carve(&cpu(), &options));
    }
    for options in [Seamcarve::new().width(17), Seamcarve::new().height(19)] {
        let error = cpu().seamcarve(image().input(), &options.reuse(&across)).frames().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadOptions);
    }
}

/// Users keep maps, so the file must mean this in every release.
#[test]
fn a_stored_map_is_a_16_bit_grey_png_of_seam_numbers() {
    let (numbers, mut file) = (vec![0, 2, 1, 1, 0, 2], std::io::Cursor::new(Vec::new()));
    let stored = image::ImageBuffer::<image::Luma<u16>, _>::from_raw(3, 2, numbers.clone());
    stored.unwrap().write_to(&mut file, image::ImageFormat::Png).unwrap();
    let map = SeamMap::from_png(file.get_ref(), &Limits::default()).unwrap();
    let stripes = Image::new(3, 2, |x, _| [RED, GREEN, BLUE][x as usize]);
    let pixels = stripes.carve(&cpu(), &Seamcarve::new().width(2).reuse(&map)).pixels;
    assert_eq!(pixels, [RED, GREEN, GREEN, BLUE]);
    let stored = image::load_from_memory(&map.to_png().unwrap()).unwrap();
    assert_eq!(stored.as_luma16().unwrap().as_raw(), &numbers);
}

#[test]
fn a_map_needs_one_pass_along_one_axis() {
    for options in
        [Seamcarve::new(), Seamcarve::new().width(20).height(10), Seamcarve::new().width(90)]
    {
        assert_eq!(map(&options).unwrap_err().kind(), ErrorKind::BadOptions);
    }
}

#[test]
fn views_show_energy_seams_and_the_carving() {
    let edge = Image::new(8, 6, |x, _| if x < 4 { BLUE } else { GREEN });
    let view = |view| edge.carve(&cpu(), &Seamcarve::new().width(6).height(5).view(view));
    let actual = view(View::Energy);
    assert_eq!(actual, Image::new(8, 6, |x, _| if x == 3 || x == 4 { WHITE } else { BLACK }));
    let seams = view(View::Seams);
    assert_eq!((seams.count(BLUE), seams.count(GREEN), seams.at(0, 3)[0]), (10, 20, 255));
    let film = view(View::Carving).frames();
    assert_eq!(&film[0], &edge);
    assert_eq!(Vec::from_iter(film.iter().map(|frame| frame.count(CLEAR))), [0, 6, 12, 18]);
}

#[test]
fn a_map_that_repeats_a_number_is_refused() {
    let stripes = Image::new(4, 2, |x, _| [RED, GREEN, BLUE, WHITE][x as usize]);
    // The right count of the wrong numbers; too many; and a repeat past the seams that are taken.
    for row in [[1, 1, 0, 0], [2, 1, 2, 0], [3, 1, 2, 3]] {
        let numbers = [[0, 2, 1, 0], row].concat();
        let written = serde_json::json!({"width": 4, "height": 2, "numbers": numbers});
        let map: SeamMap = serde_json::from_value(written).unwrap();
        for width in [2, 6] {
            let options = Seamcarve::new().width(width).reuse(&map);
            for options in [options.clone(), options.view(View::Carving)] {
                let error = cpu().seamcarve(stripes.input(), &options).frames().unwrap_err();
                assert_eq!(error.kind(), ErrorKind::BadOptions, "{error}");
                let cause = format!("seam {} more than once in row 1", row[0]);
                assert!(error.to_string().contains(&cause), "{error}");
            }
        }
    }
}

#[test]
fn a_film_is_planned_with_the_frames_that_it_has() {
    for (width, amount) in [(160, 1.0), (159, 1.0), (90, 1.0), (100, 0.5)] {
        let options = Seamcarve::new().width(width).amount(amount).view(View::Carving);
        let job = || cpu().seamcarve(ORBIT, &options);
        assert_eq!(job().dry_run().unwrap().frames, job().frames().unwrap().frames, "{width}");
    }
}
