//! What it costs to crop one axis. Positions are in slices, and costs are on the scale of `side.rs`.

use std::ops::Range;

use crate::ops::importance::{Grid, mean, peak};
use crate::pixels::Face;

/// For all of the picture's importance. Whatever is not blank has a little, so that it is not
/// cropped for nothing.
const LOST: f64 = 0.8;
const MIN_WORTH: f64 = 0.02;
/// For an edge that runs through a slice of the highest importance.
const CUT: f64 = 0.05;
/// The same at the top. A tower or an animal can do without its foot, but not without its head.
const CUT_AT_TOP: f64 = 0.15;
/// For a subject that lies at an edge of the output.
const OFF_CENTRE: f64 = 0.025;
/// For cutting any head. It is more than any stretch that still looks like a photo.
const ANY_HEAD: f64 = 2.5;
/// For the room round all heads, for the heads themselves, and for their faces. To cut through a
/// face costs more than to leave it out.
const ROOM: f64 = 0.5;
const HEADS: f64 = 1.0;
const FACES: f64 = 2.0;
const THROUGH_A_FACE: f64 = 1.0;
/// For each slice that is protected. It is more than any distortion.
const PROTECTED: f64 = 1e6;
/// A crop is tried at this many places to a slice.
const PLACES: f64 = 4.0;
/// A slice matters as much as the highest one in this many of its cells.
const PEAK_SHARE: usize = 10;
/// Lengths that differ by less are the same but for rounding.
pub(super) const SLACK: f64 = 1e-6;

struct Person {
    head: Range<f64>,
    face: Range<f64>,
    /// The head, and the room that it should have.
    room: Range<f64>,
    /// Of all people, by their heads' sizes.
    share: f64,
}

impl Person {
    fn loss(&self, window: &Range<f64>) -> f64 {
        let of_face = lost(&self.face, window);
        let mut loss =
            ROOM * lost(&self.room, window) + HEADS * lost(&self.head, window) + FACES * of_face;
        if of_face > SLACK && of_face < 1.0 {
            // A close-up that must be cut should at least be centred.
            let apart = (self.face.start + self.face.end) - (window.start + window.end);
            loss += THROUGH_A_FACE * (1.0 + (apart.abs() / (window.end - window.start)).min(1.0));
        }
        loss
    }
}

/// The sums of some values of the slices, up to each slice's start.
struct Sums(Vec<f64>);

impl Sums {
    fn new(values: impl Iterator<Item = f64>) -> Self {
        let sums = values.scan(0.0, |sum: &mut f64, value| {
            *sum += value;
            Some(*sum)
        });
        Self([0.0].into_iter().chain(sums).collect())
    }

    fn total(&self) -> f64 {
        self.0[self.0.len() - 1]
    }

    fn within(&self, window: &Range<f64>) -> f64 {
        let up_to = |at: f64| {
            let slice = (at as usize).min(self.0.len() - 2);
            self.0[slice] + (self.0[slice + 1] - self.0[slice]) * (at - slice as f64)
        };
        up_to(window.end) - up_to(window.start)
    }
}

pub(super) struct Loss {
    /// How much each slice matters, from 0 to 1.
    pub peaks: Vec<f64>,
    /// Each slice's part in the subject, at any scale.
    pub subject: Vec<f64>,
    /// Whether each slice is protected. It may be empty if none is.
    pub protected: Vec<bool>,
    people: Vec<Person>,
    /// For an edge at a window's start.
    cut_before: f64,
    worth: Sums,
    protection: Sums,
    mass: Sums,
    moment: Sums,
}

impl Loss {
    /// `texture` is near 0 for each slice that is blank, and otherwise 1.
    pub fn new(
        axis: usize,
        weights: &Grid,
        faces: &[Face],
        texture: &[f64],
        protected: Vec<bool>,
    ) -> Self {
        let mut heads = Grid::blank(weights.shape);
        faces.iter().for_each(|face| heads.raise(face.head(), 1.0));
        let cells = weights.zip(&heads, |weight, head| weight * weight + 2.0 * head).slices(axis);
        // With no subject, all slices are it alike.
        let subject: Vec<f64> = cells.rows().map(|cells| mean(cells) + 1e-6).collect();
        let is_protected = |slice: usize| f64::from(protected.get(slice) == Some(&true));
        Self {
            peaks: weights
                .slices(axis)
                .rows()
                .map(|cells| peak(cells, PEAK_SHARE).into())
                .collect(),
            cut_before: if axis == 1 { CUT_AT_TOP } else { CUT },
            people: people(axis, faces, subject.len()),
            worth: Sums::new(
                subject.iter().zip(texture).map(|(part, texture)| part + MIN_WORTH * texture),
            ),
            protection: Sums::new((0..subject.len()).map(is_protected)),
            mass: Sums::new(subject.iter().copied()),
            moment: Sums::new(
                (0..).zip(&subject).map(|(slice, part)| (f64::from(slice) + 0.5) * part),
            ),
            subject,
            protected,
        }
    }

    pub fn slices(&self) -> usize {
        self.peaks.len()
    }

    pub fn heads(&self) -> impl Iterator<Item = &Range<f64>> {
        self.people.iter().map(|person| &person.head)
    }

    pub fn cuts_a_head(&self, window: &Range<f64>) -> bool {
        self.heads().any(|head| lost(head, window) > SLACK)
    }

    pub fn protected_outside(&self, window: &Range<f64>) -> f64 {
        let outside = self.protection.total() - self.protection.within(window);
        if outside > SLACK { outside } else { 0.0 }
    }

    /// The cost of keeping only `window`.
    pub fn of(&self, window: &Range<f64>) -> f64 {
        LOST * (1.0 - self.worth.within(window) / self.worth.total())
            + self.cut_before * self.cut_at(window.start)
            + CUT * self.cut_at(window.end)
            + ANY_HEAD * f64::from(self.cuts_a_head(window))
            + self.people.iter().map(|person| person.share * person.loss(window)).sum::<f64>()
            + PROTECTED * self.protected_outside(window)
    }

    /// How much the picture matters on both sides of an edge. Its own edges cut nothing.
    fn cut_at(&self, at: f64) -> f64 {
        let side = |at: f64| if at < 0.0 { None } else { self.peaks.get(at as usize) };
        side(at - SLACK)
            .zip(side(at + SLACK))
            .map_or(0.0, |(before, after)| ((before + after) / 2.0).powi(2))
    }

    /// How far from the window's start the middle of its subject lies.
    pub fn middle(&self, window: &Range<f64>) -> f64 {
        self.moment.within(window) / self.mass.within(window).max(f64::MIN_POSITIVE) - window.start
    }

    /// The cost of a subject whose middle is at this share of the output.
    pub fn off_centre(share: f64) -> f64 {
        OFF_CENTRE * (2.0 * share - 1.0).clamp(-1.0, 1.0).powi(2)
    }

    /// The best window of this length, and its cost. The middle one wins a tie.
    pub fn cheapest_crop(&self, length: f64) -> (Range<f64>, f64) {
        let spare = (self.slices() as f64 - length).max(0.0);
        let priced = |start: f64| {
            let window = start..start + length;
            let cost = self.of(&window) + Self::off_centre(self.middle(&window) / length);
            (window, cost)
        };
        let steps = 2 * (spare * PLACES / 2.0).ceil() as u32;
        let regular = (0..=steps).map(|step| spare * f64::from(step) / f64::from(steps.max(1)));
        // A head may fit in a window with less to spare than a step.
        let tight = self.heads().flat_map(|head| [head.start, head.end - length]);
        let starts = regular.chain(tight.map(|start| start.clamp(0.0, spare)));
        starts.map(priced).fold(priced(spare / 2.0), |best, next| {
            if next.1 < best.1 - SLACK { next } else { best }
        })
    }
}

/// The people whose heads are in the picture, along one axis that has `slices` slices.
fn people(axis: usize, faces: &[Face], slices: usize) -> Vec<Person> {
    let in_slices = |extent: &Range<f32>| {
        f64::from(extent.start) * slices as f64..f64::from(extent.end) * slices as f64
    };
    let seen =
        || faces.iter().filter(|face| face.extents().iter().all(|extent| !extent.is_empty()));
    let all: f64 = seen().map(|face| f64::from(face.size[1])).sum();
    let person = |face: &Face| Person {
        head: in_slices(&face.head()[axis]),
        room: in_slices(&face.room()[axis]),
        face: in_slices(&face.extents()[axis]),
        share: f64::from(face.size[1]) / all,
    };
    seen().map(person).collect()
}

/// The share of `part` that lies outside `window`.
fn lost(part: &Range<f64>, window: &Range<f64>) -> f64 {
    let kept = (part.end.min(window.end) - part.start.max(window.start)).max(0.0);
    1.0 - kept / (part.end - part.start)
}
