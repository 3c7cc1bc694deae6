//! One WebP picture, which is a still or a frame of an animation.

use std::borrow::Cow;

use super::{chunk, chunks_to_the_end, codes};
use crate::backend::hevc::ChromaFormat;
use crate::backend::params::{Painting, PlaneFormat};
use crate::backend::{KeyFrame, Pixels, PlaneReading, Planes, key_frame};
use crate::cpu::libwebp::{self, Damage};
use crate::decode::still::on_host;
use crate::decode::{Bytes, transpose};
use crate::pixels::{Depth, Orientation, PixelFormat, Pixmap, Shape};
use crate::runtime::{Error, KIB, Need, Result, Runtime};

/// The tables of one set of Huffman codes, at most.
pub(in crate::decode) const SET_BYTES: u64 = 28 * KIB;

#[derive(Clone, Copy)]
enum Data<'a> {
    /// With the contents of its `ALPH` chunk.
    Lossy(KeyFrame<'a>, Option<&'a [u8]>),
    Lossless(&'a [u8]),
}

#[derive(Clone, Copy)]
pub(in crate::decode) struct Picture<'a> {
    data: Data<'a>,
    pub size: Shape,
    pub has_alpha: bool,
    /// The file ends before its chunk does.
    is_cut_off: bool,
}

impl<'a> Picture<'a> {
    /// The first among some chunks, whose last may be cut off.
    pub fn find(chunks: &'a [u8]) -> Result<Self> {
        const HAS_NO_HEADER: &str = "its WebP data has no sound header";
        let mut alpha = None;
        let mut is_said_to_have_alpha = false;
        for (name, data, is_whole) in chunks_to_the_end(chunks) {
            let (data, size, has_alpha) = match (&name, data) {
                (b"VP8X", [flags, ..]) => {
                    is_said_to_have_alpha = flags & super::HAS_ALPHA != 0;
                    continue;
                }
                (b"ALPH", _) => {
                    alpha = Some(data);
                    continue;
                }
                (b"VP8 ", _) => {
                    let frame = KeyFrame::new(data).ok_or_else(|| Error::input(HAS_NO_HEADER))?;
                    (Data::Lossy(frame, alpha), frame.size, alpha.is_some())
                }
                (b"VP8L", _) => {
                    let (size, uses_alpha) =
                        codes::header(data).ok_or_else(|| Error::input(HAS_NO_HEADER))?;
                    (Data::Lossless(data), size, uses_alpha || is_said_to_have_alpha)
                }
                _ => continue,
            };
            return Ok(Self { data, size, has_alpha, is_cut_off: !is_whole });
        }
        Err(Error::input("the WebP has no picture"))
    }

    pub fn is_lossy(self) -> bool {
        matches!(self.data, Data::Lossy(..))
    }

    /// The sets of Huffman codes that libwebp will build tables for.
    pub fn code_sets(self) -> u32 {
        match self.data {
            Data::Lossy(_, None) => Some(0),
            Data::Lossy(_, Some(alpha)) => codes::sets_in_alpha(alpha, self.size),
            Data::Lossless(data) => codes::sets_in_picture(data),
        }
        .unwrap_or(1)
    }

    /// What decoding holds on the host, besides the frame that it gives.
    pub fn scratch(self) -> Need {
        let tables = SET_BYTES * u64::from(self.code_sets());
        let bytes = match self.data {
            Data::Lossy(frame, alpha) => {
                let data = frame.data.len() + 2 * alpha.map_or(0, <[u8]>::len);
                lossy_bytes(self.size, alpha.is_some()) + data as u64
            }
            Data::Lossless(_) => lossless_bytes(self.size),
        };
        Need::host(bytes + tables)
    }
}

/// With room for the rows that libwebp works on.
fn padded(size: Shape) -> Shape {
    size.sized(size.width + 16, size.height + 64)
}

/// Its planes, twice if it is damaged. Alpha is a lossless picture of its own.
fn lossy_bytes(size: Shape, has_alpha: bool) -> u64 {
    padded(size).at(if has_alpha { 10 } else { 3 }) + KeyFrame::padding_bytes(size)
}

/// Its pixels as libwebp holds them and as it gives them, and the pictures of its transforms.
pub(in crate::decode) fn lossless_bytes(size: Shape) -> u64 {
    padded(size).at(9)
}

/// What the host makes of a picture.
enum Decoded {
    Pixels(Pixmap),
    /// It lacks the colour if the backend has decoded that.
    Planes {
        colour: Option<Planes>,
        alpha: Option<Planes>,
    },
}

/// The first picture among some chunks, as one upright frame, and what was wrong with it.
pub(in crate::decode) fn load<B: PlaneReading + Pixels>(
    backend: &B,
    chunks: &Bytes<'_>,
    orientation: Orientation,
) -> Result<(B::Frames, Damage)> {
    let picture = Picture::find(chunks)?;
    let by_backend = match picture.data {
        Data::Lossy(frame, _) if !picture.is_cut_off => {
            backend.stage("decode", || backend.decode_vp8(frame))?
        }
        _ => None,
    };
    let needs_colour = by_backend.is_none();
    let (decoded, damage) = match needs_colour || picture.has_alpha {
        true => on_host(
            chunks,
            picture.size.pixels(),
            backend.runtime(),
            move |chunks: &[u8], _: &Runtime<'_>| Picture::find(chunks)?.decode(needs_colour),
        )?,
        false => (Decoded::Planes { colour: None, alpha: None }, None),
    };
    let frame = match decoded {
        Decoded::Pixels(pixmap) => {
            let pixmap = pixmap.read_as(Depth::Eight, orientation);
            transpose(
                backend,
                backend.stage("upload", || backend.upload_pixmap(pixmap))?,
                orientation,
            )?
        }
        Decoded::Planes { colour, alpha } => {
            let upload = |planes: Planes| backend.stage("upload", || backend.upload_planes(planes));
            let colour = colour.map(upload).transpose()?.or(by_backend);
            let colour = colour.ok_or_else(|| Error::internal("a picture was not decoded"))?;
            let alpha = alpha.map(upload).transpose()?;
            let how = Painting { is_webp: 1, ..Painting::new(picture.size.rect(), orientation) };
            backend
                .stage("convert", || backend.paint(&colour, alpha.as_ref(), &how, Depth::Eight))?
        }
    };
    Ok((frame, damage))
}

/// Refuses a damaged picture whose samples are all as they were before it was decoded.
fn check_something_shows(samples: &[u8], blank: u8, damage: Damage) -> Result<()> {
    match damage.filter(|_| samples.iter().all(|&sample| sample == blank)) {
        Some(damage) => Err(Error::input(format!("cannot decode the picture: {damage}"))),
        None => Ok(()),
    }
}

impl Picture<'_> {
    /// Fills rows of RGBA, or of RGB if there is room only for that. libwebp gets only the chunks that
    /// were found, since it might pick others from the whole file.
    pub fn decode_pixels(self, samples: &mut [u8]) -> Result<Damage> {
        let data: Cow<'_, [u8]> = match self.data {
            Data::Lossless(data) | Data::Lossy(KeyFrame { data, .. }, None) => data.into(),
            Data::Lossy(frame, Some(alpha)) => with_alpha(frame.data, alpha).into(),
        };
        libwebp::decode_pixels(&data, self.size, samples)
    }

    fn decode(self, needs_colour: bool) -> Result<(Decoded, Damage)> {
        match self.data {
            Data::Lossless(_) => {
                let (format, blank) =
                    if self.has_alpha { (PixelFormat::Rgba, 0) } else { (PixelFormat::Rgb, 128) };
                let mut samples = vec![blank; self.size.pixels() * format.bytes()];
                let damage = self.decode_pixels(&mut samples)?;
                check_something_shows(&samples, blank, damage)?;
                Ok((Decoded::Pixels(Pixmap::new(self.size, format, samples)), damage))
            }
            Data::Lossy(frame, alpha) => {
                let colour = needs_colour.then(|| self.decode_colour(frame)).transpose()?;
                let alpha = alpha.map(|alpha| decode_alpha(alpha, self.size)).transpose()?;
                let (colour, damage) = colour.unzip();
                let (alpha, alpha_damage) = alpha.unzip();
                Ok((Decoded::Planes { colour, alpha }, damage.flatten().or(alpha_damage.flatten())))
            }
        }
    }

    fn decode_colour(self, frame: KeyFrame<'_>) -> Result<(Planes, Damage)> {
        let mut planes = Planes::grey(frame.format());
        let damage = libwebp::decode_lossy(frame.data, &mut planes, None)?;
        // A GPU cannot see that a frame lacks its last few bytes, if noise in their place does no
        // visible harm. So such a frame passes here too.
        if damage.is_some()
            && !self.is_cut_off
            && let Some(padded) = frame.padded()
        {
            let mut whole =
                Planes::grey(PlaneFormat::new(frame.coded_size(), ChromaFormat::Yuv420, 8));
            if libwebp::decode_lossy(&padded, &mut whole, None)?.is_none()
                && !key_frame::is_saturated(&whole)
            {
                for plane in 0..3 {
                    let rows =
                        whole.plane(plane).chunks(whole.format.plane_size(plane).width as usize);
                    let pairs = planes.rows_in(plane, self.size.rect()).zip(rows);
                    pairs.for_each(|(to, from)| to.copy_from_slice(&from[..to.len()]));
                }
                return Ok((planes, None));
            }
        }
        check_something_shows(&planes.bytes, 128, damage).map(|()| (planes, damage))
    }
}

fn with_alpha(frame: &[u8], alpha: &[u8]) -> Vec<u8> {
    [chunk(b"ALPH", alpha), chunk(b"VP8 ", frame)].concat()
}

/// libwebp decodes alpha only together with colour, so it gets a frame that takes almost no time.
/// Where the data is damaged, the picture is opaque.
fn decode_alpha(data: &[u8], size: Shape) -> Result<(Planes, Damage)> {
    let chunks = with_alpha(&key_frame::black(size), data);
    let mut unused = Planes::grey(PlaneFormat::new(size, ChromaFormat::Yuv420, 8));
    let format = PlaneFormat::new(size, ChromaFormat::Grey, 8);
    let mut alpha = Planes { format, bytes: vec![u8::MAX; size.pixels()] };
    let damage = libwebp::decode_lossy(&chunks, &mut unused, Some(&mut alpha.bytes))?;
    Ok((alpha, damage))
}
