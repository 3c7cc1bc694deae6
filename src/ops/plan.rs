//! What a list of operations will come to. Planning checks sizes and limits, and does no work.

use super::{Conditions, Prepared, Stage, fit};
use crate::backend::Transfer;
use crate::runtime::{Need, Result};
use crate::stream::{Boxed, Capacity, Header, map_batches};

/// Seconds on one core, for each pixel that an operation gives.
const PASS_COST: f64 = 6e-9;

pub(crate) struct Plan {
    /// What comes before the operations.
    start: Stage,
    /// One for each operation.
    pub stages: Vec<Stage>,
    /// What fits their frames to the destination.
    pub end: Stage,
}

impl Plan {
    pub fn new(operations: &[Prepared], input: &Header, conditions: Conditions) -> Result<Self> {
        let mut start = Stage::new(input.clone(), conditions);
        fit::plan_start(&mut start);
        let mut header = start.header.clone();
        let mut stages = Vec::new();
        for operation in operations {
            let mut stage = Stage::new(header, conditions);
            operation.plan(&mut stage)?;
            stage.add_uv_maps(2);
            stage.cost.one_core += PASS_COST * stage.pixels();
            header = stage.header.clone();
            stages.push(stage);
        }
        conditions.limits.check_output("the output", header.shape())?;
        let searched = stages.iter().filter_map(|stage| Some(stage.carving?.pixels_searched));
        conditions.limits.check_carve_work(searched.fold(0, u64::saturating_add))?;
        let mut end = Stage::new(header, conditions);
        fit::plan_end(&mut end)?;
        Ok(Self { start, stages, end })
    }

    /// What the operations give.
    pub fn output(&self) -> &Header {
        &self.stages.last().unwrap_or(&self.start).header
    }

    /// How many times smaller the first operation will ask its input to be.
    pub fn shrink_factor(&self) -> u32 {
        self.stages.first().map_or(1, |stage| stage.shrink_factor)
    }

    pub fn need(&self) -> Need {
        self.stages.iter().fold(self.start.need + self.end.need, |sum, stage| sum + stage.need)
    }
}

/// For a stream whose length is unknown: a stream that plans `operations` again for the frames
/// so far, so that every limit is counted as they arrive.
pub(crate) fn check_as_frames_arrive<'a, B: Transfer + 'a>(
    input: Boxed<'a, B>,
    operations: Vec<Prepared>,
    conditions: Conditions,
) -> Boxed<'a, B> {
    // The streams that fit frames to the destination count their own.
    let conditions = Conditions { capacity: Capacity::FRAMES, ..conditions };
    let header = input.header().clone();
    map_batches(input, header.clone(), move |numbers, batch| {
        Plan::new(&operations, &header.counted(numbers.end), conditions).map(|_| batch)
    })
}
