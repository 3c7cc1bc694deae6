//! Says in the service's own parameters what imgproxy's options do to one original.

use std::array::from_fn;
use std::fmt::Display;

use axum::body::Bytes;
use serde_json::{Map, Value, json};

use super::config::Processing;
use super::formats::FileKind;
use super::geometry::{self, Gravity, Placement, Size};
use super::options::{Options, Watermark};
use super::region::{Upright, size_of};
use crate::Format;
use crate::options::{Area, MAX_BLUR_SIGMA, MAX_SHARPEN_SIGMA};
use crate::pixels::{Rect, whole};
use crate::serve::job::{Parameters, Worker};
use crate::serve::refusal::Result;

type Pairs = Vec<(String, String)>;

fn add(to: &mut Pairs, name: &str, value: impl Display) {
    to.push((name.into(), value.to_string()));
}

fn add_size(to: &mut Pairs, [width, height]: Size) {
    add(to, "width", width);
    add(to, "height", height);
}

/// The parameters of `/composite`.
#[derive(Clone, Default)]
pub(super) struct Translation {
    pairs: Pairs,
    watermark: Option<Bytes>,
    /// Between a watermark's copies, if it is repeated. No parameter says that.
    pub gaps: Option<Size>,
}

impl Translation {
    /// Turns the original, takes `crop` of it, and does all that `placement` says.
    pub fn of_picture(
        worker: &mut Worker,
        original: &Upright<'_>,
        crop: Rect,
        placement: &Placement,
        options: &Options,
    ) -> Result<Self> {
        let mut pairs = Pairs::new();
        add(&mut pairs, "rotate", original.rotation);
        add(&mut pairs, "flip", original.flip);
        let mut finish = finish(options, placement);
        match options.carve.clone().filter(|_| placement.window != placement.scaled) {
            Some(mut carve) => {
                stretch(&mut pairs, crop, placement.scaled);
                add_size(&mut carve, placement.window);
                let links = [("seamcarve", carve), ("composite", finish)];
                let link = |(name, pairs): (&str, Pairs)| json!({ name: Map::from_iter(pairs.into_iter().map(|(name, text)| (name, text.into()))) });
                add(&mut pairs, "chain", Value::from_iter(links.map(link)));
            }
            None => {
                resize(&mut pairs, worker, original, crop, placement, options.geometry.gravity)?;
                pairs.append(&mut finish);
            }
        }
        Ok(Self { pairs, ..Self::default() })
    }

    pub fn add(&mut self, name: &str, value: impl Display) {
        add(&mut self.pairs, name, value);
    }

    /// `own` is the size of the watermark's `file`.
    pub fn add_watermark(
        &mut self,
        file: Bytes,
        own: Size,
        mark: Watermark,
        placement: &Placement,
    ) {
        let Placement { result, dpr, .. } = *placement;
        let mut size = own;
        if mark.scale > 0.0 {
            let room = result.map(|side| (f64::from(side) * mark.scale).round_ties_even().max(1.0));
            let scale = (room[0] / f64::from(own[0])).min(room[1] / f64::from(own[1]));
            let width = whole(f64::from(own[0]) * scale);
            size = [width, whole(f64::from(own[1]) * f64::from(width) / f64::from(own[0]))];
            self.add("overlay_width", width);
        }
        let corner = match mark.anchors {
            Some(anchors) => {
                Gravity::Compass { anchors, offsets: mark.offsets }.corner(result, size, dpr)
            }
            None => {
                self.gaps = Some(from_fn(|axis| {
                    geometry::offset(mark.offsets[axis], result[axis], dpr) as u32
                }));
                Gravity::default().corner(result, size, dpr)
            }
        };
        // However far it is moved, a pixel of it still shows.
        let [left, top] = from_fn(|axis| {
            corner[axis].clamp(1.0 - f64::from(size[axis]), f64::from(result[axis]) - 1.0) as i32
        });
        self.add("overlay_at", format_args!("{left:+}{top:+}"));
        self.add("overlay_opacity", mark.opacity);
        self.watermark = Some(file);
    }

    /// All but its quality.
    pub fn add_format(&mut self, format: Format, options: &Options, processing: &Processing) {
        self.add("format", format);
        if self.pairs.iter().any(|(name, _)| name == "width") {
            // A GIF is much smaller with the fewer colours of the usual filter.
            self.add("filter", if format == Format::Gif { "auto" } else { "lanczos" });
            self.add("linear_light", processing.linear_light);
        }
        if !options.strip_metadata && format.facts().has_setting("keep_metadata") {
            self.add("keep_metadata", true);
        }
        match (format, processing.png_colors) {
            (Format::Jpeg, _) => self.add("progressive", processing.is_progressive),
            (Format::Png, Some(colors)) => self.add("colors", colors),
            _ => {}
        }
    }

    pub fn into_parameters(self, file: Bytes) -> Parameters {
        let mut parameters = Parameters::of_pairs(self.pairs);
        parameters.add_file(file);
        if let Some(watermark) = self.watermark {
            parameters.add_part("overlay", watermark);
        }
        parameters
    }
}

/// `None` for a format that has none.
pub(super) fn quality(format: Format, options: &Options, processing: &Processing) -> Option<u8> {
    let of_format = FileKind::of_format(format).and_then(|kind| options.format_quality.get(&kind));
    let choices = [options.quality, of_format.copied().unwrap_or(0), processing.quality];
    choices
        .into_iter()
        .find(|&quality| quality > 0)
        .filter(|_| format.facts().has_setting("quality"))
}

/// Makes `part` of the picture fill `size`.
fn stretch(to: &mut Pairs, part: Rect, size: Size) {
    add(to, "crop", Area::of_rect(part));
    if size != size_of(part) {
        add_size(to, size);
        add(to, "fit", "fill");
    }
}

/// Scales `crop` and keeps the window, in one step, so that no more is made than is kept.
fn resize(
    to: &mut Pairs,
    worker: &mut Worker,
    original: &Upright<'_>,
    crop: Rect,
    placement: &Placement,
    gravity: Gravity,
) -> Result<()> {
    let Placement { scaled, window, is_even, dpr, .. } = *placement;
    let corner = gravity.corner_inside(scaled, window, dpr);
    let crops_one_axis = (window[0] == scaled[0]) != (window[1] == scaled[1]);
    if is_even && crops_one_axis && (scaled != size_of(crop) || gravity == Gravity::Smart) {
        // The quarter of a pixel keeps rounding from moving it.
        let middle = |axis: usize| {
            ((f64::from(corner[axis]) + f64::from(window[axis]) / 2.0 + 0.25)
                / f64::from(scaled[axis]))
            .min(1.0)
        };
        add(to, "crop", Area::of_rect(crop));
        add_size(to, window);
        add(to, "fit", "cover");
        add(
            to,
            "gravity",
            if gravity == Gravity::Smart {
                "smart".into()
            } else {
                format!("{},{}", middle(0), middle(1))
            },
        );
        return Ok(());
    }
    let source = size_of(crop);
    let in_source = |lengths: Size| -> Size {
        from_fn(|axis| {
            (f64::from(lengths[axis]) * f64::from(source[axis]) / f64::from(scaled[axis])).round()
                as u32
        })
    };
    let size = in_source(window).map(|side| side.max(1));
    let part = match gravity {
        Gravity::Smart => original.cropped(worker, crop, size, gravity)?,
        _ => {
            let [left, top] =
                from_fn(|axis| in_source(corner)[axis].min(source[axis] - size[axis]));
            Rect::at(crop.left + left, crop.top + top, size[0], size[1])
        }
    };
    stretch(to, part, window);
    Ok(())
}

/// What follows the resize.
fn finish(options: &Options, placement: &Placement) -> Pairs {
    let mut pairs = Pairs::new();
    add(&mut pairs, "blur", options.blur.min(MAX_BLUR_SIGMA));
    add(&mut pairs, "sharpen", options.sharpen.min(MAX_SHARPEN_SIGMA));
    if options.pixelate > 1 {
        add(&mut pairs, "pixelate", options.pixelate);
    }
    add(&mut pairs, "pad", placement.margins().map(|it| it.to_string()).join(","));
    if let Some(color) = options.background {
        add(&mut pairs, "background", format_args!("#{}", hex::encode(color)));
    }
    pairs
}
