//! Times the Rust calls that `benches/python` sets Python's against.
//!
//! It takes a backend and a file. For each line that it reads, it repeats the call of that name,
//! and prints the median in microseconds.

use std::time::Instant;

use frameseam::{Backend, Clips, ColorMode, Composite, Engine, Format};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [backend, path] = &arguments[..] else {
        return Err("expected a backend and a file".into());
    };
    let backend: Backend = backend.parse()?;
    let engine = Engine::builder().backend(backend).build()?;
    let file = std::fs::read(path)?;
    let job = || engine.job(&file).color(ColorMode::Srgb);
    let half = Composite::new().width(frameseam::Length::Percent(50.0));
    let form = Clips::new(8, 32, 32);
    let call = |name: &str| match (name, backend) {
        ("encode", _) => job().then(half.clone()).encode(Format::Gif).map(drop),
        ("frames", Backend::Cuda) => job().device_frames().map(drop),
        ("frames", _) => job().packed_frames().map(drop),
        (_, Backend::Cuda) => engine.device_clips([job()], &form).map(drop),
        _ => engine.clips([job()], &form, &mut vec![0; form.bytes()]).map(drop),
    };
    for line in std::io::stdin().lines() {
        let line = line?;
        let (name, count) = line.split_once(' ').ok_or("expected a name and a count")?;
        let mut times = Vec::new();
        for _ in 0..count.parse::<usize>()? {
            let start = Instant::now();
            call(name)?;
            times.push(start.elapsed());
        }
        times.sort();
        println!("{}", times[times.len() / 2].as_secs_f64() * 1e6);
    }
    Ok(())
}
