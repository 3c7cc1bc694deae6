//! The library on the CPU backend. `tests/gpu` holds the CUDA backend to the same results.

mod animation;
mod budget;
mod callers;
mod carve;
mod chains;
mod clips;
mod color;
#[path = "../common/mod.rs"]
mod common;
mod cuts;
mod damage;
mod density;
mod durations;
mod follow;
mod gif_rules;
mod gif_writer;
mod guard;
#[cfg(all(feature = "avif", feature = "heic"))]
mod heif;
mod importance;
mod inputs;
mod jpeg;
mod masks;
mod max_bytes;
mod metadata;
mod options;
mod outputs;
mod overlay;
mod pages;
mod photos;
mod pools;
mod ramp;
mod removal;
mod resize;
mod retime;
mod saving;
mod seam_map;
mod sizes;
mod smart;
mod streams;
mod tiff;
mod timing;
mod uv;
mod y4m;
