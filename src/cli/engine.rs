//! The flags that set an engine up, which the jobs and the service share.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{ArgMatches, Args};

use super::flags;
use super::message::Usage;
use crate::request::{EngineOptions, Syntax};
use crate::{Engine, EngineBuilder};

const FOR_THE_SERVICE_ALONE: [&str; 5] = [
    "threads",
    "max_output_bytes",
    "max_temporary_bytes",
    "max_device_memory",
    "max_pinned_memory",
];

pub fn for_the_service() -> Syntax {
    Syntax::of_groups(&["engine"])
}

pub fn for_jobs() -> Syntax {
    for_the_service().without(&FOR_THE_SERVICE_ALONE)
}

pub fn limits() -> Syntax {
    for_jobs().without(&["backend", "lzw", "model_dir"])
}

pub fn options(matches: &ArgMatches, syntax: Syntax) -> Result<EngineOptions, Usage> {
    let syntax = syntax.without(&["model_dir"]);
    let mut options: EngineOptions = syntax.parse(flags::pairs(matches, &syntax))?.get("engine")?;
    // A path need not be UTF-8, so it does not go by way of text.
    options.model_dir = matches.try_get_one::<PathBuf>("model_dir").ok().flatten().cloned();
    Ok(options)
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
    pub fn max(&self) -> usize {
        match self {
            Self::All => usize::MAX,
            Self::These(numbers) => numbers.len(),
        }
    }
}

#[derive(Args)]
pub struct DeviceArgs {
    /// The GPU to use. With several, separated by commas, or with all, each job takes the least busy
    #[arg(long, value_name = "N|all", default_value = "0", help_heading = "Running")]
    pub device: Devices,
}

impl DeviceArgs {
    /// Builds the process's engine, which is never dropped. The system takes a GPU back faster than
    /// the engine can give it back, and a thread that was doing so at exit would find the driver gone.
    pub fn build(&self, builder: EngineBuilder) -> crate::Result<Engine> {
        let builder = match &self.device {
            Devices::All => builder.all_devices(),
            Devices::These(numbers) => builder.devices(numbers.iter().copied()),
        };
        let engine = builder.build()?;
        std::mem::forget(engine.clone());
        Ok(engine)
    }
}
