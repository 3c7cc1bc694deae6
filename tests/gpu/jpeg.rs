//! JPEGs give the same results on both backends, and the ordinary ones stay on the GPU.

use common::*;

use crate::parity::{seen, seen_or_refusal};
use crate::{builder, cases, gpu};
use common::jpeg::{
    Colours, FULL, Recipe, SAMPLINGS, Scans, damaged, oriented, photo, picture, picture_of,
};

/// Checks the pixels against the CPU's, and gives the stages that the host had to do.
fn host_stages(engine: &Engine, file: &[u8]) -> Vec<&'static str> {
    let outcome = engine.job(file).strict(true).timed(true).frames().unwrap();
    assert!(Image::of(&outcome.value) == Image::decode(file));
    outcome.timings.iter().map(|timing| timing.0).filter(|name| name.starts_with("host")).collect()
}

/// A picture, and a job that decodes it at one of the four scales.
fn picture_and_job(rng: &mut Rng, longest: u32) -> (Image, Composite) {
    let factor = rng.choice([1, 1, 1, 1, 1, 2, 2, 4, 8]).unwrap();
    if factor == 1 {
        return (picture(rng, longest), Composite::new());
    }
    // A strip is the least that is decoded smaller.
    let strip = picture_of(256 * factor + rng.u32(..40), 2 * factor + rng.u32(..20), rng);
    let job = Composite::new().width(Length::Percent(100.0 / f64::from(3 * factor)));
    (if rng.bool() { strip.transposed() } else { strip }, job)
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_files_of_every_kind_decode_alike_at_every_scale() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(2500)) {
        let recipe = Recipe::random(&mut rng);
        let (image, options) = picture_and_job(&mut rng, if seed % 16 == 0 { 500 } else { 90 });
        let file = oriented(&recipe.write(&image), rng.u8(1..=8));
        let [ours, theirs] =
            engines.each_ref().map(|e| seen(e.composite(&file, &options), Format::Rgba));
        assert!(ours == theirs && ours.1.is_empty(), "seed {seed}: {recipe:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn mutated_files_decode_alike_or_are_refused_alike() {
    let builders = [builder(), Engine::builder().backend(Backend::Cpu)];
    let engines = builders.map(|builder| builder.limits(tight_limits()).build().unwrap());
    for (seed, mut rng) in seeded(cases(5000)) {
        let (image, options) = picture_and_job(&mut rng, if seed % 16 == 0 { 300 } else { 60 });
        let sound = Recipe::random(&mut rng).write(&image);
        let file = match rng.u8(..4) {
            0 => mutate(&mut rng, &sound),
            1 => damaged(&sound, rng.usize(..sound.len()))[rng.usize(..6)].1.clone(),
            // One wrong bit often leaves a scan that looks whole, with values that no picture has.
            _ => {
                let mut file = sound.clone();
                file[rng.usize(..sound.len())] ^= 1 << rng.u8(..8);
                file
            }
        };
        let [ours, theirs] =
            engines.each_ref().map(|e| seen_or_refusal(e.composite(&file, &options), Format::Rgba));
        assert!(ours == theirs, "seed {seed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn baseline_files_need_nothing_of_the_host() {
    let engine = gpu();
    let image = photo(331, 203);
    assert_eq!(host_stages(&engine, ROCKET), [""; 0]);
    for sampling in SAMPLINGS {
        let kinds = [(Scans::Standard, 0), (Scans::Optimised, 1), (Scans::Standard, 9)];
        for (scans, restart_interval) in kinds {
            let recipe = Recipe { sampling, scans, restart_interval, ..Recipe::USUAL };
            assert_eq!(host_stages(&engine, &recipe.write(&image)), [""; 0], "{recipe:?}");
        }
    }
    let grey = Recipe { colours: Colours::Grey, ..Recipe::USUAL }.write(&image);
    assert_eq!(host_stages(&engine, &grey), [""; 0]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_habits_of_cameras_keep_no_file_from_the_gpu() {
    // Four intervals, and so three restart markers.
    let file = Recipe { restart_interval: 3, ..Recipe::USUAL }.write(&photo(48, 64));
    let at = |marker: &[u8]| file.windows(2).position(|bytes| bytes == marker).unwrap();
    let (body, end) = file.split_at(file.len() - 2);
    let (before_restart, after) = file.split_at(at(b"\xff\xd1"));
    let habits = [
        ("a last restart", [body, b"\xff\xd3", end].concat()),
        ("fill bytes", [before_restart, b"\xff\xff", after].concat()),
        ("an appended video", [&file[..], &[0xff; 3000]].concat()),
        ("no codes", [&file[..at(b"\xff\xc4")], &file[at(b"\xff\xdd")..]].concat()),
    ];
    for (habit, odd) in habits {
        assert_eq!(host_stages(&gpu(), &odd), [""; 0], "{habit}");
        assert_eq!(Image::decode(&odd), Image::decode(&file), "{habit}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn progressive_files_and_their_like_need_only_their_scans_read_on_the_host() {
    for scans in [Scans::Progressive, Scans::EachComponent, Scans::Arithmetic] {
        let file = Recipe { scans, ..Recipe::USUAL }.write(&photo(131, 77));
        assert_eq!(host_stages(&gpu(), &file), ["host scans"]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn cmyk_and_files_whose_components_share_their_codes_are_left_to_the_host() {
    let rgb = Recipe { colours: Colours::Rgb, ..Recipe::USUAL }.write(&photo(131, 77));
    for file in [&rgb[..], include_bytes!("../data/cmyk.jpg")] {
        assert_eq!(host_stages(&gpu(), file), ["host decode"]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_host_decodes_if_the_frame_fits_under_the_cap_but_not_its_coefficients() {
    let engine = builder().device_memory(5 << 19).build().unwrap();
    assert_eq!(host_stages(&engine, ROCKET), ["host decode"]);
}

#[test]
#[ignore = "needs a GPU"]
fn scans_that_are_slow_to_fall_into_step_stay_on_the_gpu() {
    let side = 400 + cases(1200) as u32;
    let mut rng = Rng::with_seed(1);
    let subject = photo(side / 2, side / 2);
    let on_white = Image::new(side, side, |x, y| match (x.checked_sub(99), y.checked_sub(99)) {
        (Some(x), Some(y)) if x.max(y) < side / 2 => subject.at(x, y),
        _ => WHITE,
    });
    let flat = Image::new(side, side, |_, _| [20, 90, 200, 255]);
    let noise = Image::new(side / 2, side / 2, |_, _| rng.u32(..).to_le_bytes());
    let engine = gpu();
    let mut left_to_the_host = Vec::new();
    for (name, image) in
        [("subject", subject.clone()), ("on white", on_white), ("flat", flat), ("noise", noise)]
    {
        for sampling in &SAMPLINGS[..3] {
            for (quality, scans) in
                [(80, Scans::Standard), (90, Scans::Optimised), (100, Scans::Standard)]
            {
                let recipe = Recipe { quality, scans, sampling: *sampling, ..Recipe::USUAL };
                if !host_stages(&engine, &recipe.write(&image)).is_empty() {
                    left_to_the_host.push(format!("{name} {:?} {quality}", sampling[0]));
                }
            }
        }
    }
    assert_eq!(left_to_the_host, [""; 0]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_large_flat_picture_stays_on_the_gpu_though_no_guess_falls_into_step() {
    let file = Recipe { quality: 80, ..Recipe::USUAL }
        .write(&Image::new(2400, 2400, |_, _| [20, 90, 200, 255]));
    assert_eq!(host_stages(&gpu(), &file), [""; 0]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_longest_sides_and_files_of_several_uploads_decode() {
    let mut rng = Rng::with_seed(1);
    let mut noise = |width, height| Image::new(width, height, |_, _| rng.u32(..).to_le_bytes());
    let large = Recipe { sampling: FULL, ..Recipe::USUAL }.write(&noise(1000, 700));
    assert!(large.len() > 1 << 20);
    let thin = [noise(65_500, 3), noise(3, 65_500)].map(|image| Recipe::USUAL.write(&image));
    for file in thin.iter().chain([&large]) {
        assert_eq!(host_stages(&gpu(), file), [""; 0]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_pictures_encode_alike() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(2000)) {
        let image = if seed == 0 { photo(1301, 703) } else { picture(&mut rng, 150) };
        let encoding = Encoding::new(Format::Jpeg)
            .quality(rng.choice([1, 50, 80, 92, 100]).unwrap())
            .subsampling(rng.choice([Subsampling::Full, Subsampling::Quarter]).unwrap())
            .progressive(rng.bool())
            .background(Color::rgba(rng.u8(..), 60, 60, 255));
        let [ours, theirs] = engines.each_ref().map(|e| seen(e.job(image.input()), encoding));
        assert!(ours == theirs, "seed {seed}");
        assert_eq!(Image::decode(&ours.0).size(), image.size(), "seed {seed}");

        // With its own background, or the one that padding shows, grey may stop being grey.
        let grey = Recipe { colours: Colours::Grey, ..Recipe::USUAL }.write(&picture(&mut rng, 60));
        let options = Composite::new().width(17).height(23).filter(Filter::Area);
        let options = options.fit(rng.choice([Fit::Contain, Fit::Fill]).unwrap());
        let [ours, theirs] =
            engines.each_ref().map(|e| seen(e.composite(&grey, &options), encoding));
        assert!(ours == theirs, "seed {seed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn stills_sheets_carves_and_batches_come_out_alike() {
    let files = |engine: &Engine| {
        let mut files = Vec::new();
        let keep = |_: usize, file: &[u8]| {
            files.push(file.to_vec());
            Ok(())
        };
        engine.job(ORBIT).step(6).for_each(Format::Jpeg, keep).unwrap();
        let mut sheet = Vec::new();
        engine.job(ORBIT).step(6).sheet(Sheet::new(), Format::Jpeg, &mut sheet).unwrap();
        let square = Seamcarve::new().width(50).height(50).scale_first(true);
        let thumbnail = |width| engine.composite(ROCKET, &Composite::new().width(width));
        let thumbnails = [30, 70, 150, 300].map(thumbnail);
        let jobs = thumbnails.into_iter().chain([engine.seamcarve(ROCKET, &square)]);
        files.extend(engine.batch(jobs, |job: Job<'_>| job.encode(Format::Jpeg).unwrap().value));
        (files, sheet)
    };
    assert!(files(&gpu()) == files(&cpu()));
}

#[test]
#[ignore = "needs a GPU"]
fn a_second_picture_after_the_first_is_reported_alike() {
    let engine = gpu();
    let one = ROCKET;
    for (file, warnings) in [(one.to_vec(), 0), ([one, b"trailer"].concat(), 0), (one.repeat(2), 1)]
    {
        let on_gpu = seen(engine.job(&file), Format::Rgba);
        assert!(on_gpu == seen(cpu().job(&file), Format::Rgba) && on_gpu.1.len() == warnings);
    }
}
