//! The twin of `kernels/png_filter.cu`.

use rayon::prelude::*;

use super::frames::{HostFrames, TASK_ROWS};
use crate::backend::params::{BAND_PADDING, IndexTable};
use crate::backend::{SampleLayout, Scanlines};
use crate::pixels::Rows;
use crate::runtime::{Result, Runtime};

/// A band's bytes, and the zeros that follow them.
pub(super) fn filter_rows(
    scanlines: &Scanlines<HostFrames>,
    layout: &SampleLayout,
    runtime: &Runtime<'_>,
) -> Result<Vec<u8>> {
    let rect = scanlines.rect;
    let row_bytes = layout.row_bytes(rect.width());
    let length = row_bytes * rect.height() as usize;
    let mut bytes = vec![0; length + BAND_PADDING as usize];
    let task_rows = 4 * TASK_ROWS;
    let tasks = bytes[..length].par_chunks_mut(task_rows * row_bytes).enumerate();
    tasks.try_for_each(|(task, out)| -> Result<()> {
        let top = rect.top as usize + task * task_rows;
        // Each has a unit of zeros before it.
        let unit = layout.unit_bytes();
        let mut row = vec![0; unit + row_bytes - 1];
        let mut above = row.clone();
        if scanlines.is_filtered && (task > 0 || scanlines.has_row_above) {
            pack_row(scanlines, layout, top - 1, &mut above[unit..]);
        }
        for (y, out) in (top..).zip(out.chunks_mut(row_bytes)) {
            runtime.stop.check()?;
            if scanlines.is_filtered {
                pack_row(scanlines, layout, y, &mut row[unit..]);
                filter_row(&row, &above, unit, out);
                std::mem::swap(&mut row, &mut above);
            } else {
                pack_row(scanlines, layout, y, &mut out[1..]);
            }
        }
        Ok(())
    })?;
    Ok(bytes)
}

simd! {
    /// A row's samples, as a file has them.
    fn pack_row(scanlines: &Scanlines<HostFrames>, layout: &SampleLayout, y: usize, out: &mut [u8]) {
        let columns = scanlines.rect.columns();
        if layout.bits == 16 {
            let pixels: &[[u16; 4]] = &bytemuck::cast_slice(scanlines.frame.row(0, y))[columns];
            let samples = pixels.iter().map(|pixel| pixel.map(u16::to_be_bytes));
            return keep_channels(samples, layout.channels, out.as_chunks_mut().0);
        }
        let mut pixels = &scanlines.frame.row(0, y)[columns.clone()];
        let with_holes: Vec<u32>;
        if let Some(before) = &scanlines.before {
            let pairs = pixels.iter().zip(&before.row(0, y)[columns]);
            with_holes = pairs.map(|(&now, &before)| if now == before { 0 } else { now }).collect();
            pixels = &with_holes;
        }
        match &layout.table {
            Some(table) => pack_indices(pixels, table, layout.bits, out),
            None => keep_channels(pixels.iter().map(|pixel| pixel.to_le_bytes()), layout.channels, out),
        }
    }
}

#[inline(always)]
fn keep_channels<T: Copy>(pixels: impl Iterator<Item = [T; 4]>, channels: u32, out: &mut [T]) {
    #[inline(always)]
    fn fill<T, const N: usize>(out: &mut [T], pixels: impl Iterator<Item = [T; N]>) {
        out.as_chunks_mut().0.iter_mut().zip(pixels).for_each(|(to, pixel)| *to = pixel);
    }
    match channels {
        1 => fill(out, pixels.map(|[grey, ..]| [grey])),
        2 => fill(out, pixels.map(|[grey, .., alpha]| [grey, alpha])),
        3 => fill(out, pixels.map(|[red, green, blue, _]| [red, green, blue])),
        _ => fill(out, pixels),
    }
}

#[inline(always)]
fn pack_indices(pixels: &[u32], table: &IndexTable, bits: u32, out: &mut [u8]) {
    if bits == 8 {
        return out.iter_mut().zip(pixels).for_each(|(to, &pixel)| *to = table.index_of(pixel));
    }
    for (to, pixels) in out.iter_mut().zip(pixels.chunks((8 / bits) as usize)) {
        let placed =
            (1..).zip(pixels).map(|(nth, &pixel)| table.index_of(pixel) << (8 - nth * bits));
        *to = placed.sum();
    }
}

#[inline(always)]
fn predicted<const FILTER: u8>(left: u8, above: u8, corner: u8) -> u8 {
    let [a, b, c] = [left, above, corner].map(i16::from);
    let [to_a, to_b, to_c] = [b - c, a - c, a + b - 2 * c].map(i16::abs);
    match FILTER {
        0 => 0,
        1 => left,
        2 => above,
        3 => ((a + b) >> 1) as u8,
        _ if (to_a <= to_b) & (to_a <= to_c) => left,
        _ if to_b <= to_c => above,
        _ => corner,
    }
}

/// Writes the row with this filter, if its bytes then lie closer to 0 than the `best` so far.
#[inline(always)]
fn try_filter<const FILTER: u8>(
    row: &[u8],
    above: &[u8],
    unit: usize,
    best: &mut u32,
    out: &mut [u8],
) {
    let neighbours = row[unit..].iter().zip(row).zip(above[unit..].iter().zip(above));
    let filtered = neighbours.map(|((&own, &left), (&above, &corner))| {
        own.wrapping_sub(predicted::<FILTER>(left, above, corner))
    });
    let sizes = filtered.clone().map(|byte| u32::from((byte as i8).unsigned_abs()));
    let sum = sizes.fold(0, u32::wrapping_add);
    if FILTER == 0 || sum < *best {
        *best = sum;
        out[0] = FILTER;
        out[1..].iter_mut().zip(filtered).for_each(|(to, byte)| *to = byte);
    }
}

simd! {
    fn filter_row(row: &[u8], above: &[u8], unit: usize, out: &mut [u8]) {
        let mut best = 0;
        try_filter::<0>(row, above, unit, &mut best, out);
        try_filter::<1>(row, above, unit, &mut best, out);
        try_filter::<2>(row, above, unit, &mut best, out);
        try_filter::<3>(row, above, unit, &mut best, out);
        try_filter::<4>(row, above, unit, &mut best, out);
    }
}
