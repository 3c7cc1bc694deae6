//! Turns a frame into the planes of YUV video, in the limited range. Both backends leave this to the host.

use super::pixel::{OPAQUE, channel, compose, over};
use crate::model::{ColorMatrix, Rows};

/// How a plane's samples follow from pixels.
#[derive(Clone, Copy)]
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
}

/// `prefix`, and then Y, U and V of the frame as it looks over `below`. Subsampled chroma is that of
/// the mean of each 2x2 pixels.
pub fn planes(
    prefix: &[u8],
    rows: &dyn Rows,
    frame: usize,
    below: u32,
    matrix: ColorMatrix,
    is_subsampled: bool,
) -> Vec<u8> {
    let (width, height) = (rows.shape().width as usize, rows.shape().height as usize);
    let step = if is_subsampled { 2 } else { 1 };
    let chroma_width = width.div_ceil(step);
    let chroma_bytes = chroma_width * height.div_ceil(step);
    let mut out = vec![0; prefix.len() + width * height + 2 * chroma_bytes];
    out[..prefix.len()].copy_from_slice(prefix);
    let (lumas, chromas) = out[prefix.len()..].split_at_mut(width * height);
    let (blues, reds) = chromas.split_at_mut(chroma_bytes);

    let [luma, blue, red] = Plane::all(matrix);
    let (mut upper_room, mut lower_room) = (Vec::new(), Vec::new());
    let mut means = vec![0; chroma_width];
    for (band, top) in (0..height).step_by(step).enumerate() {
        let mut colours = flattened(rows.row(frame, top), below, &mut upper_room);
        convert(luma, colours, &mut lumas[top * width..]);
        if is_subsampled {
            let bottom = (top + 1).min(height - 1);
            let lower = flattened(rows.row(frame, bottom), below, &mut lower_room);
            convert(luma, lower, &mut lumas[bottom * width..]);
            halve(colours, lower, &mut means);
            colours = &means;
        }
        convert(blue, colours, &mut blues[band * chroma_width..]);
        convert(red, colours, &mut reds[band * chroma_width..]);
    }
    out
}

/// The row over `below`. It is copied to `room` only if any of that shows.
fn flattened<'a>(row: &'a [u32], below: u32, room: &'a mut Vec<u32>) -> &'a [u32] {
    if row.iter().fold(OPAQUE, |all, pixel| all & pixel) == OPAQUE {
        return row;
    }
    room.clear();
    room.extend(row.iter().map(|&pixel| over(pixel, below)));
    room
}

simd! {
    fn convert(plane: Plane, pixels: &[u32], samples: &mut [u8]) {
        let Plane { weights, offset } = plane;
        for (sample, &pixel) in samples.iter_mut().zip(pixels) {
            let weighed = |c: u32| weights[c as usize] * channel(pixel, c) as i32;
            *sample = (offset + ((weighed(0) + weighed(1) + weighed(2) + 32_768) >> 16)) as u8;
        }
    }
}

simd! {
    /// An odd row's last pixel stands twice.
    fn halve(upper: &[u32], lower: &[u32], means: &mut [u32]) {
        let mean = |[a, b]: [u32; 2], [c, d]: [u32; 2]| {
            compose(|i| (channel(a, i) + channel(b, i) + channel(c, i) + channel(d, i) + 2) / 4, 0)
        };
        let ((upper, upper_rest), (lower, lower_rest)) = (upper.as_chunks(), lower.as_chunks());
        for ((out, &upper), &lower) in means.iter_mut().zip(upper).zip(lower) {
            *out = mean(upper, lower);
        }
        if let (&[above], &[under]) = (upper_rest, lower_rest) {
            means[upper.len()] = mean([above; 2], [under; 2]);
        }
    }
}
