//! Where the crop lies during one shot.
//!
//! At each look the camera works out where the subject will be for as far as it sees. It holds its
//! place unless that would lose the subject. Then it goes one way with the subject until that stops.
//! Its path is smoothed on both sides, so it eases in and out without falling behind.

use std::collections::VecDeque;

use super::framing::Losses;

/// The share of its foresight over which the path is smoothed each way, and in how many samples.
const SMOOTHING: f64 = 0.33;
const SAMPLES: i32 = 12;

/// In crops: the furthest that one subject goes from one look to the next.
const STRIDE: f64 = 0.35;
/// To turn to another subject must save this much loss, summed over looks.
const SWITCH: f64 = 2.5;
/// The camera moves if its place loses `TOLERANCE` more than the best, for `LASTING` looks in a row.
const TOLERANCE: f64 = 0.13;
const LASTING: usize = 5;
/// In crops: it stops once the subject will get no further ahead than this.
const ARRIVED: f64 = 0.05;
/// In seconds: it closes a gap to its subject at the rate that would take this long.
const CATCHING_UP: f64 = 0.5;
/// In crops a second, besides the subject's own speed.
const FASTEST_PAN: f64 = 1.5;
/// The subject's speed is the median of this many steps.
const SPEED_STEPS: usize = 5;

struct Look {
    time: f64,
    losses: Losses,
}

impl Look {
    /// How much more is lost at `place` than at `best`.
    fn regret(&self, place: f64, best: usize) -> f64 {
        self.losses.at[place.round() as usize] - self.losses.at[best]
    }
}

/// What was decided at a look. Places count from 0, as in [`Losses`].
#[derive(Clone, Copy)]
struct Key {
    time: f64,
    place: f64,
    /// The place that would suit the subject best.
    best: usize,
    /// 1 or -1 while the camera moves, and 0 while it holds.
    heading: f64,
}

pub(super) struct Camera {
    /// In seconds, each way.
    smoothing: f64,
    /// Those that are yet to be decided.
    looks: VecDeque<Look>,
    keys: VecDeque<Key>,
    last_place: f64,
}

impl Camera {
    /// It will see `foresight` seconds ahead.
    pub fn new(foresight: f64) -> Self {
        Self {
            smoothing: SMOOTHING * foresight,
            looks: VecDeque::new(),
            keys: VecDeque::new(),
            last_place: 1.0,
        }
    }

    pub fn see(&mut self, time: f64, losses: Losses) {
        self.last_place = (losses.at.len() - 1) as f64;
        self.looks.push_back(Look { time, losses });
    }

    /// From 0 to 1. Times must rise. `before` is the place in the frame before, even across a cut.
    pub fn place_at(&mut self, time: f64, before: Option<f64>) -> f64 {
        while !self.looks.is_empty()
            && self.keys.back().is_none_or(|key| key.time < time + self.smoothing)
        {
            let path = self.subject_path();
            let key = match self.keys.back() {
                Some(last) => self.go_on(*last, &path),
                None => self.begin(before, &path),
            };
            self.keys.push_back(key);
            self.looks.pop_front();
        }
        while self.keys.get(1).is_some_and(|key| key.time <= time - self.smoothing) {
            self.keys.pop_front();
        }
        let (mut sum, mut weights) = (0.0, 0.0);
        for sample in 1 - SAMPLES..SAMPLES {
            let offset = f64::from(sample) / f64::from(SAMPLES);
            let weight = (1.0 - offset * offset).powi(2);
            sum += weight * self.unsmoothed(time + offset * self.smoothing);
            weights += weight;
        }
        (sum / weights / self.last_place).clamp(0.0, 1.0)
    }

    fn unsmoothed(&self, time: f64) -> f64 {
        let next = self.keys.partition_point(|key| key.time <= time);
        let before = &self.keys[next.saturating_sub(1)];
        match self.keys.get(next).filter(|_| next > 0) {
            Some(after) => {
                before.place
                    + (after.place - before.place) * (time - before.time)
                        / (after.time - before.time)
            }
            None => before.place,
        }
    }

    /// The best place at each look to come. It keeps to one subject unless another is lastingly better.
    fn subject_path(&self) -> Vec<usize> {
        let stride = (STRIDE * self.looks[0].losses.crop).ceil() as usize;
        // Of where to go from a place, given what each costs from there on.
        let cheapest = |from: Option<usize>, costs: &[f64], anywhere: usize| {
            let near = from
                .map(|from| min(costs, from.saturating_sub(stride), from.saturating_add(stride)));
            let near = near.map(|near| (costs[near], near));
            near.filter(|near| near.0 <= costs[anywhere] + SWITCH)
                .unwrap_or((costs[anywhere] + SWITCH, anywhere))
        };
        let mut from_there_on: Vec<Vec<f64>> =
            self.looks.iter().map(|look| look.losses.at.clone()).collect();
        for look in (1..from_there_on.len()).rev() {
            let (earlier, later) = from_there_on.split_at_mut(look);
            let anywhere = min(&later[0], 0, usize::MAX);
            for (place, cost) in earlier[look - 1].iter_mut().enumerate() {
                *cost += cheapest(Some(place), &later[0], anywhere).0;
            }
        }
        let mut place = self.keys.back().map(|key| key.best);
        let step =
            |costs: &Vec<f64>| *place.insert(cheapest(place, costs, min(costs, 0, usize::MAX)).1);
        from_there_on.iter().map(step).collect()
    }

    /// A flash can look like a cut, so the camera stays where it was if that is nearly as good.
    fn begin(&self, before: Option<f64>, path: &[usize]) -> Key {
        let suits = |place: &f64| {
            let mut soon = self.looks.iter().zip(path).take(LASTING);
            soon.all(|(look, &best)| look.regret(*place, best) < TOLERANCE / 2.0)
        };
        // The first look has seen no motion yet, so the second knows better.
        let best = path[1.min(path.len() - 1)];
        let place =
            before.map(|before| before * self.last_place).filter(suits).unwrap_or(best as f64);
        Key { time: self.looks[0].time, place, best, heading: 0.0 }
    }

    fn go_on(&self, last: Key, path: &[usize]) -> Key {
        let Look { time, losses: Losses { crop, .. } } = self.looks[0];
        let heading =
            if last.heading == 0.0 { self.way_to_go(last.place, path) } else { last.heading };
        let ahead = |of: f64, best: usize| heading * (best as f64 - of);

        let mut steps: Vec<f64> =
            path.windows(2).take(SPEED_STEPS).map(|pair| ahead(pair[0] as f64, pair[1])).collect();
        steps.push(ahead(last.best as f64, path[0]));
        steps.sort_by(f64::total_cmp);
        let gap = ahead(last.place, path[0]).max(0.0);
        let with_subject = steps[steps.len() / 2].clamp(0.0, gap);
        let elapsed = time - last.time;
        let closing = (gap - with_subject) * (elapsed / CATCHING_UP).min(1.0);
        let place =
            last.place + heading * (with_subject + closing.min(FASTEST_PAN * crop * elapsed));

        let goes_on = path.iter().any(|&best| ahead(place, best) > (ARRIVED * crop).max(1.0));
        Key { time, place, best: path[0], heading: if goes_on { heading } else { 0.0 } }
    }

    /// For a camera that holds `place`: the way in which it will first lose its subject, or 0.
    fn way_to_go(&self, place: f64, path: &[usize]) -> f64 {
        let is_lost = |look: usize| self.looks[look].regret(place, path[look]) > TOLERANCE;
        let lasting = LASTING.min(path.len());
        let first = (0..=path.len() - lasting).find(|&look| (look..look + lasting).all(is_lost));
        first.map_or(0.0, |look| (path[look] as f64 - place).signum())
    }
}

/// Where the least of `costs` is, among those from `first` to `last` that there are.
fn min(costs: &[f64], first: usize, last: usize) -> usize {
    (first..=last.min(costs.len() - 1))
        .fold(first, |best, at| if costs[at] < costs[best] { at } else { best })
}
