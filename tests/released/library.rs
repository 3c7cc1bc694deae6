//! The library's names in the manual that need no GPU.

use std::io::{Cursor, Seek};
use std::sync::Arc;
use std::time::Duration;

use frameseam::{
    Area, Axes, Backend, Cancel, Clips, ColorMode, Composite, Decoding, Dtype, Encoding, Engine,
    Error, ErrorKind, Format, Frame, Gravity, Importance, Input, Job, Length, Limits, Method,
    Operation, Overlay, PixelFormat, Result, Retime, SeamMap, Seamcarve, Sheet, Spool, Subjects,
    WarningKind,
};

use crate::{ORBIT, ROCKET, ROCKET_40, ROCKET_MAP};

fn frames<'a>(input: impl Into<Input<'a>>) -> Vec<Frame> {
    Engine::new().job(input).frames().unwrap().value
}

#[test]
fn operations_chain() -> Result<()> {
    let engine = Engine::new();
    let banner = engine
        .composite(ROCKET, &Composite::new().crop(Area::new(8, 2, 24, 30)))
        .then(Seamcarve::new().width(Length::Percent(50.0)))
        .then(Composite::new().width(24))
        .encode(Format::Png)?;
    assert_eq!((banner.width, banner.height, banner.device), (24, 60, None));
    let emoji = engine
        .composite(ORBIT, &Composite::new().width(32).height(32))
        .then(Retime::new().speed(2.0))
        .then(Overlay::new(ROCKET).at(Gravity::North, 0, -8).width(16))
        .then_all(Retime::new().around([]))
        .encode(Encoding::new(Format::Gif).fps(10.0).max_bytes(256_000))?;
    assert_eq!(engine.info(&emoji.value)?.delays.iter().sum::<Duration>().as_millis(), 700);
    Ok(())
}

#[test]
fn a_job_begins_in_every_way() -> Result<()> {
    let engine = Engine::new();
    let wanted = frames(ROCKET);
    let picture = image::load_from_memory(ROCKET).unwrap();
    let rgb = picture.to_rgb8();
    let animation = [image::Frame::try_from(wanted[0].clone())?];
    for input in [
        Input::file("tests/released/rocket.png"),
        Input::pixels(48, 32, PixelFormat::Rgb, 3 * 48, &rgb),
        Input::frames(&wanted),
        Input::image(&picture),
        Input::image_buffer(&rgb),
        Input::image_frames(&animation),
    ] {
        assert_eq!(frames(input), wanted);
    }
    assert_eq!(engine.read(ROCKET).frames()?.value, wanted);
    let mut spool = Spool::new(ROCKET);
    engine.read_seekable(&mut spool).info()?;
    spool.rewind()?;
    assert_eq!(engine.read_seekable(&mut spool).frames()?.value, wanted);
    assert_eq!(
        engine.join([ROCKET, ROCKET].map(Cursor::new), Duration::from_secs(1)).frames()?.frames,
        2
    );
    Ok(())
}

#[test]
fn a_job_ends_in_every_way() -> Result<()> {
    let (engine, cancel, minute) = (Engine::new(), Cancel::new(), Duration::from_secs(60));
    let job = || {
        let job = engine.job(ROCKET).color(ColorMode::Srgb).cancel_on(&cancel);
        job.timeout(minute).timeout_once_started(minute)
    };
    let all = job().frames()?.value;
    let pixels = &all[0].pixels;
    let mut written = Vec::new();
    job().write(Format::Png, &mut written)?;
    assert_eq!(job().encode(Format::Png)?.value, written);
    job().for_each(Format::Rgba, |_, bytes| {
        assert_eq!(bytes, pixels);
        Ok(())
    })?;
    job().try_for_each(Format::Png, |_, _| Ok::<_, Error>(()))?;
    let mut rgb = vec![0; 3 * 48 * 32];
    all[0].copy_to(PixelFormat::Rgb, 3 * 48, &mut rgb)?;
    assert_eq!(job().image()?.value.into_bytes(), rgb);
    assert_eq!(job().packed_frames()?.value.0, *pixels);
    assert_eq!(job().pull()?.collect::<Result<Vec<Frame>>>()?, all);
    job().sheet(Sheet::new(), Format::Png, std::io::sink())?;
    assert_eq!((job().info()?.width, job().dry_run()?.frames), (48, 1));
    assert!(job().uv(true).frames()?.uv.is_some());
    assert_eq!(job().then(Seamcarve::new()).widths([40, 44])?.value.each.len(), 2);
    assert_eq!(engine.batch([job(), job()], Job::frames).remove(1)?.value, all);

    let form =
        Clips::new(2, 8, 8).dtype(Dtype::Float16).axes(Axes::Cthw).normalize([0.45; 3], [0.225; 3]);
    engine.clips([job()], &form, &mut vec![0; form.bytes()])?.remove(0)?;
    cancel.cancel();
    assert_eq!(job().frames().unwrap_err().kind(), ErrorKind::Cancelled);
    Ok(())
}

#[test]
fn importance_is_found_given_or_read() -> Result<()> {
    let engine = Engine::new();
    let options = Seamcarve::new().aspect(9.0, 16.0).method(Method::Smart);
    let found = engine.seamcarve(ROCKET, &options).importance()?.value;
    for weights in
        [found, Importance::from_levels(2, 1, &[0, 255])?, engine.job(ROCKET).weights()?.value]
    {
        assert_eq!(
            engine.seamcarve(ROCKET, &options.clone().importance(&weights)).frames()?.width,
            18
        );
    }
    let _ = Composite::new().gravity(Gravity::Smart).subjects(Subjects::Dinov2);
    let _ = Seamcarve::new().protect_auto(true);
    let _ = || frameseam::download_dinov2(|_, _| {});
    Ok(())
}

#[test]
fn options_are_data() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let list = r#"[{"composite": {"crop": "24x30+8+2"}}, {"seamcarve": {"width": "50%", "protect": "auto"}}]"#;
    let operations: Vec<Operation> = serde_json::from_str(list)?;
    let encoding: Encoding = serde_json::from_str(r#"{"format": "webp", "quality": 80}"#)?;
    assert_eq!(Engine::new().job(ROCKET).then_all(operations).encode(encoding)?.width, 12);
    let _: (Decoding, Sheet) = serde_json::from_str(r#"[{"step": 2}, {"columns": 3}]"#)?;
    assert!(schemars::schema_for!(Operation).get("oneOf").is_some());
    Ok(())
}

#[test]
fn an_engine_takes_its_settings_and_reports_on_itself() -> Result<()> {
    let mut limits = Limits::default();
    (limits.input_bytes, limits.stream_bytes, limits.frames) = (1 << 20, 1 << 20, 24);
    (limits.frame_pixels, limits.total_pixels, limits.output_pixels) = (1 << 20, 1 << 20, 1 << 20);
    (limits.output_bytes, limits.carve_work) = (1 << 20, 1 << 20);
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    let builder = Engine::builder().devices([0, 2]).all_devices().threads(1).thread_pool(pool);
    let builder = builder.expected_jobs(2, 1).model_dir("models").host_memory(64 << 20);
    let engine = builder.backend(Backend::Cpu).limits(limits).build()?;
    engine.warm_up()?;
    engine.health()?;
    engine.trim();
    let _shares = (engine.try_reserve(9), engine.job(ROCKET).reservation());
    assert_eq!((engine.host_memory().in_use, engine.memory().device.in_use), (9, 0));
    assert!(engine.gpus().is_empty());
    let _ = [Backend::Auto, Backend::Cuda];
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
    use ErrorKind::*;
    let _ = [BadInput, BadOptions, Limit, Cancelled, TimedOut, OutOfMemory, NoDevice, Device];
    let _ = ([DeviceLost, Internal], WarningKind::GpuFailed);
    let broken = std::io::ErrorKind::BrokenPipe;
    let error =
        Engine::new().job(ORBIT).for_each(Format::Rgba, |_, _| Err(broken.into())).unwrap_err();
    assert!(error.kind() == Io(broken) && std::error::Error::source(&error).is_some());
}
