//! Many stills into one tensor. `python/tests/test_torchvision.py` holds the pixels to torchvision's.

use common::jpeg::{Recipe, damaged, oriented, photo, picture};
use common::*;

/// Each image, and where its picture lies.
fn load<'a>(
    engine: &Engine,
    jobs: impl IntoIterator<Item = Job<'a>>,
    form: &Images,
) -> Vec<(Image, Transform)> {
    let jobs = Vec::from_iter(jobs);
    let form = engine.size_images(&jobs, form).unwrap();
    let [height, width, _] = form.shape().map(|length| length as u32);
    let mut tensor = vec![1; jobs.len() * form.bytes()];
    let results = engine.images(jobs, &form, &mut tensor).unwrap();
    let image = |bytes: &[u8]| {
        Image::new(width, height, |x, y| {
            let at = 3 * (y * width + x) as usize;
            [bytes[at], bytes[at + 1], bytes[at + 2], 255]
        })
    };
    tensor
        .chunks(form.bytes())
        .map(image)
        .zip(results.into_iter().map(|it| it.unwrap().value))
        .collect()
}

fn one(picture: &Image, form: &Images) -> (Image, Transform) {
    load(&cpu(), [cpu().job(picture.input())], form).remove(0)
}

fn plain(width: u32, height: u32) -> Image {
    Image::new(width, height, |_, _| RED)
}

#[test]
fn sizes_and_places_are_rounded_as_other_libraries_round_them() {
    let placed = |width, height, form: Images| {
        let (_, transform) = one(&plain(width, height), &form);
        (transform.scaled, transform.offset)
    };
    let form = || Images::new(224, 224);
    assert_eq!(placed(500, 375, form().short_side(256)), ([341, 256], [-58, -16]));
    assert_eq!(placed(375, 503, form().short_side(256)), ([256, 343], [-16, -60]));
    assert_eq!(
        placed(375, 503, form().short_side(256).crop_rounding(CropRounding::Down)),
        ([256, 343], [-16, -59])
    );
    assert_eq!(placed(100, 100, form().short_side(221)), ([221, 221], [1, 1]));
    assert_eq!(placed(448, 442, form().fit(Fit::Contain)), ([224, 221], [0, 2]));
    assert_eq!(placed(30, 10, form().fit(Fit::Fill)), ([224, 224], [0, 0]));
    assert_eq!(placed(30, 10, form().stretch_to(256, 230)), ([256, 230], [-16, -3]));
    assert_eq!(placed(30, 10, Images::new(100, 20)), ([100, 33], [0, -6]));
}

#[test]
fn a_box_follows_its_picture_through_any_form() {
    let picture = Image::new(90, 70, |x, y| {
        if (40..52).contains(&x) && (28..38).contains(&y) { WHITE } else { BLACK }
    });
    let size = || Images::new(64, 48);
    let forms = [
        size(),
        size().short_side(57),
        size().fit(Fit::Contain),
        size().boxes([Area::new(31, 9, 500, 44)]),
        size().patch(7),
        size().random_crop(true).crop_scale([0.6, 1.0]),
    ];
    for (form, flips) in forms.iter().flat_map(|form| [(form, false), (form, true)]) {
        let (image, transform) = one(&picture, &form.clone().flips([flips]));
        let [x, y] = transform.matrix();
        let edges = [40.0, 52.0].map(|at| x[0] * at + x[2]);
        let [left, right] = if flips { [edges[1], edges[0]] } else { edges };
        let expected = [left, y[1] * 28.0 + y[2], right, y[1] * 38.0 + y[2]];
        let found = image.bounds(|pixel| pixel[0] >= 128).map(f64::from);
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= 0.75),
            "{form:?}: {found:?} {expected:?}"
        );
    }
}

#[test]
fn random_crops_follow_from_the_seed_and_the_file_alone() {
    let files = Vec::from_iter((0..24).map(|number| Recipe::USUAL.write(&photo(60 + number, 50))));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("last");
    std::fs::write(&path, &files[23]).unwrap();
    let form = |seed: u64| Images::new(8, 8).random_crop(true).flip(0.5).seed(seed);
    let run = |threads: usize, files: &[Vec<u8>], form: Images| {
        let engine = Engine::builder().backend(Backend::Cpu).threads(threads).build().unwrap();
        load(&engine, files.iter().map(|file| engine.job(file)), &form)
    };
    let whole = run(3, &files, form(7));
    assert_eq!(whole, [run(1, &files[..5], form(7)), run(2, &files[5..], form(7))].concat());
    assert_eq!(whole[23..], load(&cpu(), [cpu().job(Input::file(&path))], &form(7)));
    assert!(whole.iter().zip(run(3, &files, form(8))).all(|(a, b)| a.1.crop != b.1.crop));
    assert!((6..18).contains(&whole.iter().filter(|it| it.1.is_flipped).count()));

    let twins = [files[0].clone(), files[0].clone()];
    let differ = |form: Images| run(1, &twins, form).windows(2).all(|pair| pair[0].1 != pair[1].1);
    assert!(!differ(form(7)) && differ(form(7).keys([0, 1])));
    assert!(differ(Images::new(8, 8).random_crop(true)));
}

#[test]
fn a_crop_that_cannot_have_its_ratio_is_the_central_one() {
    let (_, transform) = one(&plain(3, 900), &Images::new(4, 4).random_crop(true).seed(1));
    assert_eq!(transform.crop, [0, 448, 3, 4]);
}

#[test]
fn with_a_patch_each_picture_has_its_own_size_at_the_top_left() {
    let pictures = [plain(100, 45), plain(20, 400), plain(5, 5)];
    let jobs = || pictures.iter().map(|picture| cpu().job(picture.input()));
    let form = Images::default().patch(14).min_pixels(28 * 28).max_pixels(6000).flip(1.0);
    let loaded = load(&cpu(), jobs(), &form);
    for ((image, transform), [width, height]) in loaded.iter().zip([[98, 42], [14, 406], [28, 28]])
    {
        assert_eq!((image.size(), transform.scaled), ((98, 406), [width, height]));
        assert_eq!(
            *image,
            Image::new(98, 406, |x, y| if x < width && y < height { RED } else { BLACK })
        );
    }
    let fitted = load(&cpu(), jobs(), &form.size(60, 60));
    assert!(fitted.iter().map(|it| it.1.scaled).eq([[56, 28], [14, 56], [28, 28]]));
}

#[test]
fn transparency_shows_the_background_unless_alpha_is_dropped() {
    let picture = Image::new(4, 4, |_, _| [200, 100, 0, 0]);
    let form = Images::new(2, 2).background(Color::rgba(1, 2, 3, 255));
    assert_eq!(one(&picture, &form).0.at(1, 1), [1, 2, 3, 255]);
    assert_eq!(one(&picture, &form.drop_alpha(true)).0.at(1, 1), [200, 100, 0, 255]);
}

#[test]
fn an_animation_gives_its_first_frame_and_a_job_its_result() {
    let engine = cpu();
    let form = Images::new(20, 15);
    let first = Image::decode(ORBIT).frames().remove(0);
    assert_eq!(load(&engine, [engine.job(ORBIT)], &form)[0], one(&first, &form));
    let crop = Composite::new().crop(Area::new(9, 9, 50, 70));
    assert_eq!(
        load(&engine, [engine.composite(ORBIT, &crop)], &form)[0],
        one(&first.resize(&engine, &crop), &form)
    );
}

#[test]
fn orientation_can_be_turned_off() {
    let stored = photo(30, 20);
    let jpeg = Recipe::USUAL.write(&stored);
    let png = stored.encode(Format::Png);
    let webp = metadata::extended_webp(&stored.encode(Encoding::new(Format::WebP).lossless(true)));
    let turned = [
        oriented(&jpeg, 6),
        metadata::with_chunk(&png, b"eXIf", &metadata::exif(6)),
        metadata::with_webp_exif(&webp, &metadata::exif(6)),
    ];
    for (turned, plain) in turned.iter().zip([jpeg, png, webp]) {
        assert_eq!(Image::decode(turned).size(), (20, 30));
        assert_eq!(
            Image::of(&cpu().job(turned).orient(false).frames().unwrap().value),
            Image::decode(&plain)
        );
    }
}

#[test]
fn a_bad_file_or_box_costs_only_its_own_image() {
    let engine = cpu();
    let boxes = [0, 0, 9000].map(|left| Area::new(left, 0, 50, 50));
    let form = Images::new(4, 4).dtype(Dtype::Float32).normalize([2.0; 3], [1.0; 3]).boxes(boxes);
    let mut tensor = vec![1; 3 * form.bytes()];
    let results = engine
        .images([b"text", ROCKET, ROCKET].map(|file| engine.job(file)), &form, &mut tensor)
        .unwrap();
    assert!(results.iter().map(Result::is_ok).eq([false, true, false]));
    assert!(
        tensor
            .chunks(form.bytes())
            .map(|image| image.iter().any(|&byte| byte != 0))
            .eq([false, true, false])
    );
}

#[test]
fn a_form_that_makes_no_sense_is_refused() {
    let form = || Images::new(8, 8);
    for (form, cause) in [
        (Images::new(0, 8), "empty"),
        (form().short_side(0), "`short_side`"),
        (form().short_side(9).fit(Fit::Fill), "not both"),
        (form().fit(Fit::Inside), "`fit`"),
        (form().random_crop(true).boxes([Area::new(0, 0, 1, 1)]), "not both"),
        (form().random_crop(true).crop_scale([0.9, 0.1]), "`crop_scale`"),
        (form().crop_ratio([1.0, 2.0]), "needs `random_crop`"),
        (form().flip(1.5), "`flip`"),
        (form().flips([true, false]), "2 `flips`"),
        (form().patch(9), "`patch`"),
        (form().max_pixels(99), "needs `patch`"),
        (form().background(Color::rgba(0, 0, 0, 0)), "opaque"),
        (Images::default().patch(8), "needs a `size`"),
        (Images::new(8, 9), "the tensor has 192 bytes"),
    ] {
        let refusal = cpu().images([cpu().job(ROCKET)], &form, &mut [0; 192]).unwrap_err();
        assert_error(&refusal, ErrorKind::BadOptions, cause);
    }
}

#[test]
fn only_the_image_must_be_within_the_limit_on_outputs() {
    let engine = limited(|limits| limits.output_pixels = 10_000);
    assert_eq!(
        load(&engine, [engine.job(ROCKET), engine.job(ORBIT)], &Images::new(20, 20)).len(),
        2
    );
}

#[test]
fn a_jpeg_of_which_only_a_box_is_decoded_gives_the_pixels_and_warnings_of_the_whole() {
    let engine = limited(|limits| *limits = tight_limits());
    for (seed, mut rng) in seeded(4500) {
        let file =
            oriented(&Recipe::random(&mut rng).write(&picture(&mut rng, 130)), rng.u8(1..=8));
        let file = match seed % 3 {
            0 => damaged(&file, rng.usize(..file.len()))[rng.usize(..6)].1.clone(),
            1 => mutate(&mut rng, &file),
            _ => file,
        };
        let Ok(whole) = engine.job(&file).frames() else { continue };
        let (width, height) = (rng.u32(1..=whole.width), rng.u32(1..=whole.height));
        let part = Area::new(
            rng.u32(..=whole.width - width),
            rng.u32(..=whole.height - height),
            width,
            height,
        );
        let form = Images::new(width, height).boxes([part, part]);
        let mut tensor = vec![0; 2 * form.bytes()];
        let results = engine.images(
            [engine.job(&file), engine.job(Input::frames(&whole.value))],
            &form,
            &mut tensor,
        );
        assert_eq!(results.unwrap().remove(0).unwrap().warnings, whole.warnings, "seed {seed}");
        assert!(tensor[..form.bytes()] == tensor[form.bytes()..], "seed {seed}");
    }
}

#[test]
fn a_very_thin_picture_takes_little_memory() {
    let engine = Engine::builder().backend(Backend::Cpu).host_memory(64 << 20).build().unwrap();
    for like in [FilterLike::Pillow12, FilterLike::Pillow13, FilterLike::Torch] {
        let picture = plain(1, 30_000);
        let form = Images::new(224, 224).short_side(256).filter_like(like);
        assert_eq!(load(&engine, [engine.job(picture.input())], &form)[0].0, plain(224, 224));
        let stretch = Composite::new()
            .width(30_000)
            .height(2)
            .fit(Fit::Fill)
            .filter(Filter::Bicubic)
            .filter_like(like);
        assert_eq!(picture.resize(&engine, &stretch), plain(30_000, 2));
    }
}
