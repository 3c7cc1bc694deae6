//! The form in which a video's frames are asked of ffmpeg, and what their samples mean.

use super::probe::{self, PixelFormat, Probe, Stream};
use crate::decode::planes::{FrameLayout, Siting, Yuv};
use crate::options::ColorMatrix;
use crate::pixels::{Cicp, Depth, Shape, Space, whole};

/// ffmpeg's names for the code points of ITU-T H.273 that are not sRGB's.
const PRIMARIES: [(&str, u8); 11] = [
    ("bt470m", 4),
    ("bt470bg", 5),
    ("smpte170m", 6),
    ("smpte240m", 7),
    ("film", 8),
    ("bt2020", BT_2020),
    ("smpte428", 10),
    ("smpte431", 11),
    ("smpte432", 12),
    ("jedec-p22", 22),
    ("ebu3213", 22),
];
const TRANSFERS: [(&str, u8); 11] = [
    ("bt470m", 4),
    ("gamma22", 4),
    ("bt470bg", 5),
    ("gamma28", 5),
    ("smpte240m", 7),
    ("linear", 8),
    ("log100", 9),
    ("log316", 10),
    ("smpte2084", PQ),
    ("smpte428", 17),
    ("arib-std-b67", HLG),
];
const BT_709: u8 = 1;
const BT_2020: u8 = 9;
const SRGB: u8 = 13;
const PQ: u8 = 16;
const HLG: u8 = 18;

/// A frame whose shape is within this share of the first's is stretched, to spare it a thin border.
const SAME_SHAPE: f64 = 0.99;

pub(super) struct Picture {
    pub layout: FrameLayout,
    pub space: Space,
    pub is_grey: bool,
    pub has_alpha: bool,
    /// A warning, if its colours cannot be read rightly.
    pub unsupported: Option<String>,
    /// This and the rest are in ffmpeg's words.
    pixel_format: String,
    /// The forms in which frames may be padded, with `|` between them.
    padded_formats: String,
    range: &'static str,
}

impl Picture {
    /// `has_alpha_stream` says that the decoder will add alpha to the track's own planes.
    pub fn of(
        probe: &Probe,
        track: &Stream,
        has_alpha_stream: bool,
        matrix: Option<ColorMatrix>,
    ) -> Self {
        let size = shown_size(track);
        // ffprobe has seen no frame if the first comes late, and this form suits any.
        let unknown = PixelFormat::default();
        let own = probe.pixel_format(&track.pix_fmt).unwrap_or(&unknown);
        let bits = own.components.iter().map(|component| component.bit_depth).max().unwrap_or(8);
        let has_alpha = own.flags.alpha == 1 || has_alpha_stream;
        let is_grey = own.nb_components == 1 && own.flags.palette == 0;
        let space = space(track);
        let is_rgb = own.flags.rgb == 1 || own.flags.palette == 1 || own.nb_components == 2;
        if is_rgb {
            // The padding filter gets whole pixels of 16 bits wrong, so it is given planes.
            let (depth, name, padded) = match bits {
                ..=8 => (Depth::Eight, "rgba", "rgba"),
                _ => (Depth::Sixteen, "rgba64le", "gbrap16le"),
            };
            let layout = FrameLayout::Rgba(size, depth);
            return Self {
                layout,
                space,
                is_grey,
                has_alpha,
                unsupported: None,
                pixel_format: name.into(),
                padded_formats: padded.into(),
                range: "pc",
            };
        }

        let shares = matrix.map(ColorMatrix::shares).or_else(|| shares(track, &space));
        let unsupported = shares.is_none().then(|| {
            let matrix = &track.color_space;
            format!("the colour matrix {matrix} is not supported, so colours may be wrong")
        });
        let is_full_range = match track.color_range.as_str() {
            "pc" => true,
            "tv" => false,
            _ => is_grey || track.pix_fmt.starts_with("yuvj"),
        };
        // ffmpeg has these depths in every form, but for 12 bits with alpha at 4:2:0.
        let bits = [8, 10, 12].into_iter().find(|&usual| bits <= usual).unwrap_or(16);
        // Its padding filter would cut the last pixel off an odd side that shares chroma.
        let is_even = size.width.is_multiple_of(2) && size.height.is_multiple_of(2);
        let may_share = is_even && !(has_alpha && bits == 12);
        let halved = [own.log2_chroma_w > 0, own.log2_chroma_w > 0 && own.log2_chroma_h > 0];
        let siting = match is_grey {
            true => [Siting::Grey; 2],
            false => siting(track, halved.map(|is_halved| is_halved && may_share)),
        };
        let shares = shares.unwrap_or(ColorMatrix::Bt709.shares());
        let yuv = Yuv { size, siting, bits, has_alpha, is_full_range, shares };
        // Browsers mark opaque recordings as having alpha. Frames that have none get black borders.
        let opaque = name_of(Yuv { has_alpha: false, ..yuv });
        let padded_formats =
            if has_alpha_stream { format!("{opaque}|{}", name_of(yuv)) } else { name_of(yuv) };
        Self {
            padded_formats,
            layout: FrameLayout::Yuv(yuv.format()),
            space,
            is_grey,
            has_alpha,
            unsupported,
            pixel_format: name_of(yuv),
            range: if is_full_range { "pc" } else { "tv" },
        }
    }

    /// The filters that give frames this form. Most frames have it already, and pass untouched.
    /// If a recording changes shape, its later frames are scaled to fit, and are smaller unless it `pads`.
    pub fn filters(&self, pads: bool) -> String {
        let Self { pixel_format, padded_formats, range, .. } = self;
        let Shape { width, height, .. } = self.layout.size();
        let fitted = |side: u32, own: String| {
            format!("'if(gt({own},{SAME_SHAPE}*{side}),{side},max(2,round({own})))'")
        };
        let across = fitted(width, format!("{height}*dar"));
        let down = fitted(height, format!("{width}/dar"));
        let same_range = format!("in_range={range}:out_range={range}");
        let padding = format!(
            "format={padded_formats},pad={width}:{height}:(ow-iw)/2:(oh-ih)/2:black@0,scale={same_range},"
        );
        let padding = if pads { &padding } else { "" };
        format!("scale=w={across}:h={down}:{same_range},{padding}format={pixel_format},setsar=1")
    }
}

/// The degrees by which ffmpeg turns the frames, from 0 to 359.
fn rotation(track: &Stream) -> i64 {
    let degrees: f64 = track.side_data_list.iter().map(|data| data.rotation).sum();
    (degrees.round() as i64).rem_euclid(360)
}

/// Upright, and scaled across until its pixels are square.
fn shown_size(track: &Stream) -> Shape {
    let mut size = Shape::still(track.width, track.height);
    for data in &track.side_data_list {
        size.width = size.width.saturating_sub(data.crop_left).saturating_sub(data.crop_right);
        size.height = size.height.saturating_sub(data.crop_top).saturating_sub(data.crop_bottom);
    }
    let (across, down) = probe::fraction(&track.sample_aspect_ratio).unwrap_or((1, 1));
    let mut stretch = f64::from(across) / f64::from(down);
    if rotation(track) % 180 == 90 {
        size = size.transposed();
        stretch = stretch.recip();
    }
    size.sized(whole(f64::from(size.width) * stretch), size.height)
}

fn space(track: &Stream) -> Space {
    let code = |names: &[(&str, u8)], name: &str| {
        names.iter().find(|(known, _)| *known == name).map(|&(_, code)| code)
    };
    let transfer = code(&TRANSFERS, &track.color_transfer).unwrap_or(SRGB);
    let takes_bt2020 = matches!(transfer, PQ | HLG) && track.color_primaries != "bt709";
    let usual = if takes_bt2020 { BT_2020 } else { BT_709 };
    let primaries = code(&PRIMARIES, &track.color_primaries).unwrap_or(usual);
    // The range is dealt with on the way to RGB.
    let cicp = Cicp { primaries, transfer, is_full_range: true };
    Space { cicp: (!cicp.is_srgb()).then_some(cicp), ..Space::default() }
}

/// The shares of red and of blue in luma. `None` for a matrix of another kind.
fn shares(track: &Stream, space: &Space) -> Option<[f64; 2]> {
    let matrix = match track.color_space.as_str() {
        "bt709" => ColorMatrix::Bt709,
        "bt470bg" | "smpte170m" => ColorMatrix::Bt601,
        "bt2020nc" | "bt2020c" => ColorMatrix::Bt2020,
        "fcc" => return Some([0.30, 0.11]),
        "smpte240m" => return Some([0.212, 0.087]),
        // Some writers leave a 0 there, which stands for RGB.
        "" | "unknown" | "reserved" | "gbr" => match track.codec_name.as_str() {
            _ if space.is_hdr() => ColorMatrix::Bt2020,
            // These codecs know no other.
            "vp8" | "mjpeg" => ColorMatrix::Bt601,
            _ => ColorMatrix::assumed_for(Shape::still(track.width, track.height)),
        },
        _ => return None,
    };
    Some(matrix.shares())
}

fn siting(track: &Stream, halved: [bool; 2]) -> [Siting; 2] {
    let is_on_first = match track.chroma_location.as_str() {
        // A turn may put the samples on the second pixel, and midway is near to that.
        _ if rotation(track) != 0 => [false, false],
        "left" | "bottomleft" => [true, false],
        "topleft" => [true, true],
        "top" => [false, true],
        _ => [halved == [true, false], false],
    };
    [0, 1].map(|axis| match (halved[axis], is_on_first[axis]) {
        (false, _) => Siting::EveryPixel,
        (true, true) => Siting::OnFirst,
        (true, false) => Siting::Midway,
    })
}

/// ffmpeg's name for these planes.
fn name_of(yuv: Yuv) -> String {
    let depth = if yuv.bits > 8 { format!("{}le", yuv.bits) } else { String::new() };
    let sampling = match yuv.siting {
        [Siting::Grey, _] => return format!("gray{depth}"),
        [Siting::EveryPixel, _] => "444",
        [_, Siting::EveryPixel] => "422",
        _ => "420",
    };
    let family = match yuv {
        Yuv { has_alpha: true, .. } => "yuva",
        // Only by this name do older versions pad with the black of the full range.
        Yuv { is_full_range: true, bits: 8, .. } => "yuvj",
        _ => "yuv",
    };
    format!("{family}{sampling}p{depth}")
}
