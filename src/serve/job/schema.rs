//! Which parameters there are: those of the request layer, and a few of the service's own.

use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::request::{Command, FileType, Parameter, Syntax};

pub(in crate::serve) fn syntax(command: Command) -> Syntax {
    static OWN: LazyLock<Vec<Parameter>> =
        LazyLock::new(|| Parameter::all_of("answer", Answer::json_schema));
    Syntax::of_command(command).with(Syntax::of_groups(&["sheet", "joining"]).iter()).with(&*OWN)
}

/// The service's own parameters.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Answer {
    /// The answer's format. With auto it follows the Accept header. By default it is the input's, or else jpeg for an opaque photo and png for the rest
    #[schemars(schema_with = "Wanted::schema")]
    pub format: Option<Wanted>,
    /// What the answer is: the result, a sheet's Aseprite atlas, the seams for use_map, a UV map, or a description of the input
    pub output: Output,
    /// With output=info, also give a ThumbHash, a BlurHash and the dominant colour of the result
    pub placeholders: bool,
    /// Give all frames as one sprite sheet
    pub sheet: bool,
    /// Further operations, as a JSON list such as [{"composite": {"width": 200}}]
    pub chain: Option<String>,
    /// Multiply the size, and each length in pixels of the output, by this number for a dense screen
    #[schemars(with = "Option<f64>")]
    dpr: Option<String>,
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
    Named(FileType),
}

impl Wanted {
    pub const AUTO: &str = "auto";

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": Vec::from_iter([Self::AUTO].into_iter().chain(FileType::names())) })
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
