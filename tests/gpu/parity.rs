//! The two backends give the same results.

use common::*;

use crate::{builder, cases, gpu};

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn area(rng: &mut Rng, image: &Image) -> Area {
    Area::new(
        rng.u32(..image.width),
        rng.u32(..image.height),
        rng.u32(1..=image.width.div_ceil(2)),
        rng.u32(1..=image.height.div_ceil(2)),
    )
}

fn carving(rng: &mut Rng) -> Seamcarve {
    Seamcarve::new()
        .method(pick(rng, &[Method::Exact, Method::Ncsc]))
        .energy(pick(rng, &[Energy::Forward, Energy::Backward]))
        .rigidity(pick(rng, &[0.0, 0.0, 0.0, 0.0, 3.0, 1e4]))
        .seams_per_pass(pick(rng, &[1, 1, 1, 3, 16, 99]))
}

type Seen = (Vec<u8>, Vec<Warning>);

/// All that a caller sees of a job whose input may be refused.
pub fn seen_or_refusal(job: Job<'_>, format: impl Into<Encoding>) -> Result<Seen, String> {
    match job.encode(format) {
        Ok(outcome) => Ok((outcome.value, outcome.warnings)),
        Err(error) if matches!(error.kind(), ErrorKind::BadInput | ErrorKind::Limit) => {
            Err(error.to_string())
        }
        Err(error) => panic!("{error}"),
    }
}

/// The same for a sound job. That both backends refuse one is no agreement.
pub fn seen(job: Job<'_>, format: impl Into<Encoding>) -> Seen {
    seen_or_refusal(job, format).unwrap()
}

/// The whole card, and as few multiprocessors as make teams take several rounds.
fn cards() -> [Engine; 4] {
    [u32::MAX, 40, 3, 1].map(|count| builder().multiprocessors(count).build().unwrap())
}

#[test]
#[ignore = "needs a GPU"]
fn gifs_match_the_model_by_both_lzw_paths() {
    let engines = [Lzw::Device, Lzw::Host].map(|lzw| builder().lzw(lzw).build().unwrap());
    for seed in 0..cases(2000) {
        let gif = Gif::random(&mut Rng::with_seed(seed), if seed % 8 == 0 { 260 } else { 24 });
        let (file, model) = (gif.bytes(), gif.model());
        for engine in &engines {
            let outcome = engine.composite(&file, &Composite::new()).strict(true).frames().unwrap();
            assert_eq!(Image::of(&outcome.value), model, "seed {seed}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn more_patches_than_a_block_stages_at_once_match_the_model() {
    let mut rng = Rng::with_seed(1);
    let patch = |_| Patch::row(rng.u16(..200), &[rng.u8(..4); 9]).dispose(rng.u8(..4));
    let gif = Gif { size: (209, 1), ..Gif::strip(Vec::from_iter((0..1000).map(patch))) };
    assert_eq!(Image::of(&gpu().job(&gif.bytes()).frames().unwrap().value), gif.model());
}

#[test]
#[ignore = "needs a GPU"]
fn mutated_gifs_agree_by_both_lzw_paths() {
    let engines = [Lzw::Device, Lzw::Host]
        .map(|lzw| builder().lzw(lzw).limits(tight_limits()).build().unwrap());
    let cpu = Engine::builder().backend(Backend::Cpu).limits(tight_limits()).build().unwrap();
    let mut refused = 0;
    for (seed, mut rng) in seeded(cases(4000)) {
        let sound = Gif::random(&mut rng, if seed % 8 == 0 { 200 } else { 24 }).bytes();
        let file = mutate(&mut rng, &sound);
        let run = |engine: &Engine, file: &[u8]| seen_or_refusal(engine.job(file), Format::Rgba);
        let want = run(&cpu, &file);
        refused += u64::from(want.is_err());
        for engine in &engines {
            assert!(run(engine, &file) == want, "seed {seed}: {:?}", want.map(|seen| seen.1));
        }
    }
    assert!(refused < cases(4000) / 2, "{refused} files were refused");
}

#[test]
#[ignore = "needs a GPU"]
fn seams_match_their_definition() {
    seams::check(&gpu(), cases(100));
    seams::check_passes(&gpu(), cases(100));
}

#[test]
#[ignore = "needs a GPU"]
fn seams_match_at_every_shape() {
    let (cpu, cards) = (cpu(), cards());
    let shapes = [
        (1, 1),
        (1, 70),
        (70, 1),
        (2, 2),
        (4100, 35),
        (21, 4200),
        (85, 16),
        (89, 17),
        (701, 300),
        (705, 33),
        (1301, 531),
    ];
    for (seed, mut rng) in seeded(cases(240)) {
        let (width, height) = if seed % 2 == 0 {
            shapes[seed as usize / 2 % shapes.len()]
        } else {
            (rng.u32(1..400), rng.u32(1..300))
        };
        let image = Image::random(&mut rng, width, height, 1);
        let most = if width * height < 20_000 { 150 } else { 8 };
        let mut options = carving(&mut rng)
            .width(width - rng.u32(..width.min(most)))
            .height(height - rng.u32(..height.min(4)));
        if rng.bool() {
            options = options.protect(area(&mut rng, &image)).protect(area(&mut rng, &image));
        }
        let [got, want] = [&cards[rng.usize(..4)], &cpu]
            .map(|engine| seen(engine.seamcarve(image.input(), &options), Format::Rgba));
        assert!(got == want, "seed {seed}: {width}x{height} {options:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn carving_features_match() {
    let (cpu, cards) = (cpu(), cards());
    for (seed, mut rng) in seeded(cases(200)) {
        let (width, height, frames) =
            (rng.u32(2..70), rng.u32(2..70), pick(&mut rng, &[1, 1, 2, 7]));
        let image = Image::random(&mut rng, width, height, frames);
        let mut options =
            carving(&mut rng).width(rng.u32(1..2 * width)).height(rng.u32(1..2 * height));
        options = options.temporal(pick(&mut rng, &[Temporal::Shared, Temporal::PerFrame]));
        options = match seed % 8 {
            0 => options.remove(area(&mut rng, &image)),
            1 => options.remove(area(&mut rng, &image)).protect(area(&mut rng, &image)),
            // Each frame's analysis takes seconds on the stand-in driver.
            2 if frames < 3 => options.protect_auto(true),
            2 | 6 => options
                .importance(&Importance::from_levels(2, 2, &rng.u32(..).to_le_bytes()).unwrap()),
            3 => options.protect(area(&mut rng, &image)),
            4 => options.view(pick(&mut rng, &[View::Energy, View::Seams, View::Carving])),
            5 => options.width(width / 2).height(height / 2).amount(0.5),
            _ => options,
        };
        let [got, want] = [&cards[rng.usize(..4)], &cpu]
            .map(|engine| seen(engine.seamcarve(image.input(), &options), Format::Rgba));
        assert!(got == want, "seed {seed}: {options:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn more_frames_than_multiprocessors_carve_alike() {
    let film = Image::random(&mut Rng::with_seed(1), 40, 20, cases(300) as u32 + 1);
    let options = Seamcarve::new().width(30).temporal(Temporal::PerFrame);
    assert_eq!(film.carve(&gpu(), &options), film.carve(&cpu(), &options));
}

#[test]
#[ignore = "needs a GPU"]
fn a_carve_of_several_launches_matches() {
    // It is that long only at the usual number of cases. `tests/driver` has one for the stand-in.
    let seams = cases(32).pow(2) as u32;
    let image = Image::random(&mut Rng::with_seed(3), 1500, 2 * seams, 1);
    for method in [Method::Exact, Method::Ncsc] {
        for per_pass in [1, 2] {
            let options =
                Seamcarve::new().width(1500 - seams).method(method).seams_per_pass(per_pass);
            assert!(image.carve(&gpu(), &options) == image.carve(&cpu(), &options), "{options:?}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn seams_that_cost_more_than_a_table_holds_match() {
    let mut rng = Rng::with_seed(5);
    let (width, height) = (400, 300);
    let image = Image::random(&mut rng, width, height, 1);
    let plain = Seamcarve::new().width(width - 6);
    // The gap in a wall closes after three seams. Two gaps that lie apart take dear turns to join.
    let wall = |y, gap| [Area::new(0, y, gap, 1), Area::new(gap + 3, y, width - gap - 3, 1)];
    let walled = |walls: &[Area]| walls.iter().fold(plain.clone(), |so, &area| so.protect(area));
    let slalom = walled(&[wall(20, 50), wall(280, 300)].concat());
    let dear = Importance::from_levels(2, 1, &[255, 250]).unwrap();
    for options in [walled(&wall(100, 200)), slalom.rigidity(1e4), plain.importance(&dear)] {
        let [got, want] = [gpu(), cpu()]
            .map(|engine| seen(engine.seamcarve(image.input(), &options), Format::Rgba));
        assert!(got == want, "{options:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn pictures_at_and_past_a_textures_limits_are_filtered() {
    let (cpu, gpu) = (cpu(), gpu());
    // A row of 131,071 is within the limit on width, but its bytes are over that on pitch.
    let sizes = [(131_070, 2), (131_071, 1), (131_073, 1), (2, 65_000), (1, 65_001)];
    for (width, height) in sizes {
        let image = Image::random(&mut Rng::with_seed(2), width, height, 1);
        let options = Composite::new().width(50).height(3).fit(Fit::Fill).filter(Filter::Linear);
        let distance = image.resize(&gpu, &options).distance(&image.resize(&cpu, &options));
        assert!(distance <= 2, "{width}x{height}: {distance} levels apart");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_stored_seam_map_is_applied_alike_or_refused() {
    let image = Image::random(&mut Rng::with_seed(4), 64, 16, 1);
    let map = cpu().seamcarve(image.input(), &Seamcarve::new().width(44)).seam_map().unwrap().value;
    let numbers: Vec<u16> = map.numbers().iter().map(|&number| number.min(1)).collect();
    let repeated = serde_json::json!({"width": 64, "height": 16, "numbers": numbers});
    let repeated = serde_json::from_value(repeated).unwrap();
    for width in [44, 84] {
        let film = |map| Seamcarve::new().width(width).reuse(map).view(View::Carving);
        assert!(image.carve(&gpu(), &film(&map)) == image.carve(&cpu(), &film(&map)));
        let refusal = gpu().seamcarve(image.input(), &film(&repeated)).frames().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::BadOptions, "{refusal}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn resizing_matches() {
    let (cpu, gpu) = (cpu(), gpu());
    for (seed, mut rng) in seeded(cases(500)) {
        let (width, height) =
            if seed % 20 == 0 { (4200, 3) } else { (rng.u32(1..120), rng.u32(1..120)) };
        let mut image = Image::random(&mut rng, width, height, [1, 2, 6][seed as usize % 3]);
        if seed % 5 == 0 {
            image.pixels.iter_mut().for_each(|pixel| pixel[3] = 255);
        }
        let filter: Filter = pick(&mut rng, &Filter::NAMES[1..]).parse().unwrap();
        let mut options =
            Composite::new().width(rng.u32(1..150)).height(rng.u32(1..150)).filter(filter);
        options = options
            .fit(pick(&mut rng, &[Fit::Inside, Fit::Cover, Fit::Contain, Fit::Fill]))
            .edge(pick(&mut rng, &[Edge::Clamp, Edge::Border]));
        options = match seed % 4 {
            1 => options.crop(area(&mut rng, &image)),
            2 => options.background(Color::rgba(10, 200, 90, pick(&mut rng, &[255, 100]))),
            _ => options,
        };
        let allowed = if filter == Filter::Linear { 2 } else { 0 };
        let distance = image.resize(&gpu, &options).distance(&image.resize(&cpu, &options));
        assert!(distance <= allowed, "seed {seed}: {distance} levels apart with {options:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn resizes_in_several_passes_match() {
    let mut rng = Rng::with_seed(1);
    for (from, to, fit) in [
        ((900, 5, 3), (4, 700), Fit::Fill),
        ((1 << 16, 1, 1), (1, 1 << 12), Fit::Fill),
        ((90, 60, 2), (9, 500), Fit::Contain),
    ] {
        let image = Image::random(&mut rng, from.0, from.1, from.2);
        let options = Composite::new().width(to.0).height(to.1).fit(fit).filter(Filter::Lanczos);
        assert_eq!(image.resize(&gpu(), &options), image.resize(&cpu(), &options));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn written_gifs_match() {
    let (cpu, gpu) = (cpu(), gpu());
    let gradient = Image::film(300, 200, 2, |x, y, frame| {
        [(x * 255 / 300) as u8, y as u8, (x / 3 + frame * 9) as u8, 255]
    })
    .encode(Format::Apng);
    let full = Image::film(16, 16, 3, |x, y, frame| [(16 * y + x) as u8, frame as u8, 0, 255])
        .encode(Format::Apng);
    for (seed, mut rng) in seeded(cases(200)) {
        let random = Gif::random(&mut rng, 60).bytes();
        let file =
            [&gradient, ORBIT, &full, ROCKET].get(seed as usize / 2).copied().unwrap_or(&random);
        let options = Composite::new()
            .width(Length::Percent([100.0, 50.0][seed as usize % 2]))
            .filter(Filter::Area);
        let encoding = Encoding::new(Format::Gif).lossy(pick(&mut rng, &[0, 0, 60]));
        let [got, want] = [&gpu, &cpu].map(|engine| {
            seen(engine.composite(file, &options).step(1 + seed as usize % 3 / 2), encoding)
        });
        assert!(got == want, "seed {seed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn written_gifs_of_many_runs_and_disposals_match() {
    let (cpu, gpu) = (cpu(), gpu());
    for (seed, mut rng) in seeded(cases(60)) {
        let (width, height) = pick(&mut rng, &[(500, 300), (3, 9000), (9000, 3), (130, 70)]);
        let film = match seed % 3 {
            0 => Image::sprites(&mut rng, width.min(200), height.min(200), 40),
            _ => Image::random(&mut rng, width, height, 2),
        };
        let mut encoding = Encoding::new(Format::Gif).lossy(pick(&mut rng, &[0, 0, 20, 200]));
        if seed % 5 == 0 {
            encoding = encoding.colors(pick(&mut rng, &[2, 5, 100]));
        }
        let [got, want] = [&gpu, &cpu].map(|engine| seen(engine.job(film.input()), encoding));
        assert!(got == want, "seed {seed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn resized_gifs_with_transparency_are_alike() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(60)) {
        let side = rng.u32(2..60);
        let film = common::gif::filling_in(&mut rng, side, 6);
        let options = Composite::new().width(rng.u32(1..90)).filter(Filter::Lanczos);
        let [ours, theirs] =
            engines.each_ref().map(|it| seen(it.composite(film.input(), &options), Format::Gif));
        assert!(ours == theirs, "seed {seed}");
    }
}
