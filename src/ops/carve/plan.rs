//! A carve's stage in a plan: its output, its memory and its time.

use super::route::Route;
use super::subject::needs_every_frame;
use super::{film, ramp};
use crate::ops::importance::SAMPLES;
use crate::ops::stage::Carving;
use crate::ops::{Conditions, Stage, follow};
use crate::options::{Method, Seamcarve, View};
use crate::pixels::{Delay, Depth, Layout, Shape, Timeline};
use crate::runtime::{Need, Result};
use crate::stream::Header;

// These are bytes to a pixel.
/// The CPU's search: the picture, its costs, where each pixel came from, and the map.
const SEARCH_BYTES: u64 = 18;
/// An animation's sums and extremes, and the mean and the motion that come of them.
const HISTORY_BYTES: u64 = 24 + 4 + 8;
/// A mask as the host paints it, and as it is searched for what is left to remove.
const MASK_BYTES: u64 = 12;
pub(super) const MAP_BYTES: u64 = 2;
/// A view: the picture, its guide, and the numbers of its seams with where they came from.
pub(crate) const VIEW_BYTES: u64 = 32;

/// Seconds on one core, for each pixel of a seam.
const CUTTING_COST: f64 = 500e-9;

/// Each round of seams keeps its map. This many are reserved beforehand, and more as they come.
pub(super) const USUAL_ROUNDS: usize = 3;

impl Route {
    /// No picture on the way has more pixels.
    fn largest(&self) -> Shape {
        let Self { scaled, carved, .. } = self;
        let widest = Shape::still(scaled.width.max(carved.width), scaled.height);
        if widest.pixels() < carved.pixels() { carved.times(1) } else { widest }
    }

    /// For `count` pictures that are carved at the same time.
    pub(super) fn need(
        &self,
        options: &Seamcarve,
        depth: Depth,
        count: usize,
        threads: u64,
    ) -> Need {
        let mut size = self.largest();
        if !options.remove.is_empty() && size.pixels() < self.start.pixels() {
            size = self.start.times(1);
        }
        let pictures = size.times(count);
        // Either way up, before a step and after it. Plain seams may be tried on a copy, and so may
        // a removal in the other direction.
        let is_protected = !options.protect.is_empty() || options.steers_seams();
        let removes_twice = !options.remove.is_empty() && is_protected;
        let copies = u64::from(options.protects_automatically() || removes_twice);
        let frames = |depth: Depth| {
            let turned = Need::frames(pictures.transposed(), depth);
            Need::frames(pictures, depth).max(turned) * (2 + copies)
        };
        let has_masks =
            !options.remove.is_empty() || options.protect.iter().any(|each| each.mask().is_some());
        let guides = u64::from(has_masks || needs_every_frame(options, self.start))
            + u64::from(options.steers_seams());
        let narrowed = Need::frames(pictures, Depth::Eight) * u64::from(depth == Depth::Sixteen);
        let search = Need::backend(size.at(SEARCH_BYTES)) * threads.min(count as u64);
        let maps = Need::backend(pictures.at(MAP_BYTES))
            * USUAL_ROUNDS as u64
            * (1 + u64::from(removes_twice));
        let masks = Need::host(self.start.times(1).at(MASK_BYTES)) * u64::from(has_masks);
        let given_map = Need::host(size.at(2 * MAP_BYTES)) * u64::from(options.use_map.is_some());
        frames(depth) + frames(Depth::Eight) * guides + narrowed + search + maps + masks + given_map
    }
}

pub(super) fn plan(options: &Seamcarve, stage: &mut Stage) -> Result<()> {
    let Conditions { limits, threads, .. } = stage.conditions;
    let input = stage.header.clone();
    let shape = input.shape();
    let route = options.route(shape, shape, &limits)?;
    let is_smart = options.method == Method::Smart;
    // A film reads its picture again, at full size.
    if options.view.is_none() {
        stage.shrink_factor = options.shrink_factor(shape, &limits)?;
    }
    if is_smart || options.steers_seams() {
        plan_survey(options, stage);
    }
    if !is_smart || !options.remove.is_empty() {
        stage.need += search_need(options, route, &input, threads);
    }
    if options.ramps() {
        let ramped = ramp::header(&input);
        limits.check_retimed("the ramp", ramped.shape())?;
        stage.set_timing(ramped);
        stage.add_pass();
    }
    stage.wants_large_batches = options.is_per_frame(shape) && !options.ramps();
    plan_search(options, route, stage);
    if !is_smart {
        stage.add_resize(Layout::stretch(input.size, route.scaled));
        stage.header = stage.header.resized(route.carved, true);
    }
    let output = if options.ramps() { input.size } else { route.output };
    match options.view {
        None if is_smart => plan_smart(options, output, stage),
        None => stage.add_resize(Layout::stretch(stage.header.size, output)),
        Some(view) => plan_view(view, options, route, stage),
    }
    Ok(())
}

/// Whether it will pad depends on what the picture shows.
fn plan_smart(options: &Seamcarve, output: Shape, stage: &mut Stage) {
    stage.add_resize(Layout::stretch(stage.header.size, output));
    stage.add_pass();
    match options.background {
        Some(background) => stage.add_background(background),
        None => stage.add_backdrop(),
    }
}

fn plan_survey(options: &Seamcarve, stage: &mut Stage) {
    let shape = stage.header.shape();
    stage.add_survey_need(options.subjects);
    if options.follows(shape) {
        follow::plan(stage, options.subjects);
        stage.add_pass();
    } else if options.importance.is_none() {
        let max = if options.is_per_frame(shape) { usize::MAX } else { SAMPLES };
        stage.add_survey_cost(options.subjects, stage.frames().min(max));
    }
}

/// The rates for choosing a backend were measured on an H200 and its host.
fn plan_search(options: &Seamcarve, route: Route, stage: &mut Stage) {
    let removes_object = !options.remove.is_empty();
    if removes_object {
        stage.is_size_guessed = true;
        // The route has no seams for this, which may take any part of the picture.
        stage.cost.one_core +=
            CUTTING_COST * route.start.pixels().max(route.output.pixels()) as f64;
    }
    let pictures_among = |frames: usize| {
        if options.method == Method::Smart || options.use_map.is_some() {
            0
        } else if options.ramps() {
            // On average, a frame is carved halfway.
            frames.div_ceil(2) as u64
        } else if options.is_per_frame(route.start) {
            frames as u64
        } else {
            1
        }
    };
    let fewest = pictures_among(stage.header.shape().count);
    stage.carving = (options.method != Method::Smart || removes_object).then_some(Carving {
        seams: route.seams() * fewest,
        pixels_searched: route.searched().saturating_mul(fewest),
    });

    let pictures = pictures_among(stage.frames()) as f64;
    if pictures > 0.0 {
        let cutting = CUTTING_COST * route.cut() as f64 * pictures;
        let searched = route.searched() as f64 * pictures;
        // One picture's carve uses two threads.
        let threads = (stage.conditions.threads as f64).min(2.0 * pictures);
        stage.cost.one_core += cutting + searched * 0.3e-9;
        stage.cost.cpu += (cutting + searched * 0.12e-9) / threads;
        stage.cost.gpu += route.seams() as f64 * 1e-5 + searched * 1e-11;
        // Without teams, a picture has one multiprocessor.
        stage.cost.gpu_without_teams += searched * (6e-10 / pictures - 1e-11).max(0.0);
    }
}

/// A view is painted on the host. Where its size is not yet known, this takes the largest.
fn plan_view(view: View, options: &Seamcarve, route: Route, stage: &mut Stage) {
    let sizes = [route.start, route.scaled, route.carved, route.output];
    let side = |of: fn(Shape) -> u32| sizes.map(of).into_iter().fold(1, u32::max);
    let largest = Shape::still(side(|size| size.width), side(|size| size.height));
    let (size, frames) = match view {
        View::Energy => (route.start, 1),
        View::Seams if options.remove.is_empty() && route.seams() > 0 => (route.scaled, 1),
        View::Seams => (largest, 1),
        View::Carving if options.remove.is_empty() => (largest, film::frames_for(&route)),
        View::Carving => (largest, film::FRAMES as usize),
    };
    let timeline = Timeline::looping(vec![Delay::DEFAULT; frames]);
    stage.header = stage.header.resized(size, true).retimed(timeline);
    stage.header.depth = Depth::Eight;
    stage.need += Need::host(largest.at(VIEW_BYTES));
}

fn search_need(options: &Seamcarve, route: Route, input: &Header, threads: u64) -> Need {
    let on_the_way = input.resized(route.largest(), true);
    let need = route.need(options, input.depth, 1, threads);
    if options.ramps() {
        // A still is also kept partway.
        return need + Need::frames(on_the_way.size, Depth::Eight) * 3;
    }
    if options.is_per_frame(input.shape()) {
        return route.need(options, input.depth, on_the_way.batch_frames(), threads);
    }
    if input.is_still() {
        return need;
    }
    // The frames then go through each round of seams, and perhaps two transpositions. Every step
    // keeps its last frame.
    let steps = on_the_way.frames_in_hand(0) * 2
        + Need::frames(on_the_way.size, input.depth) * (USUAL_ROUNDS as u64 + 2);
    let first_batch = input.frames_in_hand(0);
    need + steps + first_batch + Need::backend(input.size.at(HISTORY_BYTES))
}
