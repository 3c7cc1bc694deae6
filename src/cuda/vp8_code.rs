//! Launches `kernels/vp8_code.cu`.

use super::driver::kernels::vp8_code::{CODE_BOOLS, LINK_RUNS, LIST_BOOLS, TRY_RANGES};
use super::driver::{Inbox, Launch, Queue};
use super::ensure;
use super::vp8_modes::Macroblocks;
use crate::backend::params::{
    Address, VP8_CODE_THREADS, VP8_RANGES, VP8_RUN_BOOLS, VP8_SEGMENT_BOOLS, Vp8CodeParams,
    Vp8Partition,
};
use crate::backend::{BoolWriter, Vp8Header};
use crate::runtime::Result;

pub(super) fn code(
    queue: &Queue<'_>,
    macroblocks: &Macroblocks,
    headers: Vec<Vp8Header>,
) -> Result<Vec<[Vec<u8>; 2]>> {
    ensure(headers.len() == macroblocks.patches.len(), "each patch has a header")?;
    let mut codings = Vec::new();
    let mut writers = Vec::new();
    let mut partitions = Vec::new();
    let mut runs = 0;
    for (Vp8Header { coding, writer }, &(layout, [modes, tokens])) in
        headers.into_iter().zip(&macroblocks.patches)
    {
        let segments = u64::from(coding.has_segments != 0)
            * u64::from(VP8_SEGMENT_BOOLS)
            * layout.macroblocks() as u64;
        for (writer, bools) in [(writer, segments + modes), (BoolWriter::new(), tokens)] {
            let partition = Vp8Partition {
                first_run: runs,
                runs: bools.div_ceil(VP8_RUN_BOOLS.into()) as u32,
                range: writer.range(),
                bits: writer.bits() as u32,
            };
            runs += partition.runs;
            partitions.push(partition);
            writers.push(writer);
        }
        codings.push(coding);
    }

    let codings = queue.upload(&codings)?;
    let partitions = queue.upload(&partitions)?;
    let bools = queue.zeroed(runs as usize * VP8_RUN_BOOLS as usize)?;
    let outcomes = queue.buffer(runs as usize * VP8_RANGES as usize)?;
    let starts = queue.buffer(runs as usize)?;
    let lengths = Inbox::from(queue.pinned(writers.len())?);
    let params = Vp8CodeParams {
        work: macroblocks.work,
        codings: codings.address(),
        partitions: partitions.address(),
        bools: bools.address(),
        outcomes: outcomes.address(),
        starts: starts.address(),
        lengths: lengths.address(),
        digits: Address::NULL,
        first_digits: Address::NULL,
        runs,
        unused: 0,
    };
    // SAFETY: there is room for the bools that were counted, and these kernels use no digits.
    unsafe {
        queue.launch(&LIST_BOOLS, macroblocks.launch, params)?;
        queue.launch(
            &TRY_RANGES,
            Launch { threads: VP8_RANGES, ..Launch::of([runs, 1, 1]) },
            params,
        )?;
        queue.launch(&LINK_RUNS, Launch::of([writers.len() as u32, 1, 1]), params)?;
    }
    let lengths = queue.collect(lengths)?.to_vec();

    let mut ends: Vec<u64> = vec![0];
    for (at, &bits) in lengths.iter().enumerate() {
        ends.push(ends[at] + BoolWriter::digits_for(bits) as u64);
    }
    let digits = queue.zeroed(ends[lengths.len()] as usize)?;
    let first_digits = queue.upload(&ends)?;
    let params =
        Vp8CodeParams { digits: digits.address(), first_digits: first_digits.address(), ..params };
    let launch =
        Launch { threads: VP8_CODE_THREADS, ..Launch::of([runs.div_ceil(VP8_CODE_THREADS), 1, 1]) };
    // SAFETY: each partition has the digits that its length takes.
    unsafe { queue.launch(&CODE_BOOLS, launch, params)? };
    let digits = queue.download(&digits)?;

    let mut finished = writers.into_iter().enumerate().map(|(at, writer)| {
        writer.finish_with(&digits[ends[at] as usize..ends[at + 1] as usize], lengths[at])
    });
    Ok(std::iter::from_fn(|| Some([finished.next()?, finished.next()?])).collect())
}
