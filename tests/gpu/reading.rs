//! HEIC, AVIF, WebP and PNG give the CPU's pixels, warnings and errors, whether or not they are sound.

use common::heif::{self, Item, MOVIES, PHOTOS, RANDOM_SYNTAX, SAMPLES, TELLTALE};
use common::*;

use crate::serving::resident_megabytes;
use crate::{cases, gpu};

type Read = Result<(Vec<u8>, Vec<Warning>), String>;

/// A still keeps its depth.
fn read(engine: &Engine, file: &[u8]) -> Read {
    let job = || engine.job(file);
    let outcome = match engine.info(file).is_ok_and(|info| info.delays.len() == 1) {
        true => job().image().map(|it| (it.value.into_bytes(), it.warnings)),
        false => job().encode(Format::Rgba).map(|it| (it.value, it.warnings)),
    };
    outcome.map_err(|error| error.to_string())
}

#[track_caller]
fn assert_alike([gpu, cpu]: &[Engine; 2], file: &[u8], name: &str) -> Read {
    let [ours, theirs] = [gpu, cpu].map(|engine| read(engine, file));
    let told = |read: &Read| format!("{:?}", read.as_ref().map(|(_, warnings)| warnings));
    assert!(ours == theirs, "{name}: {} on the GPU, {} on the CPU", told(&ours), told(&theirs));
    ours
}

fn uses_the_host(engine: &Engine, file: &[u8]) -> bool {
    let timings = engine.job(file).timed(true).frames().unwrap().timings;
    timings.iter().any(|(stage, _)| *stage == "host decode")
}

/// Large enough for a video decoder. Its levels are those of a photo.
fn photo(rng: &mut Rng) -> Image {
    let whole = Image::decode([ROCKET, ASTRONAUT][rng.usize(..2)]);
    let (width, height) = (rng.u32(182..380), rng.u32(182..260));
    let (left, top) = (rng.u32(..whole.width - width), rng.u32(..whole.height - height));
    Image::new(width, height, |x, y| whole.at(left + x, top + y))
}

/// A grid of any size with turns, a crop, colours and perhaps alpha.
fn any_heif(rng: &mut Rng) -> Vec<u8> {
    let (sample, width, height) = match rng.u8(..4) {
        0 => (rng.choice(SAMPLES).unwrap().0, 64, 64),
        _ => (rng.choice(PHOTOS).unwrap(), 200, 150),
    };
    let tile = Item::of_size(sample, width, height);
    let (columns, rows) = (rng.usize(1..5), rng.usize(1..4));
    let size = [columns * width - rng.usize(..width), rows * height - rng.usize(..height)];
    let matrix = rng.choice([0, 1, 6, 8, 9]).unwrap();
    let mut grid = Item::grid_of(columns, rows, size).coded_as(1, 13, matrix);
    if rng.bool() {
        let aperture = [size[0].div_ceil(2) as i32, 1, size[1].div_ceil(2) as i32, 1, 0, 1, 0, 1];
        grid = grid.with(b"clap", &aperture.map(i32::to_be_bytes).concat());
    }
    grid = grid.with(b"irot", &[rng.u8(..4)]);
    if rng.bool() {
        grid = grid.with(b"imir", &[rng.u8(..2)]);
    }
    let alpha = rng
        .choice([None, None, Some(tile.clone().alpha()), Some(Item::of(SAMPLES[3].0, 64).alpha())])
        .unwrap();
    if alpha.is_some() && rng.bool() {
        grid = grid.link(b"prem", &[columns * rows + 2]);
    }
    heif::file(&[vec![grid], vec![tile; columns * rows], Vec::from_iter(alpha)].concat())
}

fn any_webp(rng: &mut Rng) -> Vec<u8> {
    let mut image = if rng.u8(..4) == 0 { vp8::picture(rng, 300) } else { photo(rng) };
    if rng.u8(..4) == 0 {
        (0..).zip(&mut image.pixels).for_each(|(at, pixel)| pixel[3] = (at / 7 % 256) as u8);
    }
    match rng.u8(..4) {
        0 => with_webp_exif(&image.encode(vp8::lossy(rng.u8(1..=100))), &exif(rng.u8(1..=8))),
        _ => webp::written_anyhow(rng, &image),
    }
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_heics_and_avifs_are_alike() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(200)) {
        let (_, warnings) =
            assert_alike(&engines, &any_heif(&mut rng), &format!("seed {seed}")).unwrap();
        assert_eq!(warnings, []);
    }
    for (number, file) in RANDOM_SYNTAX.iter().map(|it| &it.0).chain(&MOVIES).enumerate() {
        assert_alike(&engines, file, &format!("file {number}")).unwrap();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_webps_are_alike() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(400)) {
        let (_, warnings) =
            assert_alike(&engines, &any_webp(&mut rng), &format!("seed {seed}")).unwrap();
        assert_eq!(warnings, []);
    }
    for (seed, mut rng) in seeded(cases(40)) {
        let film = vp8::animation(&mut rng, 330);
        let file = film.encode(
            rng.choice([vp8::lossy(70), Format::WebP.into(), Format::Apng.into()]).unwrap(),
        );
        assert_alike(&engines, &file, &format!("animation {seed}")).unwrap();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn ordinary_files_need_nothing_of_the_host() {
    let engine = gpu();
    let rng = &mut Rng::with_seed(1);
    let still = photo(rng);
    // Every pixel changes, so no frame has holes, whose alpha the host would decode.
    let film = Image::film(still.width, still.height, 3, |x, y, frame| {
        let [red, green, blue, _] = still.at(x, y).map(|level| level / 4 + 80 * frame as u8);
        [red, green, blue, 255]
    });
    let mut files =
        vec![film.encode(vp8::lossy(75)), still.encode(vp8::lossy(75)), still.encode(Format::Png)];
    files.extend((0..8).map(|_| webp::written_anyhow(rng, &still)));
    files.extend(PHOTOS.map(Vec::from));
    for (number, file) in files.iter().enumerate() {
        assert!(!uses_the_host(&engine, file), "file {number}");
    }
    assert!(uses_the_host(&engine, SAMPLES[0].0), "a picture that is too small for the hardware");
}

/// Before each damaged file, its decoder gets a sound one that is all magenta.
fn assert_damage_is_alike(telltale: &[u8], damaged: impl Fn(&mut Rng) -> Vec<u8> + Sync) {
    const THREADS: u64 = 4;
    let engines = [gpu(), cpu()];
    let expected = read(&engines[1], telltale);
    let work = |thread: u64| {
        let own = seeded(cases(3000)).filter(|(seed, _)| seed % THREADS == thread);
        let is_damaged = |(seed, mut rng): (u64, Rng)| {
            assert!(read(&engines[0], telltale) == expected, "before seed {seed}");
            let outcome = assert_alike(&engines, &damaged(&mut rng), &format!("seed {seed}"));
            u64::from(outcome.is_ok_and(|(_, warnings)| !warnings.is_empty()))
        };
        own.map(is_damaged).sum::<u64>()
    };
    let warned: u64 = std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|thread| scope.spawn(move || work(thread))));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert!(warned >= cases(3000) / 8, "only {warned} files gave a picture and a warning");
}

#[test]
#[ignore = "needs a GPU"]
fn damaged_heics_are_alike_and_show_nothing_of_other_jobs() {
    let samples =
        Vec::from_iter(PHOTOS.into_iter().chain(RANDOM_SYNTAX[..3].iter().map(|it| it.0)));
    assert_damage_is_alike(TELLTALE, |rng| {
        let sample = rng.choice(&samples).unwrap();
        let info = cpu().info(sample).unwrap();
        let mut item = Item::of_size(sample, info.width as usize, info.height as usize);
        if rng.u8(..4) == 0 {
            // Its parameter sets.
            let mut file = heif::file(&[item]);
            let at = find(&file, b"hvcC").unwrap() + rng.usize(27..140);
            file[at] ^= 1 << rng.u8(..8);
            return file;
        }
        damage_data(rng, &mut item.data);
        heif::file(&[item])
    });
}

#[test]
#[ignore = "needs a GPU"]
fn damaged_webps_are_alike_and_show_nothing_of_other_jobs() {
    let rng = &mut Rng::with_seed(2);
    let write = |number| match (photo(rng), number % 4) {
        (image, 0) => image.encode(vp8::lossy(rng.u8(1..=100))),
        (image, _) => webp::written_anyhow(rng, &image),
    };
    let files = Vec::from_iter((0..24).map(write));
    let telltale = webp::written(&Image::new(400, 260, |_, _| [255, 0, 255, 255]), |_| {});
    assert_damage_is_alike(&telltale, |rng| {
        let file = rng.choice(&files).unwrap();
        match rng.u8(..10) {
            0 => file[..rng.usize(..file.len())].to_vec(),
            _ => webp::with_frame(file, |frame| {
                // A larger size would only make the test slow.
                let size = frame[6..10].to_vec();
                damage_data(rng, frame);
                frame.iter_mut().skip(6).zip(size).for_each(|(byte, before)| *byte = before);
            }),
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_wiped_end_goes_to_the_host_and_a_blank_margin_does_not() {
    let engine = gpu();
    let image = photo(&mut Rng::with_seed(4));
    for (byte, count) in [(0xff, 7), (0, 300)] {
        let wiped = webp::with_frame(&webp::written(&image, |_| {}), |frame| {
            frame.iter_mut().rev().take(count).for_each(|old| *old = byte);
        });
        assert!(uses_the_host(&engine, &wiped), "{count} of {byte}");
    }
    let on_grey = |x, y| if y < image.height { image.at(x, y) } else { [200, 200, 200, 255] };
    let product = Image::new(image.width, 2000, on_grey);
    for file in [webp::written(&product, |_| {}), product.encode(vp8::lossy(80))] {
        assert!(!uses_the_host(&engine, &file));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn minus_zero_in_a_webps_header_is_zero() {
    /// The bits before the quantiser's offsets, where there are no segments.
    const OFFSETS_AT: usize = 2 + 1 + 11 + 2 + 7;
    let image = photo(&mut Rng::with_seed(3));
    let file = webp::written(&image, |config| {
        config.segments = 1;
        config.sns_strength = 100;
    });
    let changed = webp::with_frame(&file, |frame| {
        // Luma has no offsets. Chroma's DC has a negative one, whose size follows its flag.
        let bits = u64::from_be_bytes(*frame[10..].first_chunk().unwrap());
        assert_eq!(bits << OFFSETS_AT >> 55 & 0b1_1110_0001, 0b0_0010_0001);
        let bits = bits & !(0b1111 << (64 - OFFSETS_AT - 8));
        frame[10..18].copy_from_slice(&bits.to_be_bytes());
    });
    assert_alike(&[gpu(), cpu()], &changed, "minus zero").unwrap();
    assert!(uses_the_host(&gpu(), &changed) && !uses_the_host(&gpu(), &file));
}

#[test]
#[ignore = "needs a GPU"]
fn seeded_pngs_are_alike_with_every_filter() {
    let engines = [gpu(), cpu()];
    for (seed, mut rng) in seeded(cases(60)) {
        let (kind, channels) = rng.choice([(0, 1), (2, 3), (4, 2), (6, 4)]).unwrap();
        let width = rng.choice([9, 31, 32, 33, 400, 3000]).unwrap() + rng.usize(..2);
        let height = (140_000_usize / channels).div_ceil(width) + rng.usize(..40);
        let row = |_| {
            [vec![rng.u8(..5)], Vec::from_iter((0..width * channels).map(|_| rng.u8(..9)))].concat()
        };
        let data = deflate(&Vec::from_iter((0..height).flat_map(row)));
        let size = [width, height].map(|side| (side as u32).to_be_bytes()).concat();
        let mut file = [
            &b"\x89PNG\r\n\x1a\n"[..],
            &png_chunk(b"IHDR", &[&size[..], &[8, kind, 0, 0, 0]].concat()),
        ]
        .concat();
        file.extend(png_chunk(b"eXIf", &exif(rng.u8(1..=8))));
        let mut pieces = Vec::from_iter(data.chunks(rng.usize(100..90_000)).map(Vec::from));
        let with = |pieces: &[Vec<u8>]| {
            let chunks = pieces.iter().flat_map(|piece| png_chunk(b"IDAT", piece));
            Vec::from_iter(file.iter().copied().chain(chunks).chain(png_chunk(b"IEND", &[])))
        };
        assert_alike(&engines, &with(&pieces), &format!("seed {seed}")).unwrap();
        assert!(!uses_the_host(&engines[0], &with(&pieces)), "seed {seed}");
        for surplus in [vec![0; 3], deflate(b"more")] {
            let longer = with(&[&pieces[..], &[surplus]].concat());
            _ = assert_alike(&engines, &longer, &format!("seed {seed}, with surplus data"));
        }
        let at = rng.usize(..pieces.len());
        damage_data(&mut rng, &mut pieces[at]);
        _ = assert_alike(&engines, &with(&pieces), &format!("seed {seed}, damaged"));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn thirty_two_threads_read_mixed_files_in_flat_memory() {
    let [gpu, cpu] = &[gpu(), cpu()];
    let small = &Composite::new().width(40).filter(Filter::Lanczos);
    let convert = |job: Job<'_>| {
        job.encode(Format::Rgba).map(|it| (it.value, it.warnings)).map_err(|it| it.kind())
    };
    let case = |(seed, mut rng): (u64, Rng)| {
        let mut file = match seed % 8 {
            0..3 => any_heif(&mut rng),
            3..7 => any_webp(&mut rng),
            _ => photo(&mut rng).encode(Format::Png),
        };
        if seed % 9 == 8 {
            let at = rng.usize(file.len() / 2..file.len());
            file[at] ^= 4;
        }
        (convert(cpu.composite(&file, small)), file)
    };
    let all = &Vec::from_iter(seeded(cases(200)).map(case));
    let work = |seed: u64| {
        let mut rng = Rng::with_seed(seed);
        for _ in 0..cases(160) {
            let (expected, file) = rng.choice(all).unwrap();
            let patience = Duration::from_micros(if rng.u8(..12) == 0 {
                rng.u64(..4000)
            } else {
                100_000_000
            });
            let outcome = convert(gpu.composite(file, small).timeout(patience));
            assert!(
                outcome == *expected || outcome == Err(ErrorKind::TimedOut),
                "{:?}",
                outcome.err()
            );
        }
    };
    let rounds = [0, 1, 2, 3].map(|round| {
        std::thread::scope(|scope| {
            (0..32).for_each(|thread| _ = scope.spawn(move || work(32 * round + thread)))
        });
        let memory = gpu.memory();
        assert_eq!((memory.device.in_use, memory.pinned.in_use), (0, 0));
        [memory.device.idle >> 20, memory.pinned.idle >> 20, resident_megabytes()]
    });
    println!("device, pinned and resident MiB after each round: {rounds:?}");
    // Other tests share the process, so its resident memory is only shown.
    assert!((0..2).all(|pool| rounds[3][pool] <= rounds[1][pool] * 5 / 4 + 16));
}
