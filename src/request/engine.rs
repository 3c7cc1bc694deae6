//! The options that set an engine up.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{Backend, Engine, EngineBuilder};
use crate::runtime::{ByteSize, Limits, Lzw};

/// `x-default` gives a default in words.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EngineOptions {
    /// Where the work runs. With auto, each job goes where it should finish sooner
    backend: Backend,
    /// Where the CUDA backend unpacks a GIF's compressed data
    lzw: Lzw,
    /// The number of threads for work on the CPU
    #[schemars(range(min = 1), extend("x-default" = "one for each core"))]
    pub threads: Option<u16>,
    /// A folder that holds DINOv2's model.safetensors
    #[schemars(extend("x-form" = "DIR", "x-default" = "Hugging Face's cache"))]
    pub model_dir: Option<PathBuf>,
    /// The largest input
    #[schemars(extend("x-default" = "1 GiB, or 256 TiB for a video"))]
    max_input_bytes: Option<ByteSize>,
    /// The most pixels in one frame of an input
    #[schemars(extend("x-default" = "268 million"))]
    max_frame_pixels: Option<u64>,
    /// The most frames in an input
    #[schemars(extend("x-default" = "100,000, or 10 million for a video"))]
    max_frames: Option<u64>,
    /// The most pixels in all frames of an input or an output
    #[schemars(extend("x-default" = "32 billion, or 20 trillion for a video"))]
    max_total_pixels: Option<u64>,
    /// The most pixels in one frame of an output, or in a sheet
    #[schemars(extend("x-default" = "268 million"))]
    max_output_pixels: Option<u64>,
    /// The most pixels that a carve may search, summed over all its seams
    #[schemars(extend("x-default" = "1 trillion"))]
    max_carve_work: Option<u64>,
    /// The host memory that all jobs share, such as 512M or 4G
    #[schemars(extend("x-default" = "3/4 of what the process may use"))]
    max_memory: Option<ByteSize>,
    /// The largest result that is held in memory
    #[schemars(extend("x-default" = "2 GiB"))]
    max_output_bytes: Option<ByteSize>,
    /// The space that all jobs' temporary files share
    #[schemars(extend("x-default" = "no limit"))]
    max_temporary_bytes: Option<ByteSize>,
    /// The memory that jobs and their results may use on each GPU
    #[schemars(extend("x-default" = "half of the card's"))]
    max_device_memory: Option<ByteSize>,
    /// The page-locked host memory for each GPU
    #[schemars(extend("x-default" = "4 GiB"))]
    max_pinned_memory: Option<ByteSize>,
}

impl EngineOptions {
    pub fn limits(&self) -> Limits {
        let bytes = |size: Option<ByteSize>| size.map(|size| size.0);
        let mut limits = Limits::default();
        for (limit, given) in [
            (&mut limits.input_bytes, bytes(self.max_input_bytes)),
            (&mut limits.stream_bytes, bytes(self.max_input_bytes)),
            (&mut limits.frame_pixels, self.max_frame_pixels),
            (&mut limits.frames, self.max_frames),
            (&mut limits.total_pixels, self.max_total_pixels),
            (&mut limits.output_pixels, self.max_output_pixels),
            (&mut limits.output_bytes, bytes(self.max_output_bytes)),
            (&mut limits.carve_work, self.max_carve_work),
        ] {
            *limit = given.unwrap_or(*limit);
        }
        limits
    }

    /// An engine with only the limits and the memory budget. It starts no thread and no GPU.
    pub fn limited(&self) -> EngineBuilder {
        let builder = Engine::builder().limits(self.limits()).backend(Backend::Cpu);
        match self.max_memory {
            Some(size) => builder.host_memory(size.0),
            None => builder,
        }
    }

    pub fn builder(&self) -> EngineBuilder {
        let mut builder = self.limited().backend(self.backend).lzw(self.lzw);
        if let Some(count) = self.threads {
            builder = builder.threads(count.into());
        }
        if let Some(folder) = &self.model_dir {
            builder = builder.model_dir(folder);
        }
        if let Some(size) = self.max_temporary_bytes {
            builder = builder.temporary_space(size.0);
        }
        if let Some(size) = self.max_device_memory {
            builder = builder.device_memory(size.0);
        }
        if let Some(size) = self.max_pinned_memory {
            builder = builder.pinned_memory(size.0);
        }
        builder
    }
}
