//! Smart thumbnails, from a JPEG's bytes to a JPEG's bytes.

use frameseam::{
    Composite, Encoding, Engine, Fit, Format, Gravity, Method, Operation, Seamcarve, Subjects,
};

use crate::photos::{CALLERS, SIDE, check, from_many_threads, rate, stages};
use crate::{Bench, Result, row};

pub fn run(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    let jpeg = Encoding::new(Format::Jpeg).quality(80);
    let carve = Seamcarve::new().width(SIDE).height(SIDE);
    let smart = carve.clone().method(Method::Smart);
    let crop = Composite::new().width(SIDE).height(SIDE).fit(Fit::Cover).gravity(Gravity::Smart);
    let mut jobs: Vec<(&str, Operation)> = vec![
        ("smart thumbnail", smart.clone().into()),
        ("smart crop", crop.into()),
        ("by seams, protected", carve.scale_first(true).protect_auto(true).into()),
    ];
    match frameseam::download_dinov2(|_, _| ()) {
        Ok(_) => jobs.push(("smart by DINOv2", smart.subjects(Subjects::Dinov2).into())),
        Err(error) => eprintln!("without DINOv2: {error}"),
    }
    for (label, operation) in jobs {
        let job = |engine: &Engine| engine.job(file).then(operation.clone());
        let time = bench.verified(|engine| Ok(job(engine).encode(jpeg)?.value))?;
        row(name, label, time, &stages(job(&bench.engine).timed(true).encode(jpeg)?));

        let expected = job(&bench.oracle).encode(jpeg)?.value;
        let each = from_many_threads(|| check(job(&bench.engine).encode(jpeg), &expected))?;
        row(name, &format!("{label}, from {CALLERS} threads"), each, &rate(each));
    }
    Ok(())
}
