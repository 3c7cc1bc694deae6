//! Any still to a smaller JPEG, from bytes to bytes.

use frameseam::{Composite, Encoding, Engine, Format};

use crate::photos::{CALLERS, check, from_many_threads, rate, stages};
use crate::{Bench, Result, median, row};

/// `benches/vips-peers` has the same widths and quality.
pub fn run(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    let width = if bench.oracle.info(file)?.width > 3000 { 400 } else { 800 };
    let options = Composite::new().width(width);
    let jpeg = Encoding::new(Format::Jpeg).quality(80);
    bench.engine.warm_up()?;
    conversion(bench, name, &format!("to JPEG of width {width}"), file, &options, jpeg)
}

/// Times one job alone, from many threads, and on the backend that `auto` takes.
pub fn conversion(
    bench: &Bench,
    name: &str,
    job: &str,
    file: &[u8],
    options: &Composite,
    encoding: Encoding,
) -> Result<()> {
    let convert = |engine: &Engine| engine.composite(file, options).encode(encoding);
    let expected = convert(&bench.oracle)?.value;
    let time = bench.verified(|engine| Ok(convert(engine)?.value))?;
    let timed = stages(bench.engine.composite(file, options).timed(true).encode(encoding)?);
    row(name, job, time, &format!("{} bytes; {timed}", expected.len()));
    let each = from_many_threads(|| check(convert(&bench.engine), &expected))?;
    row(name, &format!("{job}, from {CALLERS} threads"), each, &rate(each));
    if bench.on_gpu {
        let auto = Engine::builder().expected_jobs(usize::MAX, 1).build()?;
        let cpu = median(|| Ok(convert(&bench.oracle)?))?;
        let note = format!("{cpu:.2?} on cpu; auto takes {}", convert(&auto)?.backend);
        row(name, &format!("{job}, by auto"), median(|| Ok(convert(&auto)?))?, &note);
    }
    Ok(())
}
