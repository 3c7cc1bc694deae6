//! What a picture's samples mean: a profile, code points, or a gamma and primaries.

use moxcms::{
    Chromaticity, CicpColorPrimaries, ColorPrimaries, ColorProfile, LocalizableString, ProfileText,
    TransferCharacteristics, WHITE_POINT_D50, XyY, adaption_matrix_d, curve_from_gamma,
};

/// An ICC profile's header ends here, and its table of tags begins.
const PROFILE_HEADER_BYTES: usize = 128;
/// PNG gives its gamma and chromaticities in these parts of 1.
const PNG_UNIT: f32 = 100_000.0;

/// What a file says of its colours. Of those that it gives, the first field prevails. With none
/// it is sRGB.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Space {
    pub cicp: Option<Cicp>,
    pub icc: Option<Vec<u8>>,
    /// PNG's `gAMA`: the exponent that turned light into samples.
    pub gamma: Option<u32>,
    /// PNG's `cHRM`: x and y of white, red, green and blue.
    pub chromaticities: Option<[u32; 8]>,
}

/// The samples that a profile describes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Channels {
    Grey,
    Rgb,
    Cmyk,
}

impl Channels {
    /// `None` for other kinds, and for bytes that are not laid out as a profile.
    pub fn of(profile: &[u8]) -> Option<Self> {
        let word = |at: usize| {
            let bytes = profile.get(at..)?.first_chunk()?;
            Some(u32::from_be_bytes(*bytes) as usize)
        };
        let tag_is_there = |tag: usize| {
            let at = PROFILE_HEADER_BYTES + 4 + 12 * tag;
            word(at + 4)
                .zip(word(at + 8))
                .is_some_and(|(start, size)| start + size <= profile.len())
        };
        let tags = word(PROFILE_HEADER_BYTES)?;
        if &profile[36..40] != b"acsp" || tags == 0 || !(0..tags).all(tag_is_there) {
            return None;
        }
        match &profile[16..20] {
            b"GRAY" => Some(Self::Grey),
            b"RGB " => Some(Self::Rgb),
            b"CMYK" => Some(Self::Cmyk),
            _ => None,
        }
    }
}

/// The code points of ITU-T H.273, for RGB samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cicp {
    pub primaries: u8,
    pub transfer: u8,
    pub is_full_range: bool,
}

impl Cicp {
    const UNSPECIFIED: u8 = 2;
    const BT_709: u8 = 1;
    const SRGB_CURVE: u8 = 13;

    /// `None` for a code that has no meaning yet. Video's curves count as sRGB's, as they do in
    /// browsers.
    pub(super) fn curve(self) -> Option<TransferCharacteristics> {
        let code = match self.transfer {
            Self::BT_709 | Self::UNSPECIFIED | 6 | 14 | 15 => Self::SRGB_CURVE,
            code => code,
        };
        TransferCharacteristics::try_from(code).ok().filter(|_| matches!(code, 4..=18))
    }

    /// For HDR: how many times brighter than a page's white the highest level is. ITU-R BT.2408
    /// puts that white at 203 cd/m².
    pub(super) fn headroom(self) -> Option<f64> {
        match self.curve()? {
            TransferCharacteristics::Smpte2084 => Some(10_000.0 / 203.0),
            TransferCharacteristics::Hlg => Some(1_000.0 / 203.0),
            _ => None,
        }
    }

    pub fn is_srgb(self) -> bool {
        matches!(self.primaries, Self::BT_709 | Self::UNSPECIFIED)
            && self.curve() == Some(TransferCharacteristics::Srgb)
            && self.is_full_range
    }

    pub fn is_known(self) -> bool {
        self.profile().is_some()
    }

    /// Whether an ordinary profile can say as much.
    fn fits_a_profile(self) -> bool {
        self.is_full_range && self.headroom().is_none()
    }

    pub(super) fn profile(self) -> Option<ColorProfile> {
        let code = if self.primaries == Self::UNSPECIFIED { Self::BT_709 } else { self.primaries };
        let primaries = CicpColorPrimaries::try_from(code).ok()?;
        let white = match primaries {
            CicpColorPrimaries::Bt470M | CicpColorPrimaries::GenericFilm => {
                Chromaticity::new(0.310, 0.316)
            }
            CicpColorPrimaries::Xyz => Chromaticity::new(1.0 / 3.0, 1.0 / 3.0),
            CicpColorPrimaries::Smpte431 => Chromaticity::new(0.314, 0.351),
            _ => Chromaticity::D65,
        };
        let mut profile = with_primaries(white.to_xyyb(), primaries.try_into().ok()?);
        let curve = self.curve()?;
        if curve != TransferCharacteristics::Srgb && self.headroom().is_none() {
            set_curves(&mut profile, curve.try_into().ok()?);
        }
        Some(profile)
    }

    /// A profile that says the same, for formats and viewers that know no code points.
    pub fn to_icc(self) -> Option<Vec<u8>> {
        const DATE: std::ops::Range<usize> = 24..36;
        let mut profile = self.profile().filter(|_| self.fits_a_profile() && !self.is_srgb())?;
        let name = format!("H.273 primaries {}, transfer {}", self.primaries, self.transfer);
        let name = LocalizableString::new("en".into(), "US".into(), name);
        profile.description = Some(ProfileText::Localizable(vec![name]));
        let mut icc = profile.encode().ok()?;
        // It is stamped with the present time, and the same job must give the same bytes.
        icc[DATE].copy_from_slice(&[0x07, 0xd0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0]);
        Some(icc)
    }
}

impl Space {
    pub fn of_profile(icc: Option<Vec<u8>>) -> Self {
        Self { icc, ..Self::default() }
    }

    pub fn is_untagged(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_hdr(&self) -> bool {
        self.cicp.and_then(Cicp::headroom).is_some()
    }

    /// What its profile describes, if it has one.
    pub fn channels(&self) -> Option<Channels> {
        self.icc.as_deref().and_then(Channels::of)
    }

    /// Whether a format that has room only for a profile loses nothing.
    pub fn is_told_by_profile(&self) -> bool {
        self.icc.is_some() && self.cicp.is_none_or(Cicp::fits_a_profile)
    }

    /// What the gamma and the chromaticities say. Either may be missing, and is then sRGB's.
    pub(super) fn profile_of_gamma(&self) -> ColorProfile {
        let mut profile = self.chromaticities.map_or_else(ColorProfile::new_srgb, |xy| {
            let [white, red, green, blue] = [0, 2, 4, 6].map(|at| {
                Chromaticity::new(xy[at] as f32 / PNG_UNIT, xy[at + 1] as f32 / PNG_UNIT)
            });
            with_primaries(white.to_xyyb(), ColorPrimaries { red, green, blue })
        });
        // Writers of sRGB give a gamma of 1/2.2, and browsers take it so.
        let exponent = self.gamma.map(|gamma| PNG_UNIT / gamma as f32);
        if let Some(exponent) = exponent.filter(|exponent| !(2.17..2.23).contains(exponent)) {
            set_curves(&mut profile, curve_from_gamma(exponent));
        }
        profile
    }
}

/// A profile with sRGB's curves.
fn with_primaries(white: XyY, primaries: ColorPrimaries) -> ColorProfile {
    let mut profile = ColorProfile::new_srgb();
    profile.update_rgb_colorimetry(white, primaries);
    profile.media_white_point = Some(WHITE_POINT_D50.to_xyzd());
    profile.chromatic_adaptation =
        Some(adaption_matrix_d(white.to_xyz(), WHITE_POINT_D50.to_xyz()));
    profile
}

pub(super) fn set_curves(profile: &mut ColorProfile, curve: moxcms::ToneReprCurve) {
    profile.red_trc = Some(curve.clone());
    profile.green_trc = Some(curve.clone());
    profile.blue_trc = Some(curve);
}
