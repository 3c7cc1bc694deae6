//! One option, as its schema describes it.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use super::FileKind;
use crate::options::{AUTO, Area};
use crate::runtime::{Error, Result};

/// An option's value, as a front end received it.
#[derive(Clone)]
pub enum Given<F> {
    Text(String),
    /// A list or an object, which goes to the option's type as it is.
    Json(Value),
    /// Whatever the front end needs to read the file.
    File(F),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Switch,
    Integer,
    /// The option's own type parses it.
    Text,
    File(FileKind),
}

pub struct Parameter {
    pub name: String,
    /// The operation or the settings that it is a field of.
    pub group: &'static str,
    pub kind: Kind,
    pub schema: Value,
}

/// The strings of a JSON array, or a string alone.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}

impl Parameter {
    /// One for each field of a type, in their order. Pass the type's `JsonSchema::json_schema`.
    pub fn all_of(group: &'static str, describe: fn(&mut SchemaGenerator) -> Schema) -> Vec<Self> {
        let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
        // Properties are sorted by name. But for serialising, `required` lists them all in order.
        let schema = describe(&mut settings.for_serialize().into_generator()).to_value();
        let field = |name: &str| Self::new(group, name, schema["properties"][name].clone());
        strings(&schema["required"]).map(field).collect()
    }

    fn new(group: &'static str, name: &str, schema: Value) -> Self {
        let takes = |kind: &str| strings(&schema["type"]).any(|own| own == kind);
        let kind = match serde::Deserialize::deserialize(&schema["x-file"]) {
            Ok(file) => Kind::File(file),
            Err(_) if takes("boolean") => Kind::Switch,
            Err(_) if takes("integer") && !takes("string") => Kind::Integer,
            Err(_) => Kind::Text,
        };
        Self { name: name.into(), group, kind, schema }
    }

    pub fn help(&self) -> &str {
        self.schema["description"].as_str().unwrap_or_default()
    }

    /// How its text is written, such as `WxH+X+Y`.
    pub fn form(&self) -> Option<&str> {
        self.schema["x-form"].as_str()
    }

    pub fn is_mask(&self) -> bool {
        self.kind == Kind::File(FileKind::Mask)
    }

    /// Whether one operation takes any number of its values.
    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::File(FileKind::Mask | FileKind::Font))
    }

    /// Whether `text` is a value for it, and not a file or a file's name.
    pub fn takes_as_text(&self, text: &str) -> bool {
        let is_mask = || text.eq_ignore_ascii_case(AUTO) || text.parse::<Area>().is_ok();
        !matches!(self.kind, Kind::File(_)) || self.is_mask() && is_mask()
    }

    /// The value that `text` stands for, in the form that the option's type deserialises.
    pub(super) fn parse(&self, text: String) -> Result<Value> {
        match self.kind {
            Kind::Switch => match text.to_ascii_lowercase().as_str() {
                "true" | "1" => Ok(true.into()),
                "false" | "0" => Ok(false.into()),
                _ => Err(self.expected(format_args!("true or false, not {text:?}"))),
            },
            Kind::Integer => {
                let min = self.schema["minimum"].as_u64().unwrap_or(0);
                let max = self.schema["maximum"].as_u64();
                let range = min..=max.unwrap_or(u64::MAX);
                let number = text.parse().ok().filter(|number| range.contains(number));
                number.map(Value::from).ok_or_else(|| {
                    let end = max.map_or(" up".into(), |max| format!(" to {max}"));
                    self.expected(format_args!("a whole number from {min}{end}, not {text:?}"))
                })
            }
            Kind::Text | Kind::File(_) => Ok(text.into()),
        }
    }

    pub fn expected(&self, what: impl std::fmt::Display) -> Error {
        Error::options(format!("`{}`: expected {what}", self.name))
    }
}
