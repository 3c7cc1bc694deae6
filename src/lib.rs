//! Thumbnails, GIF compositing and resizing by content on NVIDIA GPUs, with a CPU backend that gives
//! the same results.
//!
//! Make one [`Engine`] and share it. A [`Job`] is an [`Input`] or a reader, a list of operations
//! ([`Composite`], [`Seamcarve`], [`Effects`], [`Overlay`], [`Text`] and [`Retime`]), and a call that
//! says where the result should go.
//!
//! ```
//! use frameseam::{Composite, Engine, Format, Seamcarve};
//!
//! let engine = Engine::new();
//!
//! let gif = std::fs::read("samples/orbit.gif")?;
//! let small = engine.composite(&gif, &Composite::new().width(64)).encode(Format::Gif)?;
//! assert_eq!(small.width, 64);
//!
//! let photo = std::fs::read("samples/rocket.jpg")?;
//! let narrow = engine.seamcarve(&photo, &Seamcarve::new().width(480)).encode(Format::Jpeg)?;
//! assert_eq!((narrow.width, narrow.height), (480, 427));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Engine::images`] and [`Engine::clips`] run many jobs into one tensor, for a model.
//!
//! Calls block, so an async server runs them with `spawn_blocking`. The crate prints nothing; it
//! reports through [`Outcome`], [`Error`] and `tracing`.
//!
//! # Features
//!
//! - `avif` and `heic` (default): the decoders of those formats. Without one, its files are refused.
//! - `avif-asm`: the AV1 decoder's assembly, which is several times as fast. It needs `nasm` to build.
//! - `cuda` (default): the GPU backend, and `DeviceFrames`. It needs no toolkit to build and no driver to start.
//! - `dinov2` (default): [`Subjects::Dinov2`], and the HTTPS client of [`download_dinov2`]. Without
//!   it, both fail.
//! - `faces` (default): the face detector. Without it, a job that looks for subjects warns.
//! - `libwebp` (default): libwebp writes lossless WebP, and the alpha of a lossy one. Without it
//!   they are written in Rust, and are larger. Every build reads WebP by libwebp.
//! - `serve` (default): the module `serve`, with axum and tokio. It brings `video`.
//! - `video` (default): MP4, MOV and WebM, by `EngineBuilder::video` and `Job::encode_video`. Nothing else
//!   starts a process.
//! - `cli` (default): the command-line program and its dependencies, with `faces`, `libwebp`, `serve`
//!   and `video`.

// Part of what the layers offer is used only on the way to a GPU, or only by a model, a codec or ffmpeg.
#![cfg_attr(not(feature = "default"), allow(dead_code, unused_imports))]

#[cfg(target_endian = "big")]
compile_error!("frameseam reads pixels as little-endian words");

mod backend;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod decode;
mod encode;
mod engine;
mod ops;
mod options;
mod pixels;
#[cfg(feature = "serve")]
#[doc(hidden)]
pub mod request;
mod runtime;
mod save;
#[cfg(feature = "serve")]
pub mod serve;
mod stream;
#[cfg(feature = "video")]
mod video;

#[cfg(feature = "cuda")]
pub use cuda::{DeviceClips, DeviceFrames, DeviceTexture, TextureOptions};
pub use decode::Spool;
pub use encode::{Atlas, Encoding, Format};
#[doc(hidden)]
pub use encode::{expected_av1_planes, expected_vp8_planes};
pub use engine::{
    Backend, Engine, EngineBuilder, Frames, Input, Job, Outcome, Reservation, Widths, devices,
    download_dinov2,
};
/// The version of the `image` crate whose types [`Input`], [`Frame`] and [`Job::image`] speak.
pub use image;
pub use ops::Operation;
pub use options::{
    Area, Axes, Clips, ColorMatrix, ColorMode, Composite, CropRounding, Decoding, Dtype, Effects,
    Energy, Flip, Gravity, ImageAxes, Images, Length, Mask, Method, Overlay, Retime, Rotation,
    Seamcarve, Sheet, Subjects, Subsampling, Temporal, Text, View,
};
pub use pixels::{
    Color, Edge, Filter, FilterLike, Fit, Frame, Importance, Info, PixelFormat, Placeholders,
    SeamMap, Transform,
};
pub use runtime::{
    Cancel, Device, Error, ErrorKind, GpuState, Limits, Lzw, MemoryStats, PoolStats, Warning,
    WarningKind,
};
#[cfg(feature = "video")]
pub use video::{Container, VideoEncoding};

/// The result of anything in this crate that can fail.
pub type Result<T> = runtime::Result<T>;
