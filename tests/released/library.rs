//! Every public item that needs no GPU.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::str::FromStr;
use std::time::Duration;

use frameseam::{
    Area, Atlas, Backend, Cancel, Color, Composite, Device, Edge, Encoding, Energy, Engine,
    EngineBuilder, Error, ErrorKind, Filter, Fit, Format, Frame, Info, Input, Job, Length, Limits,
    Lzw, Mask, MemoryStats, Method, Outcome, PoolStats, Result, SeamMap, Seamcarve, Sheet,
    Temporal, View, Warning, WarningKind,
};

use crate::{ORBIT, ROCKET, ROCKET_40, ROCKET_MAP};

fn frames<'a>(input: impl Into<Input<'a>>) -> Vec<Frame> {
    Engine::default().composite(input, &Composite::default()).frames().unwrap().value
}

/// Compiles only while the types keep their traits.
const _: () = {
    const fn shared<T: Debug + Send + Sync + Unpin>() {}
    const fn cloned<T: Clone + Debug + Send + Sync + Unpin>() {}
    const fn plain<T: Clone + Debug + Send + Sync + UnwindSafe + RefUnwindSafe + 'static>() {}
    const fn copied<T: Copy>() {}
    const fn equal<T: Eq>() {}
    const fn key<T: Copy + Eq + Hash>() {}
    const fn error<T: std::error::Error + From<std::io::Error>>() {}
    shared::<Job<'_>>();
    cloned::<(Engine, Input<'_>)>();
    plain::<(EngineBuilder, Composite, Seamcarve, Mask, SeamMap, Encoding, Sheet, Atlas)>();
    plain::<(Error, Warning, Cancel, Outcome<Frame>, Info, Device, Limits, MemoryStats)>();
    copied::<(Input<'_>, Encoding, Sheet, Limits, Length, Area, Color, MemoryStats, PoolStats)>();
    equal::<(Frame, Info, Warning, Limits, Area, Color, Device, MemoryStats, PoolStats)>();
    key::<(ErrorKind, WarningKind)>();
    error::<Error>();
};

#[test]
fn choices_keep_their_names() {
    fn named<T>(all: &[&str], choices: &[T], names: &str)
    where
        T: FromStr<Err = Error> + Display + Debug + Copy + Eq + Hash,
    {
        assert_eq!(choices.len(), names.split(' ').count());
        for (choice, name) in choices.iter().zip(names.split(' ')) {
            assert_eq!(name.to_uppercase().parse::<T>().unwrap(), *choice);
            assert!(choice.to_string() == name && all.contains(&name));
        }
    }
    use {Filter::*, Fit::*, Format::*};
    named(Backend::NAMES, &[Backend::default(), Backend::Cuda, Backend::Cpu], "auto cuda cpu");
    named(Lzw::NAMES, &[Lzw::default(), Lzw::Device, Lzw::Host], "auto device host");
    named(Edge::NAMES, &[Edge::default(), Edge::Border], "clamp border");
    named(Energy::NAMES, &[Energy::default(), Energy::Backward], "forward backward");
    named(Method::NAMES, &[Method::default(), Method::Ncsc], "exact ncsc");
    named(Temporal::NAMES, &[Temporal::default(), Temporal::PerFrame], "shared per-frame");
    named(View::NAMES, &[View::Energy, View::Seams, View::Carving], "energy seams carving");
    named(Fit::NAMES, &[Fit::default(), Cover, Contain, Fill], "inside cover contain fill");
    let filters = [Filter::default(), Nearest, Linear, Area, Lanczos];
    named(Filter::NAMES, &filters, "auto nearest linear area lanczos");
    let formats = [Gif, Png, Apng, WebP, Jpeg, Tiff, Bmp, Y4m, Rgba];
    named(Format::NAMES, &formats, "gif png apng webp jpeg tiff bmp y4m rgba");
    assert_eq!("jpg".parse::<Format>().unwrap().mime_type(), "image/jpeg");
}

#[test]
fn values_parse_as_they_did() -> Result<()> {
    assert_eq!("50%".parse::<Length>()?, Length::Percent(50.0));
    assert_eq!(Length::from(7).of(100)?, 7);
    assert_eq!("7".parse::<Length>()?, Length::Pixels(7));
    assert_eq!("3x4+1+2".parse::<Area>()?, Area::new(1, 2, 3, 4));
    assert_eq!("1,2,3,4".parse::<Area>()?, Area::new(1, 2, 3, 4));
    assert_eq!("#ff000080".parse::<Color>()?, Color::rgba(255, 0, 0, 128));
    Ok(())
}

#[test]
fn an_engine_takes_its_settings_and_describes_inputs() -> Result<()> {
    let mut limits = Limits::default();
    limits.input_bytes = 1 << 20;
    (limits.frame_pixels, limits.frames, limits.total_pixels) = (1 << 20, 24, 1 << 20);
    (limits.output_pixels, limits.output_bytes, limits.carve_work) = (1 << 20, 1 << 20, 1 << 20);
    let builder = Engine::builder().backend(Backend::Cpu).device(0).limits(limits).lzw(Lzw::Auto);
    let engine = builder.device_memory(1).pinned_memory(1).multiprocessors(1).build()?;
    engine.health()?;
    engine.trim();
    let MemoryStats { device, pinned, .. } = engine.memory();
    let PoolStats { cap, in_use, idle, peak, allocations, .. } = device;
    assert_eq!((cap + in_use + idle + peak + allocations, pinned), (0, PoolStats::default()));

    let Info { format, width, height, plays, delays, .. } = engine.info(Input::encoded(ORBIT))?;
    assert_eq!((format.as_str(), width, height, plays), ("gif", 160, 120, 0));
    assert_eq!(delays, [Duration::from_millis(60); 24]);
    for Device { name, memory, capability, multiprocessors, .. } in
        frameseam::devices().unwrap_or_default()
    {
        assert!(!name.is_empty() && memory > 0 && capability > (0, 0) && multiprocessors > 0);
    }
    Ok(())
}

#[test]
fn a_composite_job_ends_in_every_way() -> Result<()> {
    let (engine, cancel) = (Engine::new(), Cancel::new());
    let options = Composite::new()
        .crop(Area::new(0, 0, 80, 80))
        .width(20)
        .height(Length::Percent(50.0))
        .fit(Fit::Contain)
        .filter(Filter::Area)
        .edge(Edge::Clamp)
        .background(Color::rgba(1, 2, 3, 255));
    let job = || {
        let job = engine.composite(ORBIT, &options).range(2..=7).step(2).strict(true).timed(true);
        job.cancel_on(&cancel).timeout(Duration::from_secs(600)).on_progress(|_: f32| ())
    };
    let Outcome { value, width, height, frames: count, backend, warnings, timings, .. } =
        job().frames()?;
    assert_eq!((width, height, count, backend, warnings), (20, 40, 3, Backend::Cpu, vec![]));
    assert!(timings.iter().any(|&(_, time): &(&'static str, Duration)| time > Duration::ZERO));
    let Frame { width, height, delay, pixels, .. } = value[0].clone();
    assert_eq!(
        (width, height, delay.as_millis(), &pixels[..4]),
        (20, 40, 120, &[1, 2, 3, 255][..])
    );

    let encoding = Encoding::new(Format::Apng).quality(9).lossy(1).dither(false).frame_rate(5.0);
    let encoding = encoding.background(Color::rgba(0, 0, 0, 255));
    let mut written = Vec::new();
    job().write(encoding, &mut written)?;
    assert_eq!(job().encode(encoding)?.value, written);
    assert_eq!(frames(&written), value);
    job().for_each(Format::Rgba, |number, bytes| {
        assert_eq!(bytes, value[number].pixels);
        Ok(())
    })?;
    let atlas = job().sheet(Sheet::new().columns(3).padding(1), Format::Png, std::io::sink())?;
    let start = "{\n  \"frames\": [\n    {\n      \"filename\": \"0\",\n      \"frame\": {";
    assert!(atlas.value.to_json("sheet.png").starts_with(start));
    assert_eq!(engine.batch([job(), job()], Job::frames).remove(1)?.value, value);

    let raw = frames(Input::rgba(20, 40, &pixels).delay(delay));
    assert_eq!(raw, value[..1]);
    cancel.cancel();
    assert_eq!(job().frames().unwrap_err().kind(), ErrorKind::Cancelled);
    Ok(())
}

#[test]
fn a_carve_takes_every_option() -> Result<()> {
    let options = Seamcarve::new()
        .method(Method::Ncsc)
        .energy(Energy::Backward)
        .temporal(Temporal::PerFrame)
        .protect(Mask::from_levels(48, 32, &[0; 48 * 32])?)
        .protect(&frames(ROCKET)[0])
        .protect_auto(true)
        .remove(Area::new(0, 0, 2, 32))
        .restore_size(true)
        .amount(0.5)
        .scale_first(true);
    let engine = Engine::new();
    let outcome =
        engine.seamcarve(ROCKET, &options.clone().height(20).aspect(1.0, 2.0)).frames()?;
    assert_eq!((outcome.width, outcome.height), (10, 20));
    assert_eq!(outcome.warnings[0].kind(), WarningKind::EmptyMask);
    assert_eq!(engine.seamcarve(ROCKET, &options.view(View::Energy)).frames()?.width, 48);
    Ok(())
}

#[test]
fn a_stored_seam_map_gives_the_picture_that_it_gave() -> Result<()> {
    let (engine, map) = (Engine::new(), SeamMap::from_png(ROCKET_MAP, &Limits::default())?);
    assert_eq!((map.width(), map.height(), map.numbers().iter().max()), (48, 32, Some(&16)));
    let reused = engine.seamcarve(ROCKET, &Seamcarve::new().width(40).reuse(&map)).frames()?;
    assert_eq!(reused.value, frames(ROCKET_40));
    let found = engine.seamcarve(ROCKET, &Seamcarve::new().width(32)).seam_map()?.value;
    assert_eq!(SeamMap::from_png(&found.to_png()?, &Limits::default())?, map);
    Ok(())
}

#[test]
fn errors_and_warnings_keep_their_kinds() {
    use {ErrorKind::*, WarningKind::*};
    let _ = [BadInput, BadOptions, Limit, Cancelled, TimedOut, OutOfMemory, NoDevice, Device];
    let _ = ([DeviceLost, Internal], [Damaged, ColoursReduced, ProtectionCrossed, EmptyMask]);
    let broken = std::io::ErrorKind::BrokenPipe;
    let job = Engine::new().composite(ORBIT, &Composite::new());
    assert_eq!(
        job.for_each(Format::Rgba, |_, _| Err(broken.into())).unwrap_err().kind(),
        Io(broken)
    );
    let cut = Engine::new().composite(&ORBIT[..ORBIT.len() - 30], &Composite::new()).frames();
    assert_eq!(cut.unwrap().warnings[0].kind(), Damaged);
}
