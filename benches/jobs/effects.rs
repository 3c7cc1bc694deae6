//! What effects, margins and text add to a job on a photo.

use frameseam::{
    Color, Composite, Effects, Encoding, Engine, Fit, Format, Gravity, Operation, Text,
};

use crate::photos::{SIDE, check, from_many_threads, rate};
use crate::{Bench, Result, row};

pub fn run(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    thumbnails(bench, name, file)?;
    let none = Effects::new();
    let colours = none.brightness(1.1).contrast(1.2).saturation(0.8).hue(20.0);
    for (job, stage, effects) in [
        ("blur 1", "blur", none.blur(1.0)),
        ("blur 10", "blur", none.blur(10.0)),
        ("blur 100", "blur", none.blur(100.0)),
        ("blur 1000", "blur", none.blur(1000.0)),
        ("sharpen 1", "sharpen", none.sharpen(1.0)),
        ("pixelate 16", "resize", none.pixelate(16)),
        ("one colour effect", "recolor", none.hue(20.0)),
        ("four colour effects", "recolor", colours),
    ] {
        let run = |engine: &Engine| engine.job(file).then(effects).timed(true).encode(Format::Jpeg);
        if run(&bench.engine)?.value != run(&bench.oracle)?.value {
            return Err("a result differs from the CPU backend's".into());
        }
        let mut times = Vec::new();
        for _ in 0..5 {
            times.extend(
                run(&bench.engine)?.timings.iter().filter(|it| it.0 == stage).map(|it| it.1),
            );
        }
        times.sort();
        row(name, &format!("{job}, at full size"), times[times.len() / 2], "the stage alone");
    }
    Ok(())
}

fn thumbnails(bench: &Bench, name: &str, file: &[u8]) -> Result<()> {
    let plain = Composite::new().width(SIDE).height(SIDE).fit(Fit::Cover);
    let sharpened = plain.clone().effects(Effects::new().sharpen(0.5));
    let finished =
        sharpened.radius(24).pad(16, 16, 16, 16).background(Color::rgba(255, 255, 255, 255));
    let caption = Text::new("A caption of a few words").gravity(Gravity::South);
    let jobs: [(&str, Vec<Operation>); 5] = [
        ("plain", vec![plain.clone().into()]),
        ("sharpened, rounded, padded", vec![finished.into()]),
        ("blurred", vec![plain.clone().effects(Effects::new().blur(8.0)).into()]),
        ("captioned", vec![plain.clone().into(), caption.into()]),
        ("in linear light", vec![plain.linear_light(true).into()]),
    ];
    let jpeg = Encoding::new(Format::Jpeg).quality(80);
    for (job, operations) in jobs {
        let run = |engine: &Engine| engine.job(file).then_all(operations.clone()).encode(jpeg);
        let time = bench.verified(|engine| Ok(run(engine)?.value))?;
        let expected = run(&bench.oracle)?.value;
        let each = from_many_threads(|| check(run(&bench.engine), &expected))?;
        row(name, &format!("thumbnail, {job}"), time, &rate(each));
    }
    Ok(())
}
