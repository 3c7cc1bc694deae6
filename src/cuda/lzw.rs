//! Gets palette indices into device memory: by `kernels/lzw.cu`, or from the host's decoder.

use super::driver::kernels::lzw::LZW_DECODE;
use super::driver::{Buffer, Launch, Queue};
use super::frames::{PIECE_BYTES, helpers_for};
use super::{Cuda, ensure};
use crate::backend::LzwData;
use crate::backend::params::{Address, LZW_THREADS, LzwOutcome, LzwParams, LzwStream};
use crate::runtime::{Lzw, Result};

/// Under a watchdog, the nanoseconds that a launch may take at worst. The card may be many times
/// slower, and has two seconds.
const WATCHED_LAUNCH_TIME: f64 = 100e6;

pub(crate) struct Indices {
    buffer: Buffer<u8>,
    offsets: Vec<usize>,
}

impl Indices {
    pub(super) fn address(&self, stream: usize) -> Address<u8> {
        self.buffer.address().add(self.offsets[stream])
    }
}

/// Where each of some sizes begins when laid end to end, and last, where they end.
fn offsets(sizes: impl Iterator<Item = usize>) -> Vec<usize> {
    let ends = sizes.scan(0, |end, size| {
        *end += size;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

fn split<'a>(mut bytes: &'a mut [u8], offsets: &[usize]) -> Vec<&'a mut [u8]> {
    offsets.windows(2).filter_map(|ends| bytes.split_off_mut(..ends[1] - ends[0])).collect()
}

fn time(streams: &[LzwData<'_>], [start, byte, index]: [f64; 3], workers: usize) -> f64 {
    let each =
        streams.iter().map(|stream| stream.bytes as f64 * byte + stream.pixels as f64 * index);
    start + (each.clone().sum::<f64>() / workers as f64).max(each.fold(0.0, f64::max))
}

pub(super) fn decode(
    cuda: &Cuda<'_>,
    streams: &[LzwData<'_>],
) -> Result<(Indices, Vec<LzwOutcome>)> {
    let offsets = offsets(streams.iter().map(|stream| stream.pixels.next_multiple_of(8)));
    let queue = &cuda.queue;
    let bytes = offsets[streams.len()];
    let indices = Indices { buffer: queue.buffer(bytes)?, offsets };
    let blocks = cuda.gpu.multiprocessors.total as usize;
    let costs = &cuda.gpu.tuning.lzw;
    let risks_the_watchdog = queue.context().abilities.watchdog
        && time(streams, costs.at_worst, blocks) > WATCHED_LAUNCH_TIME;
    let on_device = match cuda.gpu.lzw {
        _ if risks_the_watchdog => false,
        Lzw::Auto => {
            time(streams, costs.device, blocks)
                < time(streams, costs.host, queue.runtime.workers.count())
        }
        chosen => chosen == Lzw::Device,
    };
    if on_device {
        return decode_on_device(queue, streams, &indices).map(|outcomes| (indices, outcomes));
    }
    let mut host = queue.pinned(bytes)?;
    let outcomes =
        crate::cpu::lzw::decode_all(streams, split(&mut host, &indices.offsets), &queue.runtime)?;
    queue.send(host, &indices.buffer, 0)?;
    Ok((indices, outcomes))
}

fn decode_on_device(
    queue: &Queue<'_>,
    streams: &[LzwData<'_>],
    indices: &Indices,
) -> Result<Vec<LzwOutcome>> {
    let is_sound = |s: &LzwData<'_>| (1..=11).contains(&s.min_code_size) && s.pixels <= 1 << 31;
    ensure(streams.iter().all(is_sound), "LZW codes have 12 bits at most, and indices fit in 31")?;
    let starts = offsets(streams.iter().map(|stream| stream.bytes.next_multiple_of(4)));
    let data = queue.buffer(starts[streams.len()] + 8)?;
    let mut first = 0;
    while first < streams.len() {
        let last =
            starts.partition_point(|&start| start < starts[first] + PIECE_BYTES).min(streams.len());
        let mut host = queue.pinned(starts[last] - starts[first])?;
        let helpers = helpers_for(host.len());
        let work = split(&mut host, &starts[first..=last]).into_iter().zip(&streams[first..last]);
        let join =
            |(out, stream): (&mut [u8], &LzwData<'_>)| stream.join_into(&mut out[..stream.bytes]);
        queue.runtime.workers.share_out(work, helpers, join)?;
        queue.send(host, &data, starts[first])?;
        first = last;
    }

    let describe = |(i, stream): (usize, &LzwData<'_>)| LzwStream {
        data: data.address().add(starts[i]).cast(),
        indices: indices.address(i),
        bytes: u32::try_from(stream.bytes).unwrap_or(u32::MAX),
        pixels: stream.pixels as u32,
        min_code_size: stream.min_code_size.into(),
        unused: 0,
    };
    let table = queue.upload(&streams.iter().enumerate().map(describe).collect::<Vec<_>>())?;
    let outcomes = queue.buffer(streams.len())?;
    let params = LzwParams {
        streams: table.address(),
        outcomes: outcomes.address(),
        mailbox: queue.mailbox(0),
    };
    let launch = Launch { threads: LZW_THREADS, ..Launch::of([streams.len() as u32, 1, 1]) };
    // SAFETY: there is a stream and an outcome for each block, laid out as `LzwStream` asks. The
    // kernel checks each code, and the sizes were checked above.
    unsafe { queue.launch(&LZW_DECODE, launch, params)? };
    Ok(queue.download(&outcomes)?.to_vec())
}
