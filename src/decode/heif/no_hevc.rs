//! Stands in for `hevc.rs` in a build without it.

use heic_rs::hevc::Frame;

use super::item::{Coded, Coding};
use crate::runtime::{Error, Result};

fn missing() -> Error {
    Error::input("HEIC pictures need a build with the `heic` feature")
}

pub(super) fn coding(_: &Coded<'_>) -> Result<Coding> {
    Err(missing())
}

pub(super) fn decode(_: &Coded<'_>) -> Result<Frame> {
    Err(missing())
}
