//! The first line of a YUV4MPEG2 stream. `docs/formats.md` says how each tag is taken.

use crate::decode::planes::{Siting, Yuv};
use crate::options::ColorMatrix;
use crate::pixels::{Density, Rate, Shape};
use crate::runtime::{Error, Result};

/// For a stream that does not give its rate.
const USUAL_FPS: u64 = 25;

/// The siting and the bits that a `C` tag gives.
fn sampling(tag: &str) -> Option<([Siting; 2], u32)> {
    use Siting::{EveryPixel, Grey, Midway, OnFirst};
    let deep = |bits: &str| bits.parse().ok().filter(|bits| (9..=16).contains(bits));
    Some(match tag {
        "420" | "420jpeg" => ([Midway, Midway], 8),
        "420mpeg2" => ([OnFirst, Midway], 8),
        "420paldv" => ([OnFirst, OnFirst], 8),
        "422" => ([OnFirst, EveryPixel], 8),
        "444" | "444alpha" => ([EveryPixel; 2], 8),
        "mono" => ([Grey; 2], 8),
        _ => match tag.split_at_checked(4)? {
            ("420p", bits) => ([OnFirst, Midway], deep(bits)?),
            ("422p", bits) => ([OnFirst, EveryPixel], deep(bits)?),
            ("444p", bits) => ([EveryPixel; 2], deep(bits)?),
            ("mono", bits) => ([Grey; 2], deep(bits)?),
            _ => return None,
        },
    })
}

pub(super) struct Tags {
    pub yuv: Yuv,
    /// The matrix that it is read with, if it names none.
    pub assumed_matrix: Option<ColorMatrix>,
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
            Ok::<_, Error>((above > 0 && below > 0).then_some((above, below)))
        };

        let size = Shape::still(side("W", "width")?, side("H", "height")?);
        let kind = tag("C").unwrap_or("420jpeg");
        let (siting, bits) = sampling(kind).ok_or_else(|| {
            Error::input(format!(
                "Y4M of kind C{} is not supported, only 4:2:0, 4:2:2, 4:4:4 and grey; \
                 give ffmpeg `-pix_fmt yuv420p`",
                kind.escape_default()
            ))
        })?;
        let is_full_range = match tag("XCOLORRANGE=") {
            Some("FULL") => true,
            Some("LIMITED") => false,
            Some(other) => return Err(bad("XCOLORRANGE=", other)),
            None => siting[0] == Siting::Grey,
        };
        let named_matrix: Option<ColorMatrix> = tag(ColorMatrix::TAG)
            .map(|name| name.parse().map_err(|_| bad(ColorMatrix::TAG, name)))
            .transpose()?;
        let matrix = named_matrix.unwrap_or(ColorMatrix::assumed_for(size));
        let rate = match ratio("F")? {
            Some((frames, seconds)) => Rate::new(frames.into(), seconds.into()),
            None => Rate::new(USUAL_FPS, 1),
        };
        // The tag gives a pixel's width and height. The wider it is, the fewer lie in a length.
        let density = ratio("A")?
            .and_then(|(width, height)| Density::new([height.into(), width.into()], None));
        let has_alpha = kind == "444alpha";
        let yuv = Yuv { size, siting, bits, has_alpha, is_full_range, shares: matrix.shares() };
        Ok(Self { yuv, assumed_matrix: named_matrix.is_none().then_some(matrix), rate, density })
    }

    pub fn overrule_matrix(&mut self, matrix: ColorMatrix) {
        self.yuv.shares = matrix.shares();
        self.assumed_matrix = self.assumed_matrix.and(Some(matrix));
    }
}
