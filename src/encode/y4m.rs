//! YUV4MPEG2, in the limited range. Frames repeat to keep a steady rate.

use std::io::Write;

use super::metadata::background;
use super::still::HostEncoder;
use super::{flush_if, in_parallel};
use crate::backend::Backend;
use crate::cpu::yuv_write::{Chroma, Conversion};
use crate::encode::Encoding;
use crate::options::{ColorMatrix, Subsampling};
use crate::pixels::{Clock, ColorInfo, Delay, Rate, Rows, Shape};
use crate::runtime::{Result, Runtime, WarningKind};
use crate::stream::{HostBatch, Output, Timing};

fn rate(timing: &Timing, encoding: &Encoding) -> Rate {
    match (encoding.rate(), timing) {
        (Some(rate), _) => rate,
        (None, Timing::Even(rate, _) | Timing::Steady(rate) | Timing::Counted(rate, _)) => *rate,
        (None, Timing::Listed(delays)) => Rate::fitting(delays),
    }
}

fn is_subsampled(encoding: &Encoding) -> bool {
    encoding.subsampling == Some(Subsampling::Quarter)
}

fn first_line(shape: Shape, Rate { frames, seconds }: Rate, encoding: &Encoding) -> Vec<u8> {
    let Shape { width, height, .. } = shape;
    let kind = if is_subsampled(encoding) { "420jpeg" } else { "444" };
    let matrix =
        format!("{}{}", ColorMatrix::TAG, encoding.color_matrix.unwrap_or_default()).to_uppercase();
    format!("YUV4MPEG2 W{width} H{height} F{frames}:{seconds} Ip A1:1 C{kind} XCOLORRANGE=LIMITED {matrix}\n")
        .into_bytes()
}

fn convert(
    rows: &dyn Rows,
    frame: usize,
    encoding: &Encoding,
    runtime: &Runtime<'_>,
) -> Result<Vec<u8>> {
    let conversion = Conversion {
        matrix: encoding.color_matrix.unwrap_or_default(),
        chroma: if is_subsampled(encoding) { Chroma::Halved } else { Chroma::Full },
        below: Some(background(encoding, &ColorInfo::default())),
    };
    conversion.planes(b"FRAME\n", rows, frame, runtime)
}

pub(super) fn still(encoder: &HostEncoder, rows: &dyn Rows, frame: usize) -> Result<Vec<u8>> {
    let HostEncoder { encoding, runtime, .. } = encoder;
    let rate = rate(&Timing::Listed([Delay::DEFAULT].into()), encoding);
    Ok([first_line(rows.shape(), rate, encoding), convert(rows, frame, encoding, runtime)?]
        .concat())
}

pub(super) fn write<B: Backend>(
    output: &mut Output<'_, B>,
    encoding: &Encoding,
    out: &mut dyn Write,
) -> Result<()> {
    let backend = output.backend.clone();
    let runtime = backend.runtime();
    let header = output.header().clone();
    let limits = output.limits;
    let encoding =
        &Encoding { color_matrix: encoding.color_matrix.or(header.assumed_matrix), ..*encoding };
    let check = |frames: u64| {
        limits.check_frames("with frames repeated to keep its rate, the video", frames)?;
        limits.check_total("the video", frames.saturating_mul(header.size.pixels() as u64))
    };
    let rate = rate(&header.timing, encoding);
    let keeps_its_rate = header.is_steady() && encoding.rate().is_none();
    if let Some(delays) = header.all_delays().filter(|_| !keeps_its_rate) {
        let mut clock = Clock::new(rate.per_second());
        check(delays.iter().map(|&delay| clock.ticks(delay)).fold(0, u64::saturating_add))?;
    }
    out.write_all(&first_line(header.size, rate, encoding))?;

    let live = header.is_live();
    let mut clock = Clock::new(rate.per_second());
    let mut written: u64 = 0;
    // The first frame, for as long as it may be that none lasts long enough to be written.
    let mut stand_in = None;
    let encoding = *encoding;
    output.download(|HostBatch { rows, delays, .. }| {
        let detached = runtime.detached();
        let encode = move |rows: &dyn Rows, frame: usize| convert(rows, frame, &encoding, &detached);
        in_parallel(runtime, &rows, encode, |frame, planes| {
            let repeats = if keeps_its_rate { 1 } else { clock.ticks(delays[frame]) };
            if repeats == 0 && encoding.rate().is_none() {
                let message = "Y4M has one rate, so some frames were dropped to keep to it; a higher `fps` keeps more";
                runtime.report.warn(WarningKind::FramesDropped, message);
            }
            written = written.saturating_add(repeats);
            check(written)?;
            for _ in 0..repeats {
                runtime.stop.check()?;
                out.write_all(&planes)?;
            }
            stand_in = (written == 0).then(|| stand_in.take().unwrap_or(planes));
            Ok(())
        })?;
        flush_if(live, out)
    })?;
    output.count_as(written.max(1) as usize);
    Ok(out.write_all(&stand_in.unwrap_or_default())?)
}
