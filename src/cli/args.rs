//! The command line. A job's own options come from the library, by way of `flags`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use frameseam::{Composite, Decoding, Encoding, Length, Retime, Seamcarve, Sheet};

use crate::choice::Choice;
use crate::effects::Overlays;
use crate::engine::{BackendArgs, LimitArgs};
use crate::flags::{EachAspect, Flags};
use crate::names::{Folder, Kind};
use crate::serve::ServeArgs;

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
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Turn an animation's partial frames into whole ones, resize or convert them, and lay pictures on them
    #[command(after_help = "Examples:
  frameseam composite in.gif -o small.gif --width 320 --lossy 30
  frameseam composite in.gif -o frames/
  frameseam composite in.gif -o poster.jpg --frame 10
  frameseam composite in.gif -o sheet.png --sheet --columns 8
  frameseam composite *.gif -o 'out/{name}.webp' --width 128 --height 128 --fit cover
  frameseam composite photo.jpg -o '{name}_{width}x{height}.jpg' --aspect 1:1,4:5 --gravity smart
  frameseam composite photo.jpg -o marked.jpg --overlay logo.png --overlay-at southeast+16+16
  frameseam composite in.gif -o emoji.gif --width 128 --height 128 --max-bytes 256000
  frameseam composite in.gif -o out.mp4
  frameseam composite phone.mov -o clip.mp4 --start 12 --duration 30 --max-bytes 10000000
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
    /// Serve both jobs over HTTP, with a page on which to try them
    #[command(after_help = "Examples:
  frameseam serve
  curl --data-binary @photo.jpg 'localhost:8080/composite?width=400' -o small.jpg
  FRAMESEAM_TOKEN=... frameseam serve --bind 0.0.0.0:8080 --backend cuda --device all --root photos/")]
    Serve(Box<ServeArgs>),
    /// Print an input's size, frames and timing
    Info {
        /// A file, or - for standard input
        input: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        limits: LimitArgs,
    },
    /// List the GPUs, or say why there are none
    Devices,
    /// Print a completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds")
}

#[derive(Args)]
pub struct CompositeArgs {
    #[command(flatten)]
    pub options: EachAspect<Composite>,
    #[command(flatten)]
    pub importance: ImportanceArgs,
    /// Write a sprite sheet, and beside it an Aseprite JSON atlas
    #[arg(long)]
    pub sheet: bool,
    #[command(flatten)]
    pub layout: Flags<Sheet>,
    /// Where the atlas goes [default: the sheet's name with .json]
    #[arg(long, value_name = "FILE", requires = "sheet")]
    pub atlas: Option<PathBuf>,
    #[command(flatten)]
    pub common: CommonArgs,
}

#[derive(Args)]
pub struct SeamcarveArgs {
    /// Width, in pixels or percent; a side not given stays. Several, with commas, share one pass
    #[arg(long, value_name = "N|N%", value_delimiter = ',')]
    pub width: Vec<Length>,
    #[command(flatten)]
    pub options: EachAspect<Seamcarve>,
    #[command(flatten)]
    pub importance: ImportanceArgs,
    /// Keep in shape a mask's white, a rectangle WxH+X+Y, or faces and subjects. Repeatable
    #[arg(long, value_name = "MASK|auto")]
    pub protect: Vec<PathBuf>,
    /// Carve away a mask's white or a rectangle WxH+X+Y. Repeatable
    #[arg(long, value_name = "MASK")]
    pub remove: Vec<PathBuf>,
    /// Write a 16-bit PNG that gives the number of the seam that took each pixel
    #[arg(long, value_name = "FILE")]
    pub save_map: Option<PathBuf>,
    /// Take the seams from a saved map
    #[arg(long, value_name = "FILE", conflicts_with_all = ["protect", "remove", "map"])]
    pub use_map: Option<PathBuf>,
    /// Write a picture of what each pixel costs, or with smart of how much it matters
    #[arg(long, value_name = "FILE")]
    pub save_energy: Option<PathBuf>,
    /// Write the input with its seams drawn on it
    #[arg(long, value_name = "FILE")]
    pub save_seams: Option<PathBuf>,
    /// Write an animation of the carving
    #[arg(long, value_name = "FILE")]
    pub save_animation: Option<PathBuf>,
    #[command(flatten)]
    pub common: CommonArgs,
}

#[derive(Args)]
pub struct ImportanceArgs {
    /// Say what matters by a grey picture of any size, where white matters most
    #[arg(long = "importance", value_name = "MAP", conflicts_with = "subjects")]
    pub map: Option<PathBuf>,
    /// A folder with DINOv2's model.safetensors [default: download it into Hugging Face's cache]
    #[arg(long, value_name = "DIR", requires = "subjects")]
    pub model_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Audio {
    Keep,
    None,
}

#[derive(Args)]
#[command(next_help_heading = "Input and output")]
pub struct CommonArgs {
    /// Pictures, animations or video; - is standard input
    #[arg(required = true, value_name = "IN")]
    pub inputs: Vec<PathBuf>,
    /// A file, a folder/, - for standard output, or a pattern with {name}, {width}, {height} or %04d
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// The output's format [default: by its extension]
    #[arg(long, value_parser = Choice::new(Kind::names(), Kind::named))]
    pub format: Option<Kind>,
    /// Write a 16-bit PNG whose red and green say where each output pixel came from
    #[arg(long, value_name = "FILE")]
    pub save_uv: Option<PathBuf>,
    /// Allow an output to replace an input, or the file of another format beside it
    #[arg(long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub decoding: Flags<Decoding>,
    #[command(flatten)]
    pub encoding: Flags<Encoding>,

    #[command(flatten, next_help_heading = "Time and overlays")]
    pub timing: Flags<Retime>,
    /// Whether a video file keeps its input's sound, which follows any cut or change of speed
    #[arg(long, value_enum, ignore_case = true, default_value_t = Audio::Keep)]
    pub audio: Audio,
    /// Make one animation of all the inputs
    #[arg(long)]
    pub join: bool,
    /// How long each still is shown, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 100, requires = "join", value_parser = value_parser!(u64).range(1..))]
    pub delay: u64,
    #[command(flatten)]
    pub overlays: Overlays,

    #[command(flatten, next_help_heading = "Running")]
    pub backend: BackendArgs,
    /// Give up on an input after this long, counted over all its outputs
    #[arg(long, help_heading = "Running", value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Print each stage's time
    #[arg(long, help_heading = "Running")]
    pub timings: bool,
    #[command(flatten)]
    pub limits: LimitArgs,
}

impl CommonArgs {
    /// The output as a folder, for files in `format` if one is named.
    pub fn folder(&self, format: Option<Kind>) -> Folder<'_> {
        Folder { path: &self.output, format, is_lossless: self.encoding.is_changed("lossless") }
    }

    /// The inputs that have outputs of their own. Those that are joined go by the first.
    pub fn items(&self) -> &[PathBuf] {
        if self.join { &self.inputs[..1] } else { &self.inputs }
    }
}
