//! Chains, deep stills, video and the caller's memory, on the GPU.

#![allow(unsafe_code)]

use common::*;
use cust::context::Context;
use cust::device::Device;
use cust::memory::DeviceBuffer;
use image::{DynamicImage, ImageBuffer, Rgba};

use crate::{builder, cases, gpu};
use common::video::KINDS;

const MODES: [Temporal; 2] = [Temporal::Shared, Temporal::PerFrame];

#[test]
#[ignore = "needs a GPU"]
fn chains_match_and_stay_on_the_device() {
    let (cpu, gpu) = (cpu(), gpu());
    for seed in 0..cases(40) {
        let image = Image::random(&mut Rng::with_seed(seed), 60, 30, [1, 5][seed as usize / 2 % 2]);
        let operations = crop_carve_enlarge_scale(MODES[seed as usize % 2]);
        let want = cpu.job(image.input()).then_all(operations.clone()).frames().unwrap().value;
        let there = gpu.job(image.input()).device_frames().unwrap().value;
        let done = gpu.job(&there).then_all(operations).timed(true).device_frames().unwrap();
        let crosses_the_bus = done.timings.iter().any(|(stage, _)| stage.ends_with("load"));
        assert!(!crosses_the_bus, "{:?}", done.timings);
        assert_eq!(gpu.job(&done.value).frames().unwrap().value, want, "seed {seed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn deep_stills_match() {
    let (cpu, gpu) = (cpu(), gpu());
    for (seed, mut rng) in seeded(cases(160)) {
        let (width, height) = (rng.u32(4..90), rng.u32(4..90));
        let pixel = |_, _| {
            Rgba([
                rng.u16(..),
                rng.u16(..),
                rng.u16(..),
                [0, 1, 65_535, rng.u16(..)][rng.usize(..4)],
            ])
        };
        let image = DynamicImage::from(ImageBuffer::from_fn(width, height, pixel));
        let resize = Composite::new().width(rng.u32(1..120));
        let carve = Seamcarve::new().width(rng.u32(1..2 * width)).height(rng.u32(1..2 * height));
        let operation: Operation = match seed % 8 {
            0 => resize.filter(Filter::Linear).into(),
            1 => resize.filter(Filter::Lanczos).into(),
            2 => resize.filter(Filter::Area).background(Color::rgba(9, 99, 199, 150)).into(),
            3 => Composite::new().width(2).filter(Filter::Lanczos).into(),
            4 => carve.remove(Area::new(1, 1, 2, 2)).into(),
            5 => carve.view(View::Carving).into(),
            _ => carve.into(),
        };
        let [got, want] = [&gpu, &cpu].map(|engine| {
            let job = || engine.job(Input::image(&image));
            [job().then(operation.clone()).encode(Format::Png), job().encode(Format::Rgba)]
                .map(|outcome| outcome.unwrap().value)
        });
        assert!(got == want, "seed {seed}: {operation:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn video_matches() {
    let (cpu, gpu) = (cpu(), gpu());
    for (seed, mut rng) in seeded(cases(120)) {
        // The large frames take more than one upload each.
        let (width, height, frames) = match seed % 61 {
            4 => (1501, 1001, cases(3) as usize),
            _ => (rng.usize(1..70), rng.usize(1..70), rng.usize(1..40)),
        };
        let video =
            Video::noise(&mut rng, width, height, KINDS[seed as usize % KINDS.len()], frames);
        let video =
            video.tagged(["XCOLORRANGE=FULL", "XCOLORRANGE=LIMITED"][rng.usize(..2)]).bytes();
        let carve = Seamcarve::new().width(1.max(width as u32 - 1)).temporal(MODES[rng.usize(..2)]);
        let [got, want] = [&gpu, &cpu].map(|engine| {
            let job = || engine.read(&video[..]);
            // One frame keeps its 16 bits.
            [
                job().encode(Format::Rgba),
                job().then(carve.clone()).encode(Format::Gif),
                job().range(..1).encode(Format::Tiff),
            ]
            .map(|outcome| outcome.unwrap().value)
        });
        assert!(got == want, "seed {seed}");
        let there = gpu.read(&video[..]).device_frames().unwrap().value;
        assert_eq!(there.delays().len(), frames);
        assert!(gpu.job(&there).encode(Format::Rgba).unwrap().value == want[0], "seed {seed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn padded_pixels_match() {
    let mut rng = Rng::with_seed(1);
    let bytes: Vec<u8> = (0..3 * 900 * 3001).map(|_| rng.u8(..)).collect();
    for format in [PixelFormat::Rgba, PixelFormat::Rgb, PixelFormat::GrayAlpha, PixelFormat::Gray] {
        let input = Input::pixels(700, 900, format, 3001, &bytes);
        let frames = |engine: Engine| engine.job(input).frames().unwrap().value;
        assert!(frames(gpu()) == frames(cpu()));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn frames_are_pulled_between_other_jobs_with_the_context_left_alone() {
    let (engine, video) = (gpu(), Video::small(40).bytes());
    let mut pulled = engine.read(&video[..]).pull().unwrap();
    for want in cpu().job(&video).frames().unwrap().value {
        assert_eq!(pulled.next().unwrap().unwrap(), want);
        assert_eq!(crate::interop::current_context(), 0);
        assert_eq!(engine.job(ORBIT).range(..1).frames().unwrap().frames, 1);
    }
    assert!(pulled.next().is_none());
    assert!(engine.job(ORBIT).pull().unwrap().next().unwrap().is_ok());
    assert_eq!((engine.memory().device.in_use, engine.memory().pinned.in_use), (0, 0));
    assert_eq!(crate::interop::current_context(), 0);
}

/// Runs `job` into a buffer of 0xee with `offset` bytes before it, and gives that buffer.
fn written(job: Job<'_>, size: (u32, u32, usize), pitch: usize, offset: usize) -> Result<Vec<u8>> {
    let (width, height, count) = size;
    let buffer =
        DeviceBuffer::from_slice(&vec![0xee; offset + count * height as usize * pitch]).unwrap();
    let pointer = buffer.as_device_ptr().as_raw() + offset as u64;
    // SAFETY: the buffer has those rows, and outlives the target.
    let mut target = unsafe { DeviceFrames::from_raw_mut(pointer, pitch, width, height, count, 0) };
    job.write_device(&mut target).map(|_| buffer.as_host_vec().unwrap())
}

#[test]
#[ignore = "needs a GPU"]
fn frames_are_written_into_the_callers_memory_and_nowhere_else() {
    let engine = gpu();
    let _context = Context::new(Device::get_device(0).unwrap()).unwrap();
    let video = Video::small(24).bytes();
    let half = Composite::new().width(80);
    for (file, options) in
        [(ORBIT, Composite::new()), (ORBIT, half), (&video[..], Composite::new())]
    {
        let want = Image::of(&cpu().composite(file, &options).frames().unwrap().value);
        let row = 4 * want.width as usize;
        for (pitch, offset) in [(row, 0), (row, 4), (row, 1), (row + 20, 16)] {
            let mut expected = vec![0xee; offset + 25 * want.height as usize * pitch];
            for (line, pixels) in
                expected[offset..].chunks_mut(pitch).zip(want.pixels.concat().chunks(row))
            {
                line[..row].copy_from_slice(pixels);
            }
            let got = written(
                engine.composite(file, &options),
                (want.width, want.height, 25),
                pitch,
                offset,
            );
            assert!(got.unwrap() == expected, "{pitch} {offset}");
        }
        for size in [(want.width, want.height, 23), (want.width - 1, want.height, 24)] {
            let refusal = written(engine.composite(file, &options), size, row, 0).unwrap_err();
            assert_eq!(refusal.kind(), ErrorKind::BadOptions);
        }
    }

    let mut reused = engine.job(ORBIT).range(..2).device_frames().unwrap().value;
    engine.job(ORBIT).range(22..).write_device(&mut reused).unwrap();
    let actual = engine.job(&reused).frames().unwrap().value;
    assert_eq!(actual, cpu().job(ORBIT).range(22..).frames().unwrap().value);
    // SAFETY: `reused` outlives it.
    let mut read_only = unsafe { DeviceFrames::from_raw(reused.pointer(), 640, 160, 120, 2, 0) };
    let error = engine.job(ORBIT).range(..2).write_device(&mut read_only).unwrap_err();
    assert_error(&error, ErrorKind::BadOptions, "read-only");
}

#[test]
#[ignore = "needs a GPU"]
fn a_batch_runs_on_a_pool_of_the_engines_own() {
    let want = cpu().job(ORBIT).encode(Format::Gif).unwrap().value;
    for threads in [1, 3] {
        let engine: Engine = builder().threads(threads).build().unwrap();
        let results =
            engine.batch((0..cases(60)).map(|_| engine.job(ORBIT)), |job| job.encode(Format::Gif));
        assert!(results.into_iter().all(|outcome| outcome.unwrap().value == want));
    }
}
