//! Photos and animations to lossy WebP, from bytes to bytes.

use frameseam::{Composite, Encoding, Engine, Format};

use crate::photos::{CALLERS, check, from_many_threads, rate, stages};
use crate::{Bench, Result, median, row};

/// `benches/vips-peers` has the same widths and qualities.
pub fn run(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    let info = bench.oracle.info(file)?;
    let (mut widths, quality) =
        if info.delays.len() == 1 { (vec![400, 800, 1200], 80) } else { (vec![320], 75) };
    widths.iter_mut().for_each(|width| *width = info.width.min(*width));
    widths.dedup();
    let webp = Encoding::new(Format::WebP).quality(quality);
    for width in widths {
        let options = Composite::new().width(width);
        let convert = |engine: &Engine| engine.composite(file, &options).encode(webp);
        let expected = convert(&bench.oracle)?.value;
        let job = format!("to WebP of width {width}");
        let time = bench.verified(|engine| Ok(convert(engine)?.value))?;
        let timed = stages(bench.engine.composite(file, &options).timed(true).encode(webp)?);
        row(name, &job, time, &format!("{} bytes; {timed}", expected.len()));
        let each = from_many_threads(|| check(convert(&bench.engine), &expected))?;
        row(name, &format!("{job}, from {CALLERS} threads"), each, &rate(each));
        if bench.on_gpu {
            let auto = Engine::builder().expected_jobs(usize::MAX, 1).build()?;
            let cpu = median(|| Ok(convert(&bench.oracle)?))?;
            let note = format!("{cpu:.2?} on cpu; auto takes {}", convert(&auto)?.backend);
            row(name, &format!("{job}, by auto"), median(|| Ok(convert(&auto)?))?, &note);
        }
    }
    Ok(())
}
