//! Reads `IMGPROXY_*` variables, and keeps track of those that nothing has read.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::ops::RangeBounds;
use std::str::FromStr;
use std::time::Duration;

use super::arguments;
use crate::serve::settings::invalid;

const PREFIX: &str = "IMGPROXY_";

/// By their names without the prefix.
pub(super) struct Variables(BTreeMap<String, String>);

/// The error for a variable's value.
pub(super) fn wrong(name: &str, why: impl Display) -> io::Error {
    invalid(format!("{PREFIX}{name}: {why}"))
}

impl Variables {
    pub fn new(all: impl IntoIterator<Item = (String, String)>) -> Self {
        let own =
            |(name, value): (String, String)| Some((name.strip_prefix(PREFIX)?.to_owned(), value));
        Self(all.into_iter().filter_map(own).collect())
    }

    /// Even if it is empty.
    pub fn exact(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    pub fn text(&mut self, name: &str) -> Option<String> {
        self.exact(name).filter(|text| !text.is_empty())
    }

    pub fn parsed<T, E: Display>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> io::Result<Option<T>> {
        self.text(name).map(|text| parse(&text).map_err(|why| wrong(name, why))).transpose()
    }

    pub fn number<T: FromStr + PartialOrd>(
        &mut self,
        name: &str,
        range: impl RangeBounds<T>,
    ) -> io::Result<Option<T>> {
        self.parsed(name, |text| arguments::number(text, range))
    }

    pub fn seconds(&mut self, name: &str, default: u64) -> io::Result<Duration> {
        Ok(Duration::from_secs(self.number(name, ..)?.unwrap_or(default)))
    }

    /// As [`Self::seconds`], but not 0.
    pub fn deadline(&mut self, name: &str, default: u64) -> io::Result<Duration> {
        Ok(Duration::from_secs(self.number(name, 1..)?.unwrap_or(default)))
    }

    pub fn switch(&mut self, name: &str, default: bool) -> io::Result<bool> {
        let parse = |text: &str| match &*text.to_ascii_lowercase() {
            "0" | "f" | "false" => Ok(false),
            text => arguments::is_true(text).then_some(true).ok_or("expected true or false"),
        };
        Ok(self.parsed(name, parse)?.unwrap_or(default))
    }

    pub fn list(&mut self, name: &str, separator: &str) -> Vec<String> {
        let text = self.text(name).unwrap_or_default();
        text.split(separator)
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(Into::into)
            .collect()
    }

    /// A list with commas.
    pub fn parsed_list<T, E: Display>(
        &mut self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> io::Result<Vec<T>> {
        self.list(name, ",")
            .iter()
            .map(|item| parse(item).map_err(|why| wrong(name, why)))
            .collect()
    }

    /// The whole names of those that are set and have not been read.
    pub fn unread(self) -> Vec<String> {
        let set = self.0.into_iter().filter(|(_, value)| !value.is_empty());
        set.map(|(name, _)| format!("{PREFIX}{name}")).collect()
    }
}
