//! A PNG of one picture.

use super::compress::compress;
use super::file;
use super::palette::{self, Subject};
use super::samples::Samples;
use crate::backend::params::{SEEN_ALPHA, SEEN_COLOUR};
use crate::backend::{Alpha, Backend, Drawing, Frames, Scanlines, Survey};
use crate::encode::Encoding;
use crate::encode::metadata::OutputMetadata;
use crate::pixels::{Channels, ColorInfo, Depth};
use crate::runtime::Result;

/// One way to store a picture.
struct Form {
    samples: Samples,
    is_filtered: bool,
    /// It is tried only if an earlier form has shown the picture to be no photo.
    is_for_graphics: bool,
}

/// Photos seldom shrink this many times. Text and drawings do, and are often smaller unfiltered.
const GRAPHICS_RATIO: usize = 5;

pub(in crate::encode) fn still<B: Backend>(
    backend: &B,
    frame: &B::Frames,
    encoding: &Encoding,
    metadata: &OutputMetadata,
) -> Result<Vec<u8>> {
    let survey = |frame: &B::Frames| backend.stage("find colours", || backend.survey_pixels(frame));
    let mut frame = if encoding.colors.is_some() { backend.narrow(frame)? } else { frame.clone() };
    let mut found = survey(&frame)?;
    if let Some(max) = encoding.colors
        && found.colours.as_ref().is_none_or(|colours| colours.len() > max.into())
    {
        frame = reduced(backend, &frame, &found, max, encoding)?;
        found = survey(&frame)?;
    }

    let mut smallest = Vec::new();
    for form in forms(&found, &metadata.color, frame.depth(), encoding) {
        let size = frame.shape();
        let raw_bytes = form.samples.layout.row_bytes(size.width) * size.height as usize;
        if form.is_for_graphics && smallest.len() * GRAPHICS_RATIO > raw_bytes {
            continue;
        }
        let file = backend.stage("encode", || in_form(backend, &frame, &form, metadata))?;
        if smallest.is_empty() || file.len() < smallest.len() {
            smallest = file;
        }
    }
    Ok(smallest)
}

/// With at most `max` colours.
fn reduced<B: Backend>(
    backend: &B,
    frame: &B::Frames,
    survey: &Survey,
    max: u16,
    encoding: &Encoding,
) -> Result<B::Frames> {
    let reduction = backend.stage("palettes", || {
        let mut sample = backend.new_sample()?;
        let whole = Drawing::in_turn(frame, &mut None, Alpha::Perceived);
        backend.add_to_sample(&mut sample, &whole)?;
        palette::fit(
            backend,
            &Subject { survey, sample: &sample, is_animation: false },
            max,
            encoding,
        )
    })?;
    backend.stage("map to palette", || match encoding.no_dither {
        true => backend.reduce_frames(frame, None, &reduction),
        false => backend.diffuse_errors(frame, &reduction),
    })
}

/// Those that may give the smallest file. It keeps the channels that its input had, unless the job
/// has filled others or a palette will do.
fn forms(survey: &Survey, color: &ColorInfo, depth: Depth, encoding: &Encoding) -> Vec<Form> {
    let is_grey = color.may_be_grey() && !survey.has(SEEN_COLOUR);
    let has_alpha = !color.no_alpha || survey.has(SEEN_ALPHA);
    let direct = |is_filtered: bool| Form {
        samples: Samples::direct(is_grey, has_alpha, depth),
        is_filtered,
        is_for_graphics: !is_filtered,
    };
    let Some(colours) = &survey.colours else { return vec![direct(true), direct(false)] };

    let wants_palette = color.indexed || encoding.colors.is_some();
    // A profile for grey cannot describe a palette.
    let has_grey_profile = color.space.channels() == Some(Channels::Grey);
    if is_grey && (has_grey_profile || !wants_palette) {
        let shallow = Samples::shallow_grey(colours).filter(|_| !has_alpha);
        return match shallow {
            Some(samples) => {
                vec![Form { samples, is_filtered: false, is_for_graphics: false }, direct(true)]
            }
            None => vec![direct(true), direct(false)],
        };
    }
    let indexed = |is_filtered: bool| Form {
        samples: Samples::indexed(colours),
        is_filtered,
        is_for_graphics: false,
    };
    let mut forms = vec![indexed(false), indexed(true)];
    // In a tiny picture, the palette itself may take more than it saves.
    forms.extend((!wants_palette).then(|| direct(true)));
    forms
}

fn in_form<B: Backend>(
    backend: &B,
    frame: &B::Frames,
    &Form { ref samples, is_filtered, .. }: &Form,
    metadata: &OutputMetadata,
) -> Result<Vec<u8>> {
    /// For the rest of a chunk, and the last chunk.
    const FRAMING_BYTES: usize = 24;
    let size = frame.shape();
    let mut out = Vec::new();
    file::start(&mut out, size, samples, metadata)?;
    let rect = size.rect();
    let picture =
        Scanlines { frame: frame.clone(), before: None, rect, has_row_above: false, is_filtered };
    compress(backend, &[picture], &samples.layout, &mut |piece| {
        // A large file that doubled its room would take much more than it needs.
        out.reserve_exact(piece.bytes.len() + FRAMING_BYTES);
        Ok(file::chunk(&mut out, b"IDAT", &[piece.bytes])?)
    })?;
    file::end(&mut out)?;
    Ok(out)
}
