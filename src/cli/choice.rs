//! Flags whose value is one of a few words.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, Command, Error};

/// Lists the usual names, but leaves the parsing to the library, which also knows other spellings
/// and takes any letter case.
#[derive(Clone)]
pub struct Choice<F> {
    names: PossibleValuesParser,
    parse: F,
}

impl<F> Choice<F> {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>, parse: F) -> Self {
        Self { names: PossibleValuesParser::new(names.into_iter().map(str::to_owned)), parse }
    }
}

impl<T, F> TypedValueParser for Choice<F>
where
    T: Clone + Send + Sync + 'static,
    F: Fn(&str) -> Option<T> + Clone + Send + Sync + 'static,
{
    type Value = T;

    fn parse_ref(&self, command: &Command, flag: Option<&Arg>, text: &OsStr) -> Result<T, Error> {
        text.to_str().and_then(&self.parse).ok_or_else(|| {
            // Its error lists the names, and suggests the nearest.
            let refusal = self.names.parse_ref(command, flag, text).err();
            refusal.unwrap_or_else(|| Error::new(ErrorKind::InvalidValue))
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.names.possible_values()
    }
}
