//! A lossy WebP on a video decoder. `backend/key_frame.rs` explains the steps.

use super::gather;
use crate::backend::params::SaturationParams;
use crate::backend::{KeyFrame, key_frame};
use crate::cuda::driver::kernels::surface::FIND_SATURATION;
use crate::cuda::driver::video::{Codec, Decoder, abi};
use crate::cuda::driver::{Inbox, Launch, Queue};
use crate::cuda::paint::GpuPlanes;
use crate::pixels::Shape;
use crate::runtime::{Error, Result};

/// The host decodes a smaller picture in less time than the calls to the driver take.
const MIN_PIXELS: usize = 32 << 10;

pub(super) fn decode(queue: &Queue<'_>, frame: KeyFrame<'_>) -> Result<Option<GpuPlanes>> {
    let size = frame.coded_size();
    if size.pixels() < MIN_PIXELS || !queue.can_decode(Codec::Vp8, size)? {
        return Ok(None);
    }
    let Some(padded) = frame.padded() else { return Ok(None) };
    let black = key_frame::black(size);
    let planes = GpuPlanes::new(queue, frame.format())?;
    let mut is_saturated = queue.pinned(1)?;
    is_saturated[0] = 0;
    let is_saturated = Inbox::from(is_saturated);

    let Some(mut decoders) = queue.decoders(Codec::Vp8, size, 1)? else { return Ok(None) };
    let (decoder, number) = decoders.slot(0);
    submit(decoder, number, &black)?;
    submit(decoder, number, &padded)?;
    decoder.read(queue, number, |surface| {
        gather(queue, surface, [0, 0], &planes, frame.size.rect())?;
        let blocks = Shape::still(size.width / 4, size.height / 4).times(3);
        let params = SaturationParams { surface, found: is_saturated.address() };
        // SAFETY: the surface is whole macroblocks, and the kernel stays inside it.
        unsafe { queue.launch(&FIND_SATURATION, Launch::tiles(blocks), params) }
    })?;
    Ok((queue.collect(is_saturated)?[0] == 0).then_some(planes))
}

fn submit(decoder: &mut Decoder, surface: usize, data: &[u8]) -> Result<()> {
    /// In the first byte of the modes. A frame gets here only if its segments come with their values.
    const HAS_SEGMENTS: u8 = 0x20;
    let frame = KeyFrame::new(data).ok_or_else(|| Error::internal("a key frame has no header"))?;
    let coding = abi::Vp8 {
        width: frame.size.width,
        height: frame.size.height,
        first_partition_bytes: frame.mode_bytes() as u32,
        references: [u8::MAX; 3],
        flags: data[0] & 0x1f | data[10] & HAS_SEGMENTS,
    };
    decoder.submit(surface, &coding, data, &[0])
}
