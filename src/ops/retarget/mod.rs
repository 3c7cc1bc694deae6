//! Chooses how to crop, stretch and pad a picture to other proportions.
//!
//! Each axis is cut into slices. A plan has one even scale for the subject, and on each axis a
//! window of slices, which are stretched to fill the output: the less one matters, the more it
//! gives. Upright and level lines stay straight by themselves. A plan that pads stretches nothing.
//! The cheapest of all scales and windows wins.

mod damage;
mod firmness;
mod loss;
mod padding;
mod scene;
mod side;
mod stretch;

use super::importance::Survey;
use crate::pixels::{Importance, Layout, Rect, Shape, Warp, whole};
use damage::Outcome;
use loss::{Loss, SLACK};
use padding::Offer;
pub(super) use padding::Padding;
pub(super) use scene::Scene;
use side::{Choice, Side};

/// Each scale that is tried is about this much of the one before.
const SCALE_STEP: f64 = 0.96;
const MAX_STEPS: f64 = 48.0;
/// To squeeze a subject one way and stretch it the other distorts it by the sum. This prices the
/// product of the two, which the axes' own costs leave out.
const OPPOSED: f64 = 4.0;
/// Past this ratio, the worst distortion in a subject costs its square times the second.
const UNSEEN_RATIO: f64 = 1.38;
const DISTORTED: f64 = 25.0;
/// For a subject that shrinks to nothing. It settles what is otherwise a tie.
const SMALLER: f64 = 0.01;
/// The same where there may be padding, so that spare margins go before any is added.
const SMALLER_IN_PADDING: f64 = 0.06;

/// For each axis, whether each pixel along it is in line with a protected one.
pub(super) type Protected = [Vec<bool>; 2];

/// What the user has laid down.
pub(super) struct Rules {
    pub protected: Protected,
    pub may_crop: bool,
}

pub(super) struct Retargeting {
    /// They fill the part of the output that is no padding.
    pub warps: [Warp; 2],
    pub padding: Option<Padding>,
    /// What it spoils, as a clause for a warning.
    pub damage: Option<String>,
}

impl Retargeting {
    /// The part of an output that is no padding.
    pub fn picture_in(&self, output: Shape) -> Rect {
        let mut corner = [0, 0];
        let mut sides = [output.width, output.height];
        if let Some(Padding { axis, filled, before, .. }) = self.padding {
            let side = whole(f64::from(sides[axis]) * filled).min(sides[axis]);
            corner[axis] = (f64::from(sides[axis] - side) * before) as u32;
            sides[axis] = side;
        }
        Rect::at(corner[0], corner[1], sides[0], sides[1])
    }
}

struct Candidate {
    cost: f64,
    choices: [Choice; 2],
    padding: Option<Padding>,
}

/// Fills these shares of the two axes by cropping and stretching.
fn stretched(sides: &[Side; 2], shares: [f64; 2]) -> Candidate {
    let [x, y] = [0, 1].map(|axis| sides[axis].cheapest(shares[axis]));
    let opposed = (-x.subject_stretch * y.subject_stretch).max(0.0);
    let ratio = (1.0 + x.worst_stretch) / (1.0 + y.worst_stretch);
    let distorted = (ratio.max(1.0 / ratio) / UNSEEN_RATIO - 1.0).max(0.0);
    let cost = x.cost + y.cost + OPPOSED * opposed + DISTORTED * distorted * distorted;
    Candidate { cost, choices: [x, y], padding: None }
}

/// The same by cropping one axis and padding the other, if that one is too short.
fn padded(sides: &[Side; 2], shares: [f64; 2], offer: &Offer) -> Option<Candidate> {
    let longer = shares[0].max(shares[1]);
    let padding = offer.filling(1.0 / longer);
    let [x, y] = [0, 1].map(|axis| sides[axis].cropped(shares[axis].min(1.0)));
    let cost = x.cost + y.cost + offer.price;
    (longer > 1.0 + SLACK).then_some(Candidate { cost, choices: [x, y], padding: Some(padding) })
}

/// The plan that takes `input` to the proportions of `output` at the least cost.
pub(super) fn plan(survey: &Survey, rules: &Rules, input: Shape, output: Shape) -> Retargeting {
    let scene = Scene::within(&survey.importance, input.rect(), input);
    let sides = [0, 1].map(|axis| Side::new(axis, &scene, &survey.detail, rules));
    let scales = [
        f64::from(output.width) / f64::from(input.width),
        f64::from(output.height) / f64::from(input.height),
    ];
    let offer =
        Offer::new(usize::from(scales[1] > scales[0]), &scene, &survey.detail.border, rules);
    // From the scale at which the picture covers the output to that at which it fits in it.
    let covering = scales[0].max(scales[1]);
    let range = scales[0].min(scales[1]) / covering;
    let steps = (range.ln() / SCALE_STEP.ln()).ceil().clamp(1.0, MAX_STEPS);
    let cheaper =
        |best: Candidate, next: Candidate| if next.cost < best.cost { next } else { best };
    let of_shrinking = if offer.is_some() { SMALLER_IN_PADDING } else { SMALLER };
    let at_step = |step: u32| {
        let smaller = range.powf(f64::from(step) / steps);
        let shares = scales.map(|scale| scale / (covering * smaller));
        let padded = offer.as_ref().and_then(|offer| padded(&sides, shares, offer));
        let best = padded.into_iter().fold(stretched(&sides, shares), cheaper);
        Candidate { cost: best.cost + of_shrinking * (1.0 - smaller), ..best }
    };
    let Candidate { choices, padding, .. } =
        (1..=steps as u32).map(at_step).fold(at_step(0), cheaper);

    let warps = [0, 1].map(|axis| sides[axis].warp(&choices[axis]));
    let filled = |axis: usize| padding.filter(|it| it.axis == axis).map_or(1.0, |it| it.filled);
    let widening = (scales[0] * filled(0)) / (scales[1] * filled(1));
    let damage = Outcome { warps: &warps, widening }.damage(&scene);
    Retargeting { warps, padding, damage }
}

/// Moves a layout that crops to where the crop loses least. Also says what that spoils.
pub(crate) fn place(
    layout: Layout,
    importance: &Importance,
    input: Shape,
) -> (Layout, Option<String>) {
    let scene = Scene::within(importance, layout.crop, input);
    let cells = scene.weights.shape;
    let texture = vec![1.0; cells.width.max(cells.height) as usize];
    let shown = [layout.x.shown(), layout.y.shown()];
    let warps = [0, 1].map(|axis| {
        let loss = Loss::new(axis, &scene, &texture, &[]);
        let slices = loss.slices() as f64;
        let (window, _) = loss.cheapest_crop(shown[axis] * slices);
        Warp::even(window.start / slices..window.end / slices)
    });
    let place = [0, 1].map(|axis| match shown[axis] {
        1.0 => 0.5,
        shown => warps[axis].window.start / (1.0 - shown),
    });
    let damage = Outcome { warps: &warps, widening: shown[0] / shown[1] }.damage(&scene);
    (layout.placed(place), damage)
}
