//! Gathers what the host needs for a patch's header. The twin of `kernels/vp8_count.cu`.

use bytemuck::Zeroable;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Coded, CodedRow, TASK_MACROBLOCKS, filter, syntax};
use crate::backend::params::{VP8_FILTER_TRIALS, Vp8Quality, Vp8Statistics};
use crate::runtime::{Result, Runtime};

simd! {
    fn count_bools(row: &[Coded], branches: &mut [u32]) {
        let count = &mut |branch: u32, value: bool| {
            if let Some(count) = branches.get_mut(2 * branch as usize + usize::from(value)) {
                *count += 1;
            }
        };
        for Coded { macroblock, levels, .. } in row {
            syntax::segment(macroblock, count);
            syntax::skip_flag(macroblock, count);
            syntax::tokens(macroblock, levels, count);
        }
    }
}

pub(super) fn statistics(
    rows: &[CodedRow],
    quality: &Vp8Quality,
    runtime: &Runtime<'_>,
) -> Result<Vp8Statistics> {
    const TRIALS: usize = VP8_FILTER_TRIALS as usize;
    let whole = Mutex::new(Vp8Statistics::zeroed());
    let add_row = |y: usize| {
        runtime.stop.check()?;
        let row = &rows[y].macroblocks;
        let mut part = Vp8Statistics::zeroed();
        count_bools(row, &mut part.branches);
        for (x, coded) in row.iter().enumerate() {
            let left = x.checked_sub(1).map(|x| &row[x]);
            let above = y.checked_sub(1).map(|y| &rows[y].macroblocks[x]);
            let segment = usize::from(coded.macroblock.segment);
            let errors =
                filter::errors(coded, [left, above], &quality.filter_levels.as_chunks().0[segment]);
            let sums = &mut part.filter_errors[TRIALS * segment..];
            sums.iter_mut().zip(errors).for_each(|(sum, error)| *sum += u64::from(error));
        }
        let mut whole = whole.lock();
        whole.branches.iter_mut().zip(&part.branches).for_each(|(sum, part)| *sum += part);
        whole
            .filter_errors
            .iter_mut()
            .zip(&part.filter_errors)
            .for_each(|(sum, part)| *sum += part);
        whole.has_alpha |= u32::from(rows[y].has_alpha);
        Ok(())
    };
    let task_rows = TASK_MACROBLOCKS.div_ceil(rows[0].macroblocks.len());
    let added: Result<()> =
        (0..rows.len()).into_par_iter().with_min_len(task_rows).try_for_each(add_row);
    added.map(|()| whole.into_inner())
}
