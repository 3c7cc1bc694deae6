//! imgproxy's processing options, from a URL or a preset.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT as BASE64;
use percent_encoding::percent_decode_str;

use super::arguments::{self, Arguments, Result};
use super::formats::FileKind;
use super::geometry::{Anchor, Geometry, Resizing};

/// The options that loosen a limit, by both of their names.
pub const OF_SECURITY: [&str; 10] = [
    "max_src_resolution",
    "msr",
    "max_src_file_size",
    "msfs",
    "max_animation_frames",
    "maf",
    "max_animation_frame_resolution",
    "mafr",
    "max_result_dimension",
    "mrd",
];

const ANY_SIZE: std::ops::RangeInclusive<f64> = 0.0..=f64::MAX;
/// Past these, any picture is less than a pixel or over every limit.
const FACTOR: std::ops::RangeInclusive<f64> = 1e-9..=1e9;

#[derive(Clone, Copy, Debug)]
pub struct Trim {
    pub threshold: f64,
    pub color: Option<[u8; 3]>,
    /// For each axis, whether as much is taken from one end as from the other.
    pub is_even: [bool; 2],
}

#[derive(Clone, Copy, Debug)]
pub struct Watermark {
    pub opacity: f64,
    /// `None` if it is repeated.
    pub anchors: Option<[Anchor; 2]>,
    /// Or the gaps between its copies.
    pub offsets: [f64; 2],
    /// The share of the result that it is to fit, or 0 to keep its size.
    pub scale: f64,
}

/// A limit of 0 is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub megapixels: f64,
    pub file_bytes: u64,
    pub frames: usize,
    pub frame_megapixels: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub geometry: Geometry,
    pub trim: Option<Trim>,
    pub auto_rotate: bool,
    /// Clockwise, in degrees.
    pub rotation: i32,
    pub flips: [bool; 2],
    /// The parameters of a `seamcarve`, which takes the place of the crop.
    pub carve: Option<Vec<(String, String)>>,
    pub background: Option<[u8; 3]>,
    pub blur: f64,
    pub sharpen: f64,
    pub pixelate: u32,
    pub watermark: Option<Watermark>,
    pub strip_metadata: bool,
    pub keep_copyright: bool,
    pub strip_color_profile: bool,
    pub preserve_hdr: bool,
    pub enforce_thumbnail: bool,
    pub format: Option<FileKind>,
    /// With 0 it is the format's.
    pub quality: u8,
    pub format_quality: BTreeMap<FileKind, u8>,
    pub max_bytes: u64,
    pub skipped: BTreeSet<FileKind>,
    pub is_raw: bool,
    pub cache_buster: String,
    pub expires: Option<u64>,
    pub filename: Option<String>,
    pub is_attachment: bool,
    pub limits: Limits,
}

impl Options {
    /// Takes any option but `preset`.
    pub fn set(&mut self, name: &str, mut given: Arguments<'_>) -> Result<()> {
        let geometry = &mut self.geometry;
        match name {
            "resize" | "rs" => {
                geometry.resizing = given.next().map_or(Ok(geometry.resizing), resizing)?;
                set_size(geometry, &mut given)?;
            }
            "size" | "s" => set_size(geometry, &mut given)?,
            "resizing_type" | "rt" => geometry.resizing = resizing(given.required()?)?,
            "width" | "w" => geometry.size[0] = given.number(..)?,
            "height" | "h" => geometry.size[1] = given.number(..)?,
            "min-width" | "min_width" | "mw" => geometry.min_size[0] = given.number(..)?,
            "min-height" | "min_height" | "mh" => geometry.min_size[1] = given.number(..)?,
            "zoom" | "z" => {
                geometry.zoom = [given.number(FACTOR)?; 2];
                given.set_number(&mut geometry.zoom[1], FACTOR)?;
            }
            "dpr" => geometry.dpr = given.number(FACTOR)?,
            "enlarge" | "el" => geometry.enlarges = given.switch(),
            "extend" | "ex" => given.set_extension(&mut geometry.extend)?,
            "extend_aspect_ratio" | "extend_ar" | "exar" => {
                given.set_extension(&mut geometry.extend_to_ratio)?
            }
            "gravity" | "g" => {
                geometry.gravity = given.gravity()?.ok_or("the gravity is missing")?
            }
            "crop" | "c" => {
                geometry.crop.iter_mut().try_for_each(|side| given.set_number(side, ANY_SIZE))?;
                geometry.crop_gravity = given.gravity()?.or(geometry.crop_gravity);
            }
            "padding" | "pd" => set_padding(&mut geometry.padding, &mut given)?,
            "trim" | "t" => self.trim = trim(&mut given)?,
            "auto_rotate" | "ar" => self.auto_rotate = given.switch(),
            "rotate" | "rot" => {
                self.rotation = given.number::<i32>(..)?.rem_euclid(360);
                if self.rotation % 90 != 0 {
                    return Err("the angle is not a multiple of 90".into());
                }
            }
            "flip" | "fl" => self.flips.iter_mut().for_each(|flip| given.set_switch(flip)),
            "seamcarve" | "sc" => self.carve = carve(&mut given)?,
            "background" | "bg" => self.background = background(&mut given)?,
            "blur" | "bl" => self.blur = given.number(ANY_SIZE)?,
            "sharpen" | "sh" => self.sharpen = given.number(ANY_SIZE)?,
            "pixelate" | "pix" => self.pixelate = given.number(..)?,
            "watermark" | "wm" => self.watermark = watermark(&mut given, self.watermark)?,
            "strip_metadata" | "sm" => self.strip_metadata = given.switch(),
            "keep_copyright" | "kcr" => self.keep_copyright = given.switch(),
            "strip_color_profile" | "scp" => self.strip_color_profile = given.switch(),
            "preserve_hdr" | "ph" => self.preserve_hdr = given.switch(),
            "enforce_thumbnail" | "eth" => self.enforce_thumbnail = given.switch(),
            "quality" | "q" => self.quality = given.number(0..=100)?,
            "format_quality" | "fq" => {
                while given.left() > 0 {
                    self.format_quality.insert(given.kind()?, given.number(0..=100)?);
                }
            }
            "max_bytes" | "mb" => self.max_bytes = given.number(..)?,
            "format" | "f" | "ext" => self.format = Some(given.kind()?),
            // imgproxy's library for JavaScript writes `sp`.
            "skip_processing" | "skp" | "sp" => {
                self.skipped
                    .extend(given.rest().map(str::parse::<FileKind>).collect::<Result<Vec<_>>>()?);
            }
            "raw" => self.is_raw = given.switch(),
            "cachebuster" | "cb" => self.cache_buster = given.next().unwrap_or_default().into(),
            "expires" | "exp" => self.expires = Some(given.number(..)?).filter(|&time| time > 0),
            "filename" | "fn" => self.filename = filename(&mut given)?,
            "return_attachment" | "att" => self.is_attachment = given.switch(),
            "max_src_resolution" | "msr" => self.limits.megapixels = given.number(FACTOR)?,
            "max_src_file_size" | "msfs" => self.limits.file_bytes = given.number(..)?,
            "max_animation_frames" | "maf" => self.limits.frames = given.number(1..)?,
            "max_animation_frame_resolution" | "mafr" => {
                self.limits.frame_megapixels = given.number(ANY_SIZE)?
            }
            "max_result_dimension" | "mrd" => geometry.max_side = given.number(..)?,
            _ => return Err("there is no such option, unless it is one of imgproxy Pro's".into()),
        }
        given.finish()
    }

    /// In how many ways it gives away an original's metadata, or the file itself.
    pub fn disclosures(&self) -> usize {
        usize::from(self.is_raw) + usize::from(!self.strip_metadata) + self.skipped.len()
    }
}

fn resizing(name: &str) -> Result<Resizing> {
    match name {
        "fit" => Ok(Resizing::Fit),
        "fill" => Ok(Resizing::Fill),
        "fill-down" => Ok(Resizing::FillDown),
        "force" => Ok(Resizing::Force),
        "auto" => Ok(Resizing::Auto),
        _ => Err(format!("{name:?} is not one of fit, fill, fill-down, force and auto")),
    }
}

fn set_size(geometry: &mut Geometry, given: &mut Arguments<'_>) -> Result<()> {
    geometry.size.iter_mut().try_for_each(|side| given.set_number(side, ..))?;
    given.set_switch(&mut geometry.enlarges);
    given.set_extension(&mut geometry.extend)
}

/// As in CSS, the top stands for every side, and the right for the left.
fn set_padding(padding: &mut [u32; 4], given: &mut Arguments<'_>) -> Result<()> {
    for sides in [&[0, 1, 2, 3][..], &[1, 3], &[2], &[3]] {
        if let Some(text) = given.next() {
            let pixels = arguments::number(text, ..)?;
            sides.iter().for_each(|&side| padding[side] = pixels);
        }
    }
    Ok(())
}

fn trim(given: &mut Arguments<'_>) -> Result<Option<Trim>> {
    let Some(threshold) = given.next() else { return Ok(None) };
    Ok(Some(Trim {
        threshold: arguments::number(threshold, ANY_SIZE)?,
        color: given.next().map(arguments::color).transpose()?,
        is_even: [given.switch(), given.switch()],
    }))
}

fn background(given: &mut Arguments<'_>) -> Result<Option<[u8; 3]>> {
    match given.left() {
        3 => Ok(Some([given.number(..)?, given.number(..)?, given.number(..)?])),
        _ => given.next().map(arguments::color).transpose(),
    }
}

fn watermark(given: &mut Arguments<'_>, earlier: Option<Watermark>) -> Result<Option<Watermark>> {
    let usual = Watermark {
        opacity: 1.0,
        anchors: Some([Anchor::Middle; 2]),
        offsets: [0.0; 2],
        scale: 0.0,
    };
    let mut mark = earlier.unwrap_or(usual);
    mark.opacity = given.number(0.0..=1.0)?;
    if let Some(name) = given.next() {
        mark.anchors = (name != "re").then(|| arguments::anchors(name)).transpose()?;
    }
    mark.offsets = given.offsets(mark.offsets)?;
    given.set_number(&mut mark.scale, ANY_SIZE)?;
    Ok((mark.opacity > 0.0).then_some(mark))
}

fn filename(given: &mut Arguments<'_>) -> Result<Option<String>> {
    let name = given.next();
    let is_encoded = given.switch();
    let decode = |name: &str| match is_encoded {
        true => BASE64.decode(name).map_err(|_| "the name is not in URL-safe base64".to_owned()),
        false => Ok(percent_decode_str(name).collect()),
    };
    Ok(name.map(decode).transpose()?.map(|bytes| String::from_utf8_lossy(&bytes).into()))
}

/// A method, and then any number of names with their values.
fn carve(given: &mut Arguments<'_>) -> Result<Option<Vec<(String, String)>>> {
    let Some(method) = given.next() else { return Ok(None) };
    let mut parameters = vec![("method".into(), method.into())];
    while let Some(name) = given.next() {
        parameters
            .push((name.into(), percent_decode_str(given.required()?).decode_utf8_lossy().into()));
    }
    Ok(Some(parameters))
}
