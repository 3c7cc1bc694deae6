//! Which parameters there are: the library's options, by their one schema, and a few of the service's.

use std::fmt;
use std::num::NonZeroU64;
use std::sync::LazyLock;
use std::time::Duration;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Composite, Decoding, Encoding, Format, Overlay, Retime, Seamcarve, Sheet};

/// The options whose values are files.
pub(in crate::serve) const PICTURES: [&str; 6] =
    ["file", "importance", "overlay", "protect", "remove", "use_map"];
/// Those of them that also take a rectangle.
pub(in crate::serve) const MASKS: [&str; 2] = ["protect", "remove"];

/// The operation that a route is named for.
#[derive(Clone, Copy, Hash, PartialEq)]
pub(in crate::serve) enum Task {
    Composite,
    Seamcarve,
}

impl Task {
    pub const ALL: [Self; 2] = [Self::Composite, Self::Seamcarve];

    pub fn group(self) -> Group {
        match self {
            Self::Composite => Group::Composite,
            Self::Seamcarve => Group::Seamcarve,
        }
    }

    /// Those whose options are its parameters.
    pub fn groups(self) -> [Group; 7] {
        use Group::{Answer, Decoding, Encoding, Overlay, Retime, Sheet};
        [self.group(), Answer, Encoding, Decoding, Retime, Overlay, Sheet]
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Composite => "composite",
            Self::Seamcarve => "seamcarve",
        })
    }
}

/// The options of one type.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::serve) enum Group {
    Composite,
    Seamcarve,
    Overlay,
    Retime,
    Decoding,
    Encoding,
    Sheet,
    Answer,
}

impl Group {
    /// The schema of each option, by its name.
    pub fn options(self) -> &'static Map<String, Value> {
        static ALL: LazyLock<[Map<String, Value>; 8]> = LazyLock::new(|| {
            let mut encoding = properties::<Encoding>();
            encoding.remove("format");
            let mut answer = properties::<Answer>();
            answer.insert("file".into(), json!({"description": "The input; several to join"}));
            [
                properties::<Composite>(),
                properties::<Seamcarve>(),
                properties::<Overlay>(),
                properties::<Retime>(),
                properties::<Decoding>(),
                encoding,
                properties::<Sheet>(),
                answer,
            ]
        });
        &ALL[self as usize]
    }
}

fn properties<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<T>();
    schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default()
}

/// The strings of a JSON array, or a string alone.
pub(in crate::serve) fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}

/// The service's own parameters.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Answer {
    /// The answer's format; auto follows the header Accept. By default it is the input's, or else jpeg for an opaque photo and png for the rest
    #[schemars(schema_with = "Wanted::schema")]
    pub format: Option<Wanted>,
    /// What the answer is: the result, a sheet's Aseprite atlas, the seams for use_map, a UV map, or what the input is
    pub output: Output,
    /// Give all frames as one sprite sheet
    pub sheet: bool,
    /// Make one animation of all the files
    pub join: bool,
    /// How long each joined still is shown, in milliseconds; by default 100
    delay: Option<NonZeroU64>,
    /// Further operations, as a JSON list such as [{"composite": {"width": 200}}]
    pub chain: Option<String>,
}

impl Answer {
    pub fn has_sheet(&self) -> bool {
        self.sheet || self.output == Output::Atlas
    }

    pub fn delay(&self) -> Duration {
        Duration::from_millis(self.delay.map_or(100, NonZeroU64::get))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Output {
    #[default]
    Picture,
    Atlas,
    SeamMap,
    Uv,
    Info,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Wanted {
    Auto,
    Named(Format),
}

impl Wanted {
    pub const AUTO: &str = "auto";

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": ([&[Self::AUTO], Format::NAMES].concat()) })
    }
}

impl TryFrom<String> for Wanted {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.eq_ignore_ascii_case(Self::AUTO) {
            return Ok(Self::Auto);
        }
        text.parse().map(Self::Named).map_err(|error| format!("{error}, {}", Self::AUTO))
    }
}
