//! YUV4MPEG2: 4:4:4, BT.601 in the limited range. Frames repeat to keep a steady rate.

use std::io::Write;

use super::labels::background;
use super::{flush_if, in_parallel};
use crate::backend::Backend;
use crate::cpu::pixel::{channel, over};
use crate::model::{Clock, ColorInfo, Delay, Encoding, Rate, Result, Rows, Shape, within};
use crate::stream::{HostBatch, Output, Timing};

/// Each plane's weights of red, green and blue in 65536ths, and its offset.
const PLANES: [([i32; 3], i32); 3] = [
    ([16_829, 33_039, 6_416], 16),
    ([-9_714, -19_070, 28_784], 128),
    ([28_784, -24_103, -4_681], 128),
];

fn rate(timing: &Timing, encoding: &Encoding) -> Rate {
    match (encoding.fps, timing) {
        (Some(fps), _) => Rate::of(fps.0),
        (None, Timing::Even(rate, _) | Timing::Steady(rate)) => *rate,
        (None, Timing::Listed(delays)) => Rate::fitting(delays),
    }
}

fn first_line(shape: Shape, Rate { frames, seconds }: Rate) -> Vec<u8> {
    format!(
        "YUV4MPEG2 W{} H{} F{frames}:{seconds} Ip A1:1 C444 XCOLORRANGE=LIMITED\n",
        shape.width, shape.height
    )
    .into_bytes()
}

fn convert(rows: &dyn Rows, frame: usize, encoding: &Encoding) -> Vec<u8> {
    let mut picture = rows.picture(frame);
    let below = background(encoding, &ColorInfo::default());
    picture.pixels.iter_mut().for_each(|pixel| *pixel = over(*pixel, below));
    let mut out = b"FRAME\n".to_vec();
    out.reserve_exact(PLANES.len() * picture.pixels.len());
    for (weights, offset) in PLANES {
        let sum = |pixel: u32| {
            (0..3).map(|c| weights[c as usize] * channel(pixel, c) as i32).sum::<i32>()
        };
        out.extend(
            picture.pixels.iter().map(|&pixel| (offset + ((sum(pixel) + 32_768) >> 16)) as u8),
        );
    }
    out
}

pub(super) fn still(rows: &dyn Rows, frame: usize, encoding: &Encoding) -> Vec<u8> {
    let rate = rate(&Timing::Listed([Delay::DEFAULT].into()), encoding);
    [first_line(rows.shape(), rate), convert(rows, frame, encoding)].concat()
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
    out.write_all(&first_line(header.size, rate))?;

    let live = header.is_live();
    let keeps_its_rate = header.rate().is_some() && encoding.fps.is_none();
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
