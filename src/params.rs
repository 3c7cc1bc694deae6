//! The constants and parameter structs of `kernels/params.cuh`, which documents them.

// Some are read only by the kernels, or only with the `cuda` feature.
#![allow(dead_code)]

use crate::model::Rect;

type Texture = u64;

include!(concat!(env!("OUT_DIR"), "/params.rs"));
