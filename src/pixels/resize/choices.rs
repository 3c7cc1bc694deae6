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
