//! The light that each of a picture's levels stands for.

use std::sync::{Arc, LazyLock};

use super::conversion::{levels, light_from_srgb};
use super::{Conversion, Space};
use crate::pixels::Depth;

static SRGB: LazyLock<Curves> = LazyLock::new(|| Curves::of_srgb(Depth::Eight));

/// Clones are cheap.
#[derive(Clone)]
pub(crate) struct Curves {
    pub depth: Depth,
    lights: Arc<[u16]>,
}

impl Curves {
    /// sRGB's stand in where the space is HDR, or its profile has no plain curves.
    pub fn of(space: &Space, depth: Depth) -> Self {
        let conversion = Conversion::new(space, depth).ok().flatten().filter(|_| !space.is_hdr());
        match conversion.as_ref().and_then(Conversion::curves) {
            Some(curves) => Self::new(curves, depth),
            None if depth == Depth::Eight => SRGB.clone(),
            None => Self::of_srgb(depth),
        }
    }

    fn of_srgb(depth: Depth) -> Self {
        let curve: Vec<f32> =
            levels(depth).map(|level| light_from_srgb(level.into()) as f32).collect();
        Self::new([&curve[..]; 3], depth)
    }

    fn new<'a>(curves: impl IntoIterator<Item = &'a [f32]>, depth: Depth) -> Self {
        let mut lights = Vec::new();
        for curve in curves {
            // Backends search a curve, so even that of a faulty profile must never fall.
            let mut brightest = 0;
            for light in curve {
                brightest = ((light * f32::from(u16::MAX)).round() as u16).max(brightest);
                lights.push(brightest);
            }
        }
        Self { depth, lights: lights.into() }
    }

    /// The light of each level, from 0 to 65,535, one channel after another.
    pub fn lights(&self) -> &[u16] {
        &self.lights
    }

    #[inline(always)]
    pub fn of_channel(&self, c: u32) -> &[u16] {
        let levels = self.lights.len() / 3;
        &self.lights[c as usize * levels..][..levels]
    }
}
