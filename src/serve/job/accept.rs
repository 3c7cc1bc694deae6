//! The header `Accept`, and the format that suits both it and a picture.

use mime::Mime;

use crate::encode::{Format, Timing};
use crate::serve::refusal::{Kind, Result};

/// The formats that the service offers, in its own order, each with how much a client wants it in
/// thousandths.
#[derive(Debug, Default)]
pub(in crate::serve) struct Accept(Vec<(Format, u16)>);

/// What decides the formats that can hold a result, and those that suit it.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub longest_side: u32,
    pub is_animation: bool,
    pub is_photo: bool,
    pub is_opaque: bool,
    pub is_lossless: bool,
    /// It may then have soft edges, which a GIF would spoil.
    pub is_apng: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fitness {
    Good,
    /// The file is larger than it need be.
    Large,
    /// It loses colours, transparency or clean edges.
    Poor,
}

impl Needs {
    fn are_met_by(self, format: Format) -> bool {
        let facts = format.facts();
        self.longest_side <= facts.max_side
            && !(self.is_animation && facts.timing == Timing::Still)
            && !(self.is_lossless && format == Format::Avif)
    }

    fn fitness(self, format: Format) -> Fitness {
        match format {
            Format::WebP => Fitness::Good,
            Format::Avif if self.is_photo => Fitness::Good,
            Format::Jpeg if self.is_photo && self.is_opaque => Fitness::Good,
            Format::Gif if self.is_animation && !self.is_apng => Fitness::Good,
            Format::Png if !self.is_photo && (self.is_apng || !self.is_animation) => Fitness::Good,
            Format::Png => Fitness::Large,
            _ => Fitness::Poor,
        }
    }

    /// Whether it is sent only if nothing else is taken.
    fn is_last_resort(self, format: Format) -> bool {
        let is_opaque_photo = self.is_photo && self.is_opaque;
        self.fitness(format) != Fitness::Good && (is_opaque_photo || format == Format::Avif)
    }
}

impl Accept {
    /// From the items of an `Accept` header. With none, anything will do.
    pub fn new<'h>(items: impl Iterator<Item = &'h str>, offered: &[Format]) -> Self {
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
        let weigh = |&format: &Format| {
            // Clients that cannot read these say `*/*` too.
            let must_be_named = matches!(format, Format::WebP | Format::Avif);
            let by_wildcard = || weight_of("image/*").or_else(|| weight_of("*/*"));
            let named = weight_of(format.mime_type());
            (format, named.or_else(|| by_wildcard().filter(|_| !must_be_named)).unwrap_or(0))
        };
        Self(offered.iter().map(weigh).collect())
    }

    pub fn takes(&self, format: Format) -> bool {
        self.0.iter().any(|&(offered, weight)| offered == format && weight > 0)
    }

    /// Of those that can hold the result, the one that is wanted most. Of equals, the most fitting, and
    /// then the first that is offered.
    pub(super) fn choose(&self, needs: Needs) -> Result<Format> {
        let possible = || self.0.iter().filter(|&&(format, _)| needs.are_met_by(format));
        let best =
            possible().filter(|&&(_, weight)| weight > 0).min_by_key(|&&(format, weight)| {
                (needs.is_last_resort(format), u16::MAX - weight, needs.fitness(format))
            });
        best.map(|&(format, _)| format).ok_or_else(|| {
            let fit = Vec::from_iter(possible().map(|(format, _)| format.mime_type())).join(", ");
            Kind::NOT_ACCEPTABLE.because(match &*fit {
                "" => {
                    "none of this service's formats for `auto` can hold the result; name a format"
                        .into()
                }
                _ => format!("the header Accept takes none of {fit}"),
            })
        })
    }
}
