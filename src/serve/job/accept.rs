//! The header `Accept`, and the format that suits both it and a picture.

use mime::Mime;

use crate::encode::{Format, Timing};
use crate::serve::refusal::{Kind, Result};

/// What browsers show.
const FORMATS: [Format; 4] = [Format::WebP, Format::Jpeg, Format::Png, Format::Gif];

/// How much a client wants each of `FORMATS`, in thousandths.
#[derive(Hash)]
pub(in crate::serve) struct Accept([u16; 4]);

/// What decides the formats that can hold a result, and those that suit it.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub longest_side: u32,
    pub is_animation: bool,
    pub is_opaque_photo: bool,
    /// It may then have soft edges, which a GIF would spoil.
    pub is_apng: bool,
}

impl Accept {
    /// From the items of an `Accept` header. With none, anything will do.
    pub fn new<'h>(items: impl Iterator<Item = &'h str>) -> Self {
        // HTTP allows spaces round a semicolon, and the `mime` crate does not.
        let range = |item: &str| item.split_whitespace().collect::<String>().parse().ok();
        let mut ranges: Vec<Mime> = items.filter_map(range).collect();
        if ranges.is_empty() {
            ranges.push(mime::STAR_STAR);
        }
        let weight_of = |name: &str| {
            let range = ranges.iter().find(|range| range.essence_str() == name)?;
            let weight = range.get_param("q").and_then(|q| q.as_str().parse::<f32>().ok());
            Some((weight.unwrap_or(1.0) * 1000.0) as u16)
        };
        Self(FORMATS.map(|format| {
            let named = weight_of(format.mime_type());
            // Clients that cannot read WebP say `*/*` too.
            let by_wildcard = || weight_of("image/*").or_else(|| weight_of("*/*"));
            named.or_else(|| by_wildcard().filter(|_| format != Format::WebP)).unwrap_or(0)
        }))
    }

    pub(super) fn takes(&self, format: Format) -> bool {
        FORMATS.into_iter().zip(self.0).any(|(known, weight)| known == format && weight > 0)
    }

    /// Of those that can hold the result, the one that is wanted most. Of equals, the most fitting.
    /// A photo is not made a PNG or a GIF if a lossy format is taken at all.
    pub(super) fn choose(&self, needs: Needs) -> Result<Format> {
        let holds = |format: Format| {
            let facts = format.facts();
            needs.longest_side <= facts.max_side
                && !(needs.is_animation && facts.timing == Timing::Still)
        };
        let unfitness = |format: Format| match format {
            Format::WebP => 0,
            Format::Jpeg if needs.is_opaque_photo => 1,
            Format::Gif if needs.is_animation && !needs.is_apng => 1,
            Format::Png => 2,
            _ => 3,
        };
        let is_wasteful = |format: Format| needs.is_opaque_photo && unfitness(format) > 1;
        let wanted =
            FORMATS.into_iter().zip(self.0).filter(|&(it, weight)| weight > 0 && holds(it));
        let best = wanted.min_by_key(|&(format, weight)| {
            (is_wasteful(format), u16::MAX - weight, unfitness(format))
        });
        best.map(|(format, _)| format).ok_or_else(|| {
            let fit = FORMATS.into_iter().filter(|&format| holds(format)).map(Format::mime_type);
            let fit = fit.collect::<Vec<_>>().join(", ");
            Kind::NOT_ACCEPTABLE.because(format_args!("the header Accept takes none of {fit}"))
        })
    }
}
