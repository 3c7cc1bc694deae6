//! What `composite` and `seamcarve` both take: the program's own flags, and a job's options.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgMatches, Args};

use super::deadline::Deadline;
use super::engine::{self, DeviceArgs};
use super::flags;
use super::input::Bounds;
use super::message::Usage;
use super::names::{Folder, file_types};
use crate::Length;
use crate::options::Seconds;
use crate::request::{
    Command, Draft, EngineOptions, FileType, Joining, ORDER, Request, Spelling, Syntax,
};

pub fn seconds(text: &str) -> crate::Result<Duration> {
    text.parse().map(|Seconds(time)| time)
}

#[derive(Args)]
#[command(next_help_heading = "Input and output", next_display_order = 0)]
pub struct CommonArgs {
    /// Pictures, animations or videos. Use - for standard input
    #[arg(required = true, value_name = "IN")]
    pub inputs: Vec<PathBuf>,
    /// A file, a folder/, - for standard output, or a pattern with {name}, {width}, {height} or %04d
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// The output's format [default: by its extension]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(file_types()).try_map(|name| FileType::named(&name).ok_or("no such format")))]
    pub format: Option<FileType>,
    /// Also write a 16-bit PNG whose red and green say where each output pixel came from
    #[arg(long, value_name = "FILE")]
    pub save_uv: Option<PathBuf>,
    /// Allow an output to replace an input, or a file of another format beside the input
    #[arg(long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub devices: DeviceArgs,
    /// Give up on an input after this long, counted over all its outputs
    #[arg(long, help_heading = "Running", value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Print each stage's time
    #[arg(long, help_heading = "Running")]
    pub timings: bool,
}

fn syntax(command: Command) -> Syntax {
    let groups: &[&str] = match command {
        Command::Composite => &["joining", "sheet"],
        Command::Seamcarve => &["joining"],
    };
    // The pictures of the work have flags of their own.
    Syntax::of_command(command).with(Syntax::of_groups(groups).iter()).without(&["view"])
}

pub fn add_flags(to: clap::Command, command: Command) -> clap::Command {
    let to = flags::add(to, &syntax(command).with(engine::for_jobs().iter()));
    let step = |(number, options): (u32, &str)| {
        format!("  {number}. {}\n", Spelling::Flags.spell(&options))
    };
    let order: String = (1..).zip(ORDER).map(step).collect();
    let examples = to.get_after_help().map(ToString::to_string).unwrap_or_default();
    let to = to.after_help(format!(
        "Flags apply in this order, however they are given:\n{order}\n{examples}"
    ));
    to.mut_args(|flag| match (flag.get_id().as_str(), command, flag.get_help()) {
        ("aspect", _, Some(help)) | ("width", Command::Seamcarve, Some(help)) => {
            let help = format!("{help}. Several, separated by commas, give an output each");
            flag.help(help)
        }
        ("overlay", _, Some(help)) => {
            let help = format!("{help}. It may be repeated, and the next three flags apply to the overlay before them");
            flag.help(help)
        }
        ("text", _, Some(help)) => {
            let help = format!("{help}. It may be repeated, and the flags below apply to the text before them");
            flag.help(help)
        }
        _ => flag,
    })
}

/// A command line that has been checked.
pub struct Options<'a> {
    pub args: &'a CommonArgs,
    /// One for each aspect ratio. There is at least one.
    pub drafts: Vec<Draft<PathBuf>>,
    /// Of a carve. The drafts have the first.
    pub widths: Vec<Length>,
    /// The delay of each still, if the inputs are joined.
    pub join: Option<Duration>,
    pub engine: EngineOptions,
}

impl<'a> Options<'a> {
    pub fn new(
        command: Command,
        args: &'a CommonArgs,
        matches: &ArgMatches,
    ) -> Result<Self, Usage> {
        let syntax = syntax(command);
        let mut pairs = flags::pairs(matches, &syntax);
        let widths =
            if command == Command::Seamcarve { flags::list(&pairs, "width") } else { Vec::new() };
        if let Some(first) = widths.first() {
            pairs = flags::with_one(&pairs, "width", Some(first));
        }
        let width =
            |text: &String| text.parse().map_err(|error: crate::Error| error.about("`width`"));
        let ratios = flags::list(&pairs, "aspect");
        let draft = |number: usize| {
            let arguments = syntax.parse(flags::with_one(&pairs, "aspect", ratios.get(number)))?;
            Draft::new(command, &arguments, &[])
        };
        Ok(Self {
            args,
            drafts: (0..ratios.len().max(1)).map(draft).collect::<Result<_, _>>()?,
            widths: widths.iter().map(width).collect::<Result<_, _>>()?,
            join: syntax.parse(pairs)?.get::<Joining>("joining")?.delay(),
            engine: engine::options(matches, engine::for_jobs())?,
        })
    }

    /// For the options that all ratios share. It lacks its files.
    pub fn request(&self) -> &Request {
        &self.drafts[0].request
    }

    /// The output as a folder, for files in `format` if one is named.
    pub fn folder(&self, format: Option<FileType>) -> Folder<'_> {
        Folder { path: &self.args.output, format, is_lossless: self.request().changes("lossless") }
    }

    /// The inputs that have outputs of their own. Those that are joined go by the first.
    pub fn items(&self) -> &[PathBuf] {
        if self.join.is_some() { &self.args.inputs[..1] } else { &self.args.inputs }
    }

    /// For one input, whose time starts now.
    pub fn bounds(&self) -> Bounds {
        Bounds { deadline: Deadline::after(self.args.timeout), limits: self.engine.limits() }
    }
}
