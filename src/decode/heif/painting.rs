//! How a HEIF picture's planes become RGBA, by the code points of ITU-T H.273.

use heic_rs::Range;

use super::item::Coding;
use super::placement::Placement;
use super::unsupported;
use crate::backend::hevc::ChromaFormat;
use crate::backend::params::Painting;
use crate::runtime::Result;

/// The planes are green, blue and red.
const IDENTITY: u16 = 0;

/// From Y, Cb and Cr to red, green and blue.
fn matrix(code: u16) -> Result<[[f64; 3]; 3]> {
    let (red, blue) = match code {
        IDENTITY => return Ok([[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]),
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
struct Scale {
    zero: f64,
    span: f64,
}

impl Scale {
    fn new(bits: u32, range: Range, is_chroma: bool) -> Self {
        let unit = f64::from(1 << (bits - 8));
        let (zero, span) = match (range, is_chroma) {
            (Range::Full, false) => (0.0, 256.0 * unit - 1.0),
            (Range::Full, true) => (128.0 * unit, 256.0 * unit - 1.0),
            (Range::Limited, false) => (16.0 * unit, 219.0 * unit),
            (Range::Limited, true) => (128.0 * unit, 224.0 * unit),
        };
        Self { zero, span }
    }
}

/// The picture whose luma is another's alpha.
pub(super) struct Alpha {
    pub bits: u32,
    pub range: Range,
    pub is_premultiplied: bool,
}

pub(super) fn painting(
    &Coding { chroma, bits, signal, .. }: &Coding,
    alpha: Option<Alpha>,
    Placement { kept, orientation }: Placement,
) -> Result<Painting> {
    let matrix = match chroma {
        ChromaFormat::Grey => [[1.0, 0.0, 0.0]; 3],
        _ => matrix(signal.matrix_code)?,
    };
    let luma = Scale::new(bits, signal.range, false);
    let chroma = Scale::new(bits, signal.range, signal.matrix_code != IDENTITY);
    // Chroma comes in 16ths of a level, from the middle one.
    let middle = (f64::from(1 << (bits - 1)) - chroma.zero) / chroma.span;
    let mut how = Painting::new(kept, orientation);
    for (gains, [y, cb, cr]) in how.matrix.as_chunks_mut().0.iter_mut().zip(matrix) {
        let constant = (cb + cr) * middle - y * luma.zero / luma.span;
        let sixteenths = 16.0 * chroma.span;
        *gains =
            [y / luma.span, cb / sixteenths, cr / sixteenths, constant].map(|gain| gain as f32);
    }
    if let Some(Alpha { bits, range, is_premultiplied }) = alpha {
        let Scale { zero, span } = Scale::new(bits, range, false);
        how.alpha_gain = (1.0 / span) as f32;
        how.alpha_offset = -(zero as f32 * how.alpha_gain);
        how.is_premultiplied = is_premultiplied.into();
    }
    Ok(how)
}
