//! Decodes one intra picture of HEVC, from ITU-T H.265. It is the twin of a GPU's video decoder.
//!
//! It takes 8 to 16 bits, every chroma format, and the tools of the range extensions. Like
//! `backend/hevc`, it uses nothing else of the crate.

mod block;
mod cabac;
mod canvas;
mod coefficients;
mod deblock;
mod predict;
mod reader;
mod sao;
mod scan;
mod transform;
mod tree;

use canvas::Canvas;
pub(crate) use canvas::Plane;

use crate::backend::hevc::{CodedPicture, Fault};

pub(crate) struct Decoded {
    /// Luma and any chroma, before the crop.
    pub planes: Vec<Plane>,
    /// What was wrong. The picture is grey from there on.
    pub fault: Option<Fault>,
}

/// If `should_stop` says so, the rest is left out as if it were damaged.
pub(crate) fn decode(picture: &CodedPicture<'_>, should_stop: &dyn Fn() -> bool) -> Decoded {
    let mut canvas = Canvas::new(&picture.sequence);
    let fault = reader::read_slices(picture, &mut canvas, should_stop).err();
    if !should_stop() {
        deblock::filter(picture, &mut canvas);
        sao::filter(picture, &mut canvas);
    }
    Decoded { planes: canvas.planes, fault }
}
