//! Inputs for when none is given.

use frameseam::{Composite, Engine, Fit, Format, Input};

use crate::Result;

/// The sample photo at four sizes, with grain so that enlarging leaves no flat areas, and a pan.
pub fn generated(engine: &Engine) -> Result<Vec<(String, Vec<u8>)>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut photo = |width: u32, height: u32| -> Result<Vec<u8>> {
        let options = Composite::new().width(width).height(height).fit(Fit::Cover);
        let job = engine.composite(include_bytes!("../../samples/rocket.jpg"), &options);
        let mut pixels = job.encode(Format::Rgba)?.value;
        for pixel in pixels.chunks_mut(4) {
            pixel[..3].iter_mut().for_each(|level| *level = level.saturating_add(random.u8(..6)));
        }
        Ok(pixels)
    };
    let encode = |input: Input<'_>, format: Format| {
        engine.composite(input, &Composite::new()).encode(format)
    };
    let mut files = Vec::new();
    for (width, height) in [(256, 128), (1024, 1024), (1920, 1080), (3840, 2160)] {
        let file = encode(Input::rgba(width, height, &photo(width, height)?), Format::Jpeg)?.value;
        files.push((format!("generated {width}x{height}"), file));
    }
    let wide = photo(1040, 560)?;
    let line =
        |frame: usize, y: usize| &wide[4 * ((2 * frame + y) * 1040 + 4 * frame)..][..4 * 640];
    let pan: Vec<&[u8]> =
        (0..100).flat_map(|frame| (0..360).map(move |y| line(frame, y))).collect();
    files.push((
        "generated pan".into(),
        encode(Input::rgba(640, 360, &pan.concat()), Format::Gif)?.value,
    ));
    Ok(files)
}
