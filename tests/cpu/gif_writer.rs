//! GIFs that we write, as the `gif` and `gif-dispose` crates read them.

use common::*;

fn play(file: &[u8]) -> (Image, Vec<::gif::Frame<'static>>) {
    let mut decoder = ::gif::DecodeOptions::new().read_info(file).unwrap();
    let mut screen = gif_dispose::Screen::new_decoder(&decoder);
    let mut image = Image {
        width: decoder.width().into(),
        height: decoder.height().into(),
        pixels: Vec::new(),
    };
    let mut frames = Vec::new();
    while let Some(frame) = decoder.read_next_frame().unwrap() {
        screen.blit_frame(frame).unwrap();
        let pixel = |[r, g, b, a]: Pixel| if a == 0 { CLEAR } else { [r, g, b, a] };
        image.pixels.extend(screen.pixels_rgba().pixels().map(|p| pixel(p.into())));
        frames.push(frame.clone());
    }
    (image, frames)
}

fn squared_error(a: &Image, b: &Image) -> f64 {
    let pairs = a.pixels.as_flattened().iter().zip(b.pixels.as_flattened());
    pairs.map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2)).sum::<f64>() / a.pixels.len() as f64
}

#[test]
fn random_gifs_are_rewritten_without_loss() {
    let mut lossless = 0;
    for seed in 0..400 {
        let gif = Gif::random(&mut Rng::with_seed(seed), if seed % 10 == 0 { 250 } else { 30 });
        // This changes no pixel, but rules out passing the input on as it is.
        let options = Composite::new().background(Color::rgba(0, 0, 0, 0));
        let outcome = cpu().composite(&gif.bytes(), &options).encode(Format::Gif).unwrap();
        let (image, frames) = play(&outcome.value);
        let delays = gif.patches.iter().map(|patch| patch.delay);
        assert!(frames.iter().map(|frame| frame.delay).eq(delays));
        if outcome.warnings.is_empty() {
            assert_eq!(image, gif.model(), "seed {seed}");
            lossless += 1;
        }
    }
    assert!(lossless > 360, "{lossless}");
}

#[test]
fn pixels_vanish_across_batches() {
    let film = Image::film(8, 3, 1300, |x, y, frame| {
        if (x + y + frame / 2) % 8 < 3 { [frame as u8, 0, 0, 255] } else { CLEAR }
    });
    assert_eq!(play(&film.encode(Format::Gif)).0, film);
}

#[test]
fn all_256_colours_fit_and_more_are_reported() {
    let film = |width| {
        Image::film(width, 16, 2, |x, y, frame| [(15 * x) as u8, (15 * y) as u8, frame as u8, 255])
    };
    assert_eq!(play(&film(16).encode(Format::Gif)).0, film(16));
    let outcome = cpu().composite(film(17).input(), &Composite::new()).encode(Format::Gif).unwrap();
    assert_eq!(outcome.warnings[0].kind(), WarningKind::ColoursReduced);
    assert!(outcome.warnings[0].to_string().contains("from frame 0 to frame 1"));
}

#[test]
fn a_frame_holds_only_what_changed() {
    let film = Image::film(50, 40, 2, |x, y, frame| {
        if frame == 1 && (x == 10 || x == 19) && y / 5 == 1 { RED } else { [x as u8, 0, 9, 255] }
    });
    let frame = play(&film.encode(Format::Gif)).1.remove(1);
    assert_eq!((frame.left, frame.top, frame.width, frame.height), (10, 5, 10, 5));
}

fn disposals(frames: &[::gif::Frame<'_>]) -> Vec<u8> {
    frames.iter().map(|frame| frame.dispose as u8).collect()
}

#[test]
fn what_comes_and_goes_is_disposed_of_by_restoring() {
    let sprite_at = [None, Some(0), None, Some(20), Some(40), Some(60), None];
    let film = Image::film(80, 20, 7, |x, y, frame| match sprite_at[frame as usize] {
        Some(left) if (left..left + 15).contains(&x) => RED,
        _ => [0, (x * y % 16 * 16) as u8, 50, 255],
    });
    let (image, frames) = play(&film.encode(Format::Gif));
    assert_eq!(image, film);
    assert_eq!(disposals(&frames), [1, 3, 1, 3, 3, 3, 1]);
    assert!(frames.iter().map(|frame| frame.width).eq([80, 15, 1, 15, 15, 15, 1]));
}

#[test]
fn restoring_and_wiping_mix_without_loss() {
    let mut used = [0; 4];
    for seed in 0..40 {
        // The longest fill several batches.
        let frames = if seed < 3 { 1300 } else { 30 };
        let film = Image::sprites(&mut Rng::with_seed(seed), 90, 70, frames);
        let (image, frames) = play(&film.encode(Format::Gif));
        assert!(image == film, "seed {seed}");
        disposals(&frames).into_iter().for_each(|disposal| used[usize::from(disposal)] += 1);
    }
    assert!(used[1..].iter().all(|&count| count > 50), "{used:?}");
}

#[test]
fn frames_of_many_runs_and_full_tables_come_back_whole() {
    let mut rng = Rng::with_seed(1);
    for (width, height, shades) in [(700, 400, 2), (700, 400, 255), (60_000, 2, 40), (1, 30_000, 9)]
    {
        let film = Image::film(width, height, 2, |_, _, _| [rng.u8(..shades), 0, 0, 255]);
        assert!(play(&film.encode(Format::Gif)).0 == film, "{width}x{height}");
    }
    // Around the first width at which a table fills.
    let noise = Vec::from_iter((0..4100).map(|_| [rng.u8(..255), 0, 0, 255]));
    for width in 3900..4100 {
        let row = Image::new(width, 1, |x, _| noise[x as usize]);
        assert!(play(&row.encode(Format::Gif)).0 == row, "{width}");
    }
}

#[test]
fn a_file_of_few_colours_loses_little_by_its_runs() {
    let engine = cpu();
    let job = engine.composite(ROCKET, &Composite::new().width(1280));
    let file = job.encode(Encoding::new(Format::Gif).colors(4).dither(false)).unwrap().value;
    let indices = &play(&file).1[0].buffer;
    let one_run = weezl::encode::Encoder::new(weezl::BitOrder::Lsb, 2).encode(indices).unwrap();
    assert!(file.len() * 100 < one_run.len() * 105, "{} and {}", file.len(), one_run.len());
}

#[test]
fn a_resize_whose_colours_fit_is_lossless_and_keeps_its_time() {
    let options = Composite::new().width(80);
    let resized =
        Image::film(160, 8, 3, |x, y, frame| [((x + y + frame.min(1)) % 5 * 60) as u8, 0, 0, 255]);
    let (image, frames) =
        play(&cpu().composite(resized.input(), &options).encode(Format::Gif).unwrap().value);
    assert_eq!(image.frames(), resized.resize(&cpu(), &options).frames()[..2]);
    assert_eq!(frames.iter().map(|frame| frame.delay).collect::<Vec<_>>(), [10, 20]);
}

#[test]
fn short_delays_are_never_merged() {
    let patches = [0, 1, 0].map(|delay| Patch { delay, ..Patch::row(0, &[0; 4]) });
    let file = Gif { preamble: loop_block(b"NETSCAPE2.0", 2), ..Gif::strip(patches) }.bytes();
    let written =
        cpu().composite(&file, &Composite::new().width(2)).encode(Format::Gif).unwrap().value;
    assert_eq!(play(&written).1.iter().map(|frame| frame.delay).collect::<Vec<_>>(), [0, 1, 0]);
    assert_eq!(cpu().info(&written).unwrap().plays, 3);
}

#[test]
fn dithering_evens_out_gradients_and_holds_still() {
    let moving = |x: u32, y: u32, frame: u32| x / 16 == frame && y < 16;
    let film = Image::film(256, 256, 6, |x, y, frame| {
        if moving(x, y, frame) { WHITE } else { [x as u8, y as u8, 90, 255] }
    });
    let [dithered, plain] =
        [true, false].map(|dither| play(&film.encode(Encoding::new(Format::Gif).dither(dither))).0);
    for frame in dithered.frames() {
        assert!(frame.pixels[16 * 256..] == dithered.pixels[16 * 256..256 * 256]);
    }
    let from_afar =
        |image: &Image| image.resize(&cpu(), &Composite::new().width(64).filter(Filter::Area));
    let error_from_afar = |image| squared_error(&from_afar(image), &from_afar(&film));
    assert!(error_from_afar(&dithered) < 0.7 * error_from_afar(&plain));
}

#[test]
fn lossy_trades_fidelity_for_size() {
    let photo = Image::decode(ROCKET);
    let results = [0, 30, 120]
        .map(|lossy| photo.encode(Encoding::new(Format::Gif).lossy(lossy)))
        .map(|file| (file.len(), squared_error(&play(&file).0, &photo)));
    assert!(results.is_sorted_by(|a, b| a.0 > b.0 && a.1 < b.1), "{results:?}");
    assert!(results[0].1 < 30.0 && results[2].1 < 400.0, "{results:?}");
}

#[test]
fn lossy_keeps_its_bound_on_every_frame() {
    // Few enough colours that every palette is exact, and enough frames for several batches.
    let shade = |x: u32, y: u32| (x * 7 + y * 13 + x * y % 11) % 200;
    let faded = |x, y, frame: u32| (255 - (255 - shade(x, y)) * (599 - frame) / 599) as u8;
    let film =
        Image::film(24, 16, 600, |x, y, frame| [faded(x, y, frame), faded(x, y, frame), 255, 255]);
    let exact = film.encode(Format::Gif).len();
    for lossy in [5, 30, 200] {
        let file = film.encode(Encoding::new(Format::Gif).lossy(lossy));
        let error = |(a, b): (&Pixel, &Pixel)| {
            (0..4).map(|c| u32::from(a[c].abs_diff(b[c])).pow(2)).sum::<u32>()
        };
        let worst = Image::decode(&file).pixels.iter().zip(&film.pixels).map(error).max().unwrap();
        assert!(worst <= 6 * u32::from(lossy) && file.len() < exact, "{worst} at {lossy}");
    }
}

#[test]
fn a_gif_that_is_saved_again_never_grows_and_loses_its_comments() {
    let comment = b"\x21\xfe\x06secret\0";
    for seed in 0..300 {
        let gif = Gif { preamble: comment.to_vec(), ..Gif::random(&mut Rng::with_seed(seed), 24) };
        let file = [gif.bytes(), b"\x3bsecret".to_vec()].concat();
        let saved = cpu().job(&file).encode(Format::Gif).unwrap();
        assert!(saved.value.len() <= file.len() - comment.len(), "seed {seed}");
        assert_eq!(find(&saved.value, b"secret"), None);
        let is_exact = Image::decode(&saved.value) == gif.model();
        assert!(is_exact || !saved.warnings.is_empty(), "seed {seed}");
    }
}

#[test]
fn a_transparent_picture_that_fills_in_is_never_wiped_by_a_resize() {
    let film = common::gif::filling_in(&mut Rng::with_seed(1), 60, 40);
    let resized = |filter: Filter, percent: f64| -> Operation {
        Composite::new().width(Length::Percent(percent)).filter(filter).into()
    };
    let mut operations = Vec::new();
    for filter in Filter::NAMES.iter().map(|name| name.parse().unwrap()) {
        operations.extend([20.0, 60.0, 130.0].map(|percent| resized(filter, percent)));
    }
    operations.push(Seamcarve::new().width(Length::Percent(60.0)).method(Method::Smart).into());
    for operation in operations {
        let job = cpu().job(film.input()).then(operation.clone());
        let (_, frames) = play(&job.encode(Format::Gif).unwrap().value);
        let is_wiped =
            |frame: &::gif::Frame<'_>| frame.dispose == ::gif::DisposalMethod::Background;
        assert!(!frames[..frames.len() - 1].iter().any(is_wiped), "{operation:?}");
    }
}

#[test]
fn resized_lettering_has_few_shades_and_all_are_close() {
    let mut rng = Rng::with_seed(1);
    let page =
        Image::new(300, 200, |_, y| if y % 12 < 8 && rng.u8(..3) == 0 { BLACK } else { WHITE });
    let typing = Image::film(
        300,
        200,
        8,
        |x, y, frame| {
            if y < 25 * (frame + 1) { page.at(x, y) } else { WHITE }
        },
    );
    let options = Composite::new().width(190).filter(Filter::Lanczos);
    let exact = typing.resize(&cpu(), &options);
    let (made, _) =
        play(&cpu().composite(typing.input(), &options).encode(Format::Gif).unwrap().value);
    let common = |pixel: &&Pixel| made.count(**pixel) > made.pixels.len() / 200;
    let shades = std::collections::HashSet::<&Pixel>::from_iter(&made.pixels);
    assert!(shades.into_iter().filter(common).count() <= 20 && made.distance(&exact) <= 20);
}
