//! Inputs for the lossy WebP writer, and libwebp's decoder to judge it by.

// libwebp has only a C interface.
#![allow(unsafe_code)]

use libwebp_sys::*;

use super::*;

pub fn lossy(quality: u8) -> Encoding {
    Encoding::new(Format::WebP).quality(quality)
}

/// A picture of any size up to `longest`. Some are hard black and white, and some fade to transparent.
pub fn picture(rng: &mut Rng, longest: u32) -> Image {
    let plain = jpeg::picture(rng, longest);
    let kind = rng.u8(..8);
    let side = rng.u32(1..20);
    Image::new(plain.width, plain.height, |x, y| {
        let [red, green, blue, _] = plain.at(x, y);
        match kind {
            0 => [BLACK, WHITE][((x / side + y / side) % 2) as usize],
            1 => [red, green, blue, ((x + y).saturating_sub(side) * side).min(255) as u8],
            _ => plain.at(x, y),
        }
    })
}

/// Frames that change everywhere, in places, slightly or not at all.
pub fn animation(rng: &mut Rng, longest: u32) -> Image {
    let frames = rng.u32(2..8);
    let ground = picture(rng, longest);
    let (width, height) = ground.size();
    match rng.u8(..3) {
        0 => Image::random(rng, width, height, frames),
        1 => Image::sprites(rng, width, height, frames),
        _ => Image::film(width, height, frames, |x, y, frame| {
            let [red, green, blue, alpha] = ground.at(x, y);
            let brighter = if x % 24 < 9 { frame / 2 * (y % 7) } else { 0 };
            [red.saturating_add(brighter as u8), green, blue, alpha]
        }),
    }
}

/// Y, U and V as libwebp has them, before or after its loop filter. Each is a list of rows.
pub fn planes(file: &[u8], is_filtered: bool) -> [Vec<Vec<u8>>; 3] {
    let mut config = WebPDecoderConfig::new().unwrap();
    config.options.bypass_filtering = (!is_filtered).into();
    config.output.colorspace = WEBP_CSP_MODE::MODE_YUV;
    // SAFETY: libwebp fills the planes that it describes, and they are copied before they are freed.
    unsafe {
        assert_eq!(
            WebPDecode(file.as_ptr(), file.len(), &mut config),
            VP8StatusCode::VP8_STATUS_OK
        );
        let WebPDecBuffer { width, height, .. } = config.output;
        let it = config.output.u.YUVA;
        let planes = [(it.y, it.y_stride, 1), (it.u, it.u_stride, 2), (it.v, it.v_stride, 2)];
        let planes = planes.map(|(start, stride, halved)| {
            let [width, height] = [width, height].map(|side| (side as usize).div_ceil(halved));
            let row =
                |y| std::slice::from_raw_parts(start.add(y * stride as usize), width).to_vec();
            (0..height).map(row).collect()
        });
        WebPFreeDecBuffer(&mut config.output);
        planes
    }
}

/// The ratio of signal to noise over red, green and blue, in dB.
pub fn psnr(a: &Image, b: &Image) -> f64 {
    let error = |(p, q): (&Pixel, &Pixel)| {
        (0..3).map(|c| f64::from(p[c].abs_diff(q[c])).powi(2)).sum::<f64>()
    };
    let total: f64 = a.pixels.iter().zip(&b.pixels).map(error).sum();
    10.0 * (255.0 * 255.0 * 3.0 * a.pixels.len() as f64 / total).log10()
}
