//! Times measured on a card, in nanoseconds. They decide how work is divided, and never a result.
//!
//! To add a card, measure a row for it and list it in [`CARDS`].

pub(super) struct Tuning {
    /// The compute capability that it was measured on.
    capability: (u32, u32),
    pub carve: CarveTimes,
    pub lzw: LzwTimes,
}

pub(super) struct CarveTimes {
    /// A pass, rounded up: to start, for each row, and for each pixel that one block searches.
    pub pass: [f64; 3],
    /// A band of the sweep from the pixels, in a strip of 1 to 8 windows. Over four, two warps share
    /// a scheduler. Weights add to that.
    pub band: [u32; 8],
    pub band_weights: u32,
    /// From one block's last band to the first of the block that goes on from it.
    pub trade: u32,
    /// A stage of the sweep by tables: with those already fetched, and to fetch them.
    pub table_stage: u32,
    pub table_fetch: u32,
    /// To mend one band's tables after a cut.
    pub table_mending: u32,
    /// Up to this many bands, NCSC merges them all in one round, which saves a barrier.
    pub one_round_bands: u32,
}

/// To decode LZW: to start, for each compressed byte, and for each index.
pub(super) struct LzwTimes {
    /// In one block.
    pub device: [f64; 3],
    /// The same for the slowest kind of file, which is little but clear codes.
    pub at_worst: [f64; 3],
    /// On one thread of the card's host.
    pub host: [f64; 3],
}

/// An H200. An H100 is the same, but for its memory.
const HOPPER: Tuning = Tuning {
    capability: (9, 0),
    carve: CarveTimes {
        pass: [5000.0, 30.0, 0.6],
        band: [580, 580, 580, 600, 780, 850, 930, 1010],
        band_weights: 350,
        trade: 480,
        table_stage: 1700,
        table_fetch: 600,
        table_mending: 2500,
        one_round_bands: 16,
    },
    lzw: LzwTimes {
        device: [60_000.0, 2.2, 0.7],
        at_worst: [60_000.0, 600.0, 0.7],
        host: [100_000.0, 14.0, 1.2],
    },
};

const CARDS: &[Tuning] = &[HOPPER];

impl Tuning {
    /// The row for a card's compute capability, or else the first.
    pub fn of(capability: (u32, u32)) -> &'static Self {
        CARDS.iter().find(|card| card.capability == capability).unwrap_or(&CARDS[0])
    }
}
