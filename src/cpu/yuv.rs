//! The twin of `kernels/yuv.cu`.

use super::frames::{HostFrames, new_row};
use super::pixel::OPAQUE;
use crate::backend::params::{ChromaAxis, NEUTRAL_CHROMA, YuvFormat};
use crate::model::{Depth, Result, Watch};

/// The two samples round a pixel, and the second's share in quarters.
#[derive(Clone, Copy)]
struct Between {
    first: usize,
    second: usize,
    share: i16,
}

fn locate(axis: ChromaAxis, pixel: usize) -> Between {
    let at = (pixel * axis.step as usize).saturating_sub(axis.lag as usize);
    let last = axis.size as usize - 1;
    Between { first: last.min(at / 4), second: last.min(at / 4 + 1), share: (at % 4) as i16 }
}

pub(super) fn convert_yuv(
    format: &YuvFormat,
    frames: &[&[u8]],
    watch: &Watch<'_>,
) -> Result<HostFrames> {
    let size = format.size();
    let width = size.width as usize;
    HostFrames::build(size.times(frames.len()), Depth::Eight, watch, |frame, y, before| {
        let (luma, planes) = frames[frame].split_at(size.pixels());
        let (u, v) = planes.split_at(format.chroma_bytes());
        let [u, v] = [u, v].map(|plane| match plane {
            [] => vec![0; width],
            _ => chroma(plane, format, y),
        });
        let row =
            new_row(width, |out| convert_row(format, &luma[y * width..][..width], &u, &v, out));
        // Later stages skip a row that is shared with the frame before.
        before.filter(|before| before[..] == row[..]).map_or(row, Clone::clone)
    })
}

simd! {
    /// One plane's chroma for each pixel of row `y`, and perhaps for one more.
    fn chroma(plane: &[u8], format: &YuvFormat, y: usize) -> Vec<i16> {
        let width = format.x.size as usize;
        let Between { first, second, share } = locate(format.y, y);
        let rows = plane[first * width..][..width].iter().zip(&plane[second * width..][..width]);
        // The first and last samples stand again beyond the edges.
        let mut down = vec![0; width + 2];
        for (sum, (&above, &below)) in down[1..].iter_mut().zip(rows) {
            *sum = i16::from(above) * (4 - share) + i16::from(below) * share;
        }
        down[0] = down[1];
        down[width + 1] = down[width];

        let neutral = NEUTRAL_CHROMA as i16;
        if format.x.step == 4 {
            return down[1..].iter().map(|&sum| 4 * sum - neutral).collect();
        }
        // Each sample serves two pixels: one `lag` quarters before it, and one two quarters later.
        let lag = format.x.lag as i16;
        let mut pairs = vec![[0; 2]; width];
        for (((pair, &left), &own), &right) in pairs.iter_mut().zip(&down).zip(&down[1..]).zip(&down[2..]) {
            *pair = [left * lag + own * (4 - lag) - neutral, own * (2 + lag) + right * (2 - lag) - neutral];
        }
        pairs.into_flattened()
    }
}

/// From 16ths of a level, times a gain.
#[inline(always)]
fn to_level(sum: i32) -> u32 {
    ((sum + (1 << 19)) >> 20).clamp(0, 255) as u32
}

simd! {
    fn convert_row(format: &YuvFormat, luma: &[u8], u: &[i16], v: &[i16], out: &mut [u32]) {
        let YuvFormat { black, luma_gain, red_by_v, green_by_u, green_by_v, blue_by_u, .. } = *format;
        for (((pixel, &luma), &u), &v) in out.iter_mut().zip(luma).zip(u).zip(v) {
            let luma = 16 * (i32::from(luma) - black) * luma_gain;
            let red = to_level(luma + red_by_v * i32::from(v));
            let green = to_level(luma + green_by_u * i32::from(u) + green_by_v * i32::from(v));
            let blue = to_level(luma + blue_by_u * i32::from(u));
            *pixel = red | green << 8 | blue << 16 | OPAQUE;
        }
    }
}
