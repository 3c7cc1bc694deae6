//! Stands in for `av1.rs` in a build without it.

use heic_rs::hevc::Frame;

use super::item::{Coded, Coding};
use crate::pixels::Shape;
use crate::runtime::{Error, Result};

fn missing() -> Error {
    Error::input("AVIF pictures need a build with the `avif` feature")
}

pub(super) fn coding(_: &Coded<'_>) -> Result<Coding> {
    Err(missing())
}

pub(super) fn decode(_: &Coded<'_>, _: Shape) -> Result<Frame> {
    Err(missing())
}
