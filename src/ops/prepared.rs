//! Operations, once the headers of any file that they bring have been read.

use super::{carve, composite};
use crate::decode::Part;
use crate::model::{Composite, Limits, Operation, Overlay, Result, Retime, Seamcarve, Watch};

#[derive(Clone)]
pub(crate) enum Prepared {
    Composite(Composite),
    Seamcarve(Seamcarve),
    Overlay(Overlay, Box<Part>),
    Retime(Retime),
}

impl Prepared {
    pub fn new(operation: Operation, limits: &Limits, watch: &Watch<'_>) -> Result<Self> {
        Ok(match operation {
            Operation::Composite(options) => Self::Composite(options),
            Operation::Seamcarve(options) => Self::Seamcarve(options),
            Operation::Retime(options) => Self::Retime(options),
            Operation::Overlay(options) => {
                let open = || Part::open(options.file.0.clone(), limits, watch);
                let part = watch.about("the overlay", open)?;
                Self::Overlay(options, part.into())
            }
        })
    }

    /// Whether it would rewind a stream of unknown length.
    pub fn reads_twice(&self) -> bool {
        match self {
            Self::Composite(options) => composite::reads_twice(options),
            Self::Seamcarve(options) => carve::reads_twice(options),
            Self::Overlay(..) => false,
            Self::Retime(options) => options.sample.is_some(),
        }
    }
}
