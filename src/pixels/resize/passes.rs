//! A resize as the passes that a backend runs, so that its cost follows its input and its output.
//!
//! Backends filter down the columns first, with as many taps for every output pixel. That suits
//! ordinary shapes. Other passes keep the rest from taking time or memory that is quadratic.

use std::cell::OnceCell;

use super::{Axis, FixedPass, FixedResize, Layout, Shrink, Warp, blur};
use crate::pixels::{Curves, Edge, Filter, Rect, Shape};

/// Transposing a pixel takes about as long as this many taps.
const TRANSPOSING_TAPS: f64 = 4.0;
/// The other order must be this many times cheaper, which is more than the estimate is off by.
const WORTH_TURNING: f64 = 2.0;

/// A separable filter, tap by tap.
pub(crate) struct Resampling {
    pub x: Axis,
    pub y: Axis,
    /// Set if texture hardware can do the same.
    pub linear: Option<(Layout, Edge)>,
}

impl Resampling {
    pub fn output(&self, input: Shape) -> Shape {
        input.sized(self.x.first.len() as u32, self.y.first.len() as u32)
    }

    fn is_cheaper_across_first(&self, input: Shape) -> bool {
        let output = self.output(input);
        let cost = |first: &Axis, second: &Axis| {
            let between = first.first.len() as f64 * second.span() as f64;
            between * first.taps as f64 + output.pixels() as f64 * second.taps as f64
        };
        let turning = TRANSPOSING_TAPS * (input.pixels() + output.pixels()) as f64;
        WORTH_TURNING * (cost(&self.x, &self.y) + turning) < cost(&self.y, &self.x)
    }

    /// The passes that do it to frames of the size `input`.
    fn passes(self, input: Shape) -> Vec<Pass> {
        if !self.is_cheaper_across_first(input) {
            return vec![Pass::Resample(Box::new(self))];
        }
        let turned = Self { x: self.y, y: self.x, linear: None };
        vec![Pass::Transpose, Pass::Resample(Box::new(turned)), Pass::Transpose]
    }
}

pub(crate) enum Pass {
    Resample(Box<Resampling>),
    Fixed(FixedPass),
    Transpose,
}

fn resampling(layout: Layout, input: Shape, filters: [Filter; 2], edge: Edge) -> Vec<Pass> {
    let resampling = Resampling {
        x: Axis::new(layout.x, filters[0], edge),
        y: Axis::new(layout.y, filters[1], edge),
        linear: (filters == [Filter::Linear; 2]).then_some((layout, edge)),
    };
    resampling.passes(input)
}

/// The passes that add a layout's padding, once `input` has been scaled.
fn padding(layout: Layout, input: Shape) -> Vec<Pass> {
    let [scaling, padding] = layout.with_padding_apart();
    resampling(padding, scaling.output(input), [Filter::Nearest; 2], Edge::Clamp)
}

/// The passes that give a resize its alpha, if its input turns out to have transparency.
pub(crate) struct Outline {
    pub passes: Vec<Pass>,
    /// The first frame settles it. If that is opaque, whatever vanishes later does so in the input.
    pub is_needed: OnceCell<bool>,
}

pub(crate) struct Resize {
    pub passes: Vec<Pass>,
    pub outline: Option<Outline>,
    /// Whether it makes new colours.
    pub blends: bool,
    /// The frames' curves, if the passes are to work on linear light.
    pub linear_light: Option<Curves>,
    size: Shape,
}

impl Resize {
    fn of_passes(passes: Vec<Pass>, blends: bool, size: Shape) -> Self {
        Self { passes, outline: None, blends, linear_light: None, size }
    }

    /// `filters` are for across and down.
    pub(super) fn new(layout: Layout, input: Shape, filters: [Filter; 2], edge: Edge) -> Self {
        let passes = match layout.is_mostly_padding() {
            true => {
                let [scaling, _] = layout.with_padding_apart();
                let scaling = resampling(scaling, input, filters, edge);
                scaling.into_iter().chain(padding(layout, input)).collect()
            }
            false => resampling(layout, input, filters, edge),
        };
        Self::of_passes(passes, filters != [Filter::Nearest; 2], layout.output(input))
    }

    pub(super) fn fixed(layout: Layout, input: Shape, mut how: FixedResize) -> Self {
        let [scaling, _] = layout.with_padding_apart();
        how.x.span = scaling.x;
        how.y.span = scaling.y;
        let mut passes = Vec::from(how.passes().map(Pass::Fixed));
        if layout.pads() {
            passes.extend(padding(layout, input));
        }
        Self::of_passes(passes, true, layout.output(input))
    }

    /// A plain stretch to another size.
    pub fn stretch(input: Shape, output: Shape, filter: Filter) -> Option<Self> {
        Layout::stretch(input, output).resize(input, filter, Edge::Clamp)
    }

    /// Warps each axis of `input`, which its decoder has put through `shrink`.
    pub fn warp([across, down]: &[Warp; 2], input: Shape, shrink: Shrink, output: Shape) -> Self {
        let x = across.taps(input.width, output.width, shrink.factor, shrink.left);
        let y = down.taps(input.height, output.height, shrink.factor, shrink.top);
        let blends = x.taps > 1 || y.taps > 1;
        Self::of_passes(Resampling { x, y, linear: None }.passes(input), blends, output)
    }

    /// Fills frames of this size with a blurred copy of the part of its input that is `picture`.
    pub fn blurred_cover(picture: Rect, frames: Shape) -> Self {
        Self::down_and_up(blur::filters(picture, frames), frames)
    }

    /// Gives each square of this `side` its mean colour, from the top left on.
    pub fn pixelate(frames: Shape, side: u32) -> Self {
        let [x, y] = [frames.width, frames.height].map(|length| {
            let run = |start: u32| i64::from(start)..start.saturating_add(side).min(length).into();
            Axis::of_means(length, (0..length).step_by(side as usize).map(run).collect())
        });
        let shrink = Resampling { x, y, linear: None };
        let [x, y] = [frames.width, frames.height]
            .map(|length| Axis::of_copies(length.div_ceil(side), (0..length).map(|at| at / side)));
        Self::down_and_up([shrink, Resampling { x, y, linear: None }], frames)
    }

    /// Shrinks the frames, and enlarges them to their own size again.
    fn down_and_up([shrink, enlarge]: [Resampling; 2], frames: Shape) -> Self {
        let small = shrink.output(frames);
        let passes = shrink.passes(frames).into_iter().chain(enlarge.passes(small)).collect();
        Self::of_passes(passes, true, frames)
    }

    /// Gives the four pixels at the corners of `part`, as frames of 2x2.
    pub fn corners(part: Rect, frames: Shape) -> Self {
        let x = Axis::of_copies(frames.width, [part.left, part.right - 1]);
        let y = Axis::of_copies(frames.height, [part.top, part.bottom - 1]);
        let pass = Pass::Resample(Box::new(Resampling { x, y, linear: None }));
        Self::of_passes(vec![pass], false, frames.sized(2, 2))
    }

    /// Fills `frames` with copies of `tile`, which have `gaps` between them. One has its top left at `corner`.
    pub fn tiled(tile: Shape, corner: [i32; 2], gaps: [u32; 2], frames: Shape) -> Self {
        let axis = |axis: usize, side: u32, length: u32| {
            let period = i64::from(side) + i64::from(gaps[axis]);
            let read = |at: u32| match (i64::from(at) - i64::from(corner[axis])).rem_euclid(period)
            {
                from if from < side.into() => from..from + 1,
                _ => 0..0,
            };
            Axis::of_means(side, (0..length).map(read).collect())
        };
        let x = axis(0, tile.width, frames.width);
        let y = axis(1, tile.height, frames.height);
        Self::of_passes(
            vec![Pass::Resample(Box::new(Resampling { x, y, linear: None }))],
            false,
            frames,
        )
    }

    /// The same on linear light, if there are `curves` and it makes any difference.
    pub fn in_light(self, curves: Option<&Curves>) -> Self {
        Self { linear_light: curves.filter(|_| self.blends).cloned(), ..self }
    }

    /// Keeps it from the texture units, which may differ from the CPU by a level or two.
    pub fn exact(mut self) -> Self {
        for pass in &mut self.passes {
            if let Pass::Resample(how) = pass {
                how.linear = None;
            }
        }
        self
    }

    /// Makes sure that no pixel loses alpha when a pixel of the input gains some.
    pub fn steady_outline(&mut self) {
        let rings = |pass: &Pass| match pass {
            Pass::Transpose => false,
            Pass::Fixed(it) => it.rings(),
            Pass::Resample(it) => it.x.rings() || it.y.rings(),
        };
        let without_ringing = |pass: &Pass| match pass {
            Pass::Transpose => Pass::Transpose,
            Pass::Fixed(it) => Pass::Fixed(it.without_ringing()),
            Pass::Resample(it) => {
                let [x, y] = [&it.x, &it.y].map(Axis::without_ringing);
                Pass::Resample(Box::new(Resampling { x, y, linear: None }))
            }
        };
        self.outline = self.passes.iter().any(rings).then(|| Outline {
            passes: self.passes.iter().map(without_ringing).collect(),
            is_needed: OnceCell::new(),
        });
    }

    pub fn output(&self, input: Shape) -> Shape {
        self.size.times(input.count)
    }
}
