//! The arithmetic decoder and its contexts. Section 9.3.

use std::hint::select_unpredictable;

// Where each syntax element's contexts begin in `INITIAL`.
pub const SAO_MERGE: usize = 0;
pub const SAO_TYPE: usize = 1;
pub const SPLIT_BLOCK: usize = 2;
pub const LOSSLESS: usize = 5;
pub const PARTITION: usize = 6;
pub const LIKELY_MODE: usize = 7;
pub const CHROMA_MODE: usize = 8;
pub const SPLIT_TRANSFORM: usize = 9;
pub const LUMA_CODED: usize = 12;
pub const CHROMA_CODED: usize = 14;
pub const QP_DELTA: usize = 19;
pub const CHROMA_OFFSET: usize = 21;
pub const RESIDUAL_SCALE: usize = 23;
pub const RESIDUAL_SIGN: usize = 31;
pub const TRANSFORM_SKIP: usize = 33;
pub const LAST_X: usize = 35;
pub const LAST_Y: usize = 53;
pub const GROUP_CODED: usize = 71;
pub const SIGNIFICANT: usize = 75;
pub const OVER_ONE: usize = 119;
pub const OVER_TWO: usize = 143;

/// Tables 9-5 to 9-37, for intra slices. Each line is one of the elements above, or part of one.
#[rustfmt::skip]
const INITIAL: [u8; 149] = [
    153,
    200,
    139, 141, 157,
    154,
    184,
    184,
    63,
    153, 138, 138,
    111, 141,
    94, 138, 182, 154, 154,
    154, 154,
    154, 154,
    154, 154, 154, 154, 154, 154, 154, 154,
    154, 154,
    139, 139,
    110, 110, 124, 125, 140, 153, 125, 127, 140, 109, 111, 143, 127, 111, 79, 108, 123, 63,
    110, 110, 124, 125, 140, 153, 125, 127, 140, 109, 111, 143, 127, 111, 79, 108, 123, 63,
    91, 171, 134, 141,
    111, 111, 125, 110, 110, 94, 124, 108, 124, 107, 125, 141, 179, 153, 125, 107, 125, 141, 179, 153, 125,
    107, 125, 141, 179, 153, 125, 140, 139, 182, 182, 152, 136, 152, 136, 153, 136, 139, 111, 136, 139, 111,
    141, 111,
    140, 92, 137, 138, 140, 152, 138, 139, 153, 74, 149, 92, 139, 107, 122, 152,
    140, 179, 166, 182, 140, 227, 122, 197,
    138, 153, 136, 167, 152, 152,
];

/// Table 9-52: the less likely bin's share of the range, by state and by the range's quarter.
#[rustfmt::skip]
const UNLIKELY_RANGES: [[u8; 4]; 64] = [
    [128, 176, 208, 240], [128, 167, 197, 227], [128, 158, 187, 216], [123, 150, 178, 205],
    [116, 142, 169, 195], [111, 135, 160, 185], [105, 128, 152, 175], [100, 122, 144, 166],
    [95, 116, 137, 158], [90, 110, 130, 150], [85, 104, 123, 142], [81, 99, 117, 135],
    [77, 94, 111, 128], [73, 89, 105, 122], [69, 85, 100, 116], [66, 80, 95, 110],
    [62, 76, 90, 104], [59, 72, 86, 99], [56, 69, 81, 94], [53, 65, 77, 89],
    [51, 62, 73, 85], [48, 59, 69, 80], [46, 56, 66, 76], [43, 53, 63, 72],
    [41, 50, 59, 69], [39, 48, 56, 65], [37, 45, 54, 62], [35, 43, 51, 59],
    [33, 41, 48, 56], [32, 39, 46, 53], [30, 37, 43, 50], [29, 35, 41, 48],
    [27, 33, 39, 45], [26, 31, 37, 43], [24, 30, 35, 41], [23, 28, 33, 39],
    [22, 27, 32, 37], [21, 26, 30, 35], [20, 24, 29, 33], [19, 23, 27, 31],
    [18, 22, 26, 30], [17, 21, 25, 28], [16, 20, 23, 27], [15, 19, 22, 25],
    [14, 18, 21, 24], [14, 17, 20, 23], [13, 16, 19, 22], [12, 15, 18, 21],
    [12, 14, 17, 20], [11, 14, 16, 19], [11, 13, 15, 18], [10, 12, 15, 17],
    [10, 12, 14, 16], [9, 11, 13, 15], [9, 11, 12, 14], [8, 10, 12, 14],
    [8, 9, 11, 13], [7, 9, 11, 12], [7, 9, 10, 12], [7, 8, 10, 11],
    [6, 8, 9, 11], [6, 7, 9, 10], [6, 7, 8, 9], [2, 2, 2, 2],
];

/// Table 9-53.
const AFTER_UNLIKELY: [u8; 64] = [
    0, 0, 1, 2, 2, 4, 4, 5, 6, 7, 8, 9, 9, 11, 11, 12, 13, 13, 15, 15, 16, 16, 18, 18, 19, 19, 21,
    21, 22, 22, 23, 24, 24, 25, 26, 26, 27, 27, 28, 29, 29, 30, 30, 30, 31, 32, 32, 33, 33, 33, 34,
    34, 35, 35, 35, 36, 36, 36, 37, 37, 37, 38, 38, 63,
];

/// A context is twice its state, plus its likely bin. This has what it becomes after the likely bin,
/// and after the other.
const NEXT: [[u8; 2]; 128] = {
    let mut next = [[0; 2]; 128];
    let mut context = 0;
    while context < 128 {
        let state = context / 2;
        let likely_after = (context % 2) ^ (state == 0) as usize;
        next[context][0] = if state < 62 { context + 2 } else { context } as u8;
        next[context][1] = 2 * AFTER_UNLIKELY[state] + likely_after as u8;
        context += 1;
    }
    next
};

/// All that has been learnt from the bins so far.
#[derive(Clone)]
pub struct Contexts {
    /// A byte can index it with no check.
    states: [u8; 256],
    /// Four times the Rice parameter that suited each kind of block.
    pub rice_statistics: [u32; 4],
}

impl Contexts {
    pub fn new(qp: i32) -> Self {
        let mut states = [0; 256];
        for (context, initial) in states.iter_mut().zip(INITIAL.map(i32::from)) {
            let slope = initial / 16 * 5 - 45;
            let offset = initial % 16 * 8 - 16;
            let state = (((slope * qp.clamp(0, 51)) >> 4) + offset).clamp(1, 126) as u8;
            *context = if state < 64 { 2 * (63 - state) } else { 2 * (state - 64) + 1 };
        }
        Self { states, rice_statistics: [0; 4] }
    }
}

/// Past the end of its data it reads zeros.
#[derive(Clone, Copy)]
pub struct Cabac<'a> {
    data: &'a [u8],
    /// The next byte to load.
    at: usize,
    /// From 256 to 510.
    range: u32,
    /// The standard's offset, followed by `spare` bits that have been loaded ahead of need.
    value: u64,
    spare: u32,
}

impl<'a> Cabac<'a> {
    /// The most bits that one call takes.
    pub const MAX_BITS: u32 = 16;

    /// `None` if the data cannot be an encoder's.
    pub fn new(data: &'a [u8]) -> Option<Self> {
        let mut cabac = Self { data, at: 0, range: 510, value: 0, spare: 0 };
        cabac.load();
        cabac.spare -= 9;
        (cabac.value < cabac.scaled(cabac.range)).then_some(cabac)
    }

    /// To go on with after a fault.
    pub fn of_nothing() -> Self {
        Self { data: &[], at: 4, range: 510, value: 0, spare: 32 - 9 }
    }

    #[inline(always)]
    fn load(&mut self) {
        let rest = self.data.get(self.at..).unwrap_or_default();
        let word = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
        self.value = self.value << 32 | u64::from(u32::from_be_bytes(word));
        self.at += 4;
        self.spare += 32;
    }

    #[inline(always)]
    fn scaled(&self, range: u32) -> u64 {
        u64::from(range) << self.spare
    }

    #[inline(always)]
    fn keep_loaded(&mut self) {
        if self.spare < Self::MAX_BITS {
            self.load();
        }
    }

    #[inline(always)]
    fn renormalise(&mut self, range: u32) {
        let shift = (range | 1).leading_zeros() - 23;
        self.range = range << shift;
        self.spare -= shift;
        self.keep_loaded();
    }

    #[inline(always)]
    pub fn bin(&mut self, contexts: &mut Contexts, which: usize) -> bool {
        let slot = &mut contexts.states[which % 256];
        let context = usize::from(*slot) % 128;
        // All four are loaded before the range is known, which shortens the chain from bin to bin.
        let quarters = u32::from_le_bytes(UNLIKELY_RANGES[context / 2]);
        let unlikely = quarters >> (self.range >> 3 & 24) & 255;
        let likely = self.range - unlikely;
        let scaled = self.scaled(likely);
        let is_unlikely = self.value >= scaled;
        self.value -= select_unpredictable(is_unlikely, scaled, 0);
        *slot = NEXT[context][usize::from(is_unlikely)];
        self.renormalise(select_unpredictable(is_unlikely, unlikely, likely));
        (context % 2 == 1) != is_unlikely
    }

    /// A bin that is as likely to be 1 as 0.
    #[inline(always)]
    pub fn bit(&mut self) -> bool {
        self.spare -= 1;
        let scaled = self.scaled(self.range);
        let bit = self.value >= scaled;
        self.value -= select_unpredictable(bit, scaled, 0);
        self.keep_loaded();
        bit
    }

    /// Up to [`Self::MAX_BITS`] such bins, highest first.
    #[inline(always)]
    pub fn bits(&mut self, count: u32) -> u32 {
        self.spare -= count;
        let bits = (self.value >> self.spare) as u32 / self.range;
        self.value -= self.scaled(bits * self.range);
        self.keep_loaded();
        bits
    }

    /// How many such bins are 1 before the first 0, up to `max`.
    #[inline(always)]
    pub fn ones(&mut self, max: u32) -> u32 {
        (0..max).find(|_| !self.bit()).unwrap_or(max)
    }

    /// The bin that says whether the arithmetic code ends here.
    pub fn ends(&mut self) -> bool {
        let range = self.range - 2;
        let ends = self.value >= self.scaled(range);
        if !ends {
            self.renormalise(range);
        }
        ends
    }

    fn bytes_read(&self) -> usize {
        self.at - self.spare as usize / 8
    }

    /// What follows a code that has ended.
    pub fn rest(&self) -> &'a [u8] {
        self.data.get(self.bytes_read()..).unwrap_or_default()
    }

    /// A last byte that holds only the stop bit may be missing, since that changes no bin.
    pub fn has_run_out(&self) -> bool {
        self.bytes_read() > self.data.len() + 1
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 4] {
    std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
}
