//! The command line.

use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, value_parser};
use frameseam::{
    Area, Backend, Color, Edge, Energy, Filter, Fit, Format, Length, Limits, Lzw, Method, Temporal,
};

/// Composites GIFs and carves seams, on an NVIDIA GPU or the CPU.
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:
  frameseam composite in.gif -o small.gif --width 50%
  frameseam seamcarve photo.jpg -o square.jpg --aspect 1:1 --protect auto
  frameseam info in.gif --json"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Turn an animation's partial frames into whole ones, and resize or convert them
    #[command(after_help = "Examples:
  frameseam composite in.gif -o small.gif --width 320 --lossy 30
  frameseam composite in.gif -o frames/
  frameseam composite in.gif -o poster.jpg --frame 10
  frameseam composite in.gif -o sheet.png --sheet --columns 8
  frameseam composite *.gif -o 'out/{name}.webp' --width 128 --height 128 --fit cover
  frameseam composite in.gif -o - --format y4m | ffmpeg -i - out.mp4")]
    Composite(Box<CompositeArgs>),
    /// Resize a picture or an animation by its content
    #[command(after_help = "Examples:
  frameseam seamcarve photo.jpg -o narrow.jpg --width 60% --protect auto
  frameseam seamcarve photo.jpg -o clean.jpg --remove mask.png --restore-size
  frameseam seamcarve photo.jpg -o thumb.jpg --width 256 --height 256 --scale-first
  frameseam seamcarve photo.jpg -o 'w{width}.jpg' --width 800,640,480
  frameseam seamcarve in.gif -o wobble.gif --width 50% --height 50% --temporal per-frame")]
    Seamcarve(Box<SeamcarveArgs>),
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
    Completions { shell: clap_complete::Shell },
}

fn choice<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = frameseam::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

fn format() -> impl TypedValueParser<Value = Format> {
    let aliases = ["jpg", "tif"].map(|alias| clap::builder::PossibleValue::new(alias).hide(true));
    PossibleValuesParser::new(Format::NAMES.iter().map(Into::into).chain(aliases))
        .try_map(|name| name.parse())
}

fn range(text: &str) -> Result<Range<usize>, &'static str> {
    let number = |text: &str, default: usize| {
        if text.is_empty() { Some(default) } else { text.parse().ok() }
    };
    let parsed = text.split_once("..").and_then(|(start, end)| {
        let end = match end.strip_prefix('=') {
            Some(last) => last.parse::<usize>().ok()?.saturating_add(1),
            None => number(end, usize::MAX)?,
        };
        Some(number(start, 0)?..end)
    });
    parsed
        .filter(|range| !range.is_empty())
        .ok_or("expected a range with frames in it, like 10..20, 10.. or ..=19")
}

fn aspect(text: &str) -> Result<(f64, f64), &'static str> {
    let (across, down) = text.split_once([':', '/', 'x']).unwrap_or((text, "1"));
    let side =
        |text: &str| text.trim().parse().ok().filter(|side: &f64| side.is_normal() && *side > 0.0);
    side(across).zip(side(down)).ok_or("expected a ratio, like 16:9")
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.parse::<f64>().ok().map(|number| number / whole);
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or("expected 0 to 1, or 0% to 100%")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds")
}

#[derive(Args)]
pub struct CompositeArgs {
    /// Width, in pixels or percent; a side not given follows the aspect ratio
    #[arg(long, value_name = "N|N%")]
    pub width: Option<Length>,
    /// Height, in pixels or percent
    #[arg(long, value_name = "N|N%")]
    pub height: Option<Length>,
    /// How the picture goes into the box when both sides are given
    #[arg(long, default_value_t, value_parser = choice::<Fit>(Fit::NAMES))]
    pub fit: Fit,
    /// The resampling filter; auto is linear up, area down, and lanczos far down
    #[arg(long, default_value_t, value_parser = choice::<Filter>(Filter::NAMES))]
    pub filter: Filter,
    /// What the filter sees past the edges: the edge pixels, or transparency
    #[arg(long, default_value_t, value_parser = choice::<Edge>(Edge::NAMES))]
    pub edge: Edge,
    /// Keep only this rectangle (or X,Y,W,H), before resizing
    #[arg(long, value_name = "WxH+X+Y")]
    pub crop: Option<Area>,
    /// Lay the frames on this CSS colour
    #[arg(long, value_name = "COLOR")]
    pub background: Option<Color>,
    /// Write a sprite sheet, and beside it an Aseprite JSON atlas
    #[arg(long)]
    pub sheet: bool,
    /// Frames to a row of the sheet [default: roughly square]
    #[arg(long, value_name = "N", requires = "sheet", value_parser = value_parser!(u32).range(1..))]
    pub columns: Option<u32>,
    /// Pixels between the sheet's frames
    #[arg(long, value_name = "N", requires = "sheet")]
    pub padding: Option<u32>,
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
    /// Height, in pixels or percent
    #[arg(long, value_name = "N|N%")]
    pub height: Option<Length>,
    /// Choose the size by its proportions
    #[arg(long, value_name = "W:H", value_parser = aspect)]
    pub aspect: Option<(f64, f64)>,
    /// The optimal seam, or the quicker non-cumulative one
    #[arg(long, default_value_t, value_parser = choice::<Method>(Method::NAMES))]
    pub method: Method,
    /// Pay for the edges that a seam makes, or for those that it crosses
    #[arg(long, default_value_t, value_parser = choice::<Energy>(Energy::NAMES))]
    pub energy: Energy,
    /// Keep seams out of a mask's white, a rectangle WxH+X+Y, or faces and subjects. Repeatable
    #[arg(long, value_name = "MASK|auto")]
    pub protect: Vec<PathBuf>,
    /// Carve away a mask's white or a rectangle WxH+X+Y. Repeatable
    #[arg(long, value_name = "MASK")]
    pub remove: Vec<PathBuf>,
    /// Enlarge back to the original size after removing
    #[arg(long, requires = "remove")]
    pub restore_size: bool,
    /// The share of the change made by seams; scaling makes the rest
    #[arg(long, value_name = "0..1|N%", default_value = "1", value_parser = share)]
    pub amount: f64,
    /// Scale first, and carve only the change of proportions
    #[arg(long)]
    pub scale_first: bool,
    /// For animations: one steady set of seams, or a wobbling set for each frame
    #[arg(long, default_value_t, value_parser = choice::<Temporal>(Temporal::NAMES))]
    pub temporal: Temporal,
    /// What shows through transparency in JPEG and Y4M [default: white]
    #[arg(long, value_name = "COLOR")]
    pub background: Option<Color>,
    /// Write a 16-bit PNG that gives the number of the seam that took each pixel
    #[arg(long, value_name = "FILE")]
    pub save_map: Option<PathBuf>,
    /// Take the seams from a saved map
    #[arg(long, value_name = "FILE", conflicts_with_all = ["protect", "remove"])]
    pub use_map: Option<PathBuf>,
    /// Write a picture of what each pixel costs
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
#[command(next_help_heading = "Input and output")]
pub struct CommonArgs {
    /// Pictures or animations; - is standard input
    #[arg(required = true, value_name = "IN")]
    pub inputs: Vec<PathBuf>,
    /// A file, a folder/, - for standard output, or a pattern with {name}, {width} or %04d
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// The output's format [default: by its extension]
    #[arg(long, ignore_case = true, value_parser = format())]
    pub format: Option<Format>,
    /// Allow an output to replace an input
    #[arg(long)]
    pub overwrite: bool,
    /// Keep frames A up to but not including B, counted from 0
    #[arg(long, value_name = "A..B", value_parser = range)]
    pub frames: Option<Range<usize>>,
    /// Keep only this frame, counted from 0
    #[arg(long, value_name = "N", conflicts_with_all = ["frames", "step"])]
    pub frame: Option<usize>,
    /// Keep every Nth frame, and the total duration
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    pub step: u32,
    /// JPEG and WebP quality [default: 92 for JPEG, lossless for WebP]
    #[arg(long, value_name = "1..100", value_parser = value_parser!(u8).range(1..=100))]
    pub quality: Option<u8>,
    /// GIF: trade fidelity for size; 30 is slight and 200 coarse
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub lossy: u8,
    /// GIF: do not dither gradients
    #[arg(long)]
    pub no_dither: bool,
    /// Y4M: frames a second [default: the lowest that fits every delay]
    #[arg(long, value_name = "N")]
    pub fps: Option<f64>,
    /// Fail on a damaged input, and do not save what can be saved
    #[arg(long)]
    pub strict: bool,

    /// Where the work runs; auto takes whichever finishes sooner
    #[arg(long, help_heading = "Running", default_value_t, value_parser = choice::<Backend>(Backend::NAMES))]
    pub backend: Backend,
    /// Which GPU to use
    #[arg(long, help_heading = "Running", value_name = "N", default_value_t = 0)]
    pub device: u32,
    /// Where the CUDA backend decodes GIF data
    #[arg(long, help_heading = "Running", default_value_t, value_parser = choice::<Lzw>(Lzw::NAMES))]
    pub lzw: Lzw,
    /// Give up on a job after this long
    #[arg(long, help_heading = "Running", value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Print each stage's time
    #[arg(long, help_heading = "Running")]
    pub timings: bool,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Bytes of an input
    #[arg(long, value_name = "N", default_value_t = Limits::default().input_bytes)]
    max_input_bytes: u64,
    /// Pixels in one input frame
    #[arg(long, value_name = "N", default_value_t = Limits::default().frame_pixels)]
    max_frame_pixels: u64,
    /// Frames in an input
    #[arg(long, value_name = "N", default_value_t = Limits::default().frames)]
    max_frames: u64,
    /// Pixels in all frames of an input or an output
    #[arg(long, value_name = "N", default_value_t = Limits::default().total_pixels)]
    max_total_pixels: u64,
    /// Pixels in one output frame or sheet
    #[arg(long, value_name = "N", default_value_t = Limits::default().output_pixels)]
    max_output_pixels: u64,
    /// Pixels searched, over all seams
    #[arg(long, value_name = "N", default_value_t = Limits::default().carve_work)]
    max_carve_work: u64,
}

impl LimitArgs {
    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.input_bytes = self.max_input_bytes;
        limits.frame_pixels = self.max_frame_pixels;
        limits.frames = self.max_frames;
        limits.total_pixels = self.max_total_pixels;
        limits.output_pixels = self.max_output_pixels;
        limits.carve_work = self.max_carve_work;
        limits
    }
}
