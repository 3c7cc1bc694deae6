//! The `frameseam` program. `src/main.rs` and the Python package both start it by `run`.

mod args;
mod atlas;
mod claims;
mod composite;
mod deadline;
mod describe;
mod engine;
mod files;
mod flags;
mod input;
mod item;
mod join;
mod log;
mod message;
mod names;
mod outputs;
mod pattern;
mod pipe;
mod place;
mod process;
mod run;
mod seamcarve;
mod serve;
mod session;
mod signals;
mod similar;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::error::ErrorKind::{
    DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion,
};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use composite::CompositeArgs;
use describe::InfoArgs;
use message::{Usage, describe_error, say};
use seamcarve::SeamcarveArgs;
use serve::ServeArgs;

use crate::request;

/// Resizes and converts photos, animations and video, on an NVIDIA GPU or the CPU.
#[derive(Parser)]
#[command(
    name = "frameseam",
    version,
    after_help = "Examples:
  frameseam composite in.gif -o small.gif --width 50%
  frameseam seamcarve photo.jpg -o square.jpg --aspect 1:1 --method smart
  frameseam info in.gif --json"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Resize, crop or convert a picture, an animation or a video, and add effects, overlays and text
    #[command(after_help = "Examples:
  frameseam composite in.gif -o small.gif --width 320 --lossy 30
  frameseam composite in.gif -o frames/
  frameseam composite in.gif -o poster.jpg --frame 10
  frameseam composite in.gif -o sheet.png --sheet --columns 8
  frameseam composite *.gif -o 'out/{name}.webp' --width 128 --height 128 --fit cover
  frameseam composite photo.jpg -o '{name}_{width}x{height}.jpg' --aspect 1:1,4:5 --gravity smart
  frameseam composite photo.jpg -o marked.jpg --overlay logo.png --overlay-at southeast+16+16
  frameseam composite photo.jpg -o avatar.png --width 256 --aspect 1:1 --gravity smart --radius 50%
  frameseam composite in.gif -o captioned.gif --text 'Good morning' --text-at south
  frameseam composite in.gif -o emoji.gif --width 128 --height 128 --max-bytes 256kB
  frameseam composite in.gif -o out.mp4
  frameseam composite phone.mov -o clip.mp4 --start 12 --duration 30 --max-bytes 10MB
  frameseam composite wide.mp4 -o tall.mp4 --aspect 9:16 --gravity smart --temporal follow")]
    Composite(Box<CompositeArgs>),
    /// Resize a picture or an animation by its content
    #[command(after_help = "Examples:
  frameseam seamcarve photo.jpg -o narrow.jpg --width 60% --method smart
  frameseam seamcarve photo.jpg -o clean.jpg --remove mask.png --restore-size
  frameseam seamcarve photo.jpg -o thumb.jpg --width 256 --height 256 --scale-first
  frameseam seamcarve photo.jpg -o 'w{width}.jpg' --width 800,640,480
  frameseam seamcarve in.gif -o wobble.gif --width 50% --height 50% --temporal per-frame
  frameseam seamcarve photo.jpg -o melt.gif --width 35% --height 35% --ramp")]
    Seamcarve(Box<SeamcarveArgs>),
    /// Serve composite and seamcarve over HTTP, with a web page to try them on
    #[command(after_help = "Examples:
  frameseam serve
  curl --data-binary @photo.jpg 'localhost:8080/composite?width=400' -o small.jpg
  FRAMESEAM_TOKEN=... frameseam serve --bind 0.0.0.0:8080 --backend cuda --device all --root photos/
  FRAMESEAM_KEY=... frameseam serve --bind 0.0.0.0:8080 --origin s3://photos/
  IMGPROXY_KEY=... IMGPROXY_SALT=... frameseam serve --imgproxy")]
    Serve(Box<ServeArgs>),
    /// Print an input's size, frames and timing
    Info(InfoArgs),
    /// List the GPUs, or say why there are none
    Devices,
    /// Print a completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// The program's own flags, and those that come from the request layer.
fn command_line() -> clap::Command {
    Cli::command()
        .mut_subcommand("composite", |it| args::add_flags(it, request::Command::Composite))
        .mut_subcommand("seamcarve", |it| args::add_flags(it, request::Command::Seamcarve))
        .mut_subcommand("serve", serve::add_flags)
        .mut_subcommand("info", |it| flags::add(it, &engine::limits()))
}

/// Clap's error as one line, unless it stands for the help or the version.
fn usage(error: clap::Error) -> Usage {
    if let DisplayHelp | DisplayVersion | DisplayHelpOnMissingArgumentOrSubcommand = error.kind() {
        error.exit();
    }
    let text = error.to_string();
    let is_cause = |line: &&str| !line.starts_with("Usage:") && !line.starts_with("For more");
    let words = text.lines().take_while(is_cause).flat_map(str::split_whitespace);
    Usage(words.skip(1).collect::<Vec<_>>().join(" "))
}

/// Gives whether every input succeeded.
fn execute(arguments: Vec<OsString>) -> anyhow::Result<bool> {
    let all = command_line().try_get_matches_from(arguments).map_err(usage)?;
    let matches = all.subcommand().map_or(&all, |(_, own)| own);
    match Cli::from_arg_matches(&all).map_err(usage)?.command {
        Command::Composite(args) => return composite::run(&args, matches),
        Command::Seamcarve(args) => return seamcarve::run(&args, matches),
        Command::Serve(args) => serve::run(&args, matches)?,
        Command::Info(args) => describe::info(&args, matches)?,
        Command::Devices => describe::devices()?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command_line(), "frameseam", &mut script);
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
