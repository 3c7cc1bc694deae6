//! Options whose values are files: masks, maps, overlays and fonts.

use std::sync::Arc;

use serde::Deserialize;

use crate::encode::{Encoding, Format};
use crate::engine::Job;
use crate::ops::{Operation, check_font};
use crate::options::{File, Mask, Protection, Subsampling};
use crate::pixels::{Importance, Info, SeamMap};
use crate::runtime::{Error, Result, Warning};

/// What an option makes of its file. Its schema says so, in `x-file`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Mask,
    Importance,
    SeamMap,
    Overlay,
    Font,
}

/// A file that has been read.
#[derive(Clone)]
pub enum Attachment {
    Mask(Mask),
    Importance(Importance),
    SeamMap(SeamMap),
    Overlay(Arc<Vec<u8>>),
    Font(Arc<Vec<u8>>),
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

    /// An overlay of a video file, which the operation cannot read itself. `job` reads the video.
    pub fn of_video<R>(video: &Info, job: Job<'_, R>) -> Result<(Self, Vec<Warning>)> {
        // Y4M is much quicker to make, but has no alpha.
        let encoding = match video.has_alpha {
            true => Encoding::new(Format::Apng),
            false => Encoding::new(Format::Y4m).subsampling(Subsampling::Quarter),
        };
        job.encode(encoding).map(|made| (Self::Overlay(made.value.into()), made.warnings))
    }

    pub fn of_font(file: Vec<u8>) -> Result<Self> {
        check_font(&file).map(|()| Self::Font(file.into()))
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
            (Operation::Text(to), Self::Font(file)) => to.fonts.push(File(file)),
            (other, _) => {
                let name = other.name();
                return Err(Error::internal(format!("{name} has no place for `{option}`")));
            }
        }
        Ok(())
    }
}
