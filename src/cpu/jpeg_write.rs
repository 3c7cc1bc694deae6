//! The twin of `kernels/jpeg_write.cu`. Its runs are longer, which changes no bit.

use std::ops::Range;

use rayon::prelude::*;

use super::Cpu;
use super::frames::HostFrames;
use super::jpeg_quantise::{Quantised, quantise_blocks, set_bits};
use crate::backend::params::{
    COMPONENT_SYMBOLS, DC_SYMBOLS, END_GROUP, JpegWriteFormat, JpegWriteScan, SIXTEEN_ZEROS,
};
use crate::backend::{Bits, BySymbol, JpegWriting};
use crate::runtime::Result;

const RUN_BLOCKS: usize = 64 * END_GROUP as usize;

impl JpegWriting for Cpu<'_> {
    type Quantised = Quantised;

    fn quantise_jpeg(
        &self,
        frame: &HostFrames,
        format: &JpegWriteFormat,
    ) -> Result<Option<Quantised>> {
        self.run(|runtime| quantise_blocks(frame, format, runtime))
    }

    fn count_jpeg_symbols(&self, from: &Quantised, scan: &JpegWriteScan) -> Result<BySymbol<u64>> {
        let add = |mut totals: BySymbol<u64>, more: BySymbol<u64>| {
            totals.iter_mut().zip(more).for_each(|(total, count)| *total += count);
            Ok(totals)
        };
        self.run(|runtime| {
            let count = |run| runtime.stop.check().map(|()| count_symbols(from, scan, run));
            runs_of(scan).into_par_iter().map(count).try_reduce(|| [0; _], add)
        })
    }

    fn code_jpeg_scan(
        &self,
        from: &Quantised,
        scan: &JpegWriteScan,
        codes: &BySymbol<u32>,
        take: &mut dyn FnMut(Bits<'_>),
    ) -> Result<()> {
        // Small rounds bound the runs that are held.
        for round in runs_of(scan).chunks(32 * self.runtime.workers.count()) {
            self.runtime.stop.check()?;
            let code = |run: &Range<usize>| code_run(from, scan, codes, run.clone());
            let runs: Vec<Run<'_>> = self.run(|_| Ok(round.par_iter().map(code).collect()))?;
            runs.iter().for_each(|run| take(Bits { words: &run.words, count: run.bits }));
        }
        Ok(())
    }
}

fn runs_of(scan: &JpegWriteScan) -> Vec<Range<usize>> {
    let blocks = scan.blocks as usize;
    (0..blocks).step_by(RUN_BLOCKS).map(|first| first..blocks.min(first + RUN_BLOCKS)).collect()
}

/// What one block puts into a scan.
struct Entry<'a> {
    values: &'a [i16; 64],
    /// The first of its component's symbols.
    symbols: usize,
    dc_difference: i16,
    /// A bit for each AC value that is not 0.
    set: u64,
}

impl Quantised {
    #[inline(always)]
    fn entry(&self, index: usize, is_luma: bool, last_dc: i16) -> Entry<'_> {
        let values = &self.blocks[index].values;
        let symbols = if is_luma { 0 } else { COMPONENT_SYMBOLS as usize };
        Entry { values, symbols, dc_difference: values[0] - last_dc, set: self.sets[index] }
    }

    #[inline(always)]
    fn entry_in_mcu(&self, number: usize) -> Entry<'_> {
        let (is_luma, back) = match (self.mcu_blocks, number % self.mcu_blocks) {
            (6, 0) => (true, 3),
            (6, 1..4) => (true, 1),
            (count, slot) => (slot == 0, count),
        };
        let last_dc = number.checked_sub(back).map_or(0, |last| self.blocks[last].values[0]);
        self.entry(number, is_luma, last_dc)
    }

    #[inline(always)]
    fn entry_in_component(&self, scan: &JpegWriteScan, number: usize) -> Entry<'_> {
        let index = match (self.mcu_blocks, scan.component as usize) {
            (6, 0) => {
                let x = number % scan.blocks_across as usize;
                let y = number / scan.blocks_across as usize;
                (y / 2 * self.mcus_across + x / 2) * 6 + y % 2 * 2 + x % 2
            }
            (6, component) => number * 6 + 3 + component,
            (count, component) => number * count + component,
        };
        self.entry(index, scan.component == 0, 0)
    }
}

/// Takes each symbol, with its extra bits and their number.
trait Sink {
    fn put(&mut self, symbol: usize, extra: u32, size: u32);

    /// The symbol says how many bits the value has, and those bits follow.
    #[inline(always)]
    fn put_value(&mut self, symbols: usize, value: i16) {
        let size = 16 - value.unsigned_abs().leading_zeros();
        let extra = (value - i16::from(value < 0)) as u32 & ((1 << size) - 1);
        self.put(symbols + size as usize, extra, size);
    }

    /// Ends `count` blocks, which may be none.
    #[inline(always)]
    fn put_end(&mut self, ac: usize, count: u32) {
        if let Some(size) = count.checked_ilog2() {
            self.put(ac + 16 * size as usize, count - (1 << size), size);
        }
    }
}

#[inline(always)]
fn for_each_symbol(
    from: &Quantised,
    scan: &JpegWriteScan,
    run: Range<usize>,
    sink: &mut impl Sink,
) {
    let in_scan = u64::MAX << scan.first & u64::MAX >> (63 - scan.last);
    let group = if scan.first == 0 { 1 } else { END_GROUP as usize };
    // The blocks that wait for a symbol to end them.
    let mut ends = 0;
    for number in run.clone() {
        let entry = match scan.first {
            0 => from.entry_in_mcu(number),
            _ => from.entry_in_component(scan, number),
        };
        if scan.first == 0 {
            sink.put_value(entry.symbols, entry.dc_difference);
        }
        let ac = entry.symbols + DC_SYMBOLS as usize;
        if entry.set & in_scan != 0 {
            sink.put_end(ac, std::mem::take(&mut ends));
        }
        let mut next = scan.first.max(1) as usize;
        for at in set_bits(entry.set & in_scan) {
            let zeros = at - next;
            (0..zeros / 16).for_each(|_| sink.put(ac + usize::from(SIXTEEN_ZEROS), 0, 0));
            sink.put_value(ac + zeros % 16 * 16, entry.values[at]);
            next = at + 1;
        }
        ends += u32::from(next <= scan.last as usize);
        if (number + 1) & (group - 1) == 0 || number + 1 == run.end {
            sink.put_end(ac, std::mem::take(&mut ends));
        }
    }
}

impl Sink for BySymbol<u64> {
    #[inline(always)]
    fn put(&mut self, symbol: usize, _: u32, _: u32) {
        self[symbol] += 1;
    }
}

struct Run<'a> {
    codes: &'a BySymbol<u32>,
    words: Vec<u32>,
    bits: usize,
    /// Its lowest bits are those that fill no word yet.
    last: u64,
}

impl Sink for Run<'_> {
    #[inline(always)]
    fn put(&mut self, symbol: usize, extra: u32, size: u32) {
        let code = self.codes[symbol];
        let length = (code & 255) + size;
        self.last = self.last << length | u64::from(code >> 8 << size | extra);
        self.bits += length as usize;
        if self.bits / 32 > self.words.len() {
            self.words.push((self.last >> (self.bits % 32)) as u32);
        }
    }
}

simd! {
    fn count_symbols(from: &Quantised, scan: &JpegWriteScan, blocks: Range<usize>) -> BySymbol<u64> {
        let mut counts = [0; _];
        for_each_symbol(from, scan, blocks, &mut counts);
        counts
    }
}

simd! {
    fn code_run<'a>(from: &Quantised, scan: &JpegWriteScan, codes: &'a BySymbol<u32>, blocks: Range<usize>) -> Run<'a> {
        let mut run = Run { codes, words: Vec::new(), bits: 0, last: 0 };
        for_each_symbol(from, scan, blocks, &mut run);
        run.words.push((run.last << (32 - run.bits % 32)) as u32);
        run
    }
}
