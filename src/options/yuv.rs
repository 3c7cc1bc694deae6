//! How colour is stored as luma and chroma.

use crate::pixels::Shape;
use crate::runtime::choices;

choices! {
    /// How much of a picture's colour a JPEG, an AVIF or a Y4M keeps. Its brightness is always kept in full.
    Subsampling {
        /// 4:2:0, one colour for each 2x2 pixels. That suits photos, and makes smaller files.
        Quarter = "420" | "4:2:0",
        /// 4:4:4, a colour for each pixel, which keeps coloured text and lines sharp.
        Full = "444" | "4:4:4",
    }
}

choices! {
    /// How a video's luma and chroma stand for red, green and blue.
    #[derive(Default)]
    ColorMatrix {
        /// That of standard definition, which ffmpeg assumes of Y4M.
        #[default]
        Bt601 = "bt601",
        /// That of high definition.
        Bt709 = "bt709",
        /// That of ultra-high definition.
        Bt2020 = "bt2020",
    }
}

impl ColorMatrix {
    /// Its name in a Y4M header follows this.
    pub(crate) const TAG: &str = "XCOLORMATRIX=";

    /// What players take a video of this size to have, if it names no matrix.
    pub(crate) fn assumed_for(size: Shape) -> Self {
        if size.width >= 1280 || size.height > 576 { Self::Bt709 } else { Self::Bt601 }
    }

    /// The shares of red and of blue in luma.
    pub(crate) fn shares(self) -> [f64; 2] {
        match self {
            Self::Bt601 => [0.299, 0.114],
            Self::Bt709 => [0.2126, 0.0722],
            Self::Bt2020 => [0.2627, 0.0593],
        }
    }
}
