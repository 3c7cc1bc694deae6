//! `format=auto`: a small file that the client can show.
//!
//! Photos are coded lossily, whatever they came as. Graphics are coded without loss, which keeps
//! their edges clean and is mostly smaller too. What a GIF could hold is also made as one, and the
//! smaller file is sent.

use std::time::Duration;

use super::accept::{Accept, Needs};
use super::picture::{self, Picture};
use super::recipe::Recipe;
use super::worker::Worker;
use crate::serve::refusal::{Kind, Result};
use crate::{Composite, Encoding, Filter, Fit, Format, Frame, Info, Job, Retime};

/// The rows and the frames that are looked at, to tell a photo from a graphic.
const SAMPLED_ROWS: u32 = 64;
const SAMPLED_FRAMES: usize = 4;
/// Neighbours that differ by up to this many levels are shading or grain. A larger step is an edge.
const SHADING_LEVELS: u8 = 32;
/// In a photo, at least `1 / PHOTO_SHARE` of the pairs of neighbours differ in that way.
const PHOTO_SHARE: usize = 5;
const SHORTEST_GIF_DELAY: Duration = Duration::from_millis(20);

/// `start` begins a job on the input, as often as it is asked to.
pub(super) fn reply<'a, R>(
    recipe: &Recipe,
    worker: &mut Worker,
    accept: &Accept,
    start: impl Fn() -> Job<'a, R>,
) -> Result<Picture> {
    let job = || recipe.request.apply(start());
    let input = worker.with_deadline(start()).info()?;
    let result = worker.with_deadline(job()).dry_run()?;
    let is_animation = result.frames != 1 && !recipe.answer.sheet;
    let is_lossless = recipe.request.changes("lossless");
    let is_photo = !is_lossless
        && (recipe.request.changes("quality")
            || input.is_lossy
            || looks_like_a_photo(&input, recipe, worker, &start)?);
    let adds_transparency = recipe.request.adds_transparency();
    let needs = Needs {
        longest_side: result.width.max(result.height),
        is_animation,
        is_photo,
        is_opaque: !input.has_alpha && !adds_transparency,
        is_lossless,
        is_apng: input.format == "apng",
    };
    // Many a PNG has an alpha channel and makes no use of it. That matters only where a JPEG would be sent.
    let if_opaque = accept.choose(Needs { is_opaque: true, ..needs })?;
    let format = match accept.choose(needs)? {
        usual if adds_transparency || usual == if_opaque || if_opaque != Format::Jpeg => usual,
        _ if has_only_opaque_pixels(recipe, worker, &start)? => if_opaque,
        usual => usual,
    };
    let mut settings = recipe.request.encoding(format);
    if is_photo {
        settings = settings.with_quality_of_any_format();
    }
    let direct = |worker: &mut Worker| picture::reply(recipe, worker, job, settings);

    let suits_gif = input.format == "gif" || is_animation && could_have_been_a_gif(&input);
    if format == Format::Gif || !suits_gif || is_lossless || recipe.request.changes("keep_metadata")
    {
        return direct(worker);
    }
    let gif = match picture::reply(recipe, worker, job, recipe.request.encoding(Format::Gif)) {
        // It may be that only the other format can keep to a byte budget.
        Err(refusal) if refusal.kind == Kind::BAD_OPTIONS => return direct(worker),
        gif => gif?,
    };
    let size = |picture: &Picture| picture.reply.file().len();
    if is_photo {
        let lossy = direct(worker)?;
        if size(&lossy) <= size(&gif) {
            return Ok(lossy);
        }
    }
    if accept.takes(Format::Gif) && (is_photo || format != Format::WebP) {
        return Ok(gif);
    }
    // Straight from the resize, the frames would have many more shades, and be several times as large.
    let engine = worker.engine.clone();
    let copy = picture::file(worker, || engine.job(gif.reply.file()), Encoding::new(format))?;
    match size(&copy) <= size(&gif) {
        false if accept.takes(Format::Gif) => Ok(gif),
        false if recipe.request.changes("max_bytes") => direct(worker),
        _ => Ok(Picture { reply: gif.reply.with_file_of(copy.reply), format }),
    }
}

/// A GIF would spoil soft edges and drop quick frames. It is never the smaller for a lossy input.
fn could_have_been_a_gif(input: &Info) -> bool {
    let is_slow_enough = input.delays.iter().all(|&delay| delay >= SHORTEST_GIF_DELAY);
    is_slow_enough && !input.is_lossy && !input.has_alpha
}

fn has_only_opaque_pixels<'a, R>(
    recipe: &Recipe,
    worker: &mut Worker,
    start: impl Fn() -> Job<'a, R>,
) -> Result<bool> {
    let mut is_opaque = true;
    let job = worker.admit(|| start().decoding(recipe.request.decoding.clone()), Format::Rgba)?;
    job.for_each(Format::Rgba, |_, pixels| {
        is_opaque &= pixels.as_chunks().0.iter().all(|&[_, _, _, alpha]| alpha == u8::MAX);
        Ok(())
    })?;
    Ok(is_opaque)
}

/// Goes by a few whole rows, since scaling a row would turn its edges into shading.
fn looks_like_a_photo<'a, R>(
    input: &Info,
    recipe: &Recipe,
    worker: &mut Worker,
    start: impl Fn() -> Job<'a, R>,
) -> Result<bool> {
    let rows = Composite::new().width(input.width).height(input.height.min(SAMPLED_ROWS));
    let rows = rows.fit(Fit::Fill).filter(Filter::Nearest);
    let frames = Retime::new().sample(input.delays.len().min(SAMPLED_FRAMES));
    let sample =
        || start().decoding(recipe.request.decoding.clone()).then(rows.clone()).then(frames);
    let frames = worker.admit(sample, Format::Rgba)?.frames()?.value;
    Ok(has_much_shading(&frames))
}

fn has_much_shading(frames: &[Frame]) -> bool {
    let mut pairs = 0;
    let mut shaded = 0;
    for row in
        frames.iter().flat_map(|frame| frame.pixels.as_chunks::<4>().0.chunks(frame.width as usize))
    {
        for pair in row.windows(2).filter(|pair| pair[0][3] > 0 && pair[1][3] > 0) {
            let step = (0..3).map(|c| pair[0][c].abs_diff(pair[1][c])).fold(0, u8::max);
            pairs += 1;
            shaded += usize::from((1..=SHADING_LEVELS).contains(&step));
        }
    }
    shaded * PHOTO_SHARE > pairs
}
