//! The first line of a YUV4MPEG2 stream. `docs/formats.md` says how each tag is taken.

use crate::backend::params::{ChromaAxis, YuvFormat};
use crate::model::{ColorMatrix, Density, Error, Rate, Result, Shape};

/// For a stream that does not give its rate.
const USUAL_FPS: u64 = 25;

/// Where the chroma samples lie along one axis.
#[derive(Clone, Copy, PartialEq)]
enum Siting {
    /// There are none.
    Grey,
    EveryPixel,
    /// There is one for two pixels: on the first, or midway.
    OnFirst,
    Midway,
}

impl Siting {
    fn of(tag: &str) -> Result<[Self; 2]> {
        Ok(match tag {
            "420" | "420jpeg" => [Self::Midway, Self::Midway],
            "420mpeg2" => [Self::OnFirst, Self::Midway],
            "420paldv" => [Self::OnFirst, Self::OnFirst],
            "422" => [Self::OnFirst, Self::EveryPixel],
            "444" => [Self::EveryPixel; 2],
            "mono" => [Self::Grey; 2],
            _ => {
                return Err(Error::input(format!(
                    "Y4M of kind C{} is not supported, only 8-bit 4:2:0, 4:2:2, 4:4:4 and grey; \
                     give ffmpeg `-pix_fmt yuv420p`",
                    tag.escape_default()
                )));
            }
        })
    }

    fn axis(self, pixels: u32) -> ChromaAxis {
        match self {
            Self::Grey => ChromaAxis { size: 0, step: 4, lag: 0 },
            Self::EveryPixel => ChromaAxis { size: pixels, step: 4, lag: 0 },
            Self::OnFirst => ChromaAxis { size: pixels.div_ceil(2), step: 2, lag: 0 },
            Self::Midway => ChromaAxis { size: pixels.div_ceil(2), step: 2, lag: 1 },
        }
    }
}

pub(super) struct Tags {
    pub format: YuvFormat,
    pub rate: Rate,
    pub density: Option<Density>,
}

impl Tags {
    /// `line` is what follows the signature.
    pub fn parse(line: &[u8]) -> Result<Self> {
        let line = String::from_utf8_lossy(line);
        let tag =
            |name: &str| line.split_ascii_whitespace().rev().find_map(|tag| tag.strip_prefix(name));
        let bad = |name: &str, value: &str| {
            Error::input(format!("the Y4M header has a bad tag, {name}{}", value.escape_default()))
        };
        let side = |name: &str, what: &str| match tag(name) {
            Some(value) => value.parse::<u32>().map_err(|_| bad(name, value)),
            None => Err(Error::input(format!("the Y4M header gives no {what}"))),
        };
        // A ratio with a 0 in it stands for one that is unknown.
        let ratio = |name: &str| {
            let Some(value) = tag(name) else { return Ok(None) };
            let parsed =
                value.split_once(':').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
            let (above, below): (u32, u32) = parsed.ok_or_else(|| bad(name, value))?;
            Result::Ok((above > 0 && below > 0).then_some((above, below)))
        };

        let size = Shape::still(side("W", "width")?, side("H", "height")?);
        let siting = Siting::of(tag("C").unwrap_or("420jpeg"))?;
        let full_range = match tag("XCOLORRANGE=") {
            Some("FULL") => true,
            Some("LIMITED") => false,
            Some(other) => return Err(bad("XCOLORRANGE=", other)),
            None => siting[0] == Siting::Grey,
        };
        let matrix = match tag(ColorMatrix::TAG) {
            Some(name) => name.parse().map_err(|_| bad(ColorMatrix::TAG, name))?,
            None => ColorMatrix::Bt601,
        };
        let rate = match ratio("F")? {
            Some((frames, seconds)) => Rate::new(frames.into(), seconds.into()),
            None => Rate::new(USUAL_FPS, 1),
        };
        // The tag gives a pixel's width and height. The wider it is, the fewer lie in a length.
        let density = ratio("A")?
            .and_then(|(width, height)| Density::new([height.into(), width.into()], None));
        Ok(Self { format: format(size, siting, full_range, matrix), rate, density })
    }
}

fn format(
    size: Shape,
    [across, down]: [Siting; 2],
    full_range: bool,
    matrix: ColorMatrix,
) -> YuvFormat {
    let [red_share, blue_share] = matrix.shares();
    let (black, luma_levels, chroma_levels) =
        if full_range { (0, 255.0, 255.0) } else { (16, 219.0, 224.0) };
    let gain = |factor: f64, levels: f64| (factor * 255.0 / levels * 65_536.0).round() as i32;
    let red_by_v = 2.0 * (1.0 - red_share);
    let blue_by_u = 2.0 * (1.0 - blue_share);
    let green_share = 1.0 - red_share - blue_share;
    YuvFormat {
        width: size.width,
        height: size.height,
        x: across.axis(size.width),
        y: down.axis(size.height),
        black,
        luma_gain: gain(1.0, luma_levels),
        red_by_v: gain(red_by_v, chroma_levels),
        green_by_u: gain(-blue_by_u * blue_share / green_share, chroma_levels),
        green_by_v: gain(-red_by_v * red_share / green_share, chroma_levels),
        blue_by_u: gain(blue_by_u, chroma_levels),
    }
}
