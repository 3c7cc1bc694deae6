//! Chooses how to crop and stretch a picture to other proportions.
//!
//! Each axis is cut into slices. A plan has one even scale for the subject, and on each axis a
//! window of slices, which are stretched to fill the output: the less one matters, the more it
//! gives. Upright and level lines stay straight by themselves. Every scale and window is tried.

mod loss;
mod side;
mod stretch;

use super::importance::{Grid, Survey, cells_of};
use crate::pixels::{Face, Importance, Layout, Rect, Shape, Warp};
use loss::Loss;
use side::{Choice, Side};

/// Each scale that is tried is about this much of the one before.
const SCALE_STEP: f64 = 0.96;
const MAX_STEPS: f64 = 48.0;
/// To squeeze a subject one way and stretch it the other distorts it by the sum. This prices the
/// product of the two, which the axes' own costs leave out.
const OPPOSED: f64 = 4.0;
/// For a subject that shrinks to nothing. It settles what is otherwise a tie.
const SMALLER: f64 = 0.01;
/// A protected slice may be stretched by this much before that counts as distortion.
const UNSEEN_STRETCH: f64 = 0.02;

/// For each axis, whether each pixel along it is in line with a protected one.
pub(super) type Protected = [Vec<bool>; 2];

pub(super) struct Retargeting {
    pub warps: [Warp; 2],
    pub cuts_a_head: bool,
    pub spoils_protected: bool,
}

/// The plan that takes `input` to the proportions of `output` at the least cost.
pub(super) fn plan(
    survey: &Survey,
    protected: &Protected,
    input: Shape,
    output: Shape,
) -> Retargeting {
    let weights = survey.importance.grid(survey.detail.edges.shape);
    let sides = [0, 1].map(|axis| Side::new(axis, &weights, survey, &protected[axis]));
    let scales = [
        f64::from(output.width) / f64::from(input.width),
        f64::from(output.height) / f64::from(input.height),
    ];
    // From the scale at which the picture covers the output to that at which it fits in it.
    let covering = scales[0].max(scales[1]);
    let range = scales[0].min(scales[1]) / covering;
    let steps = (range.ln() / SCALE_STEP.ln()).ceil().clamp(1.0, MAX_STEPS);
    let at_step = |step: u32| -> (f64, [Choice; 2]) {
        let smaller = range.powf(f64::from(step) / steps);
        let [x, y] = [0, 1].map(|axis| sides[axis].cheapest(scales[axis] / (covering * smaller)));
        let opposed = (-x.subject_stretch * y.subject_stretch).max(0.0);
        (x.cost + y.cost + OPPOSED * opposed + SMALLER * (1.0 - smaller), [x, y])
    };
    let tried = (1..=steps as u32).map(at_step);
    let (_, choices) =
        tried.fold(at_step(0), |best, next| if next.0 < best.0 { next } else { best });

    let either = |test: fn(&Side, &Choice) -> bool| {
        sides.iter().zip(&choices).any(|(side, choice)| test(side, choice))
    };
    Retargeting {
        cuts_a_head: either(|side, choice| side.loss.cuts_a_head(&choice.window)),
        spoils_protected: either(|side, choice| side.spoils_protected(choice, UNSEEN_STRETCH)),
        warps: [0, 1].map(|axis| sides[axis].warp(&choices[axis])),
    }
}

/// Moves a layout that crops to where the crop loses least. Also says whether it cuts a head.
pub(super) fn place(layout: Layout, importance: &Importance, input: Shape) -> (Layout, bool) {
    let (weights, faces) = part_of(importance, layout.crop, input);
    let texture = vec![1.0; weights.shape.width.max(weights.shape.height) as usize];
    let mut cuts_a_head = false;
    let place = [(0, layout.x), (1, layout.y)].map(|(axis, span)| {
        if span.shown() == 1.0 {
            return 0.5;
        }
        let loss = Loss::new(axis, &weights, &faces, &texture, Vec::new());
        let slices = loss.slices() as f64;
        let (window, _) = loss.cheapest_crop(span.shown() * slices);
        cuts_a_head |= loss.cuts_a_head(&window);
        window.start / (slices - span.shown() * slices)
    });
    (layout.placed(place), cuts_a_head)
}

/// The weights and faces of a part of the picture, as if it were all.
pub(super) fn part_of(importance: &Importance, part: Rect, input: Shape) -> (Grid, Vec<Face>) {
    let cells = cells_of(input);
    let cell = |at: u32, side: u32, cells: u32| f64::from(at) * f64::from(cells) / f64::from(side);
    let touched = Rect {
        left: cell(part.left, input.width, cells.width) as u32,
        top: cell(part.top, input.height, cells.height) as u32,
        right: cell(part.right, input.width, cells.width).ceil() as u32,
        bottom: cell(part.bottom, input.height, cells.height).ceil() as u32,
    };
    let weights = importance.grid(cells).regridded(touched, cells);
    (weights, importance.faces.iter().map(|face| face.within(part, input)).collect())
}
