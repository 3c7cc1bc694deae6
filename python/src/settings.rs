//! From Python's options to an engine.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use frameseam::{Backend, EngineBuilder, ErrorKind, Limits, Lzw};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::report::{Failure, Result};
use crate::stop::Awake;

/// How an engine is set up
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Where the work runs; auto takes whichever finishes sooner
    backend: Backend,
    #[schemars(skip)]
    gpu: u32,
    /// Where the CUDA backend decodes GIF data
    lzw: Lzw,
    /// Threads for the work on the host; by default one for each core
    threads: Option<usize>,
    /// A folder with DINOv2's model.safetensors; by default Hugging Face's cache
    model_dir: Option<PathBuf>,
    /// Bytes of an input
    max_input_bytes: Option<u64>,
    /// Pixels in one input frame
    max_frame_pixels: Option<u64>,
    /// Frames in an input
    max_frames: Option<u64>,
    /// Pixels in all frames of an input or an output
    max_total_pixels: Option<u64>,
    /// Pixels in one output frame or sheet
    max_output_pixels: Option<u64>,
    /// Bytes of a file or of frames in host memory
    max_output_bytes: Option<u64>,
    /// Pixels searched, over all seams
    max_carve_work: Option<u64>,
    /// Bytes of host memory for all of the engine's jobs
    max_memory: Option<u64>,
    /// Bytes of GPU memory for all of the engine's jobs and results; by default half of the card's
    max_device_memory: Option<u64>,
}

impl Settings {
    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        for (limit, given) in [
            (&mut limits.input_bytes, self.max_input_bytes),
            (&mut limits.stream_bytes, self.max_input_bytes),
            (&mut limits.frame_pixels, self.max_frame_pixels),
            (&mut limits.frames, self.max_frames),
            (&mut limits.total_pixels, self.max_total_pixels),
            (&mut limits.output_pixels, self.max_output_pixels),
            (&mut limits.output_bytes, self.max_output_bytes),
            (&mut limits.carve_work, self.max_carve_work),
        ] {
            *limit = given.unwrap_or(*limit);
        }
        limits
    }

    /// A process that is forked, or is told how many threads it may have, is likely one of many.
    pub fn awake(&self) -> Awake {
        if self.threads.is_some() || !has_the_global_pool() { Awake::NEVER } else { Awake::BRIEFLY }
    }

    pub fn build(self) -> Result<frameseam::Engine> {
        let builder = frameseam::Engine::builder();
        let builder = builder.backend(self.backend).device(self.gpu).lzw(self.lzw);
        let builder = builder.limits(self.limits());
        let builder = self.model_dir.into_iter().fold(builder, EngineBuilder::model_dir);
        let builder = self.max_memory.into_iter().fold(builder, EngineBuilder::host_memory);
        let builder =
            self.max_device_memory.into_iter().fold(builder, EngineBuilder::device_memory);
        let builder = match self.threads {
            Some(count) => builder.threads(count),
            None if has_the_global_pool() => builder,
            None => {
                let pool = rayon::ThreadPoolBuilder::new().build();
                let pool = pool.map_err(|error| Failure::new(ErrorKind::OutOfMemory, error))?;
                builder.thread_pool(Arc::new(pool))
            }
        };
        Ok(builder.build()?)
    }
}

/// The pools that engines share by default start only once. So they are for the first process that
/// asks, and not for its children.
fn has_the_global_pool() -> bool {
    static OWNER: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    OWNER.compare_exchange(0, process, Relaxed, Relaxed).err().is_none_or(|owner| owner == process)
}
