//! Finds faces.

use std::sync::LazyLock;

use crate::cpu::pixel::{channel, premultiply};
use crate::model::{Error, Picture, Rect, Result, Shape, Watch};

/// SeetaFace's frontal model; see `assets/LICENSE-seetaface`.
static FACE_MODEL: LazyLock<Option<rustface::Model>> = LazyLock::new(|| {
    rustface::read_model(&include_bytes!("../../../assets/seeta_fd_frontal_v1.0.bin")[..]).ok()
});

/// The heads in a thumbnail, as rectangles of the full picture.
pub(super) fn heads(small: Picture, full: Shape, watch: &Watch<'_>) -> Result<Vec<Rect>> {
    watch.abandonable(usize::MAX, move || detect(&small, full))
}

fn detect(small: &Picture, full: Shape) -> Result<Vec<Rect>> {
    /// The side of the detector's window.
    const SMALLEST: u32 = 40;
    let Shape { width, height, .. } = small.shape;
    if width.min(height) < SMALLEST {
        return Ok(Vec::new());
    }
    let model =
        FACE_MODEL.clone().ok_or_else(|| Error::internal("the face model is unreadable"))?;
    let mut detector = rustface::create_detector_with_model(model);
    detector.set_min_face_size(SMALLEST);
    detector.set_score_thresh(2.8);
    detector.set_pyramid_scale_factor(0.8);
    detector.set_slide_window_step(4, 4);
    let luma = |pixel: u32| {
        ((77 * channel(pixel, 0) + 150 * channel(pixel, 1) + 29 * channel(pixel, 2)) >> 8) as u8
    };
    let grey: Vec<u8> = small.pixels.iter().map(|&pixel| luma(premultiply(pixel))).collect();
    let faces = detector.detect(&rustface::ImageData::new(&grey, width, height));

    // The detector's box runs from brow to chin. These shares of it take in hair and ears.
    let head = |face: &rustface::FaceInfo| {
        let face = face.bbox();
        let scale = f64::from(full.width) / f64::from(width);
        let edge = |from: i32, share: f64, most: u32| {
            (((f64::from(from) + share * f64::from(face.width())) * scale) as u32).min(most)
        };
        Rect {
            left: edge(face.x(), -0.15, full.width),
            top: edge(face.y(), -0.35, full.height),
            right: edge(face.x(), 1.15, full.width),
            bottom: edge(face.y(), 1.15, full.height),
        }
    };
    Ok(faces.iter().map(head).collect())
}
