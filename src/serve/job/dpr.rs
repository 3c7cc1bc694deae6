//! `dpr`: the same composition, for a screen that has more pixels to each of CSS's.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use axum::body::Bytes;
use regex_lite::{Captures, Regex};

use crate::request::Given;
use crate::serve::refusal::{Refusal, Result};

const RANGE: RangeInclusive<f64> = 0.25..=8.0;
/// A percentage of these refers to the input, so it grows too.
const SIDES: [&str; 2] = ["width", "height"];
/// Their numbers are whole pixels of the output, or percentages of it.
const LENGTHS: [&str; 9] = [
    "pad",
    "radius",
    "pixelate",
    "overlay_at",
    "overlay_width",
    "text_at",
    "text_box",
    "text_size",
    "padding",
];
const SIGMA: &str = "blur";

/// Multiplies each length that refers to the output by the parameter `dpr`, if there is one.
pub(super) fn apply(pairs: &mut [(String, Given<Bytes>)]) -> Result<()> {
    static NUMBER: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(\d*\.?\d+)(\s*%)?").ok());
    let given = pairs.iter().find(|(name, _)| name == "dpr");
    let (Some((_, Given::Text(text))), Some(number)) = (given, &*NUMBER) else { return Ok(()) };
    let dpr = text.parse().ok().filter(|dpr| RANGE.contains(dpr)).ok_or_else(|| {
        Refusal::options(format!(
            "`dpr`: expected a number from {} to {}",
            RANGE.start(),
            RANGE.end()
        ))
    })?;
    if dpr == 1.0 {
        return Ok(());
    }
    if !pairs.iter().any(|(name, _)| SIDES.contains(&name.as_str())) {
        return Err(Refusal::options("`dpr` needs `width` or `height`"));
    }
    if pairs.iter().any(|(name, _)| name == "chain") {
        return Err(Refusal::options("give `dpr` or `chain`, not both"));
    }
    for (name, given) in pairs {
        let is_side = SIDES.contains(&name.as_str());
        let scale = |found: &Captures<'_>| {
            let old: f64 = found[1].parse().unwrap_or_default();
            match found.get(2) {
                Some(_) if is_side => format!("{}%", old * dpr),
                Some(_) => found[0].to_owned(),
                None if name == SIGMA => (old * dpr).to_string(),
                None => (old * dpr).round().max(old.min(1.0)).to_string(),
            }
        };
        if let Given::Text(text) = given
            && (is_side || name == SIGMA || LENGTHS.contains(&name.as_str()))
        {
            *text = number.replace_all(text, scale).into_owned();
        }
    }
    Ok(())
}
