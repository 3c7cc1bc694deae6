//! Options that are written as text, the same on a command line, in a query and in JSON.

use std::str::FromStr;

use serde::{Deserialize, Deserializer};

use crate::runtime::Error;

/// Deserializes by `FromStr`. A number stands for its digits.
pub(crate) fn parsed<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err = Error>,
{
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected text or a number")]
    enum Written {
        Text(String),
        Whole(u64),
        Other(f64),
    }
    let parsed = match Written::deserialize(deserializer)? {
        Written::Text(text) => text.parse(),
        Written::Whole(number) => number.to_string().parse(),
        Written::Other(number) => number.to_string().parse(),
    };
    parsed.map_err(serde::de::Error::custom)
}

/// Gives serde and a schema to a type that parses and prints. In the schema, `x-form` shows people
/// how the text goes.
macro_rules! text_option {
    ($name:ident, $schema:tt) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                $crate::runtime::parsed(from)
            }
        }

        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
pub(crate) use text_option;

/// Defines an option's enum, with the names by which it parses and prints.
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal $(| $alias:literal)*,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// The name of each choice, as `parse` takes it and `to_string` gives it.
            pub const NAMES: &[&str] = &[$($text),+];
            #[allow(dead_code)]
            pub(crate) const ALIASES: &[&str] = &[$($($alias,)*)+];
            #[allow(dead_code)]
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),+];

            #[doc(hidden)]
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::runtime::Error;

            fn from_str(text: &str) -> $crate::runtime::Result<Self> {
                match text.to_ascii_lowercase().as_str() {
                    $($text $(| $alias)* => Ok(Self::$variant),)+
                    _ => Err($crate::runtime::Error::options(format!(
                        "{text:?} is not one of {}",
                        Self::NAMES.join(", ")
                    ))),
                }
            }
        }

        $crate::runtime::text_option!($name, { "type": "string", "enum": [$($text),+] });

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use choices;
