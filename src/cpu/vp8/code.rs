//! Runs the arithmetic coder over a patch, one bool after another. The twin of `kernels/vp8_code.cu`.

use super::{Coded, CodedRow, syntax};
use crate::backend::params::Vp8Coding;
use crate::backend::{BoolWriter, Vp8Header};
use crate::runtime::{Result, Runtime};

/// Codes bools with a picture's probabilities.
struct Coder<'a> {
    writer: BoolWriter,
    coding: &'a Vp8Coding,
}

impl syntax::Put for Coder<'_> {
    #[inline(always)]
    fn put(&mut self, branch: u32, value: bool) {
        self.writer.put(value, self.coding.probabilities[branch as usize]);
    }
}

simd! {
    fn code_modes(mut coder: Coder<'_>, rows: &[CodedRow], has_flags: bool) -> Vec<u8> {
        for Coded { macroblock, .. } in rows.iter().flat_map(|row| &row.macroblocks) {
            if coder.coding.has_segments != 0 {
                syntax::segment(macroblock, &mut coder);
            }
            if has_flags {
                syntax::skip_flag(macroblock, &mut coder);
            }
            syntax::modes(macroblock, &mut coder);
        }
        coder.writer.finish()
    }
}

simd! {
    fn code_tokens(mut coder: Coder<'_>, rows: &[CodedRow], runtime: &Runtime<'_>) -> Result<Vec<u8>> {
        for row in rows {
            runtime.stop.check()?;
            for Coded { macroblock, levels, .. } in &row.macroblocks {
                syntax::tokens(macroblock, levels, &mut coder);
            }
        }
        Ok(coder.writer.finish())
    }
}

/// That of the header and the modes, and that of the tokens. They are coded side by side.
pub(super) fn partitions(
    header: Vp8Header,
    rows: &[CodedRow],
    has_flags: bool,
    runtime: &Runtime<'_>,
) -> Result<[Vec<u8>; 2]> {
    let coding = &header.coding;
    let (tokens, modes) = rayon::join(
        || code_tokens(Coder { writer: BoolWriter::new(), coding }, rows, runtime),
        || code_modes(Coder { writer: header.writer, coding }, rows, has_flags),
    );
    Ok([modes, tokens?])
}
