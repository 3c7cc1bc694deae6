//! The library on the CPU backend. `tests/gpu` holds the CUDA backend to the same results.

mod animation;
mod callers;
mod carve;
mod chains;
#[path = "../common/mod.rs"]
mod common;
mod gif_rules;
mod gif_writer;
mod guard;
mod importance;
mod jpeg;
mod masks;
mod options;
mod outputs;
mod photos;
mod pools;
mod resize;
mod seam_map;
mod smart;
mod streams;
mod uv;
mod y4m;
