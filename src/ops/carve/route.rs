//! The sizes that a picture passes through: scaled, then carved, then scaled to the output.

use crate::backend::params::LONGEST_CARVED_SIDE;
use crate::options::{Length, Method, Seamcarve, Temporal, View};
use crate::pixels::{Edge, Filter, Fit, Layout, Shape, Shrink, whole};
use crate::runtime::{Error, Limit, Limits, Result};

#[derive(Clone, Copy)]
pub(super) struct Route {
    pub(super) start: Shape,
    /// What the decoder has already done of the first scaling.
    pub(super) shrink: Shrink,
    pub(super) scaled: Shape,
    pub(super) carved: Shape,
    pub output: Shape,
}

pub(super) fn check_work(shape: Shape, searched: u64, limits: &Limits) -> Result<()> {
    let side = shape.width.max(shape.height).into();
    let limit = Limit::new(LONGEST_CARVED_SIDE.into(), "pixels on a side");
    limit.check(side, format_args!("the picture to carve is {shape}, which is"))?;
    limits.check_carve_work(searched)
}

impl Route {
    /// For the width and then the height: the seams, their length, and the side's mean meanwhile.
    fn legs(&self) -> impl Iterator<Item = [u64; 3]> {
        let Self { scaled: from, carved: to, .. } = self;
        let legs = [[from.width, to.width, from.height], [from.height, to.height, to.width]];
        legs.into_iter().map(|leg| {
            let [from, to, length] = leg.map(u64::from);
            [from.abs_diff(to), length, (from + to) / 2]
        })
    }

    pub fn seams(&self) -> u64 {
        self.legs().map(|[seams, ..]| seams).sum()
    }

    /// The pixels in all of one picture's seams.
    pub fn cut(&self) -> u64 {
        self.legs().map(|[seams, length, _]| seams * length).sum()
    }

    /// About how many pixels all of one picture's searches visit.
    pub fn searched(&self) -> u64 {
        let each = self.legs().map(|[seams, length, side]| (seams * length).saturating_mul(side));
        each.fold(0, u64::saturating_add)
    }

    pub(super) fn blends(&self) -> bool {
        let enlarges =
            self.carved.width > self.scaled.width || self.carved.height > self.scaled.height;
        enlarges || self.start != self.scaled || self.carved != self.output
    }
}

impl Seamcarve {
    fn output(&self, input: Shape, start: Shape) -> Result<Shape> {
        let side = |length: Option<Length>, of: u32| length.map(|length| length.of(of)).transpose();
        let width = side(self.width, input.width)?;
        let height = side(self.height, input.height)?;
        let rest = if self.restore_size { input } else { start };
        let size = match self.aspect {
            Some(aspect) => aspect.size(width, height, rest)?,
            None => rest.sized(width.unwrap_or(rest.width), height.unwrap_or(rest.height)),
        };
        Ok(size.times(start.count))
    }

    /// How many times smaller the input could be, since it is scaled before anything looks at it.
    pub(in crate::ops) fn shrink_factor(&self, input: Shape, limits: &Limits) -> Result<u32> {
        let is_smart = self.method == Method::Smart;
        let has_masks = self.protect.iter().any(|protection| protection.mask().is_some());
        let needs_every_pixel =
            !self.remove.is_empty() || self.ramps() || self.view == Some(View::Energy);
        if has_masks && !is_smart || needs_every_pixel {
            return Ok(1);
        }
        let Route { scaled, output, .. } = self.route(input, input, limits)?;
        let layout = match is_smart {
            true => Layout::new(input.rect(), Some(output.width), Some(output.height), Fit::Cover),
            false => Layout::stretch(input, scaled),
        };
        Ok(layout.shrink_factor(Filter::Auto, Edge::Clamp))
    }

    /// The way from `start`, which is `input` less any removed object, checked against the limits.
    pub(super) fn route(&self, input: Shape, start: Shape, limits: &Limits) -> Result<Route> {
        let output = self.output(input, start)?;
        let amount = self.amount.checked("amount")?;
        let rigidity = self.rigidity.0;
        if !(0.0..f64::INFINITY).contains(&rigidity) {
            return Err(Error::options(format!("`rigidity` is {rigidity}, but must be 0 or more")));
        }
        if self.seams_per_pass == Some(0) {
            return Err(Error::options("`seams_per_pass` must be 1 or more"));
        }
        limits.check_output("the output", output)?;
        let (width, height) = (f64::from(start.width), f64::from(start.height));
        let scale = if self.scale_first {
            (f64::from(output.width) / width).max(f64::from(output.height) / height)
        } else {
            1.0
        };
        let scaled = start.sized(whole(width * scale), whole(height * scale));
        let part = |from: u32, to: u32| {
            whole(f64::from(from) + (f64::from(to) - f64::from(from)) * amount)
        };
        let carved =
            start.sized(part(scaled.width, output.width), part(scaled.height, output.height));
        let route = Route { start, shrink: Shrink::NONE, scaled, carved, output };
        if self.method == Method::Smart {
            // It goes to the output in one step.
            return super::smart::check(self).map(|()| route);
        }
        if self.temporal == Temporal::Follow {
            return Err(Error::options(
                "seams cannot follow a subject, so `temporal=follow` needs `method=smart`",
            ));
        }

        let widest = start.sized(scaled.width.max(carved.width), scaled.height);
        for shape in [widest, carved] {
            limits.check_output("the picture being carved", shape)?;
            if route.seams() > 0 {
                let pictures = if self.is_per_frame(input) {
                    input.count
                } else {
                    usize::from(self.use_map.is_none())
                };
                check_work(shape, route.searched().saturating_mul(pictures as u64), limits)?;
            }
        }
        if self.use_map.is_some() && scaled.width != carved.width && scaled.height != carved.height
        {
            return Err(Error::options("a seam map changes the width or the height, not both"));
        }
        Ok(route)
    }
}
