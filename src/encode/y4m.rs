//! YUV4MPEG2: 4:4:4, BT.601 in the limited range. Frames repeat to keep a steady rate.

use std::io::Write;

use super::in_parallel;
use crate::backend::Backend;
use crate::cpu::pixel::channel;
use crate::job::Producer;
use crate::model::{Encoding, Picture, Result, Rows, Shape, Timeline};

/// Each plane's weights of red, green and blue in 65536ths, and its offset.
const PLANES: [([i32; 3], i32); 3] = [
    ([16_829, 33_039, 6_416], 16),
    ([-9_714, -19_070, 28_784], 128),
    ([28_784, -24_103, -4_681], 128),
];

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Frames a second, as a fraction.
fn rate(timeline: &Timeline, encoding: &Encoding) -> (u64, u64) {
    let (frames, seconds) = match encoding.fps {
        Some(rate) => ((rate * 1000.0).round() as u64, 1000),
        None => {
            let micros = timeline
                .delays
                .iter()
                .map(|delay| delay.played.as_micros().min(1_000_000_000) as u64);
            (1_000_000, micros.fold(0, gcd).max(10_000))
        }
    };
    (frames / gcd(frames, seconds), seconds / gcd(frames, seconds))
}

fn header(shape: Shape, (frames, seconds): (u64, u64)) -> Vec<u8> {
    format!(
        "YUV4MPEG2 W{} H{} F{frames}:{seconds} Ip A1:1 C444 XCOLORRANGE=LIMITED\n",
        shape.width, shape.height
    )
    .into_bytes()
}

fn convert(rows: &dyn Rows, frame: usize, encoding: &Encoding) -> Vec<u8> {
    let mut picture = rows.picture(frame);
    super::still::flatten(&mut picture, encoding);
    let mut out = b"FRAME\n".to_vec();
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

pub(super) fn still(picture: &Picture, encoding: &Encoding) -> Vec<u8> {
    [header(picture.shape, rate(&Timeline::still(), encoding)), convert(picture, 0, encoding)]
        .concat()
}

pub(super) fn write<B: Backend>(
    producer: &mut Producer<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let (watch, encoding, rate) =
        (producer.backend.watch(), *encoding, rate(&producer.timeline, encoding));
    let mut repeats = producer.timeline.ticks(rate.0 as f64 / rate.1 as f64);
    let total = repeats.iter().fold(0u64, |total, &count| total.saturating_add(count));
    repeats[0] += u64::from(total == 0);
    producer
        .limits
        .check_total("the video", total.saturating_mul(producer.shape.pixels() as u64))?;
    out.write_all(&header(producer.shape, rate))?;
    producer.download(|rows, first| {
        let encode = move |rows: &dyn Rows, frame: usize| Ok(convert(rows, frame, &encoding));
        in_parallel(watch, &rows, encode, |frame, planes| {
            (0..repeats[first + frame])
                .try_for_each(|_| watch.check().and_then(|()| Ok(out.write_all(&planes)?)))
        })
    })
}
