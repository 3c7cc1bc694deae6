//! The way from one colour space to another, as tables that a backend follows. `moxcms` reads the
//! profile and does the colour maths, once for each entry.

use std::fmt::Display;
use std::sync::{Arc, LazyLock};

use moxcms::{
    ColorProfile, DataColorSpace, Lab, Layout, Matrix3d, ToneReprCurve, TransferCharacteristics,
    TransformOptions, Vector3d, curve_from_gamma,
};

use super::space::set_curves;
use crate::pixels::{Channels, Cicp, Color, Depth, Space};
use crate::runtime::{Error, Result, Runtime, contain};

/// Points on each axis of a grid, for three inputs and for four.
const RGB_GRID_POINTS: u32 = 33;
const CMYK_GRID_POINTS: u32 = 17;
/// HDR keeps light up to this share of white as it is, and has the rest for its highlights.
const HDR_KNEE: f32 = 0.5;
/// Profiles of sRGB differ among themselves by this much in their matrices.
const MATRIX_SLACK: f64 = 0.003;
/// Rounding a colour to 8 bits in another space moves its light by no more than this.
const ADOPTION_SLACK: f64 = 0.012;
/// HLG's system gamma, for a display of 1,000 cd/m², from ITU-R BT.2100.
const HLG_GAMMA: f64 = 1.2;

/// The sRGB level, from 0 to 1, of light at even steps from 0 to 1.
static SRGB_LEVELS: LazyLock<Arc<[f32]>> = LazyLock::new(|| steps().map(srgb_from_light).collect());

/// The places from 0 to 1 at which a function is tabulated, for a backend to interpolate.
fn steps() -> impl Iterator<Item = f32> {
    (0..=Conversion::STEPS).map(|step| step as f32 / Conversion::STEPS as f32)
}

pub(crate) fn srgb_from_light(light: f32) -> f32 {
    TransferCharacteristics::Srgb.gamma(light.clamp(0.0, 1.0).into()) as f32
}

/// Under D50, with 1 for white's Y.
pub(crate) fn xyz_from_lab([lightness, a, b]: [f32; 3]) -> [f32; 3] {
    // `moxcms` gives XYZ as profiles code it, where 1 stands for this.
    const SCALE: f32 = 1.0 + 32_767.0 / 32_768.0;
    let xyz = Lab::new(lightness, a, b).to_xyz();
    [xyz.x, xyz.y, xyz.z].map(|part| part * SCALE)
}

pub(super) fn light_from_srgb(level: f64) -> f64 {
    TransferCharacteristics::Srgb.linearize(level)
}

/// A pixel's levels become light by `table`. That is scaled by any `gain`, goes through `matrix`, is
/// squeezed above `knee`, and is clipped and coded by `levels`.
pub(crate) struct Conversion {
    pub depth: Depth,
    /// 0 if the table has the light of each level, one channel after another. Otherwise the table
    /// is a grid with this many inputs, the first of which changes fastest, and has the square
    /// roots of red, green and blue light at each point. Four inputs are inks, inverted.
    pub grid_inputs: u32,
    pub grid_points: u32,
    pub table: Vec<f32>,
    pub gain: Option<Gain>,
    pub matrix: Matrix3d,
    pub knee: f32,
    /// The level of the light at each step: one curve for all channels, or three in a row.
    pub levels: Arc<[f32]>,
}

/// HLG's way from a scene's light to a display's, its OOTF. It scales all three channels alike, by
/// a power of their luminance. A power of each channel would add saturation.
pub(crate) struct Gain {
    /// They give the luminance, where 1 is the brightest.
    pub weights: [f32; 3],
    /// At each step of the luminance's square root.
    pub factors: Vec<f32>,
}

impl Gain {
    fn of_hlg(headroom: f64) -> Self {
        const LUMINANCES: [f64; 3] = [0.2627, 0.6780, 0.0593];
        let factor = |root: f32| f64::from(root * root).powf(HLG_GAMMA - 1.0) as f32;
        let weights = LUMINANCES.map(|weight| (weight / headroom) as f32);
        Self { weights, factors: steps().map(factor).collect() }
    }

    /// The scene's light that gives this light on a display.
    fn undo(&self, light: [f64; 3]) -> [f64; 3] {
        let luminance: f64 = light.iter().zip(self.weights).map(|(l, w)| l * f64::from(w)).sum();
        let factor = luminance.max(f64::MIN_POSITIVE).powf(1.0 - 1.0 / HLG_GAMMA);
        light.map(|part| part / factor)
    }
}

fn unusable(cause: impl Display) -> Error {
    Error::input(format!("the colour profile cannot be used ({cause})"))
}

impl Conversion {
    /// The intervals in a curve of `levels`, and in a gain's factors.
    pub const STEPS: u32 = 4096;

    /// To sRGB. `None` if the samples are sRGB as they are. Also, with a warning, if the profile is of no use.
    pub fn or_warn(space: &Space, depth: Depth, runtime: &Runtime<'_>) -> Option<Self> {
        Self::new(space, depth).unwrap_or_else(|fault| {
            runtime.report.ignored(format!("{fault}, so it is ignored"));
            None
        })
    }

    /// From `space` to `target`, which [takes other pictures](Space::takes_other_pictures).
    pub fn between(
        space: &Space,
        target: &Space,
        depth: Depth,
        runtime: &Runtime<'_>,
    ) -> Option<Self> {
        let to_srgb = Self::or_warn(space, depth, runtime);
        let Ok(Some(back)) = Self::new(target, Depth::Eight) else { return to_srgb };
        let to_srgb = to_srgb.unwrap_or_else(|| {
            let lights = levels(depth).map(|level| light_from_srgb(level.into()) as f32);
            Self::of_curves(lights.collect::<Vec<_>>().repeat(3), Matrix3d::IDENTITY, depth)
        });
        let levels = back.curves()?.flat_map(|curve| steps().map(|light| level_of(light, curve)));
        let matrix = back.matrix.inverse().mat_mul(to_srgb.matrix);
        Some(Self { matrix, levels: levels.collect(), ..to_srgb })
    }

    /// How far apart the channels' curves lie in `levels`.
    pub fn levels_stride(&self) -> u32 {
        if self.levels.len() == SRGB_LEVELS.len() { 0 } else { Self::STEPS + 1 }
    }

    pub(super) fn new(space: &Space, depth: Depth) -> Result<Option<Self>> {
        // A profile comes from outside, and its faults must not end the job.
        contain(|| Self::work_out(space, depth))
    }

    fn work_out(space: &Space, depth: Depth) -> Result<Option<Self>> {
        let conversion = match (space.cicp, &space.icc) {
            _ if space.is_untagged() => return Ok(None),
            (Some(cicp), _) => Self::of_code_points(cicp, depth)?,
            (None, Some(icc)) => {
                Self::of_profile(&ColorProfile::new_from_slice(icc).map_err(unusable)?, depth)?
            }
            (None, None) => Self::of_profile(&space.profile_of_gamma(), depth)?,
        };
        let is_sound = |number: f64| number.abs() < 1e3;
        if !conversion.table.iter().all(|&entry| is_sound(entry.into()))
            || !conversion.matrix.v.as_flattened().iter().all(|&weight| is_sound(weight))
        {
            return Err(unusable("its numbers are out of range"));
        }
        Ok((!conversion.changes_nothing()).then_some(conversion))
    }

    fn of_code_points(cicp: Cicp, depth: Depth) -> Result<Self> {
        let (profile, curve) =
            cicp.profile().zip(cicp.curve()).ok_or_else(|| unusable("unknown"))?;
        let headroom = cicp.headroom().unwrap_or(1.0);
        let gain = (curve == TransferCharacteristics::Hlg).then(|| Gain::of_hlg(headroom));
        // `moxcms` raises each channel of HLG to the system gamma, which is the gain's job.
        let exponent = if gain.is_some() { 1.0 / HLG_GAMMA } else { 1.0 };
        let light = |level: f32| {
            let level = if cicp.is_full_range { level } else { (level * 255.0 - 16.0) / 219.0 };
            (curve.linearize(level.clamp(0.0, 1.0).into()).powf(exponent) * headroom) as f32
        };
        let table = levels(depth).map(light).collect::<Vec<_>>().repeat(3);
        let knee = cicp.headroom().map_or(f32::MAX, |_| HDR_KNEE);
        Ok(Self { gain, knee, ..Self::of_curves(table, matrix_of(&profile), depth) })
    }

    fn of_profile(profile: &ColorProfile, depth: Depth) -> Result<Self> {
        let lights = |curve: &Option<ToneReprCurve>| -> Result<Vec<f32>> {
            let curve = curve.as_ref().ok_or_else(|| unusable("it lacks a curve"))?;
            // For a plain gamma, the evaluator of `moxcms` gives nonsense at 0.
            if let ToneReprCurve::Lut(entries) = curve
                && let [gamma] = entries[..]
            {
                return Ok(levels(depth)
                    .map(|level| level.powf(f32::from(gamma) / 256.0))
                    .collect());
            }
            let curve = curve.make_linear_evaluator().map_err(unusable)?;
            Ok(levels(depth).map(|level| curve.evaluate_value(level)).collect())
        };
        let has_grid =
            profile.lut_a_to_b_perceptual.is_some() || profile.lut_a_to_b_colorimetric.is_some();
        match profile.color_space {
            DataColorSpace::Gray => {
                let mut table = lights(&profile.gray_trc)?;
                if profile.pcs == DataColorSpace::Lab {
                    table.iter_mut().for_each(|l| *l = xyz_from_lab([100.0 * *l, 0.0, 0.0])[1]);
                }
                Ok(Self::of_curves(table.repeat(3), Matrix3d::IDENTITY, depth))
            }
            DataColorSpace::Cmyk => Self::of_grid(profile, 4, CMYK_GRID_POINTS, depth),
            _ if has_grid => Self::of_grid(profile, 3, RGB_GRID_POINTS, depth),
            _ if profile.colorant_matrix().determinant().is_none() => {
                Err(unusable("it lacks primaries"))
            }
            _ => {
                let curves = [&profile.red_trc, &profile.green_trc, &profile.blue_trc];
                let table = curves.into_iter().map(lights).collect::<Result<Vec<_>>>()?.concat();
                Ok(Self::of_curves(table, matrix_of(profile), depth))
            }
        }
    }

    fn of_curves(table: Vec<f32>, matrix: Matrix3d, depth: Depth) -> Self {
        let levels = SRGB_LEVELS.clone();
        Self {
            depth,
            grid_inputs: 0,
            grid_points: 0,
            table,
            gain: None,
            matrix,
            knee: f32::MAX,
            levels,
        }
    }

    /// The grid is in a space wide enough for any print. If it were in sRGB, colours near the edge
    /// of that would be interpolated between points that had been clipped.
    fn of_grid(profile: &ColorProfile, inputs: u32, points: u32, depth: Depth) -> Result<Self> {
        let mut wide = ColorProfile::new_pro_photo_rgb();
        set_curves(&mut wide, curve_from_gamma(2.0));
        let mut options = TransformOptions { prefer_fixed_point: false, ..Default::default() };
        if profile.lut_a_to_b_perceptual.is_none() {
            options.rendering_intent = moxcms::RenderingIntent::RelativeColorimetric;
        }
        let layout = if inputs == 4 { Layout::Rgba } else { Layout::Rgb };
        let transform = profile.create_transform_f32(layout, &wide, Layout::Rgb, options);

        let input = |point: u32, axis: u32| {
            let level = (point / points.pow(axis) % points) as f32 / (points - 1) as f32;
            if inputs == 4 { 1.0 - level } else { level }
        };
        let samples: Vec<f32> = (0..points.pow(inputs))
            .flat_map(|point| (0..inputs).map(move |axis| input(point, axis)))
            .collect();
        let mut table = vec![0.0; 3 * points.pow(inputs) as usize];
        transform
            .and_then(|transform| transform.transform(&samples, &mut table))
            .map_err(unusable)?;
        compensate_for_black(&mut table, &wide);
        let conversion = Self::of_curves(table, matrix_of(&wide), depth);
        Ok(Self { grid_inputs: inputs, grid_points: points, ..conversion })
    }

    pub(super) fn curves(&self) -> Option<std::slice::Chunks<'_, f32>> {
        (self.grid_inputs == 0).then(|| self.table.chunks(self.table.len() / 3))
    }

    fn changes_nothing(&self) -> bool {
        let is_srgb = |curve: &[f32]| {
            let mut lights = levels(self.depth).zip(curve);
            lights.all(|(level, &light)| (srgb_from_light(light) - level).abs() < 1.0 / 255.0)
        };
        self.matrix.v == Matrix3d::IDENTITY.v
            && self.curves().is_some_and(|mut curves| curves.all(is_srgb))
    }
}

impl Space {
    /// Whether a picture can be converted into it. It must be RGB, of curves and a matrix, and not HDR.
    pub fn takes_other_pictures(&self) -> bool {
        let can_be_undone = |it: Conversion| it.grid_inputs == 0 && it.knee != HDR_KNEE;
        self.channels() != Some(Channels::Grey)
            && Conversion::new(self, Depth::Eight)
                .is_ok_and(|found| found.is_none_or(can_be_undone))
    }

    /// The levels that show `color` in this space. `None` if there are none, or the profile is a
    /// grid.
    pub fn adopt(&self, color: Color) -> Option<Color> {
        let [red, green, blue, alpha] = color.0.to_le_bytes();
        if self.channels() == Some(Channels::Grey) && (red != green || green != blue) {
            return None;
        }
        let Ok(Some(conversion)) = Conversion::new(self, Depth::Eight) else { return Some(color) };
        let wanted = [red, green, blue].map(|level| light_from_srgb(f64::from(level) / 255.0));
        let wanted = conversion.matrix.inverse().mul_vector(Vector3d { v: wanted }).v;
        let wanted = conversion.gain.as_ref().map_or(wanted, |gain| gain.undo(wanted));
        let nearest = |(curve, wanted): (&[f32], f64)| {
            let errors = curve.iter().map(|&light| (f64::from(light) - wanted).abs());
            let (level, error) = (0..=255).zip(errors).min_by(|a, b| a.1.total_cmp(&b.1))?;
            // HDR has fewer levels for the same light.
            let slack = if conversion.knee == HDR_KNEE { 2.0 } else { 1.0 } * ADOPTION_SLACK;
            (error <= slack).then_some(level)
        };
        let levels: Vec<u8> =
            conversion.curves()?.zip(wanted).map(nearest).collect::<Option<_>>()?;
        Some(Color::rgba(levels[0], levels[1], levels[2], alpha))
    }
}

/// Every level of a channel, from 0 to 1.
pub(super) fn levels(depth: Depth) -> impl Iterator<Item = f32> {
    let highest: u16 = if depth == Depth::Eight { 0xff } else { 0xffff };
    (0..=highest).map(move |level| f32::from(level) / f32::from(highest))
}

/// The level, from 0 to 1, at which a rising `curve` has this light.
fn level_of(light: f32, curve: &[f32]) -> f32 {
    let highest = curve.len() - 1;
    let above = curve.partition_point(|&known| known <= light).clamp(1, highest);
    let [low, high] = [curve[above - 1], curve[above]];
    let share = if high > low { ((light - low) / (high - low)).clamp(0.0, 1.0) } else { 1.0 };
    ((above - 1) as f32 + share) / highest as f32
}

/// From a profile's light to sRGB's.
fn matrix_of(profile: &ColorProfile) -> Matrix3d {
    let matrix = profile.transform_matrix(&ColorProfile::new_srgb());
    let mut pairs = matrix.v.as_flattened().iter().zip(Matrix3d::IDENTITY.v.as_flattened());
    if pairs.all(|(a, b)| (a - b).abs() < MATRIX_SLACK) { Matrix3d::IDENTITY } else { matrix }
}

/// Stretches a grid's light so that its first point, the darkest that the device makes, is black,
/// as viewers do. Otherwise a print's shadows would be grey.
fn compensate_for_black(roots: &mut [f32], space: &ColorProfile) {
    /// A first point that is lighter than this is no black.
    const LIGHTEST: f32 = 0.18;
    let luminances = space.colorant_matrix().v[1];
    let black: f32 = roots.iter().zip(luminances).map(|(root, y)| root * root * y as f32).sum();
    let black = black.min(LIGHTEST);
    for root in roots {
        *root = ((*root * *root - black) / (1.0 - black)).max(0.0).sqrt();
    }
}
