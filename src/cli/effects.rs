//! What both commands do after their own operation: timing and overlays.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use frameseam::{Engine, Operation, Overlay};
use serde_json::Value;

use crate::args::CommonArgs;
use crate::flags::{Flags, names, with_values};
use crate::input::{Input, Terms};
use crate::place::label;
use crate::say;

/// Each `--overlay`, with the settings that follow it. Their files are yet to be read.
pub struct Overlays(pub Vec<(PathBuf, Overlay)>);

impl Args for Overlays {
    fn augment_args(command: Command) -> Command {
        let file = Arg::new("overlay")
            .long("overlay")
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf))
            .action(ArgAction::Append)
            .help("Lay this picture or animation on the result. Repeatable; the next three flags are for the one before them");
        Flags::<Overlay>::augment_args(command.arg(file))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Overlays {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let places = |flag: &str| matches.indices_of(flag).into_iter().flatten();
        let starts: Vec<usize> = places("overlay").collect();
        let mut settings: Vec<Vec<(String, Value)>> = vec![Vec::new(); starts.len()];
        let is_given = |name: &String| matches.value_source(name) == Some(ValueSource::CommandLine);
        for name in names::<Overlay>().into_iter().filter(is_given) {
            for (place, value) in
                places(&name).zip(matches.get_many::<Value>(&name).into_iter().flatten())
            {
                let own =
                    &mut settings[starts.partition_point(|&start| start < place).saturating_sub(1)];
                if own.iter().any(|(earlier, _)| *earlier == name) {
                    let flag = name.replace('_', "-");
                    let message = format!(
                        "--{flag} is given twice for one overlay; put each after its own --overlay"
                    );
                    return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
                }
                own.push((name.clone(), value.clone()));
            }
        }
        let files = matches.get_many::<PathBuf>("overlay").into_iter().flatten().cloned();
        let each = files.zip(settings).map(|(file, own)| Ok((file, with_values(own)?)));
        let each = each.collect::<serde_json::Result<_>>();
        each.map(Self).map_err(|error| clap::Error::raw(ErrorKind::InvalidValue, error))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// Reads the overlays, and puts them in order with the timing.
pub fn operations(args: &CommonArgs, engine: &Engine) -> Result<Vec<Operation>> {
    let mut overlays = Vec::new();
    for (path, options) in &args.overlays.0 {
        let read = || -> Result<Vec<u8>> {
            let input = Input::open(path, 1, Terms::of(args))?;
            let (file, warnings) =
                input.read_animation(engine, args.decoding.is_changed("strict"))?;
            for warning in warnings {
                say(format_args!("the overlay {}: warning: {warning}", label(path)));
            }
            engine.info(&file)?;
            Ok(file)
        };
        let file = read().with_context(|| format!("the overlay {}", label(path)))?;
        overlays.push(options.clone().file(file));
    }
    Ok(args.timing.0.around(overlays))
}
