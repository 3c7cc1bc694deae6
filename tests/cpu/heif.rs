//! HEIC and AVIF.

use common::*;

use common::heif::{Item, PHOTOS, QUARTERS, SAMPLES, file};

fn picture(sample: &[u8]) -> Item {
    Item::of(sample, 64)
}

fn quarters(image: &Image) -> [Pixel; 4] {
    [(16, 16), (48, 16), (16, 48), (48, 48)].map(|(x, y)| image.at(x, y))
}

#[test]
fn both_codecs_are_read_at_both_depths() {
    for (sample, format, bits) in SAMPLES {
        for file in [sample, &file(&[picture(sample)])] {
            assert_eq!(cpu().info(file).unwrap().format, format);
            let seen = quarters(&Image::decode(file));
            (0..4).for_each(|at| assert_near(seen[at], QUARTERS[at], 3));
            let kept = cpu().job(file).image().unwrap().value.color();
            let expected = if bits == 8 { image::ColorType::Rgb8 } else { image::ColorType::Rgb16 };
            assert_eq!(kept, expected);
        }
    }
}

#[test]
fn a_grid_is_joined_and_cut_to_its_size() {
    for (sample, ..) in SAMPLES {
        let items = [vec![Item::grid(120, 114)], vec![picture(sample); 4]].concat();
        let image = in_srgb(&file(&items));
        assert_eq!(image.size(), (120, 114));
        for (x, y, quarter) in [(16, 16, 0), (80, 16, 0), (112, 80, 1), (16, 110, 2), (112, 110, 3)]
        {
            assert_near(image.at(x, y), QUARTERS[quarter], 3);
        }
    }
}

#[test]
fn the_boxes_turn_mirror_and_crop_in_their_order_and_exif_does_not() {
    let sample = SAMPLES[0].0;
    let stored = Image::decode(sample);
    let shown = |item: Item| Image::decode(&file(&[item]));
    for (angle, turn) in [(1, 8), (2, 3), (3, 6)] {
        for (axis, mirror) in [(0, 4), (1, 2)] {
            let item = picture(sample).with(b"irot", &[angle]).with(b"imir", &[axis]);
            assert_eq!(shown(item), stored.oriented(turn).oriented(mirror));
        }
    }
    // 40x20, with its middle 4 to the right of the picture's and 6 above.
    let aperture = [40, 1, 20, 1, 4, 1, -6, 1].map(i32::to_be_bytes).concat();
    let crop = |image: &Image| Image::new(40, 20, |x, y| image.at(x + 16, y + 16));
    let actual = shown(picture(sample).with(b"clap", &aperture).with(b"irot", &[1]));
    assert_eq!(actual, crop(&stored).oriented(8));
    let actual = shown(picture(sample).with(b"irot", &[1]).with(b"clap", &aperture));
    assert_eq!(actual, crop(&stored.oriented(8)));

    let tags = Item::new(b"Exif", &[vec![0; 4], exif(6)].concat()).link(b"cdsc", &[1]);
    let kept =
        convert(&file(&[picture(sample), tags]), Encoding::new(Format::Png).keep_metadata(true));
    assert!(Image::decode(&kept) == stored && find(&kept, b"eXIf").is_some());
}

#[test]
fn alpha_is_read_straight_or_premultiplied() {
    for (sample, ..) in SAMPLES {
        let straight = Image::decode(&file(&[picture(sample), picture(sample).alpha()]));
        assert_near(quarters(&straight)[0], [200, 40, 40, 88], 3);
        let premultiplied = file(&[picture(sample).link(b"prem", &[2]), picture(sample).alpha()]);
        assert_near(quarters(&Image::decode(&premultiplied))[3], [255, 255, 255, 128], 3);
    }
}

#[test]
fn display_p3_and_profiles_are_kept_or_applied() {
    for (sample, ..) in SAMPLES {
        let p3 = file(&[picture(sample).coded_as(12, 13, 6)]);
        let webp = convert(&p3, Format::WebP);
        assert_near(quarters(&Image::decode(&webp))[0], QUARTERS[0], 3);
        for file in [&p3, &webp] {
            assert_near(quarters(&in_srgb(file))[0], [218, 0, 28, 255], 4);
        }
        let profile = adobe_rgb();
        let tagged = file(&[picture(sample).with(b"colr", &[b"prof", &profile[..]].concat())]);
        assert_eq!(profile_in(&convert(&tagged, Format::Jpeg)), Some(profile));
    }
}

#[test]
fn other_pictures_are_pages_but_thumbnails_are_not() {
    let item = picture(SAMPLES[0].0);
    let file = file(&[item.clone(), item.clone().link(b"thmb", &[1]), item]);
    assert!(warning(&cpu().job(&file).frames().unwrap()).contains("2 pages"));
    assert_eq!(cpu().job(&file).range(0..).frames().unwrap().frames, 2);
}

#[test]
fn what_is_not_read_is_refused_by_name() {
    let [hevc, av1] = [0, 2].map(|at| SAMPLES[at].0);
    let cases = [
        (Item::new(b"iovl", &[0; 14]), "overlays"),
        (Item::new(b"jpeg", &[0]), "\"jpeg\""),
        (picture(av1).coded_as(1, 13, 14), "matrix coefficients 14"),
        (Item::of(hevc, 65), "not of the size"),
    ];
    for (item, cause) in cases {
        let error = cpu().job(&file(&[item])).frames().unwrap_err();
        assert_error(&error, ErrorKind::BadInput, cause);
    }
}

#[test]
fn each_way_of_coding_a_photo_shows_it() {
    let source = Image::decode(ASTRONAUT)
        .resize(&cpu(), &Composite::new().width(200).height(150).fit(Fit::Fill));
    for (number, photo) in PHOTOS.into_iter().enumerate() {
        let psnr = vp8::psnr(&Image::decode(photo), &source);
        assert!(psnr > 28.0, "photo {number}: {psnr} dB");
    }
}

#[test]
fn damage_costs_only_the_rest_of_its_tile() {
    const GREY: Pixel = [128, 128, 128, 255];
    let mut items =
        [vec![Item::grid_of(2, 1, [400, 150])], vec![Item::of_size(PHOTOS[0], 200, 150); 2]]
            .concat();
    let whole = Image::decode(&file(&items));
    let length = items[2].data.len();
    items[2].data.truncate(length * 2 / 3);
    let saved = salvage(&file(&items), "tile 1: its HEVC data is damaged: it is cut off");
    assert!((0..400).all(|x| saved.at(x, 30) == whole.at(x, 30)));
    assert_eq!([saved.at(100, 149), saved.at(399, 149)], [whole.at(100, 149), GREY]);

    items[2].data.truncate(2);
    assert_eq!(salvage(&file(&items), "tile 1").at(300, 30), GREY);
    let cut_off = salvage(&PHOTOS[0][..PHOTOS[0].len() - length / 3], "cut off");
    assert_eq!([cut_off.at(50, 30), cut_off.at(199, 149)], [whole.at(50, 30), GREY]);
}

#[test]
fn mutated_hevc_gives_a_picture_or_an_honest_error() {
    let engine = limited(|limits| *limits = tight_limits());
    for (seed, mut rng) in seeded(2000) {
        let mut file = rng.choice(common::heif::RANDOM_SYNTAX).unwrap().0.to_vec();
        // Its headers come first.
        let at = rng.usize(find(&file, b"hvcC").unwrap()..file.len().min(700));
        file[at] ^= 1 << rng.u8(..8);
        if let Err(error) = engine.job(&file).frames() {
            assert_blames_the_input(&error, seed);
        }
    }
}

#[test]
fn av1_data_that_is_cut_off_anywhere_is_refused() {
    let mut item = picture(SAMPLES[2].0);
    while item.data.pop().is_some() && !item.data.is_empty() {
        let error = cpu().job(&file(std::slice::from_ref(&item))).frames().unwrap_err();
        assert_error(&error, ErrorKind::BadInput, "AV1 data is damaged");
    }
}

#[test]
fn a_grid_may_have_alpha_on_each_tile() {
    for (sample, ..) in SAMPLES {
        let mut items = vec![Item::grid(128, 100)];
        items.extend(vec![picture(sample); 4]);
        items.extend((2..6).map(|tile| picture(sample).alpha_of(tile)));
        let outcome = cpu().job(&file(&items)).frames().unwrap();
        let image = Image::of(&outcome.value);
        assert_eq!((image.size(), outcome.warnings), ((128, 100), vec![]));
        for (x, y) in [(16, 16), (80, 16), (16, 80), (80, 80)] {
            assert_near(image.at(x, y), [200, 40, 40, 88], 3);
        }
        items.pop();
        let message = cpu().info(&file(&items)).unwrap_err().to_string();
        assert!(message.contains("only some of their tiles"), "{message}");
    }
}

#[test]
fn a_photo_becomes_a_jpeg_unless_it_has_alpha() {
    for (sample, ..) in SAMPLES {
        let format = |file: &[u8], frames| {
            frameseam::request::default_format(&cpu().info(file).unwrap(), frames)
        };
        let with_alpha = file(&[picture(sample), picture(sample).alpha()]);
        let actual = [format(sample, 1), format(sample, 2), format(&with_alpha, 1)];
        assert_eq!(actual, [Format::Jpeg, Format::Png, Format::Png]);
    }
}
