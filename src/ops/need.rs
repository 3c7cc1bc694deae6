//! What the operations hold in host memory.

use super::carve::{self, Search};
use super::{Prepared, composite, fit, follow, overlay, pace, retime};
use crate::decode::Part;
use crate::model::{
    Capacity, Composite, Delay, Depth, Layout, Limits, MIB, Method, Need, Overlay, Result, Retime,
    Seamcarve, Shape, Subjects, Timeline, View, Watch,
};
use crate::stream::{Header, recording_need};

/// What the stages keep of each frame, such as their own copies of its delay.
const FRAME_BYTES: u64 = 128;
/// To a pixel: the picture, its guide, and the numbers of its seams with where they came from.
pub(crate) const VIEW_BYTES: u64 = 32;

/// Follows a job's frames through its operations, and adds up what each holds.
pub(crate) struct Tally<'t> {
    pub need: Need,
    /// Of the frames so far.
    pub header: Header,
    limits: &'t Limits,
    threads: u64,
    wants_uv: bool,
}

impl<'t> Tally<'t> {
    pub fn new(input: Header, limits: &'t Limits, watch: &Watch<'_>) -> Self {
        let need = Need::host(FRAME_BYTES * input.shape().count as u64);
        let threads = watch.threads.count() as u64;
        Self { need, header: input, limits, threads, wants_uv: watch.wants_uv }
    }

    /// The operations, and the stages that fit their frames to a destination.
    pub fn follow(&mut self, operations: &[Prepared], capacity: Capacity) -> Result<()> {
        if fit::narrows_early(&self.header, capacity) {
            self.narrow();
        }
        // The positions are made on the host, and then uploaded.
        self.add_uv(2);
        for operation in operations {
            match operation {
                Prepared::Composite(options) => self.composite(options)?,
                Prepared::Seamcarve(options) => self.carve(options)?,
                Prepared::Overlay(options, part) => self.overlay(options, part, capacity)?,
                Prepared::Retime(options) => self.retime(options)?,
            }
            self.add_uv(2);
        }
        if fit::needs_srgb(&self.header, capacity) {
            self.convert();
        }
        if fit::is_too_deep(&self.header, capacity) {
            self.narrow();
        }
        if let Some(rate) = capacity.rate {
            self.set_timing(pace::at_rate(&self.header, rate, *self.limits)?);
        }
        // The map is downloaded, copied, and loses its alpha.
        self.add_uv(3);
        Ok(())
    }

    /// A step that makes frames like those so far.
    fn step(&mut self) {
        self.need += self.header.frames_in_hand(1);
    }

    fn narrow(&mut self) {
        self.header.depth = Depth::Eight;
        self.step();
    }

    fn convert(&mut self) {
        self.need += Need::host(4 * MIB);
        self.step();
    }

    fn add_uv(&mut self, copies: u64) {
        let map = Need::frames(self.header.size, Depth::Sixteen).on_cpu;
        self.need += Need::host(map) * copies * u64::from(self.wants_uv);
    }

    fn composite(&mut self, options: &Composite) -> Result<()> {
        let shape = self.header.shape();
        let layout = composite::layout(options, shape, self.limits)?;
        let how = options.orientation();
        if how.flips() {
            self.step();
        }
        if how.transposes {
            self.header = self.header.resized(shape.transposed(), false);
            self.step();
        }
        if composite::surveys(options, &layout) {
            self.survey(options.subjects);
            if options.follows(shape) {
                self.need += follow::need(&self.header);
            }
        }
        self.resize(layout);
        if options.background.is_some() {
            if !self.header.color.space.is_untagged() {
                self.convert();
            }
            self.step();
        }
        Ok(())
    }

    /// The frames get the timing of `header`. A deep still that becomes several is narrowed first.
    fn set_timing(&mut self, header: Header) {
        if self.header.depth == Depth::Sixteen && !header.is_still() {
            self.convert();
            self.narrow();
        }
        self.header.timing = header.timing;
        self.need += Need::host(FRAME_BYTES * self.header.shape().count as u64);
    }

    fn overlay(&mut self, options: &Overlay, part: &Part, capacity: Capacity) -> Result<()> {
        let own = part.header_with(self.header.halvings);
        let (layout, _) = overlay::layout(options, own.size, self.header.size, self.limits)?;
        let mut above = Self { need: part.need(own.halvings), header: own, ..*self };
        if above.header.color.space != self.header.color.space {
            above.convert();
            self.convert();
        }
        above.resize(layout);
        if above.header.depth == Depth::Sixteen {
            above.narrow();
        }
        self.need += above.need + Need::host(FRAME_BYTES * part.header.shape().count as u64);
        self.set_timing(overlay::plan(options, part, &self.header, capacity.pace, self.limits)?);
        self.step();
        Ok(())
    }

    fn retime(&mut self, options: &Retime) -> Result<()> {
        if options.reverse {
            self.need += recording_need(&self.header);
        }
        self.set_timing(retime::plan(options, &self.header, self.limits)?);
        Ok(())
    }

    fn resize(&mut self, layout: Layout) {
        let input = self.header.clone();
        if layout.changes_nothing(input.size) {
            return;
        }
        self.header = input.resized(layout.output(input.size), true);
        self.need += self.taps(input.size, self.header.size);
        self.step();
        if layout.is_mostly_padding() {
            self.step();
        }
        if layout.may_turn() {
            for header in [&input, &self.header] {
                self.need += header.resized(header.size.transposed(), false).frames_in_hand(1);
            }
        }
    }

    /// A filter's weights, what they are worked out from, and each thread's sums.
    fn taps(&self, from: Shape, to: Shape) -> Need {
        let axis = |from: u32, to: u32| {
            let ratio = u64::from(from.div_ceil(to));
            let length = u64::from(from) + u64::from(to);
            Need::host(64 * length + 256 * ratio) + Need::backend(16 * length) * self.threads
        };
        axis(from.width, to.width) + axis(from.height, to.height)
    }

    fn survey(&mut self, subjects: Subjects) {
        let size = self.header.size;
        let narrowed = u64::from(self.header.depth == Depth::Sixteen);
        self.need += Need::frames(size, Depth::Eight) * narrowed;
        self.need += self.taps(size, Shape::still(256, 256));
        self.need += match subjects {
            Subjects::Builtin => Need::host(8 * MIB) + Need::backend(16 * MIB),
            // The first job to use the model also reads it.
            Subjects::Dinov2 => Need::host(200 * MIB) + Need::backend(56 * MIB),
        };
    }

    fn carve(&mut self, options: &Seamcarve) -> Result<()> {
        let input = self.header.clone();
        let (search, output) = Search::plan(options, &input, self.limits)?;
        let is_smart = options.method == Method::Smart;
        if is_smart || options.steers_seams() {
            self.survey(options.subjects);
        }
        if options.follows(input.shape()) {
            self.need += follow::need(&input);
            self.step();
        }
        if !is_smart || !options.remove.is_empty() {
            self.need += search.need(options, &input, self.threads);
        }
        if search.ramps {
            self.set_timing(output.clone());
            self.step();
        }
        let [scaled, carved] = search.sizes_on_the_way();
        if !is_smart {
            self.resize(Layout::stretch(input.size, scaled));
            self.header = self.header.resized(carved, true);
        }
        match options.view {
            None => self.resize(Layout::stretch(self.header.size, output.size)),
            Some(view) => self.show(view, [input.size, scaled, carved, search.output()]),
        }
        Ok(())
    }

    /// A view is painted on the host, at no more than the largest of `sizes`.
    fn show(&mut self, view: View, sizes: [Shape; 4]) {
        let side = |of: fn(Shape) -> u32| sizes.map(of).into_iter().fold(1, u32::max);
        let size = Shape::still(side(|size| size.width), side(|size| size.height));
        let count = if view == View::Carving { carve::FILM_FRAMES as usize } else { 1 };
        let timeline = Timeline::looping(vec![Delay::DEFAULT; count]);
        self.header = self.header.resized(size, true).retimed(timeline);
        self.header.depth = Depth::Eight;
        self.need += Need::host(size.at(VIEW_BYTES));
    }
}
