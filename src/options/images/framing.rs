//! Works out where each picture lies in its image. Sizes and places are rounded as they are by the
//! libraries that models were trained with.

use super::random::{self, Random};
use super::{CropRounding, Images};
use crate::pixels::{Fit, Rect, Shape, Transform};
use crate::runtime::Result;

impl Images {
    /// The form for one call. If it has no seed, it gets a new one, and each job a key of its own.
    pub(crate) fn seeded(&self, count: usize) -> Self {
        let mut form = self.clone();
        if form.seed.is_none() && form.is_random() {
            form.seed = Some(random::new_seed());
            form.keys = Some((0..count as u64).collect());
        }
        form
    }

    fn is_random(&self) -> bool {
        self.random_crop || self.flip.is_some()
    }

    /// For the job `number`, whose picture has the size `source`. `own_key` is that of its bytes.
    pub(crate) fn transform(
        &self,
        number: usize,
        source: Shape,
        own_key: impl FnOnce() -> u64,
    ) -> Result<Transform> {
        let key = match &self.keys {
            Some(keys) => keys[number],
            None if self.is_random() => own_key(),
            None => 0,
        };
        let mut random = Random::new(self.seed.unwrap_or(0), key);
        // This is drawn in any case, so that the crops do not depend on whether there are flips.
        let flips_by_chance = random.share() < self.flip.map_or(0.0, |chance| chance.0);
        let crop = match &self.boxes {
            Some(boxes) => boxes[number].within(source)?,
            None if self.random_crop => random.crop(source, self.crop_scale, self.crop_ratio),
            None => source.rect(),
        };
        let frame = self.frame();
        let scaled = self.scaled(crop);
        let plain = Transform {
            source: [source.width, source.height],
            crop: [crop.left, crop.top, crop.width(), crop.height()],
            scaled,
            offset: [self.offset(scaled[0], frame.width), self.offset(scaled[1], frame.height)],
            is_flipped: false,
        };
        Ok(match self.flips.as_ref().map_or(flips_by_chance, |flips| flips[number]) {
            false => plain,
            true if self.patch.is_some() => Transform { is_flipped: true, ..plain },
            true => plain.mirrored_in(frame),
        })
    }

    /// The width and height to which a crop is resized.
    fn scaled(&self, crop: Rect) -> [u32; 2] {
        let sides = [crop.width(), crop.height()];
        let Shape { width, height, .. } = self.frame();
        if let Some([height, width]) = self.stretch_to {
            return [width, height];
        }
        if let Some(side) = self.short_side {
            return covering(sides, [side, side]);
        }
        if let Some(patch) = self.patch {
            let free = in_patches(sides, patch, self.min_pixels, self.max_pixels);
            if self.size.is_none() || free[0] <= width && free[1] <= height {
                return free;
            }
            return contained(sides, [width / patch, height / patch]).map(|count| count * patch);
        }
        let is_cropped = self.boxes.is_some() || self.random_crop;
        match self.fit.unwrap_or(if is_cropped { Fit::Fill } else { Fit::Cover }) {
            Fit::Cover => covering(sides, [width, height]),
            Fit::Contain | Fit::Inside => contained(sides, [width, height]),
            Fit::Fill => [width, height],
        }
    }

    /// Where a side of `scaled` pixels begins in an image's side of `size`.
    fn offset(&self, scaled: u32, size: u32) -> i64 {
        let half = (f64::from(size) - f64::from(scaled)) / 2.0;
        let is_letterbox = self.fit == Some(Fit::Contain);
        let rounds_to_even = is_letterbox || half < 0.0 && self.crop_rounding == CropRounding::Even;
        match self.patch {
            Some(_) => 0,
            None if rounds_to_even => half.round_ties_even() as i64,
            None => half as i64,
        }
    }
}

/// As torchvision's `Resize` of one number: the side that is left over is rounded down.
fn covering(sides: [u32; 2], size: [u32; 2]) -> [u32; 2] {
    let other = |fixed: usize| {
        let side = u64::from(size[fixed]) * u64::from(sides[1 - fixed]) / u64::from(sides[fixed]);
        u32::try_from(side).unwrap_or(u32::MAX)
    };
    [other(1).max(size[0]), other(0).max(size[1])]
}

/// As Pillow's `ImageOps.contain`.
fn contained(sides: [u32; 2], size: [u32; 2]) -> [u32; 2] {
    let other = |fixed: usize| {
        let side = f64::from(sides[1 - fixed]) / f64::from(sides[fixed]) * f64::from(size[fixed]);
        (side.round_ties_even() as u32).max(1)
    };
    [other(1).min(size[0]), other(0).min(size[1])]
}

/// As Qwen2-VL's processor: the nearest multiples of the patch, unless those have too many pixels or too few.
fn in_patches(
    sides: [u32; 2],
    patch: u32,
    min_pixels: Option<u64>,
    max_pixels: Option<u64>,
) -> [u32; 2] {
    let sides = sides.map(f64::from);
    let patch = f64::from(patch);
    let area = sides[0] * sides[1];
    let nearest = sides.map(|side| (side / patch).round_ties_even());
    let pixels = nearest[0] * nearest[1] * patch * patch;
    let patches = match (min_pixels.map(|min| min as f64), max_pixels.map(|max| max as f64)) {
        (_, Some(max)) if pixels > max => {
            sides.map(|side| (side / (area / max).sqrt() / patch).floor())
        }
        (Some(min), _) if pixels < min => {
            sides.map(|side| (side * (min / area).sqrt() / patch).ceil())
        }
        _ => nearest,
    };
    patches.map(|patches| (patches.max(1.0) * patch) as u32)
}
