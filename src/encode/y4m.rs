//! YUV4MPEG2, in the limited range. Frames repeat to keep a steady rate.

use std::io::Write;

use super::labels::background;
use super::{flush_if, in_parallel};
use crate::backend::Backend;
use crate::cpu::pixel::{channel, compose, over};
use crate::model::{
    Clock, ColorInfo, ColorMatrix, Delay, Encoding, Picture, Rate, Result, Rows, Shape,
    Subsampling, within,
};
use crate::stream::{HostBatch, Output, Timing};

/// How a plane's samples follow from pixels.
struct Plane {
    /// Of red, green and blue, in 65536ths.
    weights: [i32; 3],
    offset: i32,
}

impl Plane {
    fn all(matrix: ColorMatrix) -> [Self; 3] {
        let [red, blue] = matrix.shares();
        let weight = |share: f64, levels: f64| (share * levels / 255.0 * 65_536.0).round() as i32;
        let luma = [red, 1.0 - red - blue, blue].map(|share| weight(share, 219.0));
        // Grey has no chroma, so these weights add up to 0.
        let chroma = |red: f64, blue: f64| {
            let [red, blue] = [red, blue].map(|share| weight(share / 2.0, 224.0));
            Self { weights: [red, -red - blue, blue], offset: 128 }
        };
        [
            Self { weights: luma, offset: 16 },
            chroma(-red / (1.0 - blue), 1.0),
            chroma(1.0, -blue / (1.0 - red)),
        ]
    }

    fn append(&self, picture: &Picture, out: &mut Vec<u8>) {
        let Self { weights, offset } = *self;
        let sum = |pixel: u32| {
            (0..3).map(|c| weights[c as usize] * channel(pixel, c) as i32).sum::<i32>()
        };
        out.extend(
            picture.pixels.iter().map(|&pixel| (offset + ((sum(pixel) + 32_768) >> 16)) as u8),
        );
    }
}

fn rate(timing: &Timing, encoding: &Encoding) -> Rate {
    match (encoding.y4m_rate(), timing) {
        (Some(rate), _) => rate,
        (None, Timing::Even(rate, _) | Timing::Steady(rate)) => *rate,
        (None, Timing::Listed(delays)) => Rate::fitting(delays),
    }
}

fn is_subsampled(encoding: &Encoding) -> bool {
    encoding.subsampling == Some(Subsampling::Quarter)
}

fn first_line(shape: Shape, Rate { frames, seconds }: Rate, encoding: &Encoding) -> Vec<u8> {
    let Shape { width, height, .. } = shape;
    let kind = if is_subsampled(encoding) { "420jpeg" } else { "444" };
    let matrix = match encoding.color_matrix {
        ColorMatrix::Bt601 => String::new(),
        other => format!(" {}{other}", ColorMatrix::TAG).to_uppercase(),
    };
    format!("YUV4MPEG2 W{width} H{height} F{frames}:{seconds} Ip A1:1 C{kind} XCOLORRANGE=LIMITED{matrix}\n")
        .into_bytes()
}

/// The mean of each 2x2 pixels.
fn halved(picture: &Picture) -> Picture {
    let Shape { width, height, .. } = picture.shape;
    let mut half = Picture::blank(Shape::still(width.div_ceil(2), height.div_ceil(2)));
    for y in 0..half.shape.height as usize {
        let [upper, lower] = [2 * y, 2 * y + 1].map(|y| picture.line(y.min(height as usize - 1)));
        for (mean, (upper, lower)) in
            half.line_mut(y).iter_mut().zip(upper.chunks(2).zip(lower.chunks(2)))
        {
            let four = [upper[0], upper[upper.len() - 1], lower[0], lower[lower.len() - 1]];
            *mean =
                compose(|c| (four.iter().map(|&pixel| channel(pixel, c)).sum::<u32>() + 2) / 4, 0);
        }
    }
    half
}

fn convert(rows: &dyn Rows, frame: usize, encoding: &Encoding) -> Vec<u8> {
    let mut picture = rows.picture(frame);
    let below = background(encoding, &ColorInfo::default());
    picture.pixels.iter_mut().for_each(|pixel| *pixel = over(*pixel, below));
    let half = is_subsampled(encoding).then(|| halved(&picture));
    let colours = half.as_ref().unwrap_or(&picture);
    let mut out = b"FRAME\n".to_vec();
    out.reserve_exact(picture.pixels.len() + 2 * colours.pixels.len());
    for (plane, source) in
        Plane::all(encoding.color_matrix).iter().zip([&picture, colours, colours])
    {
        plane.append(source, &mut out);
    }
    out
}

pub(super) fn still(rows: &dyn Rows, frame: usize, encoding: &Encoding) -> Vec<u8> {
    let rate = rate(&Timing::Listed([Delay::DEFAULT].into()), encoding);
    [first_line(rows.shape(), rate, encoding), convert(rows, frame, encoding)].concat()
}

pub(super) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let backend = output.backend.clone();
    let watch = backend.watch();
    let header = output.header().clone();
    let limits = output.limits;
    let check = |frames: u64| {
        let subject = || "with frames repeated to keep its rate, the video has at least".into();
        within(frames, limits.frames, "frames", subject)?;
        limits.check_total("the video", frames.saturating_mul(header.size.pixels() as u64))
    };
    let rate = rate(&header.timing, encoding);
    if let Timing::Listed(delays) = &header.timing {
        let mut clock = Clock::new(rate.per_second());
        check(delays.iter().map(|&delay| clock.ticks(delay)).fold(0, u64::saturating_add))?;
    }
    out.write_all(&first_line(header.size, rate, encoding))?;

    let live = header.is_live();
    let keeps_its_rate = header.rate().is_some() && encoding.y4m_rate().is_none();
    let mut clock = Clock::new(rate.per_second());
    let mut written: u64 = 0;
    // The first frame, for as long as it may be that none lasts long enough to be written.
    let mut stand_in = None;
    let encoding = *encoding;
    let encode = move |rows: &dyn Rows, frame: usize| Ok(convert(rows, frame, &encoding));
    output.download(|HostBatch { rows, delays, .. }| {
        in_parallel(watch, &rows, encode, |frame, planes| {
            let repeats = if keeps_its_rate { 1 } else { clock.ticks(delays[frame]) };
            written = written.saturating_add(repeats);
            check(written)?;
            for _ in 0..repeats {
                watch.check()?;
                out.write_all(&planes)?;
            }
            stand_in = (written == 0).then(|| stand_in.take().unwrap_or(planes));
            Ok(())
        })?;
        flush_if(live, out)
    })?;
    Ok(out.write_all(&stand_in.unwrap_or_default())?)
}
