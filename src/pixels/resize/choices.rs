//! The choices that a resize offers.

use crate::runtime::choices;

choices! {
    /// How a picture goes into a box when both a width and a height are given.
    #[derive(Default)]
    Fit {
        /// Keeps the aspect ratio; the result is as large as fits in the box.
        #[default]
        Inside = "inside",
        /// Keeps the aspect ratio and fills the box, cropping what sticks out.
        Cover = "cover",
        /// Keeps the aspect ratio and pads the picture to the box.
        Contain = "contain",
        /// Stretches the picture to the box.
        Fill = "fill",
    }
}

choices! {
    /// How pixels are resampled. Every filter works on premultiplied colour.
    #[derive(Default)]
    Filter {
        /// `Linear` to enlarge, `Area` to shrink by up to 2.5 times, `Lanczos` beyond that.
        #[default]
        Auto = "auto",
        /// Copies the nearest pixel, for pixel art.
        Nearest = "nearest",
        /// Interpolates between four pixels, on the GPU's texture units. It aliases past 2 times down.
        Linear = "linear",
        /// Averages the pixels that each output pixel covers.
        Area = "area",
        /// Lanczos with three lobes: the sharpest, with the least aliasing.
        Lanczos = "lanczos",
        /// Pillow's `BILINEAR`, to the bit for opaque pictures of 8 bits a channel. It does not alias.
        Bilinear = "bilinear",
        /// Pillow's `BICUBIC`, likewise.
        Bicubic = "bicubic",
    }
}

choices! {
    /// Whose pixels [`Filter::Bilinear`] and [`Filter::Bicubic`] give. They differ in rounding.
    #[derive(Default)]
    FilterLike {
        /// Those of Pillow up to version 12, which most models were trained with.
        #[default]
        Pillow12 = "pillow12",
        /// Those of Pillow 13. It filters down first if a picture loses over twice as many rows as columns.
        Pillow13 = "pillow13",
        /// Those of torchvision, for a tensor of bytes on an x86 CPU.
        Torch = "torch",
    }
}

/// A filter, with all that decides its pixels.
#[derive(Clone, Copy)]
pub(crate) struct Filtering {
    pub filter: Filter,
    pub like: FilterLike,
}

impl From<Filter> for Filtering {
    fn from(filter: Filter) -> Self {
        Self { filter, like: FilterLike::default() }
    }
}

impl Filter {
    /// Whether it is one of the two that work in fixed point.
    pub(crate) fn is_fixed(self) -> bool {
        matches!(self, Self::Bilinear | Self::Bicubic)
    }
}

choices! {
    /// What a filter sees beyond the picture's edges.
    #[derive(Default)]
    Edge {
        /// The edge pixels, repeated.
        #[default]
        Clamp = "clamp",
        /// Transparency.
        Border = "border",
    }
}
