//! Operations, once the headers of any file that they bring have been read.

use super::{carve, composite};
use crate::decode::Part;
use crate::model::{
    Composite, Limits, Operation, Overlay, Result, Retime, Seamcarve, Shape, Watch,
};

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

/// Makes one operation of a leading crop or turn and a resize that follows it, if that lets a decoder
/// give a smaller picture. Only a job's first operation can ask it to.
pub(crate) fn fold_crops(operations: &mut Vec<Prepared>, input: Shape) {
    let mut folded = Composite::new();
    for (number, operation) in operations.iter().enumerate() {
        let Prepared::Composite(next) = operation else { return };
        let both = if number == 0 { Some(next.clone()) } else { next.after_crop(&folded, input) };
        let Some(both) = both else { return };
        let layout = both.layout(both.orientation().upright(input));
        if layout.is_ok_and(|layout| layout.spare_factor(both.filter, both.edge) > 1) {
            operations.splice(..=number, [Prepared::Composite(both)]);
            return;
        }
        folded = both;
    }
}
