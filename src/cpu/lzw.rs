//! The twin of `kernels/lzw.cu`.

use rayon::prelude::*;
use weezl::{BitOrder, LzwStatus, decode::Decoder};

use crate::backend::LzwData;
use crate::backend::params::LzwOutcome;
use crate::runtime::{Result, Runtime};

/// Bytes in, and indices out, between checks for cancellation.
const STRIDE: usize = 1 << 20;

/// Decodes each stream into its buffer, which has room for its `pixels`.
pub(crate) fn decode_all(
    streams: &[LzwData<'_>],
    buffers: Vec<&mut [u8]>,
    runtime: &Runtime<'_>,
) -> Result<Vec<LzwOutcome>> {
    let work = streams.par_iter().zip(buffers);
    let outcomes = work.map(|(stream, out)| decode(stream, &mut out[..stream.pixels], runtime));
    runtime.workers.parallel(|| outcomes.collect())
}

fn decode(stream: &LzwData<'_>, out: &mut [u8], runtime: &Runtime<'_>) -> Result<LzwOutcome> {
    let mut data = vec![0; stream.bytes];
    stream.join_into(&mut data);
    let mut decoder = Decoder::new(BitOrder::Lsb, stream.min_code_size);
    let mut read = 0;
    let mut written = 0;
    let mut bad_code = false;
    while written < out.len() {
        runtime.stop.check()?;
        let in_end = data.len().min(read + STRIDE);
        let out_end = out.len().min(written + STRIDE);
        let step = decoder.decode_bytes(&data[read..in_end], &mut out[written..out_end]);
        read += step.consumed_in;
        written += step.consumed_out;
        bad_code = step.status.is_err() && written < out.len();
        let stalled =
            step.consumed_in + step.consumed_out == 0 && !matches!(step.status, Ok(LzwStatus::Ok));
        if stalled || matches!(step.status, Ok(LzwStatus::Done) | Err(_)) {
            break;
        }
    }
    Ok(LzwOutcome { decoded: written as u32, bad_code: bad_code.into() })
}
