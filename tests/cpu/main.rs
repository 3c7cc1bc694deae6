//! The library on the CPU backend. `tests/gpu` holds the CUDA backend to the same results.

mod animation;
mod budget;
mod callers;
mod carve;
mod chains;
mod color;
#[path = "../common/mod.rs"]
mod common;
mod damage;
mod gif_rules;
mod gif_writer;
mod guard;
#[cfg(all(feature = "avif", feature = "heic"))]
mod heif;
mod importance;
mod jpeg;
mod masks;
mod metadata;
mod options;
mod outputs;
mod pages;
mod photos;
mod pools;
mod resize;
mod seam_map;
mod smart;
mod streams;
mod tiff;
mod timing;
mod uv;
mod y4m;
