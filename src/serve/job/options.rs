//! One group's parameters, and their way into the library's type for it.

use std::collections::BTreeMap;

use axum::body::Bytes;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::schema::{Group, MASKS, PICTURES, texts};
use crate::Area;
use crate::serve::refusal::{Refusal, Result};

/// The longest part that is taken for text. As JSON it takes many times that, outside the budget.
const MOST_TEXT_BYTES: usize = 64 << 10;
/// How alike two names must be for one to be suggested, by Jaro's measure.
const ALIKE: f64 = 0.8;

/// A parameter's value.
#[derive(Clone)]
pub(super) enum Given {
    /// From the query, or a string in a chain.
    Text(String),
    /// A file, or text that came as a part.
    Part(Bytes),
    /// Anything else in a chain.
    Json(Value),
}

impl Given {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Part(bytes) if bytes.len() <= MOST_TEXT_BYTES => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// `auto` or a rectangle, as the library writes it.
    fn as_mask(&self) -> Option<String> {
        let text = with_plus_signs(self.text()?);
        (text.eq_ignore_ascii_case("auto") || text.parse::<Area>().is_ok()).then_some(text)
    }
}

/// In a query `+` stands for a space, but nobody who writes `40x30+5+5` means that.
fn with_plus_signs(text: &str) -> String {
    if text.contains(',') { text.to_owned() } else { text.replace(' ', "+") }
}

pub(super) fn names_no_path(option: &str) -> Refusal {
    let other = if MASKS.contains(&option) { "a rectangle WxH+X+Y, or " } else { "" };
    Refusal::options(format!(
        "{option}: expected {other}a part of a multipart body; no parameter names a file on the server"
    ))
}

pub(super) fn unknown(name: &str, groups: &[Group]) -> Refusal {
    let known = groups.iter().flat_map(|group| group.options().keys());
    let likeness = known.map(|known| (strsim::jaro(known, name), known));
    let nearest = likeness.filter(|&(it, _)| it > ALIKE).max_by(|a, b| a.0.total_cmp(&b.0));
    let advice = nearest.map(|(_, known)| format!("; did you mean `{known}`?")).unwrap_or_default();
    Refusal::options(format!("there is no parameter `{name}` here{advice}"))
}

pub(super) struct Options {
    pub group: Group,
    pub given: Vec<(String, Given)>,
}

impl Options {
    pub fn new(group: Group) -> Self {
        Self { group, given: Vec::new() }
    }

    pub fn takes(&self, name: &str) -> bool {
        self.group.options().contains_key(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.given.iter().any(|(given, _)| given == name)
    }

    /// The group must take `name`.
    pub fn push(&mut self, name: String, given: Given) {
        self.given.push((name, given));
    }

    pub fn remove_all(&mut self, name: &str) -> Vec<Given> {
        self.given.extract_if(.., |(given, _)| given == name).map(|(_, given)| given).collect()
    }

    /// Takes out the files, which do not go through the schema.
    pub fn remove_pictures(&mut self) -> Result<Vec<(String, Bytes)>> {
        let mut pictures: Vec<(String, Bytes)> = Vec::new();
        for (name, given) in std::mem::take(&mut self.given) {
            let is_mask = MASKS.contains(&name.as_str());
            match given {
                _ if !PICTURES.contains(&name.as_str()) => self.push(name, given),
                _ if is_mask && given.as_mask().is_some() => self.push(name, given),
                Given::Json(_) => self.push(name, given),
                Given::Text(_) => return Err(names_no_path(&name)),
                Given::Part(_) if !is_mask && pictures.iter().any(|(it, _)| *it == name) => {
                    return Err(given_twice(&name));
                }
                Given::Part(file) => pictures.push((name, file)),
            }
        }
        Ok(pictures)
    }

    /// The names of those that differ from their defaults.
    pub fn changed(&self) -> impl Iterator<Item = &str> {
        let is_default = |name: &str, given: &Given| {
            self.value(name, given).is_ok_and(|it| it == self.group.options()[name]["default"])
        };
        let changed = self.given.iter().filter(move |(name, given)| !is_default(name, given));
        changed.map(|(name, _)| name.as_str())
    }

    /// `required` has a value for each option that `T` cannot do without.
    pub fn parse<T: DeserializeOwned, const N: usize>(
        &self,
        required: [(&str, Value); N],
    ) -> Result<T> {
        let mut object = Map::new();
        let mut masks: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        for (name, given) in &self.given {
            let value = self.value(name, given)?;
            if MASKS.contains(&name.as_str()) {
                masks.entry(name).or_default().push(value);
            } else if object.insert(name.clone(), value).is_some() {
                return Err(given_twice(name));
            }
        }
        object.extend(masks.into_iter().map(|(name, each)| (name.into(), each.into())));
        for (name, value) in required {
            object.entry(name).or_insert(value);
        }
        serde_path_to_error::deserialize(Value::Object(object)).map_err(Refusal::options)
    }

    /// As the option's schema wants it.
    fn value(&self, name: &str, given: &Given) -> Result<Value> {
        let expected = |what: &str| Refusal::options(format!("{name}: expected {what}"));
        let text = match given {
            Given::Json(value) => return Ok(value.clone()),
            _ => given.text().ok_or_else(|| expected("text, of up to 64 KiB"))?,
        };
        let schema = &self.group.options()[name];
        let takes = |kind: &str| texts(&schema["type"]).any(|it| it == kind);
        if takes("boolean") {
            return match text.to_ascii_lowercase().as_str() {
                "" | "true" | "1" => Ok(true.into()),
                "false" | "0" => Ok(false.into()),
                _ => Err(expected("true or false")),
            };
        }
        if takes("integer") && !takes("string") {
            let least = schema["minimum"].as_u64().unwrap_or(0);
            let most = schema["maximum"].as_u64();
            let within = |number: &u64| (least..=most.unwrap_or(u64::MAX)).contains(number);
            return text.parse().ok().filter(within).map(Value::from).ok_or_else(|| {
                let end = most.map(|most| format!(" to {most}")).unwrap_or_default();
                expected(&format!("a whole number from {least}{end}, not `{text}`"))
            });
        }
        let has_offsets = texts(&schema["x-form"]).any(|form| form.contains('+'));
        let is_geometry = has_offsets || MASKS.contains(&name);
        Ok(if is_geometry { with_plus_signs(text) } else { text.to_owned() }.into())
    }
}

fn given_twice(name: &str) -> Refusal {
    Refusal::options(format!("{name}: it is given twice"))
}
