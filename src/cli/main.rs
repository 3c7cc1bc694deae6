//! The `frameseam` program. It uses only what the library exports. `python/command` builds this
//! file as a library, so that the Python package has the same program.

mod args;
mod atlas;
mod choice;
mod claims;
mod composite;
mod deadline;
mod describe;
mod effects;
mod engine;
mod flags;
mod importance;
mod input;
mod item;
mod join;
mod log;
mod names;
mod outputs;
mod pattern;
mod pipe;
mod place;
mod process;
mod run;
mod seamcarve;
mod serve;
mod signals;
mod similar;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use args::{Cli, Command};
use clap::error::ErrorKind::{
    DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion,
};
use clap::{CommandFactory, Parser};

/// A mistake on the command line, as opposed to a job that failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

impl Usage {
    /// Takes whether each of these flags was given.
    fn check_sides(aspect: bool, width: bool, height: bool) -> Result<(), Self> {
        if aspect && width && height {
            return Err(Self("--aspect goes with --width or --height, not with both".into()));
        }
        Ok(())
    }
}

/// Writes a line to standard error, which may be closed.
fn say(line: impl Display) {
    let _ = writeln!(io::stderr().lock(), "frameseam: {line}");
}

/// An error and its causes, on one line. The library's errors already name theirs.
fn describe_error(error: &anyhow::Error) -> String {
    let own = error.chain().position(|cause| cause.is::<frameseam::Error>());
    let causes = error.chain().take(own.map_or(usize::MAX, |own| own + 1));
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Gives whether every input succeeded.
fn execute(arguments: Vec<OsString>) -> anyhow::Result<bool> {
    let cli = Cli::try_parse_from(arguments).map_err(|error| match error.kind() {
        DisplayHelp | DisplayVersion | DisplayHelpOnMissingArgumentOrSubcommand => error.exit(),
        _ => {
            let text = error.to_string();
            let cause = text
                .lines()
                .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
            Usage(cause.flat_map(str::split_whitespace).skip(1).collect::<Vec<_>>().join(" "))
        }
    })?;
    match cli.command {
        Command::Composite(args) => return composite::run(&args),
        Command::Seamcarve(args) => return seamcarve::run(&args),
        Command::Serve(args) => serve::run(&args)?,
        Command::Info { input, json, limits } => describe::info(&input, json, &limits)?,
        Command::Devices => describe::devices()?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "frameseam", &mut script);
            io::stdout().write_all(&script)?;
        }
    }
    Ok(true)
}

/// Runs the program on a command line, and gives its exit status. It takes over the process's
/// signals, and may end the process itself.
pub fn run(arguments: Vec<OsString>) -> u8 {
    match execute(arguments) {
        Ok(all_succeeded) => u8::from(!all_succeeded),
        Err(error) => {
            say(describe_error(&error));
            if error.is::<Usage>() { 2 } else { 1 }
        }
    }
}

#[allow(dead_code, reason = "as a library, it is started by `run`")]
fn main() -> ExitCode {
    run(std::env::args_os().collect()).into()
}
