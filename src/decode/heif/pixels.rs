//! A HEIF picture's planes and its alpha, to straight RGBA.

use heic_rs::hevc::Frame;
use heic_rs::{ChromaFormat, Range};
use rayon::prelude::*;

use super::item::{Coding, Item};
use super::unsupported;
use crate::cpu::pixel::{DeepPixel, Pixel};
use crate::pixels::{Depth, PixelFormat, Pixmap, Rect, Samples, Shape};
use crate::runtime::{Result, Runtime};

/// From Y, Cb and Cr to red, green and blue, by the code of ITU-T H.273.
fn matrix(code: u16) -> Result<[[f32; 3]; 3]> {
    let (red, blue) = match code {
        // The planes are green, blue and red.
        0 => return Ok([[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]),
        8 => return Ok([[1.0, -1.0, 1.0], [1.0, 1.0, 0.0], [1.0, -1.0, -1.0]]),
        1 => (0.2126, 0.0722),
        // As in libheif and libavif, an unspecified matrix is BT.601's.
        2 | 5 | 6 => (0.299, 0.114),
        4 => (0.30, 0.11),
        7 => (0.212, 0.087),
        9 => (0.2627, 0.0593),
        other => return Err(unsupported(format!("matrix coefficients {other}"))),
    };
    let green = 1.0 - red - blue;
    let [from_cr, from_cb] = [2.0 - 2.0 * red, 2.0 - 2.0 * blue];
    Ok([
        [1.0, 0.0, from_cr],
        [1.0, -from_cb * blue / green, -from_cr * red / green],
        [1.0, from_cb, 0.0],
    ])
}

/// Takes a plane's levels to luma from 0 to 1, or to chroma from -0.5 to 0.5.
#[derive(Clone, Copy)]
struct Scale {
    zero: f32,
    step: f32,
}

impl Scale {
    fn new(bits: u8, range: Range, is_chroma: bool) -> Self {
        let unit = (1u32 << bits) as f32 / 256.0;
        let (zero, span) = match (range, is_chroma) {
            (Range::Full, false) => (0.0, 256.0 * unit - 1.0),
            (Range::Full, true) => (128.0 * unit, 256.0 * unit - 1.0),
            (Range::Limited, false) => (16.0 * unit, 219.0 * unit),
            (Range::Limited, true) => (128.0 * unit, 224.0 * unit),
        };
        Self { zero, step: 1.0 / span }
    }

    fn of(self, level: f32) -> f32 {
        (level - self.zero) * self.step
    }
}

struct Alpha {
    planes: Frame,
    scale: Scale,
    is_premultiplied: bool,
}

impl Alpha {
    fn of(item: &Item<'_>, detached: &Runtime<'_>) -> Result<Option<Self>> {
        let Some(alpha) = item.alpha()? else { return Ok(None) };
        let planes = alpha.planes(detached)?;
        // Early AVIFs have alpha in video's range. libheif never respects that of a HEIC.
        let range =
            if alpha.format() == "avif" { alpha.coding()?.signal.range } else { Range::Full };
        let scale = Scale::new(planes.bit_depth, range, false);
        Ok(Some(Self { planes, scale, is_premultiplied: item.is_premultiplied() }))
    }
}

struct Painter {
    planes: Frame,
    luma: Scale,
    chroma: Scale,
    matrix: [[f32; 3]; 3],
    alpha: Option<Alpha>,
    kept: Rect,
}

pub(super) fn picture(item: &Item<'_>, detached: &Runtime<'_>) -> Result<Pixmap> {
    let Coding { depth, signal, .. } = item.coding()?;
    let (planes, alpha) = rayon::join(|| item.planes(detached), || Alpha::of(item, detached));
    let planes = planes?;
    let is_grey = planes.chroma == ChromaFormat::Monochrome;
    let kept = item.placement()?.kept;
    let painter = Painter {
        luma: Scale::new(planes.bit_depth, signal.range, false),
        chroma: Scale::new(planes.bit_depth, signal.range, signal.matrix_code != 0),
        matrix: if is_grey { [[1.0, 0.0, 0.0]; 3] } else { matrix(signal.matrix_code)? },
        planes,
        alpha: alpha?,
        kept,
    };
    let samples: Samples = match depth {
        Depth::Eight => painter.paint::<u32, u8>(detached)?.into(),
        Depth::Sixteen => painter.paint::<DeepPixel, u16>(detached)?.into(),
    };
    Ok(Pixmap::new(Shape::still(kept.width(), kept.height()), PixelFormat::Rgba, samples))
}

/// The two chroma samples nearest to a pixel along one axis. The first counts three times as much,
/// since each lies in the middle of its pixels, as libheif and libavif take it.
fn nearest(pixel: usize, shift: u32, samples: u32) -> [usize; 2] {
    let own = pixel >> shift;
    match (shift, pixel % 2) {
        (0, _) => [own, own],
        (_, 0) => [own, own.saturating_sub(1)],
        _ => [own, (own + 1).min(samples as usize - 1)],
    }
}

impl Painter {
    /// The samples, of type `T`, of every pixel that is kept.
    fn paint<P: Pixel, T: bytemuck::Pod + Send>(&self, detached: &Runtime<'_>) -> Result<Vec<T>> {
        let mut samples: Vec<T> = bytemuck::zeroed_vec(4 * self.kept.area());
        let rows = samples.par_chunks_mut(4 * self.kept.width() as usize).zip(self.kept.rows());
        rows.try_for_each(|(out, y)| {
            bytemuck::cast_slice_mut::<T, u8>(out)
                .copy_from_slice(bytemuck::cast_slice(&self.row::<P>(y)));
            detached.stop.check()
        })?;
        Ok(samples)
    }

    fn row<P: Pixel>(&self, y: usize) -> Vec<P> {
        let planes = &self.planes;
        let lumas = &planes.y[y * planes.y_stride as usize..][self.kept.columns()];
        let [cbs, crs] = [&planes.cb, &planes.cr].map(|plane| self.chroma_row(plane, y));
        let alphas = self.alpha_row(y);
        let is_premultiplied = self.alpha.as_ref().is_some_and(|alpha| alpha.is_premultiplied);
        let level = |share: f32| (share.clamp(0.0, 1.0) * P::HIGHEST as f32 + 0.5) as u32;
        let pixel = |(((&luma, cb), cr), alpha): (((&u16, f32), f32), f32)| {
            let luma = self.luma.of(luma.into());
            let gain = if is_premultiplied && alpha > 0.0 { 1.0 / alpha } else { 1.0 };
            let rgb = self.matrix.map(|row| (row[0] * luma + row[1] * cb + row[2] * cr) * gain);
            P::of(|c| level(rgb[c as usize]), level(alpha))
        };
        lumas.iter().zip(cbs).zip(crs).zip(alphas).map(pixel).collect()
    }

    /// One for each pixel that is kept.
    fn chroma_row(&self, plane: &[u16], y: usize) -> Vec<f32> {
        let Frame { chroma, width, height, c_stride, .. } = self.planes;
        if chroma == ChromaFormat::Monochrome {
            return vec![0.0; self.kept.width() as usize];
        }
        let (across, down) = chroma.chroma_size(width, height);
        let [near, far] = nearest(y, chroma.y_shift(), down)
            .map(|row| &plane[row * c_stride as usize..][..across as usize]);
        let blend = |near: f32, far: f32| 0.75 * near + 0.25 * far;
        let blended = near.iter().zip(far).map(|(&near, &far)| blend(near.into(), far.into()));
        let row: Vec<f32> = blended.map(|level| self.chroma.of(level)).collect();
        let columns = self.kept.columns().map(|x| nearest(x, chroma.x_shift(), across));
        columns.map(|[near, far]| blend(row[near], row[far])).collect()
    }

    /// The plane may have another size than the picture.
    fn alpha_row(&self, y: usize) -> Vec<f32> {
        let Some(Alpha { planes, scale, .. }) = &self.alpha else {
            return vec![1.0; self.kept.width() as usize];
        };
        let y = y * planes.height as usize / self.planes.height as usize;
        let levels = &planes.y[y * planes.y_stride as usize..];
        let level = |x: usize| levels[x * planes.width as usize / self.planes.width as usize];
        self.kept.columns().map(|x| scale.of(level(x).into())).collect()
    }
}
