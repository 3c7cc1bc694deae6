//! Tests that need an NVIDIA GPU: see `docs/testing.md`. They fail if there is none.

#![cfg(feature = "cuda")]

mod avif;
mod color;
mod effects;
mod images;
mod importance;
mod interop;
mod jpeg;
mod parity;
mod pipeline;
mod png;
mod reading;
mod serving;
mod tensors;
mod waiting;
mod webp;

use common::*;

fn builder() -> EngineBuilder {
    Engine::builder().backend(Backend::Cuda)
}

fn gpu() -> Engine {
    builder().build().unwrap()
}

/// `FRAMESEAM_TEST_PERCENT` scales the number of cases, for compute-sanitizer and the stand-in.
fn cases(usual: u64) -> u64 {
    let percent =
        std::env::var("FRAMESEAM_TEST_PERCENT").map_or(100, |percent| percent.parse().unwrap());
    (usual * percent).div_ceil(100)
}
