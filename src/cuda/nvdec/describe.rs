//! What `frameseam devices` says of a card's video decoders.

use super::or_else_on_host;
use crate::backend::hevc::ChromaFormat;
use crate::cuda::driver::Context;
use crate::cuda::driver::video::decoder::{Codec, Support};
use crate::cuda::driver::video::library::{LIBRARY, library};
use crate::runtime::Result;

/// A sentence for each kind of picture that a card decodes, or one that says why there is none.
pub(crate) fn describe_decoders(device: u32) -> Result<Vec<String>> {
    if library().is_none() {
        return Ok(vec![format!(
            "leaves HEIC and WebP to the host, because {LIBRARY} did not load. It comes with the \
             driver; in a container, add `video` to NVIDIA_DRIVER_CAPABILITIES"
        )]);
    }
    let context = Context::new(device)?;
    let support = |codec: Codec| or_else_on_host(Support::of(&context, codec));
    let sizes = |Support { min, max, engines, .. }: Support| {
        format!("from {min} to {max}, {engines} at once")
    };
    let mut lines = Vec::new();
    for (chroma, name) in [(ChromaFormat::Yuv420, "4:2:0"), (ChromaFormat::Yuv444, "4:4:4")] {
        let mut deepest = None;
        for bits in [8, 10, 12].into_iter().filter(|_| cfg!(feature = "heic")) {
            deepest = support(Codec::Hevc { chroma, bits })?.map(|it| (bits, it)).or(deepest);
        }
        if let Some((bits, support)) = deepest {
            lines.push(format!(
                "decodes HEIC tiles in {name} of up to {bits} bits, {}",
                sizes(support)
            ));
        }
    }
    lines.extend(support(Codec::Vp8)?.map(|it| format!("decodes lossy WebP {}", sizes(it))));
    if lines.is_empty() {
        lines.push(
            "leaves HEIC and WebP to the host, because it has no video decoder for them".into(),
        );
    }
    Ok(lines)
}
