//! Sizes and counts, as people write them.

use std::fmt;
use std::str::FromStr;

use super::{Error, ErrorKind, Result, parsed};

/// It parses from `256000`, `256K`, `1.5GiB` or `10MB`. As in GNU's tools, `K`, `M` and `G` are
/// powers of 1,024 and `kB`, `MB` and `GB` are powers of 1,000. `{:#}` prints every digit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[schemars(inline, description = "", extend("type" = ["integer", "string"], "x-form" = "SIZE"))]
pub(crate) struct ByteSize(pub u64);

impl ByteSize {
    /// The nearest size at or above it that prints exactly.
    pub fn rounded_up(self) -> Self {
        match self.0 {
            ..10_000 => self,
            bytes => Self(bytes.next_multiple_of(10u64.pow(bytes.ilog10() - 2))),
        }
    }
}

impl FromStr for ByteSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let units = parse_size::Config::new();
        let units = if text.ends_with(['B', 'b']) { units } else { units.with_binary() };
        let expected = |_| Error::options("expected a size in bytes, like 256000, 256K or 10MB");
        units.parse_size(text).map(Self).map_err(expected)
    }
}

impl<'de> serde::Deserialize<'de> for ByteSize {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        parsed(from)
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = self.0;
        if bytes < 10_000 || f.alternate() {
            return write!(f, "{:#} bytes", Count(bytes));
        }
        // A size that was given in powers of 1,024 is shown in them.
        for (shift, unit) in [(40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")] {
            let whole = bytes >> shift;
            if whole << shift == bytes && whole < 1024 && !bytes.is_multiple_of(1000) {
                return write!(f, "{whole} {unit}");
            }
        }
        write_rounded(f, bytes, ["kB", "MB", "GB", "TB"])
    }
}

/// `{:#}` prints every digit.
struct Count(u64);

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 >= 1_000_000 && !f.alternate() {
            return write_rounded(f, self.0, ["thousand", "million", "billion", "trillion"]);
        }
        let mut digits = self.0.to_string();
        if self.0 >= 10_000 {
            (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
        }
        f.write_str(&digits)
    }
}

/// To three figures. `units` are the first powers of 1,000, and `number` is 1,000 or more.
fn write_rounded(f: &mut fmt::Formatter<'_>, number: u64, units: [&str; 4]) -> fmt::Result {
    let power = (number.ilog10() / 3).min(4);
    let last_figure = 10f64.powi(number.ilog10() as i32 - 2);
    let rounded = (number as f64 / last_figure).round() * last_figure;
    write!(f, "{} {}", rounded / 1000f64.powi(power as i32), units[power as usize - 1])
}

/// Two amounts as text, with every digit if rounding would make them look equal.
pub(crate) fn told_apart(a: impl fmt::Display, b: impl fmt::Display) -> [String; 2] {
    let short = [a.to_string(), b.to_string()];
    if short[0] == short[1] { [format!("{a:#}"), format!("{b:#}")] } else { short }
}

/// A bound, and how to tell of it.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub max: u64,
    /// `None` is bytes.
    unit: Option<&'static str>,
    option: Option<&'static str>,
}

impl Limit {
    pub fn new(max: u64, unit: &'static str) -> Self {
        Self { max, unit: Some(unit), option: None }
    }

    pub fn bytes(max: u64) -> Self {
        Self { max, unit: None, option: None }
    }

    pub fn set_by(self, option: &'static str) -> Self {
        Self { option: Some(option), ..self }
    }

    /// Fails if `amount` is over it. `subject` begins the sentence.
    #[inline]
    pub fn check(self, amount: u64, subject: impl fmt::Display) -> Result<()> {
        if amount <= self.max { Ok(()) } else { Err(self.refusal(amount, &subject)) }
    }

    #[cold]
    fn refusal(self, amount: u64, subject: &dyn fmt::Display) -> Error {
        let [amount, max] = match self.unit {
            Some(unit) => {
                let [amount, max] = told_apart(Count(amount), Count(self.max));
                [format!("{amount} {unit}"), max]
            }
            None => told_apart(ByteSize(amount), ByteSize(self.max)),
        };
        let option = self.option.map(|name| format!(" (`{name}`)")).unwrap_or_default();
        Error::new(ErrorKind::Limit, format!("{subject} {amount}, and the limit is {max}{option}"))
    }
}
