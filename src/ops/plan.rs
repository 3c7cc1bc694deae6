//! What a list of operations will come to. Planning checks sizes and limits, and does no work.

use super::carve::Search;
use super::importance::SAMPLES;
use super::{Prepared, composite, follow, overlay, retime};
use crate::backend::Transfer;
use crate::model::{Limits, Method, Result, Seamcarve, Subjects};
use crate::stream::{Batch, Boxed, Header, Stream};

pub(crate) struct Plan {
    /// An estimate if an object is removed or a carve is filmed, since their sizes follow from what
    /// the frames show. Stages check those when they know them.
    pub output: Header,
    /// What each operation gives.
    pub stages: Vec<Header>,
    /// Whether the output is a picture of a carve's work.
    pub is_view: bool,
    pub searches: Vec<Search>,
    pub surveys: Vec<Surveying>,
    /// The first operation will ask its input to be this many times smaller.
    pub spare_factor: u32,
}

/// The work of one operation's search for subjects.
pub(crate) struct Surveying {
    pub subjects: Subjects,
    /// Of its input, if that is known.
    frames: Option<usize>,
    /// It looks at one frame in so many. Without this, at a few in all.
    stride: Option<usize>,
}

impl Surveying {
    /// About how many pictures it looks at, if a video has `likely` frames.
    pub fn pictures(&self, likely: usize) -> usize {
        let frames = self.frames.unwrap_or(likely);
        self.stride.map_or(frames.min(SAMPLES), |stride| frames.div_ceil(stride))
    }
}

impl Plan {
    pub fn new(operations: &[Prepared], input: &Header, limits: &Limits) -> Result<Self> {
        let shape = input.shape();
        let spare_factor = match operations.first() {
            Some(Prepared::Composite(options)) => composite::layout(options, shape, limits)?
                .spare_factor(options.filter, options.edge),
            Some(Prepared::Seamcarve(options)) => options.spare_factor(shape, limits)?,
            _ => 1,
        };
        let mut plan = Self {
            output: input.clone(),
            stages: Vec::new(),
            is_view: false,
            searches: Vec::new(),
            surveys: Vec::new(),
            spare_factor,
        };
        for operation in operations {
            plan.output = plan.add(operation, limits)?;
            plan.stages.push(plan.output.clone());
        }
        limits.check_output("the output", plan.output.shape())?;
        let searched = plan.searches.iter().map(|search| search.searched(shape.count));
        limits.check_carve_work(searched.fold(0, u64::saturating_add))?;
        Ok(plan)
    }

    /// Notes an operation's work, and gives its output.
    fn add(&mut self, operation: &Prepared, limits: &Limits) -> Result<Header> {
        let input = self.output.clone();
        match operation {
            Prepared::Composite(options) => {
                let layout = composite::layout(options, input.shape(), limits)?;
                if composite::surveys(options, &layout) {
                    self.survey(
                        options.subjects,
                        options.follows(input.shape()).then_some(follow::USUAL_STRIDE),
                    );
                }
                Ok(input.resized(layout.output(input.size), true))
            }
            Prepared::Seamcarve(options) => self.carve(options, limits),
            Prepared::Overlay(options, part) => overlay::plan(options, part, &input, None, limits),
            Prepared::Retime(options) => retime::plan(options, &input, limits),
        }
    }

    fn carve(&mut self, options: &Seamcarve, limits: &Limits) -> Result<Header> {
        let (search, output) = Search::plan(options, &self.output, limits)?;
        let is_smart = options.method == Method::Smart;
        if (is_smart || options.steers_seams()) && options.importance.is_none() {
            let shape = self.output.shape();
            let follows = options.follows(shape).then_some(follow::USUAL_STRIDE);
            self.survey(options.subjects, follows.or(options.is_per_frame(shape).then_some(1)));
        }
        self.searches.extend((!is_smart).then_some(search));
        self.is_view |= options.view.is_some();
        Ok(output)
    }

    fn survey(&mut self, subjects: Subjects, stride: Option<usize>) {
        self.surveys.push(Surveying { subjects, frames: self.output.count(), stride });
    }
}

/// For a stream whose length is unknown: the stage that plans `operations` again for the frames
/// so far, so that every limit is counted as they arrive.
pub(crate) fn count_as_they_come<'a, B: Transfer + 'a>(
    input: Boxed<'a, B>,
    operations: Vec<Prepared>,
    limits: Limits,
) -> Boxed<'a, B> {
    Box::new(Counted { input, operations, limits, count: 0 })
}

struct Counted<'a, B> {
    input: Boxed<'a, B>,
    operations: Vec<Prepared>,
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
        Plan::new(&self.operations, &self.input.header().counted(self.count), &self.limits)?;
        Ok(Some(batch))
    }

    fn rewind(&mut self) -> Result<()> {
        self.count = 0;
        self.input.rewind()
    }
}
