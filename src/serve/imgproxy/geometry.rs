//! imgproxy's geometry: how large the picture becomes, which part of it is kept, and where that lies.
//!
//! Every pair is across and then down. Sizes round half up, and offsets half to even, as imgproxy's do.

use std::array::from_fn;

pub type Size = [u32; 2];

/// A picture and its two margins are each rounded, so together they may pass a limit by this much.
const ROUNDING_PIXELS: u32 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Resizing {
    #[default]
    Fit,
    Fill,
    FillDown,
    Force,
    Auto,
}

/// Which end of an axis something keeps to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gravity {
    /// An offset leads inwards. It is pixels, or a share of the outer side if it is below 1.
    Compass {
        anchors: [Anchor; 2],
        offsets: [f64; 2],
    },
    /// Shares of the outer sides, at which the inner middle is to lie.
    Point([f64; 2]),
    Smart,
}

impl Default for Gravity {
    fn default() -> Self {
        Self::Compass { anchors: [Anchor::Middle; 2], offsets: [0.0; 2] }
    }
}

/// An offset in pixels, along a `side`.
pub fn offset(given: f64, side: u32, dpr: f64) -> f64 {
    (given * if given.abs() < 1.0 { side.into() } else { dpr }).round_ties_even()
}

impl Gravity {
    /// Where the top left of `inner` lies in `outer`. It may stick out.
    pub fn corner(self, outer: Size, inner: Size, dpr: f64) -> [f64; 2] {
        from_fn(|axis| {
            let spare = f64::from(outer[axis]) - f64::from(inner[axis]);
            let middle = ((spare + 1.0) / 2.0).round_ties_even();
            match self {
                Self::Compass { anchors, offsets } => {
                    let inwards = offset(offsets[axis], outer[axis], dpr);
                    match anchors[axis] {
                        Anchor::Start => inwards,
                        Anchor::Middle => middle + inwards,
                        Anchor::End => spare - inwards,
                    }
                }
                Self::Point(shares) => {
                    (shares[axis] * f64::from(outer[axis])).round_ties_even()
                        - f64::from(inner[axis] / 2)
                }
                Self::Smart => middle,
            }
        })
    }

    /// As [`Self::corner`], but wholly inside.
    pub fn corner_inside(self, outer: Size, inner: Size, dpr: f64) -> Size {
        let corner = self.corner(outer, inner, dpr);
        from_fn(|axis| (corner[axis] as u32).min(outer[axis].saturating_sub(inner[axis])))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Extension {
    pub is_on: bool,
    pub gravity: Gravity,
}

/// A side of 0 is not given.
#[derive(Clone, Debug)]
pub struct Geometry {
    pub resizing: Resizing,
    pub size: Size,
    pub min_size: Size,
    pub zoom: [f64; 2],
    pub dpr: f64,
    pub enlarges: bool,
    pub gravity: Gravity,
    pub extend: Extension,
    pub extend_to_ratio: Extension,
    /// Pixels, or shares of the source if they are below 1.
    pub crop: [f64; 2],
    pub crop_gravity: Option<Gravity>,
    /// Top, right, bottom and left.
    pub padding: [u32; 4],
    pub max_side: u32,
}

impl Default for Geometry {
    fn default() -> Self {
        Self {
            resizing: Resizing::default(),
            size: [0; 2],
            min_size: [0; 2],
            zoom: [1.0; 2],
            dpr: 1.0,
            enlarges: false,
            gravity: Gravity::default(),
            extend: Extension::default(),
            extend_to_ratio: Extension::default(),
            crop: [0.0; 2],
            crop_gravity: None,
            padding: [0; 4],
            max_side: 0,
        }
    }
}

/// What becomes of the cropped source.
#[derive(Debug)]
pub struct Placement {
    /// Whether both axes are scaled alike.
    pub is_even: bool,
    pub scaled: Size,
    /// The size of the part of that which is kept.
    pub window: Size,
    /// Where the window lies in the result.
    pub corner: Size,
    pub result: Size,
    /// As much of the `dpr` as the source allows. Offsets and padding are multiplied by it.
    pub dpr: f64,
}

fn times(side: u32, factor: f64) -> u32 {
    (f64::from(side) * factor).round() as u32
}

/// The largest size inside `bounds`, or the smallest round them, that has the proportions of `like`.
fn in_proportion(bounds: Size, like: Size, is_inside: bool) -> Size {
    let excess: [f64; 2] = from_fn(|axis| f64::from(like[axis]) / f64::from(bounds[axis]));
    let kept = usize::from((excess[1] > excess[0]) == is_inside);
    let mut size = bounds;
    size[1 - kept] = times(bounds[kept], f64::from(like[1 - kept]) / f64::from(like[kept])).max(1);
    size
}

impl Geometry {
    pub fn crop_size(&self, source: Size) -> Size {
        from_fn(|axis| match self.crop[axis] {
            0.0 => source[axis],
            share @ ..1.0 => times(source[axis], share).max(1),
            pixels => (pixels as u32).min(source[axis]),
        })
    }

    /// Whether it may add transparent margins.
    pub fn may_pad(&self) -> bool {
        self.extend.is_on || self.extend_to_ratio.is_on || self.padding != [0; 4]
    }

    pub fn place(&self, source: Size) -> Placement {
        let (mut scales, mut dpr) = self.scales(source);
        let mut allowed = if self.max_side == 0 { u32::MAX } else { self.max_side };
        // One reduction is enough, unless a side has overflowed or has been kept from becoming 0.
        loop {
            let placement = self.place_at(source, scales, dpr);
            let longest = placement.result[0].max(placement.result[1]);
            if longest <= allowed {
                return placement;
            }
            let smaller = f64::from(self.max_side) / f64::from(longest);
            scales = scales.map(|scale| scale * smaller);
            dpr *= smaller;
            allowed = self.max_side.saturating_add(ROUNDING_PIXELS);
        }
    }

    /// How many times smaller each axis must become to reach the size, before any zoom or `dpr`.
    fn reductions(&self, source: Size) -> [f64; 2] {
        let own: [f64; 2] = from_fn(|axis| match self.size[axis] {
            0 => 1.0,
            side => f64::from(source[axis]) / f64::from(side),
        });
        let is_tall = |[width, height]: Size| height > width;
        match (self.resizing, self.size) {
            (Resizing::Force, _) => own,
            (_, [0, _]) => [own[1]; 2],
            (_, [_, 0]) => [own[0]; 2],
            (Resizing::Fit, _) => [own[0].max(own[1]); 2],
            (Resizing::Auto, size) if is_tall(size) != is_tall(source) => [own[0].max(own[1]); 2],
            (Resizing::Fill | Resizing::FillDown | Resizing::Auto, _) => [own[0].min(own[1]); 2],
        }
    }

    /// The scale of each axis, and the part of the `dpr` that is in it.
    fn scales(&self, source: Size) -> ([f64; 2], f64) {
        let plain = self.reductions(source);
        let mut reductions: [f64; 2] = from_fn(|axis| plain[axis] / self.zoom[axis]);
        let mut dpr = self.dpr;
        if !self.enlarges {
            let least = reductions[0].min(reductions[1]);
            if least < 1.0 {
                reductions = reductions.map(|reduction| reduction / least);
                // A `dpr` below 1 need not shrink what is too small already. But a picture that is
                // extended keeps its share of the result at any `dpr`.
                if !self.extend.is_on {
                    dpr /= least;
                }
            }
            dpr = dpr.min(least.max(1.0));
        }
        for axis in [0, 1] {
            let most = f64::from(source[axis]) / f64::from(self.min_size[axis]);
            if most < reductions[axis] {
                let excess = reductions[axis] / most;
                reductions = reductions.map(|reduction| reduction / excess);
            }
        }
        (reductions.map(|reduction| 1.0 / (reduction / dpr)), dpr)
    }

    fn place_at(&self, source: Size, scales: [f64; 2], dpr: f64) -> Placement {
        let scaled: Size = from_fn(|axis| times(source[axis], scales[axis]).max(1));
        let target: Size = from_fn(|axis| match self.size[axis] {
            0 => 0,
            side => times(side, dpr * self.zoom[axis]).max(1),
        });
        let has_ratio = !target.contains(&0);
        let falls_short = target[0] > scaled[0] || target[1] > scaled[1];
        let keeps_ratio =
            self.resizing == Resizing::FillDown && !self.enlarges && has_ratio && falls_short;
        let wanted = if keeps_ratio { in_proportion(scaled, target, true) } else { target };
        let window: Size =
            from_fn(
                |axis| {
                    if wanted[axis] == 0 { scaled[axis] } else { wanted[axis].min(scaled[axis]) }
                },
            );

        let mut placement = Placement {
            is_even: scales[0] == scales[1],
            scaled,
            window,
            corner: [0; 2],
            result: window,
            dpr,
        };
        if self.extend.is_on {
            placement.extend(target, self.extend.gravity);
        }
        if self.extend_to_ratio.is_on && has_ratio {
            placement.extend(in_proportion(window, target, false), self.extend_to_ratio.gravity);
        }
        let [top, right, bottom, left] =
            self.padding.map(|it| (f64::from(it) * dpr).round_ties_even() as u32);
        placement.pad([left, top], [right, bottom]);
        placement
    }
}

impl Placement {
    fn extend(&mut self, at_least: Size, gravity: Gravity) {
        let larger: Size = from_fn(|axis| at_least[axis].max(self.result[axis]));
        let before = gravity.corner_inside(larger, self.result, self.dpr);
        self.pad(before, from_fn(|axis| larger[axis] - self.result[axis] - before[axis]));
    }

    /// A size that would overflow is past every limit.
    fn pad(&mut self, before: Size, after: Size) {
        for axis in [0, 1] {
            self.corner[axis] = self.corner[axis].saturating_add(before[axis]);
            self.result[axis] =
                self.result[axis].saturating_add(before[axis]).saturating_add(after[axis]);
        }
    }

    /// Top, right, bottom and left.
    pub fn margins(&self) -> [u32; 4] {
        let after = |axis: usize| {
            self.result[axis].saturating_sub(self.corner[axis]).saturating_sub(self.window[axis])
        };
        [self.corner[1], after(0), after(1), self.corner[0]]
    }
}
