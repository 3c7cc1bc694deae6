//! What a destination can hold.

use crate::model::{Depth, Pace};

/// The end of a chain of stages fits the frames to this.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    /// The most bits a channel.
    pub depth: Depth,
    /// `None` if any delay will do.
    pub pace: Option<Pace>,
}

impl Capacity {
    /// Of frames in memory, with 8 bits a channel.
    pub const FRAMES: Self = Self { depth: Depth::Eight, pace: None };
}
