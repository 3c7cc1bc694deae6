//! Takes the stuffing and the markers out of a scan, on its way into pinned memory.
//!
//! The bytes have to be copied there anyway, and this makes the copy little slower.

use crate::backend::FromJpeg;

const FIRST_RESTART: u8 = 0xd0;
const END_OF_IMAGE: u8 = 0xd9;

pub(super) enum Progress {
    /// The output is full, and there may be more.
    Full,
    /// The file's end marker follows this many more bytes of data.
    Ended(usize),
    /// The file stops short, or has a marker that a flawless scan would not.
    Flawed,
}

pub(super) struct Unstuffer<'a> {
    rest: &'a [u8],
    given: usize,
    /// Where each interval so far begins, among the bytes given.
    starts: Vec<usize>,
    intervals: usize,
}

impl<'a> Unstuffer<'a> {
    /// `scan` runs on to the end of the file.
    pub fn new(scan: &'a [u8], intervals: usize) -> Self {
        Self { rest: scan, given: 0, starts: vec![0], intervals }
    }

    /// Once it has ended, after `bytes` in all: where its intervals begin and end. `None` unless it
    /// has just as many as it should, and none is empty.
    pub fn finish(self, bytes: usize) -> Option<FromJpeg<Vec<usize>>> {
        let mut bounds = self.starts;
        if bounds.last() != Some(&bytes) {
            bounds.push(bytes);
        }
        let is_flawless = bounds.len() == self.intervals + 1 && bounds.is_sorted_by(|a, b| a < b);
        is_flawless
            .then_some(FromJpeg { value: bounds, fills_file: self.rest == [0xff, END_OF_IMAGE] })
    }

    pub fn fill(&mut self, out: &mut [u8]) -> Progress {
        let mut filled = 0;
        while filled < out.len() {
            let plain = copy_to_mark(self.rest, &mut out[filled..]);
            filled += plain;
            self.rest = &self.rest[plain..];
            if filled == out.len() {
                break;
            }
            // A marker may begin with any number of these.
            let marks = self.rest.iter().take_while(|&&byte| byte == 0xff).count();
            let restarts = self.starts.len() - 1;
            let is_due = |code: u8| code == FIRST_RESTART + (restarts % 8) as u8;
            match self.rest.get(marks) {
                Some(0) if marks == 1 => {
                    out[filled] = 0xff;
                    filled += 1;
                }
                // Some encoders put a restart marker after the last interval too.
                Some(&code) if is_due(code) && restarts < self.intervals => {
                    self.starts.push(self.given + filled);
                }
                Some(&END_OF_IMAGE) => return Progress::Ended(filled),
                _ => return Progress::Flawed,
            }
            self.rest = &self.rest[marks + 1..];
        }
        self.given += filled;
        Progress::Full
    }
}

/// Copies bytes up to the first 0xff, or as many as there are or fit, and gives their number. It may
/// write further. Runs are a few hundred bytes, too short to search and then copy.
#[inline(always)]
fn copy_to_mark(from: &[u8], to: &mut [u8]) -> usize {
    let mut copied = 0;
    for (from, to) in from.as_chunks::<32>().0.iter().zip(to.as_chunks_mut().0) {
        prefetch_ahead(from);
        prefetch_ahead(to);
        *to = *from;
        if from.iter().fold(false, |any, &byte| any | (byte == 0xff)) {
            let halves: [u128; 2] = bytemuck::pod_read_unaligned(from);
            let [low, high] = halves.map(bytes_before_mark);
            return copied + if low < 16 { low } else { 16 + high };
        }
        copied += 32;
    }
    let rest = from[copied..].iter().take_while(|&&byte| byte != 0xff);
    copied + rest.zip(&mut to[copied..]).map(|(from, to)| *to = *from).count()
}

/// Each mark is a branch that the processor cannot foresee, which keeps it from fetching ahead by itself.
#[inline(always)]
fn prefetch_ahead(bytes: &[u8; 32]) {
    const AHEAD: usize = 2048;
    crate::cpu::prefetch_line(bytes.as_ptr().wrapping_add(AHEAD));
}

/// Only 0xff has a top bit that adding one clears. A carry spoils only the bytes after it.
fn bytes_before_mark(bytes: u128) -> usize {
    const ONES: u128 = u128::MAX / 255;
    (bytes & !bytes.wrapping_add(ONES) & ONES << 7).trailing_zeros() as usize / 8
}
