//! Launches the kernels that are made of `kernels/intra/range_coder.cuh`.

use bytemuck::Pod;

use super::driver::kernels::{av1_code, vp8_code};
use super::driver::{Buffer, Inbox, Kernel, Launch, Queue};
use super::ensure;
use crate::backend::Digits;
use crate::backend::params::{
    Address, CODER_RANGES, CODER_THREADS, Message, RUN_SYMBOLS, RunParams,
};
use crate::runtime::Result;

/// A symbol of VP8 or of AV1.
pub(super) trait Symbol: Pod {
    /// They try ranges, link runs and code them.
    const KERNELS: [&'static Kernel<RunParams>; 3];
}

impl Symbol for u16 {
    const KERNELS: [&'static Kernel<RunParams>; 3] =
        [&vp8_code::TRY_VP8_RANGES, &vp8_code::LINK_VP8_RUNS, &vp8_code::CODE_VP8_RUNS];
}

impl Symbol for u32 {
    const KERNELS: [&'static Kernel<RunParams>; 3] =
        [&av1_code::TRY_AV1_RANGES, &av1_code::LINK_AV1_RUNS, &av1_code::CODE_AV1_RUNS];
}

/// A message before the GPU has coded any of it.
pub(super) struct Start {
    pub digits: Digits,
    pub range: u32,
    /// How many are to come.
    pub symbols: u64,
}

/// Messages that are coded side by side. The caller's kernels fill in `symbols`.
pub(super) struct Messages<S> {
    pub list: Vec<Message>,
    pub on_device: Buffer<Message>,
    pub symbols: Buffer<S>,
    pub runs: u32,
    digits: Vec<Digits>,
}

impl<S: Symbol> Messages<S> {
    pub fn new(queue: &Queue<'_>, starts: impl IntoIterator<Item = Start>) -> Result<Self> {
        let mut list = Vec::new();
        let mut all_digits = Vec::new();
        let mut first_run = 0;
        for Start { digits, range, symbols } in starts {
            let runs = symbols.div_ceil(RUN_SYMBOLS.into()) as u32;
            list.push(Message { first_run, runs, range, bits: digits.bits() as u32 });
            all_digits.push(digits);
            first_run += runs;
        }
        ensure(first_run > 0, "a message has symbols")?;
        Ok(Self {
            on_device: queue.upload(&list)?,
            symbols: queue.zeroed(first_run as usize * RUN_SYMBOLS as usize)?,
            runs: first_run,
            list,
            digits: all_digits,
        })
    }

    /// # Safety
    /// The queue's work must leave symbols as those kernels describe them.
    pub unsafe fn code(self, queue: &Queue<'_>) -> Result<Vec<Digits>> {
        let [try_ranges, link_runs, code_runs] = S::KERNELS;
        let runs = self.runs;
        let outcomes = queue.buffer(runs as usize * CODER_RANGES as usize)?;
        let starts = queue.buffer(runs as usize)?;
        let lengths = Inbox::from(queue.pinned(self.list.len())?);
        let params = RunParams {
            messages: self.on_device.address(),
            symbols: self.symbols.address().cast(),
            outcomes: outcomes.address(),
            starts: starts.address(),
            lengths: lengths.address(),
            digits: Address::NULL,
            first_digits: Address::NULL,
            runs,
            unused: 0,
        };
        let each_range = Launch { threads: CODER_RANGES, ..Launch::of([runs, 1, 1]) };
        // SAFETY: the caller vouches for the symbols, and these kernels use no digits.
        unsafe {
            queue.launch(try_ranges, each_range, params)?;
            queue.launch(link_runs, Launch::of([self.list.len() as u32, 1, 1]), params)?;
        }
        let lengths = queue.collect(lengths)?.to_vec();

        let mut ends: Vec<u64> = vec![0];
        for (at, &bits) in lengths.iter().enumerate() {
            ends.push(ends[at] + Digits::needed_for(bits) as u64);
        }
        let digits = queue.zeroed(ends[lengths.len()] as usize)?;
        let first_digits = queue.upload(&ends)?;
        let params =
            RunParams { digits: digits.address(), first_digits: first_digits.address(), ..params };
        let each_run =
            Launch { threads: CODER_THREADS, ..Launch::of([runs.div_ceil(CODER_THREADS), 1, 1]) };
        // SAFETY: each message has the digits that its length takes.
        unsafe { queue.launch(code_runs, each_run, params)? };
        let later = queue.download(&digits)?;
        let join = |(at, earlier): (usize, Digits)| {
            earlier.join(&later[ends[at] as usize..ends[at + 1] as usize], lengths[at])
        };
        Ok(self.digits.into_iter().enumerate().map(join).collect())
    }
}
