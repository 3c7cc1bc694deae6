//! Fewer shades on hard edges.
//!
//! A resize gives the edges of text and drawings many shades, each of which is rare and so costs
//! many bits. Beside such a contrast, a nearby common colour looks the same.

use std::sync::Arc;

use crate::cpu::pixel::squared_distance;

/// A colour stands in for those within this squared distance, which is 14 levels a channel.
const REACH: u32 = 600;

/// Remembers the last palette's, since frames mostly share theirs.
#[derive(Default)]
pub(super) struct StandIns {
    palette: Arc<[u32]>,
    indices: Arc<[u32]>,
}

impl StandIns {
    /// For each index, the one that stands in for it. The palette's common colours come first.
    pub fn of(&mut self, palette: &Arc<[u32]>) -> Arc<[u32]> {
        if self.palette != *palette {
            *self = Self { palette: palette.clone(), indices: stand_ins(palette) };
        }
        self.indices.clone()
    }
}

fn stand_ins(palette: &[u32]) -> Arc<[u32]> {
    // Colours that have no earlier leader within reach, each with its index.
    let mut leaders: Vec<(u32, u32)> = Vec::new();
    let nearest = |leaders: &[(u32, u32)], own: u32| {
        leaders.iter().map(|&(colour, index)| (squared_distance(own, colour), index)).min()
    };
    for (&colour, index) in palette.iter().zip(0..) {
        if nearest(&leaders, colour).is_none_or(|(distance, _)| distance > REACH) {
            leaders.push((colour, index));
        }
    }
    palette.iter().map(|&colour| nearest(&leaders, colour).map_or(0, |(_, index)| index)).collect()
}
