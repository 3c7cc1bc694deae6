//! Warnings for the options that a request's outputs make no use of.

use super::Request;
use crate::encode::{Container, Facts, Format, Timing};
use crate::ops::Operation;
use crate::options::{Background, Method};
use crate::runtime::Warning;

/// One kind of result.
#[derive(Clone, Copy)]
pub enum Output {
    File(Format),
    /// A file for each frame, or a sheet.
    Stills(Format),
    Video(Container),
    /// Something that is not encoded as the request says, such as "frames" or "an atlas".
    Other(&'static str),
}

impl Output {
    fn uses(self, option: &str) -> bool {
        let has = |facts: Facts| match option {
            "plays" => matches!(facts.timing, Timing::Delays(_)),
            _ => facts.has_setting(option),
        };
        match self {
            Self::File(format) => has(format.facts()),
            Self::Stills(format) => has(format.facts()) && !is_for_animations(option),
            Self::Video(container) => has(container.facts()),
            Self::Other(_) => false,
        }
    }

    fn warning(self, option: &str) -> Warning {
        let name = match self {
            Self::Stills(_) if is_for_animations(option) => {
                let advice = if option == "fps" { "; use `sample` or `step`" } else { "" };
                return Warning::ignored(format!(
                    "`{option}` has no effect on numbered stills or a sheet{advice}"
                ));
            }
            Self::File(format) | Self::Stills(format) => format.name(),
            Self::Video(container) => container.name(),
            Self::Other(name) => name,
        };
        let users = Format::ALL.iter().filter(|&&format| Self::File(format).uses(option));
        let users = Vec::from_iter(users.map(|format| format.name())).join(", ");
        Warning::ignored(format!("`{option}` has no effect on {name}; it is for {users}"))
    }
}

fn is_for_animations(option: &str) -> bool {
    option == "fps" || option == "plays"
}

impl Request {
    /// A warning for each option that has no effect on any of `outputs`.
    pub fn unused_options(&self, outputs: &[Output]) -> Vec<Warning> {
        let mut options: Vec<&str> = self.changed("encoding").map(|it| it.name.as_str()).collect();
        // Such an operation has its own use for the background, whatever the format is.
        let takes_background = |operation: &Operation| match operation {
            Operation::Composite(options) => options.background.is_some(),
            Operation::Seamcarve(options) => options
                .background
                .is_some_and(|it| options.method == Method::Smart || it == Background::Blur),
            _ => false,
        };
        if self.operations.iter().any(takes_background) {
            options.retain(|&option| option != "background");
        }
        // A file that cannot have sound has none, as was asked.
        options.retain(|&option| option != "audio");
        // An AVIF refuses it.
        if outputs
            .iter()
            .any(|it| matches!(it, Output::File(Format::Avif) | Output::Stills(Format::Avif)))
        {
            options.retain(|&option| option != "lossless");
        }
        let sets_plays =
            |it: &Operation| matches!(it, Operation::Retime(retime) if retime.plays.is_some());
        options.extend(self.operations.iter().any(sets_plays).then_some("plays"));
        options.retain(|option| !outputs.iter().any(|output| output.uses(option)));
        options.into_iter().filter_map(|option| Some(outputs.first()?.warning(option))).collect()
    }
}
