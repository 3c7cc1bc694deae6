//! The options of the `effects` operation.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runtime::{Error, Result, text_option};

/// Defines an effect's number. It has a default that changes nothing, and a range. After `/` come a
/// unit that it may be written with, and how many of those make 1.
macro_rules! amounts {
    ($($name:ident = $default:literal in $range:expr, $form:literal / $unit:literal $scale:literal;)+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) struct $name(f64);

        impl $name {
            /// `None` if it changes nothing. `name` is its option's.
            pub fn checked(self, name: &str) -> Result<Option<f64>> {
                let error = || Self::expected().about(format_args!("`{name}` is {self}"));
                let number = Some(self.0).filter(|it| $range.contains(it)).ok_or_else(error)?;
                Ok((self != Self::default()).then_some(number))
            }

            fn expected() -> Error {
                Error::options(format!("expected a number from {} to {}", $range.start(), $range.end()))
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self($default)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let text = text.trim().to_ascii_lowercase();
                let (number, scale) = text.strip_suffix($unit).map_or((&text[..], 1.0), |it| (it, $scale));
                let number = number.parse::<f64>().ok().map(|number| number / scale);
                number.filter(|it| $range.contains(it)).map(Self).ok_or_else(Self::expected)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        text_option!($name, { "type": ["number", "string"], "x-form": $form });
    )+};
}

/// Past this, a blur's sums would not be exact in a double.
pub(crate) const MAX_BLUR_SIGMA: f64 = 1000.0;
/// libvips has the same limit. It gives `MAX_SHARPEN_REACH`.
pub(crate) const MAX_SHARPEN_SIGMA: f64 = 10.0;

amounts! {
    BlurSigma = 0.0 in 0.0..=MAX_BLUR_SIGMA, "SIGMA" / "px" 1.0;
    SharpenSigma = 0.0 in 0.0..=MAX_SHARPEN_SIGMA, "SIGMA" / "px" 1.0;
    Factor = 1.0 in 0.0..=1000.0, "X" / "%" 100.0;
    Degrees = 0.0 in -3600.0..=3600.0, "DEGREES" / "deg" 1.0;
}

/// Changes to a picture's look. They apply in the order in which they stand here, whatever the order of
/// the calls. For another order, give a job several.
///
/// Each that CSS has does what that filter does. Those that change colours are defined on sRGB, so a
/// picture in another colour space is converted first. They run as one pass.
///
/// ```
/// use frameseam::{Effects, Engine, Input};
///
/// let dim_negative = Effects::new().brightness(0.5).invert(true);
/// let job = Engine::new().job(Input::rgba(1, 1, &[254, 200, 0, 128])).then(dim_negative);
/// assert_eq!(job.frames()?.value[0].pixels, [128, 155, 255, 128]);
/// # Ok::<(), frameseam::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "Blurs, sharpens, pixelates and changes colours")]
#[must_use]
pub struct Effects {
    /// Blur, as the CSS filter blur() does. SIGMA is in the output's pixels, from 0.8 to 1000
    pub(crate) blur: BlurSigma,
    /// Sharpen, as libvips does. SIGMA is from 0.5, which suits a thumbnail, to 10
    pub(crate) sharpen: SharpenSigma,
    /// Give each square of N by N pixels its mean colour
    pub(crate) pixelate: Option<u32>,
    /// Multiply the colours by X. 0 is black
    pub(crate) brightness: Factor,
    /// Multiply the contrast by X. 0 is plain grey
    pub(crate) contrast: Factor,
    /// Multiply the saturation by X. 0 leaves no colour
    pub(crate) saturation: Factor,
    /// Turn the hues by this angle
    pub(crate) hue: Degrees,
    /// Make the picture grey
    pub(crate) grayscale: bool,
    /// Invert the colours
    pub(crate) invert: bool,
}

impl Effects {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// CSS's `blur()`, but that the edge pixels go on past the edges. `sigma` is from 0.8 to 1000.
    pub fn blur(self, sigma: f64) -> Self {
        Self { blur: BlurSigma(sigma), ..self }
    }

    /// libvips's `sharpen`, an unsharp mask on lightness. `sigma` is from 0.5 to 10.
    pub fn sharpen(self, sigma: f64) -> Self {
        Self { sharpen: SharpenSigma(sigma), ..self }
    }

    /// Gives each square with this `side` its mean colour.
    pub fn pixelate(self, side: u32) -> Self {
        Self { pixelate: Some(side), ..self }
    }

    /// CSS's `brightness()`.
    pub fn brightness(self, factor: f64) -> Self {
        Self { brightness: Factor(factor), ..self }
    }

    /// CSS's `contrast()`.
    pub fn contrast(self, factor: f64) -> Self {
        Self { contrast: Factor(factor), ..self }
    }

    /// CSS's `saturate()`.
    pub fn saturation(self, factor: f64) -> Self {
        Self { saturation: Factor(factor), ..self }
    }

    /// CSS's `hue-rotate()`.
    pub fn hue(self, degrees: f64) -> Self {
        Self { hue: Degrees(degrees), ..self }
    }

    /// CSS's `grayscale(1)`.
    pub fn grayscale(self, grayscale: bool) -> Self {
        Self { grayscale, ..self }
    }

    /// CSS's `invert(1)`.
    pub fn invert(self, invert: bool) -> Self {
        Self { invert, ..self }
    }
}
