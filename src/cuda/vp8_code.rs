//! Launches `kernels/vp8_code.cu`.

use super::driver::Queue;
use super::driver::kernels::vp8_code::LIST_BOOLS;
use super::ensure;
use super::range_coder::{Messages, Start};
use super::vp8_modes::Macroblocks;
use crate::backend::params::{VP8_SEGMENT_BOOLS, Vp8ListParams};
use crate::backend::{BoolWriter, Vp8Header, partition_bytes};
use crate::runtime::Result;

pub(super) fn code(
    queue: &Queue<'_>,
    macroblocks: &Macroblocks,
    headers: Vec<Vp8Header>,
) -> Result<Vec<[Vec<u8>; 2]>> {
    ensure(headers.len() == macroblocks.patches.len(), "each patch has a header")?;
    let mut codings = Vec::new();
    let mut starts = Vec::new();
    for (Vp8Header { coding, writer }, &(layout, [modes, tokens])) in
        headers.into_iter().zip(&macroblocks.patches)
    {
        let segments = u64::from(coding.has_segments != 0)
            * u64::from(VP8_SEGMENT_BOOLS)
            * layout.macroblocks() as u64;
        for (writer, symbols) in [(writer, segments + modes), (BoolWriter::new(), tokens)] {
            let (digits, range) = writer.into_state();
            starts.push(Start { digits, range, symbols });
        }
        codings.push(coding);
    }

    let codings = queue.upload(&codings)?;
    let partitions = Messages::new(queue, starts)?;
    let params = Vp8ListParams {
        work: macroblocks.work,
        codings: codings.address(),
        partitions: partitions.on_device.address(),
        bools: partitions.symbols.address(),
    };
    // SAFETY: there is room for the bools that were counted, and the kernel lists them all.
    let digits = unsafe {
        queue.launch(&LIST_BOOLS, macroblocks.launch, params)?;
        partitions.code(queue)?
    };
    let mut finished = digits.into_iter().map(partition_bytes);
    Ok(std::iter::from_fn(|| Some([finished.next()?, finished.next()?])).collect())
}
