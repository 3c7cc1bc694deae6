//! One operation's part of a plan: what it gives, what it holds in memory and how long it takes.

use crate::pixels::{Depth, Filtering, Layout, Shape};
use crate::runtime::{Limits, MIB, Need};
use crate::stream::{Capacity, Header};

/// What the streams keep for each frame, such as their own copies of its delay.
const FRAME_BYTES: u64 = 128;

/// Seconds on one core, for each pixel that is resized in linear light.
const LINEAR_LIGHT_COST: f64 = 6e-9;

/// What a plan depends on, besides the operations and their input.
#[derive(Clone, Copy)]
pub(crate) struct Conditions {
    pub limits: Limits,
    /// Of the job's destination.
    pub capacity: Capacity,
    pub threads: u64,
    pub wants_uv: bool,
    /// Costs take a stream of unknown length to have this many frames.
    pub assumed_frames: usize,
}

/// Rough times, in seconds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    /// On one core. It tells quick jobs from slow ones.
    pub one_core: f64,
    /// On the CPU backend, with the job's threads. This and the rest choose the backend. They leave
    /// out one plain pass over the pixels, which the engine counts for the whole job.
    pub cpu: f64,
    /// More time on the CPU, in work that uses one thread, so that other jobs can overlap it.
    pub cpu_one_thread: f64,
    pub gpu: f64,
    /// More time on a GPU that has no cooperative launch.
    pub gpu_without_teams: f64,
}

/// What a stage that carves will search.
#[derive(Clone, Copy)]
pub(crate) struct Carving {
    /// In all pictures together.
    pub seams: u64,
    pub pixels_searched: u64,
}

pub(crate) struct Stage {
    pub conditions: Conditions,
    /// Of its output. It is an estimate if the size depends on what the frames show.
    pub header: Header,
    /// Whether it is such an estimate. Later stages are then planned again, once the size is known.
    pub is_size_guessed: bool,
    /// Of host memory.
    pub need: Need,
    pub cost: Cost,
    /// Its input could be this many times smaller with no loss, which a decoder may make use of.
    pub shrink_factor: u32,
    /// Whether it needs larger batches than usual to fill a GPU.
    pub wants_large_batches: bool,
    pub carving: Option<Carving>,
}

impl Stage {
    /// A stage that does nothing yet to the frames of `input`.
    pub(super) fn new(input: Header, conditions: Conditions) -> Self {
        Self {
            conditions,
            header: input,
            is_size_guessed: false,
            need: Need::default(),
            cost: Cost::default(),
            shrink_factor: 1,
            wants_large_batches: false,
            carving: None,
        }
    }

    pub fn frames(&self) -> usize {
        self.header.count().unwrap_or(self.conditions.assumed_frames)
    }

    /// In all frames.
    pub fn pixels(&self) -> f64 {
        self.header.size.pixels() as f64 * self.frames() as f64
    }

    /// Adds a pass that makes new frames like the present ones.
    pub(super) fn add_pass(&mut self) {
        self.need += self.header.frames_in_hand(1);
    }

    /// Adds a pass that makes as many frames, of another size or depth.
    pub(super) fn add_pass_of(&mut self, size: Shape, depth: Depth) {
        let mut header = self.header.resized(size, false);
        header.depth = depth;
        self.need += header.frames_in_hand(1);
    }

    /// Adds work of so many seconds on one core, which threads share and a GPU does in next to no time.
    pub(super) fn add_work(&mut self, seconds: f64) {
        self.cost.one_core += seconds;
        self.cost.cpu += seconds / self.conditions.threads as f64;
    }

    pub(super) fn add_narrowing(&mut self) {
        self.header.depth = Depth::Eight;
        self.add_pass();
    }

    pub(super) fn add_color_conversion(&mut self) {
        self.need += Need::host(4 * MIB);
        self.add_pass();
    }

    /// Adds a conversion, unless the frames are plain sRGB already.
    pub(super) fn add_srgb_conversion(&mut self) {
        if !self.header.color.space.is_untagged() {
            self.add_color_conversion();
        }
    }

    /// Adds the frames' `Curves`, and what they are worked out from.
    pub(super) fn add_curves(&mut self) {
        let is_small = self.header.depth == Depth::Eight && self.header.color.space.is_untagged();
        self.need += Need::host(if is_small { 0 } else { 4 * MIB });
    }

    pub(super) fn add_delays(&mut self, frames: usize) {
        self.need += Need::host(FRAME_BYTES * frames as u64);
    }

    /// Adds copies of a UV map of the present frames, if the job wants one.
    pub(super) fn add_uv_maps(&mut self, copies: u64) {
        if self.conditions.wants_uv {
            self.need += Need::host(Need::frames(self.header.size, Depth::Sixteen).on_cpu) * copies;
        }
    }

    /// The frames get the timing of `timed`. A still with 16 bits a channel is narrowed before it
    /// becomes an animation.
    pub(super) fn set_timing(&mut self, timed: Header) {
        if self.header.depth == Depth::Sixteen && !timed.is_still() {
            self.add_color_conversion();
            self.add_narrowing();
        }
        self.header.timing = timed.timing;
        self.add_delays(self.header.shape().count);
    }

    pub(super) fn add_resize(&mut self, layout: Layout) {
        let input = self.header.clone();
        if layout.changes_nothing(input.size) {
            return;
        }
        self.header = input.resized(layout.output(input.size), true);
        self.add_taps(input.size, self.header.size);
        self.add_pass();
        if self.header.needs_steady_outline() {
            self.add_pass();
            self.add_pass();
        }
        if layout.is_mostly_padding() {
            self.add_pass();
        }
        if layout.may_turn() {
            for header in [&input, &self.header] {
                self.need += header.resized(header.size.transposed(), false).frames_in_hand(1);
            }
        }
    }

    /// As [`Self::add_resize`], for a filter that a user has chosen.
    pub(super) fn add_resize_by(&mut self, layout: Layout, filtering: Filtering) {
        let input = self.header.clone();
        self.add_resize(layout);
        if let Some(fixed) = layout.fixed(filtering) {
            self.need += input.resized(fixed.between(), true).frames_in_hand(1) * 2;
            if layout.pads() {
                self.add_pass();
            }
        }
    }

    /// The same in linear light, where the passes have 16 bits a channel.
    pub(super) fn add_resize_in_light(&mut self, layout: Layout, filtering: Filtering) {
        if self.header.color.space.is_hdr() {
            self.add_color_conversion();
        }
        self.add_curves();
        self.add_work(LINEAR_LIGHT_COST * self.pixels());
        let depth = std::mem::replace(&mut self.header.depth, Depth::Sixteen);
        self.add_pass();
        self.add_resize_by(layout, filtering);
        self.header.depth = depth;
        self.add_pass();
    }

    /// A filter's weights, what they are worked out from, and each thread's sums.
    pub(super) fn add_taps(&mut self, from: Shape, to: Shape) {
        for (from, to) in [(from.width, to.width), (from.height, to.height)] {
            let ratio = u64::from(from.div_ceil(to));
            let length = u64::from(from) + u64::from(to);
            self.need += Need::host(64 * length + 256 * ratio);
            self.need += Need::backend(16 * length) * self.conditions.threads;
        }
    }
}
