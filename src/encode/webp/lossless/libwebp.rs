//! Compresses without loss, by libwebp.

// libwebp has only a C interface.
#![allow(unsafe_code)]

use std::ffi::c_int;

use libwebp_sys::{WebPConfig, WebPEncode, WebPPicture, WebPPictureFree, WebPPictureImportRGBA};

use crate::pixels::Picture;
use crate::runtime::{Error, Result};

/// # Safety
/// `data` must have `length` bytes, and the picture's own pointer must be to a `Vec<u8>`.
unsafe extern "C" fn append(data: *const u8, length: usize, picture: *const WebPPicture) -> c_int {
    if length > 0 {
        // SAFETY: the caller vouches for both.
        unsafe {
            let file = &mut *(*picture).custom_ptr.cast::<Vec<u8>>();
            file.extend_from_slice(std::slice::from_raw_parts(data, length));
        }
    }
    1
}

/// A whole still WebP.
pub(super) fn encode(picture: &Picture) -> Result<Vec<u8>> {
    let unstarted = |()| Error::internal("libwebp did not start");
    let mut config = WebPConfig::new().map_err(unstarted)?;
    config.lossless = 1;
    config.exact = 1;
    // For lossless, these two are effort.
    config.quality = 30.0;
    config.method = 2;
    let mut file = Vec::<u8>::new();
    let mut raw = WebPPicture::new().map_err(unstarted)?;
    raw.use_argb = 1;
    raw.width = picture.shape.width as c_int;
    raw.height = picture.shape.height as c_int;
    raw.writer = Some(append);
    raw.custom_ptr = (&raw mut file).cast();
    // SAFETY: the pixels are rows of that size, `file` outlives the calls, and the copy that libwebp
    // makes is freed.
    let is_written = unsafe {
        let stride = 4 * raw.width;
        let is_written = WebPPictureImportRGBA(&mut raw, picture.bytes().as_ptr(), stride) != 0
            && WebPEncode(&config, &mut raw) != 0;
        WebPPictureFree(&mut raw);
        is_written
    };
    if is_written {
        Ok(file)
    } else {
        Err(Error::internal(format!("libwebp failed: {:?}", raw.error_code)))
    }
}
