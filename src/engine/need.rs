//! Works out what a job will hold in host memory, and reserves it.

use super::ending::Ending;
use super::run::{Feed, Opened};
use crate::ops::{self, Plan};
use crate::runtime::Result;

/// A batch of 64 MiB is cut to no less than 256 KiB.
const MAX_HALVINGS: u32 = 8;

impl Opened<'_> {
    /// Readies the input for this ending, plans the job and works out its need. If the CPU's need is
    /// over the budget, batches are made smaller. That holds on a GPU too, since a GIF's palettes
    /// depend on them.
    pub fn plan_within_budget(&mut self, ending: Ending) -> Result<Plan> {
        self.ending = ending;
        self.input_mut().is_for_gif = ending.is_gif();
        let capacity = self.conditions().capacity;
        if let Feed::Host(selected) = &mut self.feed
            && ops::narrows_early(&selected.header, capacity)
        {
            selected.narrow();
        }
        loop {
            let mut input = self.input().clone();
            let mut plan = self.plan()?;
            if plan.stages.iter().any(|stage| stage.wants_large_batches) {
                input = input.with_large_batches();
                plan = Plan::new(&self.operations, &input, self.conditions())?;
            }
            self.need = plan.need() + ending.need(&plan, &input)?;
            if let Feed::Host(selected) = &self.feed {
                self.need += selected.need(&input, plan.shrink_factor());
            }
            let fits = self.need.on_cpu <= self.runtime.memory.account.room();
            if fits || input.halvings == MAX_HALVINGS {
                self.announce(&plan);
                return Ok(plan);
            }
            self.input_mut().halvings += 1;
            self.head_start = None;
        }
    }

    /// Waits until the budget has the job's `bytes`, and takes them.
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        self.runtime.memory.reserve(bytes)?;
        self.runtime.memory.account.start();
        Ok(())
    }
}
