//! The twin of `kernels/paint.cu`.

use super::arrange::transpose;
use super::chroma::{DeepSample, Sample, chroma};
use super::frames::{HostFrames, Sequence, new_row};
use super::pixel::{Pixel, truncated};
use crate::backend::Planes;
use crate::backend::params::Painting;
use crate::pixels::Shape;
use crate::runtime::{Result, Runtime};

struct Painter<'a> {
    colour: &'a Planes,
    alpha: Option<&'a Planes>,
    how: &'a Painting,
}

pub(super) fn paint<P: Pixel>(
    colour: &Planes,
    alpha: Option<&Planes>,
    how: &Painting,
    runtime: &Runtime<'_>,
) -> Result<HostFrames> {
    let painter = Painter { colour, alpha, how };
    let kept = how.kept;
    let size = Shape::still(kept.width(), kept.height());
    let frames = HostFrames::build(size, P::DEPTH, runtime, |_, row, _| {
        let y = if how.flips_y == 0 { kept.rows().start + row } else { kept.rows().end - 1 - row };
        new_row(size.width as usize, |out: &mut [P]| {
            match colour.format.bits {
                8 => paint_row::<u8, P>(&painter, y, out),
                _ => paint_row::<DeepSample, P>(&painter, y, out),
            }
            if how.flips_x != 0 {
                out.reverse();
            }
        })
    })?;
    if how.transposes == 0 { Ok(frames) } else { transpose::<P>(Sequence::alone(&frames, runtime)) }
}

impl Painter<'_> {
    /// For each pixel that is kept of row `y`, from 0 to 1.
    #[inline(always)]
    fn alphas(&self, y: usize) -> Vec<f32> {
        let Painting { kept, alpha_gain, alpha_offset, .. } = *self.how;
        let Some(alpha) = self.alpha else { return vec![1.0; kept.width() as usize] };
        let [own, whole] = [alpha.format, self.colour.format];
        let width = own.width as usize;
        let start = y * own.height as usize / whole.height as usize * width;
        let share = |level: u16| f32::from(level) * alpha_gain + alpha_offset;
        let row: Vec<f32> = match own.bits {
            8 => alpha.bytes[start..][..width].iter().map(|&level| share(level.into())).collect(),
            _ => {
                let samples = &alpha.bytes.as_chunks().0[start..][..width];
                samples.iter().map(|&level| share(u16::from_le_bytes(level))).collect()
            }
        };
        match own.width == whole.width {
            true => row[kept.columns()].to_vec(),
            false => kept.columns().map(|x| row[x * width / whole.width as usize]).collect(),
        }
    }
}

#[inline(always)]
fn to_level<P: Pixel>(share: f32) -> u32 {
    truncated(share.clamp(0.0, 1.0) * P::HIGHEST as f32 + 0.5)
}

/// BT.601 in video's range. Each product is cut to 64ths of a level before it is added.
#[inline(always)]
fn webp_rgb([luma, cb, cr]: [i32; 3]) -> [u32; 3] {
    let cb = 128 + ((cb + 8) >> 4);
    let cr = 128 + ((cr + 8) >> 4);
    let grey = (luma * 19_077) >> 8;
    let level = |sum: i32| (sum >> 6).clamp(0, 255) as u32;
    [
        level(grey + ((cr * 26_149) >> 8) - 14_234),
        level(grey - ((cb * 6419) >> 8) - ((cr * 13_320) >> 8) + 8708),
        level(grey + ((cb * 33_050) >> 8) - 17_685),
    ]
}

#[inline(always)]
fn matrix_rgb<P: Pixel>(matrix: &[f32; 12], [luma, cb, cr]: [i32; 3], gain: f32) -> [u32; 3] {
    let share = |at: usize| {
        matrix[at] * luma as f32
            + matrix[at + 1] * cb as f32
            + matrix[at + 2] * cr as f32
            + matrix[at + 3]
    };
    [to_level::<P>(share(0) * gain), to_level::<P>(share(4) * gain), to_level::<P>(share(8) * gain)]
}

simd! {
    fn paint_row<S: Sample, P: Pixel>(painter: &Painter<'_>, y: usize, out: &mut [P]) {
        let Painting { kept, matrix, is_premultiplied, is_webp, .. } = *painter.how;
        let format = &painter.colour.format;
        let plane = |plane: usize| bytemuck::cast_slice::<u8, S>(painter.colour.plane(plane));
        let lumas = &plane(0)[y * format.width as usize..][kept.columns()];
        let cbs = chroma(format, plane(1), y);
        let crs = chroma(format, plane(2), y);
        let colours = lumas.iter().zip(&cbs[kept.columns()]).zip(&crs[kept.columns()]);
        let colours = colours.map(|((luma, &cb), &cr)| [luma.level().into(), cb.into(), cr.into()]);
        let alphas = painter.alphas(y);
        let pixels = out.iter_mut().zip(colours).zip(&alphas);
        let pixel = |rgb: [u32; 3], alpha: f32| P::of(|c| rgb[c as usize], to_level::<P>(alpha));
        if is_webp != 0 {
            for ((out, colour), &alpha) in pixels {
                *out = pixel(webp_rgb(colour), alpha);
            }
        } else {
            for ((out, colour), &alpha) in pixels {
                let gain = if is_premultiplied != 0 && alpha > 0.0 { 1.0 / alpha } else { 1.0 };
                *out = pixel(matrix_rgb::<P>(&matrix, colour, gain), alpha);
            }
        }
    }
}
