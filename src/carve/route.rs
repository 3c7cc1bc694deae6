//! The sizes that a picture passes through: scaled, then carved, then scaled to the output.

use crate::model::{Error, Length, Limits, Result, Seamcarve, Shape, whole, within};

/// Columns are numbered in 16 bits, and a texture has at most this many rows.
const LONGEST_SIDE: u32 = 65_000;

#[derive(Clone, Copy)]
pub(crate) struct Route {
    start: Shape,
    pub(super) scaled: Shape,
    pub(super) carved: Shape,
    pub output: Shape,
}

pub(super) fn check_work(shape: Shape, searched: u64, limits: &Limits) -> Result<()> {
    let side = shape.width.max(shape.height).into();
    within(side, LONGEST_SIDE.into(), "pixels on a side", || {
        format!("the picture to carve is {shape}:")
    })?;
    within(searched, limits.carve_work, "pixels", || "the carve would search".into())
}

impl Route {
    /// For the width and then the height: the seams, their length, and the side's mean meanwhile.
    fn legs(&self) -> impl Iterator<Item = [u64; 3]> {
        let (from, to) = (self.scaled, self.carved);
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
    #[cfg(feature = "cuda")]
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
        let (width, height) = (side(self.width, input.width)?, side(self.height, input.height)?);
        let rest = if self.restore_size { input } else { start };
        let Some((across, down)) = self.aspect.map(|aspect| (aspect.across, aspect.down)) else {
            return Ok(start.sized(width.unwrap_or(rest.width), height.unwrap_or(rest.height)));
        };
        let ratio = across / down;
        if !(ratio.is_normal() && across > 0.0 && down > 0.0) {
            return Err(Error::options(format!("{across}:{down} is not an aspect ratio")));
        }
        let (width_for, height_for) =
            (|h: u32| whole(f64::from(h) * ratio), |w: u32| whole(f64::from(w) / ratio));
        match (width, height) {
            (Some(_), Some(_)) => {
                Err(Error::options("an aspect ratio goes with a width or a height, not with both"))
            }
            (Some(width), None) => Ok(start.sized(width, height_for(width))),
            (None, Some(height)) => Ok(start.sized(width_for(height), height)),
            (None, None) => Ok(start.sized(
                width_for(rest.height).min(rest.width),
                height_for(rest.width).min(rest.height),
            )),
        }
    }

    /// The way from `start`, which is `input` less any removed object, checked against the limits.
    pub(crate) fn route(&self, input: Shape, start: Shape, limits: &Limits) -> Result<Route> {
        let (output, amount) = (self.output(input, start)?, self.amount.0);
        if !(0.0..=1.0).contains(&amount) {
            return Err(Error::options(format!("the amount is {amount}, but must be from 0 to 1")));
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
        let route = Route { start, scaled, carved, output };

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
