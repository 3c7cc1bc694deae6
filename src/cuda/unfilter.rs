//! Inflates a PNG's rows into pinned memory, and launches `kernels/unfilter.cu`.

use super::GpuFrames;
use super::driver::kernels::unfilter::UNFILTER;
use super::driver::{Launch, Queue};
use crate::backend::params::{UNFILTERED_ROWS, UnfilterParams};
use crate::pixels::{Depth, PixelFormat, Shape};
use crate::runtime::Result;

/// Below this many bytes, the launch takes longer than the host would. The most is what a job may pin.
const BYTES: std::ops::RangeInclusive<usize> = 128 << 10..=64 << 20;
/// The kernel takes a step for each column and each row.
const MAX_SIDE: u32 = 1 << 14;

pub(super) fn unfilter_png(
    queue: &Queue<'_>,
    size: Shape,
    format: PixelFormat,
    stream: &dyn Fn(usize) -> Option<Vec<u8>>,
) -> Result<Option<GpuFrames>> {
    let row_bytes = 1 + size.width as usize * format.bytes();
    let bytes = row_bytes * size.height as usize;
    if !BYTES.contains(&bytes) || size.width.max(size.height) > MAX_SIDE {
        return Ok(None);
    }
    // The job has reserved room for the pixels. Rows that do not compress take a little more.
    let Some(stream) = stream(bytes + bytes / 64) else { return Ok(None) };
    let Some(mut host) = queue.spare_pinned(bytes)? else { return Ok(None) };
    let inflate = move || {
        let filled = libdeflater::Decompressor::new().zlib_decompress(&stream, &mut host);
        let has_known_filters = || host.iter().step_by(row_bytes).all(|&filter| filter <= 4);
        Ok((filled == Ok(bytes) && has_known_filters()).then_some(host))
    };
    let runtime = &*queue.runtime;
    let inflated = runtime.stage("inflate", || runtime.workers.abandonable(size.pixels(), inflate));
    let Some(host) = inflated? else { return Ok(None) };
    let rows = queue.buffer(bytes)?;
    queue.send(host, &rows, 0)?;
    let blocks = size.height.div_ceil(UNFILTERED_ROWS);
    let counters = queue.zeroed(1 + blocks as usize)?;
    let frame = GpuFrames::new(queue, size, Depth::Eight)?;
    let params = UnfilterParams {
        rows: rows.address(),
        frame: frame.address(),
        tickets: counters.address(),
        rounds_done: counters.address().add(1),
        width: size.width,
        height: size.height,
        channels: format.bytes() as u32,
        unused: 0,
    };
    let launch = Launch { threads: UNFILTERED_ROWS, ..Launch::of([blocks, 1, 1]) };
    // SAFETY: the rows and the frame have the size given, and each block has a counter.
    unsafe { queue.launch(&UNFILTER, launch, params)? };
    Ok(Some(frame))
}
