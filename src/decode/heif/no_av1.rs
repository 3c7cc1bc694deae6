//! Stands in for `av1/` in a build without it.

use super::item::{Coded, Coding};
use crate::backend::Planes;
use crate::backend::params::PlaneFormat;
use crate::pixels::{Rect, Shape};
use crate::runtime::{Error, Result};

fn missing() -> Error {
    Error::input("AVIF pictures need a build with the `avif` feature")
}

pub(super) fn coding(_: &Coded<'_>) -> Result<Coding> {
    Err(missing())
}

pub(super) enum Decoder {}

impl Decoder {
    pub fn new(_: &[u8], _: Shape) -> Result<Self> {
        Err(missing())
    }

    pub fn decode(&mut self, _: &[u8]) -> Result<Picture> {
        match *self {}
    }
}

pub(super) enum Picture {}

impl Picture {
    pub fn format(&self) -> PlaneFormat {
        match *self {}
    }

    pub fn paste(&self, _: &mut Planes, _: Rect) {
        match *self {}
    }
}
