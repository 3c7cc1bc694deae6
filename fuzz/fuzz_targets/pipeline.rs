//! Any file through any job to any format. The file's last nine bytes choose the options.

#![no_main]

use frameseam::*;
use frameseam_fuzz::{limits, measured};

fn pick<T: std::str::FromStr<Err = Error>>(names: &[&str], byte: u8) -> T {
    names[usize::from(byte) % names.len()].parse().unwrap()
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut limits = limits();
    (limits.frame_pixels, limits.total_pixels) = (5000, 60_000);
    measured(limits, |engine| run(engine, file));
});

fn run(engine: &Engine, file: &[u8]) {
    let Some(&[width, height, task, a, b, c, format, flags, effects]) = file.last_chunk() else {
        return;
    };
    let (width, height) = (u32::from(width % 48), u32::from(height % 48));
    let area = Area::new((a / 32).into(), (b / 32).into(), (c % 16).into(), (c / 16).into());

    let composite = Composite::new().width(width).height(height).fit(pick(Fit::NAMES, a));
    let composite = composite.filter(pick(Filter::NAMES, b)).edge(pick(Edge::NAMES, c));
    let composite = composite.gravity(pick(Gravity::NAMES, flags));
    let has = |bit: u8| effects >> bit & 1 != 0;
    let composite = match has(0) {
        true => composite.rotate(pick(Rotation::NAMES, b)).flip(pick(Flip::NAMES, c)),
        false => composite.enlarge(a < 128).temporal(pick(Temporal::NAMES, b)),
    };
    let carve = Seamcarve::new().width(width).height(height).method(pick(Method::NAMES, a));
    let carve = carve.energy(pick(Energy::NAMES, b)).temporal(pick(Temporal::NAMES, flags));
    let carve = carve.ramp(has(0)).rigidity(f64::from(c.saturating_sub(200)));
    let carve_again = Seamcarve::new().width(Length::Percent(80.0));
    let job = match task % 8 {
        0 => engine.composite(file, &Composite::new()),
        1 => engine.composite(file, &composite),
        2 => engine.composite(file, &composite.crop(area).background(Color::rgba(a, b, c, flags))),
        3 => engine.seamcarve(file, &carve),
        4 => engine.seamcarve(file, &carve.protect(area).protect_auto(flags > 240)),
        5 => engine.seamcarve(file, &carve.remove(area)),
        6 => engine.seamcarve(file, &carve.scale_first(flags > 127).amount(f64::from(c) / 255.0)),
        _ => engine.seamcarve(file, &carve.view(pick(View::NAMES, c))),
    };
    let job = if task > 200 { job.then(carve_again) } else { job };
    let overlay = Overlay::new(file).at(Gravity::North, (a as i8).into(), (b as i8).into());
    let job = if has(1) { job.then(overlay.width(width)) } else { job };
    let retime = Retime::new().speed(f64::from(c) / 32.0).reverse(has(2));
    let job = if has(3) { job.then(retime) } else { job };
    let job = if has(4) { job.then(Retime::new().sample(usize::from(a % 16))) } else { job };
    let format: Format = pick(Format::NAMES, format);
    let job = if flags & 2 == 0 { job } else { job.range(0..).color(pick(ColorMode::NAMES, a)) };
    let encoding = Encoding::new(format).lossy(flags & 0x30).keep_metadata(flags & 4 != 0);
    let encoding = if has(5) { encoding.max_bytes(8 * u64::from(b)) } else { encoding };
    let encoding = if has(6) { encoding.colors(c.into()) } else { encoding };
    let encoding = if has(7) { encoding.fps(f64::from(a) / 2.0) } else { encoding };
    match job.step(1 + usize::from(flags / 100)).encode(encoding) {
        Ok(_) if matches!(format, Format::Rgba | Format::Y4m) => {}
        Ok(outcome) => {
            let again = Engine::new().composite(&outcome.value, &Composite::new()).strict(true);
            assert_eq!(again.frames().unwrap().width, outcome.width);
        }
        Err(error) => assert_ne!(error.kind(), ErrorKind::Internal, "{error}"),
    }
}
