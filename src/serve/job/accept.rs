//! `format=auto`: the format that suits both the picture and the client.

use mime::Mime;

use crate::serve::refusal::{Kind, Result};
use crate::{Format, Info, Outcome};

/// WebP is lossless by default, and would be several times as large as a lossy input.
pub(super) const WEBP_QUALITY: u8 = 85;
const WEBP_LONGEST_SIDE: u32 = 16_383;
/// What browsers show.
const FORMATS: [Format; 4] = [Format::WebP, Format::Jpeg, Format::Png, Format::Gif];

/// How much a client wants each of `FORMATS`, in thousandths.
#[derive(Hash)]
pub(in crate::serve) struct Accept([u16; 4]);

pub(super) fn is_lossy(input: &Info) -> bool {
    ["jpeg", "heic", "avif", "webp", "y4m"].contains(&input.format.as_str())
}

impl Accept {
    /// From the items of an `Accept` header. With none, anything will do.
    pub fn new<'h>(items: impl Iterator<Item = &'h str>) -> Self {
        let mut ranges: Vec<Mime> = items.filter_map(|item| item.parse().ok()).collect();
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

    /// Of those that can hold the result, the one that is wanted most. Of equals, the most fitting.
    pub(super) fn choose(
        &self,
        input: &Info,
        result: &Outcome<()>,
        is_sheet: bool,
    ) -> Result<Format> {
        let holds = |format: Format| match format {
            Format::WebP => result.width.max(result.height) <= WEBP_LONGEST_SIDE,
            Format::Jpeg => result.frames == 1 || is_sheet,
            _ => true,
        };
        let unfitness = |format: Format| match format {
            Format::WebP => 0,
            Format::Jpeg if is_lossy(input) && !input.has_alpha => 1,
            Format::Gif if result.frames != 1 && !is_sheet && input.format != "apng" => 1,
            Format::Png => 2,
            _ => 3,
        };
        let wanted =
            FORMATS.into_iter().zip(self.0).filter(|&(it, weight)| weight > 0 && holds(it));
        let best = wanted.min_by_key(|&(format, weight)| (u16::MAX - weight, unfitness(format)));
        best.map(|(format, _)| format).ok_or_else(|| {
            let fit = FORMATS.into_iter().filter(|&format| holds(format)).map(Format::mime_type);
            let fit = fit.collect::<Vec<_>>().join(", ");
            Kind::NOT_ACCEPTABLE.because(format_args!("the header Accept takes none of {fit}"))
        })
    }
}
