//! Bindings to libwebp. It decodes every WebP picture that a GPU does not, and what it makes of one,
//! damaged or not, is what that picture is taken to show.

#![allow(unsafe_code)]

use libwebp_sys::{
    VP8StatusCode, WEBP_CSP_MODE, WebPDecode, WebPDecoderConfig, WebPRGBABuffer, WebPYUVABuffer,
};

use crate::backend::Planes;
use crate::pixels::Shape;
use crate::runtime::{Error, ErrorKind, Result};

/// What was wrong with the data, if anything. The rows before it have been decoded.
pub(crate) type Damage = Option<&'static str>;

fn config(mode: WEBP_CSP_MODE) -> Result<WebPDecoderConfig> {
    let mut config =
        WebPDecoderConfig::new().map_err(|()| Error::internal("libwebp did not start"))?;
    config.output.colorspace = mode;
    config.output.is_external_memory = 1;
    Ok(config)
}

/// # Safety
/// The buffers that `config` describes must be writable. libwebp checks that the picture fits them.
unsafe fn decode(data: &[u8], config: &mut WebPDecoderConfig) -> Result<Damage> {
    // SAFETY: `data` is only read, and the caller vouches for the rest.
    match unsafe { WebPDecode(data.as_ptr(), data.len(), config) } {
        VP8StatusCode::VP8_STATUS_OK => Ok(None),
        // It says the same of alpha whose header is damaged.
        VP8StatusCode::VP8_STATUS_OUT_OF_MEMORY if !data.starts_with(b"ALPH") => Err(Error::new(
            ErrorKind::OutOfMemory,
            "there is too little memory to decode the picture",
        )),
        VP8StatusCode::VP8_STATUS_NOT_ENOUGH_DATA => Ok(Some("its WebP data ends early")),
        _ => Ok(Some("its WebP data is damaged")),
    }
}

/// Fills 4:2:0 planes of 8 bits from a key frame of their size. If a plane for `alpha` is given, the
/// data is an `ALPH` chunk and then a `VP8 ` chunk.
pub(crate) fn decode_lossy(
    data: &[u8],
    planes: &mut Planes,
    alpha: Option<&mut [u8]>,
) -> Result<Damage> {
    let format = planes.format;
    let (luma, chroma) = planes.bytes.split_at_mut(format.plane_range(1).start);
    let (cb, cr) = chroma.split_at_mut(chroma.len() / 2);
    let mode = if alpha.is_some() { WEBP_CSP_MODE::MODE_YUVA } else { WEBP_CSP_MODE::MODE_YUV };
    let alpha = alpha.unwrap_or_default();
    let mut config = config(mode)?;
    config.output.u.YUVA = WebPYUVABuffer {
        y: luma.as_mut_ptr(),
        u: cb.as_mut_ptr(),
        v: cr.as_mut_ptr(),
        a: if alpha.is_empty() { std::ptr::null_mut() } else { alpha.as_mut_ptr() },
        y_stride: format.width as i32,
        u_stride: format.x.size as i32,
        v_stride: format.x.size as i32,
        a_stride: format.width as i32,
        y_size: luma.len(),
        u_size: cb.len(),
        v_size: cr.len(),
        a_size: alpha.len(),
    };
    // SAFETY: each plane is borrowed mutably, and given with its length.
    unsafe { decode(data, &mut config) }
}

/// Fills rows of RGBA, or of RGB if there is room only for that. The data is one picture's: as for
/// [`decode_lossy`], or a `VP8L` chunk's contents.
pub(crate) fn decode_pixels(data: &[u8], size: Shape, samples: &mut [u8]) -> Result<Damage> {
    let has_alpha = samples.len() == size.bytes();
    let mut config =
        config(if has_alpha { WEBP_CSP_MODE::MODE_RGBA } else { WEBP_CSP_MODE::MODE_RGB })?;
    let stride = (samples.len() / size.height as usize) as i32;
    config.output.u.RGBA =
        WebPRGBABuffer { rgba: samples.as_mut_ptr(), stride, size: samples.len() };
    // SAFETY: the samples are borrowed mutably, and given with their length.
    unsafe { decode(data, &mut config) }
}
