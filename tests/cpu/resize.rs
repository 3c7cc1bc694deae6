//! Filters, fits, crops and backgrounds.

use common::*;

const FILTERS: [Filter; 7] = [
    Filter::Auto,
    Filter::Nearest,
    Filter::Linear,
    Filter::Area,
    Filter::Lanczos,
    Filter::Bilinear,
    Filter::Bicubic,
];

fn greys(levels: &[u8]) -> Image {
    Image::new(levels.len() as u32, 1, |x, _| [levels[x as usize], 0, 0, 255])
}

#[test]
fn filters_give_their_textbook_values() {
    let stretch = |levels: &[u8], width: u32, filter| {
        greys(levels)
            .resize(&cpu(), &Composite::new().width(width).height(1).fit(Fit::Fill).filter(filter))
    };
    assert_eq!(stretch(&[0, 200], 4, Filter::Nearest), greys(&[0, 0, 200, 200]));
    assert_eq!(stretch(&[0, 200], 4, Filter::Linear), greys(&[0, 50, 150, 200]));
    assert_eq!(stretch(&[0, 90, 180], 2, Filter::Area), greys(&[30, 150]));
    // These are Pillow's.
    assert_eq!(stretch(&[0, 90, 180, 255], 3, Filter::Bilinear), greys(&[27, 135, 233]));
    assert_eq!(stretch(&[20, 200, 20], 5, Filter::Bicubic), greys(&[6, 91, 200, 91, 6]));
}

#[test]
fn lanczos_agrees_with_the_image_crate() {
    let photo = Image::decode(ROCKET);
    let theirs = image::RgbaImage::from_raw(640, 427, photo.pixels.concat()).unwrap();
    let theirs = image::imageops::resize(&theirs, 200, 133, image::imageops::FilterType::Lanczos3);
    let ours = photo.resize(&cpu(), &Composite::new().width(200).filter(Filter::Lanczos));
    // The two treat the edges differently.
    let inner = |at: &dyn Fn(u32, u32) -> Pixel| Image::new(194, 127, |x, y| at(x + 3, y + 3));
    assert!(inner(&|x, y| ours.at(x, y)).distance(&inner(&|x, y| theirs.get_pixel(x, y).0)) <= 1);
}

#[test]
fn the_default_does_not_alias_at_8x_down() {
    for period in [2, 3, 5, 7] {
        let stripes = Image::new(840, 8, |x, _| if x % period == 0 { WHITE } else { BLACK });
        let small = stripes.resize(&cpu(), &Composite::new().width(105));
        let is_mean = |pixel: &Pixel| pixel[0].abs_diff((255 / period) as u8) <= 2;
        assert!(small.pixels[3..102].iter().all(is_mean), "period {period}: {small:?}");
    }
}

#[test]
fn a_sticker_gets_no_fringe() {
    let sticker = Image::new(64, 64, |x, y| {
        if x.abs_diff(32).pow(2) + y.abs_diff(32).pow(2) < 400 {
            [250, 200, 10, 255]
        } else {
            [0, 0, 255, 0]
        }
    });
    for (filter, width) in
        FILTERS.into_iter().flat_map(|filter| [8, 27, 150].map(|width| (filter, width)))
    {
        let resized = sticker.resize(&cpu(), &Composite::new().width(width).filter(filter));
        let is_pure = |pixel: &Pixel| *pixel == CLEAR || pixel[..3] == [250, 200, 10];
        assert!(resized.pixels.iter().all(is_pure), "{filter} to {width}");
    }
}

#[test]
fn each_fit_gives_its_size() {
    let image = Image::new(40, 20, |x, _| if (10..30).contains(&x) { RED } else { BLUE });
    let fit = |fit| {
        image.resize(&cpu(), &Composite::new().width(10).height(10).fit(fit).filter(Filter::Area))
    };
    assert_eq!(fit(Fit::Inside).size(), (10, 5));
    assert_eq!((fit(Fit::Cover).size(), fit(Fit::Cover).count(RED)), ((10, 10), 100));
    assert_eq!((fit(Fit::Contain).count(CLEAR), fit(Fit::Contain).at(5, 2)), (50, RED));
    assert_eq!((fit(Fit::Fill).size(), fit(Fit::Fill).count(CLEAR)), ((10, 10), 0));
    assert_eq!(image.resize(&cpu(), &Composite::new().height(Length::Percent(1.0))).size(), (2, 1));
}

#[test]
fn a_border_fades_the_edges_and_a_clamp_does_not() {
    let enlarge =
        |edge| Image::new(2, 2, |_, _| RED).resize(&cpu(), &Composite::new().width(4).edge(edge));
    assert_eq!(enlarge(Edge::Clamp).count(RED), 16);
    let actual = [(0, 0), (1, 0), (1, 1)].map(|(x, y)| enlarge(Edge::Border).at(x, y));
    assert_eq!(actual, [[255, 0, 0, 143], [255, 0, 0, 191], RED]);
}

#[test]
fn a_crop_is_exact_and_does_not_bleed() {
    let image =
        Image::new(9, 9, |x, y| if x > 2 && y > 3 { GREEN } else { [x as u8, y as u8, 0, 77] });
    let actual = image.resize(&cpu(), &Composite::new().crop(Area::new(1, 2, 3, 99)));
    assert_eq!(actual, Image::new(3, 7, |x, y| image.at(x + 1, y + 2)));
    for filter in FILTERS {
        let resized = image.resize(
            &cpu(),
            &Composite::new().crop("6x5+3+4".parse().unwrap()).width(12).filter(filter),
        );
        assert_eq!(resized.count(GREEN), 120);
    }
    let outside = Composite::new().crop(Area::new(9, 0, 1, 1));
    assert!(cpu().composite(image.input(), &outside).frames().is_err());
}

#[test]
fn a_background_shows_through() {
    let image = Image::new(3, 1, |x, _| [CLEAR, [255, 0, 0, 51], RED][x as usize]);
    let options = Composite::new().background("#00f".parse::<Color>().unwrap());
    assert_eq!(image.resize(&cpu(), &options).pixels, [BLUE, [51, 0, 204, 255], RED]);
}

#[test]
fn frames_resize_together_as_they_do_alone() {
    let film = Image::film(300, 20, 600, |x, y, frame| {
        if x / 7 == frame % 43 && y / 4 == frame % 5 { RED } else { [x as u8, y as u8, 0, 255] }
    });
    for filter in [Filter::Area, Filter::Lanczos] {
        let options = Composite::new().width(130).height(20).fit(Fit::Contain).filter(filter);
        let alone: Vec<_> =
            film.frames().iter().map(|frame| frame.resize(&cpu(), &options)).collect();
        assert!(film.resize(&cpu(), &options).frames() == alone);
    }
}

#[test]
fn gravity_says_what_cover_keeps_and_where_contain_pads() {
    use frameseam::Gravity;
    let places = |width, height| Image::new(width, height, |x, y| [x as u8, y as u8, 0, 255]);
    let names = "northwest north northeast west center east southwest south southeast";
    for (number, name) in (0..).zip(names.split(' ')) {
        let (across, down) = (number % 3 * 3, number / 3 * 3);
        let square = Composite::new().aspect(1.0, 1.0).gravity(name.parse::<Gravity>().unwrap());
        assert_eq!(places(10, 4).resize(&cpu(), &square).at(0, 0), [across, 0, 0, 255]);
        assert_eq!(places(4, 10).resize(&cpu(), &square).at(0, 0), [0, down, 0, 255]);
        let padded = places(10, 4).resize(&cpu(), &square.fit(Fit::Contain));
        assert_eq!((padded.size(), padded.at(0, down.into())), ((10, 10), BLACK));
        assert_eq!(padded.count(CLEAR), 60);
    }
    let idle = Composite::new().width(4).height(4).gravity(Gravity::North);
    let warnings = cpu().composite(places(10, 4).input(), &idle).frames().unwrap().warnings;
    assert!(warnings[0].to_string().starts_with("`gravity` has no effect"));
}

#[test]
fn an_aspect_ratio_sets_the_side_that_is_not_given() {
    let size = |options: Composite| {
        let outcome = cpu().composite(ROCKET, &options.aspect(9.0, 16.0)).frames();
        outcome.map(|outcome| (outcome.width, outcome.height)).map_err(|error| error.to_string())
    };
    assert_eq!(size(Composite::new()), Ok((240, 427)));
    assert_eq!(size(Composite::new().width(90)), Ok((90, 160)));
    assert_eq!(size(Composite::new().height(32).fit(Fit::Fill)), Ok((18, 32)));
    assert_eq!(size(Composite::new().crop(Area::new(0, 0, 18, 99))), Ok((18, 32)));
    assert!(size(Composite::new().width(9).height(16)).unwrap_err().contains("not with both"));
}

#[test]
fn either_axis_may_go_first() {
    let mut rng = Rng::with_seed(1);
    let wide = Image::new(900, 5, |_, _| [rng.u8(..), rng.u8(..), rng.u8(..), rng.u8(128..)]);
    // The last two round between their passes.
    for &filter in &FILTERS[..5] {
        let stretch = |width: u32, height: u32| {
            Composite::new().width(width).height(height).fit(Fit::Fill).filter(filter)
        };
        let down_first = wide.transposed().resize(&cpu(), &stretch(700, 4));
        assert_eq!(wide.resize(&cpu(), &stretch(4, 700)), down_first.transposed(), "{filter}");
    }
}

#[test]
fn much_padding_leaves_the_picture_as_it_would_be_with_none() {
    let mut rng = Rng::with_seed(1);
    let picture = Image::new(90, 60, |_, _| rng.u32(..).to_le_bytes());
    for filter in FILTERS {
        let alone = picture.resize(&cpu(), &Composite::new().width(9).filter(filter));
        let padded = Composite::new().width(9).height(106).fit(Fit::Contain).filter(filter);
        let resized = picture.resize(&cpu(), &padded);
        assert_eq!(resized, Image::new(9, 106, |_, _| CLEAR).with(&alone, 0, 50));
    }
}

#[test]
fn a_picture_is_turned_and_then_flipped_before_anything_else() {
    let film = Image::random(&mut Rng::with_seed(1), 37, 21, 2);
    let photo = Image::decode(ROCKET);
    // With their numbers in EXIF.
    let turns =
        [(Rotation::None, 1), (Rotation::Right, 6), (Rotation::Half, 3), (Rotation::Left, 8)];
    let flips = [(Flip::None, 1), (Flip::Horizontal, 2), (Flip::Vertical, 4)];
    for ((rotate, turned), (flip, flipped)) in
        turns.into_iter().flat_map(|turn| flips.map(|flip| (turn, flip)))
    {
        let oriented = |image: &Image| image.oriented(turned).oriented(flipped);
        let options = Composite::new().rotate(rotate).flip(flip);
        let wanted: Vec<Image> = film.frames().iter().map(oriented).collect();
        assert_eq!(film.resize(&cpu(), &options).frames(), wanted);

        // The JPEG is decoded at half its size.
        let thumbnail = |options: Composite| options.crop(Area::new(9, 20, 400, 390)).width(50);
        let got = cpu().composite(ROCKET, &thumbnail(options)).frames().unwrap().value;
        let wanted = oriented(&photo).resize(&cpu(), &thumbnail(Composite::new()));
        assert!(Image::of(&got).distance(&wanted) <= 6, "{rotate}, {flip}");
    }
}

#[test]
fn a_picture_that_may_not_be_enlarged_keeps_its_pixels() {
    let image = Image::new(40, 20, |_, _| RED);
    for (fit, sides, size, shown) in [
        (Fit::Inside, (100, 100), (40, 20), 40 * 20),
        (Fit::Contain, (100, 100), (100, 100), 40 * 20),
        (Fit::Cover, (100, 100), (20, 20), 20 * 20),
        (Fit::Fill, (10, 100), (10, 20), 10 * 20),
        (Fit::Inside, (20, 100), (20, 10), 20 * 10),
    ] {
        let options = Composite::new().width(sides.0).height(sides.1).fit(fit).enlarge(false);
        let made = image.resize(&cpu(), &options);
        assert_eq!((made.size(), made.count(RED)), (size, shown), "{fit}");
    }
}
