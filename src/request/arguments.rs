//! The options that a call was given, and their way into the library's types.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{FileKind, Kind, Parameter};
use crate::ops::Operation;
use crate::options::Composite;
use crate::runtime::{Error, Result};

/// Options that mean nothing without another.
const NEEDS: [(&str, &str); 11] = [
    ("restore_size", "remove"),
    ("delay", "join"),
    ("overlay_at", "overlay"),
    ("overlay_width", "overlay"),
    ("overlay_opacity", "overlay"),
    ("text_at", "text"),
    ("text_box", "text"),
    ("text_size", "text"),
    ("text_color", "text"),
    ("text_outline", "text"),
    ("font", "text"),
];

/// Options that contradict each other.
const CONFLICTS: [(&str, &str); 6] = [
    ("frame", "frames"),
    ("frame", "step"),
    ("importance", "subjects"),
    ("use_map", "importance"),
    ("use_map", "protect"),
    ("use_map", "remove"),
];

#[derive(Clone)]
pub(super) struct Argument<F> {
    pub parameter: &'static Parameter,
    /// Null for a file.
    pub value: Value,
    pub file: Option<F>,
}

/// In the order that they were given.
#[derive(Clone)]
pub struct Arguments<F>(pub(super) Vec<Argument<F>>);

impl<F> Arguments<F> {
    /// The options that differ from their defaults. A generated client may send every default.
    pub(super) fn changed(&self) -> impl Iterator<Item = &'static Parameter> {
        let is_changed =
            |it: &&Argument<F>| it.file.is_some() || it.value != it.parameter.schema["default"];
        self.0.iter().filter(is_changed).map(|argument| argument.parameter)
    }

    pub fn changes(&self, name: &str) -> bool {
        self.changed().any(|parameter| parameter.name == name)
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|argument| argument.parameter.name != name);
    }

    /// Refuses options that do not go together.
    pub(super) fn check(&self) -> Result<()> {
        let refuse = |message: String| Err(Error::options(message));
        if let Some((a, b)) = NEEDS.iter().find(|(a, b)| self.changes(a) && !self.changes(b)) {
            return refuse(format!("`{a}` needs `{b}`"));
        }
        if let Some((a, b)) = CONFLICTS.iter().find(|(a, b)| self.changes(a) && self.changes(b)) {
            return refuse(format!("give `{a}` or `{b}`, not both"));
        }
        if ["aspect", "width", "height"].iter().all(|name| self.changes(name)) {
            return refuse("`aspect` goes with `width` or `height`, not with both".into());
        }
        Ok(())
    }

    /// The type that has the options of `group` as its fields.
    pub fn get<T: DeserializeOwned>(&self, group: &str) -> Result<T> {
        deserialize(self.fields(group)?.into())
    }

    /// Without its files, which are attached once they have been read.
    pub(super) fn operation(&self, name: &str) -> Result<Operation> {
        match name {
            "composite" => self.composite().map(Operation::Composite),
            _ => deserialize(json!({ name: self.fields(name)? })),
        }
    }

    /// With any effects, whose options are a group of their own.
    pub fn composite(&self) -> Result<Composite> {
        Ok(self.get::<Composite>("composite")?.effects(self.get("effects")?))
    }

    pub(super) fn fields(&self, group: &str) -> Result<Map<String, Value>> {
        let mut fields = Map::new();
        for Argument { parameter, value, file } in &self.0 {
            let name = &parameter.name;
            if parameter.group != group {
                continue;
            }
            if parameter.is_list() {
                if file.is_none()
                    && let Value::Array(list) = fields.entry(name).or_insert(json!([]))
                {
                    list.push(value.clone());
                }
                continue;
            }
            // An overlay cannot be without a file, so it starts with an empty one.
            let is_overlay = file.is_some() && parameter.kind == Kind::File(FileKind::Overlay);
            if fields
                .insert(name.clone(), if is_overlay { json!([]) } else { value.clone() })
                .is_some()
            {
                return Err(Error::options(format!("`{name}` is given twice")));
            }
        }
        Ok(fields)
    }
}

/// Its error names the option at fault.
pub(super) fn deserialize<T: DeserializeOwned>(fields: Value) -> Result<T> {
    serde_path_to_error::deserialize(fields).map_err(|error| {
        let mut names = error.path().iter().filter_map(|segment| match segment {
            serde_path_to_error::Segment::Map { key } => Some(key),
            _ => None,
        });
        match names.next_back() {
            Some(name) => Error::options(format!("`{name}`: {}", error.inner())),
            None => Error::options(error.inner()),
        }
    })
}
