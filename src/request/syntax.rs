//! Which options a call takes.

use std::sync::LazyLock;

use schemars::JsonSchema;

use super::arguments::Argument;
use super::{Arguments, EngineOptions, Given, Joining, Kind, Parameter};
use crate::encode::Encoding;
use crate::ops::Operation;
use crate::options::{Clips, Decoding, Images, Sheet};
use crate::runtime::{Error, Result, choices};

/// How alike two names must be for one to be suggested, by Jaro's measure.
const ALIKE: f64 = 0.8;

pub(super) static PARAMETERS: LazyLock<Vec<Parameter>> = LazyLock::new(|| {
    let settings: [(_, fn(&mut _) -> _); _] = [
        ("decoding", Decoding::json_schema),
        ("encoding", Encoding::json_schema),
        ("sheet", Sheet::json_schema),
        ("joining", Joining::json_schema),
        ("clips", Clips::json_schema),
        ("images", Images::json_schema),
        ("engine", EngineOptions::json_schema),
    ];
    let groups = Operation::KINDS.iter().chain(&settings);
    let all = groups.flat_map(|&(group, describe)| Parameter::all_of(group, describe));
    // Each front end has its own way to name a format, and the other two are groups of their own.
    all.filter(|parameter| !["format", "resize", "effects"].contains(&parameter.name.as_str()))
        .collect()
});

choices! {
    /// The operation that a command, a route or a function is named for.
    Command {
        /// Crops, resizes and converts.
        Composite = "composite",
        /// Resizes by content.
        Seamcarve = "seamcarve",
    }
}

/// A list of options. One that stands in two of its groups goes to both.
#[derive(Clone, Default)]
pub struct Syntax(Vec<&'static Parameter>);

impl Syntax {
    pub fn of_groups(groups: &[&str]) -> Self {
        let of_group = |group| PARAMETERS.iter().filter(move |it| it.group == group);
        Self(groups.iter().copied().flat_map(of_group).collect())
    }

    /// The options of a command's job. It lacks those that only some front ends take: the groups
    /// `sheet`, `joining` and `engine`.
    pub fn of_command(command: Command) -> Self {
        let mut own = Self::of_groups(&[command.name()]);
        if command == Command::Seamcarve {
            let is_margin =
                |it: &&Parameter| ["radius", "pad", "background"].contains(&&it.name[..]);
            own = own.with(Self::of_groups(&["composite"]).iter().filter(is_margin));
        }
        own.with(
            Self::of_groups(&["decoding", "encoding", "retime", "effects", "overlay", "text"])
                .iter(),
        )
    }

    /// The options of one operation in a chain.
    pub fn of_operation(name: &str) -> Result<Self> {
        let names = || Operation::KINDS.iter().map(|&(known, _)| known);
        if !names().any(|known| known == name) {
            let names = Vec::from_iter(names()).join(", ");
            return Err(Error::options(format!("{name:?} is not one of {names}")));
        }
        Ok(if name == "composite" {
            Self::of_groups(&[name, "effects"])
        } else {
            Self::of_groups(&[name])
        })
    }

    pub fn with(mut self, more: impl IntoIterator<Item = &'static Parameter>) -> Self {
        self.0.extend(more);
        self
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|parameter| !names.contains(&parameter.name.as_str()));
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static Parameter> {
        self.0.iter().copied()
    }

    /// Each name once, as its first group describes it.
    pub fn distinct(&self) -> impl Iterator<Item = &'static Parameter> {
        self.iter().filter(|it| self.find(&it.name).is_ok_and(|first| first.group == it.group))
    }

    pub fn find(&self, name: &str) -> Result<&'static Parameter> {
        self.iter().find(|parameter| parameter.name == name).ok_or_else(|| {
            let likeness = self.iter().map(|known| (strsim::jaro(&known.name, name), &known.name));
            let nearest = likeness.filter(|it| it.0 > ALIKE).max_by(|a, b| a.0.total_cmp(&b.0));
            let advice = nearest.map(|(_, known)| format!("; did you mean `{known}`?"));
            let advice = advice.unwrap_or_default();
            Error::options(format!("there is no option {name:?} here{advice}"))
        })
    }

    /// Checks each name, and each value as far as its schema can. The order is kept.
    pub fn parse<F: Clone>(
        &self,
        pairs: impl IntoIterator<Item = (impl AsRef<str>, Given<F>)>,
    ) -> Result<Arguments<F>> {
        let mut arguments = Vec::new();
        for (name, given) in pairs {
            let first = self.find(name.as_ref())?;
            let (value, file) = match (given, first.kind) {
                (Given::Text(text), _) => (first.parse(text)?, None),
                (Given::Json(value), _) => (value, None),
                (Given::File(file), Kind::File(_)) => (serde_json::Value::Null, Some(file)),
                (Given::File(_), _) => return Err(first.expected("short text, not a file")),
            };
            for parameter in self.iter().filter(|it| it.name == first.name) {
                arguments.push(Argument { parameter, value: value.clone(), file: file.clone() });
            }
        }
        Ok(Arguments(arguments))
    }
}
