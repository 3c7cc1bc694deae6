//! The parts of the AV1 specification's tables that this encoder uses.
//!
//! A row of probabilities is cumulative, in 32,768ths. It leaves out the last value's, which is 32,768.

pub(super) mod levels;
pub(super) mod modes;
pub(super) mod steps;

/// `Sm_Weights_Tx_4x4`, and those for 8, 16 and 32 (section 9.3).
pub(super) const SMOOTH_WEIGHTS: [u8; 60] = [
    255, 149, 85, 64, 255, 197, 146, 105, 73, 50, 37, 32, 255, 225, 196, 170, 145, 123, 102, 84,
    68, 54, 43, 33, 26, 20, 17, 16, 255, 240, 225, 210, 196, 182, 169, 157, 145, 133, 122, 111,
    101, 92, 83, 74, 66, 59, 52, 45, 39, 34, 29, 25, 21, 17, 14, 12, 10, 9, 8, 8,
];

/// `Dr_Intra_Derivative`, by half the degrees from an edge. It is 0 where no mode has that angle.
pub(super) const SLOPES: [i16; 46] = [
    0, 1023, 0, 547, 372, 0, 0, 273, 215, 0, 178, 151, 0, 132, 116, 0, 102, 0, 90, 80, 0, 71, 64,
    0, 57, 51, 0, 45, 0, 40, 35, 0, 31, 27, 0, 23, 19, 0, 15, 0, 11, 0, 7, 3, 0, 0,
];
