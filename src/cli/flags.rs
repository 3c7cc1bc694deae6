//! Flags made from the library's schema, so that an option is written once.

use clap::builder::{BoolValueParser, TypedValueParser, ValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use frameseam::video::Container;
use frameseam::{Composite, Decoding, Encoding, Format, Overlay, Retime, Seamcarve, Sheet};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::choice::Choice;
use crate::names::Kind;
use crate::say;

/// A type of the library's whose fields are flags.
pub trait Options: JsonSchema + Serialize + DeserializeOwned + 'static {
    /// Options that get no flag here, since the program has its own way to them.
    const LEFT_OUT: &[&str] = &[];

    /// What there is when no flag is given.
    fn unchanged() -> Self;

    /// Says which other flags one needs, or cannot go with.
    fn relate(flag: Arg) -> Arg {
        flag
    }
}

impl Options for Composite {
    const LEFT_OUT: &[&str] = &["importance"];

    fn unchanged() -> Self {
        Self::new()
    }
}

impl Options for Seamcarve {
    const LEFT_OUT: &[&str] = &["width", "importance", "protect", "remove", "use_map", "view"];

    fn unchanged() -> Self {
        Self::new()
    }

    fn relate(flag: Arg) -> Arg {
        if flag.get_id() == "restore_size" { flag.requires("remove") } else { flag }
    }
}

impl Options for Overlay {
    const LEFT_OUT: &[&str] = &["overlay"];

    fn unchanged() -> Self {
        Self::new([])
    }

    fn relate(flag: Arg) -> Arg {
        let may_be_negative = flag.get_id() == "overlay_at";
        flag.requires("overlay").action(ArgAction::Append).allow_hyphen_values(may_be_negative)
    }
}

impl Options for Retime {
    fn unchanged() -> Self {
        Self::new()
    }
}

impl Options for Sheet {
    fn unchanged() -> Self {
        Self::new()
    }

    fn relate(flag: Arg) -> Arg {
        flag.requires("sheet")
    }
}

impl Options for Decoding {
    fn unchanged() -> Self {
        Self::default()
    }

    fn relate(flag: Arg) -> Arg {
        if flag.get_id() == "frame" { flag.conflicts_with_all(["frames", "step"]) } else { flag }
    }
}

impl Options for Encoding {
    const LEFT_OUT: &[&str] = &["format"];

    /// Each output then gets its own format.
    fn unchanged() -> Self {
        Self::new(Format::Png)
    }
}

/// A flag for each option of `T`, and the `T` that they give.
pub struct Flags<T>(pub T);

impl<T: Options> Flags<T> {
    pub fn value(&self, name: &str) -> Value {
        value_in(&self.0, name)
    }

    /// The value of an option, if it has one that is text.
    pub fn given(&self, name: &str) -> Option<String> {
        self.value(name).as_str().map(str::to_owned)
    }

    pub fn is_changed(&self, name: &str) -> bool {
        self.value(name) != value_in(&T::unchanged(), name)
    }
}

fn value_in<T: Options>(options: &T, name: &str) -> Value {
    serde_json::to_value(options).unwrap_or_default()[name].take()
}

impl Flags<Encoding> {
    /// Warns of each flag that none of `kinds` heeds, unless it is `heeded_elsewhere`.
    pub fn warn_of_idle(&self, kinds: &[Kind], heeded_elsewhere: &[&str]) {
        let schema = schemars::schema_for!(Encoding).to_value();
        for name in names::<Encoding>() {
            let mut heeding: Vec<&str> = items(&schema["properties"][&name]["x-formats"]).collect();
            if Kind::VIDEO_OPTIONS.contains(&name.as_str()) {
                heeding.extend(Container::NAMES.iter().copied());
            }
            let is_heeded = heeded_elsewhere.contains(&name.as_str())
                || kinds.iter().any(|kind| heeding.contains(&kind.to_string().as_str()));
            if self.is_changed(&name) && !is_heeded {
                let flag = name.replace('_', "-");
                let (kind, heeding) = (kinds[0], heeding.join(", "));
                say(format_args!("warning: --{flag} has no effect on {kind}; it is for {heeding}"));
            }
        }
    }
}

impl<T: Options> Args for Flags<T> {
    fn augment_args(mut command: Command) -> Command {
        let schema = schemars::schema_for!(T).to_value();
        for name in names::<T>() {
            // Types that have an option in common share its flag.
            if !command.get_arguments().any(|flag| flag.get_id() == &name) {
                command = command.arg(T::relate(flag::<T>(&name, &schema["properties"][&name])));
            }
        }
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Options> FromArgMatches for Flags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        parse(matches, None).map(Self)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// As [`Flags`], where `--aspect` takes a list: one `T` for each ratio.
pub struct EachAspect<T> {
    pub first: Flags<T>,
    pub all: Vec<T>,
}

impl<T: Options> Args for EachAspect<T> {
    fn augment_args(command: Command) -> Command {
        // `mut_arg` would move the flag to the end of the help.
        Flags::<T>::augment_args(command).mut_args(|flag| match flag.get_help() {
            Some(help) if flag.get_id() == "aspect" => {
                let help = format!("{help}. Several, with commas, give an output each");
                flag.value_delimiter(',').help(help)
            }
            _ => flag,
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Options> FromArgMatches for EachAspect<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let all = match matches.get_many::<Value>("aspect") {
            Some(ratios) => {
                ratios.map(|ratio| parse(matches, Some(("aspect".into(), ratio.clone())))).collect()
            }
            None => parse(matches, None).map(|options| vec![options]),
        };
        Ok(Self { first: Flags::from_arg_matches(matches)?, all: all? })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// The options that the flags give, but for one that is `replaced`.
fn parse<T: Options>(
    matches: &ArgMatches,
    replaced: Option<(String, Value)>,
) -> Result<T, clap::Error> {
    let given = |name: String| matches.get_one::<Value>(&name).cloned().map(|value| (name, value));
    with_values(names::<T>().into_iter().filter_map(given).chain(replaced))
        .map_err(|error| clap::Error::raw(clap::error::ErrorKind::InvalidValue, error))
}

/// The options that get flags, in the order of their fields. A JSON map would sort them.
pub fn names<T: Options>() -> Vec<String> {
    let written = serde_json::to_string(&T::unchanged()).unwrap_or_default();
    let fields: serde_json::Map<String, Value> = serde_json::from_str(&written).unwrap_or_default();
    let mut names: Vec<String> = fields.into_iter().map(|(name, _)| name).collect();
    names.retain(|name| !T::LEFT_OUT.contains(&name.as_str()));
    names.sort_by_key(|name| written.find(&format!("\"{name}\":")));
    names
}

pub fn with_values<T: Options>(
    values: impl IntoIterator<Item = (String, Value)>,
) -> serde_json::Result<T> {
    let mut options = serde_json::to_value(T::unchanged())?;
    for (name, value) in values {
        options[name] = value;
    }
    serde_json::from_value(options)
}

fn flag<T: Options>(name: &str, schema: &Value) -> Arg {
    let help = schema["description"].as_str().unwrap_or_default();
    let flag = Arg::new(name.to_owned()).long(name.replace('_', "-")).help(help.to_owned());
    let takes =
        |kind: &str| schema["type"] == kind || items(&schema["type"]).any(|item| item == kind);
    if takes("boolean") {
        return flag
            .action(ArgAction::SetTrue)
            .value_parser(BoolValueParser::new().map(Value::from));
    }
    let (form, parser) = if schema["enum"].is_array() {
        let option = name.to_owned();
        let parse = move |text: &str| taken::<T>(&option, text.into()).ok();
        (name.to_uppercase(), Choice::new(items(&schema["enum"]), parse).into())
    } else if takes("string") {
        ("TEXT".into(), text::<T>(name))
    } else {
        ("N".into(), integer::<T>(name, schema))
    };
    let default = match &schema["default"] {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        number => Some(number.to_string()),
    };
    let form = schema["x-form"].as_str().map_or(form, str::to_owned);
    flag.value_name(form).value_parser(parser).default_values(default)
}

/// The strings in a JSON array.
fn items(array: &Value) -> impl Iterator<Item = &str> {
    array.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Gives `value` if `T` takes it as its option `name`. Asking now lets an error name the flag.
fn taken<T: Options>(name: &str, value: Value) -> serde_json::Result<Value> {
    with_values::<T>([(name.to_owned(), value.clone())]).map(|_| value)
}

fn text<T: Options>(name: &str) -> ValueParser {
    let name = name.to_owned();
    ValueParser::new(move |text: &str| taken::<T>(&name, text.into()))
}

fn integer<T: Options>(name: &str, schema: &Value) -> ValueParser {
    let name = name.to_owned();
    let least = schema["minimum"].as_u64().unwrap_or(0);
    let within = match schema["maximum"].as_u64() {
        Some(most) => value_parser!(u64).range(least..=most),
        None => value_parser!(u64).range(least..),
    };
    within.try_map(move |number| taken::<T>(&name, number.into())).into()
}
