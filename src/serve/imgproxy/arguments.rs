//! The arguments of one of imgproxy's options, and the values that they stand for.

use std::ops::RangeBounds;
use std::str::FromStr;

use super::formats::FileKind;
use super::geometry::{Anchor, Extension, Gravity};

/// What was expected instead.
pub type Result<T> = std::result::Result<T, String>;

/// They are taken from left to right. One that is empty or missing leaves its setting as it is.
pub struct Arguments<'a>(std::vec::IntoIter<&'a str>);

pub fn is_true(text: &str) -> bool {
    ["1", "t", "true"].iter().any(|it| it.eq_ignore_ascii_case(text))
}

pub fn number<T: FromStr + PartialOrd>(text: &str, range: impl RangeBounds<T>) -> Result<T> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("{text:?} is not a number in the option's range"))
}

/// From three or six digits of hex.
pub fn color(text: &str) -> Result<[u8; 3]> {
    let digits = match text.len() {
        3 => text.chars().flat_map(|digit| [digit; 2]).collect(),
        _ => text.to_owned(),
    };
    hex::FromHex::from_hex(digits).map_err(|_| format!("{text:?} is not a colour in hex"))
}

pub fn anchors(name: &str) -> Result<[Anchor; 2]> {
    use Anchor::{End, Middle, Start};
    Ok(match name {
        "ce" => [Middle, Middle],
        "no" => [Middle, Start],
        "so" => [Middle, End],
        "ea" => [End, Middle],
        "we" => [Start, Middle],
        "noea" => [End, Start],
        "nowe" => [Start, Start],
        "soea" => [End, End],
        "sowe" => [Start, End],
        _ => return Err(format!("{name:?} is not a gravity that can stand here")),
    })
}

impl<'a> Arguments<'a> {
    pub fn new(all: Vec<&'a str>) -> Self {
        Self(all.into_iter())
    }

    pub fn left(&self) -> usize {
        self.0.len()
    }

    pub fn next(&mut self) -> Option<&'a str> {
        self.0.next().filter(|it| !it.is_empty())
    }

    pub fn required(&mut self) -> Result<&'a str> {
        self.next().ok_or_else(|| "an argument is missing".into())
    }

    pub fn rest(&mut self) -> impl Iterator<Item = &'a str> + use<'a> {
        std::mem::take(&mut self.0).filter(|it| !it.is_empty())
    }

    pub fn finish(mut self) -> Result<()> {
        self.rest()
            .next()
            .map_or(Ok(()), |extra| Err(format!("{extra:?} is one argument too many")))
    }

    pub fn number<T: FromStr + PartialOrd>(&mut self, range: impl RangeBounds<T>) -> Result<T> {
        number(self.required()?, range)
    }

    pub fn set_number<T: FromStr + PartialOrd>(
        &mut self,
        to: &mut T,
        range: impl RangeBounds<T>,
    ) -> Result<()> {
        if let Some(text) = self.next() {
            *to = number(text, range)?;
        }
        Ok(())
    }

    pub fn switch(&mut self) -> bool {
        self.next().is_some_and(is_true)
    }

    pub fn set_switch(&mut self, to: &mut bool) {
        *to = self.next().map_or(*to, is_true);
    }

    pub fn kind(&mut self) -> Result<FileKind> {
        self.required()?.parse()
    }

    /// Each that is not given stays as in `offsets`.
    pub fn offsets(&mut self, mut offsets: [f64; 2]) -> Result<[f64; 2]> {
        offsets.iter_mut().try_for_each(|it| self.set_number(it, f64::MIN..=f64::MAX))?;
        Ok(offsets)
    }

    pub fn gravity(&mut self) -> Result<Option<Gravity>> {
        Ok(Some(match self.next() {
            None => return Ok(None),
            // Client libraries add offsets, which mean nothing here.
            Some("sm") => self.offsets([0.0; 2]).map(|_| Gravity::Smart)?,
            Some("fp") => Gravity::Point([self.number(0.0..=1.0)?, self.number(0.0..=1.0)?]),
            Some(name) => {
                Gravity::Compass { anchors: anchors(name)?, offsets: self.offsets([0.0; 2])? }
            }
        }))
    }

    pub fn set_extension(&mut self, to: &mut Extension) -> Result<()> {
        self.set_switch(&mut to.is_on);
        match self.gravity()? {
            Some(Gravity::Smart) => {
                return Err("a picture cannot be extended by smart gravity".into());
            }
            given => to.gravity = given.unwrap_or(to.gravity),
        }
        Ok(())
    }
}
