//! Makes a flag of each of the request layer's options, and gives their values back to it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use serde_json::Value;

use crate::options::AUTO;
use crate::request::{FileKind, Given, Kind, Parameter, Syntax, strings};

pub type Pair = (&'static str, Given<PathBuf>);

/// Takes any value, since the request layer checks it. The choices are for help and completion.
#[derive(Clone)]
struct Unchecked(&'static Parameter);

impl TypedValueParser for Unchecked {
    type Value = PathBuf;

    fn parse_ref(
        &self,
        _: &Command,
        _: Option<&Arg>,
        text: &OsStr,
    ) -> Result<PathBuf, clap::Error> {
        Ok(text.into())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let choices = self.0.schema.get("enum").or(self.0.schema.get("examples"))?;
        Some(Box::new(strings(choices).map(PossibleValue::new)))
    }
}

pub fn add(command: Command, syntax: &Syntax) -> Command {
    command.next_help_heading(None).next_display_order(100).args(syntax.distinct().map(flag))
}

fn flag(parameter: &'static Parameter) -> Arg {
    let Parameter { name, group, kind, schema, .. } = parameter;
    let heading = match *group {
        "composite" | "seamcarve" | "sheet" => None,
        "decoding" | "encoding" | "joining" => Some("Input and output"),
        "engine" if name.starts_with("max_") => Some("Limits"),
        "engine" => Some("Running"),
        "effects" => Some("Effects"),
        "text" => Some("Text"),
        _ => Some("Time and overlays"),
    };
    let flag = Arg::new(name.as_str()).long(name.replace('_', "-")).help_heading(heading);
    let (form, hint) = match kind {
        Kind::Switch => return flag.action(ArgAction::SetTrue).help(parameter.help()),
        Kind::Integer => ("N".into(), ValueHint::Other),
        Kind::Text => (name.to_uppercase(), ValueHint::Unknown),
        Kind::File(FileKind::Mask) => ("MASK".into(), ValueHint::AnyPath),
        Kind::File(_) => ("FILE".into(), ValueHint::AnyPath),
    };
    let help = match schema.get("x-default").unwrap_or(&schema["default"]) {
        Value::String(text) => format!("{} [default: {text}]", parameter.help()),
        Value::Number(number) => format!("{} [default: {number}]", parameter.help()),
        _ => parameter.help().into(),
    };
    flag.help(help)
        .action(ArgAction::Append)
        .value_name(parameter.form().map_or(form, str::to_owned))
        .value_hint(hint)
        .value_parser(Unchecked(parameter))
        .allow_hyphen_values(matches!(parameter.form(), Some("GRAVITY|+X+Y" | "DEGREES" | "TEXT")))
}

/// The flags of `syntax` that were given, in the order of the command line.
pub fn pairs(matches: &ArgMatches, syntax: &Syntax) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for parameter in syntax.distinct() {
        let name = parameter.name.as_str();
        let values: Vec<_> = if parameter.kind == Kind::Switch {
            matches.get_flag(name).then(|| Given::Text("true".into())).into_iter().collect()
        } else {
            let values = matches.get_many::<PathBuf>(name).into_iter().flatten();
            values.map(|value| given(parameter, value)).collect()
        };
        let places = matches.indices_of(name).into_iter().flatten();
        pairs.extend(places.zip(values).map(|(place, value)| (place, (name, value))));
    }
    pairs.sort_by_key(|&(place, _)| place);
    pairs.into_iter().map(|(_, pair)| pair).collect()
}

fn given(parameter: &Parameter, value: &Path) -> Given<PathBuf> {
    let text = value.to_string_lossy();
    // A mask's file may be named like a rectangle.
    let is_file = parameter.is_mask() && !text.eq_ignore_ascii_case(AUTO) && value.exists();
    match parameter.takes_as_text(&text) && !is_file {
        true => Given::Text(text.into()),
        false => Given::File(value.into()),
    }
}

/// The values of a flag that takes several, with commas between them.
pub fn list(pairs: &[Pair], name: &str) -> Vec<String> {
    let texts = pairs.iter().filter_map(|pair| match pair {
        (own, Given::Text(text)) if *own == name => Some(text),
        _ => None,
    });
    texts.flat_map(|text| text.split(',')).map(Into::into).collect()
}

/// `pairs`, with only this value for `name`.
pub fn with_one(pairs: &[Pair], name: &'static str, value: Option<&String>) -> Vec<Pair> {
    let others = pairs.iter().filter(|pair| pair.0 != name).cloned();
    others.chain(value.map(|text| (name, Given::Text(text.clone())))).collect()
}
