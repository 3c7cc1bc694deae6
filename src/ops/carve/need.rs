//! What a carve holds in host memory, besides its scalings.

use super::route::{Route, Search};
use super::subject::needs_every_frame;
use crate::model::{Depth, Need, Seamcarve, Shape};
use crate::stream::Header;

// These are bytes to a pixel.
/// The CPU's search: the picture, its costs, where each pixel came from, and the map.
const SEARCH_BYTES: u64 = 18;
/// An animation's sums and extremes, and the mean and the motion that come of them.
const HISTORY_BYTES: u64 = 24 + 4 + 8;
/// A mask as the host paints it, and as it is searched for what is left to remove.
const MASK_BYTES: u64 = 12;
pub(super) const MAP_BYTES: u64 = 2;

/// Each round of seams keeps its map. So many are reserved beforehand, and more as they come.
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

impl Search {
    pub(in crate::ops) fn need(&self, options: &Seamcarve, input: &Header, threads: u64) -> Need {
        let route = self.route;
        let on_the_way = input.resized(route.largest(), true);
        if self.per_frame {
            return route.need(options, input.depth, on_the_way.batch_frames(), threads);
        }
        let need = route.need(options, input.depth, 1, threads);
        if self.ramps {
            // A still is also kept partway.
            return need + Need::frames(on_the_way.size, Depth::Eight) * 3;
        }
        if input.is_still() {
            return need;
        }
        // The frames then go through each round of seams, and perhaps two transpositions. Every
        // step keeps its last frame.
        let steps = on_the_way.frames_in_hand(0) * 2
            + Need::frames(on_the_way.size, input.depth) * (USUAL_ROUNDS as u64 + 2);
        let first_batch = input.frames_in_hand(0);
        need + steps + first_batch + Need::backend(input.size.at(HISTORY_BYTES))
    }
}
