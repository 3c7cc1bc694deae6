//! What a list of operations will come to. Planning checks sizes and limits, and does no work.

use super::carve::Search;
use super::composite;
use super::importance::SAMPLES;
use crate::backend::Transfer;
use crate::model::{Limits, Method, Operation, Result, Shape, Subjects};
use crate::stream::{Batch, Boxed, Header, Stream};

pub(crate) struct Plan {
    /// An estimate if an object is removed or a carve is filmed, since their sizes follow from what
    /// the frames show. Stages check those when they know them.
    pub output: Shape,
    /// Whether the output is a picture of a carve's work, and so has a length of its own.
    pub is_view: bool,
    pub searches: Vec<Search>,
    pub surveys: Vec<Surveying>,
    /// The first operation will ask its input to be this many times smaller.
    pub spare_factor: u32,
}

/// The work of one operation's search for subjects.
pub(crate) struct Surveying {
    pub subjects: Subjects,
    per_frame: bool,
}

impl Surveying {
    /// About how many pictures it looks at, in a job of so many frames.
    pub fn pictures(&self, frames: usize) -> usize {
        if self.per_frame { frames } else { frames.min(SAMPLES) }
    }
}

impl Plan {
    pub fn new(operations: &[Operation], input: Shape, limits: &Limits) -> Result<Self> {
        let spare_factor = match operations.first() {
            Some(Operation::Composite(options)) => composite::layout(options, input, limits)?
                .spare_factor(options.filter, options.edge),
            Some(Operation::Seamcarve(options)) => options.spare_factor(input, limits)?,
            None => 1,
        };
        let mut plan = Self {
            output: input,
            is_view: false,
            searches: Vec::new(),
            surveys: Vec::new(),
            spare_factor,
        };
        for operation in operations {
            plan.output = match operation {
                Operation::Composite(options) => {
                    let layout = composite::layout(options, plan.output, limits)?;
                    let surveying = Surveying { subjects: options.subjects, per_frame: false };
                    plan.surveys.extend(composite::surveys(options, &layout).then_some(surveying));
                    layout.output(plan.output)
                }
                Operation::Seamcarve(options) => {
                    let (search, output) = Search::plan(options, plan.output, limits)?;
                    let is_smart = options.method == Method::Smart;
                    plan.searches.extend((!is_smart).then_some(search));
                    if (is_smart || options.steers_seams()) && options.importance.is_none() {
                        let per_frame = options.is_per_frame(plan.output);
                        plan.surveys.push(Surveying { subjects: options.subjects, per_frame });
                    }
                    plan.is_view |= options.view.is_some();
                    output
                }
            };
        }
        limits.check_output("the output", plan.output)?;
        let searched = plan.searches.iter().map(|search| search.searched(input.count));
        limits.check_carve_work(searched.fold(0, u64::saturating_add))?;
        Ok(plan)
    }
}

/// For a stream whose length is unknown: the stage that plans `operations` again for the frames
/// so far, so that every limit is counted as they arrive.
pub(crate) fn count_as_they_come<'a, B: Transfer + 'a>(
    input: Boxed<'a, B>,
    operations: Vec<Operation>,
    limits: Limits,
) -> Boxed<'a, B> {
    Box::new(Counted { input, operations, limits, count: 0 })
}

struct Counted<'a, B> {
    input: Boxed<'a, B>,
    operations: Vec<Operation>,
    limits: Limits,
    count: usize,
}

impl<B: Transfer> Stream<B> for Counted<'_, B> {
    fn header(&self) -> &Header {
        self.input.header()
    }

    fn next(&mut self, most: usize) -> Result<Option<Batch<B::Frames>>> {
        let Some(batch) = self.input.next(most)? else { return Ok(None) };
        self.count += batch.delays.len();
        Plan::new(&self.operations, self.input.header().size.times(self.count), &self.limits)?;
        Ok(Some(batch))
    }

    fn rewind(&mut self) -> Result<()> {
        self.count = 0;
        self.input.rewind()
    }
}
