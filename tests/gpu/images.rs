//! A tensor of stills is the same on both backends, whether or not its JPEGs share their launches.

#![allow(unsafe_code)]

use common::jpeg::{Recipe, damaged, oriented, photo, picture};
use common::metadata::{adobe_rgb, with_segment};
use common::*;
use cust::context::Context;
use cust::device::Device;
use cust::memory::DeviceBuffer;

use crate::{builder, cases, gpu};

/// Each job's transform and warnings, or its error.
type Fates = Vec<std::result::Result<(Transform, Vec<Warning>), String>>;

fn fates(results: Vec<Result<Outcome<Transform>>>) -> Fates {
    let fate = |result: Result<Outcome<_>>| result.map(|it| (it.value, it.warnings));
    results.into_iter().map(|result| fate(result).map_err(|error| error.to_string())).collect()
}

fn download(tensor: &DeviceClips, bytes: usize) -> Vec<u8> {
    let mut got = vec![1u8; bytes];
    // SAFETY: both sides have that many bytes.
    unsafe { cust::sys::cuMemcpyDtoH_v2(got.as_mut_ptr().cast(), tensor.pointer(), bytes) };
    got
}

fn on_host<'a>(engine: &Engine, jobs: Vec<Job<'a>>, form: &Images) -> (Vec<u8>, Fates) {
    let mut tensor = vec![1; jobs.len() * form.bytes()];
    let results = engine.images(jobs, form, &mut tensor).unwrap();
    (tensor, fates(results))
}

fn random_file(rng: &mut Rng, longest: u32) -> Vec<u8> {
    let image = picture(rng, longest);
    let jpeg = oriented(&Recipe::random(rng).write(&image), rng.u8(1..=8));
    match rng.u8(..16) {
        0 => Image::random(rng, image.width, image.height, 1).encode(Format::Png),
        1 => damaged(&jpeg, rng.usize(..jpeg.len()))[rng.usize(..6)].1.clone(),
        2 => with_segment(&jpeg, 0xe2, &[b"ICC_PROFILE\0\x01\x01", &adobe_rgb()]),
        3 => [&jpeg[..], &jpeg].concat(),
        4 => [&jpeg[..], b"more"].concat(),
        5 => {
            let mut file = jpeg;
            let at = rng.usize(file.len() / 2..file.len());
            file[at] ^= 1 << rng.u8(..8);
            file
        }
        _ => jpeg,
    }
}

fn random_form(rng: &mut Rng, count: usize) -> Images {
    let side = |rng: &mut Rng| rng.u32(4..70);
    let form = Images::new(side(rng), side(rng))
        .seed(rng.u64(..))
        .background(Color::rgba(9, 99, 199, 255));
    let form = match rng.u8(..8) {
        0 => form.short_side(side(rng)),
        1 => form.stretch_to(side(rng), side(rng)).crop_rounding(CropRounding::Down),
        2 => form.fit(Fit::Contain),
        3 => form.patch(4).max_pixels(2000),
        4 => form.boxes(
            (0..count).map(|_| Area::new(rng.u32(..30), rng.u32(..30), side(rng), side(rng))),
        ),
        5 => form,
        _ => form.random_crop(true),
    };
    let likes = [FilterLike::Pillow12, FilterLike::Pillow13, FilterLike::Torch];
    let form = match rng.u8(..9) {
        0 => form.filter(Filter::Lanczos),
        1..5 => form.filter(Filter::Bicubic).filter_like(rng.choice(likes).unwrap()),
        _ => form.filter_like(rng.choice(likes).unwrap()),
    };
    let form = form
        .flip(0.5)
        .drop_alpha(rng.bool())
        .axes(rng.choice([ImageAxes::Hwc, ImageAxes::Chw]).unwrap());
    match rng.choice([Dtype::Uint8, Dtype::Float16, Dtype::Bfloat16, Dtype::Float32]).unwrap() {
        Dtype::Uint8 => form,
        dtype => form.dtype(dtype).normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.4]),
    }
}

#[test]
#[ignore = "needs a GPU"]
fn images_equal_the_cpus() {
    let (gpu, cpu) = (gpu(), cpu());
    let _context = Context::new(Device::get_device(0).unwrap()).unwrap();
    for (seed, mut rng) in seeded(cases(200)) {
        let (count, longest) = match seed % 10 {
            0 => (70, 40),
            1 => (5, 600),
            _ => (12, 120),
        };
        let files = Vec::from_iter((0..count).map(|_| random_file(&mut rng, longest)));
        let form = random_form(&mut rng, count);
        let color = rng.choice([ColorMode::Keep, ColorMode::Srgb]).unwrap();
        let (orients, is_strict) = (rng.bool(), rng.bool());
        let jobs = |engine: &Engine| {
            let job = |file| engine.job(file).color(color).orient(orients).strict(is_strict);
            Vec::from_iter(files.iter().map(job))
        };
        let expected = on_host(&cpu, jobs(&cpu), &form);

        let (tensor, results) = gpu.device_images(jobs(&gpu), &form).unwrap();
        assert_eq!(fates(results), expected.1, "seed {seed}");
        let got = download(&tensor, expected.0.len());
        let mut images = got.chunks(form.bytes()).zip(expected.0.chunks(form.bytes()));
        assert_eq!(images.position(|(got, wanted)| got != wanted), None, "seed {seed}: {form:?}");
        assert!(on_host(&gpu, jobs(&gpu), &form) == expected, "on the host, seed {seed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn images_go_into_the_callers_memory_and_nowhere_else() {
    let engine = gpu();
    let _context = Context::new(Device::get_device(0).unwrap()).unwrap();
    let files = [ASTRONAUT, b"not a picture", ORBIT];
    let jobs = |engine: &Engine| Vec::from(files.map(|file| engine.job(file)));
    let form = Images::new(21, 13).dtype(Dtype::Float16);
    let (expected, _) = on_host(&cpu(), jobs(&cpu()), &form);
    let memory = DeviceBuffer::from_slice(&vec![7u8; expected.len() + 4]).unwrap();
    // SAFETY: the buffer outlives each use, and has room past these offsets.
    let part = |offset: u64, bytes: usize| unsafe {
        DeviceClips::from_raw_mut(memory.as_device_ptr().as_raw() + offset, bytes, 0).unwrap()
    };
    engine.write_device_images(jobs(&engine), &form, &mut part(2, expected.len())).unwrap();
    assert!(memory.as_host_vec().unwrap() == [&[7, 7], &expected[..], &[7, 7]].concat());
    for (offset, bytes, cause) in [(1, expected.len(), "aligned"), (0, expected.len() + 2, "bytes")]
    {
        let refusal = engine.write_device_images(jobs(&engine), &form, &mut part(offset, bytes));
        assert_error(&refusal.unwrap_err(), ErrorKind::BadOptions, cause);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_small_cap_of_memory_costs_a_batch_only_its_shared_launches() {
    let engine = builder().device_memory(24 << 20).build().unwrap();
    let file = Recipe::USUAL.write(&photo(90, 70));
    let jobs = |engine: &Engine| Vec::from_iter((0..20).map(|_| engine.job(&file)));
    let form = Images::new(32, 32);
    assert!(on_host(&engine, jobs(&engine), &form) == on_host(&cpu(), jobs(&cpu()), &form));
}

#[test]
#[ignore = "needs a GPU"]
fn jpegs_that_a_batch_decodes_together_give_their_own_results() {
    let (gpu, cpu) = (gpu(), cpu());
    for (seed, mut rng) in seeded(cases(12)) {
        let mut files = Vec::from_iter((0..100).map(|_| random_file(&mut rng, 50)));
        // These are decoded smaller.
        files[..2].fill(oriented(&Recipe::USUAL.write(&photo(1100, 40)), rng.u8(1..=8)));
        let options = Composite::new().width(Length::Percent(12.0)).filter(Filter::Lanczos);
        let [ours, theirs] = [&gpu, &cpu].map(|engine| {
            let jobs = files.iter().map(|file| engine.composite(file, &options));
            let finish = |job: Job<'_>| job.encode(Format::Rgba).map(|it| (it.value, it.warnings));
            engine.batch(jobs, |job| finish(job).map_err(|error| error.to_string()))
        });
        assert!(ours == theirs, "seed {seed}");
    }
}
