//! Options whose values are files: masks, maps and overlays.

use std::sync::Arc;

use serde::Deserialize;

use crate::engine::Job;
use crate::ops::Operation;
use crate::options::{Mask, Protection};
use crate::pixels::{Importance, SeamMap};
use crate::runtime::{Error, Result, Warning};

/// What an option makes of its file. Its schema says so, in `x-file`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Mask,
    Importance,
    SeamMap,
    Overlay,
}

/// A file that has been read.
#[derive(Clone)]
pub enum Attachment {
    Mask(Mask),
    Importance(Importance),
    SeamMap(SeamMap),
    Overlay(Arc<Vec<u8>>),
}

impl Attachment {
    /// A mask or an importance map, from the first frame of the job's input.
    pub fn of_picture<R>(kind: FileKind, job: Job<'_, R>) -> Result<(Self, Vec<Warning>)> {
        let job = job.range(..1);
        if kind == FileKind::Importance {
            return job.weights().map(|made| (Self::Importance(made.value), made.warnings));
        }
        job.frames().map(|made| (Self::Mask(Mask::from(&made.value[0])), made.warnings))
    }

    pub fn attach(self, option: &str, operation: &mut Operation) -> Result<()> {
        match (operation, self) {
            (Operation::Composite(to), Self::Importance(map)) => to.importance = Some(map),
            (Operation::Seamcarve(to), Self::Importance(map)) => to.importance = Some(map),
            (Operation::Seamcarve(to), Self::Mask(mask)) if option == "remove" => {
                to.remove.push(mask)
            }
            (Operation::Seamcarve(to), Self::Mask(mask)) => to.protect.push(Protection::Mask(mask)),
            (Operation::Seamcarve(to), Self::SeamMap(map)) => to.use_map = Some(map),
            (Operation::Overlay(to), Self::Overlay(file)) => to.file.0 = file,
            (other, _) => {
                let name = other.name();
                return Err(Error::internal(format!("{name} has no place for `{option}`")));
            }
        }
        Ok(())
    }
}
