//! The flags that set an engine up, which the jobs and the service share.

use std::str::FromStr;

use clap::Args;
use clap::builder::TypedValueParser;
use frameseam::{Backend, Engine, EngineBuilder, Limits, Lzw};

use crate::choice::Choice;

fn choice<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = frameseam::Error> + Clone + Send + Sync + 'static,
{
    Choice::new(names.iter().copied(), |name: &str| name.parse().ok())
}

/// As systemd and Docker do, it takes units as powers of 1,024.
pub fn bytes(text: &str) -> Result<u64, parse_size::Error> {
    parse_size::Config::new().with_binary().parse_size(text)
}

#[derive(Clone)]
pub enum Devices {
    All,
    These(Vec<u32>),
}

impl FromStr for Devices {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        let numbers: Result<_, _> = text.split(',').map(|number| number.trim().parse()).collect();
        numbers.map(Self::These).map_err(|_| "expected a GPU's number, several with commas, or all")
    }
}

impl Devices {
    /// How many there may be. To count the machine's would start CUDA.
    pub fn most(&self) -> usize {
        match self {
            Self::All => usize::MAX,
            Self::These(numbers) => numbers.len(),
        }
    }
}

#[derive(Args)]
pub struct BackendArgs {
    /// Where the work runs; auto takes whichever finishes sooner
    #[arg(long, default_value_t, value_parser = choice::<Backend>(Backend::NAMES))]
    backend: Backend,
    /// Which GPU to use. Of several, with commas, or of all, each job takes the least busy
    #[arg(long, value_name = "N|all", default_value = "0")]
    pub device: Devices,
    /// Where the CUDA backend decodes GIF data
    #[arg(long, default_value_t, value_parser = choice::<Lzw>(Lzw::NAMES))]
    lzw: Lzw,
}

impl BackendArgs {
    /// Builds the process's engine, which is never dropped. The system takes a GPU back faster than
    /// the engine can give it back, and a thread that was doing so at exit would find the driver gone.
    pub fn build(&self, builder: EngineBuilder) -> frameseam::Result<Engine> {
        let builder = builder.backend(self.backend).lzw(self.lzw);
        let builder = match &self.device {
            Devices::All => builder.all_devices(),
            Devices::These(numbers) => builder.devices(numbers.iter().copied()),
        };
        let engine = builder.build()?;
        std::mem::forget(engine.clone());
        Ok(engine)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Bytes of an input [default: 1 GiB, or 256 TiB for a video, which streams]
    #[arg(long, value_name = "N")]
    max_input_bytes: Option<u64>,
    /// Pixels in one input frame
    #[arg(long, value_name = "N", default_value_t = Limits::default().frame_pixels)]
    max_frame_pixels: u64,
    /// Frames in an input [default: 100000, or 10000000 for a video]
    #[arg(long, value_name = "N")]
    max_frames: Option<u64>,
    /// Pixels in all frames of an input or an output [default: 32 billion, or 20 trillion for a video]
    #[arg(long, value_name = "N")]
    max_total_pixels: Option<u64>,
    /// Pixels in one output frame or sheet
    #[arg(long, value_name = "N", default_value_t = Limits::default().output_pixels)]
    max_output_pixels: u64,
    /// Pixels searched, over all seams
    #[arg(long, value_name = "N", default_value_t = Limits::default().carve_work)]
    max_carve_work: u64,
    /// Bytes of memory for all jobs, such as 512M or 4G [default: 3/4 of what the process may use]
    #[arg(long, value_name = "N", value_parser = bytes)]
    max_memory: Option<u64>,
}

impl LimitArgs {
    /// An engine with these limits.
    pub fn engine(&self) -> EngineBuilder {
        let builder = Engine::builder().limits(self.limits());
        self.max_memory.into_iter().fold(builder, EngineBuilder::host_memory)
    }

    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        if let Some(bytes) = self.max_input_bytes {
            limits.input_bytes = bytes;
            limits.stream_bytes = bytes;
        }
        limits.frame_pixels = self.max_frame_pixels;
        limits.frames = self.max_frames.unwrap_or(limits.frames);
        limits.total_pixels = self.max_total_pixels.unwrap_or(limits.total_pixels);
        limits.output_pixels = self.max_output_pixels;
        limits.carve_work = self.max_carve_work;
        limits
    }
}
