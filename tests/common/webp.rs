//! libwebp as a writer of inputs, and as the judge of what a WebP shows.

// libwebp has only a C interface.
#![allow(unsafe_code)]

use libwebp_sys::*;

use super::*;

/// A lossy still, with libwebp's defaults but for what `change` does to them.
pub fn written(image: &Image, change: impl FnOnce(&mut WebPConfig)) -> Vec<u8> {
    let mut config = WebPConfig::new().unwrap();
    change(&mut config);
    let mut picture = WebPPicture::new().unwrap();
    (picture.width, picture.height) = (image.width as i32, image.height as i32);
    picture.use_argb = config.lossless;
    // SAFETY: libwebp's documented calls, in their order, on values that outlive them.
    unsafe {
        let mut writer = std::mem::zeroed();
        WebPMemoryWriterInit(&mut writer);
        picture.writer = Some(WebPMemoryWrite);
        picture.custom_ptr = (&raw mut writer).cast();
        let stride = 4 * picture.width;
        assert_ne!(WebPPictureImportRGBA(&mut picture, image.pixels.as_ptr().cast(), stride), 0);
        assert_ne!(WebPEncode(&config, &mut picture), 0);
        let file = std::slice::from_raw_parts(writer.mem, writer.size).to_vec();
        WebPPictureFree(&mut picture);
        WebPMemoryWriterClear(&mut writer);
        file
    }
}

/// With any quality, segments, filter, partitions and coding of alpha.
pub fn written_anyhow(rng: &mut Rng, image: &Image) -> Vec<u8> {
    written(image, |config| {
        config.quality = rng.u8(..=100).into();
        config.method = rng.i32(0..=3);
        config.segments = rng.i32(1..=4);
        config.filter_strength = rng.choice([0, 20, 60, 100]).unwrap();
        config.filter_sharpness = rng.i32(0..=7);
        config.filter_type = rng.i32(0..=1);
        config.partitions = rng.i32(0..=3);
        config.alpha_compression = rng.i32(0..=1);
        config.alpha_filtering = rng.i32(0..=2);
    })
}

/// Every frame of a still or an animation. `None` if libwebp refuses it.
pub fn shown(file: &[u8]) -> Option<Image> {
    let data = WebPData { bytes: file.as_ptr(), size: file.len() };
    // SAFETY: as above. A frame is copied before the next is asked for.
    unsafe {
        let decoder =
            WebPAnimDecoderNewInternal(&data, std::ptr::null(), WEBP_DEMUX_ABI_VERSION as _);
        let mut info: WebPAnimInfo = std::mem::zeroed();
        if decoder.is_null() || WebPAnimDecoderGetInfo(decoder, &mut info) == 0 {
            return None;
        }
        let (width, height) = (info.canvas_width, info.canvas_height);
        let frame = |_| {
            let mut canvas = std::ptr::null_mut();
            let is_decoded = WebPAnimDecoderGetNext(decoder, &mut canvas, &mut 0) != 0;
            is_decoded.then(|| {
                std::slice::from_raw_parts(canvas.cast(), (width * height) as usize).to_vec()
            })
        };
        let frames: Option<Vec<Vec<Pixel>>> = (0..info.frame_count).map(frame).collect();
        WebPAnimDecoderDelete(decoder);
        Some(Image { width, height, pixels: frames?.concat() })
    }
}

/// A plain still whose `VP8 ` chunk has been changed, with lengths that suit it.
pub fn with_frame(file: &[u8], change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let chunk = |name: &[u8], data: &[u8]| {
        [name, &(data.len() as u32).to_le_bytes(), data, &[0][..data.len() % 2]].concat()
    };
    let at = find(file, b"VP8 ").unwrap() + 4;
    let length = u32::from_le_bytes(*file[at..].first_chunk().unwrap());
    let mut frame = file[at + 4..][..length as usize].to_vec();
    change(&mut frame);
    chunk(b"RIFF", &[&b"WEBP"[..], &chunk(b"VP8 ", &frame)].concat())
}
